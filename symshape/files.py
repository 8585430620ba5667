"""The files that a model may read, kept as they were; and writing a file so that a failure leaves the old one whole."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from symshape.errors import LoadError, SymshapeError

# So many bytes of a model's weights are copied when it is read. More would cost longer than the inference.
MOST_KEPT_BYTES = 16 << 20


class KeptFile:
    """A file of weights as it was when the model was read. One that was missing then counts as empty.

    A small one is copied. Of a larger one only the pieces that inference asks for are, and reading anything else
    raises `LoadError` once the file has changed.
    """

    def __init__(self, path: str, most_copied: float = MOST_KEPT_BYTES) -> None:
        self.path = os.path.abspath(path)
        self.content: bytes | None = b""
        self.size, self.fault = 0, ""
        self._pieces: dict[tuple[int, int], bytes] = {}
        try:
            self._stamp = self._current_stamp()
            if not os.path.isfile(path):  # Opening a pipe would wait for ever.
                raise OSError("it is not a regular file")
            with open(path, "rb") as file:
                self.content = file.read() if self._stamp[0] <= most_copied else None
            self.size = self._stamp[0] if self.content is None else len(self.content)
        except (OSError, ValueError) as error:
            self.fault = str(getattr(error, "strerror", None) or error)

    def piece(self, offset: int, length: int) -> bytes:
        """As `read`, and remembered."""
        if (offset, length) not in self._pieces:
            self._pieces[offset, length] = self.read(offset, length)
        return self._pieces[offset, length]

    def read(self, offset: int, length: int) -> bytes:
        """Fewer bytes if the file does not have them all."""
        if not 0 <= offset < self.size:
            return b""
        if isinstance(source := self.source(), bytes):
            return source[offset : offset + length]
        with open(source, "rb") as file:
            file.seek(offset)
            return file.read(min(length, self.size - offset))

    def source(self) -> bytes | str:
        """The content, or else the path, which still leads to what was read."""
        if self.content is not None:
            return self.content
        with suppress(OSError):
            if self._current_stamp() == self._stamp:
                return self.path
        raise LoadError(f"{self.path!r} has been changed or removed since the model was read; infer again")

    def _current_stamp(self) -> tuple[int, int]:
        status = os.stat(self.path)
        return status.st_size, status.st_mtime_ns


class DataFolder:
    """Where a model's external data may lie.

    A location starts from `path`. With links resolved it must end there, or where the model file really lies: in a
    Hugging Face cache both are links into one folder of blobs.
    """

    def __init__(self, path: str, real_path: str) -> None:
        self.path, self.real_path = path, real_path
        self._kept: dict[str, KeptFile | None] = {}
        self._room = MOST_KEPT_BYTES

    @staticmethod
    def of(model: str) -> DataFolder:
        return DataFolder(os.path.realpath(os.path.dirname(model)), os.path.dirname(os.path.realpath(model)))

    def kept(self, location: str) -> KeptFile | None:
        """The file as it was when first asked for; None if it lies outside the folder."""
        if location not in self._kept:
            self._kept[location] = None
            with suppress(LoadError):
                self._kept[location] = file = KeptFile(self.file(location), self._room)
                self._room -= len(file.content or b"")
        return self._kept[location]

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
