"""What the default detector alarms on, and what it keeps quiet about."""

import numpy as np
import pandas as pd
import pytest

from boilerfault import Monitor
from boilerfault.simulator.boiler import simulate
from boilerfault.simulator.faults import Fault
from tests.monitor.plant import LATER, NORMAL, SIGMA, added, plant, smoothed

FAULT, DURING = slice(200, 300), slice(215, 300)
VARYING = list(SIGMA.index[SIGMA > 0])


@pytest.fixture(scope="module")
def monitor():
    return Monitor().fit(NORMAL)


def alarms(monitor, frame):
    return monitor.score(frame).alarm.to_numpy()


def test_load_following_lags_and_routine_bursts_are_quiet(monitor):
    scored = monitor.score(plant(6000, seed=2))
    assert scored.alarm.mean() < 0.001
    assert not scored.unfamiliar.any()


@pytest.mark.parametrize("tag", [tag for tag in VARYING if tag != "blower"])  # It is an input.
def test_a_bias_alarms_while_it_lasts_and_no_longer(monitor, tag):
    alarm = alarms(monitor, added(LATER, FAULT, **{tag: 2 * SIGMA[tag]}))
    assert alarm[DURING].mean() > 0.95
    assert not alarm[:200].any()
    assert alarm[318:].mean() < 0.03


@pytest.mark.parametrize(("tag", "amount"), [("feedwater", 7), ("reheat", 2), ("stack", -1)])
def test_a_shift_far_below_the_tags_sigma_is_seen_past_curves_and_lags(monitor, tag, amount):
    assert abs(amount) < SIGMA[tag] / 2
    assert alarms(monitor, added(LATER, FAULT, **{tag: amount}))[DURING].mean() > 0.9


def test_twins_that_fail_together_do_not_excuse_each_other(monitor):
    assert alarms(monitor, added(LATER, FAULT, level_a=35, level_b=35))[DURING].mean() > 0.9


def test_a_slow_drift_alarms_before_two_sigmas(monitor):
    alarm = alarms(monitor, added(LATER, draught=np.linspace(0, 2 * SIGMA.draught, len(LATER))))
    assert alarm[-100:].all()


def test_more_noise_alarms(monitor):
    hunting = 16 * (-1.0) ** np.arange(100)
    assert alarms(monitor, added(LATER, FAULT, draught=hunting))[DURING].all()


def test_two_wild_samples_raise_nothing(monitor):
    for tag in VARYING:
        assert not alarms(monitor, added(LATER, [250, 251], **{tag: 1e30})).any()


@pytest.mark.parametrize("wild", [-32768, 888.8])
def test_wild_cells_in_the_normal_window_do_not_blind_it(monitor, wild):
    normal = NORMAL.copy()
    normal.loc[normal.index[[100, 700, 1300, 1900, 2400]], "power"] = wild
    spoilt = Monitor().fit(normal)
    np.testing.assert_allclose(spoilt.explain(LATER[:9]).high, monitor.explain(LATER[:9]).high, atol=2)
    assert alarms(spoilt, added(LATER, FAULT, power=5))[DURING].all()


def test_a_wandering_tag_may_wander_but_not_jump():
    oil = 50 + smoothed(np.random.default_rng(3).normal(0, 60, 3100) * (np.arange(3100) > 0), 0.998)
    monitor, later = Monitor().fit(NORMAL.assign(oil=oil[:2500])), LATER.assign(oil=oil[2500:])
    away = np.sign(later.oil.iloc[200] - np.median(oil[:2500])) * oil[:2500].std()
    assert not alarms(monitor, added(later, oil=np.linspace(0, 2 * away, 600))).any()
    assert alarms(monitor, added(later, FAULT, oil=2 * away))[202:230].all()


def test_a_newly_stuck_tag_alarms_until_it_is_long_dead(monitor):
    alarm = alarms(monitor, LATER.assign(draught=LATER.draught.mask(np.arange(600) >= 100, -100.0)))
    assert not alarm[:105].any()
    assert alarm[112:400].all()
    assert not alarm[402:].any()


def test_a_tag_that_was_dead_when_the_monitor_was_fitted_does_not_alarm():
    monitor = Monitor().fit(NORMAL.assign(fuel=NORMAL.fuel.mask(np.arange(2500) >= 2000, 70.0)))
    assert not alarms(monitor, LATER.assign(fuel=70.0)).any()
    assert alarms(monitor, added(LATER, fuel=5)).mean() > 0.95


def test_a_flow_may_rest_at_zero_for_longer_than_ever(monitor):
    unblown = LATER.assign(blower=0.0, feedwater=LATER.feedwater - LATER.blower)
    assert not alarms(monitor, unblown).any()


@pytest.mark.parametrize("missing", VARYING)
def test_a_missing_tag_costs_that_tag_only(monitor, missing):
    without = LATER.drop(columns=missing)
    assert alarms(monitor, without).sum() <= 1
    other = "steam" if missing != "steam" else "feedwater"
    assert alarms(monitor, added(without, FAULT, **{other: 40}))[DURING].all()


