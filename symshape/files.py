"""Which files a model may read, and writing a file so that a failure leaves the old one whole."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, NamedTuple

from symshape.errors import LoadError, SymshapeError


class DataFolder(NamedTuple):
    """Where a model's external data may lie.

    A location starts from `path`. With links resolved it must end there, or where the model file really lies: in a
    Hugging Face cache both are links into one folder of blobs.
    """

    path: str
    real_path: str

    @staticmethod
    def of(model: str) -> DataFolder:
        return DataFolder(os.path.realpath(os.path.dirname(model)), os.path.dirname(os.path.realpath(model)))

    def file(self, location: str) -> str:
        if "\0" not in location and not os.path.isabs(location):
            spelled = os.path.join(self.path, location)
            real = os.path.realpath(spelled)
            if _is_inside(real, self.path) or (
                _is_inside(os.path.normpath(spelled), self.path) and _is_inside(real, self.real_path)
            ):
                return real
        raise LoadError(f"the external data path {location!r} leaves the model's folder")


def _is_inside(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def is_same_file(first: str, second: str) -> bool:
    """Through links and other spellings, and even if it does not exist yet."""
    with suppress(OSError, ValueError):
        return os.path.realpath(first) == os.path.realpath(second) or os.path.samefile(first, second)
    return False


def files_at(path: str) -> list[str]:
    """The file, or what the folder holds."""
    with suppress(OSError, ValueError):
        return [os.path.join(path, name) for name in os.listdir(path)]
    return [path]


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
