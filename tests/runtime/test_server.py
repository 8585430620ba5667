from symshape.runtime.client import RemoteSession, Server


def test_a_runtime_that_hangs_as_it_loads_is_ended(tmp_path, monkeypatch):
    monkeypatch.setattr("symshape.runtime.client.MOST_SECONDS", 0.05)
    (tmp_path / "child.py").write_text("import time\n\ndef Session(model):\n    time.sleep(600)\n")
    session = RemoteSession(Server("sleeper", tmp_path / "child.py"), b"model")
    assert session.run({}) == ("crashed", "sleeper crashed")
