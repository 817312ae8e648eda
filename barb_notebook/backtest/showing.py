"""The parts that a backtest, a sweep and a portfolio share."""

import calendar
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from barb_notebook.backtest.ledger import Ledger
from barb_notebook.backtest.metrics import METRICS, MONEY, Scorecard, range_of
from barb_notebook.backtest.positions import Positions
from barb_notebook.frames.setting import Setting
from barb_notebook.results import Format, Sheet, Table, Unit, parts, tone_of
from barb_notebook.results.charts import Heatmap
from barb_notebook.results.parts import Figure, Part
from barb_notebook.wording import counted

# Of every column and metric that they hand out.
UNITS = {
    **{name: metric.unit for name, metric in METRICS.items()},
    **dict.fromkeys(("entry_price", "exit_price", "stop_price", "target_price", "price"), Unit.PRICE),
    **dict.fromkeys(("pnl", "mae", "mfe", "equity_change"), Unit.POINTS),
    **dict.fromkeys(("pnl_money", "equity_change_money", "cost", "costs", "contribution"), MONEY),
    **dict.fromkeys(("r", "turnover"), Unit.RATIO),
    **dict.fromkeys(("contribution_pct", "pnl_pct", "total_pct"), Unit.PERCENT),
    "profitable": Unit.SHARE,
    "year": Unit.YEAR,
}
_SIGNED = (
    *("pnl", "pnl_money", "r", "total_points", "total_money", "expectancy", "equity_change"),
    *("equity_change_money", "return_pct", "buy_and_hold_return_pct", "cagr_pct"),
    *("contribution", "contribution_pct", "pnl_pct", "total_pct"),
    *(name for total in ("total_points", "total_money", "return_pct") for name in range_of(total)),
)
_LABELS = {
    "equity_change": "equity change",
    "equity_change_money": "equity change",
    "return_pct": "return",
    "total_pct": "sum of returns",
    "buy_and_hold_return_pct": "buy & hold",
}
RANGE, CANNOT_SAY = "worst to best order of prices", "These bars cannot say whether it made a profit."

ratio, share, money, whole = Format(), Format(Unit.SHARE, 1), Format(), Format(Unit.COUNT, 0)
percent = Format(Unit.PERCENT, 1)
_ALL_IN = "all in on each trade"
_IN_MONEY = (("total_money", money.signed), ("max_drawdown_money", money))


def metric_sheet(
    rows: Table | pd.DataFrame, noun: str, units: Mapping[str, Unit] = UNITS, tick_size: float | None = None
) -> Sheet:
    """Gains and losses are coloured."""
    return Sheet.of(rows, units, tick_size, _SIGNED, noun)


def points_format(setting: Setting) -> Format:
    """As many decimals as the market's prices have, and at least two."""
    closes = setting.bars.columns["close"][-100:]
    return Format(
        Unit.POINTS, max(2, Format.fitting(closes, Unit.PRICE, setting.instrument.tick_size).decimals)
    )


def points_of(ledger: Positions) -> Format:
    return points_format(ledger.setting) if isinstance(ledger, Ledger) else ratio


def made_text(run: Any, total: str, points: Format = ratio) -> str:
    """What a scorecard or a portfolio's statement made: a range, where its bars cannot decide."""
    shown = {"total_points": points, "total_money": money}.get(total, percent)
    names = range_of(total) if getattr(run, "is_undecided", False) else [total]
    return " to ".join(shown.signed(run[name]) for name in names)


def made_tone(run: Any, total: str) -> str:
    tones = {
        tone_of(run[name]) for name in (range_of(total) if getattr(run, "is_undecided", False) else [total])
    }
    return tones.pop() if len(tones) == 1 else ""


def ledger_tiles(run: Scorecard, costs: str) -> list[Figure]:
    """Amounts are in the measure in which its positions add up, so that no two tiles disagree."""
    m, ledger, points = defaultdict(lambda: None, run.all()), run.ledger, points_of(run.ledger)
    currency = ledger.currency or ""

    def beside(text: str, value: Any, shown: Callable[[Any], str]) -> str:
        return "" if value is None or np.isnan(value) else text.format(shown(value))

    held = beside("buy & hold {}", m["buy_and_hold_points"], points.signed)
    if not m["trades"]:
        return [Figure("Trades", "0", [held])]
    counts = Figure(
        "Trades",
        whole(m["trades"]),
        [f"{share(m['win_rate'])} won", beside("exposure {}", m["exposure"], share)],
    )
    each, results = (
        {"points": points, "money": money, "percent": Format(Unit.PERCENT)}[ledger.measure],
        run.results,
    )
    kinds = {"win": results[results > 0], "loss": results[results < 0]}
    means = [f"mean {kind} {each(own.mean())}" for kind, own in kinds.items() if len(own)]
    few = beside("best three made {} of the total", m["top_three_share"] if m["trades"] > 3 else None, share)
    factor = Figure("Profit factor", ratio(m["profit_factor"]), [*means, few])
    if run.headline == "return_pct":
        stake = "the account shared among its entries" if np.max(ledger.pyramids()) > 1 else _ALL_IN
        tiles = [*_account_tiles(m, ledger.capital, currency, stake), counts, factor]
    elif ledger.in_money:
        falls = Figure("Max drawdown", money(m["max_drawdown_money"]), [currency])
        tiles = [Figure(f"Net {currency}", ""), counts, factor, falls]
    else:
        interval = f"95%: {points(m['expectancy_low'])} to {points(m['expectancy_high'])}" * (m["trades"] > 1)
        in_money = [beside(f"{{}} {currency}", m[name], shown) for name, shown in _IN_MONEY]
        tiles = [
            Figure("Net points", "", [in_money[0], held]),
            counts,
            factor,
            Figure(
                "Points a trade",
                points.signed(m["expectancy"]),
                [interval, beside("{}R", m["average_r"], ratio.signed)],
            ),
            Figure(
                "Max drawdown",
                points(m["max_drawdown"]),
                [in_money[1], beside("buy & hold {}", m["buy_and_hold_drawdown"], points)],
            ),
        ]
    tiles[0] = replace(
        tiles[0], value=made_text(run, run.headline, points), tone=made_tone(run, run.headline)
    )
    if run.is_undecided:
        in_money = [f"{made_text(run, 'total_money')} {currency}"] * (
            run.total != "return_pct" and run.headline != "total_money"
        )
        tiles[0] = replace(
            tiles[0],
            details=[
                RANGE,
                *in_money * (not np.isnan(m["total_money"])),
                *tiles[0].details[1:],
            ],
        )
    if ledger.measure == "percent":
        charged = ledger.in_returns(ledger.costs)
        gross = np.prod(np.maximum(1 + results / 100 + charged, 0)) * 100 - 100
        tiles.insert(
            1, Figure("Before costs", percent.signed(gross), [costs if charged.any() else "no costs"])
        )
    elif not np.isnan(m["costs"]):
        tiles.insert(1, _costs_tile(m, currency, costs))
    return [*tiles, _sharpe_tile(m)]


