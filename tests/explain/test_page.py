import re

import pytest

from symshape import GraphBuilder, ShapeError, infer
from symshape.explain.page import page
from symshape.explain.wording import Audience
from tests.explain import sample_graphs as graphs
from tests.explain.browser import CHROMIUM, Browser

ROWS = "[...document.querySelectorAll('#rows .value')].map(row => [...row.cells].map(cell => cell.textContent))"
ALIVE = ROWS.replace("#rows .value", "#alive tr")
UNET = {"B": (1, 8), "H": (4, 512)}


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

    def open_report(analysis, at=None, window=(1300, 900)):
        path.write_text(page(analysis._result, Audience(command_line=True, sizes=at)), encoding="ascii")
        browser.resize(*window)
        browser.open(path)
        return browser

    yield open_report
    assert not browser.seen("Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening")
    assert {event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")} == {path.as_uri()}


def enter(browser, selector, text):
    browser.evaluate(
        f"{{const box = document.querySelector({selector!r}); box.value = {str(text)!r};"
        "box.dispatchEvent(new Event('input'))}"
    )


def box(name):
    return f"input[type=text][aria-label={name}]"


def slider(name):
    return f"input[type=range][aria-label={name}]"


def set_sizes(browser, sizes):
    for name, size in sizes.items():
        enter(browser, box(name), size)


def size_of(browser, name):
    return int(browser.evaluate(f"document.querySelector({box(name)!r}).value"))


def call(browser, selector, method):
    browser.evaluate(f"document.querySelector({selector!r}).{method}()")


def click(browser, selector, x, y=0.5):
    call(browser, selector, "scrollIntoView")
    for action in ("Pressed", "Released"):
        browser.mouse(action, selector, x, y)


def bytes_in(text):
    return int(re.search(r"([\d,]+) byte", text)[1].replace(",", ""))


def shapes_of(browser):
    return {row[0]: row[3] for row in browser.evaluate(ROWS)}


def is_focus_in_sight(browser):
    """The focused element has an outline, and its top is neither off the window nor under something else."""
    return browser.evaluate(
        "{const at = document.activeElement, box = at.getClientRects()[0];"
        "getComputedStyle(at).outlineStyle != 'none' && at.contains(document.elementFromPoint(box.x + 6, box.y + 6))}"
    )


def text_of(browser, selector):
    return browser.evaluate(f"document.querySelector({selector!r}).innerText")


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
        (graphs.unet, UNET, {"B": 3, "H": 100}),
        (graphs.two_sides, {"N": (1, 500)}, {"N": 77}),
        (graphs.two_rates, {"N": (1, 500)}, {"N": 78, "sr": 16000}),
        (graphs.detector, {"anchors": (1, 500)}, {"anchors": 77}),
        (graphs.growing_loop, {"P": (1, 50), "steps": (0, 20)}, {"P": 30, "steps": 9}),
    ],
)
def test_controls_give_the_shapes_and_the_memory_that_the_library_does(show, model, dims, sizes):
    analysis = infer(model(), dims=dims)
    browser = show(analysis)
    set_sizes(browser, sizes)
    shapes = analysis.concretize(sizes)
    for name, shown in shapes_of(browser).items():
        expected = [f"\u2264{size[-1]}" if isinstance(size, range) else str(size) for size in shapes.get(name, ())]
        assert shown == (f"[{', '.join(expected)}]" if name in shapes else "does not run")
    plan = analysis.plan().at(sizes).to_dict()
    keys = {"arena": "arena_bytes", "inputs": "input_bytes", "weights": "constant_bytes", "total": "total_bytes"}
    expected = {name: plan[key] for name, key in keys.items()} | {"peak": plan["peak"]["bytes"]}
    assert {name: bytes_in(text_of(browser, f"#{name}-bytes")) for name in expected} == expected