def test_holes_in_the_normal_window_and_in_later_rows_cost_little():
    random = np.random.default_rng(0)

    def holed(frame):
        return frame.mask(random.random(frame.shape) < 0.05)[random.random(len(frame)) > 0.1]

    monitor = Monitor().fit(holed(NORMAL))
    assert alarms(monitor, holed(LATER)).mean() < 0.01
    assert alarms(monitor, holed(added(LATER, steam=15))).mean() > 0.85


def test_a_tag_added_just_before_the_fit_is_not_judged_yet():
    monitor = Monitor().fit(NORMAL.assign(new=(NORMAL.power**2)[-60:] + NORMAL.draught))
    assert not alarms(monitor, LATER.assign(new=LATER.power**2 + LATER.draught)).any()


@pytest.mark.parametrize("start", [700, 950])
def test_an_upset_hidden_in_the_normal_window_does_not_blind_it(start):
    monitor = Monitor().fit(added(NORMAL, slice(start, start + 100), steam=300, reheat=30))
    assert not alarms(monitor, LATER).any()
    assert alarms(monitor, added(LATER, FAULT, steam=SIGMA.steam / 4))[DURING].all()
    assert alarms(monitor, added(LATER, FAULT, reheat=5))[DURING].all()


@pytest.mark.parametrize("load_tags", [(), ("power",)])
def test_load_beyond_the_normal_range_is_unfamiliar_but_a_wrong_load_sensor_is_a_fault(load_tags):
    monitor = Monitor(load_tags=load_tags).fit(NORMAL)
    high = plant(600, seed=1, load_offset=0.2)
    scored = monitor.score(high)
    assert not scored.alarm.any()
    assert scored.unfamiliar[high.power > NORMAL.power.max() + 5].all()
    assert not scored.unfamiliar[high.power < NORMAL.power.max() - 5].any()

    misread = monitor.score(added(LATER, power=150))
    assert misread.alarm[2:].all()
    assert not misread.unfamiliar[2:].any()


def test_expected_values_stay_put_when_tags_fail(monitor):
    faulty = added(LATER, FAULT, steam=100, level_a=40)
    healthy = monitor.expected(LATER)[DURING]
    assert ((healthy - LATER[DURING]).std() < 0.2 * SIGMA)[["steam", "reheat", "stack", "level_a"]].all()
    moved = (monitor.expected(faulty)[DURING] - healthy).mean().abs()
    assert (moved[VARYING] < 0.5 * SIGMA[VARYING]).all()
    assert (healthy.setpoint == 540).all()


def test_a_simulated_boiler_is_quiet_for_three_days_and_then_shows_its_leak():
    onset = pd.Timestamp("2025-04-03 09:00", tz="UTC")
    frame = simulate("2025-03-01", 34, 101, faults=[Fault("waterwall tube leak", onset)], shutdowns=[]).frame
    monitor, later = Monitor().fit(frame[:"2025-03-30"]), frame["2025-03-31":][: onset + pd.Timedelta("3h")]
    raised = monitor.score(later).alarm.idxmax()
    assert onset < raised <= onset + pd.Timedelta("150min")
    verdict = monitor.isolate(later[raised:], before=later[-300:])
    assert verdict.faulty[["MAKEUP_FLOW", "FW_FLOW"]].all()
    assert not verdict.faulty[["SOOTBLOW_FLOW", "GEN_MW", "MS_FLOW"]].any()


@pytest.mark.parametrize("seed", range(3))
def test_a_totaliser_does_not_pass_for_the_cause_of_another_tags_wander(seed):
    frame = plant(5000, seed)
    steps = np.arange(5000)
    frame["stack"] += np.interp(steps, [0, 2500, 5000], [-1, 1, 0])
    frame["total"] = frame.steam.cumsum()
    assert alarms(Monitor().fit(frame[:2500]), frame[2500:]).mean() < 0.001


def test_a_set_point_may_step():
    setpoint = np.repeat([540.0, 540.2, 540.5, 535.0, 540.0, 545.0], [500, 400, 500, 500, 800, 400])
    monitor = Monitor().fit(NORMAL.assign(setpoint=setpoint[:2500]))
    assert not alarms(monitor, LATER.assign(setpoint=setpoint[2500:])).any()


def test_a_normal_window_that_ends_amid_a_routine_event_is_as_keen_as_any():
    blown = added(NORMAL, np.arange(2500) % 500 >= 474, draught=20)
    for normal in (blown, blown[:-100]):
        assert alarms(Monitor().fit(normal), added(LATER, draught=-15))[200:].all()


def test_sliding_pressures_may_rest_on_their_floor_but_do_not_excuse_each_other():
    def with_pressures(frame, seed):
        random = np.random.default_rng(seed)
        sliding = np.clip(frame.power, 125, 210) / 3
        pressures = {name: sliding + random.normal(0, 0.1, len(frame)) for name in ("drum", "main")}
        return frame.assign(stage=frame.steam / 6 + random.normal(0, 0.3, len(frame)), **pressures)

    monitor, later = (
        Monitor().fit(with_pressures(NORMAL, 10)),
        with_pressures(plant(3000, 2, load_offset=-0.03), 11),
    )
    assert alarms(monitor, later).mean() < 0.002
    assert alarms(monitor, added(later, drum=4, main=4))[later.power.between(140, 200)].mean() > 0.9
