"""One query or backtest over many stored symbols."""
