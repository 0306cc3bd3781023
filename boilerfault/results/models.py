"""Stored models, and which one is in force at each time."""

import hashlib
from dataclasses import dataclass, field, fields
from itertools import pairwise
from typing import Any

import pandas as pd
from sqlalchemy import ColumnElement, Connection, Row, delete, exists, insert, select

from boilerfault.archive import FORMAT_VERSION
from boilerfault.errors import InputError, nearest
from boilerfault.results.entries import Signature
from boilerfault.results.schema import model_choices, models

_LOADABLE = (models.c.status == "accepted", models.c.checksum.is_not(None))


@dataclass(frozen=True)
class Model:
    """One attempt to fit a model, without its bytes. It saw only data from before `valid_from`."""

    unit: str
    kind: str
    valid_from: pd.Timestamp
    status: str
    reason: str
    fault_kind: str = ""
    window_start: pd.Timestamp | None = None
    window_end: pd.Timestamp | None = None
    window_rows: int | None = None
    advice: str | None = None
    details: dict[str, Any] = field(default_factory=dict)
    checksum: str | None = None
    format_version: int = FORMAT_VERSION

    @property
    def model_id(self) -> str:
        """The same on every worker and every rerun."""
        name = f"{self.unit}\n{self.kind}\n{self.fault_kind}\n{self.valid_from.timestamp()}"
        return hashlib.sha256(name.encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Tenure:
    """A stretch of time, and the monitor in force during it."""

    start: pd.Timestamp
    end: pd.Timestamp
    model: Model | None


def checksum_of(payload: bytes) -> str:
    return hashlib.sha256(payload).hexdigest()[:16]


def save(connection: Connection, model: Model, payload: bytes | None) -> None:
    checksum = checksum_of(payload) if payload else None
    values = vars(model) | {"checksum": checksum, "payload": payload}
    connection.execute(delete(models).where(models.c.model_id == model.model_id))
    connection.execute(insert(models), values | {"model_id": model.model_id})


def payload_of(connection: Connection, model: Model) -> bytes:
    stored = connection.scalar(select(models.c.payload).where(models.c.model_id == model.model_id))
    return bytes(stored or b"")


def find(
    connection: Connection, unit: str, kind: str, *conditions: ColumnElement[bool], limit: int | None = None
) -> list[Model]:
    """A unit's models of one kind, newest first."""
    query = select(*(models.c[each.name] for each in fields(Model)))
    query = query.where(models.c.unit == unit, models.c.kind == kind, *conditions)
    rows = connection.execute(query.order_by(models.c.valid_from.desc(), models.c.fault_kind).limit(limit))
    return [Model(*row) for row in rows]


def latest(connection: Connection, unit: str, kind: str, *conditions: ColumnElement[bool]) -> Model | None:
    return next(iter(find(connection, unit, kind, *conditions, limit=1)), None)


def choices(connection: Connection, unit: str, *actions: str) -> list[Row[Any]]:
    """What people decided about a unit's monitors, oldest first.

    A choice holds from its time on, so it overrules those that were entered before it for later times.
    """
    query = select(model_choices).where(model_choices.c.unit == unit, model_choices.c.action.in_(actions))
    standing: list[Row[Any]] = []
    for choice in connection.execute(query.order_by(model_choices.c.choice_id)):
        standing = [*(earlier for earlier in standing if earlier.valid_from < choice.valid_from), choice]
    return standing


def baseline_at(connection: Connection, unit: str, at: pd.Timestamp) -> pd.Timestamp | None:
    """The latest time before `at` from which users declared the unit to be as new."""
    times = [choice.valid_from for choice in choices(connection, unit, "baseline") if choice.valid_from < at]
    return times[-1] if times else None


def pinned_at(connection: Connection, unit: str, at: pd.Timestamp) -> str | None:
    """The id of the monitor that is pinned at `at`, if one is."""
    return _pinned_by(_pins(connection, unit), at)


def _pins(connection: Connection, unit: str) -> list[Row[Any]]:
    return choices(connection, unit, "pin", "unpin", "baseline")  # a new baseline ends a pin


def _pinned_by(pins: list[Row[Any]], time: pd.Timestamp) -> str | None:
    return next((pin.model_id for pin in reversed(pins) if pin.valid_from <= time), None)


def was_pinned(connection: Connection, model: Model) -> bool:
    return bool(connection.scalar(select(exists().where(model_choices.c.model_id == model.model_id))))


def tenures(connection: Connection, unit: str, start: pd.Timestamp, end: pd.Timestamp) -> list[Tenure]:
    """Cut [start, end) by the monitor in force: the pinned one, else the latest accepted by then."""
    usable = models.c.status == "accepted"
    accepted = find(connection, unit, "monitor", usable, models.c.valid_from.between(start, end))
    accepted += find(connection, unit, "monitor", usable, models.c.valid_from < start, limit=1)
    pins = _pins(connection, unit)

    def in_force(time: pd.Timestamp) -> Model | None:
        chosen = _pinned_by(pins, time)
        pinned = latest(connection, unit, "monitor", usable, models.c.model_id == chosen) if chosen else None
        return pinned or next((model for model in accepted if model.valid_from <= time), None)

    changes = {model.valid_from for model in accepted} | {pin.valid_from for pin in pins}
    edges = [start, *sorted(time for time in changes if start < time < end), end]
    return [Tenure(first, last, in_force(first)) for first, last in pairwise(edges)]


def monitor_at(connection: Connection, unit: str, time: pd.Timestamp) -> Model | None:
    return tenures(connection, unit, time, time)[0].model


def pin(connection: Connection, unit: str, model_id: str, at: pd.Timestamp, signature: Signature) -> None:
    """Keep one monitor in force from `at`, whatever later refits find."""
    usable = find(connection, unit, "monitor", *_LOADABLE)
    by_id = {model.model_id: model for model in usable}
    if model_id not in by_id:
        hint = nearest(model_id, by_id) or " `boilerfault model list` shows them."
        raise InputError(f"Unit {unit!r} has no accepted monitor {model_id!r}.{hint}")
    if by_id[model_id].valid_from > at:
        raise InputError(
            f"Model {model_id} was fitted after {at:%Y-%m-%d %H:%M} UTC. Pin it from a later time."
        )
    choose(connection, unit, "pin", at, signature, model_id)


def roll_back(connection: Connection, unit: str, at: pd.Timestamp, signature: Signature) -> str:
    """Pin the monitor before the one in force at `at`, and return its id."""
    current = monitor_at(connection, unit, at)
    earlier = current and latest(
        connection, unit, "monitor", *_LOADABLE, models.c.valid_from < current.valid_from
    )
    if earlier is None:
        raise InputError(f"Unit {unit!r} has no earlier monitor to roll back to.")
    choose(connection, unit, "pin", at, signature, earlier.model_id)
    return earlier.model_id


def choose(
    connection: Connection,
    unit: str,
    action: str,
    at: pd.Timestamp,
    signature: Signature,
    model_id: str | None = None,
) -> None:
    values = {"unit": unit, "action": action, "valid_from": at, "model_id": model_id}
    connection.execute(insert(model_choices), values | vars(signature))
