"""What is due for a unit, judged from the historian and the results, never from the clock."""

import zlib
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sqlalchemy import Connection, exists, func, select

from boilerfault.database.bulk import read_frame
from boilerfault.errors import InputError
from boilerfault.fleet import DAY, Unit
from boilerfault.jobs import readings
from boilerfault.jobs.site import Site
from boilerfault.results import catalogue, models, schema
from boilerfault.results.schema import scores

FIRST_RUN = 7 * DAY
FIRST_WINDOW = 14 * DAY

Range = tuple[pd.Timestamp, pd.Timestamp]


def scored_span(connection: Connection, unit: Unit) -> Range | None:
    own = scores.c.unit == unit.name
    ends = (select(end(scores.c.time)).where(own).scalar_subquery() for end in (func.min, func.max))
    first, last = connection.execute(select(*ends)).one()
    return (first, last + unit.step) if first else None


def due_range(site: Site, unit: Unit, end: pd.Timestamp) -> Range:
    """The rows before `end` that are unscored, or have changed within the look-back.

    It stops a day after the last sample. A unit's first run takes its last week.
    """
    span = site.span(unit, end)
    if span is None:
        raise InputError(f"The historian has no data for unit {unit.name!r} before {end:%Y-%m-%d %H:%M} UTC.")
    first_sample, last_sample = span
    end = min(end, last_sample + DAY)
    with site.results.read() as connection:
        scored, heard = scored_span(connection, unit), catalogue.last_data_at(connection, unit.name)
    if scored is None:
        start = max(last_sample - FIRST_RUN, first_sample + min(unit.normal_window, FIRST_WINDOW))
        return min(start, last_sample - DAY).floor(min(unit.refit_every, DAY)), end
    until = min(scored[1], end)
    # A quiet historian may yet deliver its backlog, so the look-back counts from the last sample seen.
    since = min(max(min(until, heard or until) - unit.lookback, scored[0]), until)
    return _first_outdated(site, unit, since, until), end


def within_data(site: Site, unit: Unit, start: pd.Timestamp, end: pd.Timestamp) -> Range:
    """A range cut to the unit's first sample and the day after its last. It may come out empty."""
    span = site.span(unit)
    if span is None:
        raise InputError(f"The historian has no data for unit {unit.name!r}.")
    return max(start, span[0].floor(unit.step)), min(end, span[1] + DAY)


def first_due_night(site: Site, unit: Unit, start: pd.Timestamp, end: pd.Timestamp) -> pd.Timestamp:
    """The night after the last finished one. Retraining comes last, so its record marks a night as done."""
    with site.results.read() as connection:
        finished = models.latest(connection, unit.name, "risk", schema.models.c.valid_from <= end)
        scored = scored_span(connection, unit)
    if finished is None:
        return min(start, scored[0]) if scored else start
    night = _next_night(site, unit, finished.valid_from)
    # Whoever has just filled in the fault log should not have to wait a night to see it used.
    return finished.valid_from if night > end and _log_changed(site, unit, finished.valid_from) else night


def nights_of(site: Site, unit: Unit, start: pd.Timestamp, end: pd.Timestamp) -> Iterator[pd.Timestamp]:
    """The refit times from `start` to `end`, and the one before them if it was never run.

    Each depends on how the one before it went, so run it before asking for the next.
    """
    night = start.floor(_interval(site, unit, start.floor(DAY) - unit.step))
    fitted = schema.models.c.valid_from
    with site.results.read() as connection:
        finished = models.latest(connection, unit.name, "risk", fitted >= night, fitted < start)
    if finished:
        night = _next_night(site, unit, finished.valid_from)
    while night <= end:
        yield night
        night = _next_night(site, unit, night)


def _log_changed(site: Site, unit: Unit, night: pd.Timestamp) -> bool:
    """Whether a fault that `night` learns from was entered or removed after it was run."""
    log, names = schema.faults.c, [each.name for each in (unit, *site.fleet.peers(unit))]
    retrained = select(func.max(schema.runs.c.finished_at)).filter_by(
        unit=unit.name, job="retrain", range_end=night, status="ok"
    )
    changed = func.coalesce(log.removed_at, log.entered_at) > retrained.scalar_subquery()
    with site.results.read() as connection:
        return bool(connection.scalar(select(exists().where(log.unit.in_(names), log.time < night, changed))))


def _next_night(site: Site, unit: Unit, after: pd.Timestamp) -> pd.Timestamp:
    interval = _interval(site, unit, after)
    return after.floor(interval) + interval


def _interval(site: Site, unit: Unit, at: pd.Timestamp) -> pd.Timedelta:
    """A unit that has no monitor tries each day, however long `refit_every` is."""
    if unit.refit_every <= DAY:
        return unit.refit_every
    with site.results.read() as connection:
        return unit.refit_every if models.monitor_at(connection, unit.name, at) else DAY


def _first_outdated(site: Site, unit: Unit, start: pd.Timestamp, end: pd.Timestamp) -> pd.Timestamp:
    if start == end:
        return end
    seen = readings.read(site, unit, start, end)
    query = select(*scores.c["time", "fingerprint"]).where(scores.c.unit == unit.name)
    with site.results.read() as connection:
        tenures = models.tenures(connection, unit.name, start, end)
        stored = read_frame(connection, query.where(scores.c.time.between(start, end))).set_index("time")
    now = np.concatenate([fingerprints(seen.between(each.start, each.end), each.model) for each in tenures])
    then = stored.fingerprint.reindex(seen.frame.index).to_numpy(float, na_value=np.nan)
    outdated = seen.frame.index[then != now]
    return outdated[0] if len(outdated) else end


def fingerprints(seen: readings.Readings, model: models.Model | None) -> np.ndarray:
    """A number for each row that changes when its values, its state or its model do."""
    seed = zlib.crc32(f"{model.checksum if model else ''}".encode())
    # Single precision hides the last bits, in which two databases' averages can differ.
    values = np.ascontiguousarray(np.nan_to_num(seen.frame.to_numpy(np.float32), nan=-np.inf) + 0.0)
    sums = (
        zlib.crc32(row, zlib.crc32(state.encode(), seed))
        for row, state in zip(values, seen.state, strict=True)
    )
    return np.fromiter(sums, np.int64, len(values)) >> 1
