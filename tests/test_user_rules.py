"""A user's rule, in its one documented form, for each format."""

import numpy as np
import pytest

import symshape
from symshape.rules import Dim, Tensor, eq, le, rule, with_elements, with_range
from tests.frontends.openvino.ir_text import Net, shape_text


def tiled(op, x, *, times: tuple[Dim, ...], extra: Dim = 0):
    return Tensor(x.dtype, tuple(dim * count + extra for dim, count in zip(x.shape, times, strict=True)))


def tile(x, *, times, extra=0):
    return np.pad(np.tile(x, times), (0, extra))


def applied(function, name="Mine", **options):
    rule(name, domain="my")(function)
    g = symshape.GraphBuilder(**options)
    return g, g.op(name, g.input("x", "float32", ["N"]), domain="my", outputs=["y"])


def test_onnx():
    rule("Tiled", domain="my", kernel=tile)(tiled)
    g = symshape.GraphBuilder()
    assert str(g.op("Tiled", g.input("x", "float32", ["N"]), times=[2], extra=1).shape) == "(2*N + 1,)"
    assert symshape.infer(g).check({"x": np.ones(3, np.float32)}).ok


@pytest.mark.parametrize(("version", "domain"), [("opset1", ""), ("extension", "extension")])
def test_openvino(version, domain, tmp_path):
    rule("Tiled", domain=domain)(tiled)
    net = Net()
    y = net.op("Tiled", net.input("x", "?"), name="y", times=[2], extra=1, unread=5)
    net.layers[y.layer].set("version", version)
    assert shape_text(symshape.infer(net.save(tmp_path, y)), "y") == "2*x_0 + 1"


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    torch = pytest.importorskip("torch")
    schema = "(Tensor x, SymInt[] times, float unread, Tensor? w, Tensor b, SymInt extra) -> Tensor"
    custom = torch.library.custom_op("users::tiled", lambda *arguments: None, mutates_args=(), schema=schema)
    custom.register_fake(lambda x, times, unread, w, b, extra: x.new_empty(x.shape[0] * times[0] + extra))

    class Module(torch.nn.Module):
        def forward(self, x):
            return custom(x, [x.shape[0]], 0.5, None, x, x.shape[0]), torch.cat([x * 2, x, x]), x.narrow(0, 1, 1)

    program = torch.export.export(Module(), (torch.ones(5),), dynamic_shapes=[{0: torch.export.Dim("N", min=3, max=9)}])
    torch.export.save(program, path := tmp_path_factory.mktemp("users") / "program.pt2")
    return {"live": program, "file": path}


@pytest.mark.parametrize("source", ["live", "file"])
def test_torch(exported, source):
    @rule("users::tiled", kernel=lambda x, w, b, *, times, extra: tile(x, times=times, extra=extra))
    def custom(op, x, weight=None, bias=None, *, times: tuple[Dim, ...], extra: Dim):
        assert weight is None and bias.shape == x.shape
        return tiled(op, x, times=times, extra=extra)

    rule("mul.Tensor", domain="aten", kernel=lambda a, b: a * b.astype(a.dtype))(lambda op, a, b: a)
    rule("aten::cat.default")(lambda op, *parts, dim: Tensor("float32", (sum(x.shape[dim] for x in parts),)))
    rule("aten::narrow", kernel=lambda x, length=0, start=0: x[start : start + length])(
        lambda op, x, *, length: Tensor(x.dtype, (length,))
    )
    analysis = symshape.infer(exported[source])
    assert [analysis.max_shape(name) for name in analysis.to_dict()["outputs"]] == [(90,), (27,), (1,)]
    assert not analysis.notes and analysis.check({"x": np.ones(4, np.float32)}).ok


def test_a_symbolic_argument_is_not_passed_off_as_an_int(exported):
    @rule("users::tiled")
    def custom(op, x, b, *, extra: int):
        return x

    analysis = symshape.infer(exported["live"])
    assert analysis.shape("tiled") is None and "must take it as a Dim" in analysis.notes[0].message


def test_elements_and_ranges_become_sizes():
    g, y = applied(lambda op, x: with_elements(Tensor("int64", [np.int64(2)]), [x.size + 1, 3]))
    assert str(g.op("ConstantOfShape", y).shape) == "(N + 1, 3)"
    g, y = applied(lambda op, x: with_range(Tensor("int64", (1,)), 0, x.size), dims={"N": (0, 7)})
    assert g.op("ConstantOfShape", y).max_shape == (7,)


def pairs(op, x):
    op.assume(le(x.size, 9), "the input is short")
    size = op.unknown_size("some of the pairs", 0, x.size)
    op.fact(eq(size % 2, 0), "they come in pairs")
    return Tensor(x.dtype, (size,))


def test_facts_and_assumptions_bound_a_size_unless_they_may_not():
    g, y = applied(pairs, "NMS")
    assert str(y.shape) == "(k,)" and g.decide("k % 2 == 0") and g.decide("N <= 9")
    assert applied(pairs, strict=True)[1].shape is applied(pairs, dims={"N": 10})[1].shape is None


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda op, x: x.shape, "gives a Tensor"),
        (lambda op, x: Tensor("float", x.shape), "not the name of a dtype"),
        (lambda op, x: Tensor(x.dtype, (-1,)), "negative size"),
        (lambda op, x: Tensor(x.dtype, (4 / 2,)), "integer or a formula"),
        (lambda op, x: op.data_size(x.size + 1, 0, "swapped"), "cannot have the bounds"),
        (lambda op, x: op.fact(le(x.size, 4), "short"), "no size that the rule made"),
        (lambda op, x: op.fact(op.unknown_size("some") % 2 == 0, "even"), "can never hold"),
        (lambda op, x: op.assume("N < 4", "short"), "built with eq"),
        (lambda op, x: with_elements(x, [1]), "only an integer"),
        (lambda op, x: with_elements(Tensor("int64", x.shape), [1]), "exactly 1 elements"),
        (lambda op, x: with_elements(Tensor("int8", ()), [200]), "cannot hold 200"),
        (lambda op, x: with_range(Tensor("int64", ()), 3, 0), "no element lies"),
    ],
)
def test_a_slip_is_an_error(slip, message):
    with pytest.raises(symshape.SymshapeError, match=f"rule for my.Mine broke.*{message}"):
        applied(slip)
