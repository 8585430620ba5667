import pytest

from symshape import GraphBuilder, infer
from symshape.explain.page import page
from symshape.explain.wording import Audience
from tests.explain import sample_graphs as graphs
from tests.explain.browser import CHROMIUM, Browser

ROWS = "[...document.querySelectorAll('#rows .value')].map(row => [...row.cells].map(cell => cell.textContent))"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if CHROMIUM is None:
        pytest.skip("Chromium is not on PATH")
    started = Browser(tmp_path_factory.mktemp("profile"))
    yield started
    started.close()


@pytest.fixture
def show(browser, tmp_path):
    path = tmp_path / "report.html"

    def open_report(analysis):
        path.write_text(page(analysis._result, Audience()), encoding="ascii")
        browser.open(path)
        return browser

    yield open_report
    assert not browser.seen("Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening")
    assert [event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")] == [path.as_uri()]


def enter(browser, selector, text):
    browser.evaluate(
        f"{{const box = document.querySelector({selector!r}); box.value = {str(text)!r};"
        "box.dispatchEvent(new Event('input'))}"
    )


def set_sizes(browser, sizes):
    for name, size in sizes.items():
        enter(browser, f"input[type=number][aria-label={name}]", size)


def text_of(browser, selector):
    return browser.evaluate(f"document.querySelector({selector!r}).textContent")


def test_no_name_becomes_markup():
    html = page(infer(graphs.nonzero(graphs.HOSTILE))._result, Audience())
    assert html.isascii()
    assert "<img" not in html
    assert html.count("</script>") == 2


def test_a_hostile_name_is_shown_as_text(show):
    browser = show(infer(graphs.nonzero(graphs.HOSTILE)))
    assert browser.evaluate(ROWS)[1][0].startswith("</script><img src=x onerror=alert(1)>{{script}}\\x1b[2J\\u202e")
    assert browser.evaluate("document.images.length") == 0


@pytest.mark.parametrize(
    ("model", "dims", "sizes"),
    [
        (graphs.unet, {"B": (1, 8), "H": (4, 512)}, {"B": 3, "H": 100}),
        (graphs.detector, {"anchors": (1, 500)}, {"anchors": 77}),
        (graphs.growing_loop, {"P": (1, 50), "steps": (0, 20)}, {"P": 30, "steps": 9}),
    ],
)
def test_controls_give_the_shapes_and_the_arena_that_the_library_does(show, model, dims, sizes):
    analysis = infer(model(), dims=dims)
    browser = show(analysis)
    set_sizes(browser, sizes)
    shapes = analysis.concretize(sizes)
    for name, _, _, shown, _ in browser.evaluate(ROWS):
        expected = [f"\u2264{size[-1]}" if isinstance(size, range) else str(size) for size in shapes[name]]
        assert shown == f"[{', '.join(expected)}]"
    assert f"({analysis.plan().at(sizes).arena_bytes:,} bytes). At most" in text_of(browser, "#totals")


def test_formulas_are_exact_beyond_doubles_and_floor_below_zero(show):
    g = GraphBuilder()
    g.input("x", "float32", ["A", "B", "(A - B)//3 + B", "(A - B) % 7", "A if A*B > 9 or B == 2 else max(A, B)"])
    browser = show(infer(g))
    for a, b in ((2**60 + 1, 2**61 + 5), (1, 3), (1, 2)):
        set_sizes(browser, {"A": a, "B": b})
        expected = [a, b, (a - b) // 3 + b, (a - b) % 7, a if a * b > 9 or b == 2 else max(a, b)]
        assert browser.evaluate(ROWS)[0][3] == str(expected)


def test_a_slider_stops_at_admitted_sizes_and_a_box_says_what_it_breaks(show):
    browser = show(infer(graphs.unet()))
    enter(browser, "input[type=range][aria-label=H]", 33)
    assert browser.evaluate(ROWS)[0][3].endswith(", 36]")
    assert text_of(browser, "#broken") == ""
    set_sizes(browser, {"H": 33})
    assert text_of(browser, "#broken") == "Not admitted: H % 4 == 0, needed by Concat 'join'"


def test_a_row_that_search_finds_opens_the_steps_that_why_gives(show):
    analysis = infer(graphs.detector())
    browser = show(analysis)
    enter(browser, "#search", "SIGMOID")
    assert [row[0] for row in browser.evaluate(ROWS)] == ["top"]
    browser.evaluate("document.querySelector('.value').click()")
    reasons = browser.evaluate("[...document.querySelectorAll('.why span')].map(span => span.firstChild.data)")
    assert reasons == [step["reason"] for step in analysis.why("top").to_dict()["why"][0]["steps"]]


def test_unknown_shapes_say_why_there_is_no_plot(show):
    assert "no rule for the operator custom.Frobnicate" in text_of(show(infer(graphs.custom_operators())), "#totals")
