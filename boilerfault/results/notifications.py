"""New episodes and risk alerts, each announced once however often its range is run again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import pandas as pd
from sqlalchemy import Connection, Row, func, insert, select

from boilerfault.results import episodes, feedback, schema
from boilerfault.results.schema import models, notifications, risk_scores, scores, units
from boilerfault.results.store import Results

# Long enough to outlast a weekend's outage of the scheduler. What ended before that is history.
NEWS = pd.Timedelta(days=3)


@dataclass(frozen=True)
class Alert:
    unit: str
    subject: Literal["episode", "risk"]
    key: str  # the episode's id, or the UTC time at which the risk alert began
    started_at: datetime  # in the unit's zone
    title: str
    text: str


def deliver(results: Results, unit: str, send: Callable[[Alert], object]) -> int:
    """Send the unit's unsent alerts, and count them. One that `send` fails on stays unsent."""
    sent = 0
    while True:
        with results.edit(unit, queue="notifications") as connection:
            alert = next(_unsent(connection, unit), None)
            if alert is None:
                return sent
            record = {"unit": unit, "subject": alert.subject, "key": alert.key}
            connection.execute(insert(notifications), record | {"sent_at": pd.Timestamp.now("UTC")})
            send(alert)
        sent += 1


def _unsent(connection: Connection, unit: str) -> Iterator[Alert]:
    latest = connection.scalar(select(func.max(scores.c.time)).where(scores.c.unit == unit))
    if latest is not None:
        zone = connection.execute(select(units.c.timezone).filter_by(unit=unit)).scalar_one()
        yield from _episodes(connection, unit, latest - NEWS, zone)
        yield from _risk_alerts(connection, unit, latest - NEWS, zone)


def _episodes(connection: Connection, unit: str, since: datetime, zone: str) -> Iterator[Alert]:
    known = set(_sent_keys(connection, unit, "episode"))
    known |= {label.episode_id for label in feedback.labels(connection, schema.feedback.c.unit == unit)}
    for episode in episodes.find(connection, unit, episodes.KEPT, schema.episodes.c.last_alarm_at >= since):
        if episode.episode_id not in known:
            start = pd.Timestamp(episode.started_at).tz_convert(zone)
            title = f"{unit}: {'was abnormal from' if episode.ended_at else 'abnormal since'} {_shown(start)}"
            text = episode.verdict or "The tags to blame are not known yet."
            yield Alert(unit, "episode", episode.episode_id, start, title, text)


def _risk_alerts(connection: Connection, unit: str, since: datetime, zone: str) -> Iterator[Alert]:
    published = select(models.c.model_id).filter_by(unit=unit, status="published")
    raised = select(risk_scores).filter_by(unit=unit, alert=True).where(risk_scores.c.model_id.in_(published))
    raised = raised.order_by(risk_scores.c.time)
    recent = connection.execute(raised.where(risk_scores.c.time >= since)).all()
    if not recent:
        return
    # As when a model is validated, rows at most a horizon apart are one alert.
    details = connection.execute(
        select(models.c.details).filter_by(model_id=recent[-1].model_id)
    ).scalar_one()
    horizon = pd.Timedelta(hours=details["horizon_hours"])
    times = pd.Series(list(connection.scalars(raised.with_only_columns(risk_scores.c.time))))
    told = [pd.Timestamp(key) for key in _sent_keys(connection, unit, "risk")]
    for _, period in times.groupby((times.diff() > horizon).cumsum()):
        first, last = period.iloc[0], period.iloc[-1]
        # A rerun may move an alert's start, so it is recognised by nearness and not by its key.
        if last >= since and not any(first - horizon <= time <= last + horizon for time in told):
            row, start = next(row for row in recent if row.time == last), first.tz_convert(zone)
            title = f"{unit}: raised risk of {row.fault_kind or 'a fault'} since {_shown(start)}"
            yield Alert(unit, "risk", first.isoformat(), start, title, _risk_sentences(row, zone))


def _risk_sentences(row: Row[Any], zone: str) -> str:
    text = f"Risk was {row.risk:.2f} at {_shown(pd.Timestamp(row.time).tz_convert(zone))}."
    if row.hours_left_low is not None:
        text += f" Likely time left: {row.hours_left_low:.0f} to {row.hours_left_high:.0f} hours."
    return text + (f" Driven by {row.drivers}." if row.drivers else "")


def _sent_keys(connection: Connection, unit: str, subject: str) -> list[str]:
    return list(connection.scalars(select(notifications.c.key).filter_by(unit=unit, subject=subject)))


def _shown(time: pd.Timestamp) -> str:
    return f"{time:%Y-%m-%d %H:%M %Z}"
