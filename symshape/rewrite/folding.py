"""Replacing values by constants: those that the shapes decide, and those that constants alone decide."""

from __future__ import annotations

from typing import Any

import numpy as np
import onnx_ir as ir

from symshape.frontends.onnx.runtimes.kernels import own_kernel
from symshape.frontends.onnx.runtimes.numpy_runtime import UNDEFINED_RESULTS
from symshape.ir import dtypes
from symshape.rewrite.facts import Facts
from symshape.rewrite.graphs import Editor, array_of, is_read, standard_type
from symshape.runtime.interface import Array

# All folding together may add this much to a model, or a hundredth of its weights if that is more.
MOST_GROWTH = 128 * 1024
# Runtimes fuse these with their neighbours, so they stay even on a constant.
_QUANTIZATION = ("QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear")
_TAKEN_IN_FLOATS = ("ReduceSum", "ReduceProd", "ReduceSumSquare")


def fold_known_values(editor: Editor, facts: Facts) -> None:
    """Integers and booleans whose elements the analysis knows as numbers."""
    for node in editor.nodes():
        for value in node.outputs if not _only_names_a_constant(node) else ():
            elements = facts.integers(value)
            if elements is not None and all(isinstance(element, int) for element in elements):
                x: Any = facts.tensor(value)
                _replace(editor, value, array_of(elements, x.dims, x.dtype))


class ConstantFolder:
    """Runs the nodes that read only constants, as far as `MOST_GROWTH` allows. External data is never read."""

    def __init__(self, editor: Editor) -> None:
        stored = [value for graph in editor.graphs() for value in graph.initializers.values()]
        self._room = max(MOST_GROWTH, sum(map(_bytes_of, stored)) // 100)

    def fold(self, editor: Editor, facts: Facts) -> bool:
        """Says whether it found sizes that the analysis did not know, so that another would show more."""
        is_news, refused = False, set[ir.Node]()
        for node in editor.nodes():
            if node in refused or not _is_foldable(facts, node):
                continue
            group = [node]
            if _growth(facts, group) > self._room and (operands := [each for each in node.inputs if each]):
                # Several nodes may each take a part of one weight, which is freed only if all of them fold.
                group = [each for each in max(operands, key=_bytes_of).consumers() if _is_foldable(facts, each)]
            growth = _growth(facts, group)
            results = [_evaluated(facts, each, editor.opset) for each in group] if growth <= self._room else [None]
            if any(arrays is None for arrays in results):
                refused.update(group)
                continue
            self._room -= growth
            for each, arrays in zip(group, results):
                for value, array in zip(each.outputs, arrays or ()):
                    is_news |= array.dtype.kind in "biu" and array.size <= 16
                    _replace(editor, value, array)
                editor.remove(each)
        return is_news


def _evaluated(facts: Facts, node: ir.Node, opset: int) -> list[Array] | None:
    """Only our own kernels fold, since the random-graph hunt holds those against onnxruntime."""
    attributes = {name: each.value for name, each in node.attributes.items()}
    if any(isinstance(value, ir.ExternalTensor) for value in attributes.values()):
        return None
    attributes |= {name: x.numpy() for name, x in attributes.items() if isinstance(x, ir.TensorProtocol)}
    kernel = own_kernel("", node.op_type, opset, attributes, len(node.outputs))
    if kernel is None:
        return None
    try:
        operands = [None if value is None else _array(facts, value) for value in node.inputs]
        with np.errstate(all="ignore"):
            results = kernel(*operands)
            if node.op_type in _TAKEN_IN_FLOATS and not _is_exact_in_floats(kernel, *operands):
                return None
    except Exception:  # A kernel refuses by raising anything. The node stays, and fails as it did.
        return None
    arrays = [np.array(each, order="C") for each in (results if isinstance(results, list | tuple) else [results])]
    is_undefined = (screen := UNDEFINED_RESULTS.get(node.op_type)) and screen(operands, arrays[0])
    if is_undefined or _depends_on_the_runtime(facts, node, operands, arrays):
        return None
    arrays, claimed = arrays[: len(node.outputs)], [facts.tensor(value)[:2] for value in node.outputs]
    return arrays if [(each.dtype.name, each.shape) for each in arrays] == claimed else None


def _is_exact_in_floats(reduce: Any, x: Any, *axes: Any) -> bool:
    """onnxruntime reduces integers in float64, which rounds large ones and does not wrap."""
    return (
        x.dtype.kind not in "iu" or (reduce(abs(x.astype(np.float64)), *axes) < min(2**53, np.iinfo(x.dtype).max)).all()
    )


def _depends_on_the_runtime(facts: Facts, node: ir.Node, operands: list[Any], results: list[Array]) -> bool:
    """Runtimes differ on NaN. Where elements are combined, they also differ in the order and the width of the steps."""
    rule, floats = facts.rule(node), _floats(operands)
    if rule is None or rule.view or rule.carries or not floats:
        return False
    if rule.elementwise:
        return any(np.isnan(x).any() for x in floats)
    return any(x.itemsize < 4 or not np.isfinite(x).all() for x in (*floats, *_floats(results)))


def _floats(arrays: list[Any]) -> list[Array]:
    return [x for x in arrays if x is not None and "float" in x.dtype.name]


def _is_foldable(facts: Facts, node: ir.Node) -> bool:
    if not all(value is None or _is_readable(facts, value) for value in node.inputs) or _only_names_a_constant(node):
        return False
    if standard_type(node) in ("", *_QUANTIZATION) or not facts.is_pure(node) or facts.runtime_differs(node):
        return False
    outputs = [facts.tensor(value) for value in node.outputs]
    return all(x.dtype in dtypes.BITS and x.dims is not None and isinstance(x.size, int) for x in outputs)


def _growth(facts: Facts, nodes: list[ir.Node]) -> int:
    """The bytes of their outputs, less those of the constants that only they read."""
    outputs: list[Any] = [facts.tensor(value) for node in nodes for value in node.outputs]
    operands, readers = {value for node in nodes for value in node.inputs if value is not None}, set(nodes)
    freed = [value for value in operands if all(user in readers for user, _ in value.uses()) and not _is_kept(value)]
    return int(sum(x.size * dtypes.BITS[x.dtype] // 8 for x in outputs)) - sum(map(_bytes_of, freed))


def _replace(editor: Editor, value: ir.Value, array: Array) -> None:
    if is_read(value):
        editor.replace(value, editor.constant(value.graph, array, f"{value.name}_folded"))


def _only_names_a_constant(node: ir.Node) -> bool:
    """A graph's output keeps its name, so it needs a node even when it is a constant."""
    is_copy = standard_type(node) == "Identity" and node.inputs[0] is not None and node.inputs[0].is_initializer()
    return (is_copy or standard_type(node) == "Constant") and node.outputs[0].is_graph_output()


def _is_kept(value: ir.Value) -> bool:
    return value.is_graph_input() or value.is_graph_output()


def _is_readable(facts: Facts, value: ir.Value) -> bool:
    if not facts.is_constant(value):
        return False
    data = facts.tensor(value).data
    return not isinstance(value.const_value, ir.ExternalTensor) or (
        data is not None and all(isinstance(element, int | float) for element in data)
    )


def _array(facts: Facts, value: ir.Value) -> Array:
    if isinstance(value.const_value, ir.ExternalTensor):
        x: Any = facts.tensor(value)
        return array_of(x.data, x.dims, x.dtype)
    assert value.const_value is not None
    return value.const_value.numpy()


def _bytes_of(value: ir.Value) -> int:
    tensor = value.const_value
    return 0 if tensor is None or tensor.dtype.is_string() else tensor.nbytes
