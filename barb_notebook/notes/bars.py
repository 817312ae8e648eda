"""Notes on the bars that a result reads."""

CAUTIONS = {
    "bars_chosen": "This reads the {read}, which cover more of the question than the {usual}.",
    "dates_in_other_bars": "The {read} leave out {count:# trading date} of the {others}. {advice}",
    "simulated": "{symbol} is simulated: these are not market prices.",
    "borrowed_bars": "{symbol} has no bars of its own, so these are {lender}'s prices and volumes, with "
    "{symbol}'s point value and costs.",
    "split_session": "The trading date changes at {time}, inside {hours}, so each date holds the end of one "
    "such window and the start of the next.",
    "empty_period": "The period has no bars in this session.",
    "missing_dates": "The data lacks {count:# trading date} here: {dates}.",
    "holes": "The data has no bars on {holes}, when the market usually trades.",
    "incomplete": "The data has {faults} here, which rows, totals and extremes take as they are. The notes "
    "give the dates.",
    "incomplete.averaged": "The data has {faults} here. Averages leave out {count:# row} for that, and rows, "
    "totals and extremes leave out none. The notes give the dates.",
    "bad_prices": "These bars include prices that cannot have traded: {where}.",
    "doubtful_jump": "There may be a {kind} on {dates}, which is left in the prices. To settle "
    'it, write {date} = {size:g} or {date} = false under [{section}."{symbol}"] in barb.toml.',
    "period_before_data": "The period starts before the data, which begins on {first_day}.",
    "period_before_data.both": "The period starts before the data and runs past it: there are bars from "
    "{first_day} to {last_day}.",
    "period_past_data": "The period runs past the data, which ends on {last_day}.",
    "first_partial": "The first {whole} is partial: the data begins on {begins}.",
    "last_bar_unfinished": "The last bar is unfinished: the data ends on {ends}.",
    "last_date_unfinished": "The last trading date is unfinished: the data ends on {ends}.",
}

DETAILS = {
    "settlement_bars": "These are the loaded daily settlement bars. Name a session to build bars from the "
    "minutes.",
}
