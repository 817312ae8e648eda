"""Notes on a backtest, a sweep, or results taken together."""

CAUTIONS = {
    "ruin": "The account reached zero on {date}, and trading stopped. Use a smaller size, or more capital.",
    "undecided": "The {timeframe} bars do not show the order of their prices, and here it matters. So the "
    "total is a range, and other figures take the {order} order. Finer bars or wider levels narrow it.",
    "size_too_small": "{count:# order} dropped because size came to under one unit, against {trades:,} "
    "made. Those left are not a fair sample: add capital, or risk more.",
    "nothing_scaled_out": "scale_out took nothing off, because each share is under one whole unit. Set a "
    "larger size.",
    "high_leverage": "A position was worth {leverage:.1f} times the account. Margin and interest are not "
    "simulated, and a broker may not have lent that much.",
    "many_limits_touched": "On {touched:,} of {count:# trade} the market only touched the limit price. A "
    "real order might not have been filled there.",
    "few_trades": "Only {count:# trade}: under {least}, every figure is rough.",
    "no_signal": "No trades: {why}.",
    "no_signal_traded": "No trades: {label} was true on {count:# bar}, but none could be traded ({reasons}).",
    "met_bad_prices": "{trades} met {count:# bar} with an impossible price, such as {example}. Fills and "
    "excursions there cannot be trusted: mend the bars.",
    "met_holes": "{trades} met a gap in the data ({dates}), where the bars stop though the market had not "
    "closed. The true exit is not known: mend the bars.",
    "exit_on_last_bar": "exit came true on the date's last bar, so {trades} left at the next date's open "
    "({dates}). Holding on {effect}. To leave at the close, add flat_at_close or 'exit_order: close'.",
    "price_as_distance": "{field} is over half the entry price. It is a distance from the entry, not a "
    "price: write {instead}.",
    "distance_as_price": "{field} is under half the entry price. It is a price, not a distance: write "
    "{instead}.",
    "own_columns": "The strategy reads your own {columns}, which could not be checked for look-ahead. Be "
    "sure that each value was known when its bar closed.",
    "points_only": "Barb does not know what a point of {symbol} is worth, so there are no money figures and "
    "no usual fee. Define it in barb.toml.",
    "no_exit": "The strategy has no exit, so its first trade is held to the end.",
    "no_pick": "No combination made {enough}.",
    "hindsight": "The best of {count:# combination} is picked in hindsight, so its figures overstate what "
    "to expect. Add holdout or walk_forward to test the pick on dates that it has not seen.",
    "holdout_not_last": "The pick used dates later than the holdout, which no trader could have done. Hold "
    "out the last dates instead.",
    "periods_left_out": "{count:# test period} left out: no combination made {enough} in training.",
    "calmer_past": "The last year's daily results swung {times:.1f} times as widely as those drawn from, so "
    "today's risk is greater. Choose a later period, or a size that follows the account.",
    "other_dates.combined": "These cover different dates, and share {shared:,} of the {count:,}. To see how "
    "they do together, give them one period.",
    "stakes": "With no size, an account of {stake:,.0f} goes into each trade of {names:list}, and compounds.",
}

DETAILS = {
    "named_result": "{name} is {context}.",
    "edge_bar": "A {timeframe} bar that crosses the period's edge is not traded.",
    "null_entry": "entry is null on {count:# bar}, where it gives no signal.",
    "signals_untraded": "{fate} {count:# signal}: {reason}.",
    "stops_gapped": "The market opened beyond the stop on {count:# trade}. Those fills cost {cost} points "
    "more than the stops, and at worst {worst}.",
    "unwatched_stops": "Stops are not watched outside the {sessions} session, and {trades} stayed open past "
    "its close. For a stop that works all night, leave the session out.",
    "fills_at_close": "A fill at the signal bar's own close assumes acting just before it, when the signal "
    "is not yet certain.",
    "fills_at_open": "A fill at the signal bar's own open assumes acting the moment that it is known.",
    "open_at_end": "The figures count {count:# trade} still open at the end, at the last price.",
    "daily_history_unused": "Backtests read the {timeframe} bars, which cover {first_day} to {last_day}. "
    "The longer daily history is not used.",
    "back_adjusted.scaled": "Earlier prices are scaled for later events, so percentages hold, but prices "
    "and points differ from those that traded.",
    "back_adjusted.rolls": "Prices are back-adjusted for later rolls, so price levels and percentages of "
    "them differ from those that traded.",
    "best_at_edge": "The best row is at the edge of the values tried for {names}.",
}
