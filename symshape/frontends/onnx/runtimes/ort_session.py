"""onnxruntime sessions, held in one child process that is started again if it crashes."""

from __future__ import annotations

import importlib.util
import re
from collections.abc import Mapping
from pathlib import Path

import onnx

from symshape.runtime.client import RemoteSession, Server
from symshape.runtime.interface import Value

SERVER = Server("onnxruntime", Path(__file__).with_name("ort_child.py"))
_NO_KERNEL = re.compile(r"NOT_IMPLEMENTED|is not a registered function/op|No Op registered")
_BLAMED_NODE = re.compile(r"Name:'(.*?)' Status|node with name '(.*?)'|[Nn]ode \((.*?)\)")
_SOURCE_LOCATION = re.compile(r"\S+\.(?:cc|h|cpp):\d+ (?:.*?\) (?:const )?(?:\[with .*?\] )?(?=\S.* was false))?")


def onnxruntime_installed() -> bool:
    return importlib.util.find_spec("onnxruntime") is not None


class Session:
    """One model in onnxruntime. Give its nodes names: a failure is blamed by name."""

    def __init__(
        self, model: onnx.ModelProto, operators: Mapping[str, str], defaults: Mapping[str, Value] = {}
    ) -> None:
        """The `defaults` of inputs are sent to the child only once."""
        self._remote, self._operators = RemoteSession(SERVER, (model.SerializeToString(), dict(defaults))), operators

    def run(self, feeds: Mapping[str, Value]) -> list[Value]:
        status, result = self._remote.run(feeds)
        if status == "ran":
            return list(result)
        node = self._blamed(result)
        reason = " ".join(_SOURCE_LOCATION.sub("", result.rpartition("Status Message: ")[2]).split())
        no_kernel, refused = bool(_NO_KERNEL.search(result)), status == "crashed" or (status == "failed" and bool(node))
        raise SERVER.error(status, reason, node, self._operators.get(node, ""), no_kernel=no_kernel, refused=refused)

    def _blamed(self, message: str) -> str:
        names = ["".join(groups) for groups in _BLAMED_NODE.findall(message)]
        names += [name for name, operator in self._operators.items() if f"{operator}(" in message.replace(":", ".")]
        return next((name for name in reversed(names) if name in self._operators), "")
