"""Bound the growth of results. Whatever people entered stays, with the episodes and models that it names."""

from collections import Counter
from collections.abc import Mapping

import pandas as pd
from sqlalchemy import ColumnElement, Connection, Table, delete, exists, func, select, update

from boilerfault.errors import InputError
from boilerfault.results import episodes, schema
from boilerfault.results.models import monitor_at
from boilerfault.results.schema import model_choices, models
from boilerfault.results.store import Results

LEAST_KEPT = pd.Timedelta(days=7)


def prune_fleet(
    results: Results, keep: pd.Timedelta, keep_models: pd.Timedelta, reaches: Mapping[str, pd.Timedelta]
) -> Counter[str]:
    """Ages count back from each unit's last sample, so that a silent unit keeps its last results.

    `reaches` say how far back each unit's refits read. Episodes stay that long, or refits would learn them.
    """
    if min(keep, keep_models) < LEAST_KEPT:
        raise InputError(f"Keep at least {LEAST_KEPT.days} days: the jobs read that far back.")
    with results.read() as connection:
        last_samples = connection.execute(select(*schema.units.c["unit", "last_data_at"])).all()
    removed: Counter[str] = Counter()
    for unit, last in last_samples:
        if last is not None:
            with results.edit(unit) as connection:
                day = last.floor("D")
                unlearnt = day - max(keep, reaches.get(unit, keep))
                removed["episodes"] += _drop_episodes(connection, unit, unlearnt)
                stale = (schema.lessons.c.unit == unit, schema.lessons.c.day < unlearnt)
                removed["lessons"] += connection.execute(delete(schema.lessons).where(*stale)).rowcount
                removed.update(_prune(connection, unit, day - keep, day - min(keep, keep_models)))
    return removed


def _drop_episodes(connection: Connection, unit: str, before: pd.Timestamp) -> int:
    column = schema.episodes.c
    old = (column.unit == unit) & column.ended_at.is_not(None) & (column.shown_until <= before)
    return episodes.remove(connection, old & column.adopted_at.is_(None) & ~episodes.has_feedback())


def _prune(
    connection: Connection, unit: str, before: pd.Timestamp, models_before: pd.Timestamp
) -> dict[str, int]:
    """Delete a unit's results from before `before`, and the bytes of models from before `models_before`.

    A model's row stays as a record, and a rerun that needs its bytes fits it again.
    """
    removed = {}

    def unshown(table: Table) -> ColumnElement[bool]:
        kept = schema.episodes.c
        shown = exists().where(kept.unit == unit, table.c.time.between(kept.shown_from, kept.shown_until))
        return (table.c.time < before) & ~shown

    for table, condition in (
        *((table, unshown(table)) for table in (schema.scores, schema.tag_values, schema.propagation)),
        (schema.risk_scores, schema.risk_scores.c.time < before),
        (schema.tag_days, schema.tag_days.c.day < before),
        (schema.grid_days, schema.grid_days.c.day < before),
        (schema.watched_days, schema.watched_days.c.day < before),
        (schema.runs, schema.runs.c.range_end < before),
    ):
        removed[table.name] = connection.execute(
            delete(table).where(table.c.unit == unit, condition)
        ).rowcount
    removed["stored models"] = _drop_payloads(connection, unit, models_before)
    return removed


def _drop_payloads(connection: Connection, unit: str, before: pd.Timestamp) -> int:
    """Keep the models in force at `before`, those of open episodes, and any that people pinned."""
    still_open = episodes.find(connection, unit, schema.episodes.c.ended_at.is_(None))
    times = [before, *(episode.last_alarm_at for episode in still_open)]
    needed = [model.model_id for time in times if (model := monitor_at(connection, unit, time))]
    pinned = select(model_choices.c.model_id).where(model_choices.c.model_id.is_not(None))
    other = models.alias("other")
    newest_then = select(func.max(other.c.valid_from)).where(
        other.c.unit == unit,
        other.c.kind == models.c.kind,
        other.c.fault_kind == models.c.fault_kind,
        other.c.checksum.is_not(None),
        other.c.valid_from <= before,
    )
    superseded = models.c.valid_from < newest_then.scalar_subquery()
    spare = (
        models.c.model_id.not_in(needed),
        models.c.model_id.not_in(pinned),
        models.c.checksum.is_not(None),
    )
    emptied = (
        update(models).where(models.c.unit == unit, superseded, *spare).values(payload=None, checksum=None)
    )
    return connection.execute(emptied).rowcount
