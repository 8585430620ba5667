"""The zip container of a `.pt2` file. Only its JSON and its raw tensors are read, never its pickles."""

from __future__ import annotations

import io
import json
import zipfile
import zlib
from typing import Any

from symshape.errors import LoadError
from symshape.files import KeptFile

# torch stores its members uncompressed. One that grows beyond both limits when unpacked is taken for a bomb.
_ALWAYS_UNPACKED = 16 << 20
_MOST_GROWTH = 100
_DAMAGE = (zipfile.BadZipFile, zlib.error, OSError, EOFError, ValueError, RuntimeError, OverflowError)


class Archive:
    """Members are named without the folder that torch puts them all in."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._file = KeptFile(path)
        self._zip: zipfile.ZipFile | None = None
        try:
            members = self._opened().infolist()
        except _DAMAGE as error:
            raise LoadError(f"{path!r} is not a .pt2 archive, or is cut short: {error}") from None
        self.members = {member.filename.split("/", 1)[-1]: member for member in members}

    def json(self, name: str) -> Any:
        try:
            return json.loads(self._read(name, 0, self.members[name].file_size))
        except _DAMAGE as error:
            reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
            raise LoadError(f"cannot read {name!r} in {self.path!r}: {reason}") from None

    def raw(self, name: str, start: int, length: int) -> bytes | None:
        """Exactly these bytes of a member, or None."""
        if name not in self.members or not 0 <= start <= start + length <= self.members[name].file_size:
            return None
        try:
            found = self._read(name, start, length)
        except _DAMAGE:
            return None
        return found if len(found) == length else None

    def close(self) -> None:
        """A later read opens the file again."""
        if self._zip is not None:
            self._zip.close()
            self._zip = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_zip": None}

    def _opened(self) -> zipfile.ZipFile:
        source = self._file.source()
        if self._zip is None:
            self._zip = zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source)
        return self._zip

    def _read(self, name: str, start: int, length: int) -> bytes:
        member = self.members[name]
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("it is compressed in a way that torch does not use")
        if member.file_size > max(_ALWAYS_UNPACKED, _MOST_GROWTH * min(member.compress_size, self._file.size)):
            raise ValueError(f"it would unpack from {member.compress_size} to {member.file_size} bytes")
        with self._opened().open(member) as file:
            file.seek(start)
            return file.read(length)
