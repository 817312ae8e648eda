"""A stream of bytes as blocks of whole UTF-8 lines."""

import codecs
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

import charset_normalizer

from barb_notebook.errors import BarbError

_LONGEST_LINE = 2**20
_LONG_RUN = 2**18
_SHORTEST_BAR = 12
# Korean's is left out, because Chinese headers would be taken for it.
_ENCODINGS = [
    "ascii",
    "utf_8",
    "utf_16",
    "utf_16_le",
    "utf_16_be",
    "utf_32",
    "cp1252",
    "cp1251",
    "gb18030",
    "cp950",
    "cp932",
]
_HIGH_BYTES = bytes(range(128, 256))
_BREAK = re.compile(b"\n")

Block = bytes | memoryview  # a large one is never copied


def encoding_of(head: bytes, name: str) -> str:
    # Only the top has words to judge by, and the head may end inside a character. Rows of symbols look
    # so messy that valid UTF-8 would be dropped, or ranked below a misreading of it.
    matches = charset_normalizer.from_bytes(
        head.rstrip(_HIGH_BYTES), steps=1, chunk_size=256, threshold=3, cp_isolation=_ENCODINGS
    )
    found = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if found is None:
        raise BarbError(
            f"{name} is a binary file, or text in an unusual encoding. Use CSV, Parquet, Feather or "
            'xlsx, or name the encoding, as in encoding="cp949".'
        )
    return found.encoding


def as_utf8(head: bytes, rest: Iterable[Block], encoding: str) -> Iterator[Block]:
    """The first block is always `bytes`."""
    blocks: Iterator[Any] = itertools.chain([head], rest)
    if encoding not in ("ascii", "utf_8"):
        decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
        blocks = (decoder.decode(bytes(block)).encode(errors="replace") for block in blocks)
    yield next(blocks).removeprefix(codecs.BOM_UTF8)
    yield from blocks


def line_blocks(blocks: Iterable[Block], name: str) -> Iterator[Block]:
    """Only the last block can end without a line break."""
    rest, old_mac, size = b"", None, 0
    for data in blocks:
        if old_mac is None:
            old_mac = not _BREAK.search(data)
        if old_mac:
            data = bytes(data).replace(b"\r", b"\n")
        tail, size = bytes(data[-_LONGEST_LINE - 1 :]), size + len(data)
        if size > 32 * _LONG_RUN and tail.count(b"\n", -_LONG_RUN) > _LONG_RUN // _SHORTEST_BAR:
            raise BarbError(f"{name} has a very long run of empty or tiny lines. Remove them.")
        end = 0
        if last := tail.rfind(b"\n") + 1:
            start, end = next(_BREAK.finditer(data)).end() if rest else 0, len(data) - len(tail) + last
            yield from filter(len, (rest + data[:start], data[start:end]))
            rest = b""
        rest += data[end:]
        if len(rest) > _LONGEST_LINE:
            raise BarbError(f"{name} has a line of over 1 MiB, so it is not a table of bars.")
    # DOS programs end a file with Ctrl-Z.
    if rest := rest.removesuffix(b"\x1a"):
        yield rest
