"""Putting the nodes of functions, and of branches that are sure to be taken, in place of their callers."""

from __future__ import annotations

import onnx_ir as ir
from onnx_ir.passes.common import InlinePass

from symshape.errors import SymshapeError
from symshape.expr import ne, negate
from symshape.rewrite.facts import Facts
from symshape.rewrite.graphs import Editor, bodies, values_of


def inline_functions(editor: Editor, facts: Facts) -> bool:
    """Each call has shapes of its own, so a function can only be rewritten call by call."""
    model = editor.model
    # onnx-ir's inliner fails on any model in which a function takes a body from its caller.
    attributes = [each for node in editor.function_nodes() for each in node.attributes.values()]
    if not model.functions or any(each.is_ref() and each.type is ir.AttributeType.GRAPH for each in attributes):
        return False

    def fits(function: ir.Function) -> bool:
        # The model's opsets stay, so a function that needs others stays too. So does one with a rule of the user's.
        has_rule = (function.domain, function.name) in facts.result.request.user_rules
        # onnx-ir renames what a call gives out, so each output must be a value of its own.
        has_own_outputs = len({*function.outputs} - {*function.inputs}) == len(function.outputs)
        has_our_opsets = all(model.opset_imports.get(d, v) == v for d, v in function.opset_imports.items())
        return has_own_outputs and has_our_opsets and not has_rule

    results = [(node.graph, node.outputs) for node in editor.nodes() if node.op_identifier() in model.functions]
    # A call may leave out an output that the function itself reads.
    for node in (*editor.nodes(), *editor.function_nodes()):
        if (function := model.functions.get(node.op_identifier())) is not None and fits(function):
            node.resize_outputs(max(len(node.outputs), len(function.outputs)))
            for value in node.outputs:
                value.name = value.name or editor.fresh_name("left_out")
    try:
        is_changed = InlinePass(fits)(model).modified
    except (ValueError, ir.passes.PassError) as error:
        raise SymshapeError(f"the model's functions cannot be inlined: {error.__cause__ or error}") from None
    # What takes the place of a call's output has its name.
    named = {(value.graph, value.name): value for graph in editor.graphs() for value in values_of(graph)}
    for graph, outputs in results:
        editor.successors |= {old: new for old in outputs if (new := named.get((graph, old.name), old)) is not old}
    editor.survey()
    editor.make_names_unique()
    return is_changed


def inline_decided_branches(editor: Editor, facts: Facts) -> bool:
    # Inner ones first, so that a branch is whole when it moves.
    decided = [(node, role) for node in editor.nodes("If") if (role := _taken_branch(facts, node))]
    for node, role in reversed(decided):
        graph, body = node.graph, bodies(node)[role]
        assert graph is not None
        results, nodes = list(body.outputs), list(body)
        body.outputs.clear()
        for name in list(body.initializers):
            graph.register_initializer(body.initializers.pop(name))
        body.remove(nodes)
        graph.insert_before(node, nodes)
        for output, result in zip(node.outputs, results):
            editor.replace(output, result)
        editor.remove(node)
    return bool(decided)


def _taken_branch(facts: Facts, node: ir.Node) -> str | None:
    running = facts.bodies_that_run(node)
    if len(running) == 1:
        return next(iter(running))
    # A later node may have required what decides it.
    for test in facts.integers(node.inputs[0], node.graph) or ():
        for role, condition in (("then_branch", ne(test, 0)), ("else_branch", negate(ne(test, 0)))):
            if role in running and facts.proves(node.graph, condition):
                return role
    return None