def portfolio_tiles(m: Mapping[str, Any], capital: float, currency: str, costs: str) -> list[Figure]:
    won = f"{share(m['win_rate'])} won" if "win_rate" in m else f"exposure {share(m['exposure'])}"
    trades = Figure("Trades", whole(m["trades"]), [won, f"turnover {ratio(m['turnover'])} a year"])
    return [*_account_tiles(m, capital, currency), _costs_tile(m, currency, costs), trades, _sharpe_tile(m)]


def _account_tiles(m: Mapping[str, Any], capital: float, currency: str, stake: str = _ALL_IN) -> list[Figure]:
    """With no capital, `stake` says what the percentages are of."""
    made = f"{money.signed(m['total_money'])} on {whole(capital)} {currency}" if capital else stake
    leverage = f"leverage up to {ratio(m['max_leverage'])}" if m["max_leverage"] else ""

    def held(name: str, shown: Callable[[Any], str]) -> str:
        return "" if (value := m[f"buy_and_hold_{name}"]) is None else f"buy & hold {shown(value)}"

    return [
        Figure(
            "Return",
            percent.signed(m["return_pct"]),
            [made, held("return_pct", percent.signed)],
            tone_of(m["return_pct"]),
        ),
        Figure(
            "CAGR",
            percent.signed(m["cagr_pct"]),
            [leverage, held("cagr_pct", percent.signed)],
        ),
        Figure(
            "Max drawdown",
            percent(m["max_drawdown_pct"]),
            [
                f"under water up to {counted(m['days_under_water'], 'day')}",
                held("drawdown_pct", percent),
            ],
        ),
    ]


def _costs_tile(m: Mapping[str, Any], currency: str, named: str) -> Figure:
    paid = [f"{money(m['costs'])} of costs", named] if m["costs"] else ["no costs"]
    return Figure(f"Before costs, {currency}".rstrip(", "), money.signed(m["gross_money"]), paid)


def _sharpe_tile(m: Mapping[str, Any]) -> Figure:
    held = m["buy_and_hold_sharpe"]
    details = [f"Sortino {ratio(m['sortino'])}", "" if held is None else f"buy & hold {ratio(held)}"]
    return Figure("Sharpe", ratio(m["sharpe"]), details)


def monthly_chart(by_month: pd.DataFrame) -> Heatmap:
    years, values = [str(year) for year in by_month.index], by_month.to_numpy()
    titles = ("return", "Returns by month", "")
    return Heatmap(
        *titles, calendar.month_abbr[1:], years, values, np.full(values.shape, -1), percent, centre=0.0
    )


def breakdown(
    title: str, rows: pd.DataFrame, columns: Sequence[str] = (), tick_size: float | None = None
) -> Part:
    rows = rows[
        [name for name in columns or rows if name in rows]
    ]  # a model is told no more than a card shows
    sheet = replace(metric_sheet(rows, "row", UNITS, tick_size), labels=_LABELS)
    return parts.Section(title, [parts.Table(sheet, "whole")])


def all_metrics(metrics: Mapping[str, Any], points: Format = ratio) -> parts.Section:
    formats = {Unit.SHARE: share, Unit.COUNT: whole, Unit.POINTS: points, Unit.PERCENT: Format(Unit.PERCENT)}
    lines = [
        (name, formats.get(UNITS[name], ratio)(value))
        for name, value in metrics.items()
        if value is None or not np.isnan(value)
    ]
    length = -(-len(lines) // 3)
    thirds = [parts.listing(lines[start : start + length]) for start in range(0, len(lines), length)]
    return parts.Section("All metrics", [parts.Section("", thirds, "columns")], "folded")


def rules(text: str, params: Mapping[str, Any], symbols: Sequence[str] = ()) -> list[Part]:
    """The cell that gives this result again, which an exported page needs."""
    cell = f"symbols: {', '.join(symbols)}\n{text}" if symbols else text
    return [
        parts.Section("Rules", [parts.Code(cell, params)], "folded", to=parts.CARD),
        parts.Code(text, params, to=parts.INSPECTOR),
    ]
