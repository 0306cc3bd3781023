"""What people say about episodes. Entries are only ever added; an episode's latest label stands."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from sqlalchemy import ColumnElement, Connection, Row, exists, insert, select, update

from boilerfault.archive import State, pack, unpack
from boilerfault.errors import InputError
from boilerfault.results import episodes, faults, schema
from boilerfault.results.entries import Signature
from boilerfault.results.schema import episode_tags, feedback, unit_tags
from boilerfault.results.store import Results

CONFIRMED, FALSE_ALARM, PLANNED_WORK, UNDO, NOTE = "confirmed", "false alarm", "planned work", "undo", "note"
ACCEPTED = "accepted"
ACTIONS = (CONFIRMED, FALSE_ALARM, PLANNED_WORK, ACCEPTED, UNDO, NOTE)
MAX_TEXT = 10_000
_AS_IT_STOOD = ("episode_id", "unit", "started_at", "last_alarm_at", "peak_score", "course")


def record(
    results: Results,
    episode_id: str,
    action: str,
    signature: Signature,
    *,
    cause: str | None = None,
    log_fault: bool = False,
    fault_time: pd.Timestamp | None = None,
) -> None:
    """Label an episode, undo its label, or add a note.

    With `log_fault`, a confirmed episode enters the fault log at `fault_time`, by default its last
    alarm. A later label or an undo takes that fault out again.
    """
    cause = " ".join((cause or "").casefold().split()) or None
    _check(action, cause, signature.note, log_fault)
    with results.read() as connection:
        unit = episodes.get(connection, episode_id).unit
    with results.edit(unit) as connection:
        episode = episodes.get(connection, episode_id)
        earlier = labels(connection, feedback.c.episode_id == episode_id)
        if action == UNDO and not earlier:
            raise InputError(f"Episode {episode_id} has no label to undo.")
        if action != NOTE:
            _retract_faults(connection, earlier, signature)
        fault_id = None
        if log_fault:
            time = fault_time or episode.last_alarm_at
            logged_id, is_new = faults.add(connection, unit, time, cause or "", signature)
            fault_id = logged_id if is_new else None
        entry = {key: getattr(episode, key) for key in _AS_IT_STOOD}
        entry |= {"action": action, "cause": cause if action == CONFIRMED else None, "fault_id": fault_id}
        entry |= {"snapshot": _snapshot(connection, episode, action)}
        connection.execute(insert(feedback), entry | vars(signature))
        if CONFIRMED in (action, *(label.action for label in earlier)):
            # The library has changed, so open episodes across the fleet are matched again.
            still_open = schema.episodes.c.ended_at.is_(None)
            connection.execute(update(schema.episodes).where(still_open).values(explained=False))


def labels(connection: Connection, *conditions: ColumnElement[bool]) -> list[Row[Any]]:
    """The entries that stand as their episode's label."""
    later = feedback.alias("later")
    replaced = exists().where(
        later.c.episode_id == feedback.c.episode_id,
        later.c.feedback_id > feedback.c.feedback_id,
        later.c.action != NOTE,
    )
    query = select(feedback).where(feedback.c.action.not_in([NOTE, UNDO]), ~replaced, *conditions)
    return list(connection.execute(query.order_by(feedback.c.feedback_id)))


def confirmed_cases(
    connection: Connection, before: pd.Timestamp
) -> list[tuple[Row[Any], pd.DataFrame, dict[str, str]]]:
    """Confirmed episodes of the whole fleet that began before `before`: label, verdict and tag roles."""
    cases = []
    for label in labels(connection, feedback.c.action == CONFIRMED, feedback.c.started_at < before):
        state = unpack(label.snapshot)
        cases.append((label, pd.DataFrame(state["verdict"]).set_index("tag"), state["roles"]))
    return cases


def _check(action: str, cause: str | None, note: str, log_fault: bool) -> None:
    if action not in ACTIONS:
        raise InputError(f"{action!r} is not one of: {', '.join(ACTIONS)}.")
    if action == CONFIRMED and not cause:
        raise InputError("Give the cause of a confirmed episode, such as 'waterwall tube leak'.")
    if action == NOTE and not note.strip():
        raise InputError("The note is empty.")
    if log_fault and action != CONFIRMED:
        raise InputError("Only a confirmed episode can enter the fault log.")
    if max(len(note), len(cause or "")) > MAX_TEXT or "\0" in note + (cause or ""):
        raise InputError(f"A note or cause must be plain text of at most {MAX_TEXT:,} characters.")


def _retract_faults(connection: Connection, earlier: Sequence[Row[Any]], signature: Signature) -> None:
    for label in earlier:
        if label.fault_id in set(faults.logged(connection, [label.unit]).fault_id):
            faults.remove(connection, label.fault_id, signature)


def _snapshot(connection: Connection, episode: Row[Any], action: str) -> bytes | None:
    if action != CONFIRMED:
        return None
    state = _verdict(connection, episode)
    if state is None:
        raise InputError(f"Episode {episode.episode_id} has no evidence stored. Run `boilerfault run` first.")
    return pack(state)


def _verdict(connection: Connection, episode: Row[Any]) -> State | None:
    query = select(*episode_tags.c["tag", "importance", "faulty", "size", "sigmas", "pattern"])
    rows = connection.execute(query.filter_by(episode_id=episode.episode_id, method="verdict")).mappings()
    verdict = [dict(row) for row in rows]
    with_role = (unit_tags.c.unit == episode.unit, unit_tags.c.role.is_not(None))
    roles = connection.execute(select(*unit_tags.c["tag", "role"]).where(*with_role))
    return {"verdict": verdict, "roles": {row.tag: row.role for row in roles}} if verdict else None
