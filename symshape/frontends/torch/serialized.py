"""Reading the JSON in a `.pt2` file. It is untrusted, so every field's type is checked as it is taken."""

from __future__ import annotations

from functools import partial
from math import prod
from typing import Any, TypeVar

from symshape.errors import LoadError
from symshape.frontends.torch.archive import Archive
from symshape.frontends.torch.listing import (
    Body,
    Call,
    Listing,
    Recorded,
    Ref,
    Stored,
    Tag,
    extent,
    source_line,
    target_name,
)
from symshape.ir import dtypes
from symshape.ir.values import leaves

_T = TypeVar("_T")

_NEWEST_SCHEMA = 8
# torch bounds a size from data by a product of its operand's limits, each of which may be near 2**63, and asserts that.
_WIDEST_LITERAL = 1000
_DTYPES = {
    1: "uint8", 2: "int8", 3: "int16", 4: "int32", 5: "int64", 6: "float16", 7: "float32", 8: "float64",
    10: "complex64", 11: "complex128", 12: "bool", 13: "bfloat16", 28: "uint16", 29: "float8_e4m3fn",
    30: "float8_e5m2", 31: "float8_e4m3fnuz", 32: "float8_e5m2fnuz", 33: "float8_e8m0fnu", 34: "uint32", 35: "uint64",
}  # fmt: skip
_TAGS = {
    "as_scalar_type": ("dtype", _DTYPES),
    "as_layout": ("layout", {7: "strided"}),
    "as_memory_format": (
        "memory_format",
        {1: "contiguous_format", 2: "channels_last", 3: "channels_last_3d", 4: "preserve_format"},
    ),
}
# A list's tag is the plural of its items'. These are lists of lists.
_NESTED = {"as_nested_tensors": "as_tensors", "as_int_lists": "as_ints", "as_float_lists": "as_floats"}
_NUMBERS = {"sym_int_values": "int64", "sym_bool_values": "bool", "sym_float_values": "float64"}
_STORED_KINDS = ("parameter", "buffer", "tensor_constant")


def read_listing(archive: Archive) -> Listing:
    member = _program_member(archive)
    document = archive.json(member)
    try:
        return _listing(archive, member.removeprefix("models/").removesuffix(".json"), document)
    except KeyError as error:
        reason = f"{error} is missing"
    except RecursionError:
        reason = "it is nested too deeply"
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        reason = str(error)
    raise LoadError(f"the program in {archive.path!r} is malformed: {reason}")


def _program_member(archive: Archive) -> str:
    found = [name for name in archive.members if name.startswith("models/") and name.endswith(".json")]
    for name in ("models/model.json", "serialized_exported_program.json", *found[: len(found) == 1]):
        if name in archive.members:
            return name
    if found:
        raise LoadError(f"{archive.path!r} holds {len(found)} programs; save the one to analyse with torch.export.save")
    compiled = any("aotinductor" in name for name in archive.members)
    what = "only code compiled by AOTInductor" if compiled else "no exported program"
    raise LoadError(f"{archive.path!r} holds {what}; write the program with torch.export.save")


def _listing(archive: Archive, model: str, document: Any) -> Listing:
    if (major := _integer(document["schema_version"]["major"])) > _NEWEST_SCHEMA:
        raise LoadError(f"{archive.path!r} has schema version {major}; the newest that can be read is {_NEWEST_SCHEMA}")
    module = document["graph_module"]
    body, signature = _body(module["graph"]), module["signature"]
    payloads, stored, names = _payloads(archive, model), {}, {}
    for kind, spec in map(_tagged, signature["input_specs"]):
        if kind in _STORED_KINDS:
            name, key = _a(str, spec["arg"]["name"]), spec[f"{kind}_name"]
            stored[name], names[key] = _stored(archive, body.records[name], payloads.get(key), name), name
    updated = {
        names[spec[kind.replace("mutation", "name")]]
        for kind, spec in map(_tagged, signature["output_specs"])
        if kind in ("buffer_mutation", "parameter_mutation")
    }
    ranges = {
        formula: (_optional_integer(ends["min_val"]), _optional_integer(ends["max_val"]))
        for formula, ends in document["range_constraints"].items()
    }
    return Listing(body, stored, updated, ranges, [_a(str, guard) for guard in document.get("guards_code", ())], {})


def _payloads(archive: Archive, model: str) -> dict[str, tuple[str, Any]]:
    """For each tensor that is stored as raw little-endian bytes: its member, and how it lies there."""
    found = {}
    for kind in ("weights", "constants") if archive.raw("byteorder", 0, 3) != b"big" else ():
        if (config := f"data/{kind}/{model}_{kind}_config.json") in archive.members:
            for key, payload in archive.json(config)["config"].items():
                if not payload["use_pickle"] and payload["tensor_meta"]:
                    found[key] = f"data/{kind}/{payload['path_name']}", payload["tensor_meta"]
    return found


