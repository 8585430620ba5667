import pytest

from symshape.explain.document import Row, Section, as_text
from symshape.explain.escaping import printable, printable_lines

SECTION = Section(
    "Requires",
    [
        Row("H % 8 == 0", "Concat '/Concat_2': the other dims must match", ("a remark that is long enough to wrap",)),
        Row("a very long condition that needs a line of its own", "and what is said of it"),
    ],
)


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        ("\x1b[31mred", r"\x1b[31mred"),
        ("a\r\nb\x07\x9b", r"a\r\nb\x07\x9b"),
        ("\u202eabc\u2066\u200b", r"\u202eabc\u2066\u200b"),
        ("\udc80", r"\udc80"),
        ("h\u00f6he [bold] \u4e2d", "h\u00f6he [bold] \u4e2d"),
    ],
)
def test_only_what_a_terminal_acts_on_is_escaped(raw, shown):
    assert printable(raw) == shown


def test_a_message_keeps_its_lines():
    assert printable_lines("a\n  b\x1b") == "a\n  b\\x1b"


@pytest.mark.parametrize("width", [20, 40, 60, 80])
def test_wrapping_keeps_every_word_within_the_width(width):
    text = as_text([SECTION], width=width)
    assert max(map(len, text.splitlines())) <= width
    assert text.split() == as_text([SECTION]).split()
