"""The backtest's page: what the nightly job would have said, beside what happened."""

from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import pandas as pd
from sqlalchemy import select

from boilerfault.report.rendering import render, script
from boilerfault.report.unit import read_story
from boilerfault.results import schema
from boilerfault.results.store import Results

POINTS = 70_000


def write_backtest(
    results: Results,
    file: BinaryIO,
    tests: Sequence[Any],
    headlines: Mapping[str, str],
    totals: Mapping[str, str],
    span: pd.Timedelta,
) -> None:
    """`tests` has each unit's `jobs.backtest.Backtest`. `headlines` are by unit, with the fleet's under "".

    If faults are logged, `totals` has a sentence on how each kind of alert did against them.
    """
    with results.read() as connection:
        units = {row.unit: row for row in connection.execute(select(schema.units))}
        points = min(POINTS // len(tests), 6000)
        stories = {test.unit: read_story(connection, units[test.unit], span, points) for test in tests}
    page = render(
        "backtest.html",
        tests=tests,
        headlines=headlines,
        totals=totals,
        units=units,
        stories=stories,
        script=script(),
    )
    file.write(page.encode())
