"""From a `.pt2` file or a live program to a `Program`."""

from __future__ import annotations

from contextlib import closing
from functools import partial

from symshape.engine import Program
from symshape.frontends.torch import FRONT_END, rules, serialized
from symshape.frontends.torch.archive import Archive
from symshape.frontends.torch.input_sizes import InputSizes
from symshape.frontends.torch.listing import Listing, Ref
from symshape.frontends.torch.lowering import GraphWriter
from symshape.frontends.torch.records import Records
from symshape.frontends.torch.rules.table import adapt
from symshape.ir import Constant, Tensor
from symshape.ir.values import find_all


def read_file(path: str) -> Program:
    with closing(Archive(path)) as archive:
        return program_of(serialized.read_listing(archive), path)


def read_object(program: object) -> Program:
    from symshape.frontends.torch import live

    return program_of(live.read_listing(program), None)


def program_of(listing: Listing, path: str | None) -> Program:
    body, sizes = listing.body, InputSizes(listing)
    records = Records(sizes.symbols)
    # What the export fixed is no output.
    body.outputs[:] = list(find_all(Ref, body.outputs))
    writer = GraphWriter(body, records)
    for name, stored in listing.stored.items():
        writer.memory.add(name, 0, [(stored.storage,)])
    graph = writer.graph(writer.write())
    graph.inputs = sizes.inputs
    for name in listing.updated:
        writer.memory.write(name, 0, "")
    for name, stored in listing.stored.items():
        # What one run changes, the next one starts from.
        changes = writer.memory.is_written(name)
        graph.constants[name] = Constant(Tensor(stored.dtype, stored.dims)) if changes else stored.constant()
    reread = partial(program_of, listing, path)
    return Program(
        FRONT_END, graph, rules.find, reread, records.fallback, sizes.assumptions, listing, path, adapt=adapt
    )
