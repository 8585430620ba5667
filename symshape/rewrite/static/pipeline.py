"""The steps from a model to its static form."""

from __future__ import annotations

from typing import Any, NamedTuple

import onnx_ir as ir

from symshape.driver import result_of
from symshape.errors import ShapeError, listed
from symshape.expr import symbols_of
from symshape.ir import Tensor
from symshape.result import Result
from symshape.rewrite.facts import Facts
from symshape.rewrite.rewriter import Rewriter, Rewritten, require_onnx
from symshape.rewrite.simplify import simplify
from symshape.rewrite.static import bounds, lists, outputs, pools
from symshape.rewrite.static.emitter import Static
from symshape.rewrite.static.opsets import with_needed_opset
from symshape.rewrite.static.padded import Padded, padded
from symshape.rewrite.static.padder import Padder


class StaticModel(NamedTuple):
    rewritten: Rewritten
    free: Result  # The analysis of the original that assumes no bound on a size from data.
    bounds: list[str]  # Those that `overflow` tests.
    raised_opset: tuple[int, int] | None


def make_static(original: Result, *, unroll: bool = False) -> StaticModel:
    require_onnx(original)
    _require_fixed_inputs(original)
    free, on_data = bounds.separate(original)
    free, raised_opset = with_needed_opset(free, on_data)

    # A value that holds a bounded size is kept as an output, so that its size can still be tested.
    rewriter = Rewriter(free, keep=[anchor.value for formula in on_data for anchor in formula.anchors])
    tested = [bounds.followed(formula, rewriter.facts.values) for formula in on_data]
    simplify(rewriter)
    rewriter.analyse_again()
    for rewrite in (lists.gather_rows, lists.concatenate_in_loops):
        if rewriter.apply("sequences made tensors", rewrite):
            rewriter.analyse_again()
            simplify(rewriter)
            rewriter.analyse_again()
    editor, facts = rewriter.editor, rewriter.facts
    tested = [bounds.moved(bound, editor, facts) for bound in tested]
    bounded = Facts(editor.model, result_of(bounds.assuming(facts.result.request, tested))) if tested else facts

    rewriter.conditions.forget(lambda stated: bounds.is_enforced(free, stated))
    _rebuild(Padder(editor, facts, bounded, tested, unroll=unroll), original, free)
    # Padding may hold anything, so nothing may be assumed of it. Formulas for its indices would only cost time.
    rewriter.request = rewriter.request._replace(strict=True, names_elements=False)
    rewriter.analyse_again()
    simplify(rewriter)
    rewriter.analyse_again()
    pools.remove_dropped_windows(editor, rewriter.facts)
    _declare_loop_outputs(rewriter)
    rewriter.conditions.forget(lambda stated: False)
    rewritten = rewriter.finish()
    _require_constant_shapes(rewritten.result)
    return StaticModel(rewritten, free, list(dict.fromkeys(formula.text for formula in on_data)), raised_opset)


def _require_fixed_inputs(result: Result) -> None:
    by_flags, free = result.request.command_line, dict[str, None]()
    for each in result.program.graph.inputs:
        x = result.root.values[each.name]
        if not isinstance(x, Tensor) or x.dtype is None:
            raise ShapeError(f"the input {each.name!r} is {x}, and a static model takes only tensors")
        if x.dims is None:
            how = f"--shape {each.name}=1,3" if by_flags else f"shapes={{{each.name!r}: [1, 3]}}"
            raise ShapeError(f"the input {each.name!r} has no shape\n  give it one, as in {how}")
        # A dim that the graph requires to be one number needs no flag.
        open_dims = [dim for dim in x.dims if symbols_of(result.root.scope.simplify(dim))]
        free |= dict.fromkeys(sorted(map(str, symbols_of(*open_dims))))
    if free:
        flags, entries = " ".join(f"--dim {name}=N" for name in free), ", ".join(f"{name!r}: N" for name in free)
        raise ShapeError(
            f"a static model needs fixed inputs, but no one size is given for {listed(list(free))}\n"
            f"  give each a size, with {flags if by_flags else f'dims={{{entries}}}'}"
        )


def _rebuild(padder: Padder, original: Result, free: Result) -> None:
    """Put new nodes in place of all the main graph's."""
    editor = padder.emit.editor
    graph, old, inputs = editor.model.graph, list(editor.model.graph), []
    for value in graph.inputs:
        x: Any = padder.facts.tensor(value)
        value.shape = ir.Shape(x.dims)
        inputs.append(padded(Static(padder.emit, value, x.dtype, x.dims)))
    padder.run(graph, inputs, old)
    outputs.give(padder, original, free)
    for node in reversed(old):
        editor.remove(node)
    taken = {value.name for value in (*graph.inputs, *graph.outputs)}
    # A value keeps its name, for whoever compares the two models.
    for value, item in reversed(list(padder.items.items())):
        if isinstance(item, Padded) and value.producer() and item.data.value.producer() and value.name not in taken:
            item.data.value.name = value.name
    editor.model.opset_imports.pop("symshape", None)
    editor.survey()
    editor.make_names_unique()


def _declare_loop_outputs(rewriter: Rewriter) -> None:
    """ONNX infers no shape for the outputs of a Loop, so a Reshape states each."""
    editor = rewriter.editor
    for node in list(editor.nodes("Loop")):
        for value in node.outputs:
            dims = rewriter.facts.dims(value)
            if dims is not None and not symbols_of(*dims):
                stated: Any = editor.insert(node, "Reshape", [None, editor.vector(node.graph, dims)], after=True)
                editor.replace(value, stated)
                editor.set_operand(stated.producer(), 0, value)
    editor.remove_dead_code()
    editor.sort()


def _require_constant_shapes(result: Result) -> None:
    for frame in (each for each in result.root.family() if each.reported or each.in_function):
        for name, x in frame.values.items():
            if name and (not isinstance(x, Tensor) or x.dims is None or symbols_of(*map(frame.scope.simplify, x.dims))):
                remedy = "\n  its function could not be inlined; give it the model's opsets" * frame.in_function
                path = frame.path + name
                raise ShapeError(f"the model cannot be made static: after padding, {path!r} is still {x}{remedy}")
