"""The result tables. BI tools read the views in sql/views.sql, never these."""

from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Float,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

from boilerfault.database.types import UtcTime

metadata = MetaData()


def _key(name: str, kind: Any = Text) -> Column[Any]:
    return Column(name, kind, primary_key=True)


def _needed(name: str, kind: Any = Text) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _signature() -> list[Column[Any]]:
    return [_needed("note"), _needed("entered_by"), _needed("entered_at", UtcTime)]


# What fleet.toml and the historian say, copied so that views and pages need neither.

units = Table(
    "units",
    metadata,
    _key("unit"),
    _needed("in_fleet", Boolean),
    Column("design", Text),
    _needed("criticality", Float),
    _needed("timezone"),
    _needed("step_seconds", Integer),
    Column("load_tag", Text),
    Column("last_data_at", UtcTime),
    Column("stale_at", UtcTime),
)

unit_tags = Table(
    "unit_tags",
    metadata,
    _key("unit"),
    _key("tag"),
    Column("description", Text),
    Column("unit_of_measure", Text),
    Column("role", Text),
    _needed("criticality", Float),
)

# What the jobs compute. Each can be rebuilt from the historian.

models = Table(
    "models",
    metadata,
    _key("model_id"),
    _needed("unit"),
    _needed("kind"),  # monitor or risk
    _needed("fault_kind"),  # of a risk model; empty for all kinds
    _needed("valid_from", UtcTime),
    Column("window_start", UtcTime),
    Column("window_end", UtcTime),
    Column("window_rows", Integer),
    _needed("status"),  # monitor: accepted, not fitted, or in format 1 rejected; risk: published, withheld
    _needed("reason"),
    Column("advice", Text),
    _needed("details", JSON),  # tags, settings and measured skill
    _needed("format_version", Integer),
    Column("checksum", Text),
    Column("payload", LargeBinary),
    Index("models_by_time", "unit", "kind", "valid_from"),
)

scores = Table(
    "scores",
    metadata,
    _key("unit"),
    _key("time", UtcTime),
    _needed("state"),
    Column("score", Float),
    Column("alarm", Boolean),
    Column("unfamiliar", Boolean),
    Column("model_id", Text),
    _needed("fingerprint", Integer),  # of the row's inputs and model, to notice late data
    _needed("detailed", Boolean),  # tag_values and propagation hold this time
    Column("tag", Text),
    Column("statistic", Text),
    Column("unfamiliar_tag", Text),
)

episodes = Table(
    "episodes",
    metadata,
    _key("episode_id"),
    _needed("unit"),
    _needed("started_at", UtcTime),
    _needed("raised_at", UtcTime),
    _needed("last_alarm_at", UtcTime),
    Column("ended_at", UtcTime),
    _needed("shown_from", UtcTime),
    _needed("shown_until", UtcTime),
    _needed("peak_score", Float),
    _needed("recent_score", Float),
    _needed("growth", Float),  # recent_score over the score some hours before
    _needed("withdrawn", Boolean),  # a rerun found no alarm here, but people had written on it
    _needed("explained", Boolean),
    Column("onset_at", UtcTime),
    Column("verdict", Text),
    Column("rule", Text),
    Column("standing_at", UtcTime),
    Column("adopted_at", UtcTime),
    Column("course", JSON),  # its tags' blames, as the monitor keeps them
    Index("episodes_by_time", "unit", "shown_until"),
    Index("episodes_by_end", "unit", "ended_at"),
)

episode_tags = Table(
    "episode_tags",
    metadata,
    _key("episode_id"),
    _key("method"),  # verdict, cart, pca_t2, pca_q or aakr
    _key("tag"),
    _needed("importance", Float),
    _needed("faulty", Boolean),
    Column("size", Float),
    Column("sigmas", Float),
    Column("pattern", Text),
    Column("first_moved", UtcTime),
    Column("statistic", Text),
    Column("hours", Float),
    Column("band", Float),
    Column("predictors", Text),
)

