"""A result's rows, kept as arrays until someone asks to see some of them."""

import datetime
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from barb_notebook.data.bars import OHLCV
from barb_notebook.engine.buffers import copied, taken
from barb_notebook.engine.kernels.sorting import sort_order
from barb_notebook.engine.kinds import Kind, as_floats, is_condition
from barb_notebook.frames.timeframe import Timeframe
from barb_notebook.instruments.clock import MINUTES_PER_DAY
from barb_notebook.runtime.memo import once

try:  # pandas 3 has it, and it is ten times as quick, which is half of a simple question's time
    from pandas.api.internals import create_dataframe_from_blocks as _from_blocks
except ImportError:
    _from_blocks = None

Rows = np.ndarray | slice

_COPIES_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3
_TEXT = pd.Series(dtype="str").dtype  # before pandas 3, objects
_ROWS_WORTH_LENDING = 100_000
_NANOSECONDS_PER_MINUTE = 60 * 10**9


@dataclass(frozen=True, eq=False)
class Column:
    values: np.ndarray
    kind: Kind
    labels: tuple[str, ...] = ()
    is_own: bool = False  # its values were made for it, and so are not the bars' or a user's

    def __getitem__(self, rows: Rows) -> "Column":
        is_own = self.is_own or not isinstance(rows, slice)
        return type(self)(taken(self.values, rows), self.kind, self.labels, is_own)

    def to_pandas(self, zone: str) -> Any:
        """A fresh array of the values as users see them."""
        values = self.values
        if is_condition(values):
            holds, is_null = np.empty(len(values), bool), np.empty(len(values), bool)
            return pd.arrays.BooleanArray(np.equal(values, 1, out=holds), np.less(values, 0, out=is_null))
        if self.kind.is_numeric:
            return copied(values, np.float64 if values.dtype.kind == "f" else np.int64)
        null = np.flatnonzero(np.isnan(values)) if values.dtype.kind == "f" else slice(0)
        whole = copied(np.rint(np.nan_to_num(values)) if values.dtype.kind == "f" else values, np.int64)
        if self.kind is Kind.TEXT:
            whole[null] = -1
            return _labels_array(self.labels).take(whole, allow_fill=True)
        if self.kind is Kind.TIME:
            whole %= MINUTES_PER_DAY
            whole[null] = -1
            return _clock_times()[whole]
        whole *= _NANOSECONDS_PER_MINUTE * (MINUTES_PER_DAY if self.kind is Kind.DATE else 1)
        stamps = whole.view("datetime64[ns]")
        stamps[null] = np.datetime64("NaT", "ns")
        if self.kind is Kind.DATE:
            return pd.DatetimeIndex(stamps, copy=False)
        return pd.DatetimeIndex(whole, dtype=pd.DatetimeTZDtype("ns", zone), copy=False)  # integers are UTC


class Table(ABC):
    """Rows that can be paged, sorted and charted without converting them all."""

    @property
    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def kind(self, name: str) -> Kind: ...

    @abstractmethod
    def rows(self, positions: Rows = slice(None), names: Sequence[str] | None = None) -> pd.DataFrame:
        """A copy of these rows, with a plain index."""

    @abstractmethod
    def numbers(self, name: str) -> np.ndarray:
        """The column as floats that rank as its values do, with NaN for null. Never write to them."""

    def order(self, name: str, descending: bool = False) -> np.ndarray:
        """Row positions sorted by a column: stable, with nulls last."""
        return sort_order([(self.numbers(name), descending)])


