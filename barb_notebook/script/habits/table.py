"""Every habit that is known, as what people write and what Barb Script has for it."""

import re
from typing import Any, NamedTuple

from barb_notebook.instruments.clock import DAY_NAMES, MONTH_NAMES


class Habit(NamedTuple):
    written: str
    barb: Any  # text, or for a mark a function of its match
    remark: str = ""


def _renamed(names: str) -> list[Habit]:
    """`old>new` is a function that takes the same arguments under another name."""
    pairs = (entry.partition(">") for entry in names.split())
    return [Habit(f"{old}(ALL)", f"{new}(ALL)", f"Did you mean '{new}'?") for old, _, new in pairs]


def _table(text: str) -> list[Habit]:
    return [Habit(*(part.strip() for part in line.split(" :: "))) for line in text.strip().splitlines()]


def _clock(hour: str, minute: str, half: str = "") -> str:
    return f"'{int(hour) % 12 + 12 * (half.lower() == 'p') if half else int(hour):02}:{minute}'"


def _case(match: re.Match[str]) -> str:
    arms = re.findall(r"(?i)\bwhen\b(.+?)\bthen\b(.+?)(?=\bwhen\b|$)", match[1])
    return "".join(f"__if({test}, {value}, " for test, value in arms) + (match[2] or "null") + ")" * len(arms)


_VALUE = r"(?<![\w.$])[\w.$]++(?:\((?:[^()]|\([^()]*\))*\))?|\0[0-9]+\0"
_CALL = r"\b(\w++)\s*\(((?:[^()]|\([^()]*\))*)\)"
_IN_ORDER = r"order\s+by\s+(?:date|trading_date|timestamp)(?:\s+asc)?"
_ROWS = rf"(?i){_CALL}\s*over\s*\(\s*{_IN_ORDER}\s+rows\s+(?:between\s+)?"
_ENDS = r"\s*(?:$|[,)]|and\b|or\b)"
_QUOTES = "Put a clock time in quotes."
_MULTIPLES = {"k": 1e3, "m": 1e6, "b": 1e9}
_TO_HERE = r"\s+preceding(?:\s+and\s+current\s+row)?\s*\)"

