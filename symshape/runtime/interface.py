"""What a runtime offers the checker, whatever the model's format."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy.typing as npt

from symshape.errors import SymshapeError

Array: TypeAlias = npt.NDArray[Any]
# An array, a list (a sequence), a dict (a map) or None (an empty optional; a full one is its content).
Value: TypeAlias = Any
# kernel(*arrays, **attributes) -> an array, or a tuple with one for each output. It raises to refuse its inputs.
Kernel: TypeAlias = Callable[..., Any]
Kernels: TypeAlias = Mapping[tuple[str, str], Kernel]  # The user's, by domain and operator.
# place(path, value) gives what later nodes read in place of an input or an output: a copy within an arena, say.
Placement: TypeAlias = Callable[[str, Value], Value]


class Observer:
    """Watches one run. This one ignores everything; a subclass overrides what it needs."""

    def value(self, path: str, value: Value) -> None:
        """An input or a node's output is ready, in order of execution. In a body, `path` is `If_0/then_branch/x`."""

    def enter(self, body: str) -> None:
        """A branch, or one iteration, starts. `body` is a path such as `Loop_3/body`."""

    def leave(self, body: str) -> None:
        """The innermost body has ended without an error."""

    def empty_stack(self, path: str, guess: Array) -> Array:
        """What a loop with no trips stacks at `path`. No trip showed its dtype or other dims, so they are a guess."""
        return guess

    def undefined(self, error: UndefinedError) -> None:
        """A node gave a result that its format does not define. The run goes on, since nothing may depend on it."""


class Runtime(Protocol):
    """A model that is ready to run many times."""

    name: str
    # What a user should know of how it ran, such as made-up weights. It may grow with each run.
    notes: set[str]

    def run(self, inputs: Mapping[str, Value], observer: Observer) -> dict[str, Value]:
        """The model's outputs by name. Raises ExecutionError."""


@runtime_checkable
class PlacingRuntime(Protocol):
    """A runtime whose tensors can be made to lie anywhere, such as inside an arena."""

    def run_placed(self, inputs: Mapping[str, Value], observer: Observer, place: Placement) -> dict[str, Value]:
        """As `Runtime.run`."""


class ExecutionError(SymshapeError):
    """A run stopped. `node` and `operator` are empty where the runtime does not say which was to blame."""

    verdict = "could not execute"

    def __init__(self, node: str, operator: str, reason: str) -> None:
        super().__init__(node, operator, reason)
        self.node, self.operator, self.reason = node, operator, reason

    def __str__(self) -> str:
        culprit = f"{self.operator} {self.node!r}".strip() if self.node else self.operator or "the model"
        return f"{culprit} {self.verdict}: {self.reason}"


class NoKernelError(ExecutionError):
    """Nothing implements the operator. This says nothing about the model or its inputs."""

    verdict = "has no kernel"


class RefusedError(ExecutionError):
    """The operator is implemented, and these inputs are not valid for it."""

    verdict = "refused its inputs"


class UndefinedError(ExecutionError):
    """A node gave a result that its format does not define, such as infinity cast to an integer."""

    verdict = "has no defined result"


class TooCostlyError(ExecutionError):
    """The run needs more memory or time than a check may spend."""

    verdict = "was stopped"
