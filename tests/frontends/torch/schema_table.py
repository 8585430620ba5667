"""Write the table of ATen's schemas from the installed torch: python -m tests.frontends.torch.schema_table"""

import json
from collections import defaultdict

import torch

from symshape.frontends.torch.schemas import TABLE

VERSION = torch.__version__.partition("+")[0]


def overloads():
    """Each ATen overload that the dispatcher knows, by name. TorchScript's builtins are not among them."""
    names = [name.removeprefix("aten::") for name in torch._C._dispatch_get_all_op_names() if name.startswith("aten::")]
    parts = {name: name.partition(".") for name in sorted(names)}
    return {
        name: getattr(getattr(torch.ops.aten, packet), rest or "default") for name, (packet, _, rest) in parts.items()
    }


def signature(overload):
    schema = overload._schema
    written = [each for each in schema.arguments if each.alias_info and each.alias_info.is_write]
    results = [each.alias_info and each.alias_info.before_set for each in schema.returns]
    returned = [each for each in written if each.alias_info.before_set in results and "List" not in str(each.type)]
    if [each.alias_info.before_set for each in returned] != results[: len(returned)]:
        returned = []
    relabels = torch.Tag.inplace_view in overload.tags or schema.name == "aten::requires_grad_"

    def spelt(argument):
        mark = "&" if argument.alias_info else ""
        if argument in written:
            mark = "~" if relabels else "^" if argument in returned else "!"
        default = f"={_default(argument)}" if argument.has_default_value() else ""
        return f"{'*' * argument.is_out}{argument.name}{mark}{default}"

    return " ".join(map(spelt, schema.arguments))


def _default(argument):
    value, kind = argument.default_value, str(argument.real_type)
    if value is not None and "ScalarType" in kind:
        value = {"dtype": {4: "int64"}[value]}
    elif value is not None and "MemoryFormat" in kind:
        value = {"memory_format": {0: "contiguous_format"}[value]}
    return json.dumps(value, separators=(",", ":"))


def table():
    sharing = defaultdict(list)
    for name, overload in overloads().items():
        sharing[signature(overload)].append(name)
    lines = [f"{' '.join(names)}: {arguments}".rstrip() for arguments, names in sharing.items()]
    return "\n".join([f"# Generated from torch {VERSION} by tests/frontends/torch/schema_table.py", *lines, ""])


if __name__ == "__main__":
    TABLE.write_text(table())
