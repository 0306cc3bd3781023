import pandas as pd
import pytest
from sqlalchemy import select

from boilerfault.results import episodes, feedback, schema
from boilerfault.results.entries import Signature
from boilerfault.results.store import Results

MIDNIGHT = pd.Timestamp("2026-03-01", tz="UTC")


@pytest.fixture
def results(database_url):
    results = Results.open(database_url)
    yield results
    results.engine.dispose()


def reconcile(results, *hours):
    """Store episodes given as (first hour, last hour, *tags), and return all that stand afterwards."""
    found = []
    for first, last, *tags in hours:
        starts = dict.fromkeys(
            ["started_at", "raised_at", "shown_from"], MIDNIGHT + pd.Timedelta(hours=first)
        )
        ends = dict.fromkeys(
            ["last_alarm_at", "ended_at", "shown_until"], MIDNIGHT + pd.Timedelta(hours=last)
        )
        course = {"blames": [{"tag": tag} for tag in tags or ["FEED"]]}
        found.append(
            starts | ends | {"peak_score": 2.0, "recent_score": 2.0, "growth": 1.0, "course": course}
        )
    with results.edit("B1") as connection:
        episodes.reconcile(connection, "B1", episodes.find(connection, "B1"), found)
        return episodes.find(connection, "B1")


def noted(results):
    with results.read() as connection:
        return list(connection.scalars(select(schema.feedback.c.episode_id)))


def test_when_episodes_merge_the_oldest_id_survives_with_all_notes(results):
    older, newer = reconcile(results, (1, 2), (5, 6))
    feedback.record(results, newer.episode_id, "note", Signature("planner", "Seen on the round"))
    (merged,) = reconcile(results, (0, 7))
    assert merged.episode_id == older.episode_id
    assert noted(results) == [older.episode_id]


def test_when_an_episode_splits_its_first_part_keeps_the_id(results):
    (whole,) = reconcile(results, (1, 9))
    first, second = reconcile(results, (1, 3), (7, 9))
    assert first.episode_id == whole.episode_id != second.episode_id


def test_an_episode_that_vanishes_is_kept_only_if_people_wrote_on_it(results):
    _, written_on = reconcile(results, (1, 2), (5, 6))
    feedback.record(results, written_on.episode_id, "planned work", Signature("planner"))
    assert [(each.episode_id, each.withdrawn) for each in reconcile(results)] == [
        (written_on.episode_id, True)
    ]
    assert [(each.episode_id, each.withdrawn) for each in reconcile(results, (4, 6))] == [
        (written_on.episode_id, False)
    ]


def test_a_new_episode_never_takes_the_id_of_one_whose_start_has_moved(results):
    (moved,) = reconcile(results, (1, 9))
    reconcile(results, (8, 9))
    new, old = reconcile(results, (1, 2), (8, 9))
    assert old.episode_id == moved.episode_id != new.episode_id


def test_episodes_of_different_tags_keep_their_own_ids_and_notes_however_they_overlap(results):
    feed, stack = reconcile(results, (1, 9, "FEED"), (2, 8, "STACK"))
    feedback.record(results, feed.episode_id, "note", Signature("planner", "The meter is due for service"))
    found = {
        each.course["blames"][0]["tag"]: each for each in reconcile(results, (0, 9, "STACK"), (1, 9, "DRUM"))
    }
    assert found["STACK"].episode_id == stack.episode_id
    assert (found["FEED"].episode_id, found["FEED"].withdrawn) == (feed.episode_id, True)
    assert found["DRUM"].episode_id not in (feed.episode_id, stack.episode_id)
