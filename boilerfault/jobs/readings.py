"""A unit's tags on its grid, with its operating state."""

import hashlib
import json
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from sqlalchemy import delete, insert, select

from boilerfault.errors import InputError, nearest
from boilerfault.fleet import DAY, Unit
from boilerfault.jobs.site import Site
from boilerfault.results import journal
from boilerfault.results.schema import grid_days
from boilerfault.results.store import Results
from boilerfault.signals.derived import derive
from boilerfault.signals.state import operating_state, state_memory
from boilerfault.signals.totalisers import as_rates

CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Readings:
    frame: pd.DataFrame
    state: pd.Series

    @property
    def running(self) -> pd.DataFrame:
        return self.frame[(self.state == "running").to_numpy()]

    def between(self, start: pd.Timestamp, end: pd.Timestamp) -> Self:
        rows = slice(*self.frame.index.searchsorted([start, end]))
        return type(self)(self.frame.iloc[rows], self.state.iloc[rows])


def read(site: Site, unit: Unit, start: pd.Timestamp, end: pd.Timestamp) -> Readings:
    """[start, end) as the historian holds it now."""
    return _with_state(_grid(site, unit, start - state_memory(unit.settle), end), unit).between(start, end)


def history(site: Site, unit: Unit, start: pd.Timestamp, end: pd.Timestamp) -> Readings:
    """[start, end) for fitting, from the unit's first sample on, in single precision.

    Days past the look-back are kept in the result database, so that a night reads only what is new.
    """
    span = site.span(unit, end)
    start = min(max(start, span[0].floor(unit.step)), end) if span else end
    first_day = (start - state_memory(unit.settle)).floor(DAY)
    days = pd.date_range(first_day, end, freq=DAY, inclusive="left")
    settings = digest(site, unit)
    query = select(*grid_days.c["day", "payload"]).filter_by(unit=unit.name, settings=settings)
    with site.results.read() as connection:
        rows = connection.execute(query.where(grid_days.c.day.between(first_day, end)))
        blocks = {row.day: row.payload for row in rows}

    tags = columns(site, unit)
    fresh: dict[pd.Timestamp, bytes] = {}
    at_once = max(CELLS_AT_ONCE * unit.step // (DAY * len(tags)), 1)
    for stretch in _stretches([day for day in days if day not in blocks], at_once):
        grid = _grid(site, unit, stretch[0], min(stretch[-1] + DAY, end))
        # Adding zero turns -0.0 into the 0.0 that SQLite gives, so that both databases fit the same model.
        pieces = np.split(grid.to_numpy(np.float32) + 0.0, grid.index.searchsorted(stretch[1:]))
        fresh |= {day: piece.tobytes() for day, piece in zip(stretch, pieces, strict=True)}
    # A quiet historian may yet deliver its backlog, so the look-back counts from its last sample.
    settled = (min(end, span[1] + unit.step) if span else first_day) - unit.lookback
    _keep(site, unit, settings, {day: block for day, block in fresh.items() if day + DAY <= settled})

    blocks |= fresh
    values = np.frombuffer(b"".join(blocks[day] for day in days), np.float32).reshape(-1, len(tags))
    times = pd.date_range(first_day.ceil(unit.step), periods=len(values), freq=unit.step)
    return _with_state(pd.DataFrame(values.astype(float), times, tags), unit).between(start, end)


def columns(site: Site, unit: Unit) -> list[str]:
    return list(dict.fromkeys([*site.tags(unit).index, *unit.derived]))


def _grid(site: Site, unit: Unit, start: pd.Timestamp, end: pd.Timestamp) -> pd.DataFrame:
    tags = list(site.tags(unit).index)
    former = {old: new for old, new in unit.renamed.items() if new in tags and old not in tags}
    frame = site.historian.read(
        unit.name, [*tags, *former], start - unit.step, end, unit.step, unit.hold, unit.silence
    )
    for old, new in former.items():
        frame[new] = frame[new].fillna(frame.pop(old))
    frame = derive(as_rates(frame, [tag for tag in unit.totalisers if tag in tags]), unit.derived)
    return frame.loc[start:, columns(site, unit)]


def _with_state(frame: pd.DataFrame, unit: Unit) -> Readings:
    if unit.load_tag is not None and unit.load_tag not in frame:
        hint = nearest(unit.load_tag, frame.columns)
        raise InputError(f"Unit {unit.name!r} has no tag {unit.load_tag!r} to use as its load tag.{hint}")
    return Readings(frame, operating_state(frame, unit.load_tag, unit.running_above, unit.settle))


def _stretches(days: list[pd.Timestamp], longest: int) -> list[list[pd.Timestamp]]:
    stretches: list[list[pd.Timestamp]] = []
    for day in days:
        if stretches and stretches[-1][-1] + DAY == day and len(stretches[-1]) < longest:
            stretches[-1].append(day)
        else:
            stretches.append([day])
    return stretches


def digest(site: Site, unit: Unit) -> str:
    layout = site.fleet.historian.model_dump(exclude={"url", "password_env", "connection"})
    keys = ("step", "hold", "silence", "renamed", "totalisers", "derived")
    shaping = [columns(site, unit), layout, *(getattr(unit, key) for key in keys)]
    return hashlib.sha256(json.dumps(shaping, default=str, sort_keys=True).encode()).hexdigest()[:16]


def _keep(site: Site, unit: Unit, settings: str, blocks: dict[pd.Timestamp, bytes]) -> None:
    if not blocks:
        return
    rows = [{"unit": unit.name, "day": day, "settings": settings, "payload": blocks[day]} for day in blocks]
    # Units of one design read each other's history, so two jobs can come here with the same days.
    with site.results.edit(unit.name, queue="grid") as connection:
        connection.execute(
            delete(grid_days).filter_by(unit=unit.name).where(grid_days.c.day.in_(list(blocks)))
        )
        connection.execute(insert(grid_days), rows)


def forget(results: Results, unit: str, start: pd.Timestamp, end: pd.Timestamp) -> None:
    """Drop the kept days that touch a range whose samples may have changed."""
    touched = grid_days.c.day.between(start.floor(DAY), end)
    with results.edit(unit, queue="grid") as connection:
        connection.execute(delete(grid_days).filter_by(unit=unit).where(touched))
        journal.forget_lessons(connection, unit, start, end)
