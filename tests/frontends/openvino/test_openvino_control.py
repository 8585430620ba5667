import itertools

import numpy as np
import pytest

import symshape
from symshape.runtime.client import RemoteSession
from tests.frontends.openvino.ir_text import Net, check_at, shape_text
from tests.texts import conditions

JOINED = {"axis": 0, "start": 0, "end": -1, "stride": 1, "part_size": 1}


def if_node(net, test, x, fill_body, *declared):
    """`fill_body(body, inner, is_then)` gives a branch's output. `declared` is the shape and type of `x` there."""
    node = net.op("If-8", test, x, name="out")
    for role in ("then_", "else_"):
        body = Net(net)
        inner = body.input("inner", *declared)
        net.attach(node, body, [(1, inner)], [(2, body.result(fill_body(body, inner, role == "then_")))], role=role)
    return node


def branches(folder):
    def repeat(body, inner, is_then):
        body.result(inner)  # One that the node does not use.
        return body.op("Concat", *[inner] * (1 if is_then else 3), axis=0, name="joined")

    net = Net()
    x = net.input("x", "?,2")
    is_long = net.op("Greater", net.op("Gather-8", net.op("ShapeOf", x), 0, 0, batch_dims=0), 2)
    return net.save(folder, if_node(net, is_long, x, repeat, "?,2"))


def growing_loop(folder, count=None, stop=None):
    """Appends a row at each iteration, and also gives every iteration's row. It runs as often as `steps` is long."""
    net = Net()
    body = Net(net)
    x, row, steps = net.input("x", "?,2"), net.input("row", "1,2"), net.input("steps", "1..6")
    number, state, added = body.input("i", "", "i64"), body.input("state", "?,2"), body.input("added", "1,2")
    again = body.result(body.constant(True) if stop is None else body.op("Less", number, stop))
    grown, emitted = body.result(body.op("Concat", state, added, axis=0)), body.result(body.op("ReLU", added))
    trips = net.op("Squeeze", net.op("ShapeOf", steps), [0]) if count is None else count
    outputs = net.op("Loop-5", trips, True, x, row, name="out", outputs=3)
    net.attach(
        outputs[0],
        body,
        [(2, state), (3, added), (-1, number, {"purpose": "current_iteration"})],
        [(4, grown), (5, emitted, JOINED), (6, emitted), (-1, again, {"purpose": "execution_condition"})],
        [(grown, state)],
    )
    return net.save(folder, *outputs)


def squeezing_branch(folder):
    def squeeze(body, inner, is_then):
        return body.op("Squeeze", inner, [0]) if is_then else body.op("ReLU", inner)

    net = Net()
    x = net.input("x", "1..6")
    return net.save(folder, if_node(net, net.op("Equal", net.op("ShapeOf", x), 1), x, squeeze, "?"))


def iterator(folder, uses_part=True, **slicing):
    net = Net()
    body = Net(net)
    x, start = net.input("x", "?,3"), net.input("start", "1,3")
    slicing = JOINED | slicing
    part, state = body.input("part", f"{slicing['part_size']},3"), body.input("state", "1,3")
    total = body.result(body.op("Add", state, body.op("ReduceSum", part if uses_part else state, [0], keep_dims=True)))
    outputs = net.op("TensorIterator", x, start, name="out", outputs=2)
    net.attach(outputs[0], body, [(0, part, slicing), (1, state)], [(2, total, JOINED), (3, total)], [(total, state)])
    return net.save(folder, *outputs)


def cache(folder):
    net = Net()
    variable = {"variable_id": "past"}
    past = net.op(
        "ReadValue-6", np.zeros((0, 2), np.float32), variable_type="f32", variable_shape="..100,2", **variable
    )
    grown = net.op("Concat", past, net.input("x", "1..8,2"), axis=0, name="grown")
    net.op("Assign-6", grown, name="present", **variable)
    return net.save(folder, net.op("ReduceSum", grown, [1], keep_dims=False, name="out"))


