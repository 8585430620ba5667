import onnx
import pytest

from symshape import GraphBuilder, infer
from tests.explain import sample_graphs as graphs


def test_an_output_shows_the_bounds_of_its_data_size():
    text = str(infer(graphs.nonzero(), dims={"B": (1, 8), "S": (1, 512)}))
    assert "idx: int64[2, n]  where 0 <= n <= B*S <= 4096" in text
    assert "NonZero 'find idx': the nonzero elements of float32[B, S]" in text
    assert "at most 64.0 KiB (65,536 bytes)" in text
    assert "Unbounded" not in text


def test_the_peak_under_a_relation_between_sizes_is_the_plans():
    analysis = infer(graphs.nonzero(), assume=["B + S <= 101"])
    assert analysis.plan().peak_bytes == 16 * 50 * 51
    assert "(40,800 bytes), at NonZero" in str(analysis)


@pytest.mark.parametrize(
    ("dims", "accepted"),
    [({}, "4, 8, 12, ...  "), ({"H": (6, 66)}, "8, 12, 16, ... up to 64"), ({"H": (5, 11)}, "only 8")],
)
def test_accepted_sizes_are_listed(dims, accepted):
    assert f"H  {accepted}" in str(infer(graphs.unet(), dims=dims))


def test_accepted_sizes_heed_a_node_that_feeds_no_output():
    model = graphs.parsed("""
        g (float[N] x) => (float[?] y) <int64[2] rows = {-1, 3}> {
            unused = Reshape(x, rows)
            y = Relu(x)
        }""")
    assert "N  0, 3, 6, ..." in str(infer(model))


def test_a_merged_requirement_names_the_node_that_fails_just_beyond_it():
    model = graphs.parsed("""
        g (float[1, 1, N] x) => (float[?, ?] y) <float[1, 1, 2] w = {1, 1}, int64[2] rows = {-1, 8}> {
            pairs = Conv<pads = [0, 1]>(x, w)
            y = Reshape(pairs, rows)
        }""")
    summary = " ".join(str(infer(model)).split())
    assert "N >= 8 Reshape 'Reshape_1'" in summary
    assert "the first node to fail at N=7;" in summary


def test_a_name_that_the_user_gave_is_the_one_shown():
    model = graphs.parsed("""
        g (float[B] x) => (float[?] y) {
            lengths = Cast<to = 7>(x)
            longest = ReduceMax(lengths)
            y = ConstantOfShape(longest)
        }""")
    analysis = infer(model, dims={"B": 1, "reducemax": (1, 20)})
    assert (str(analysis.shape("y")), analysis.interval("cast")) == ("(reducemax,)", (1, 20))


def test_people_read_powers_and_json_keeps_products():
    analysis = infer(graphs.parsed("g (float[S, S] x) => (int64[?, ?] y) { y = NonZero(x) }"))
    assert "n <= S**2" in str(analysis)
    assert analysis.to_dict()["symbols"]["n"]["upper"] == "S*S"


def test_an_unbounded_size_blames_its_value_and_the_advice_works():
    text = str(infer(graphs.speech(), dims={"T": (1, 9)}))
    assert "nothing bounds the value of 'length', at ReduceSum 'total'" in text
    assert "it comes from Div 'scale' of input 'durations' and input 'speed', through Cast and ReduceSum" in text
    assert 'pass dims={"reducesum": (0, N)}' in text
    assert "Unbounded" not in str(infer(graphs.speech(), dims={"T": (1, 9), "reducesum": (0, 100)}))


def test_a_size_that_inputs_bound_blames_only_them():
    assert str(infer(graphs.nonzero())).endswith(
        'B and S  no upper bound is given; pass dims={"B": (1, N), "S": (1, N)}'
    )


def test_advice_lets_a_cache_start_empty():
    g = GraphBuilder()
    g.op("Concat", g.input("cache", "float32", ["past"]), g.input("new", "float32", ["seq"]), axis=0)
    assert '"past": (0, N)' in str(infer(g))


def test_unknown_operators_fold_and_have_a_remedy():
    text = str(infer(graphs.custom_operators()))
    assert "3 of 4 shapes not fully known" in text
    assert text.count("no rule for the operator my.Frobnicate") == 1
    assert "at Frobnicate 'first' and 1 more" in text
    assert "@symshape.rule" in text


def test_stale_declared_shapes_fold():
    model = graphs.unet()
    for node in model.graph.node[:-1]:
        model.graph.value_info.append(onnx.helper.make_tensor_value_info(node.output[0], 1, [7, 7]))
    text = str(infer(model))
    assert text.count("the file declares") == 1
    assert "and 4 more like it" in text


@pytest.mark.parametrize(
    ("shape", "pin"),
    [([1, "C", 8], "pinned by constant 'filters' (float32[2, 4, 2])"), (["B", 4, 8], "constant 'flat_shape' = [1, 8]")],
)
def test_a_pinned_size_names_its_constant(shape, pin):
    assert pin in str(infer(graphs.classifier(), shapes={"x": shape}))


def test_a_wide_model_fits_two_screens():
    g = GraphBuilder()
    for at in range(60):
        g.op("NonZero", g.op("Reshape", g.input(f"x{at}", "float32", [f"N{at}"]), [-1, 2]))
    lines = str(infer(g)).splitlines()
    assert len(lines) <= 60
    assert "  ... and 54 more; to_dict() has them" in lines


def test_a_notebook_shows_the_summary_with_names_as_text():
    analysis = infer(graphs.nonzero(graphs.HOSTILE))
    assert "<img" not in analysis._repr_html_()
    assert "int64[2, n]" in analysis._repr_html_()
    assert repr(analysis) == "<Analysis of graph: ONNX, 1 node, every shape known>"
