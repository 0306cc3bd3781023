"""The jobs in order, for one unit. The command line, the demo and Airflow all come through here."""

import logging
from collections.abc import Callable
from itertools import pairwise

import pandas as pd

from boilerfault.fleet import DAY, Unit
from boilerfault.jobs import readings
from boilerfault.jobs.detect import detect
from boilerfault.jobs.due import Range, due_range, first_due_night, nights_of, scored_span, within_data
from boilerfault.jobs.isolate import isolate, unexplained
from boilerfault.jobs.refit import refit
from boilerfault.jobs.risk import retrain, score_risk
from boilerfault.jobs.site import Site
from boilerfault.jobs.stored import UnusableModelError
from boilerfault.results import journal

ROWS_AT_ONCE = 10_000

log = logging.getLogger("boilerfault")


def watch(site: Site, unit: Unit, start: pd.Timestamp | None, end: pd.Timestamp) -> None:
    """The hourly work: detect, isolate where needed, and score risk, with the models already stored.

    Without `start`, it takes up from the last scored row, and rescores what came late within the look-back.
    """
    if start is None:
        start, end = _range(site, unit, None, end)
    _watch(site, unit, start, end)
    _follow_through(site, unit)


def run(
    site: Site,
    unit: Unit,
    start: pd.Timestamp | None,
    end: pd.Timestamp,
    progress: Callable[[float], None] = lambda fraction: None,
) -> None:
    """The nightly work: `watch`, with a refit and a retraining at each of the range's midnights (UTC).

    Without `start`, it does whatever is due, missed nights included.
    """
    resumes = start is None
    cursor, end = _range(site, unit, start, end)
    if resumes:
        start = first_due_night(site, unit, cursor, end)
    elif cursor < end:
        start = cursor
        readings.forget(site.results, unit.name, start, end)
    else:
        return
    refitted = False
    for night in nights_of(site, unit, start, end):
        if cursor < night:
            _watch(site, unit, cursor, night)
        _mending(site, unit, refit, night)
        _mending(site, unit, retrain, night)
        cursor, refitted = max(start, night), True
        progress((cursor - start) / (end - start + DAY))
    with site.results.read() as connection:
        scored = scored_span(connection, unit)
    # An hourly run that went ahead of tonight's models has scored its rows with the old ones.
    watch(site, unit, cursor, max(end, scored[1]) if resumes and refitted and scored else end)
    progress(1.0)


def _watch(site: Site, unit: Unit, start: pd.Timestamp, end: pd.Timestamp) -> None:
    piece = max((ROWS_AT_ONCE * unit.step).floor(DAY), DAY)
    edges = [start, *pd.date_range(start.floor(DAY) + piece, end, freq=piece), end]
    for first, last in pairwise(edges):
        if first < min(last, end):
            _mending(site, unit, detect, first, last)
    with site.results.read() as connection:
        due = unexplained(connection, unit, end)
    if due:
        _mending(site, unit, isolate, start, end)
    if start < end:
        _mending(site, unit, score_risk, start, end)


def _follow_through(site: Site, unit: Unit) -> None:
    """If a rerun has changed how a day ends, watch the next again, until the episodes are as they were."""
    while True:
        with site.results.read() as connection:
            day, scored = journal.first_broken_day(connection, unit.name), scored_span(connection, unit)
        if day is None or scored is None or day >= scored[1]:
            return
        _watch(site, unit, day, min(day + DAY, scored[1]))


def _range(site: Site, unit: Unit, start: pd.Timestamp | None, end: pd.Timestamp) -> Range:
    with site.results.job("detect", unit.name, end, end):  # so that a unit with no data says so in bi_runs
        return due_range(site, unit, end) if start is None else within_data(site, unit, start, end)


def _mending(site: Site, unit: Unit, job: Callable[..., object], *times: pd.Timestamp) -> None:
    """Run a job. If it meets a model that cannot be used, fit that model again and retry."""
    mended = set()
    while True:
        try:
            job(site, unit, *times)
            return
        except UnusableModelError as error:
            model = error.model
            if model.model_id in mended:
                raise
            mended.add(model.model_id)
            log.warning("%s", error)
            fit = refit if model.kind == "monitor" else retrain
            fit(site, site.fleet.unit(model.unit), model.valid_from, force=True)