episode_matches = Table(
    "episode_matches",
    metadata,
    _key("episode_id"),
    _key("position", Integer),  # 1 is the best; no row means unknown
    _needed("kind"),
    _needed("score", Float),
    Column("source", Text),
    Column("evidence", Text),
    Column("inspect", Text),
    Column("case_id", Text),
)

tag_values = Table(
    "tag_values",
    metadata,
    _key("unit"),
    _key("time", UtcTime),
    _key("tag"),
    Column("actual", Float),
    Column("expected", Float),
    Column("low", Float),
    Column("high", Float),
)

propagation = Table(
    "propagation",
    metadata,
    _key("unit"),
    _key("time", UtcTime),
    _key("tag"),
    _needed("importance", Float),  # rows under 1 are left out
)

_AILING = text("grade <> 'good'")

tag_days = Table(
    "tag_days",
    metadata,
    _key("unit"),
    _key("day", UtcTime),
    _key("tag"),
    Column("actual", Float),
    Column("expected", Float),
    _needed("grade"),
    Column("reason", Text),
    Index("tag_days_ailing", "unit", "day", sqlite_where=_AILING, postgresql_where=_AILING),
)

risk_scores = Table(
    "risk_scores",
    metadata,
    _key("unit"),
    _key("time", UtcTime),
    Column("risk", Float),
    Column("alert", Boolean),
    Column("fault_kind", Text),  # of the model that gave the row
    Column("hours_left_low", Float),
    Column("hours_left_high", Float),
    Column("drivers", Text),
    Column("model_id", Text),
)

grid_days = Table(
    "grid_days",
    metadata,
    _key("unit"),
    _key("day", UtcTime),
    _needed("settings"),  # a digest of what shaped the grid
    _needed("payload", LargeBinary),
)

watched_days = Table(
    "watched_days",
    metadata,
    _key("unit"),
    _key("day", UtcTime),
    _needed("opening"),  # digests of the live episodes as the day began and ended
    _needed("closing"),
    _needed("episodes", JSON),
)

lessons = Table(
    "lessons",
    metadata,
    _key("unit"),
    _key("day", UtcTime),
    _needed("settings"),  # a digest of what shaped the running rows
    _needed("times", LargeBinary),
    _needed("cells", LargeBinary),
    Column("errors", LargeBinary),
)

runs = Table(
    "runs",
    metadata,
    _key("unit"),
    _key("job"),
    _key("range_end", UtcTime),
    _key("range_start", UtcTime),
    _needed("status"),  # ok or failed
    _needed("message"),
    _needed("finished_at", UtcTime),
    _needed("seconds", Float),
    Index("runs_by_status", "unit", "status", "finished_at"),
)

notifications = Table(
    "notifications",
    metadata,
    _key("unit"),
    _key("subject"),  # episode or risk
    _key("key"),
    _needed("sent_at", UtcTime),
)

# What people enter. No job and no pruning deletes a row of these.

faults = Table(
    "faults",
    metadata,
    _key("fault_id", Integer),
    _needed("unit"),
    _needed("time", UtcTime),
    _needed("kind"),
    *_signature(),
    Column("removed_by", Text),
    Column("removed_at", UtcTime),
    Index("faults_by_time", "unit", "time"),
)

feedback = Table(
    "feedback",
    metadata,
    _key("feedback_id", Integer),
    _needed("episode_id"),
    _needed("unit"),
    _needed("action"),  # confirmed, false alarm, planned work, accepted, undo or note
    Column("cause", Text),
    _needed("started_at", UtcTime),
    _needed("last_alarm_at", UtcTime),
    _needed("peak_score", Float),  # so far; a dismissed episode that far outgrows it needs attention again
    Column("fault_id", Integer),
    Column("snapshot", LargeBinary),  # the evidence as it stood, which outlives reruns
    *_signature(),
    Column("course", JSON),  # the tags that it covers, as they stood
    Index("feedback_by_episode", "episode_id"),
)

model_choices = Table(
    "model_choices",
    metadata,
    _key("choice_id", Integer),
    _needed("unit"),
    _needed("action"),  # pin, unpin or baseline
    _needed("valid_from", UtcTime),
    Column("model_id", Text),
    *_signature(),
)
