"""Stored models, loaded for a job."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import pandas as pd
from sqlalchemy import Connection

from boilerfault.archive import FORMAT_VERSION, DamagedModelError
from boilerfault.fleet import Unit
from boilerfault.monitor import Monitor
from boilerfault.monitor.model import Model as Fitted
from boilerfault.results import models
from boilerfault.results.models import Model

Loaded = TypeVar("Loaded")


class UnusableModelError(DamagedModelError):
    """A model that is damaged, pruned, or of other settings or format. `run` and `watch` fit it again."""

    def __init__(self, model: Model, fate: str) -> None:
        super().__init__(
            f"The stored {model.kind} model {model.model_id} of {model.unit!r} {fate}; refitting it."
        )
        self.model = model


@dataclass(frozen=True)
class Duty:
    """A stretch of time, and the monitor in force during it, if any: its record, and its model."""

    start: pd.Timestamp
    end: pd.Timestamp
    record: Model | None
    model: Fitted | None

    def within(self, start: pd.Timestamp, end: pd.Timestamp) -> Self | None:
        part = replace(self, start=max(self.start, start), end=min(self.end, end))
        return part if part.start < part.end else None


def load(connection: Connection, model: Model, from_bytes: Callable[[bytes], Loaded]) -> Loaded:
    payload = models.payload_of(connection, model)
    if models.checksum_of(payload) != model.checksum:
        raise UnusableModelError(model, "is damaged" if model.checksum else "was pruned")
    return from_bytes(payload)


def load_monitor(connection: Connection, unit: Unit, model: Model) -> Fitted:
    """To judge the unit as it is set up now. On values that mean something else, it would alarm for good."""
    if model.details.get("shaping") != unit.shaping:
        raise UnusableModelError(model, "was fitted before `step` or a tag's definition changed")
    if model.format_version < FORMAT_VERSION:
        raise UnusableModelError(model, "is from an earlier release")
    return load(connection, model, Monitor.from_bytes).model


def duties(connection: Connection, unit: Unit, start: pd.Timestamp, end: pd.Timestamp) -> list[Duty]:
    """[start, end) cut by the monitor in force, so that each time is judged by the model of that time."""
    return [
        Duty(
            each.start,
            each.end,
            each.model,
            load_monitor(connection, unit, each.model) if each.model else None,
        )
        for each in models.tenures(connection, unit.name, start, end)
    ]
