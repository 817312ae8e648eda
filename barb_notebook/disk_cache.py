"""Files in the user's cache folder. They only save time, so any failure just means making them again."""

import contextlib
import os
import tempfile
import zlib
from pathlib import Path

import platformdirs

_CHECKSUM_BYTES = 4


def cache_folder() -> Path:
    return Path(os.environ.get("BARB_CACHE_DIR") or platformdirs.user_cache_path("barb-notebook"))


def read_cached(name: str) -> bytes | None:
    """What was kept, or None if it is missing or damaged. Put the format's version in `name`."""
    try:
        stored = (cache_folder() / name).read_bytes()
    except OSError:
        return None
    content = stored[_CHECKSUM_BYTES:]
    return content if content and stored[:_CHECKSUM_BYTES] == _checksum(content) else None


def write_cached(name: str, content: bytes) -> None:
    folder = cache_folder()
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            draft = Path(scratch, name)
            draft.write_bytes(_checksum(content) + content)
            draft.replace(folder / name)


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)
