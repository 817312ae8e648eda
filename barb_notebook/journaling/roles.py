"""What a column holds, where its cells tell better than its name."""

import re
from collections.abc import Callable

from barb_notebook.ingest.reading.columns.fill_names import fill_columns, known_key, shape_of
from barb_notebook.instruments.tickers import CURRENCY

Roles = dict[str, list[int]]
Cells = Callable[[int], list[str]]  # some of a column's, with no blanks

NOT_FILLED = re.compile(
    r"(?i)cancel|reject|expir|fail|working|pending|open|new|submit|accept|replace|suspend|inactive|delet|"
    r"sending|void|\b(un|not[ _])(fill|execut|trigger)|annul|storn|abgelehnt|rechaz|rejet|отмен"
)
FILLED = re.compile(r"(?i)^$|fill|partial|complet|done|closed|success|traded|e[xj][eé]cut|ausgef|исполн")
_SURELY_FILLED = re.compile(r"(?i)filled|executed?")
_CODE, _KIND = re.compile(f"{CURRENCY}|GBX"), re.compile("(?i)(stock|equity|option|future|forex|crypto)s?")
_VENUE = re.compile(
    r"(?i)US|HK|CN|SG|JP|UK|NYSE|NASDAQ|AMEX|CME|NSE|BSE|EQ|MIS|CNC|NRML|spot|intraday|delivery"
)
_RIGHT, _WORDS = re.compile("(?i)c|p|call|put"), re.compile(r"[A-Za-z][A-Za-z *&.]{3,}")


def roles_by_cells(names: list[str], roles: Roles, some: Cells, distinct: Cells) -> Roles:
    def holds(place: int, *patterns: re.Pattern[str]) -> bool:
        cells = some(place)
        return bool(cells) and all(any(one.fullmatch(cell) for one in patterns) for cell in cells)

    sides = {cell.lower() for place in roles.get("side", ())[:1] for cell in some(place)}
    if shape_of(roles) == "fills" and "exit_price" in roles and sides and sides <= {"long", "short"}:
        roles = fill_columns(names, lists_trades=True)  # its close price is an exit's
    taken = {place for role, places in roles.items() if role not in ("side", "right") for place in places}
    # `Market` may hold an exchange, and `Brokerage` a broker's name.
    named = [
        place for place in roles.get("symbol", ()) if known_key(names[place]) not in ("symbol", "ticker")
    ]
    strays = {place for place in named if holds(place, _KIND, _VENUE)}
    strays |= {place for place in roles.get("cost", ()) if holds(place, _WORDS)}
    roles = {role: kept for role, places in roles.items() if (kept := [n for n in places if n not in strays])}
    for place in sorted(set(range(len(names))) - taken | strays):
        # An options account holds shares too.
        if holds(place, _KIND) and "acc" not in known_key(names[place]):
            roles.setdefault("asset", [place])
        elif "strike" in roles and holds(place, _RIGHT):
            roles["right"] = [place]
        elif _are_statuses(some(place)):
            roles.setdefault("status", [place])
        elif "currency" not in roles and holds(place, _CODE):  # under any name or, at DEGIRO, none
            codes = set(distinct(place)) - {""}
            if all(map(_CODE.fullmatch, codes)) and (len(codes) > 1 or not names[place]):
                roles["currency"] = [place]
    for place in roles["quantity"][1:] if "symbol" not in roles else ():
        if known_key(names[place]) == "contracts" and any(cell[0].isalpha() for cell in some(place)):
            roles["symbol"] = [place]  # at Bybit
            roles["quantity"].remove(place)
    return roles


def _are_statuses(cells: list[str]) -> bool:
    return any(map(_SURELY_FILLED.fullmatch, cells)) and 2 * len(cells) < 3 * sum(
        len(cell) < 30 and bool(FILLED.search(cell) or NOT_FILLED.search(cell)) for cell in cells
    )
