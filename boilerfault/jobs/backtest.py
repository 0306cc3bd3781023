"""Backtest: a unit's history replayed in memory, by the same nights and days as the jobs, and its score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import pandas as pd
from sqlalchemy import Connection, select

from boilerfault.database.bulk import read_frame, write_frame
from boilerfault.errors import InputError
from boilerfault.fleet import DAY, Unit
from boilerfault.jobs import readings, state
from boilerfault.jobs.detect import score_rows
from boilerfault.jobs.due import FIRST_WINDOW, Range
from boilerfault.jobs.explanation import Verdict
from boilerfault.jobs.risk import retrain, score_risk
from boilerfault.jobs.site import Site
from boilerfault.monitor.episodes import Episode
from boilerfault.monitor.learning import Entries
from boilerfault.monitor.model import Model
from boilerfault.monitor.replay import Replay
from boilerfault.results import episodes, faults, models, schema
from boilerfault.results.entries import Signature
from boilerfault.results.store import Results
from boilerfault.risk.events import EventScore, alert_periods, match_alerts, score_events
from boilerfault.risk.skill import FEWEST_FAULTS

USUAL_REPLAY = pd.Timedelta(days=90)
HOUR, MONTH = pd.Timedelta(hours=1), 30 * DAY


@dataclass(frozen=True)
class Record:
    """How one kind of alert did against one unit's fault log."""

    score: EventScore
    lead_hours: pd.Series  # by fault time; NaN where there was no warning
    false_alerts: pd.DataFrame  # started_at and ended_at


@dataclass(frozen=True)
class Backtest:
    unit: str
    judged: pd.Timedelta
    abnormal: pd.Timedelta
    """Of the judged time, how much lay in an episode that was not yet standing."""
    found: pd.DataFrame
    """The episodes: `started_at`, `standing_at`, `ended_at`, `peak_score` and `verdict`."""
    faults: pd.DataFrame
    episodes: Record
    risk: Record


def headline(tests: Sequence[Backtest]) -> str:
    judged, abnormal = (
        sum((getattr(test, name) for test in tests), pd.Timedelta(0)) for name in ("judged", "abnormal")
    )
    if not judged:
        return "Nothing could be judged."
    count = sum(len(test.found) for test in tests)
    return (
        f"{count * MONTH / judged:.1f} alerts a month, and abnormal {100 * abnormal / judged:.0f} % "
        f"of the time ({count} in {judged / DAY:,.0f} running days)."
    )


def copy_fault_log(source: Results, target: Results, units: list[str]) -> None:
    """The jobs read only faults from before their own time, so the whole log can go in at once."""
    with source.read() as connection:
        logged = faults.logged(connection, units)
    with target.write() as connection:
        for fault in logged.itertuples():
            faults.add(
                connection, fault.unit, fault.time, fault.kind, Signature(fault.entered_by, fault.note)
            )


def replay_range(site: Site, units: Sequence[Unit], start: pd.Timestamp | None, end: pd.Timestamp) -> Range:
    """Up to the latest data. By default the last 90 days, less what a first monitor needs to learn from."""
    spans = [span for unit in units if (span := site.span(unit, end))]
    if not spans:
        raise InputError(f"The historian has no data before {end:%Y-%m-%d %H:%M} UTC.")
    first, end = min(span[0] for span in spans), min(end, max(span[1] for span in spans) + units[0].step)
    start = max(start, first.floor(DAY)) if start else max(end - USUAL_REPLAY, first + FIRST_WINDOW).ceil("D")
    if start >= end:
        raise InputError(
            f"The data ends at {end:%Y-%m-%d %H:%M} UTC, too early to replay. Give an earlier --from."
        )
    return start, end


