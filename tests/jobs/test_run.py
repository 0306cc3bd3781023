from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import text

from boilerfault import Monitor
from boilerfault.jobs import readings
from boilerfault.jobs.refit import refit
from boilerfault.jobs.run import run, watch
from boilerfault.jobs.stored import load_monitor
from boilerfault.results import models
from boilerfault.results.entries import Signature
from tests.jobs import plant
from tests.jobs.plant import BIAS, DAY, END, HOUR, LEAK, START


def blamed(tables, episode):
    rows = tables["episode_tags"].query("method == 'verdict' and faulty")
    return set(rows.tag[rows.episode_id == episode.episode_id])


def test_each_event_is_one_episode_with_its_own_tags(undisturbed):
    bias, leak = undisturbed["episodes"].sort_values("started_at").itertuples()
    assert BIAS <= bias.started_at <= BIAS + HOUR
    assert BIAS + 8 * HOUR <= bias.ended_at <= BIAS + 11 * HOUR
    assert blamed(undisturbed, bias) == {"RH_PRESS"}
    assert LEAK <= leak.started_at <= LEAK + 2 * HOUR
    assert pd.isna(leak.ended_at)
    assert blamed(undisturbed, leak) >= {"MAKEUP_FLOW", "FW_FLOW"}


def test_the_papers_methods_are_stored_beside_the_verdict(undisturbed):
    methods = undisturbed["episode_tags"].groupby("episode_id").method.agg(set)
    assert list(methods) == [{"verdict", "cart", "pca_t2", "pca_q", "aakr"}] * len(undisturbed["episodes"])
    assert undisturbed["episodes"].rule.notna().all()


def test_every_row_is_scored_by_a_model_fitted_before_it(undisturbed):
    scored = undisturbed["scores"].merge(undisturbed["models"], on="model_id")
    assert len(scored) == 3 * 144
    assert (scored.window_end < scored.valid_from).all()
    assert (scored.valid_from <= scored.time).all()


def test_both_databases_give_the_same_tables_and_a_rerun_changes_nothing(loaded, undisturbed):
    site, unit = loaded
    for _ in range(2):
        run(site, unit, START, END)
        plant.assert_same(plant.tables(site), undisturbed)


@pytest.mark.parametrize("seed", range(3))
def test_any_way_of_cutting_a_range_gives_the_tables_of_one_run(loaded, undisturbed, seed):
    site, unit = loaded
    rng = np.random.default_rng(seed)
    anywhere = START + pd.to_timedelta(rng.integers(1, 3 * 86400, 3), "s")
    while_opening_or_closing = [at + pd.Timedelta(minutes=rng.integers(90)) for at in (BIAS, BIAS + 8 * HOUR)]
    edges = sorted({START, *anywhere, *while_opening_or_closing, END})
    for number, (start, end) in enumerate(pairwise(edges)):
        resumes = number and rng.random() < 0.5
        run(site, unit, None if resumes else start, end)
    plant.assert_same(plant.tables(site), undisturbed)


def test_a_backfill_in_the_middle_changes_nothing(loaded, undisturbed):
    site, unit = loaded
    run(site, unit, START, END)
    watch(site, unit, BIAS + 2 * HOUR, BIAS + 3 * HOUR)
    plant.assert_same(plant.tables(site), undisturbed)


def test_missed_nights_are_made_up_after_hourly_runs_went_on(loaded, undisturbed):
    site, unit = loaded
    run(site, unit, START, START + HOUR)
    watch(site, unit, None, END - HOUR)
    run(site, unit, None, END)
    same_but_for_ids = ["time", "state", "score", "alarm", "model_id"]
    pd.testing.assert_frame_equal(
        plant.table(site, "scores")[same_but_for_ids], undisturbed["scores"][same_but_for_ids], rtol=1e-5
    )


def test_results_do_not_depend_on_later_data(database_url, undisturbed):
    cut = BIAS + 6 * HOUR
    plant.load(database_url, plant.boiler().frame[: cut - pd.Timedelta(seconds=1)])
    site, unit = plant.open_site(database_url)
    with site:
        run(site, unit, START, cut)
        early = plant.table(site, "scores").drop(columns="detailed")
    whole = undisturbed["scores"].drop(columns="detailed")
    pd.testing.assert_frame_equal(early, whole[whole.time < cut], rtol=1e-5)


def test_a_quiet_historian_is_stale_and_its_backlog_is_not_lost(database_url, undisturbed):
    frame = plant.boiler().frame
    plant.load(database_url, frame[: START + 6 * HOUR])
    site, unit = plant.open_site(database_url)
    with site:
        run(site, unit, START, START + HOUR)
        run(site, unit, None, END)
        with site.results.read() as connection:
            assert connection.scalar(text("SELECT status FROM bi_fleet_status")) == "stale"
        silent = plant.table(site, "scores").query("state == 'no data'")
        assert len(silent) and silent.score.isna().all() and silent.alarm.isna().all()

        plant.load(database_url, frame)
        run(site, unit, None, END)
        assert set(plant.table(site, "scores").state) == {"running"}
        assert set(plant.table(site, "episodes").episode_id) == set(undisturbed["episodes"].episode_id)


