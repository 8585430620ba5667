"""Writing a file so that a failure leaves the old one whole."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from symshape.errors import SymshapeError


def write_atomically(path: str, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete."""
    target = os.path.realpath(path)
    # A device or a pipe cannot be replaced, only written to.
    in_place = os.path.exists(path) and not os.path.isfile(path)
    partial = path if in_place else f"{target}.{os.getpid()}.partial"
    try:
        with open(partial, "wb") as file:
            yield file
        if not in_place:
            if os.path.exists(target):
                os.chmod(partial, os.stat(target).st_mode)
            os.replace(partial, target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise SymshapeError(f"cannot write {path!r}: {error.strerror}") from None
    finally:
        if not in_place:
            with suppress(OSError):
                os.remove(partial)
