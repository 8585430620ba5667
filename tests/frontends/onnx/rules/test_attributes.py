"""Each attribute of each schema is read by its rule, with the schema's default, or is declared to be inert."""

import dis
import inspect
import re

import onnx
import pytest

from symshape.engine.binding import Signature
from symshape.frontends.onnx import rules
from symshape.frontends.onnx.rules.inert import inert_attributes
from symshape.frontends.onnx.runtimes.kernels import own_kernel
from symshape.ir import Operator

# Where a schema has no default, a rule's is None or empty, or else what its description or onnxruntime says:
UNSTATED_DEFAULTS = {
    "dtype": 1, "maxsplit": -1, "q_num_heads": 0, "kv_num_heads": 0, "v_head_size": 0, "past_present_share_buffer": 0,
    "kv_cache_layout": "SEPARATE", "k_quant_type": "NONE", "v_quant_type": "NONE",
    "min": -3.4028234663852886e38, "max": 3.4028234663852886e38,
}  # fmt: skip
# Optional by their schemas, but onnxruntime fails without them.
NEEDED = {"n_targets", "inputdimensions", "border", "kernel_shape", "scales", "hidden_size"}
# The default direction of GRU-1.
MISSPELLED = {"foward": "forward"}


def onnxruntime_schemas():
    return pytest.importorskip("onnxruntime.capi.onnxruntime_pybind11_state").get_all_operator_schema()


def default_of(attribute):
    stored = getattr(attribute, "_default_value", None)
    proto = onnx.AttributeProto.FromString(stored) if isinstance(stored, bytes) else attribute.default_value
    value = onnx.helper.get_attribute_value(proto) if proto.type else None
    return MISSPELLED.get(value.decode(), value.decode()) if isinstance(value, bytes) else value


def attributes_read(function):
    """Each with the function that names it."""
    own = dict.fromkeys(inspect.getfullargspec(function).kwonlyargs, function)
    return attributes_read(target.function) | own if (target := Signature.of(function).target) else own


def is_used(function, name):
    loads = [each.argval for each in dis.get_instructions(function) if each.opname.startswith("LOAD_FAST")]
    names = {name for load in loads for name in (load if isinstance(load, tuple) else [load])}
    # The engine finds a body by its attribute's name.
    return name in names or name in function.__code__.co_cellvars or function.__annotations__[name] == "Graph"


def faults(schema, rule):
    read, inert = attributes_read(rule.function), inert_attributes(schema.domain, schema.name)
    yield from ["takes any attribute"] * Signature.of(rule.function).takes_any_keyword
    for name, function in read.items():
        if name not in schema.attributes and name not in (function.__kwdefaults__ or ()):
            yield f"needs {name}, which the schema lacks"
    for name, attribute in schema.attributes.items():
        if name not in read or not is_used(read[name], name):
            yield from [f"ignores {name}"] * (name not in inert)
            continue
        ours, theirs = inspect.signature(read[name]).parameters[name].default, default_of(attribute)
        if ours is inspect.Parameter.empty:
            yield from [f"needs {name}"] * (not attribute.required and (theirs is not None or name not in NEEDED))
        elif ours not in ([theirs] if theirs is not None else [None, (), UNSTATED_DEFAULTS.get(name)]):
            yield f"takes {name}={ours!r} for {theirs!r}"


@pytest.mark.parametrize("schemas", [onnx.defs.get_all_schemas_with_history, onnxruntime_schemas])
def test_each_attribute_is_read_with_its_default_or_declared_inert(schemas):
    found = {}
    for schema in schemas():
        if rule := rules.find(Operator(schema.name, schema.domain, schema.since_version, {}, 1)):
            found[schema.domain, schema.name, schema.since_version] = list(faults(schema, rule))
    assert len(found) > 400
    assert {key: each for key, each in found.items() if each} == {}


@pytest.mark.parametrize("schemas", [onnx.defs.get_all_schemas_with_history, onnxruntime_schemas])
def test_each_operator_that_takes_a_seed_is_random(schemas):
    """Otherwise two of its nodes on the same operands would be taken for one."""
    seeded = {}
    for schema in schemas():
        names = [*schema.attributes, *[each.name for each in schema.inputs]]
        draws = any("seed" in name for name in names) or re.search("Random|Dropout|Sampling", schema.name)
        if draws and (rule := rules.find(Operator(schema.name, schema.domain, schema.since_version, {}, 1))):
            seeded[schema.domain, schema.name, schema.since_version] = rule.random
    assert len(seeded) > 10
    # The seed of a hash only chooses the function.
    assert {name for (_, name, _), is_random in seeded.items() if not is_random} <= {"MurmurHash3"}


def test_what_every_version_reads_is_not_declared_inert():
    for domain in rules.MODULES:
        rules.load(domain)
    for (domain, name), versions in rules.RULES.rules.items():
        read = set.intersection(*[set(Signature.of(rule.function).keywords) for rule in versions])
        assert read.isdisjoint(inert_attributes(domain, name)), name


def test_our_own_operators_read_what_their_kernels_take():
    """The kernels are the only other statement of these operators' attributes."""
    rules.load("symshape")
    own = {name: versions[0] for (domain, name), versions in rules.RULES.rules.items() if domain == "symshape"}
    assert len(own) >= 17
    for name, rule in own.items():
        parameters = inspect.signature(own_kernel("symshape", name, 1, {}, 1)).parameters.values()
        taken = {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}
        if name == "UniqueConsecutive":
            taken["axis"] = taken["axis"] or 1000
        assert rule.function.__kwdefaults__ == taken, name
        assert all(is_used(rule.function, attribute) for attribute in taken), name
