"""A result is pickled as its request, with the front end's copy of the model, and is inferred again on loading."""

from __future__ import annotations

import hashlib
import json
import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from symshape.engine.inference import infer_request
from symshape.engine.registry import USER_RULES
from symshape.errors import LoadError
from symshape.explain.report import report
from symshape.host import collector_paused
from symshape.input_shapes import with_input_shapes
from symshape.ir import Program, Rule
from symshape.ir.graph import walk
from symshape.result import Request, Result


class _Reference(NamedTuple):
    """A user's function. One that pickle cannot name, such as a lambda, has to be registered before loading."""

    name: str
    code: object  # Tells it from a namesake, or from an edited version of itself.
    pickled: bytes | None


def reduced(result: Result) -> tuple[Callable[..., Result], tuple[Any, ...]]:
    request, program = result.request, result.program
    operators = {*result.rules, *[node.operator for node in walk(program.graph.nodes)]}
    used = {(operator.domain, operator.name) for operator in operators}
    rules = {
        key: [_reference(field) if callable(field) else field for field in rule]
        for key, rule in request.user_rules.items()
        if key in used
    }
    shapes = {each.name: each.type.dims for each in program.graph.inputs if each.name in program.reshaped}
    fields = request._asdict() | {"program": None, "user_rules": rules}
    return _restored, (program.reread, shapes, fields, _digest(result))


@collector_paused
def _restored(reread: Callable[[], Program], shapes: Any, fields: dict[str, Any], digest: str) -> Result:
    rules = {
        key: Rule._make(_found(field, key, at) for at, field in enumerate(rule))
        for key, rule in fields["user_rules"].items()
    }
    program = with_input_shapes(reread(), shapes) if shapes else reread()
    result = infer_request(Request(**fields)._replace(program=program, user_rules=rules))
    if _digest(result) != digest:
        changed = " or ".join(["symshape", *[f"the rule for {name}" for _, name in rules]])
        raise LoadError(f"the pickled analysis would now give other answers, since {changed} has changed; infer again")
    return result


def _digest(result: Result) -> str:
    return hashlib.sha256(json.dumps(report(result), sort_keys=True).encode()).hexdigest()


def _name(function: object) -> str:
    return f"{getattr(function, '__module__', '')}.{getattr(function, '__qualname__', type(function).__name__)}"


def _code(function: object) -> object:
    code = getattr(function, "__code__", None)
    return code and (code.co_code, code.co_names, [each for each in code.co_consts if not hasattr(each, "co_code")])


def _reference(function: object) -> _Reference:
    try:
        return _Reference(_name(function), _code(function), pickle.dumps(function))
    except (pickle.PicklingError, AttributeError, TypeError):
        return _Reference(_name(function), _code(function), None)


def _found(reference: object, operator: tuple[str, str], position: int) -> Any:
    """The field of a rule at this position."""
    if not isinstance(reference, _Reference):
        return reference
    candidates = []
    with suppress(ImportError, AttributeError):
        candidates += [pickle.loads(reference.pickled)] if reference.pickled else []
    for function in [*candidates, USER_RULES[operator][position]] if operator in USER_RULES else candidates:
        if (_name(function), _code(function)) == (reference.name, reference.code):
            return function
    raise LoadError(
        f"the pickled analysis needs {reference.name}, of your rule for {'.'.join(filter(None, operator))}; "
        "register that rule, unchanged, before loading it"
    )
