"""Refit: a new monitor from the unit's normal window, in force from that night on."""

from dataclasses import replace

import pandas as pd

from boilerfault.archive import FORMAT_VERSION, DamagedModelError
from boilerfault.compiled import one_blas_thread
from boilerfault.errors import InputError
from boilerfault.fleet import DAY, Unit
from boilerfault.jobs import readings, state
from boilerfault.jobs.site import Site
from boilerfault.jobs.stored import load
from boilerfault.monitor import Monitor
from boilerfault.monitor.learning import Refit
from boilerfault.monitor.model import Model as Fitted
from boilerfault.monitor.samples import Samples
from boilerfault.results import models, schema
from boilerfault.results.models import Model

OUTDATED = "Alarms compare with the unit as it was, until its new baseline can be fitted."


@one_blas_thread()
def refit(
    site: Site, unit: Unit, at: pd.Timestamp, *, force: bool = False, since: pd.Timestamp | None = None
) -> Model:
    """Fit a monitor on rows from before `at`, to be in force from then, and record the outcome.

    `force` fits on however few rows, and replaces even a pinned monitor. With `since`, every row from
    then on is known to be normal.
    """
    with site.results.job("refit", unit.name, at - unit.normal_window, at) as job:
        settings, span, day = state.settings_of(site, unit), site.span(unit, at), at.floor(DAY)

        def read(start: int, end: int) -> Samples:
            seen = readings.history(site, unit, state.warm_from(unit, state.moment(start)), state.moment(end))
            return state.rows_of(unit, seen).read(start, end)

        with job.read() as connection:
            stored = models.latest(
                connection,
                unit.name,
                "monitor",
                schema.models.c.valid_from == at,
                schema.models.c.status == "accepted",
            )
            if stored and stored.checksum and not force and models.was_pinned(connection, stored):
                return stored
            current = models.monitor_at(connection, unit.name, at - pd.Timedelta(microseconds=1))
            pinned = models.pinned_at(connection, unit.name, at)
            entries, known = (
                state.entries_of(site, connection, unit, at),
                state.episodes_before(connection, unit, day),
            )
            lessons = state.read_lessons(site, connection, unit, at - unit.normal_window, day)
        night = Refit(settings, at.value, lessons, known, entries, read)
        migrating = force and stored is not None and stored.format_version < FORMAT_VERSION
        try:
            if stored and stored.window_start and stored.window_end and migrating:
                fitted = night.fit_all(stored.window_start.value, (stored.window_end + unit.step).value)
            elif since is not None:
                fitted = night.fit_all(since.value, at.value)
            else:
                fitted = night.fit((span[0] if span else at).value, force)
            model, payload = _record(unit, at, fitted), Monitor.of(fitted).to_bytes()
        except InputError as error:
            outdated = (
                entries.baseline
                and current
                and pd.Timestamp(current.window_start).value < entries.baseline[0]
            )
            model, payload = (
                Model(
                    unit.name, "monitor", at, "not fitted", str(error), advice=OUTDATED if outdated else None
                ),
                None,
            )
        if stored and migrating and payload is None:
            model, payload = _from_its_own_rows(site, unit, stored) or (model, payload)
        if pinned:
            model = replace(model, reason=f"{model.reason} The pinned monitor {pinned} stays in force.")
        # A quiet historian may yet deliver its backlog, so only days past the look-back are kept.
        settled = (span[1] + unit.step - unit.lookback if span else at).value // DAY.value
        with job.commit(model.reason) as connection:
            models.save(connection, model, payload)
            state.save_lessons(
                site, connection, unit, {day: each for day, each in night.new.items() if day < settled}
            )
    return model


def _record(unit: Unit, at: pd.Timestamp, fitted: Fitted) -> Model:
    first, last = map(state.moment, fitted.normal.times[[0, -1]])
    window = {"window_start": first, "window_end": last, "window_rows": fitted.normal.rows}
    return Model(
        unit.name, "monitor", at, "accepted", fitted.summary(), details={"shaping": unit.shaping}, **window
    )


def _from_its_own_rows(site: Site, unit: Unit, stored: Model) -> tuple[Model, bytes] | None:
    """For a monitor of format 1 whose window the historian no longer holds."""
    if stored.details.get("shaping") != unit.shaping:
        return None
    try:
        with site.results.read() as connection:
            monitor = load(connection, stored, Monitor.from_bytes)
    except DamagedModelError:
        return None
    return _record(unit, stored.valid_from, monitor.model), monitor.to_bytes()
