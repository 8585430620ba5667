"""Every version of every schema has a rule that fits it, and the manual lists the rules."""

import inspect
import runpy
from pathlib import Path

import onnx.defs
import pytest

from symshape.frontends.onnx import rules
from symshape.ir import Operator

OLDEST, NEWEST = 7, 29


def schemas_in_use():
    found = {}
    for domain, name in {(schema.domain, schema.name) for schema in onnx.defs.get_all_schemas_with_history()}:
        for version in range(OLDEST, NEWEST + 1) if domain == "" else range(1, 6):
            if onnx.defs.has(name, version, domain):
                schema = onnx.defs.get_schema(name, version, domain)
                found.setdefault((domain, name, schema.since_version), (schema, version))
    return [found[key] for key in sorted(found)]


def misfits(schema, version):
    rule = rules.find(Operator(schema.name, schema.domain, version, {}, 1))
    if rule is None:
        return [] if schema.has_function or schema.has_context_dependent_function else ["no rule"]
    _, *parameters = inspect.signature(rule.function).parameters.values()
    operands = [each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    least = sum(each.default is each.empty for each in operands)
    variadic = any(each.kind is each.VAR_POSITIONAL for each in parameters)
    return ["operands"] * (least > schema.min_input or (not variadic and len(operands) < schema.max_input))


def test_each_schema_has_a_function_body_or_a_rule_with_its_operands():
    found = {f"{schema.name}-{version}": misfits(schema, version) for schema, version in schemas_in_use()}
    assert len(found) > 400
    assert {name: faults for name, faults in found.items() if faults} == {}


def test_the_manual_lists_the_registered_rules():
    script = Path(__file__).parents[4] / "docs" / "generate_operators.py"
    if not script.exists():
        pytest.skip("the docs are not part of this copy")
    generator = runpy.run_path(str(script))
    page = generator["PAGE"].read_text()
    assert page == generator["refreshed"](page), "run docs/generate_operators.py"