# Regular expressions, for what is not even shaped like an expression. Quoted text is \0, a number and \0.
MARKS = [
    Habit(r"^\s*(?:\w+\s*:)?=(?!=)", ""),
    Habit(r"=>|≥", ">="),
    Habit(r"=<|≤", "<="),
    Habit(r"<>|!==|≠", "!="),
    Habit(r"===", "=="),
    Habit(r"&&?", " and ", "Write 'and'."),
    Habit(r"\|\|?", " or ", "Write 'or'."),
    Habit(r"!(?!=)", " not "),
    Habit(r"\^", "**"),
    Habit(r";\s*$", ""),
    Habit(r";", ","),
    Habit(r"\$(?=[0-9])", ""),
    Habit(r"\{\s*([^\W\d]\w*)\s*\}", r"$\1", "A notebook variable is written with $."),
    Habit(r"@([^\W\d]\w*)", r"$\1", "A notebook variable is written with $."),
    Habit(r"(?i)(^|[(,])\s*(and|or)\s*\(", r"\1__\2("),
    Habit(r"(?i)\bcount\s*\(\s*[*1]\s*\)", "count()"),
    Habit(r"(?i)\bcount\(\)\s*filter\s*\(\s*where\b", "sum("),
    Habit(r"(?i)\bis\s+(not\s+)?null\b", r"is \1None"),
    Habit(r"(?i)\bextract\s*\(\s*(\w+)\s+from\s+\w+\s*\)", r"__extract(\1)"),
    Habit(r"(?i)\b(?:date|time)\s+(?=\0)", ""),
    Habit(rf"{_ROWS}([0-9]+){_TO_HERE}", lambda m: f"__window_{m[1]}({m[2]}, {int(m[3]) + 1})"),
    Habit(rf"{_ROWS}unbounded{_TO_HERE}", r"cum\1(\2)"),
    Habit(rf"(?i)\b(?=lag|lead){_CALL}\s*over\s*\(\s*{_IN_ORDER}\s*\)", r"\1(\2)"),
    Habit(rf"(?i){_CALL}\s*over\s*\(\s*{_IN_ORDER}\s*\)", r"cum\1(\2)"),
    Habit(rf"(?i){_CALL}\s*over\s*\(\s*partition\s+by\s+({_VALUE})\s*\)", r"\1(\2, by=\3)"),
    Habit(
        r"(?i)(?<![\w'])([0-9]{1,2}):([0-5][0-9])\s*([ap])m\b", lambda m: _clock(m[1], m[2], m[3]), _QUOTES
    ),
    Habit(r"(?<=\()[0-9]{2}:[0-9]{2}-[0-9]{2}:[0-9]{2}(?=[,)])", r"'\g<0>'", _QUOTES),
    Habit(r"(?<![\w'?-])(?<!\? )([0-2]?[0-9]):([0-5][0-9])(?::00)?\b", lambda m: _clock(m[1], m[2]), _QUOTES),
    Habit(r"\b(?:19|20)[0-9]{2}-[0-9]{2}-[0-9]{2}\b", r"'\g<0>'", r"Put a date in quotes, as in '\g<0>'."),
    Habit(r"(?<![\w.'])0([0-9])([0-5][0-9])\b(?<!,0..)", lambda m: _clock(m[1], m[2]), _QUOTES),
    Habit(r"(?<![\w.'])([0-9]+[mh])\b", r"'\1'", "Put a length of time in quotes."),
    Habit(
        r"(?<![\w.'])([0-9]*\.?[0-9]+)([kKMB])\b", lambda m: f"{float(m[1]) * _MULTIPLES[m[2].lower()]:.15g}"
    ),
    Habit(r"(?<![\w.'])([0-9]*\.?[0-9]+) ?(?=[^\W\d]\w*\()(?!and|or|in|not)", r"\1 * "),
    Habit(r"(?<![\w.])([0-9]*\.?[0-9]+)\s*%(?!\s*(?!and\b|or\b)[\w(.$])", r"__percent(\1)"),
    Habit(rf"(?i)({_VALUE})\s+not\s+between\s+(\S+)\s+and\s+({_VALUE}|\S+)", r"not (\2 <= \1 <= \3)"),
    Habit(rf"(?i)({_VALUE})\s+between\s+(\S+)\s+and\s+({_VALUE}|\S+)", r"(\2 <= \1 <= \3)"),
    Habit(r"(?i)\bcase\s+(when\b.+?)(?:\belse\b(.+?))?\bend\b", _case),
    Habit(rf"(?i)({_VALUE})\s+cross(?:es)?\s+(?:above|over)\s+({_VALUE})(?={_ENDS})", r"crossover(\1, \2)"),
    Habit(rf"(?i)({_VALUE})\s+cross(?:es)?\s+(?:below|under)\s+({_VALUE})(?={_ENDS})", r"crossunder(\1, \2)"),
    Habit(r"(?i)\s(?:is\s+)?above\s", " > "),
    Habit(r"(?i)\s(?:is\s+)?below\s", " < "),
    Habit(rf"(?i)({_VALUE})(\s*[<>]=?\s*-?(?:{_VALUE})\s+(?:and|or))\s*(?=[<>])", r"\1\2 \1 "),
    Habit(r"(?i)\bin\s+([0-9\0]+(?:\s*,\s*[0-9\0]+)+)\s*$", r"in [\1]", "A list goes in brackets."),
]
# Tried only if the rest is not enough, because macd(close, 12,100) has such a comma too.
THOUSANDS = Habit(
    r"(?<![\w.])[0-9]{1,3}(?:,[0-9]{3})+\b", lambda m: m[0].replace(",", ""), "A number has no commas."
)

