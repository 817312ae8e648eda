"""Changing a symbol's files: under a lock, and with each file swapped in whole."""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path

from barb_notebook.errors import BarbError
from barb_notebook.runtime.files import replace
from barb_notebook.storage.layout import StoredFile, changed_by_barb, file_stem, files_of, listed_once

_LOCK_SECONDS = 300
_ON_WINDOWS = os.name == "nt"
_ANY_WRITER = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
_unsynced: ContextVar[set[Path] | None] = ContextVar("unsynced", default=None)


class Busy(Exception):
    """Someone has the symbol's lock, and the caller would not wait."""


@contextlib.contextmanager
def changing(root: Path, symbol: str, done: str, waits: bool = True) -> Iterator[list[StoredFile]]:
    """Hold the symbol's lock, and give its files. The system releases the lock of a process that dies."""
    import filelock  # slow to import, and only a change needs it

    try:
        lock = root / ".locks" / f"{file_stem(symbol)}.lock"
        check_no_links(root, lock)
        _check_writable([root], done)
        with filelock.FileLock(lock, timeout=_LOCK_SECONDS * waits):
            files = files_of(root, symbol)
            check_no_links(root, *(file.path for file in files))
            _check_writable((file.path for file in files), done)
            yield files
    except filelock.Timeout:
        if not waits:
            raise Busy from None
        raise BarbError(
            f"Another process has been saving {symbol} for {_LOCK_SECONDS} seconds. Let it finish, then try "
            "again."
        ) from None
    except OSError as error:
        raise BarbError(
            f"{symbol} could not be {done} in {root}: {error.strerror or error}. The bars that were there "
            "are intact. Free some space, check the permissions or close programs that have the file open, "
            "then try again."
        ) from None


def check_no_links(root: Path, *paths: Path) -> None:
    """A store may be someone else's, and a link in it could lead a change to any of this user's files."""
    for path in paths:
        part = str(root)
        for name in path.parts[len(root.parts) :]:
            if os.path.islink(part := f"{part}{os.sep}{name}"):
                raise BarbError(
                    f"{part} is a link, and Barb changes nothing through one. Put the real file or folder "
                    "there, or make the place that it leads to a store of its own."
                )


@contextlib.contextmanager
def drafts_for(paths: Iterable[Path]) -> Iterator[dict[Path, Path]]:
    """An unused name beside each path. They are fixed, so the next change clears away one left by a crash."""
    drafts = {path: path.with_name(f".{path.name}.draft") for path in paths}
    try:
        for draft in drafts.values():
            if not draft.parent.is_dir():
                draft.parent.mkdir(parents=True, exist_ok=True)
            draft.unlink(missing_ok=True)
        yield drafts
    finally:
        for draft in drafts.values():
            with contextlib.suppress(OSError):
                draft.unlink(missing_ok=True)


def swap_in(drafts: Mapping[Path, Path | None]) -> None:
    """Put each finished draft in its path's place, or delete a path that has none."""
    for path, draft in drafts.items():
        replace(draft, path)
        changed_by_barb(path)
        if (folders := _unsynced.get()) is None:
            sync_folder(path.parent)
        else:
            folders.add(path.parent)


@contextlib.contextmanager
def one_command() -> Iterator[None]:
    """For changing many symbols: each folder is listed once, and synced once at the end."""
    token = _unsynced.set(folders := set[Path]())
    try:
        with listed_once():
            yield
    finally:
        _unsynced.reset(token)
        for folder in list(folders):
            sync_folder(folder)


def link_or_copy(path: Path, copy: Path) -> None:
    """A link takes no time and no space. It is safe because Barb never writes into an existing file."""
    try:
        os.link(path, copy)
    except OSError:
        shutil.copy2(path, copy)
        with copy.open("rb+") as written:
            os.fsync(written.fileno())


def has_same_bytes(path: Path, other: Path) -> bool:
    # filecmp remembers its answers by size and time, which two quick saves can share.
    if not path.exists() or path.stat().st_size != other.stat().st_size:
        return False
    with path.open("rb") as one, other.open("rb") as two:
        return all(block == two.read(len(block)) for block in iter(lambda: one.read(2**20), b""))


def sync_folder(folder: Path) -> None:
    with contextlib.suppress(OSError):  # Windows and some network drives cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _check_writable(paths: Iterable[Path], done: str) -> None:
    # Renaming over a file ignores its permissions, and so does root.
    for path in paths:
        # On Windows a folder's read-only mark means only that it has been customised.
        if path.exists() and not path.stat().st_mode & _ANY_WRITER and not (_ON_WINDOWS and path.is_dir()):
            raise BarbError(
                f"{path} is read-only, so nothing was {done}. Allow writing, or use another store."
            )
