"""The SQL templates and the prompt's examples on 6.5 million simulated minutes."""

from functools import partial
from typing import get_args

import psutil
from common import beside_resampling, load, simulated_minutes

from barb_notebook.agents.sql_route.prompts import worked_examples
from barb_notebook.sql.templates import Granularity, template


def main() -> None:
    market = load(simulated_minutes())
    examples = {name: text.split("```")[1][3:] for name, text in worked_examples(market.dataset).items()}
    runs = {
        "start DuckDB": partial(market.sql, "SELECT 1"),
        "hand over, sum": partial(market.sql, "SELECT sum(volume) FROM ohlcv_1min"),
        **{f"{name}, RTH": template(market.dataset, name, "RTH").run for name in get_args(Granularity)},
        "hourly, whole day": template(market.dataset, "hourly").run,
        **{name: partial(market.sql, sql) for name, sql in examples.items()},
    }
    print(beside_resampling(market, runs))
    held = sum(child.memory_info().rss for child in psutil.Process().children())
    print(f"DuckDB's process ends up holding {held / 1e6:,.0f} MB.")


if __name__ == "__main__":
    main()
