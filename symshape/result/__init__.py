"""The frozen outcome of an inference. The engine builds it; checking, planning and explaining read nothing else."""

from symshape.result.frames import Frame, possible_cases, settled
from symshape.result.outcome import Request, Result
from symshape.result.records import Claim, Failure, Note, Place, SymbolOrigin

__all__ = [
    "Claim", "Failure", "Frame", "Note", "Place", "Request", "Result", "SymbolOrigin", "possible_cases", "settled",
]  # fmt: skip
