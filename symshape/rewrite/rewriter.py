"""A model that is being rewritten, with what is known of it and the conditions that it rests on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import onnx
import onnx_ir as ir

from symshape.driver import result_of
from symshape.errors import SymshapeError
from symshape.frontends.onnx import FRONT_END
from symshape.frontends.onnx.annotation import annotate
from symshape.frontends.onnx.ir_models import without_weights
from symshape.frontends.onnx.loading import read_proto
from symshape.frontends.onnx.stated import CONDITIONS_KEY, to_metadata
from symshape.ir import Stated
from symshape.result import Result
from symshape.rewrite.conditions import Conditions
from symshape.rewrite.facts import Facts
from symshape.rewrite.graphs import Editor, operand, values_of
from symshape.rewrite.no_ops import drop_unused_optionals
from symshape.rewrite.working_copy import DEAD, LIFTED, WorkingCopy, working_copy

_Outcome = TypeVar("_Outcome")


class Rewritten(NamedTuple):
    model: onnx.ModelProto
    result: Result  # The analysis of `model`.
    conditions: list[Stated]
    nodes_before: int
    nodes_removed: dict[str, int]  # By each kind of rewrite, with the dead code that it left.


class Rewriter:
    def __init__(self, original: Result, model: ir.Model | None = None, keep: Sequence[str] = ()) -> None:
        """Edits `model`, which `original` was inferred from; by default, a copy of the result's own.

        The main graph's values that `keep` names become outputs, so that no rewrite removes them.
        """
        self.original = original
        self.request = original.request._replace(assumptions=())  # For each further analysis.
        require_onnx(original)
        self._copy = WorkingCopy(model) if model else working_copy(original, keep)
        self.editor = Editor(self._copy.model)
        self._nodes = self.editor.count_nodes()
        self.nodes_removed = {LIFTED: 0, DEAD: 0, **self._copy.left_out}
        self.nodes_before = self._nodes + sum(self.nodes_removed.values())
        self._lift_constants()
        for value in (each for graph in self.editor.graphs() for each in graph.initializers.values()):
            if value.const_value is not None and value.const_value.dtype == ir.DataType.UNDEFINED:
                raise SymshapeError(f"the model cannot be rewritten: the constant {value.name!r} has no dtype")
        self._initializers = dict(self.editor.model.graph.initializers)
        self.facts = Facts(self.editor.model, original)
        self.conditions = Conditions(self.editor, self.facts)
        graph = self.editor.model.graph
        kept = [self.facts.values[path] for path in dict.fromkeys(keep)]
        graph.outputs.extend([x for x in kept if x.graph is graph and x.producer() and not x.is_graph_output()])
        self.editor.make_names_unique()
        self.editor.sort()
        for value in self.editor.model.graph.inputs:
            if value.name in original.program.reshaped:
                dims = next(each.type.dims for each in original.program.graph.inputs if each.name == value.name)
                value.shape = None if dims is None else ir.Shape(dims)
        self.editor.remove_dead_code()
        self._count(DEAD)

    def apply(self, kind: str, rewrite: Callable[[Editor, Facts], _Outcome]) -> _Outcome:
        """The dead code that a rewrite leaves goes at once, and counts as its own."""
        outcome = rewrite(self.editor, self.facts)
        self.editor.remove_dead_code()
        self._count(kind)
        return outcome

    def analyse_again(self) -> None:
        """For after a rewrite that moves values to another graph, or that shows more than was known."""
        self._lift_constants()
        self._store_conditions()
        self.facts = Facts(self.editor.model, self._analysis(without_weights(self.editor.model)[0]))
        self.conditions.add(self.facts)

    def finish(self, *, with_weights: bool = True) -> Rewritten:
        """The model as it is now, annotated."""
        _replace_zero_divisors(self.editor)
        self.apply("nodes that change nothing", lambda editor, facts: _name_outputs_directly(editor))
        drop_unused_optionals(self.editor)
        _restore_quantization_parameters(self.editor, self._initializers)
        if self.editor.model.ir_version < 4:
            _lower_constants(self.editor)
            self._count(LIFTED)
        self._store_conditions()
        proto = ir.to_proto(self.editor.model) if with_weights else without_weights(self.editor.model)[0]
        result = self._analysis(proto)
        if self.conditions.keep_lost_requirements(result):
            self._store_conditions()
            onnx.helper.set_model_props(proto, dict(self.editor.model.metadata_props))
            result = self._analysis(proto)
        self._copy.restore_value_info(result.program.source)
        proto = annotate(result, keep_declared=not self.original.program.reshaped)
        return Rewritten(proto, result, self.conditions.listed(), self.nodes_before, self.nodes_removed)

    def _analysis(self, proto: onnx.ModelProto) -> Result:
        self._copy.restore_maps(proto)
        program = read_proto(proto, self.original.program.folder, self.original.program.path)
        return result_of(self.request._replace(program=program))

    def _store_conditions(self) -> None:
        if conditions := self.conditions.listed():
            self.editor.model.metadata_props[CONDITIONS_KEY] = to_metadata(conditions)
        else:
            self.editor.model.metadata_props.pop(CONDITIONS_KEY, None)

    def _lift_constants(self) -> None:
        self.editor.lift_constants()
        self._count(LIFTED)

    def _count(self, kind: str) -> None:
        before, self._nodes = self._nodes, self.editor.count_nodes()
        self.nodes_removed[kind] = self.nodes_removed.get(kind, 0) + before - self._nodes


def require_onnx(result: Result) -> None:
    if result.program.front_end is not FRONT_END:
        raise SymshapeError(f"only an ONNX model can be rewritten, and this is {result.program.front_end.title}")


def for_rewriting(model: object) -> object:
    """What to analyse in place of a caller's model.

    `infer` leaves out the larger weights of an onnx-ir model, which a rewritten copy needs. And it copies a
    `ModelProto`, which a rewrite can do without: it only reads the original, and is done with it when it returns.
    """
    proto = ir.to_proto(model) if isinstance(model, ir.Model) else model
    return read_proto(proto, None) if isinstance(proto, onnx.ModelProto) else model


def _name_outputs_directly(editor: Editor) -> None:
    """An output keeps its name through an Identity, which can go if the value behind it may take that name."""
    for node in editor.nodes("Identity"):
        graph, source, output = node.graph, operand(node, 0), node.outputs[0]
        if source is None or graph is None or not output.is_graph_output():
            continue
        if source.producer() and source.graph is graph and not source.is_graph_output():
            source.type, source.shape, source.doc_string = output.type, output.shape, output.doc_string
            source.metadata_props.update(output.metadata_props)
            source.meta.update(output.meta)
            ir.convenience.replace_all_uses_with(output, source, replace_graph_outputs=True)
            editor.remove(node)
            source.name, editor.successors[output] = output.name, source
        elif source.const_value is not None and not source.is_graph_input() and source.const_value.size <= 64:
            editor.set_operands(node, [])
            node.op_type, node.attributes["value"] = "Constant", ir.AttrTensor("value", source.const_value)


def _replace_zero_divisors(editor: Editor) -> None:
    """onnxruntime will not load an integer division by a constant 0, even in a branch. A run that makes one fails."""
    for node in editor.nodes("Div", "Mod"):
        divisor = node.inputs[1]
        tensor = None if divisor is None or divisor.is_graph_input() else divisor.const_value
        if tensor is None or isinstance(tensor, ir.ExternalTensor) or not tensor.dtype.is_integer():
            continue
        if not (array := tensor.numpy()).all():
            editor.set_operand(node, 1, editor.constant(node.graph, np.where(array == 0, np.ones_like(array), array)))


def _restore_quantization_parameters(editor: Editor, initializers: dict[str, ir.Value]) -> None:
    """A scale or a zero point that only a `quantization_annotation` names looks like dead code."""
    for value in (value for each in editor.graphs() for value in values_of(each) if value.meta.data):
        for name in value.meta.get("quant_parameter_tensor_names", {}).values():
            if name in initializers and initializers[name].name == name and initializers[name].graph is None:
                editor.model.graph.register_initializer(initializers[name])


def _lower_constants(editor: Editor) -> None:
    """Before IR version 4 every initializer is an input, and the inputs must stay as they are."""
    for graph in editor.graphs():
        for name, value in list(graph.initializers.items()):
            if not value.is_graph_input():
                del graph.initializers[name]
                node = ir.node("Constant", [], {"value": value.const_value}, outputs=[ir.Value(name=name)])
                graph.insert_before(graph[0], node) if len(graph) else graph.append(node)
                ir.convenience.replace_all_uses_with(value, node.outputs[0], replace_graph_outputs=True)