def test_formulas_are_exact_beyond_doubles_and_floor_below_zero(show):
    g = GraphBuilder()
    g.input("x", "float32", ["A", "B", "(A - B)//3 + B", "(A - B) % 7", "A if A*B > 9 or B == 2 else max(A, B)"])
    browser = show(infer(g))
    for a, b in ((2**60 + 1, 2**61 + 5), (1, 3), (1, 2)):
        set_sizes(browser, {"A": a, "B": b})
        expected = [a, b, (a - b) // 3 + b, (a - b) % 7, a if a * b > 9 or b == 2 else max(a, b)]
        assert browser.evaluate(ROWS)[0][3] == str(expected)


def test_the_peak_lists_the_tensors_that_plan_does_and_a_click_lists_those_of_another_step(show):
    analysis = infer(graphs.unet(), dims=UNET)
    browser, peak = show(analysis), analysis.plan().to_dict()["peak"]
    assert re.match(f"Alive at the peak, step 5, Concat '{peak['node']}'", text_of(browser, "#step"))
    listed = [(name, formula, bytes_in(size)) for name, formula, size in browser.evaluate(ALIVE)]
    assert listed == [(each["name"], each["formula"], each["bytes"]) for each in peak["tensors"]]
    # The label is the only red above the plot, and stands over the last of six steps.
    red = browser.evaluate(
        "{const {width} = live, {data} = live.getContext('2d').getImageData(0, 0, width, 12);"
        "data.findIndex((r, at) => at % 4 == 0 && r > data[at + 2] + 60) / 4 % width / width}"
    )
    assert red > 5 / 6
    click(browser, "#live", 0.33)
    assert text_of(browser, "#step").startswith("Alive at step 1, Conv 'down0'")
    assert [bytes_in(row[2]) for row in browser.evaluate(ALIVE)] == [4 * 8 * 512, 4 * 8 * 256]
    call(browser, "#to-peak", "click")
    assert "the peak" in text_of(browser, "#step")


def test_the_page_opens_at_the_sizes_of_the_peak(show):
    analysis = infer(graphs.unet(), dims=UNET, assume=["100*B + H <= 812"])
    browser, peak = show(analysis), analysis.plan().to_dict()["peak"]
    assert {name: size_of(browser, name) for name in UNET} == peak["sizes"] == {"B": 4, "H": 412}
    assert bytes_in(text_of(browser, "#peak-bytes")) == peak["bytes"]


def test_after_back_the_results_belong_to_the_controls(show):
    browser = show(infer(graphs.unet(), dims=UNET))
    call(browser, box("H"), "select")
    browser.call("Input.insertText", text="64")
    assert shapes_of(browser)["x"] == "[8, 1, 64]"
    browser.leave_and_return()
    browser.call("Runtime.evaluate", expression="new Promise(done => setTimeout(done, 50))", awaitPromise=True)
    assert shapes_of(browser)["x"] == f"[8, 1, {size_of(browser, 'H')}]"


def test_a_size_from_data_with_no_bound_is_called_an_example(show):
    analysis = infer(graphs.speech(), dims={"T": (1, 10)})
    (name,) = [name for name, symbol in analysis.symbols.items() if symbol.kind == "data"]
    browser = show(analysis)
    assert f"{name} has no bound, and 32 is only an example" in text_of(browser, "#caveats")
    for figure in ("peak", "arena", "total"):
        assert re.fullmatch(rf"\d.* if {name}=32", text_of(browser, f"#{figure}-bytes"))


def test_a_bound_is_marked_and_never_rounded_down(show):
    browser = show(infer(graphs.nonzero(), dims={"B": (1, 2), "S": (1, 33)}))
    assert browser.evaluate(ROWS)[1][3:] == ["[2, \u226466]", "\u22641.1 KiB"]  # 1,056 bytes are 1.03 KiB.
    assert text_of(browser, "#peak-bytes").startswith("\u2264")


def test_at_sets_a_size_from_data_and_the_summary_keeps_none_of_its_numbers(show):
    browser = show(infer(graphs.nonzero(), dims={"B": (1, 8), "S": (1, 9)}), at={"B": 2, "S": 3, "n": 5})
    assert shapes_of(browser)["idx"] == "[2, 5]"
    assert text_of(browser, "#peak-bytes") == "80 bytes if n=5"
    assert "[2, 5]" not in text_of(browser, "#summary")
    set_sizes(browser, {"n": 7})
    assert "Not admitted: 0 <= n <= B*S" in text_of(browser, "#broken")


def test_at_may_name_the_size_of_either_side_of_a_mask(show):
    analysis = infer(graphs.two_sides(), dims={"N": (1, 500)})
    for name in [name for name, symbol in analysis.symbols.items() if symbol.kind == "data"]:
        shapes = shapes_of(show(analysis, at={"N": 9, name: 2}))
        assert {shapes["high"], shapes["low"]} == {"[2]", "[7]"}


def test_at_may_name_a_size_that_the_shapes_spell_as_another(show):
    g = GraphBuilder()
    first, second = (g.op("NonZero", g.input(name, "float32", [9]), outputs=[f"in_{name}"]) for name in "xy")
    g.op("Concat", first, second, axis=0, outputs=["both"])
    analysis = infer(g)
    assert shapes_of(show(analysis, at={list(analysis.symbols)[-1]: 4}))["both"] == "[2, 4]"


def test_text_that_is_no_size_gets_a_message_and_no_numbers(show):
    browser = show(infer(graphs.unet(), dims=UNET))
    for text in ("32.5", "", "1e2", "1,024"):
        set_sizes(browser, {"H": text})
        assert text_of(browser, "#broken") == "H must be a whole number, in digits only."
        assert not re.search(r"\d", text_of(browser, "#memory"))
        assert set(shapes_of(browser).values()) == {""}
    set_sizes(browser, {"H": " 32 "})
    assert (text_of(browser, "#broken"), shapes_of(browser)["x"]) == ("", "[8, 1, 32]")


@pytest.mark.parametrize(
    ("assume", "sizes"),
    [
        ([], {"B": 2, "H": 33}),
        (["B <= 8", "H <= 512"], {"B": 9, "H": 33}),
        (["B*H <= 1000000"], {"B": 100000, "H": 400000}),
        (["H == 8000 or H == 44100"], {"B": 1, "H": 16000}),
    ],
)
def test_refused_sizes_offer_the_nearest_that_the_library_does(show, assume, sizes):
    analysis = infer(graphs.unet(), dims={"B": (1, None)}, assume=assume)
    with pytest.raises(ShapeError) as refusal:
        analysis.concretize(sizes)
    nearest = str(refusal.value).rpartition("the nearest sizes that run are ")[2].split(" and ")
    browser, offered = show(analysis), []
    for choice in range(len(nearest)):
        set_sizes(browser, sizes)
        assert text_of(browser, "#broken").startswith("Not admitted: ")
        assert "There are no figures" in text_of(browser, "#memory")
        call(browser, f"#broken button:nth-of-type({choice + 1})", "click")
        assert text_of(browser, "#broken") == ""
        offered.append(", ".join(f"{name}={size_of(browser, name)}" for name in sizes))
    assert offered == nearest


def test_a_dragged_slider_moves_steadily_through_admitted_sizes(show):
    browser, seen = show(infer(graphs.unet(), dims={"H": (4, 64)}, assume=["H % 8 == 0"])), []
    call(browser, slider("H"), "scrollIntoView")
    browser.mouse("Pressed", slider("H"), 0.02)
    for share in range(1, 25):
        browser.mouse("Moved", slider("H"), share / 24)
        seen.append(size_of(browser, "H"))
    browser.mouse("Released", slider("H"), 1)
    assert seen == sorted(seen)
    assert set(seen) == set(range(8, 65, 8))
    set_sizes(browser, {"H": 33})
    call(browser, box("H"), "focus")
    browser.press("ArrowUp")
    assert size_of(browser, "H") == 40


def test_a_slider_reaches_far_sizes_and_those_that_the_model_looks_for(show):
    browser = show(infer(graphs.two_rates(22050)))
    assert size_of(browser, "sr") == 22050
    call(browser, slider("sr"), "focus")
    for key, size in (("End", 2**20), ("Home", 0)):
        browser.press(key)
        assert size_of(browser, "sr") == size
    set_sizes(browser, {"sr": 22000})
    browser.press("ArrowRight")
    assert size_of(browser, "sr") == 22050


def test_a_workspace_is_named_as_one_and_leads_to_the_values_of_its_bodies(show):
    browser = show(infer(graphs.two_rates(), dims={"N": (1, 500)}))
    call(browser, "#arena", "scrollIntoView")
    browser.mouse("Moved", "#arena", 0.9)
    assert text_of(browser, "#pointed").startswith("workspace of output, for If 'choose': \u22643.9 KiB")
    click(browser, "#arena", 0.9)
    assert {name.rpartition("/")[0] for name in shapes_of(browser)} == {"choose/then_branch", "choose/else_branch"}


def test_a_narrow_window_cuts_nothing_off(show):
    browser = show(infer(graphs.nonzero("/a_very_long_name" * 6), dims={"B": (1, 8), "S": (1, 9)}), window=(390, 700))
    call(browser, ".value:last-child", "click")
    assert "born at NonZero" in text_of(browser, ".why")
    assert browser.evaluate(
        "[...document.body.querySelectorAll('*')].every(e => e.getBoundingClientRect().right <= 390)"
    )


def test_the_keyboard_reaches_the_plots_and_focus_stays_in_sight(show):
    browser, visited = show(infer(graphs.detector(), dims={"anchors": (1, 500)}), window=(1000, 520)), []
    call(browser, ".value:last-child", "focus")
    while "live" not in visited and len(visited) < 40:
        browser.press("Tab", shift=True)
        visited.append(browser.evaluate("document.activeElement.id"))
        assert is_focus_in_sight(browser), visited
    for key in ("Home", "ArrowRight"):
        browser.press(key)
    assert "step 1, Compress 'keep'" in text_of(browser, "#step")
    call(browser, "#alive button", "focus")
    browser.press("Enter")
    assert browser.evaluate("document.activeElement.ariaExpanded") == "true"


def test_search_takes_globs_and_formulas(show):
    g = GraphBuilder()
    x = g.input("x", "float32", ["B", "S"])
    for name in ("/l0/attention/q", "/l1/attention/q", "/l1/mlp/(up)"):
        g.op("Relu", x, outputs=[name])
    g.op("Reshape", x, [-1], outputs=["flat"])
    browser = show(infer(g))
    for query, names in {
        "*/attention/*": ["/l0/attention/q", "/l1/attention/q"],
        "/l[!0]/*/?": ["/l1/attention/q"],
        "*(UP) relu": ["/l1/mlp/(up)"],
        "B*S": ["flat"],
        "[9-0]\\": [],
    }.items():
        enter(browser, "#search", query)
        assert list(shapes_of(browser)) == names


def test_a_click_on_a_block_brings_its_row_into_view(show):
    browser = show(infer(graphs.unet(), dims=UNET), window=(1000, 520))
    click(browser, "#arena", 0.95, 0.6)
    assert browser.evaluate("document.activeElement.cells[0].textContent") == "y"
    assert browser.evaluate(
        "{const {top, bottom} = document.activeElement.getBoundingClientRect();"
        "top >= sizes.getBoundingClientRect().bottom && bottom <= innerHeight}"
    )


def test_a_row_that_search_finds_opens_the_steps_that_why_gives(show):
    analysis = infer(graphs.detector())
    browser = show(analysis)
    enter(browser, "#search", "SIGMOID")
    assert [row[0] for row in browser.evaluate(ROWS)] == ["top"]
    call(browser, ".value", "click")
    reasons = browser.evaluate("[...document.querySelectorAll('.why span')].map(span => span.firstChild.data)")
    assert reasons == [step["reason"] for step in analysis.why("top").to_dict()["why"][0]["steps"]]


def test_unknown_shapes_say_why_there_is_no_plot(show):
    assert "no rule for the operator my.Frobnicate" in text_of(show(infer(graphs.custom_operators())), "#memory")
