import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from sqlalchemy import delete, insert, select

from boilerfault.results import episodes, feedback, models, schema
from boilerfault.results.entries import Signature
from boilerfault.results.notifications import deliver
from boilerfault.results.store import Results

NOW = pd.Timestamp("2025-03-17 12:00", tz="UTC")
HOUR = pd.Timedelta(hours=1)


@pytest.fixture
def results(database_url):
    results = Results.open(database_url)
    settings = {"in_fleet": True, "criticality": 1, "timezone": "Europe/Helsinki", "step_seconds": 3600}
    latest = {"time": NOW, "state": "running", "fingerprint": 0, "detailed": False}
    with results.write() as connection:
        for table, row in ((schema.units, settings), (schema.scores, latest)):
            connection.execute(insert(table), [row | {"unit": unit} for unit in "AB"])
    yield results
    results.engine.dispose()


def find_episodes(results, *spans):
    """As a run of unit A that finds an episode in each span, given in hours before NOW."""
    first, last = ([NOW - span[side] * HOUR for span in spans] for side in (0, 1))
    times = dict.fromkeys(("started_at", "raised_at", "shown_from"), first)
    times |= dict.fromkeys(("last_alarm_at", "ended_at", "shown_until"), last)
    found = pd.DataFrame(times).assign(peak_score=2.0, recent_score=2.0, growth=1.0)
    found = [row | {"course": {"blames": [{"tag": "FEED"}]}} for row in found.to_dict("records")]
    with results.write() as connection:
        episodes.reconcile(connection, "A", episodes.find(connection, "A"), found)
        return [episode.episode_id for episode in episodes.find(connection, "A")]


def raise_risk(results, *hours_ago):
    """As a run of unit A whose model, with a horizon of 6 hours, alerts at these times."""
    model = models.Model("A", "risk", NOW - 999 * HOUR, "published", "", details={"horizon_hours": 6})
    row = {"unit": "A", "risk": 0.8, "alert": True, "model_id": model.model_id, "drivers": "MILL_A"}
    row |= {"hours_left_low": 2.0, "hours_left_high": 5.0}
    with results.write() as connection:
        models.save(connection, model, None)
        connection.execute(delete(schema.risk_scores))
        connection.execute(
            insert(schema.risk_scores), [row | {"time": NOW - ago * HOUR} for ago in hours_ago]
        )


def delivered(results, unit="A"):
    alerts = []
    assert deliver(results, unit, alerts.append) == len(alerts)
    return alerts


def test_an_episode_is_sent_once_though_it_grows_moves_and_merges(results):
    ids = find_episodes(results, (9, 8), (4, 3))
    assert delivered(results, "B") == []
    alerts = delivered(results)
    assert [alert.key for alert in alerts] == ids
    assert alerts[0].title == "A: was abnormal from 2025-03-17 05:00 EET"

    for spans in ([(10, 8), (4, 1)], [(10, 0)]):
        find_episodes(results, *spans)
        assert delivered(results) == []


def test_history_and_what_people_have_labelled_are_not_news(results):
    _, long_running, labelled = find_episodes(results, (200, 190), (150, 20), (4, 3))
    feedback.record(results, labelled, feedback.PLANNED_WORK, Signature("planner"))
    assert [alert.key for alert in delivered(results)] == [long_running]


def test_a_risk_alert_is_sent_once_though_it_flickers_and_a_rerun_moves_its_start(results):
    raise_risk(results, 200, 30, 29, 24)
    (alert,) = delivered(results)
    assert alert.title == "A: raised risk of a fault since 2025-03-16 08:00 EET"
    assert alert.text == (
        "Risk was 0.80 at 2025-03-16 14:00 EET. Likely time left: 2 to 5 hours. Driven by MILL_A."
    )

    for times in ([32, 29, 24, 19], [28, 24, 19]):
        raise_risk(results, *times)
        assert delivered(results) == []

    raise_risk(results, 28, 24, 19, 12)
    assert [alert.started_at for alert in delivered(results)] == [NOW - 12 * HOUR]


def test_a_failed_send_is_tried_again_without_repeating_those_before_it(results):
    first, second = find_episodes(results, (9, 8), (4, 3))

    def send(alert):
        if alert.key == second:
            raise ConnectionError

    with pytest.raises(ConnectionError):
        deliver(results, "A", send)
    with results.read() as connection:
        assert list(connection.scalars(select(schema.notifications.c.key))) == [first]
    assert [alert.key for alert in delivered(results)] == [second]


def test_overlapping_runs_send_each_alert_once(results):
    ids, start = find_episodes(results, *((hour + 1, hour) for hour in range(0, 30, 3))), threading.Barrier(4)

    def run(_):
        start.wait()
        return delivered(results)

    with ThreadPoolExecutor(4) as pool:
        assert sorted(alert.key for alerts in pool.map(run, range(4)) for alert in alerts) == sorted(ids)
