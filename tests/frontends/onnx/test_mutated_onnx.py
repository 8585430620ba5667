import random

import onnx
import pytest

from tests.texts import is_read, model, with_other_bytes

SEED_MODEL = model(
    """(float[B, 2, "h.w"] x, bool flag, int64[1] stop) => (y, float[1] z, w)
    <int64[2] to = {0, -1}, int64[1] zero = {0}, float[2, 2, 3] k = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}>""",
    """c = Conv<pads = [1, 1], strides = [2]>(x, k) flat = Reshape(c, to) cut = Slice(flat, zero, stop)
    two = Constant<value = int64 {2}>() mask = Cast<to = 9>(cut) found = NonZero(mask) w = local.F<a = 1>(found)
    y = If(flag) <then_branch = a () => (t) { t = Transpose<perm = [1, 0]>(found) },
        else_branch = b () => (e) { e = Squeeze(found) }>
    z = Loop(two, flag, cut) <body = l (int64 i, bool go, acc) => (again, out) {
        again = Identity(go) out = Concat<axis = 0>(acc, flat) }>""",
    functions='<domain: "local", opset_import: ["": 21]> F <a> (p) => (q) { q = Concat<axis: int = @a>(p, p) }',
)


@pytest.mark.parametrize(
    ("name", "content"),
    [("m.onnx", SEED_MODEL.SerializeToString()), ("m.onnxtxt", onnx.printer.to_text(SEED_MODEL).encode())],
    ids=("binary", "text"),
)
def test_a_mutated_file_gives_a_report_or_a_symshape_error(tmp_path, name, content, rounds=600):
    rng, reports = random.Random(0), 0
    for _ in range(rounds):
        (tmp_path / name).write_bytes(with_other_bytes(content, rng))
        reports += is_read(tmp_path / name)
    assert 0 < reports < rounds