class ArrayTable(Table):
    """It `lends` only if no other table has its columns. Its DataFrames may then share their memory."""

    _lends = False  # as it is unpickled

    def __init__(self, columns: Mapping[str, Column], zone: str, lends: bool = False) -> None:
        self._columns, self._zone = columns, zone
        self._lends = lends and _COPIES_ON_WRITE and len(self) >= _ROWS_WORTH_LENDING

    def __getstate__(self) -> dict[str, Any]:
        return {"_columns": self._columns, "_zone": self._zone}

    @property
    def names(self) -> list[str]:
        return list(self._columns)

    def __len__(self) -> int:
        return len(next(iter(self._columns.values())).values)

    def kind(self, name: str) -> Kind:
        return self._columns[name].kind

    def rows(self, positions: Rows = slice(None), names: Sequence[str] | None = None) -> pd.DataFrame:
        if self._lends and names is None and isinstance(positions, slice) and positions == slice(None):
            return self._whole.copy(deep=False)
        return frame_of({n: self._columns[n][positions].to_pandas(self._zone) for n in names or self.names})

    @once
    def _whole(self) -> pd.DataFrame:
        """For as long as this lives, pandas copies a column that it shares before writing to it."""
        columns: dict[str, Any] = {}
        lent: list[np.ndarray] = []
        for name, column in self._columns.items():
            values = column.values
            is_fit = column.is_own and column.kind.is_numeric and values.dtype == np.float64
            if is_fit and not any(np.may_share_memory(values, other) for other in lent):
                lent.append(values)
                columns[name] = values
            else:
                columns[name] = column.to_pandas(self._zone)
        return frame_of(columns)

    def numbers(self, name: str) -> np.ndarray:
        return as_floats(self._columns[name].values)


class FrameTable(Table):
    """Rows that are already a DataFrame with unique text names, such as an SQL result."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame.reset_index(drop=True)

    @property
    def names(self) -> list[str]:
        return list(self._frame.columns)

    def __len__(self) -> int:
        return len(self._frame)

    def kind(self, name: str) -> Kind:
        values = self._frame[name]
        if pd.api.types.is_bool_dtype(values):
            return Kind.CONDITION
        if pd.api.types.is_numeric_dtype(values):
            return Kind.NUMBER
        known = values.dropna()
        if pd.api.types.is_datetime64_any_dtype(values):
            is_date = values.dt.tz is None and (known == known.dt.normalize()).all()
            return Kind.DATE if is_date else Kind.TIMESTAMP
        return Kind.TIME if len(known) and isinstance(known.iloc[0], datetime.time) else Kind.TEXT

    def rows(self, positions: Rows = slice(None), names: Sequence[str] | None = None) -> pd.DataFrame:
        if names is None and isinstance(positions, slice) and positions == slice(None):
            return self._frame.copy()
        return self._frame[list(names or self.names)].iloc[positions].reset_index(drop=True).copy()

    def numbers(self, name: str) -> np.ndarray:
        values = self._frame[name]
        if self.kind(name).is_numeric:
            return values.to_numpy(np.float64, na_value=np.nan)
        sortable = values.map(str, na_action="ignore") if values.dtype == object else values
        codes, _ = pd.factorize(sortable, sort=True)
        return np.where(codes < 0, np.nan, codes)


def text_array(texts: Sequence[str]) -> Any:
    """As a column of a DataFrame holds them."""
    return pd.array(texts, _TEXT) if isinstance(_TEXT, pd.StringDtype) else np.array(texts, object)


@lru_cache(maxsize=16)
def _labels_array(labels: tuple[str, ...]) -> Any:
    return pd.Series(labels, dtype="str").array


def frame_of(columns: dict[str, Any]) -> pd.DataFrame:
    if _from_blocks is None:
        return pd.DataFrame(columns, copy=False)
    blocks = [(_as_block(values), np.array([place])) for place, values in enumerate(columns.values())]
    return _from_blocks(blocks, pd.RangeIndex.from_range(range(blocks[0][0].size)), _heading(*columns).view())


def _as_block(values: Any) -> Any:
    return values[None] if isinstance(values, np.ndarray) else getattr(values, "array", values)


@lru_cache(maxsize=64)
def _heading(*names: str) -> pd.Index:
    return pd.Index(names)


@cache
def _clock_times() -> np.ndarray:
    return np.array([*(datetime.time(*divmod(minute, 60)) for minute in range(MINUTES_PER_DAY)), None])


def column_kinds(timeframe: Timeframe) -> dict[str, Kind]:
    clock = {"time": Kind.TIME, "timestamp": Kind.TIMESTAMP} if timeframe.is_intraday else {}
    return {"date": Kind.DATE, **clock, **dict.fromkeys(OHLCV, Kind.NUMBER)}
