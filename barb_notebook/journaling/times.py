"""When each of a table's rows was filled, or was entered and left."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from barb_notebook.errors import BarbError
from barb_notebook.ingest.reading.cells.calendar_text import looks_like_stamp
from barb_notebook.ingest.reading.cells.reading import settled
from barb_notebook.ingest.reading.cells.stamps import UnsettledOrderError, read_stamps
from barb_notebook.ingest.reading.cells.text import Place, texts_of
from barb_notebook.ingest.reading.columns.times import zone_named
from barb_notebook.ingest.zones import NO_TIME, Zone, find_zone
from barb_notebook.journaling.fills import MANY_FILLS
from barb_notebook.journaling.tables import OF_HISTORIES, Block
from barb_notebook.notes import NoteList
from barb_notebook.runtime.overlap import started

# These platforms write the month first in every country.
_MONTH_FIRST = {"boughttimestamp", "enteredat", "filltime", "filledtime", "exectime", *OF_HISTORIES}
_SEASONS = {
    "E": "America/New_York",
    "C": "America/Chicago",
    "M": "America/Denver",
    "P": "America/Los_Angeles",
}


class Times:
    """`zone` is the one that the table names, and `proved` the order of day and month if its dates show it.

    Both are known once it has been read.
    """

    def __init__(self, block: Block, dayfirst: bool | None) -> None:
        self.block, self.dayfirst = block, dayfirst
        self.zone: Zone | None = None
        self.proved: bool | None = None
        ends = ("buy_time", "sell_time") if "buy_price" in block.roles else ("entry_time", "exit_time")
        self.roles = roles = ends if block.shape == "matched" else ("time",)
        self.places = [block.place(role, role.replace("time", "date")) or 0 for role in roles]
        self._all_stamps = started(self._read_stamps, len(block) > MANY_FILLS)

    def read(self, *needed: bool | np.ndarray) -> list[np.ndarray]:
        columns = np.split(self._all_stamps(), len(needed))
        for column, place, is_needed in zip(columns, self.places, needed, strict=True):
            if (bad := (column == NO_TIME) & is_needed).any():
                self.block.refuse(bad, place, "a date and time")
        return columns

    def _read_stamps(self) -> np.ndarray:
        """They are read as one column, since any date may prove the order of them all."""
        block, places = self.block, self.places
        pieces = [self._stamps(role, place) for role, place in zip(self.roles, places, strict=True)]
        first = next((text for text in texts_of(pieces[0].slice(0, 20)) if text), "")
        usual = (
            True if re.match(r"\d\d?\.\d\d?\.\d{4}", first) else False if block.keys & _MONTH_FIRST else None
        )
        where = Place(block.sheet.name, block.sheet.unit, block.sheet.first + int(block.rows[0]))
        try:
            stamps = read_stamps(pieces, None, where, self.dayfirst, NoteList())
        except UnsettledOrderError:
            if usual is None:
                raise
            stamps = read_stamps(pieces, None, where, usual, NoteList())
        except BarbError as error:  # a journal skips no row, so that advice goes
            raise BarbError(re.sub(r", or pass dayfirst.*", ".", str(error))) from None
        self.proved = stamps.dayfirst
        times, is_zoned = settled(stamps, block.sheet.name)
        self.zone = find_zone("UTC") if is_zoned else _zone_in(block.names, places[0])
        return times

    def has_dates(self, role: str) -> bool:
        sample = self.block.sample(self.block.place(role), 20)
        return any(looks_like_stamp(one) and len(one) > 6 for one in sample)

    def _stamps(self, role: str, place: int) -> pa.Array:
        block, cells = self.block, self.block.cells(place)
        date, sample = block.place(role.replace("time", "date")), block.sample(place, 20)
        if sample and (joint := re.match(r"[\d./-]{6,10}(, ?|;)\d\d?:?\d\d", sample[0])):
            return pc.replace_substring(cells, joint[1], " ", max_replacements=1)
        if date not in (None, place) and not self.has_dates(role):
            dates = pc.replace_substring_regex(block.cells(date), r"^\s+|[ T]0?0:00(:00)?$", "")
            return pc.binary_join_element_wise(dates, pc.utf8_trim_whitespace(cells), " ")
        if "feescomm" in block.keys:  # Schwab gives the day of booking first
            return pc.replace_substring_regex(cells, "^.* as of ", "")
        if "spread" in block.keys:  # thinkorswim stamps only the first leg
            return pc.fill_null_forward(pc.if_else(pc.equal(cells, ""), None, cells)).fill_null("")
        return cells


def _zone_in(names: list[str], place: int) -> Zone | None:
    """`Update Time (EDT)` is New York's clock, whose half of the year is that of the export."""
    if match := re.search(r"\b([ECMP])[SD]T\b", names[place]):
        return find_zone(_SEASONS[match[1]])
    named = zone_named(names, {"stamp": place})
    return find_zone(named) if named else None
