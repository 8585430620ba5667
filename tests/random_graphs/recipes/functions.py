"""Local functions that are called more than once, and results that look alike but need not be equal."""

from dataclasses import replace

import numpy as np
from onnx import AttributeProto, helper, numpy_helper

from symshape.frontends.onnx.runtimes.onnx_graphs import captures
from symshape.frontends.onnx.tensors import nested_graphs

from ..grower import BOOL, NUMBERS, Rejected, is_tensor
from . import masks
from .control import enter, finish, on_either_side, start
from .numbers import as_scalar, number, size
from .ranges import carry

# The attributes that a caller may set. Any small value leaves the node well formed.
PASSED = ("axis", "keepdims", "exclusive", "reverse", "largest", "upper", "value")


def twin(g, x):
    """A value of the same type as `x`, which usually has other elements."""
    if x in g.root.optionals or not is_tensor(g[x]) or g.chance(0.15):
        return x
    if spec := next((spec for spec in g.root.inputs if spec.name == x), None):
        return g.add_input(replace(spec, name=g.fresh_name("x")))
    if g[x].ndim and g.chance(0.4):
        return g.op("Slice", x, [-1], [-(2**63)], [g.axis(x)], [-1])
    return g.op("Not", x) if g[x].dtype == BOOL else g.op("Neg", x) if g[x].dtype in NUMBERS else x


def contrast(g, a, b):
    """Counts that are wrong if `a` and `b` are taken to have the same elements."""
    if g[a].dtype in NUMBERS and g.chance(0.25):
        if g.chance(0.5):
            return g.op("NonZero", g.op(g.one_of("Sub", "Less"), a, b))
        op_type = g.one_of("Unique", "NonZero")
        return [g.op(op_type, x) for x in (a, b)][-1]
    if g[a].dtype != BOOL:
        limit = g.constant(g.one_of(0, 0, 0.5, 1), g[a].dtype)
        a, b = (g.op("Greater", x, limit) for x in (a, b))
    match g.rng.randrange(4):
        case 0:
            return masks.count(g, g.op("And", a, g.op("Not", b)))
        case 1:
            return masks.count(g, g.op(g.one_of("Xor", "Equal"), a, b))
    return [masks.count(g, x) for x in (a, b)][-1]


def compute(body):
    """Some nodes, and the tensor that the last one makes."""
    testing = lambda g: masks.compare(g, g.tensor(NUMBERS))  # noqa: E731
    body.one_of(testing, testing, carry, number, *body.rng.choices(body.recipes, k=4))(body)
    if not body.nodes or (result := body.nodes[-1].output[0]) not in body.pool or not is_tensor(body[result]):
        raise Rejected
    return result


def define(g, make):
    """A function of whatever `make(body)` reads. Gives its operator, those operands, and its attributes' values."""
    body = enter(g, g.scopes)
    graph = finish(body, [], [make(body)])
    operands, name = sorted(captures(graph)), g.fresh_name("F")
    constants = [helper.make_node("Constant", [], [tensor.name], value=tensor) for tensor in graph.initializer]
    function = helper.make_function(
        "local", name, operands, [graph.output[0].name], [*constants, *graph.node], g.executor.opsets
    )
    attributes = {}
    for attribute in [a for inner in nested_graphs(function) for node in inner.node for a in node.attribute]:
        if attribute.name.startswith(PASSED) and not attribute.ref_attr_name and g.chance(0.25):
            key, value = g.fresh_name(attribute.name), helper.get_attribute_value(attribute)
            attributes[key] = value
            attribute.CopyFrom(AttributeProto(name=attribute.name, type=attribute.type, ref_attr_name=key))
            function.attribute_proto.append(helper.make_attribute(key, value))
    g.executor.functions["local", name, ""] = function
    return f"local.{name}", operands, attributes


def varied(g, attributes):
    """Some of the attributes, with other values. The rest take the function's defaults."""

    def other(value):
        if isinstance(value, int):
            return g.one_of(0, 1)
        array = numpy_helper.to_array(value)
        return numpy_helper.from_array(np.full_like(array, g.one_of(0, 1, 2)))

    return {key: other(value) for key, value in attributes.items() if g.chance(0.3)}


def passed_through(g, make):
    """What `make` gives here, or within a function, a branch or a loop, or after a stay in a sequence."""
    match g.rng.randrange(8):
        case 0:
            op_type, operands, _ = define(g, make)
            return g.op(op_type, *operands)
        case 1:
            return on_either_side(g, make)
        case 2:
            first, limit = make(g), as_scalar(g, size(g, 1, 3))
            body, inputs, (_, carried) = start(g, [first])
            result = make(body)
            if g.chance(0.5):
                contrast(body, carried, result)
            return g.op("Loop", limit, True, first, body=finish(body, inputs, [inputs[1].name, result]))
        case 3:
            items = g.op("SequenceConstruct", make(g), make(g))
            return g.op("SequenceAt", items, as_scalar(g, g.op("Mod", number(g), [2]) if g.chance(0.5) else [1]))
    return make(g)


def call_twice(g, make=compute):
    op_type, operands, attributes = define(g, make)
    first = g.op(op_type, *operands, **g.maybe(**attributes))

    def again(caller):
        return caller.op(op_type, *[twin(caller, x) for x in operands], **varied(caller, attributes))

    second = passed_through(g, again)
    return contrast(g, first, second) if g.chance(0.8) else second


def call_on_other_shapes(g):
    op_type, operands, attributes = define(g, compute)
    g.op(op_type, *operands)
    is_plain = lambda x: x not in g.root.optionals and is_tensor(g[x])  # noqa: E731
    others = [g.tensor((g[x].dtype,), (g[x].ndim,)) if is_plain(x) else x for x in operands]
    return g.op(op_type, *others, **varied(g, attributes))


def compare_twins(g):
    """One test of two tensors of one type, wherever it is made."""
    x = g.tensor(NUMBERS)
    op_type, limit = g.one_of("Greater", "Less", "Equal"), np.array(g.one_of(0, 1), g[x].dtype)
    return contrast(g, *[passed_through(g, lambda inner: inner.op(op_type, twin(inner, x), limit)) for _ in range(2)])


RECIPES = [call_twice, call_twice, call_twice, call_on_other_shapes, compare_twins]