def _stored(archive: Archive, record: Recorded, payload: tuple[str, Any] | None, name: str) -> Stored:
    dims = tuple([_a(int, dim) for dim in record.dims])
    if payload is None or record.dtype is None or _record(payload[1]) != record:
        return Stored(record.dtype, dims, (0,) * len(dims), name, None)
    member, meta = payload
    strides = tuple([_a(int, _size(stride)) for stride in meta["strides"]])
    if len(strides) != len(dims):
        raise ValueError(f"the strides of {name!r} do not fit its shape")
    width = dtypes.BITS[record.dtype] // 8
    start, length = _a(int, _size(meta["storage_offset"])) * width, extent(dims, strides) * width
    address = (member, start) if extent(dims, strides) == prod(dims) else None
    return Stored(record.dtype, dims, strides, member, partial(archive.raw, member, start, length), address)


def _body(graph: Any) -> Body:
    records = {name: _record(meta) for name, meta in graph["tensor_values"].items()}
    for table, dtype in _NUMBERS.items():
        for name, value in graph.get(table, {}).items():
            records[name] = Recorded(dtype, (), True, _formula(value) if dtype == "int64" else None)
    outputs = [_argument(each) for each in graph["outputs"]]
    return Body(_names(graph["inputs"]), outputs, [_call(node) for node in graph["nodes"]], records)


def _call(node: Any) -> Call:
    target, outputs = target_name(_a(str, node["target"])), _names(node["outputs"])
    arguments = {_a(str, each["name"]) or f"arg{at}": _argument(each["arg"]) for at, each in enumerate(node["inputs"])}
    name = _a(str, node.get("name") or next(filter(None, outputs), target.rpartition(".")[2]))
    return Call(target, arguments, outputs, name, source_line(_a(str, node["metadata"].get("stack_trace", ""))))


def _names(arguments: Any) -> list[str]:
    return [leaf.name if isinstance(leaf, Ref) else "" for leaf in leaves(tuple(map(_argument, arguments)))]


def _argument(union: Any) -> Any:
    return _value(*_tagged(union))


def _value(tag: str, value: Any) -> Any:
    if tag.endswith("s"):
        return tuple([_value(_NESTED.get(tag, tag[:-1]), item) for item in _a(list, value)])
    if tag in _TAGS:
        kind, names = _TAGS[tag]
        return Tag(kind, names.get(value, "unknown"))
    match tag:
        case "as_tensor":
            return Ref(_a(str, value["name"]))
        case "as_name":
            return Ref(_a(str, value))
        case "as_sym_int" | "as_sym_bool" | "as_sym_float" | "as_optional_tensor":
            return _argument(value)
        case "as_none":
            return None
        case "as_int":
            return _integer(value, _WIDEST_LITERAL)
        case "as_bool":
            return _a(bool, value)
        case "as_float":
            return float(value)  # Infinities and NaN are written as strings.
        case "as_complex":
            return complex(float(value["real"]), float(value["imag"]))
        case "as_string":
            return _a(str, value)
        case "as_device":
            return Tag("device", _a(str, value["type"]))
        case "as_graph":
            return _body(value["graph"])
    return Tag("object", tag.removeprefix("as_"))


def _record(meta: Any) -> Recorded:
    return Recorded(_DTYPES.get(meta["dtype"]), tuple([_size(size) for size in _a(list, meta["sizes"])]))


def _size(union: Any) -> int | str:
    size = _formula(union)
    if isinstance(size, int) and size < 0:
        raise ValueError(f"{size} is not a size")
    return size


def _formula(union: Any) -> int | str:
    tag, value = _tagged(union)
    return _a(str, value["expr_str"]) if tag == "as_expr" else _integer(value)


def _tagged(union: Any) -> tuple[str, Any]:
    if len(_a(dict, union)) != 1:
        raise ValueError(f"one of several fields is expected, but there are {len(union)}")
    tagged: tuple[str, Any] = next(iter(union.items()))
    return tagged


def _optional_integer(value: Any) -> int | None:
    return None if value is None else _integer(value, _WIDEST_LITERAL)


def _integer(value: Any, bits: int = 64) -> int:
    if not -(2 ** (bits - 1)) <= _a(int, value) < 2**bits:
        raise ValueError(f"an integer does not fit in {bits} bits")
    return int(value)


def _a(kind: type[_T], value: Any) -> _T:
    if not isinstance(value, kind):
        raise TypeError(f"{kind.__name__} is expected, but there is {type(value).__name__}")
    return value
