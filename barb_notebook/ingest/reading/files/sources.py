"""Opening what paths, globs, folders and archives hold, for a reader of bars or of any other rows."""

import glob
import io
import itertools
import os
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO, Any, Generic, TypeVar

import numpy as np

from barb_notebook.errors import BarbError
from barb_notebook.ingest.reading.columns.layout import NoBarsError
from barb_notebook.ingest.reading.files.decoding import as_utf8, encoding_of
from barb_notebook.ingest.reading.files.names import DATA_FILE
from barb_notebook.ingest.reading.files.typed_tables import is_frame
from barb_notebook.ingest.reading.files.unpack import (
    COMPRESSIONS,
    Allowance,
    damage_named,
    decompressed,
    format_of,
)
from barb_notebook.runtime.arrays import pooled
from barb_notebook.runtime.progress import progress_bar
from barb_notebook.wording import did_you_mean

T = TypeVar("T")

_HEAD_BYTES, _BLOCK_BYTES = 2**18, 2**23
_MOST_LAYERS = 2  # a compressed file inside a zip
_MOST_FILES = 100_000
_DOWNLOAD_RECORDS = ("condition.json", "manifest.json", "metadata.json", "symbology.json", "symbology.csv")
_SLOW_BYTES = 100 * 2**20


@dataclass
class Opener(Generic[T]):
    """`parse` is given a kind, a name and the content.

    That is blocks of UTF-8 for `text`, the table for `frame`, and a stream for `xlsx`, `parquet`, `feather`
    and `dbn`. `choose` says which of several files to open.
    """

    parse: Callable[[str, str, Any], Iterator[T]]
    encoding: str | None = None
    choose: Callable[[list[Any]], list[Any]] = list
    encodings: dict[Any, str] = field(default_factory=dict)  # of the headers seen so far

    def read(self, source: Any) -> Iterator[T | NoBarsError]:
        """In order. A folder or an archive may hold a README, whose error is given and not raised."""
        items = _items(source)
        found = files_and_frames(items)
        sizes = {
            one: one.stat().st_size for one in self.choose([one for one in found if isinstance(one, Path)])
        }
        named = {Path(item).expanduser() for item in items if isinstance(item, str | os.PathLike)}
        short_names = len({path.name for path in sizes}) == len(sizes)

        frames = itertools.count(1)
        with progress_bar("Loading", sum(sizes.values()), unit="B") as progress:
            if sum(sizes.values()) > _SLOW_BYTES:  # the checks that follow the reading take as long again
                progress.delay = 0.01
            for one in found:
                if not isinstance(one, Path):
                    name = "the DataFrame" if len(items) == 1 else f"DataFrame {next(frames)}"
                    yield from self.parse("frame", name, one)
                elif one in sizes:
                    held = self._file(one, one.name if short_names else str(one), progress.update)
                    yield from held if one in named else _or_error(held)

    def _file(self, path: Path, name: str, advance: Callable[[int], Any]) -> Iterator[T | NoBarsError]:
        with damage_named(name), _Watched(path, advance) as raw, io.BufferedReader(raw) as stream:
            yield from self._stream(stream, name, Allowance(name, raw.size, lambda: raw.progress), layer=0)

    def _stream(
        self, stream: IO[bytes], name: str, allowance: Allowance, layer: int
    ) -> Iterator[T | NoBarsError]:
        def blocks() -> Iterator[memoryview]:
            count = size = _HEAD_BYTES
            while count == size:
                block = pooled(size := min(4 * size, _BLOCK_BYTES), np.uint8).data
                count = stream.readinto(block)  # type: ignore[attr-defined]
                allowance.use(count if layer else 0)
                yield block[:count]

        head = stream.read(_HEAD_BYTES)
        allowance.use(len(head) if layer else 0)
        kind, rest = format_of(head, name), blocks() if len(head) == _HEAD_BYTES else ()
        if kind == "text":
            yield from self.parse(
                kind, name, as_utf8(head, rest, self.encoding or self._encoding_of(head, name))
            )
            return
        if layer:  # these formats seek, which an unpacking stream cannot do
            stream = io.BytesIO(b"".join([head, *rest]))
        stream.seek(0)
        if kind not in (*COMPRESSIONS, "zip"):
            yield from self.parse(kind, name, stream)
        elif layer == _MOST_LAYERS:
            raise BarbError(f"{name} is packed more than twice over. Unpack it first.")
        elif kind in COMPRESSIONS:
            yield from self._stream(decompressed(stream, kind), name, allowance, layer + 1)
        else:
            yield from self._zip(stream, name, allowance, layer)

    def _encoding_of(self, head: bytes, name: str) -> str:
        """Files of plain ASCII under one header are judged once."""
        look = head[:200].partition(b"\n")[0].translate(None, b"0123456789") if head.isascii() else None
        if look is None or look not in self.encodings:
            self.encodings[look] = encoding_of(head, name)
        return self.encodings[look]

    def _zip(
        self, stream: IO[bytes], name: str, allowance: Allowance, layer: int
    ) -> Iterator[T | NoBarsError]:
        archive = zipfile.ZipFile(stream)
        allowance.check_declared(sum(member.file_size for member in archive.infolist()))
        if "xl/workbook.xml" in archive.namelist():
            yield from self.parse("xlsx", name, stream)
            return
        members = {
            PurePosixPath(member.filename): member for member in archive.infolist() if not member.is_dir()
        }
        wanted = sorted(path for path in members if len(members) == 1 or _may_hold_bars(path.name))
        if not wanted:
            raise NoBarsError(f"{name} holds no CSV, text, JSON, Parquet, Feather or xlsx file.")
        for path in self.choose(wanted):
            try:
                inner = archive.open(members[path])
            except RuntimeError:
                raise BarbError(
                    f"{name} is encrypted, or packed in an unusual way. Unpack it first."
                ) from None
            yield from _or_error(self._stream(inner, f"{name}/{path}", allowance, layer + 1))