MODELS = {
    "if": (branches, {"out": "x_0 if x_0 >= 3 else 3*x_0, 2"}),
    "if of a scalar or a vector": (squeezing_branch, {"out": "x_0"}),
    "for": (growing_loop, {"out0": "x_0 + steps_0, 2", "out1": "steps_0, 2", "out2": "1, 2"}),
    "while": (lambda folder: growing_loop(folder, -1, 3), {"out0": "x_0 + 4, 2", "out1": "4, 2"}),
    "iterator": (iterator, {"out0": "x_0, 3", "out1": "1, 3"}),
    "iterator, backward": (lambda folder: iterator(folder, start=-1, end=0, stride=-1), {"out0": "x_0, 3"}),
    "iterator, in pairs": (lambda folder: iterator(folder, stride=2, part_size=2), {"out0": "x_0//2, 3"}),
    "state": (cache, {"past": "past_0, 2", "out": "x_0 + past_0", "present": "x_0 + past_0, 2"}),
}


@pytest.mark.parametrize("name", MODELS)
def test_shapes(name, tmp_path):
    make, shapes = MODELS[name]
    analysis = symshape.infer(make(tmp_path))
    assert {value: shape_text(analysis, value) for value in shapes} == shapes


@pytest.mark.parametrize("name", MODELS)
def test_openvino_bears_out_every_claim(name, tmp_path):
    pytest.importorskip("openvino")
    analysis = symshape.infer(MODELS[name][0](tmp_path))
    for size in (1, 2) if "scalar" in name else (2, 4, 6):
        check = check_at(analysis, itertools.repeat(size))
        assert check.ok and check.claims, str(check)


def test_values_in_bodies_have_paths(tmp_path):
    analysis = symshape.infer(branches(tmp_path))
    (path,) = (name for name in analysis.to_dict()["values"] if name.endswith("/else_body/joined"))
    assert shape_text(analysis, path) == "3*x_0, 2"


def test_a_state_is_a_bounded_input_and_an_output(tmp_path):
    analysis = symshape.infer(cache(tmp_path))
    report = analysis.to_dict()
    assert (report["inputs"], report["outputs"]) == (["x", "past"], ["out", "present"])
    assert analysis.max_shape("out") == (108,)


def test_a_loop_with_no_trips_has_unknown_outputs(tmp_path):
    analysis = symshape.infer(growing_loop(tmp_path, count=0))
    assert [shape_text(analysis, f"out{at}") for at in range(3)] == [None] * 3


def test_an_input_that_the_body_ignores_does_not_count_the_iterations(tmp_path):
    assert symshape.infer(iterator(tmp_path, uses_part=False)).shape("out0") is None


def test_an_iterator_needs_whole_parts(tmp_path):
    analysis = symshape.infer(iterator(tmp_path, stride=2, part_size=2))
    assert analysis.decide("x_0 % 2 == 0") and analysis.decide("x_0 >= 2")
    assert not conditions(analysis, "assumes")


def test_a_run_in_which_the_plugin_loses_what_an_if_hands_on_is_set_aside(tmp_path, monkeypatch):
    pytest.importorskip("openvino")
    net = Net()
    x = net.input("x", "?")
    mask = net.op("Greater", net.op("ShapeOf", x), 2)
    node = if_node(net, net.op("Equal", net.op("ShapeOf", x), 1), mask, lambda body, inner, _: inner, "1", "boolean")
    analysis = symshape.infer(net.save(tmp_path, net.op("Convert", node, destination_type="u8")))
    run = RemoteSession.run

    def with_stale_bytes(session, feeds):
        status, (results, displaced) = run(session, feeds)
        for name in list(results)[-2:]:  # Those of the If and the Convert.
            results[name].view(np.uint8)[:] = 109
        return status, (results, displaced)

    monkeypatch.setattr(RemoteSession, "run", with_stale_bytes)
    assert "unwritten" in str(check_at(analysis, [3]).error)


def test_a_result_of_a_branch_that_no_port_takes_feeds_no_output(tmp_path):
    def with_spare_result(body, inner, is_then):
        body.result(body.op("MatMul", inner, [1.0, 2.0, 3.0], transpose_a=False, transpose_b=False))
        return body.op("ReLU", inner)

    net = Net()
    node = if_node(net, True, net.input("x", "?"), with_spare_result, "?")
    assert symshape.infer(net.save(tmp_path, node)).max_shape("out") == (None,)
