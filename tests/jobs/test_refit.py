from contextlib import contextmanager
from datetime import date

import pandas as pd
import pytest

from boilerfault.database.connect import connect
from boilerfault.fleet import DAY, parse_fleet
from boilerfault.historian import bundled
from boilerfault.jobs.refit import refit
from boilerfault.jobs.run import run
from boilerfault.jobs.site import Site
from boilerfault.jobs.stored import load_monitor
from boilerfault.monitor.evidence import normal_rows
from boilerfault.results import episodes, faults, feedback, models
from boilerfault.results.entries import Signature
from boilerfault.simulator.boiler import simulate
from boilerfault.simulator.faults import Fault

START = pd.Timestamp("2025-04-01", tz="UTC")
SIGNED = Signature("tester", "")


def day(number):
    return START + number * DAY


def bias(first, last):
    return Fault("sensor bias", day(first), day(last), size=2, tag="FW_FLOW")


@pytest.fixture
def plant(tmp_path):
    @contextmanager
    def plant(days, *scheduled, shutdowns=(), **settings):
        boiler = simulate(START, days, seed=1, tags=11, step="30min", faults=scheduled, shutdowns=shutdowns)
        settings |= {"step": "30min", "load_tag": boiler.load_tag, "running_above": boiler.running_above}
        fleet = parse_fleet({"units": {"Unit 1": settings}}, tmp_path)
        historian = connect(fleet.url("historian"))
        bundled.load(
            historian, "Unit 1", [boiler.frame.melt(var_name="tag", ignore_index=False).reset_index()]
        )
        historian.dispose()
        with Site.open(fleet) as site:
            yield site, fleet.unit("Unit 1")

    return plant


def in_force(site, unit, number):
    with site.results.read() as connection:
        model = models.monitor_at(connection, unit.name, day(number))
        return model, load_monitor(connection, unit, model)


def days_learnt(site, unit, number, tag="FW_FLOW"):
    return set((normal_rows(in_force(site, unit, number)[1])[tag].dropna().index - START) // DAY)


def episodes_of(site, unit):
    with site.results.read() as connection:
        return episodes.find(connection, unit.name)


def test_a_refit_leaves_out_outages_logged_faults_exclusions_and_blamed_cells(plant):
    excluded = [{"from": date(2025, 4, 3), "to": date(2025, 4, 4)}]
    with plant(34, bias(25, 27), shutdowns=[(day(6), day(9))], exclude=excluded) as (site, unit):
        with site.results.write() as connection:
            faults.add(connection, unit.name, day(15), "fouling", SIGNED)
        run(site, unit, day(24), day(34))
        for_all = {2, 3, 7, 8, 12, 13, 14, 15, 32, 33}
        assert set(range(34)) - days_learnt(site, unit, 34, "MS_FLOW") == for_all
        assert set(range(34)) - days_learnt(site, unit, 34) == for_all | {25, 26}


def test_too_few_rows_are_refused_unless_forced(plant):
    with plant(2) as (site, unit):
        refused = refit(site, unit, day(2))
        assert (refused.status, refused.window_rows) == ("not fitted", None)
        assert "a fit needs 144" in refused.reason
        assert "provisional" in refit(site, unit, day(2), force=True).reason


def test_refits_go_on_through_a_lasting_change_and_a_new_baseline_ends_its_alarm(plant):
    with plant(33, bias(22, 99)) as (site, unit):
        run(site, unit, day(21), day(28))
        (episode,) = episodes_of(site, unit)
        assert episode.ended_at is None and episode.standing_at is not None
        assert in_force(site, unit, 28)[0].window_end > day(25)

        with site.results.edit(unit.name) as connection:
            models.choose(connection, unit.name, "baseline", episode.started_at, SIGNED)
        run(site, unit, None, day(33))
        assert in_force(site, unit, 32)[0].window_start == episode.started_at
        (episode,) = episodes_of(site, unit)
        assert episode.ended_at <= day(29)


def test_a_baseline_without_enough_data_waits_and_says_so(plant):
    with plant(22) as (site, unit):
        refit(site, unit, day(20))
        with site.results.edit(unit.name) as connection:
            models.choose(connection, unit.name, "baseline", day(21), SIGNED)
        waiting = refit(site, unit, day(22))
        assert waiting.status == "not fitted"
        assert "since the new baseline" in waiting.reason
        assert "until its new baseline can be fitted" in waiting.advice


def test_a_false_alarms_rows_are_normal_again_until_the_mark_is_undone(plant):
    with plant(27, Fault("sensor bias", day(21), day(23), size=0.3, tag="FW_FLOW")) as (site, unit):
        run(site, unit, day(20), day(26))
        (episode,) = episodes_of(site, unit)
        feedback.record(site.results, episode.episode_id, feedback.FALSE_ALARM, SIGNED)
        refit(site, unit, day(26))
        assert {21, 22} <= days_learnt(site, unit, 26)
        feedback.record(site.results, episode.episode_id, feedback.UNDO, SIGNED)
        refit(site, unit, day(26))
        assert not {21, 22} & days_learnt(site, unit, 26)


def test_a_pinned_monitor_stays_in_force_and_is_not_replaced_when_its_night_is_run_again(plant):
    with plant(24) as (site, unit):
        refit(site, unit, day(20))
        pinned = in_force(site, unit, 20)[0]
        with site.results.edit(unit.name) as connection:
            models.pin(connection, unit.name, pinned.model_id, day(21), SIGNED)
            faults.add(connection, unit.name, day(17), "fouling", SIGNED)
        refit(site, unit, day(20))
        assert f"The pinned monitor {pinned.model_id} stays" in refit(site, unit, day(24)).reason
        assert in_force(site, unit, 24)[0] == pinned


@pytest.mark.parametrize(
    "change",
    [
        {"detector": "pca"},
        {"derived": {"gap": "FW_FLOW - MS_FLOW"}},
        {"inputs": ("MS_TEMP",)},
        {"episodes_per_month": 5},
    ],
)
def test_changed_settings_take_effect_at_the_next_refit(plant, change):
    with plant(21) as (site, unit):
        refit(site, unit, day(20))
        changed = unit.model_copy(update=change)
        refit(site, changed, day(21))
        settings = in_force(site, changed, 21)[1].settings
        assert (settings.method, settings.inputs, settings.episodes_per_month) == (
            changed.detector,
            changed.inputs,
            changed.episodes_per_month,
        )
        assert settings.tags[11:] == tuple(changed.derived)


def test_a_refit_repeats_whatever_was_found_after_it_and_when_forced(plant):
    with plant(32, bias(24.5, 30)) as (site, unit):
        run(site, unit, day(23), day(32))
        for number in (24, 28, 31):
            stored = in_force(site, unit, number)[0]
            refit(site, unit, day(number), force=number == 24)
            assert in_force(site, unit, number)[0] == stored
