"""The manual's examples run, and print what it says."""

import re
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

import symshape
from symshape.cli import main
from symshape.result.records import NOTE_KINDS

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


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_links_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in readme] == []


def test_every_public_name_is_listed():
    names = [*symshape.__all__, *symshape.rules.__all__, *symshape.testing.__all__, *symshape.passes.__all__]
    members = [name for name in dir(symshape.Analysis) if not name.startswith("_")]
    listed = re.findall(r"`(\w+)[`(]", (ROOT / "docs/api.md").read_text())
    assert [name for name in names + members if name not in listed] == []


def test_every_code_of_a_note_is_listed():
    rows = re.findall(r"^\| `(\w+)` \| (\w+) \|", (ROOT / "docs/results.md").read_text(), re.MULTILINE)
    assert dict(rows) == NOTE_KINDS


def test_every_command_and_flag_is_listed(capsys):
    def help_of(*command):
        with suppress(SystemExit):
            main([*command, "--help"])
        return capsys.readouterr().out

    overview = (ROOT / "docs/cli.md").read_text()
    commands = re.findall(r"^    (\w+) ", help_of(), re.MULTILINE)
    assert "explain" in commands
    for command in commands:
        assert f"| `{command} " in overview
        page = {"check": "checking", "plan": "memory", "explain": "cli", "annotate": "cli"}.get(command, command)
        manual = overview + (ROOT / f"docs/{page}.md").read_text()
        assert [flag for flag in re.findall(r"--[a-z-]+", help_of(command)) if flag not in manual] == []
