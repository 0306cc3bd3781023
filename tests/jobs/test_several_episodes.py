"""What a planner is told when one thing is already wrong, and what a backtest says of the same days."""

import pandas as pd
import pytest
from sqlalchemy import text

from boilerfault.jobs.backtest import replay
from boilerfault.jobs.run import run, watch
from boilerfault.results import feedback, notifications
from boilerfault.results.entries import Signature
from tests.jobs import plant
from tests.jobs.plant import DAY, END, HOUR, LEAK, START


def biased(since):
    frame = plant.boiler().frame.copy()
    frame.loc[since:, "MS_TEMP"] -= 19
    return frame


def rows(site, query):
    with site.results.read() as connection:
        return connection.execute(text(query)).all()


@pytest.mark.parametrize("answer", [None, "planned work", "false alarm"])
def test_a_leak_raises_its_own_episode_and_alert_whatever_was_said_of_a_sensor(database_url, answer):
    plant.load(database_url, biased(LEAK - 20 * HOUR))
    site, unit = plant.open_site(database_url)
    with site:
        run(site, unit, END - 2 * DAY + 12 * HOUR, LEAK - HOUR)
        notifications.deliver(site.results, unit.name, lambda alert: None)
        ((sensor,),) = rows(site, "SELECT episode_id FROM bi_episodes WHERE status = 'open'")
        if answer:
            feedback.record(site.results, sensor, answer, Signature("planner"))
        run(site, unit, None, END)

        sent = []
        notifications.deliver(site.results, unit.name, sent.append)
        (alert,) = sent
        verdicts = "SELECT tag FROM bi_episode_tags WHERE method = 'verdict' AND faulty"
        blamed = rows(site, f"{verdicts} AND episode_id = '{alert.key}'")
        assert {"MAKEUP_FLOW", "FW_FLOW"} <= {tag for (tag,) in blamed} and ("MS_TEMP",) not in blamed
        assert rows(site, "SELECT condition, episode_id FROM bi_fleet_status") == [("abnormal", alert.key)]
        assert rows(site, "SELECT episode_id, urgency FROM bi_maintenance_plan WHERE priority = 1") == [
            (alert.key, "today")
        ]


def test_a_steady_fault_stays_in_the_plan_with_its_size_until_it_is_accepted(tmp_path):
    url, onset, end = f"sqlite:///{tmp_path / 'plant.db'}", START - 4 * DAY, START + 12 * HOUR
    plant.load(url, biased(onset)[: plant.BIAS - HOUR])
    site, unit = plant.open_site(url)
    with site:
        run(site, unit, onset - DAY, end - DAY)
        assert rows(site, "SELECT condition FROM bi_fleet_status") == [("known deviation",)]
        ((episode_id, evidence),) = rows(
            site, "SELECT episode_id, evidence FROM bi_maintenance_plan WHERE kind = 'episode'"
        )
        assert "steady for days" in evidence
        ((size, band, statistic),) = rows(
            site, "SELECT size, band, statistic FROM bi_episode_tags WHERE method = 'verdict' AND faulty"
        )
        assert size == pytest.approx(-19, abs=1) and 0 < band < 10 and statistic == "offset"
        since = f"time > '{onset + HOUR:%Y-%m-%d %H:%M}' AND resolution = 'full'"
        below = f"SELECT DISTINCT actual < low FROM bi_tag_values WHERE tag = 'MS_TEMP' AND {since}"
        assert rows(site, below) == [(1,)]

        feedback.record(site.results, episode_id, "accepted", Signature("planner"))
        assert rows(site, "SELECT kind FROM bi_maintenance_plan WHERE kind = 'episode'") == []
        run(site, unit, None, end)
        assert rows(site, "SELECT status, label FROM bi_episodes") == [("ended", "accepted")]
        assert rows(site, "SELECT condition FROM bi_fleet_status") == [("healthy",)]


def test_a_corrected_day_carries_its_change_into_the_days_after_it(tmp_path):
    corrected, right = (f"sqlite:///{tmp_path / name}" for name in ("corrected", "right"))
    found = {}
    for url, first in ((corrected, biased(START + DAY)), (right, biased(START + 2 * HOUR))):
        plant.load(url, first)
        site, unit = plant.open_site(url, refit_every="7d")
        with site:
            run(site, unit, START, END)
            plant.load(url, biased(START + 2 * HOUR))
            watch(site, unit, START, START + DAY)
            found[url] = (
                plant.table(site, "episodes")
                .drop(columns="episode_id")
                .sort_values("started_at", ignore_index=True)
            )
    pd.testing.assert_frame_equal(found[corrected], found[right])


@pytest.mark.parametrize("settings", [{}, {"normal_window": "365d", "step": "1h"}, {"refit_every": "12h"}])
def test_a_backtest_gives_the_scores_and_episodes_of_the_jobs(tmp_path, settings):
    historian, tables = f"sqlite:///{tmp_path / 'plant.db'}", []
    plant.load(historian, biased(START + 30 * HOUR))
    for job in (run, replay):
        site, unit = plant.open_site(historian, f"sqlite:///{tmp_path / job.__name__}", **settings)
        with site:
            job(site, unit, START, END)
            scores = plant.table(site, "scores")[["time", "state", "score", "alarm", "tag", "statistic"]]
            tables.append((scores, plant.table(site, "episodes").drop(columns=["rule", "explained"])))
    assert len(tables[0][1]) >= 2
    for by_jobs, by_backtest in zip(*tables, strict=True):
        pd.testing.assert_frame_equal(by_jobs, by_backtest, rtol=1e-3)
