"""Whole jobs, from the input to the answer, beside the fastest peer. Every answer is checked against theirs.

The pattern names the files that supply the jobs: store, screens, loading, sql or backtests.
"""

import importlib
import re
import statistics
import tempfile
from pathlib import Path

from common import Job, command_line, medians_in_turns, milliseconds, seconds, table

AREAS = ("store", "screens", "loading", "sql", "backtests")
_SLOW_SECONDS = 2  # a job that takes anyone longer is run only twice, and the better time counts


def race(job: Job, quick: bool) -> tuple[list[str], float]:
    answers, runs = {}, {"Barb": job.barb} | job.peers
    firsts = {name: seconds(lambda n=name, run=run: answers.update({n: run()})) for name, run in runs.items()}
    for peer in job.peers:
        job.check(answers["Barb"], answers[peer])
    answers.clear()
    if max(firsts.values()) > _SLOW_SECONDS:
        theirs = {name: min(firsts[name], seconds(run)) for name, run in runs.items()}
    else:
        theirs = medians_in_turns(runs, 3 if quick or max(firsts.values()) > _SLOW_SECONDS / 4 else 9)
    ours, fastest = theirs.pop("Barb"), min(theirs, key=theirs.__getitem__)
    ratio, times = theirs[fastest] / ours, (firsts["Barb"], ours, theirs[fastest])
    return [job.name, *map(milliseconds, times), fastest, f"{ratio:.2f}"], ratio


def main() -> None:
    options, ratios = command_line(__doc__), []
    print(table(["job", "first (ms)", "Barb (ms)", "peer (ms)", "peer", "times as fast"], []), end="")
    for area in filter(re.compile(options.only).search, AREAS):
        with tempfile.TemporaryDirectory() as folder:
            for job in importlib.import_module(area).jobs(Path(folder), options.quick):
                row, ratio = race(job, options.quick)
                ratios.append(ratio)
                print(f"| {' | '.join(row)} |", flush=True)
    print(f"| geometric mean |  |  |  |  | {statistics.geometric_mean(ratios):.2f} |")


if __name__ == "__main__":
    main()
