"""MindIR, as MindSpore 2 exports it. Reading a file needs no mindspore."""

from symshape.ir import FrontEnd, deferred

FRONT_END = FrontEnd(
    "MindIR",
    (".mindir",),
    deferred(__name__, "loading.read_file"),
    {"mindspore": deferred(__name__, "runtime.MindSporeRuntime")},
    magic={b"\n\x031.1\x12\tMindSpore": "MindIR; such a model must end in .mindir"},
)
