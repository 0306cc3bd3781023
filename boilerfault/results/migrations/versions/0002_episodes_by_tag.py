"""Episodes belong to tags, and the monitor keeps a journal of its days."""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

from boilerfault.database.types import UtcTime

revision = "0002"
down_revision = "0001"

_ADDED: dict[str, dict[str, Any]] = {
    "episodes": {"standing_at": UtcTime, "adopted_at": UtcTime, "course": sa.JSON},
    "episode_tags": {"statistic": sa.Text, "hours": sa.Float, "band": sa.Float, "predictors": sa.Text},
    "feedback": {"course": sa.JSON},
    "scores": {"tag": sa.Text, "statistic": sa.Text, "unfamiliar_tag": sa.Text},
    "tag_values": {"low": sa.Float, "high": sa.Float},
}
_STATISTICS = {"stuck": "flat line", "noise": "noise"}


def upgrade() -> None:
    for table, columns in _ADDED.items():
        for name, kind in columns.items():
            op.add_column(table, sa.Column(name, kind(), nullable=True))
    op.create_table(
        "watched_days",
        sa.Column("unit", sa.Text(), primary_key=True),
        sa.Column("day", UtcTime(), primary_key=True),
        sa.Column("opening", sa.Text(), nullable=False),
        sa.Column("closing", sa.Text(), nullable=False),
        sa.Column("episodes", sa.JSON(), nullable=False),
    )
    op.create_table(
        "lessons",
        sa.Column("unit", sa.Text(), primary_key=True),
        sa.Column("day", UtcTime(), primary_key=True),
        sa.Column("settings", sa.Text(), nullable=False),
        sa.Column("times", sa.LargeBinary(), nullable=False),
        sa.Column("cells", sa.LargeBinary(), nullable=False),
        sa.Column("errors", sa.LargeBinary(), nullable=True),
    )
    _give_courses()


def _give_courses() -> None:
    """Each episode, and each label on it, comes to cover the tags of its verdict."""
    connection = op.get_bind()

    def table(name: str, *plain: str) -> Any:
        times = (sa.column(each, UtcTime) for each in ("started_at", "last_alarm_at"))
        shared: Any = sa.column("episode_id"), sa.column("peak_score"), sa.column("course", sa.JSON)
        return sa.table(name, *times, *shared, *map(sa.column, plain))

    verdicts = defaultdict(list)
    blamed = "SELECT * FROM episode_tags WHERE method = 'verdict' AND faulty"
    for row in connection.execute(sa.text(blamed).columns(first_moved=UtcTime)).mappings():
        verdicts[row["episode_id"]].append(row)
    episodes, feedback = table("episodes", "ended_at", "recent_score"), table("feedback", "feedback_id")
    for source, key in ((episodes, "episode_id"), (feedback, "feedback_id")):
        for row in connection.execute(sa.select(source)).mappings().all():
            course = _course(row, verdicts[row["episode_id"]] or [defaultdict(lambda: None, tag="")])
            connection.execute(sa.update(source).where(source.c[key] == row[key]).values(course=course))


def _course(row: Any, verdict: list[Any]) -> dict[str, Any]:
    started, last = row["started_at"].value, row["last_alarm_at"].value
    blames = [
        {
            "tag": each["tag"],
            "statistic": _STATISTICS.get(each["pattern"], "offset"),
            "window": 0,
            "view": 0,
            "onset": min(each["first_moved"].value, started) if each["first_moved"] else started,
            "at": started,
            "last_seen": last,
            "size": each["size"] or 0,
            "open": row.get("ended_at", True) is None,
            "evidence": each["importance"] or 0,
            "peaks": [each["size"] or 0],
        }
        for each in verdict
    ]
    scores = {"peak_score": row["peak_score"], "scores": [row.get("recent_score", row["peak_score"])]}
    return {"raised_at": started, "blames": blames, "reviewed_at": last} | scores
