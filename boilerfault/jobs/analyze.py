"""The jobs for one export: a single monitor from the rows that the user calls normal."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from boilerfault.database.connect import connect
from boilerfault.errors import InputError
from boilerfault.fleet import DAY, Unit, parse_duration, spell_duration
from boilerfault.historian.bundled import Loaded
from boilerfault.historian.reader import SILENT_STEPS, Historian
from boilerfault.isolation.roles import suggest_roles
from boilerfault.jobs.load import Survey
from boilerfault.jobs.refit import refit
from boilerfault.jobs.risk import retrain, score_risk
from boilerfault.jobs.run import watch
from boilerfault.jobs.site import Site
from boilerfault.results import faults
from boilerfault.results.models import Model
from boilerfault.signals.totalisers import find_totalisers

MOST_VALUES = 100_000_000
SURVEYED_ROWS = 10_000


def settings_for(
    name: str,
    historian_url: str,
    loaded: Loaded,
    survey: Survey,
    normal_until: pd.Timestamp,
    chosen: dict[str, Any],
) -> dict[str, Any]:
    """A unit's settings as its export suggests them, under those that the user has `chosen`."""
    first, last = loaded.first, loaded.last
    if first is None or last is None or not first < normal_until <= last:
        raise InputError(
            f"--normal-until must leave rows on both sides, but it is {normal_until:%Y-%m-%d %H:%M} and "
            f"the file runs from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} UTC."
        )
    sampled, scanned = survey.sampling()
    step = parse_duration(chosen["step"]) if "step" in chosen else sampled
    historian = Historian(connect(historian_url, read_only=True))
    tags = historian.tags(name)
    if (last - first) / step * max(len(tags), 30) > MOST_VALUES:
        historian.engine.dispose()
        raise InputError(
            f"From {first:%Y-%m-%d} to {last:%Y-%m-%d}, {len(tags)} tags at {spell_duration(step)} are more "
            "than `analyze` takes. Give a longer --step, or correct the file if it has a stray date."
        )
    # A scanned tag with no sample is missing, jitter aside; one logged on change is steady.
    hold = max(1.5 * sampled, step) if scanned else max(Unit.model_fields["hold"].default, 4 * step)
    silence = max(SILENT_STEPS * step, 1.5 * survey.usual_silence())
    window = (normal_until - first).ceil(DAY) + DAY
    recent = max(first, normal_until - SURVEYED_ROWS * step)
    frame = historian.read(name, list(tags.index), recent, normal_until, step, hold, silence)
    historian.engine.dispose()
    durations = {"step": step, "hold": hold, "silence": silence, "normal_window": window}
    durations["stale_after"] = max(DAY, 4 * step)
    found = {
        "totalisers": find_totalisers(frame),
        "roles": suggest_roles(tags.description.fillna(tags.index.to_series()).to_dict()),
    }
    return chosen | {key: spell_duration(value) for key, value in durations.items()} | found


def analyze(
    site: Site, unit: Unit, normal_until: pd.Timestamp, progress: Callable[[float], None]
) -> tuple[Model, pd.Timestamp]:
    """Returns the monitor, and the end of what it scored.

    Risk is trained again halfway and at the last row, if faults came in between.
    """
    span = site.span(unit)
    monitor = refit(
        site, unit, normal_until, force=True, since=min(span[0], normal_until) if span else normal_until
    )
    if monitor.status != "accepted":
        running = (
            f", once {unit.load_tag} has been above {unit.running_above:g} for {spell_duration(unit.settle)}"
            if unit.load_tag
            else ""
        )
        raise InputError(f"{monitor.reason} The window is the rows before --normal-until{running}.")
    if span is None or span[1] < normal_until:
        raise InputError("The file has no good sample after --normal-until. Choose an earlier time.")
    end = span[1].ceil(unit.step) + unit.step
    retrain(site, unit, normal_until)
    progress(0.2)
    watch(site, unit, normal_until, end)
    progress(0.7)
    with site.results.read() as connection:
        logged = faults.logged(connection, [unit.name]).time
    trained = normal_until
    for at in ((normal_until + (end - normal_until) / 2).floor(unit.step), end - unit.step):
        if logged.between(trained, at, inclusive="left").any():
            retrain(site, unit, at)
            score_risk(site, unit, at, end)
            trained = at
    return monitor, end
