"""Files that break the spec, and that onnxruntime runs, mean what they mean there."""

import numpy as np
import onnx
import pytest

import symshape
from symshape.frontends.onnx.runtimes.ort_session import Session
from tests.texts import model

PLAIN = "(float[N, 4] x) => (y)"
PAIRS, ROWS = (f"k = Constant<value = int64[2] {{-1, {width}}}>()" for width in (2, 4))
RESHAPE = "y = Reshape(x, k)"
SCALE = "s = Constant<value = float[4] {1, 1, 1, 1}>()"


def edited(body, edit):
    proto = model(PLAIN, body)
    edit(proto)
    return proto


def with_size(**fields):
    """A model whose output has as many elements as the stored tensor says."""
    body = "wide = Cast<to = 7>(k) size = Abs(wide) y = ConstantOfShape(size)"
    return edited(body, lambda m: m.graph.initializer.add(name="k", dims=[1], **fields))


FLIP = 'opset_import: ["": 21]> {} (a) => (b) {{ b = Transpose(a) }}'
MODELS = {
    "ml is not imported": model(PLAIN, 'y = ai.onnx.ml.Normalizer<norm = "L1">(x)'),
    "microsoft is not imported": model(PLAIN, "y = com.microsoft.Gelu(x)"),
    "onnx is not imported": edited(f"{PAIRS} {RESHAPE}", lambda m: m.opset_import.pop(0)),
    "a repeated constant": model(PLAIN, f"{PAIRS} {PAIRS} {RESHAPE}"),
    "the last constant wins": model(PLAIN, f"{ROWS} {RESHAPE} {PAIRS}"),
    "a constant over an initializer": model(f"{PLAIN} <int64[2] k = {{-1, 4}}>", f"{PAIRS} {RESHAPE}"),
    "a constant for an input": model("(float[N, 4] x, int64[2] k) => (y)", f"{PAIRS} {RESHAPE}"),
    "two values": model(PLAIN, f"k = Constant<value_ints = [-1, 2], value = int64[2] {{-1, 4}}>() {RESHAPE}"),
    "a misnamed value": model(PLAIN, f"k = Constant<value = [-1, 2]>() {RESHAPE}"),
    "a stray reference": edited(
        "y = Flatten<axis = 0>(x)", lambda m: setattr(m.graph.node[0].attribute[0], "ref_attr_name", "q")
    ),
    "a tool's remark": edited("y = Relu(x)", lambda m: m.graph.node[0].attribute.add(name="__remark", type=10)),
    "a nameless initializer": edited("y = Relu(x)", lambda m: m.graph.initializer.add(data_type=1, dims=[0])),
    "an int8 stored without its sign": with_size(data_type=3, int32_data=[254]),
    "a uint32 stored with high bits": with_size(data_type=12, uint64_data=[2**32 + 2]),
    "a node without outputs": edited(
        "y = Relu(x) w = Constant<value = float[1, 1, 1] {1}>() u = RNN<hidden_size = 1>(w, w, w)",
        lambda m: m.graph.node[2].output.pop(),
    ),
    "names in Latin-1": onnx.ModelProto.FromString(
        model(PLAIN, "[cafe] cafe = Relu(x) y = Neg(cafe)").SerializeToString().replace(b"cafe", b"caf\xe9")
    ),
    "a function named Relu": model(PLAIN, "y = Relu(x)", functions=f'<domain: "", {FLIP.format("Relu")}'),
    "a function named as onnxruntime's Gelu": model(
        PLAIN, "y = com.microsoft.Gelu(x)", functions=f'<domain: "com.microsoft", {FLIP.format("Gelu")}'
    ),
    "a function named as onnxruntime's norm": model(
        PLAIN,
        f"{SCALE} y = SimplifiedLayerNormalization(x, s)",
        functions=f'<domain: "", {FLIP.format("SimplifiedLayerNormalization").replace("(a) =>", "(a, s) =>")}',
    ),
    "no stash type": model(PLAIN, f"{SCALE} y = LayerNormalization<stash_type = 0>(x, s)"),
    "no stash type, simplified": model(PLAIN, f"{SCALE} y = SimplifiedLayerNormalization<stash_type = 0>(x, s)"),
    "an early layer norm": model(PLAIN, f"{SCALE} h = Cast<to = 10>(x) y = LayerNormalization(h, s, s)", 14),
}


@pytest.mark.parametrize("name", MODELS)
def test_it_gives_what_onnxruntime_gives(name):
    pytest.importorskip("onnxruntime")
    proto, feeds = MODELS[name], {"x": np.ones((3, 4), "float32")}
    before = proto.SerializeToString()
    (y,) = Session(proto, {}).run(feeds)
    analysis = symshape.infer(proto)
    sizes = {"N": 3} | ({"k_0": -1, "k_1": 2} if len(proto.graph.input) > 1 else {})
    assert (analysis.dtype("y"), analysis.concretize(sizes)["y"]) == (y.dtype.name, y.shape)
    assert [str(check) for r in ("numpy", "onnxruntime") if not (check := analysis.check(feeds, runtime=r)).ok] == []
    assert proto.SerializeToString() == before