def _or_error(held: Iterator[T]) -> Iterator[T | NoBarsError]:
    try:
        yield from held
    except NoBarsError as error:
        yield error


def files_and_frames(source: Any) -> list[Any]:
    """The path of each file that a source names, and its DataFrames."""
    return [one for item in _items(source) for one in ([item] if is_frame(item) else _paths(item))]


def _items(source: Any) -> list[Any]:
    several = isinstance(source, list | tuple | Iterator) and not isinstance(source, io.IOBase)
    items = list(source) if several else [source]
    if not items:
        raise BarbError("There is nothing to load: the list of sources is empty.")
    return items


def _paths(item: Any) -> list[Path]:
    if not isinstance(item, str | os.PathLike):
        raise BarbError(
            f"Barb cannot load a {type(item).__name__}. Give a path, a glob, a folder, a DataFrame, "
            "a list of those, or a download such as yahoo:QQQ."
        )
    text = os.path.expanduser(item)
    if not text.strip() or re.search(r"[\0\n]", text):
        raise BarbError(f"{text[:60]!r} is not a path. Give the name of a file, a folder or a glob.")
    if re.match(r"\w\w+://", text):
        raise BarbError("Barb does not fetch URLs. Download the file, then load it.")
    matches = [text] if os.path.exists(text) else sorted(glob.glob(text, recursive=True))
    paths = [path for match in matches for path in _files_at(Path(match))]
    if paths:
        return paths
    if matches:
        raise BarbError(f"{text} holds no CSV, text, JSON, Parquet, Feather or xlsx file.")
    folder, name = os.path.split(text)
    neighbours = glob.glob("*", root_dir=folder or ".")
    raise BarbError(f"There is no file at {os.path.abspath(text)[:300]}.{did_you_mean(name, neighbours)}")


def _may_hold_bars(name: str) -> bool:
    return bool(DATA_FILE.fullmatch(name)) and name.lower() not in _DOWNLOAD_RECORDS


def _files_at(path: Path) -> list[Path]:
    if not path.is_dir():
        if not path.is_file():
            raise BarbError(f"{path} is not a regular file.")
        return [path]
    paths: list[str] = []
    for folder, inner, names in os.walk(path):
        inner[:] = [name for name in inner if not name.startswith((".", "__"))]
        paths += [os.path.join(folder, name) for name in names if _may_hold_bars(name)]
        if len(paths) > _MOST_FILES:
            raise BarbError(f"{path} holds over {_MOST_FILES:,} files. Name a smaller folder, or use a glob.")
    return [Path(one) for one in sorted(paths, key=lambda one: one.split(os.sep)) if os.path.isfile(one)]


class _Watched(io.FileIO):
    """A file that reports how much of it has been read."""

    def __init__(self, path: Path, advance: Callable[[int], Any]) -> None:
        super().__init__(path)
        self._advance, self.size, self.progress = advance, os.fstat(self.fileno()).st_size, 0

    def readinto(self, buffer: Any) -> int:
        count = super().readinto(buffer) or 0
        step = min(count, self.size - self.progress)  # some formats read a part twice
        self.progress += step
        self._advance(step)
        return count
