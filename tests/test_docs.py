"""The manual's examples run, and print what it says."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from symshape.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"^```(python|console)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def words(text):
    return " ".join(text.split())


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.stem)
def test_examples(page, tmp_path, monkeypatch, capsys):
    if page.stem in ("torch", "executorch", "openvino"):
        pytest.importorskip(page.stem)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")
    namespace = {"__name__": "page"}
    for language, text in blocks(page):
        if language == "python":
            exec(compile(text, page.name, "exec"), namespace)
        for command, expected in re.findall(r"^\$ symshape (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
            capsys.readouterr()
            status = main(shlex.split(command, comments=True))
            printed = words("".join(capsys.readouterr()))
            pattern = ".*".join(re.escape(part.strip()) for part in words(expected).split("..."))
            assert re.fullmatch(pattern, printed) if expected else status == 0, f"{command}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