def replay(
    site: Site,
    unit: Unit,
    start: pd.Timestamp,
    end: pd.Timestamp,
    progress: Callable[[float], None] = lambda fraction: None,
) -> None:
    """Write the scores and episodes that `run` would, into a result database that has none of the unit's."""
    settings, span = state.settings_of(site, unit), site.span(unit, end)
    since = span[0] if span else end
    seen = readings.history(
        site, unit, state.warm_from(unit, start.floor(unit.refit_every) - unit.normal_window), end
    )
    rows, verdicts = state.rows_of(unit, seen), dict[int, Verdict | None]()

    with site.results.read() as connection:
        logged = faults.logged(connection, [each.name for each in (unit, *site.fleet.peers(unit))], end)
    own_faults = logged[logged.unit == unit.name]

    def entries(at: int, model: Model | None, known: Sequence[Episode]) -> Entries:
        def is_process_fault(episode: Episode) -> bool:
            found = model and Verdict.of(site, unit, model, episode, known, rows.between)
            return any(
                state.is_process_kind(site, each.kind)
                for each in (found.matches(site, unit)[:1] if found else ())
            )

        progress(max(at - start.value, 0) / (end - start).value)
        return Entries(barred=state.barred_stretches(unit, own_faults, at), is_process_fault=is_process_fault)

    def explain(model: Model, episode: Episode, others: Sequence[Episode]) -> None:
        verdicts[id(episode)] = Verdict.of(site, unit, model, episode, others, rows.between)

    played = Replay(settings, rows, since.value, unit.refit_every.value, entries, explain)
    judged = played.run(start.value, end.value)
    table = score_rows(seen.between(start, end).state, judged).assign(
        unit=unit.name, fingerprint=0, detailed=False
    )
    told = [episode for episode in played.episodes if not episode.excused]
    sentences = [
        {"verdict": found.sentence if (found := verdicts.get(id(episode))) else None} for episode in told
    ]
    with site.results.write() as connection:
        write_frame(connection, schema.scores, table.reset_index(names="time"))
        found_rows = [
            row | sentence for row, sentence in zip(state.episode_rows(unit, told), sentences, strict=True)
        ]
        episodes.reconcile(connection, unit.name, [], found_rows)
    if len(logged) >= FEWEST_FAULTS:
        nights = pd.date_range(start.floor(unit.refit_every), end, freq=unit.refit_every, inclusive="left")
        for night, until in pairwise([*nights, end]):
            if (logged.time < night).sum() >= FEWEST_FAULTS:
                retrain(site, unit, night)
                score_risk(site, unit, max(night, start), until)


def score_replay(
    results: Results, unit: Unit, start: pd.Timestamp, end: pd.Timestamp, window: pd.Timedelta
) -> Backtest:
    """An episode warns from when it is raised, of a fault within `window`; risk, within its horizon."""
    column, scores = schema.episodes.c, schema.scores.c
    with results.read() as connection:
        logged = faults.logged(connection, [unit.name], before=end).query("time >= @start")
        query = select(*column["started_at", "standing_at", "ended_at", "peak_score", "verdict"]).filter_by(
            unit=unit.name
        )
        found = read_frame(connection, query.order_by(column.started_at))
        judged = read_frame(
            connection, select(scores.time).filter_by(unit=unit.name).where(scores.score.is_not(None))
        ).time
        alert, horizon = _risk_alerts(connection, unit, default=window)

    def record(alerts: pd.DataFrame, rows: int, within: pd.Timedelta) -> Record:
        leads, false = match_alerts(alerts, logged.time, within, within)
        return Record(
            score_events(alerts, logged.time, rows * unit.step, within, within), leads / HOUR, alerts[false]
        )

    abnormal, new_until = pd.Series(False, judged.index), found[["standing_at", "ended_at"]].min(axis=1)
    for first, last in zip(found.started_at, new_until, strict=True):
        abnormal |= judged.between(first, end if pd.isna(last) else last, inclusive="left")
    by_risk = record(alert_periods(alert, merge=horizon), len(alert), horizon)
    by_episodes = record(found[["started_at", "ended_at"]], len(judged), window)
    return Backtest(
        unit.name, len(judged) * unit.step, abnormal.sum() * unit.step, found, logged, by_episodes, by_risk
    )


def _risk_alerts(connection: Connection, unit: Unit, default: pd.Timedelta) -> tuple[pd.Series, pd.Timedelta]:
    """Whether each forecast row alerted, and the longest horizon that was published."""
    rows = schema.risk_scores.c
    query = select(rows.time, rows.alert).where(rows.unit == unit.name, rows.risk.is_not(None))
    published = models.find(connection, unit.name, "risk", schema.models.c.status == "published")
    horizon = max((model.details["horizon_hours"] * HOUR for model in published), default=default)
    return read_frame(connection, query).set_index("time").alert, horizon
