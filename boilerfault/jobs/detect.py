"""Detect: watch a range, day by day, with the monitors in force. Store its scores and its episodes."""

from dataclasses import dataclass

import pandas as pd
from sqlalchemy import Connection, delete, update

from boilerfault.compiled import one_blas_thread
from boilerfault.database.bulk import write_frame
from boilerfault.fleet import DAY, Unit
from boilerfault.jobs import daily, readings, state
from boilerfault.jobs.due import fingerprints, scored_span
from boilerfault.jobs.site import Site
from boilerfault.jobs.stored import Duty, duties
from boilerfault.monitor.day import Rows, is_live, lesson_of, watch_rows
from boilerfault.monitor.episodes import Answer, Episode
from boilerfault.monitor.evidence import score_table
from boilerfault.monitor.learning import Lesson
from boilerfault.results import catalogue, episodes, journal, schema
from boilerfault.results.schema import scores


@dataclass(frozen=True)
class Day:
    start: pd.Timestamp
    opening: journal.Courses
    closing: journal.Courses
    scores: pd.DataFrame
    tags: pd.DataFrame
    lesson: Lesson


@one_blas_thread()
def detect(site: Site, unit: Unit, start: pd.Timestamp, end: pd.Timestamp) -> None:
    """A day is watched from its beginning, as the journal has it, and as far as it was scored."""
    with site.results.job("detect", unit.name, start, end) as job:
        state.settings_of(site, unit)  # It refuses a unit that is too large before anything is read.
        with job.read() as connection:
            scored, midnight = scored_span(connection, unit), start.floor(DAY)
            first = min(start, max(scored[0], midnight)) if scored else start
            through = max(end, min(scored[1], end.ceil(DAY))) if scored else end
            on_duty = duties(connection, unit, first, through)
            opening, answers = state.opening(connection, unit, midnight), state.answers_of(connection, unit)
        seen = readings.read(site, unit, state.warm_from(unit, first), through)
        rows, days = state.rows_of(unit, seen), list[Day]()
        found = [Episode.from_state(course) for course in opening]
        for day in pd.date_range(midnight, through, freq=DAY, inclusive="left"):
            own = [part for duty in on_duty if (part := duty.within(day, day + DAY))]
            days.append(
                _watch_day(unit, day, own, seen, rows, found, days[-1].closing if days else opening, answers)
            )
        table = pd.concat([day.scores for day in days])
        tags, span = site.describe_tags(unit), site.span(unit, end)
        with job.commit(f"{len(table)} rows, {int(table.alarm.sum())} in alarm") as connection:
            for each in (scores, schema.tag_values, schema.propagation):
                connection.execute(
                    delete(each).where(each.c.unit == unit.name, each.c.time >= first, each.c.time < through)
                )
            write_frame(
                connection, scores, table.reset_index(names="time").assign(unit=unit.name, detailed=False)
            )
            daily.replace(connection, unit, [day.tags for day in days], midnight, through)
            _save_episodes(connection, unit, found, days, first, through)
            for day in days:
                journal.save_day(connection, unit.name, day.start, day.opening, day.closing)
            whole = {day.start.value // DAY.value: day.lesson for day in days if day.start + DAY <= through}
            state.save_lessons(site, connection, unit, whole)
            catalogue.save_tags(connection, unit.name, tags)
            if span:
                catalogue.save_freshness(connection, unit.name, span[1], unit.stale_after)


def _watch_day(
    unit: Unit, day: pd.Timestamp, on_duty: list[Duty], seen: readings.Readings, rows: Rows,
    found: list[Episode], opening: journal.Courses, answers: list[Answer],
) -> Day:  # fmt: skip
    """`found` is brought up to date."""
    tables, spells = [], []
    for duty in on_duty:
        watched = duty.model and watch_rows(
            duty.model, found, rows, duty.start.value, duty.end.value, answers
        )
        own = seen.between(duty.start, duty.end)
        judged = score_table(duty.model.tags, [watched]) if duty.model and watched else None
        tables.append(
            score_rows(own.state, judged).assign(
                fingerprint=fingerprints(own, duty.record), model_id=duty.record and duty.record.model_id
            )
        )
        spells += [(duty.model, watched)] if duty.model and watched else []
    tags = daily.summarise(unit, seen.between(day, on_duty[-1].end), rows, on_duty[-1].model, spells, found)
    closing = [episode.state() for episode in found if is_live(episode, (day + DAY).value, unit.step.value)]
    lesson = lesson_of(rows, day.value // DAY.value, spells)
    return Day(day, opening, closing, pd.concat(tables), tags.assign(day=day), lesson)


def score_rows(states: pd.Series, judged: pd.DataFrame | None) -> pd.DataFrame:
    """A row for every grid time. Where nothing was judged, `score` and `alarm` are unknown, not zero."""
    columns = ["score", "alarm", "unfamiliar", "tag", "statistic", "unfamiliar_tag"]
    rows = (
        pd.DataFrame(index=states.index, columns=columns) if judged is None else judged.reindex(states.index)
    )
    known = rows.score.notna()
    flags = {name: rows[name].astype("boolean").where(known) for name in ("alarm", "unfamiliar")}
    return rows.assign(state=states.astype(str), score=rows.score.astype(float), **flags)


def _save_episodes(
    connection: Connection,
    unit: Unit,
    found: list[Episode],
    days: list[Day],
    start: pd.Timestamp,
    end: pd.Timestamp,
) -> None:
    """Replace the stored episodes that these days could have changed."""
    column, carried = schema.episodes.c, [Episode.from_state(course) for course in days[0].opening]
    since = min([start, *(state.moment(each.raised_at) for each in carried)])
    nearby = episodes.find(connection, unit.name, column.started_at >= since, column.started_at < end)
    course = {row.episode_id: Episode.from_state(row.course) for row in nearby}
    stored = [
        row
        for row in nearby
        if row.started_at >= start or any(map(course[row.episode_id].continues, carried))
    ]
    if journal.opening_after(connection, unit.name, days[-1].start) == journal.digest(days[-1].closing):
        # Later days were watched from just this state, so what is stored of its episodes is further on.
        later = map(Episode.from_state, days[-1].closing)
        known = [each for each in later if any(course[row.episode_id].continues(each) for row in stored)]
        stored = [row for row in stored if not any(map(course[row.episode_id].continues, known))]
        found = [episode for episode in found if episode not in known]
    episodes.reconcile(connection, unit.name, stored, state.episode_rows(unit, found))
    rescored = (column.unit == unit.name, column.shown_until > start, column.shown_from < end)
    connection.execute(update(schema.episodes).where(*rescored).values(explained=False))
