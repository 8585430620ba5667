"""The table of schemas against the installed torch, and the rules against the table."""

import ast
import inspect
from collections import defaultdict

import pytest

from symshape.frontends.torch import rules, schemas
from symshape.frontends.torch.aliasing import UPDATE_STATISTICS
from symshape.frontends.torch.rules.table import RULES
from symshape.ir import Operator
from tests.frontends.torch.inert_arguments import BY_RULE, EVERYWHERE

NAMES = [name for overloads in schemas._signatures().values() for name in overloads]


def rule_for(name):
    return rules.find(Operator(name, "aten", 0, {}, 1))


@pytest.fixture(scope="module")
def served():
    """The schemas that each rule is applied to."""
    found = defaultdict(list)
    for name in NAMES:
        if rule := rule_for(name):
            found[rule.function].append(schemas.schema_of(name))
    return found


def parameters_of(function):
    """Those that are taken by position, and those that are taken by name."""
    _, *parameters = inspect.signature(function).parameters.values()
    leading = [each.name for each in parameters if each.kind == each.POSITIONAL_ONLY]
    return leading, [each.name for each in parameters[len(leading) :]]


def unread_arguments(function, its_schemas):
    leading, named = parameters_of(function)
    body = ast.parse(inspect.getsource(function)).body[0].body
    used = {node.id for line in body for node in ast.walk(line) if isinstance(node, ast.Name)}
    for schema in its_schemas:
        taken = {name: name for name in named} | dict(zip(schema.inputs, leading))
        yield from (name for name in schema.inputs if taken.get(name) not in used and name not in EVERYWHERE)


def test_each_argument_is_read_by_its_rule_or_declared_to_have_no_effect(served):
    unread = {
        f"{function.__module__.rpartition('.')[2]}.{function.__name__}": names
        for function, its_schemas in served.items()
        if (names := set(unread_arguments(function, its_schemas)))
    }
    assert unread == {name: set(text.split()) for name, text in BY_RULE.items()}


def test_each_overload_has_what_its_rule_needs_and_each_parameter_is_in_some_overload(served):
    for function, its_schemas in served.items():
        leading, named = parameters_of(function)
        needed = [*leading, *named][: len(leading) + len(named) - len(function.__defaults__ or ())]
        offered = [{*leading[: len(schema.inputs)], *schema.inputs[len(leading) :]} for schema in its_schemas]
        assert all(set(needed) <= each for each in offered), function
        assert set(named) <= set().union(*offered), function


def test_each_operator_that_torch_seeds_is_random():
    torch = pytest.importorskip("torch")
    for name in filter(rule_for, NAMES):
        packet, _, overload = name.partition(".")
        found = getattr(getattr(torch.ops.aten, packet, None), overload or "default", None)
        assert rule_for(name).random or torch.Tag.nondeterministic_seeded not in getattr(found, "tags", ()), name


def test_rules_name_only_operators_that_torch_has():
    known = {each for name in NAMES for each in (name, name.partition(".")[0], f"{name}.default")}
    assert [name for domain, name in RULES.rules if domain == "aten" and name not in known] == []


@pytest.mark.parametrize(
    ("name", "plain"),
    [
        ("max.out", "max.other"),
        ("max.unary_out", "max"),
        ("median.dim_values", "median.dim"),
        ("round.decimals_out", "round.decimals"),
        ("view_copy.dtype_out", "view_copy.dtype"),
        ("arange.start_out", "arange.start_step"),
        ("normal.out", None),
    ],
)
def test_out_overload_has_the_rule_of_the_one_with_its_inputs(name, plain):
    assert schemas.without_out(name) == plain
    assert (rule_for(name) and rule_for(name).function) is (plain and rule_for(plain).function)


def test_each_operator_with_running_statistics_writes_them_unless_its_name_says_otherwise():
    readers = ("backward", "functional", "no_training", "no_update")
    unmarked = {
        name.partition(".")[0]
        for name in NAMES
        if "running_mean" in (schema := schemas.schema_of(name)).arguments and "running_mean" not in schema.written
    }
    assert {name for name in unmarked if not name.endswith(readers)} == UPDATE_STATISTICS


def test_table_is_the_installed_torchs():
    pytest.importorskip("torch")
    from tests.frontends.torch import schema_table

    stored = schemas.TABLE.read_text()
    if f"torch {schema_table.VERSION} " in stored.partition("\n")[0]:
        assert stored.splitlines() == schema_table.table().splitlines()
    # Another version has other overloads and arguments, but must agree on what is written and viewed.
    for name, overload in schema_table.overloads().items():
        if (ours := schemas.schema_of(name)) is not None:
            marked = [(each.name, each.alias_info.is_write) for each in overload._schema.arguments if each.alias_info]
            assert {key for key, is_write in marked if is_write} == {*ours.written, *ours.relabelled}, name
            assert tuple(key for key, is_write in marked if not is_write) == ours.viewed, name
