"""Options in a broker's history: those that only a description names, and those that end with no trade."""

import re

import numpy as np
import pyarrow as pa

from barb_notebook.ingest.reading.cells.text import distinct
from barb_notebook.journaling.fills import Fills, groups, kept
from barb_notebook.journaling.option_terms import terms_of
from barb_notebook.journaling.tables import Block

OPTION = re.compile(
    r".*\d{6}[CP][\d.]+|\S+ .*\d [CP]|\S+ [CP]\d+|\S+ .*(\d([CP]| ?CALLS?| ?PUTS?)\b|\b(CALL|PUT) \$?\d).*"
)
_DESCRIBED = re.compile(
    r"(?i)(\S+ \d\d?/\d\d?/\d{4}) (call|put) \$(\d[\d,]*(?:\.\d+)?)"
)  # SPY 6/20/2025 Call $580.00


def described_options(block: Block) -> tuple[np.ndarray, pa.Array] | None:
    """The symbols, as `Block.words` has them, if only descriptions name the options, as Robinhood's do."""
    if "description" not in block.roles:
        return None
    has_names = block.matches(block.place("symbol"), OPTION.fullmatch).any()

    def named(description: str) -> str:
        if match := _DESCRIBED.search(description[:200]):
            return f"{match[1]} {float(match[3].replace(',', '')):g} {match[2]}"
        return description if not has_names and terms_of(description[:60].upper()) else ""

    if not any(told := block.each(block.place("description"), named, object)):
        return None
    return distinct([pa.array(np.where(told != "", told, block.each(block.place("symbol"), str, object)))])


def with_removals(fills: Fills) -> Fills:
    """Each closes what is held, whichever way that is. One whose entry is not in the files is left out."""
    if not (is_removed := fills["is_removed"]).any():
        return fills
    quantities = fills["quantity"].copy()
    for own in (one for one in groups(fills["owner"]) if is_removed[one].any()):
        held = 0.0
        for place in own.tolist():
            if is_removed[place]:
                quantities[place] = -np.sign(held) * min(abs(held), abs(quantities[place]))
            held += quantities[place]
    return kept(fills | {"quantity": quantities}, quantities != 0)
