import numpy as np
import pytest

import symshape
from tests.texts import parsed

openvino = pytest.importorskip("openvino")


def test_the_range_of_a_quotient_of_bytes_has_room_for_the_plugins_rounding():
    core = openvino.Core()
    text = 'g (uint8[C] x) => (uint8[C] y) <uint8 c = {4}> { y = BitShift<direction = "RIGHT">(x, c) }'
    model = core.read_model(parsed(text).SerializeToString())
    found = core.compile_model(model, "CPU")([np.arange(256, dtype="uint8")])[0]
    _, high = symshape.infer(model).values["y"].element_range or (0, 255)
    assert high >= found.max()


def test_a_broadcast_that_the_plugin_may_skip_has_no_shape():
    text = "g (float[1, 3] x) => (float[K, 3] y) <int64[2] c = {0, 1}> { y = Expand(x, c) }"
    analysis = symshape.infer(openvino.Core().read_model(parsed(text).SerializeToString()))
    assert analysis.values["y"].shape is None
    assert any("may skip a Broadcast" in note.message for note in analysis.notes)
