import onnx
import pytest

from symshape.cli import main
from tests.texts import model


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command on a model, on a graph's text, or on None; gives the status, the output and the errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COLUMNS", raising=False)

    def run(name, graph, *flags):
        if graph is not None:
            onnx.save(model(*graph) if isinstance(graph, tuple) else graph, "model.onnx")
            flags = ("model.onnx", *flags)
        return main([name, *flags]), *capsys.readouterr()

    return run