_POPULATION = "Pine's deviation is the population's, and rolling_std() is the sample's."
_BACK = "That is taken as the bar before. next(col, n) reads a later bar."
_FROM_SUNDAY = "Pine and Excel count Sunday as 1, and dayofweek() counts Monday as 0."
_DATE_PARTS = {name: name for name in ("year", "quarter", "month", "dayofweek", "hour", "minute")}
_DATE_PARTS |= {"day": "day_of_month", "weekday": "dayofweek", "day_of_week": "dayofweek"}
_AGGREGATES = ("mean", "median", "sum", "min", "max", "std")
_RUNNING = ("cumsum", "cummax", "cummin")
WINDOWS = {
    "mean": "sma",
    "avg": "sma",
    "average": "sma",
    **{name: f"rolling_{name}" for name in _AGGREGATES[1:]},
}

# Shapes of expression. X, Y, Z and N stand for any part, and ALL for a call's arguments. The first match
# wins, whatever the letter case. A call that none matches is tried again without its library's name.
# Names with two underscores stand for what `spelling` and `rewriting` have recognised.
SHAPES = [
    # A strategy's state. Advice is checked, so each is given only where its Barb Script name can be read.
    *_table("""
        strategy.position_size :: position
        strategy.position_avg_price :: entry_price
        strategy.equity :: equity
        strategy.opentrades == 0 :: position == 0
        strategy.opentrades > 0 :: position != 0
        strategy.opentrades != 0 :: position != 0
    """),
    *_table(f"""
        X.iloc[-1] :: last(X)
        X.iloc[0] :: first(X)
        X[0] :: X
        X[-N] :: prev(X, N) :: {_BACK}
        X[N] :: prev(X, N) :: prev(col, n) is an earlier bar's value.
        bar_index :: cumsum(1) - 1 :: This counts from the period's first bar.
        barstate.isconfirmed :: true
        dayofmonth :: day_of_month()
        weekofyear :: week()
        ta.tr(True) :: tr()
        ta.pivothigh(high, X, Y) :: pivothigh(X, Y)
        ta.pivotlow(low, X, Y) :: pivotlow(X, Y)
        hl2 :: midpoint()
        hlc3 :: typical_price()
        ohlc4 :: (open + high + low + close) / 4
        hlcc4 :: (high + low + 2 * close) / 4
        na :: null
        nan :: null
        None :: null
        na(X) :: is_null(X)
        nz(X) :: coalesce(X, 0)
        ta.tr :: tr()
        ta.obv :: obv()
        ta.accdist :: ad_line()
        ta.vwap :: vwap()
        ta.vwap(hlc3) :: vwap()
        ta.vwma(close, N) :: vwma(N)
        ta.cci(hlc3, N) :: cci(N)
        ta.mfi(hlc3, N) :: mfi(N)
        ta.stoch(close, high, low, N) :: stoch_k(N)
        ta.supertrend(X, N) :: supertrend(N, X) :: The length comes first.
        ta.sar(X, X, Y) :: sar(X, Y)
        ta.macd(X, Y, Z, N) :: macd(X, Y, Z) :: macd_signal() and macd_hist() are the other two lines.
        ta.bb(X, N, Y) :: bbands_upper(X, N, Y) :: bbands_middle() and bbands_lower() are the other two lines.
        ta.dmi(X, Y) :: adx(X, Y) :: plus_di() and minus_di() are the other two lines.
        ta.median(X, N) :: rolling_median(X, N)
        ta.correlation(X, Y, N) :: rolling_corr(X, Y, N)
        ta.max(X) :: cummax(X)
        ta.min(X) :: cummin(X)
        math.sum(X, N) :: rolling_sum(X, N)
        math.avg(X, Y) :: (X + Y) / 2
        stdev(X, N) :: rolling_std(X, N) * sqrt((N - 1) / N) :: {_POPULATION}
        highest(N) :: rolling_max(high, N)
        lowest(N) :: rolling_min(low, N)
        cross(X, Y) :: crossover(X, Y) or crossunder(X, Y)
        pow(X, Y) :: X ** Y
        power(X, Y) :: X ** Y
        ceil(X) :: -floor(-X)
        nullif(X, Y) :: if(X == Y, null, X)
        X is None :: is_null(X)
        X is not None :: not is_null(X)
        mod(X, Y) :: X % Y
        iferror(X, Y) :: coalesce(X, Y)
        countif(X) :: sum(X)
        count_if(X) :: sum(X)
        len(__rows(X)) :: sum(X)
        len(df) :: count()
        __rows(X) :: X
        __extract(dow) :: (dayofweek() + 1) % 7 :: SQL counts Sunday as 0, and dayofweek() Monday.
        __extract(isodow) :: dayofweek() + 1
        __extract(day) :: day_of_month()
        ~X :: not X
        X if Y else Z :: if(Y, X, Z)
        X.shift() :: prev(X)
        X.shift(-N) :: next(X, N)
        X.shift(N) :: prev(X, N)
        X.diff() :: change(X)
        X.diff(N) :: change(X, N)
        X.pct_change() :: change_pct(X) / 100
        X.pct_change(N) :: change_pct(X, N) / 100
        X.rolling(N).mean() :: sma(X, N)
        X.rolling(N).sum() :: rolling_sum(X, N)
        X.rolling(N).max() :: rolling_max(X, N)
        X.rolling(N).min() :: rolling_min(X, N)
        X.rolling(N).std() :: rolling_std(X, N)
        X.rolling(N).median() :: rolling_median(X, N)
        X.rolling(N).corr(Y) :: rolling_corr(X, Y, N)
        X.ewm(span=N, adjust=False).mean() :: ema(X, N, seed='first')
        X.ewm(span=N).mean() :: ema(X, N, seed='first') :: That is adjust=False, so the first values differ.
        X.expanding().max() :: cummax(X)
        X.expanding().min() :: cummin(X)
        X.rank(pct=True) :: rank(X)
        X.quantile(N) :: percentile(X, N)
        X.corr(Y) :: correlation(X, Y)
        X.round(N) :: round(X, N)
        X.fillna(Y) :: coalesce(X, Y)
        X.isna() :: is_null(X)
        X.isnull() :: is_null(X)
        X.notna() :: not is_null(X)
        X.notnull() :: not is_null(X)
        X.isin(Y) :: X in Y
        X.between(Y, Z) :: Y <= X <= Z
        X.clip(Y, Z) :: least(greatest(X, Y), Z)
        X.dt.day_name() :: dayname()
        X.index.day_name() :: dayname()
        np.nan :: null
        X.where(Y) :: if(Y, X, null)
        X.astype(int) :: +X
        X.index.time :: time()
        X.index.date :: date
    """),
    *(Habit(f"__kept(X, Y).{name}()", f"{name}(if(Y, X, null))") for name in _AGGREGATES),
    *(Habit(f"__grouped(X, Y).transform('{name}')", f"{name}(X, by=Y)") for name in _AGGREGATES),
    *(Habit(f"__grouped(X, Y).{name}()", f"{name}(X, by=Y)") for name in _RUNNING),
    *(Habit(f"X.{name}()", f"{name}(X)") for name in (*_AGGREGATES, *_RUNNING, "abs")),
    *(Habit(f"__window_{name}(X, N)", f"{window}(X, N)") for name, window in WINDOWS.items()),
    *(Habit(f"__extract({name})", f"{name}()") for name in ("year", "quarter", "month", "hour", "minute")),
    *(
        Habit(f"X.{holder}.{part}", f"{name}()")
        for holder in ("dt", "index")
        for part, name in _DATE_PARTS.items()
    ),
    *_renamed(
        "nz>coalesce ifnull>coalesce nvl>coalesce iif>if where>if isnan>is_null isblank>is_null ln>log"
    ),
    *_renamed("highest>rolling_max lowest>rolling_min barssince>bars_since cum>cumsum mom>momentum"),
    *_renamed("wpr>williams_r stoch>stoch_k maximum>greatest minimum>least shift>prev lag>prev lead>next"),
    *_renamed(
        "avg>mean average>mean stdev>std stddev>std correl>correlation corr>correlation quantile>percentile"
    ),
    *(
        Habit(f"{weekday} {test} {written}", f"dayname() {test} '{day}'", remark)
        for place, day in enumerate(DAY_NAMES)
        for test in ("==", "!=")
        for weekday, written, remark in (
            ("dayofweek", f"dayofweek.{day}", ""),
            ("dayofweek()", day, ""),
            *((weekday, (place + 1) % 7 + 1, _FROM_SUNDAY) for weekday in ("dayofweek", "weekday(date)")),
        )
    ),
    Habit("dayofweek == 0", "dayname() == 'Monday'"),
    *(
        Habit(f"{weekday} {test} N", f"(dayofweek() + 1) % 7 + 1 {test} N", _FROM_SUNDAY)
        for weekday in ("dayofweek", "weekday(date)")
        for test in ("<", "<=", ">", ">=", "==", "!=")
    ),
    *(Habit(f"dayofweek.{day}", str((place + 1) % 7 + 1)) for place, day in enumerate(DAY_NAMES)),
    Habit("weekday(date)", "(dayofweek() + 1) % 7 + 1", _FROM_SUNDAY),
    Habit("weekday()", "dayofweek()", "Did you mean 'dayofweek'?"),
    *(Habit(name, f"'{name}'", "Text goes in quotes.") for name in (*DAY_NAMES, *MONTH_NAMES)),
]