def test_tags_that_are_added_removed_or_renamed_do_not_stop_a_unit(database_url):
    frame, change = plant.boiler().frame.copy(), START + 30 * HOUR
    after = frame.index >= change
    frame["NEW"] = frame.MS_TEMP.where(after) + np.random.default_rng(0).normal(size=len(frame))
    frame["FEED"], frame["FW_FLOW"] = frame.FW_FLOW.where(after), frame.FW_FLOW.mask(after)
    frame["FURN_PRESS"] = frame.FURN_PRESS.mask(after)
    plant.load(database_url, frame[~after].dropna(axis=1, how="all"))
    site, unit = plant.open_site(database_url)
    with site:
        run(site, unit, START, change)
    plant.load(database_url, frame)
    site, unit = plant.open_site(database_url, renamed={"FW_FLOW": "FEED"})
    with site:
        run(site, unit, None, END)
        tables = plant.tables(site)
    assert tables["scores"].score.notna().all()
    assert "FEED" in blamed(tables, tables["episodes"].sort_values("started_at").iloc[-1])
    last_day = tables["tag_days"][tables["tag_days"].day == END - DAY].set_index("tag")
    assert last_day.grade["FURN_PRESS"] == "missing"


def test_a_derived_tag_is_watched_like_any_other(database_url):
    plant.load(database_url, plant.boiler().frame)
    site, unit = plant.open_site(database_url, derived={"LOSS": "FW_FLOW - MS_FLOW"})
    with site:
        run(site, unit, END - DAY, END)
        values = plant.table(site, "tag_values").pivot(index="time", columns="tag", values="actual")
    np.testing.assert_allclose(values.LOSS, values.FW_FLOW - values.MS_FLOW)


def test_kept_days_equal_the_historian_and_are_not_read_again(loaded, database_url):
    site, unit = loaded
    first = readings.history(site, unit, plant.FIRST, END).frame
    pd.testing.assert_frame_equal(first, readings.read(site, unit, plant.FIRST, END).frame, rtol=1e-6)

    day = slice(START - 2 * DAY, START - DAY)
    plant.load(database_url, plant.boiler().frame[day] + 1)
    pd.testing.assert_frame_equal(readings.history(site, unit, plant.FIRST, END).frame, first)
    readings.forget(site.results, unit.name, day.start, day.stop)
    again = readings.history(site, unit, plant.FIRST, END).frame
    np.testing.assert_allclose(again[day] - first[day], 1, atol=1e-3)


def test_a_pin_holds_from_its_time_until_it_is_lifted(loaded):
    site, unit = loaded
    first, second = (refit(site, unit, night, force=True) for night in (START - DAY, START))
    with site.results.edit(unit.name) as connection:
        assert models.roll_back(connection, unit.name, START + HOUR, Signature("planner")) == first.model_id
        models.choose(connection, unit.name, "unpin", START + 2 * HOUR, Signature("planner"))
    watch(site, unit, START, START + 3 * HOUR)
    assert list(plant.table(site, "scores").model_id) == [
        model.model_id for model in (second, first, second) for _ in range(6)
    ]


@pytest.mark.parametrize("detector", ["pca", "aakr"])
def test_the_papers_detectors_can_be_chosen_for_a_unit(tmp_path, detector):
    url = f"sqlite:///{tmp_path / 'plant.db'}"
    plant.load(url, plant.boiler().frame)
    site, unit = plant.open_site(url, detector=detector)
    with site:
        run(site, unit, START, BIAS + 4 * HOUR)
        scores = plant.table(site, "scores").set_index("time")
        with site.results.read() as connection:
            monitor = Monitor.of(
                load_monitor(connection, unit, models.monitor_at(connection, unit.name, START))
            )
        (episode,) = plant.table(site, "episodes").query("last_alarm_at >= @BIAS").itertuples()
    assert monitor.method == detector
    first_day = plant.boiler().frame[START : START + DAY - HOUR]
    np.testing.assert_allclose(scores.score[first_day.index], monitor.score(first_day).score)
    assert episode.raised_at < BIAS + 4 * HOUR
    assert "Reheater pressure" in episode.rule and "expected" not in episode.rule


def test_odd_names_stay_text(database_url):
    odd = {"FW_FLOW": '=1+1 "feed" 100% <b>', "MAKEUP_FLOW": "補給水 'x'; --", "MS_TEMP": "%(a)s :b ?"}
    name = 'O\'Brien "1" 50%; <i>'
    plant.load(database_url, plant.boiler().frame.rename(columns=odd), unit=name)
    site, unit = plant.open_site(database_url, unit=name, roles={})
    with site:
        run(site, unit, END - DAY, END)
        tables = plant.tables(site)
    (leak,) = tables["episodes"][tables["episodes"].started_at >= LEAK].itertuples()
    assert leak.unit == name
    assert blamed(tables, leak) >= {odd["FW_FLOW"], odd["MAKEUP_FLOW"]}


def test_the_days_of_a_silent_historian_are_not_kept_as_empty(database_url):
    plant.load(database_url, plant.boiler().frame[: START - 4 * DAY])
    site, unit = plant.open_site(database_url)
    with site:
        readings.history(site, unit, plant.FIRST, END)
        plant.load(database_url, plant.boiler().frame)
        assert readings.history(site, unit, plant.FIRST, END).frame.notna().all(axis=None)
