import numpy as np
import pandas as pd
import pytest

from benchmarks.scorecard.datasets import paper_cases
from boilerfault import Monitor
from tests.monitor.plant import LATER, NORMAL, SIGMA, added, plant

ONSET = LATER.index[200]


@pytest.fixture(scope="module")
def monitor():
    return Monitor().fit(NORMAL)


def blamed(monitor, frame, first=210, last=300):
    verdict = monitor.isolate(frame[first:last], before=frame[:first])
    return verdict[verdict.faulty]


def test_healthy_periods_blame_nobody_at_any_load_or_length(monitor):
    for first in range(20, 500, 50):
        for rows in (3, 36, 100):
            verdict = monitor.isolate(LATER[first : first + rows], before=LATER[:first])
            assert not verdict.faulty.any()
            assert verdict.sigmas.drop("blower").abs().max() < 4


def test_unfamiliar_load_blames_nobody(monitor):
    assert blamed(monitor, plant(600, seed=1, load_offset=0.2), 30, 120).empty


@pytest.mark.parametrize("tag", ["power", "steam", "feedwater", "reheat", "stack", "level_b", "draught"])
def test_a_biased_tag_is_named_alone_with_its_size_and_onset(monitor, tag):
    bias = -3 * SIGMA[tag]
    verdict = blamed(monitor, added(LATER, slice(200, None), **{tag: bias}))
    assert verdict.index.tolist() == [tag]
    assert verdict.loc[tag, "size"] == pytest.approx(bias, rel=0.1)
    assert verdict.loc[tag, ["importance", "pattern"]].tolist() == [100, "shift"]
    assert abs(verdict.first_moved[tag] - ONSET) <= pd.Timedelta("5min")


def test_three_rows_are_enough(monitor):
    verdict = monitor.isolate(added(LATER, steam=60)[200:203], before=LATER[:200])
    assert verdict.index[verdict.faulty].tolist() == ["steam"]


@pytest.mark.parametrize(
    "amounts", [{"steam": 60, "feedwater": 60}, {"level_a": 35, "level_b": 35}, {"power": -20, "reheat": 9}]
)
def test_tags_that_fail_together_are_all_named_with_their_full_size(monitor, amounts):
    verdict = blamed(monitor, added(LATER, slice(200, None), **amounts))
    assert verdict["size"].to_dict() == pytest.approx(amounts, rel=0.15)


def test_a_drift_is_called_one_and_dated_near_its_start(monitor):
    verdict = blamed(monitor, added(LATER, slice(200, 400), reheat=np.linspace(0, 10, 200)), 260, 400)
    assert verdict.pattern.to_dict() == {"reheat": "drift"}
    assert abs(verdict.first_moved["reheat"] - ONSET) <= pd.Timedelta("90min")


def test_noise_is_called_noise(monitor):
    verdict = blamed(monitor, added(LATER, slice(200, 300), fuel=np.random.default_rng(0).normal(0, 4, 100)))
    assert verdict.pattern.to_dict() == {"fuel": "noise"}
    assert abs(verdict.first_moved["fuel"] - ONSET) <= pd.Timedelta("20min")


@pytest.mark.parametrize("first", [150, 215])
def test_a_stuck_tag_is_dated_to_its_last_movement_and_its_twin_is_spared(monitor, first):
    frame = LATER.assign(level_a=LATER.level_a.mask(LATER.index > ONSET).ffill())
    verdict = blamed(monitor, frame, first)
    assert verdict.pattern.to_dict() == {"level_a": "stuck"}
    assert verdict.first_moved["level_a"] == ONSET


def test_a_missing_tag_is_not_blamed(monitor):
    assert blamed(monitor, added(LATER, steam=60).assign(feedwater=np.nan)).index.tolist() == ["steam"]


def test_the_papers_synthetic_cases_give_their_exact_sets():
    for case in paper_cases(np.random.default_rng(0)).values():
        verdict = Monitor().fit(case.normal).isolate(case.period)
        assert set(verdict.index[verdict.faulty]) == case.faulty


def test_an_idle_flow_is_not_blamed_for_a_loss_that_it_could_have_explained():
    def with_makeup(frame, seed):
        return frame.assign(makeup=frame.blower + np.random.default_rng(seed).normal(0, 0.3, len(frame)))

    frame = added(with_makeup(LATER, 11), slice(220, None), makeup=8, feedwater=8)
    verdict = Monitor().fit(with_makeup(NORMAL, 10)).isolate(frame[220:250], before=frame[:220])
    assert verdict.index[verdict.faulty].tolist() == ["feedwater", "makeup"]
