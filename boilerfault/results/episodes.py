"""Stored episodes. Ids, and what people wrote on them, survive reruns and late data."""

import hashlib
from itertools import count
from typing import Any

import pandas as pd
from sqlalchemy import ColumnElement, Connection, Row, delete, exists, insert, select, update

from boilerfault.errors import InputError
from boilerfault.results.schema import (
    episode_matches,
    episode_tags,
    episodes,
    feedback,
    notifications,
    propagation,
    scores,
    tag_values,
)

KEPT = ~episodes.c.withdrawn


def find(connection: Connection, unit: str, *conditions: ColumnElement[bool]) -> list[Row[Any]]:
    """A unit's episodes, oldest first."""
    query = select(episodes).where(episodes.c.unit == unit, *conditions)
    return list(connection.execute(query.order_by(episodes.c.started_at, episodes.c.episode_id)))


def get(connection: Connection, episode_id: str) -> Row[Any]:
    episode = connection.execute(select(episodes).where(episodes.c.episode_id == episode_id)).first()
    if episode is None:
        raise InputError(f"There is no episode {episode_id!r}. `boilerfault episode list` shows the ids.")
    return episode


def reconcile(connection: Connection, unit: str, stored: list[Row[Any]], found: list[dict[str, Any]]) -> None:
    """Replace `stored` by `found`. One that overlaps stored episodes of its tags takes the oldest id."""
    unclaimed, heirs = list(stored), dict[int, list[Row[Any]]]()
    for is_same in (_began_alike, _overlap, _began_with_other_tags):
        for place, episode in enumerate(found):
            if place in heirs and is_same is not _overlap:
                continue
            same = [old for old in unclaimed if is_same(connection, old, episode)]
            if same := same if is_same is _overlap else same[:1]:
                heirs[place] = sorted([*heirs.get(place, []), *same], key=lambda old: old.started_at)
                unclaimed = [old for old in unclaimed if old not in same]
    shrank = False
    for place, episode in enumerate(found):
        episode = episode | {"withdrawn": False}
        if place not in heirs:
            new = {"episode_id": _new_id(connection, unit, episode["started_at"]), "unit": unit}
            connection.execute(insert(episodes), episode | new | {"explained": False})
            continue
        heir, *merged = heirs[place]
        for old in merged:
            _merge(connection, old, into=heir)
        if any(getattr(heir, name) != value for name, value in episode.items()):
            changed = update(episodes).where(episodes.c.episode_id == heir.episode_id)
            connection.execute(changed.values(episode | {"explained": False}))
            shrank |= episode["shown_from"] > heir.shown_from
            shrank |= episode["shown_until"] < max(old.shown_until for old in heirs[place])
    gone = [old for old in unclaimed if not old.withdrawn]
    for old in gone:
        _withdraw(connection, old)
    if shrank or gone:
        _drop_stray_details(connection, unit, since=min(old.shown_from for old in stored))


def remove(connection: Connection, condition: ColumnElement[bool]) -> int:
    doomed = select(episodes.c.episode_id).where(condition)
    for table in (episode_tags, episode_matches):
        connection.execute(delete(table).where(table.c.episode_id.in_(doomed)))
    return connection.execute(delete(episodes).where(condition)).rowcount


def has_feedback() -> ColumnElement[bool]:
    return exists().where(feedback.c.episode_id == episodes.c.episode_id)


def _overlap(connection: Connection, old: Row[Any], new: dict[str, Any]) -> bool:
    before, now = ({blame["tag"] for blame in course["blames"]} for course in (old.course, new["course"]))
    during = old.started_at <= new["last_alarm_at"] and new["started_at"] <= old.last_alarm_at
    return during and not before.isdisjoint(now)


def _began_alike(connection: Connection, old: Row[Any], new: dict[str, Any]) -> bool:
    return old.started_at == new["started_at"] and _overlap(connection, old, new)


def _began_with_other_tags(connection: Connection, old: Row[Any], new: dict[str, Any]) -> bool:
    """Later rows may clear the first suspect. But what people wrote about one tag never passes to another."""
    written_on = select(exists().where(feedback.c.episode_id == old.episode_id))
    return old.started_at == new["started_at"] and not connection.scalar(written_on)


def _new_id(connection: Connection, unit: str, started_at: pd.Timestamp) -> str:
    """The same on every worker. It is salted if an episode whose start has since moved holds it."""
    names = (f"{unit}\n{started_at.timestamp()}\n{salt}" for salt in count())
    # The letter keeps a spreadsheet from reading an id such as 1234e567 as a number.
    ids = ("e" + hashlib.sha256(name.encode()).hexdigest()[:9] for name in names)
    return next(
        new for new in ids if not connection.scalar(select(exists().where(episodes.c.episode_id == new)))
    )


def _merge(connection: Connection, old: Row[Any], into: Row[Any]) -> None:
    moved = update(feedback).where(feedback.c.episode_id == old.episode_id)
    connection.execute(moved.values(episode_id=into.episode_id))
    sent = select(exists().where(notifications.c.key == into.episode_id, notifications.c.unit == old.unit))
    if not connection.scalar(sent):
        told = update(notifications).filter_by(unit=old.unit, key=old.episode_id)
        connection.execute(told.values(key=into.episode_id))
    remove(connection, episodes.c.episode_id == old.episode_id)


def _withdraw(connection: Connection, old: Row[Any]) -> None:
    itself = episodes.c.episode_id == old.episode_id
    if not remove(connection, itself & ~has_feedback()):
        ended_at = old.ended_at or old.last_alarm_at
        connection.execute(update(episodes).where(itself).values(withdrawn=True, ended_at=ended_at))


def _drop_stray_details(connection: Connection, unit: str, since: pd.Timestamp) -> None:
    """Forget full detail at times that no episode shows any more."""
    shown = (episodes.c.shown_from <= scores.c.time, scores.c.time < episodes.c.shown_until)
    covered = exists().where(episodes.c.unit == unit, KEPT, *shown)
    stray = (scores.c.unit == unit, scores.c.time >= since, scores.c.detailed, ~covered)
    for table in (tag_values, propagation):
        times = select(scores.c.time).where(*stray)
        connection.execute(delete(table).where(table.c.unit == unit, table.c.time.in_(times)))
    connection.execute(update(scores).where(*stray).values(detailed=False))
