"""torch.export programs, live or saved. torch itself is imported only for a live one, or to run one."""

from symshape.ir import FrontEnd, deferred

FRONT_END = FrontEnd(
    "torch.export",
    (".pt2",),
    deferred(__name__, "loading.read_file"),
    {"torch": deferred(__name__, "runtime.TorchRuntime")},
    magic={b"PK\x03\x04": "a zip archive, such as a PyTorch checkpoint; a torch.export program must end in .pt2"},
    packages=("torch",),
    objects=("a torch ExportedProgram",),
    read_object=deferred(__name__, "loading.read_object"),
    names_outputs=False,
)