LIBRARIES = ("ta", "math", "np", "numpy", "talib")
# Other libraries' names for an argument.
ARGUMENTS = dict.fromkeys(("length", "len", "period", "periods", "window", "timeperiod"), "n")
ARGUMENTS |= {"source": "col", "src": "col"}
# Pine's names for a timeframe, where they are not a number of minutes.
TIMEFRAMES = {"d": "daily", "w": "weekly", "m": "monthly", "3m": "quarterly", "12m": "yearly"}
# Other names for a field, without spaces or underscores.
FIELD_NAMES = dict.fromkeys(("orderby", "sortby", "sortvalues"), "sort")
FIELD_NAMES |= dict.fromkeys(("timeframe", "interval", "resample", "tf"), "from")
FIELD_NAMES |= dict.fromkeys(("filter", "when", "condition"), "where")
FIELD_NAMES |= {"groupby": "group_by", "head": "limit", "top": "limit", "agg": "select", "assign": "map"}
# Regular expressions for the whole of a field's value.
SETTINGS = {
    "from": [
        *(
            Habit(rf"1? ?(?:{name[0]}|{unit}s?)", name)
            for name, unit in (("daily", "day"), ("weekly", "week"))
        ),
        Habit(r"([0-9]+)(?: ?min(?:ute)?s?)?", r"\1m"),
        Habit(r"([0-9]+) ?(?:hours?|hrs?)", r"\1h"),
        Habit("hourly", "1h"),
    ],
    "period": [
        Habit(r"([0-9-]+)(?:\s+(?:to|-)\s+|\.\.)([0-9-]+)", r"\1:\2"),
        Habit(r"([0-9]{4})-([0-9]{4})", r"\1:\2"),
        Habit(r"last ([0-9]+)(?: (?:trading )?days)?", r"last_\1"),
        Habit(r"last (week|month|year)", r"last_\1"),
    ],
    "session": [Habit(r"regular(?: hours)?", "RTH")],
    "sort": [Habit(r"-(\w+)", r"\1 desc"), Habit(r"(.+) (asc|desc)ending", r"\1 \2")],
}
