import pickle
import subprocess
import sys

from symshape.runtime import server
from symshape.runtime.client import RemoteSession, Server

HANGS = """
import sys, time

class Session:
    def __init__(self, model):
        print("started", file=sys.stderr, flush=True)
        time.sleep(600)
"""


def test_a_runtime_that_hangs_ends_when_its_parent_does(tmp_path):
    (session := tmp_path / "session.py").write_text(HANGS)
    command = [sys.executable, "-P", server.__file__, session]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            pickle.dump((0, "model", {}, 60, []), child.stdin)
            child.stdin.flush()
            assert child.stderr.readline().strip() == b"started"
            child.stdin.close()  # This is all that a child sees of a parent that was killed.
            assert child.wait(30) == 0
        finally:
            child.kill()


def test_a_runtime_that_hangs_as_it_loads_is_ended(tmp_path, monkeypatch):
    monkeypatch.setattr("symshape.runtime.client.MOST_SECONDS", 0.05)
    (session := tmp_path / "session.py").write_text(HANGS)
    assert RemoteSession(Server("sleeper", session), b"model").run({}) == ("crashed", "sleeper crashed")
