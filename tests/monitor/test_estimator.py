"""The monitor's interface: what it accepts, what it refuses, and what it promises the jobs."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from boilerfault import Monitor, archive
from boilerfault.detection.pca import PCA
from boilerfault.errors import InputError
from tests.monitor.plant import LATER, NORMAL, added, plant

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

FAULTY = added(LATER, slice(400, 500), steam=40)


@pytest.fixture(scope="module")
def monitor():
    return Monitor().fit(NORMAL)


def eventful(seed):
    """Faults of each kind, with missing cells and missing rows."""
    random = np.random.default_rng(seed)
    frame = added(added(plant(900, seed), slice(350, 700), reheat=2.5), slice(500, 520), steam=40)
    frame.loc[frame.index[200:650], "draught"] = -99.0
    frame = frame.mask(random.random(frame.shape) < 0.005 * seed)
    return frame[random.random(len(frame)) > 0.1].drop(frame.index[560:590], errors="ignore")


@pytest.mark.parametrize("seed", range(3))
def test_a_score_depends_on_no_later_row(monitor, seed):
    frame = eventful(seed)
    whole = monitor.score(frame)
    assert whole.alarm.mean() > 0.3
    for rows in range(200, len(frame), 67):
        assert_frame_equal(
            monitor.score(frame[:rows]), whole[:rows], rtol=1e-4, check_freq=False, check_dtype=False
        )


def test_a_score_explains_itself_by_tag(monitor):
    scored, explained = monitor.score(FAULTY), monitor.explain(FAULTY)
    np.testing.assert_allclose(explained.score.unstack().max(axis=1), scored.score)
    assert_frame_equal(
        explained.expected.unstack()[FAULTY.columns],
        monitor.expected(FAULTY),
        check_names=False,
        check_freq=False,
    )
    assert scored.loc[FAULTY.index[450], ["tag", "statistic"]].tolist() == ["steam", "offset"]
    row = monitor.explain(FAULTY[:451]).loc[FAULTY.index[450]]
    assert list(row.index[(row.actual > row.high + 20) | (row.actual < row.low - 20)]) == ["steam"]
    assert 1 < row.high["steam"] - row.expected["steam"] < 15
    assert "power" in row.predictors["steam"] and not any("steam" in each for each in row.predictors)


def test_row_order_column_order_zone_and_resolution_change_nothing(monitor):
    untidy = FAULTY.sample(frac=1, random_state=0).iloc[:, ::-1].assign(unknown="text")
    untidy.index = untidy.index.tz_convert("Asia/Kolkata").as_unit("s")
    scored = monitor.score(untidy)
    assert scored.index.equals(untidy.index)
    np.testing.assert_array_equal(scored.sort_index().score, monitor.score(FAULTY).score)
    naive = monitor.isolate(FAULTY.tz_localize(None)[400:500])
    assert naive.first_moved["steam"] == FAULTY.index[400].tz_localize(None)


@pytest.mark.parametrize("method", ["default", "pca", "aakr"])
def test_a_stored_monitor_gives_the_same_results(method):
    fitted = Monitor(method, load_tags=["power"]).fit(NORMAL)
    loaded = Monitor.from_bytes(fitted.to_bytes())
    assert loaded.to_bytes() == fitted.to_bytes()
    for compute in ("score", "expected", "isolate", "propagation"):
        assert_frame_equal(
            getattr(loaded, compute)(FAULTY[380:450]), getattr(fitted, compute)(FAULTY[380:450])
        )


def test_a_paper_method_gives_that_papers_score():
    scored = Monitor("pca").fit(NORMAL).score(FAULTY)
    np.testing.assert_allclose(scored.score, PCA().fit(NORMAL).score(FAULTY).score, rtol=1e-3)


def test_propagation_follows_the_faulty_tag_and_not_the_load(monitor):
    importance = monitor.propagation(FAULTY[:500], start=FAULTY.index[415])
    assert importance.index.equals(FAULTY.index[415:500])
    assert (importance.idxmax(axis=1) == "steam").all()
    assert importance[["power", "feedwater", "fuel"]].mean().max() < 20


def test_rows_without_data_are_not_judged(monitor):
    empty = LATER[:30] * np.nan
    scored = monitor.score(pd.concat([empty, LATER[30:60]]))
    assert scored.score.isna().tolist() == [True] * 30 + [False] * 30
    assert not scored.alarm.any()
    assert not monitor.isolate(empty).faulty.any()


def test_a_frame_without_rows_gives_results_without_rows(monitor):
    assert list(monitor.score(LATER[:0]).columns) == list(monitor.score(LATER).columns)
    assert monitor.expected(LATER[:0]).shape == (0, LATER.shape[1])


@pytest.mark.parametrize("seed", range(25))
def test_dirty_data_of_any_shape_gives_well_formed_results(seed):
    random = np.random.default_rng(seed)
    rows = int(random.choice([60, 90, 400]))
    frame = plant(rows + 40, seed).drop(columns="power").sample(random.integers(8), axis=1, random_state=seed)
    frame = frame.assign(
        power=plant(rows + 40, seed).power, absent=np.nan, flag=random.random(rows + 40) < 0.03
    )
    frame = frame.assign(twin=frame.power, total=1e9 + np.arange(rows + 40)).astype(float)
    for junk in (np.nan, np.inf, -1e30):
        frame = frame.mask(random.random(frame.shape) < random.choice([0, 0.002, 0.05]), junk)
    frame = pd.concat([frame, frame[5:8]]).sort_index()
    monitor = Monitor(load_tags=["power"][: seed % 2]).fit(frame[:rows])
    period = frame[-int(random.choice([1, 3, 30])) :]

    assert (monitor.score(frame).score.dropna() >= 0).all()
    assert np.isfinite(monitor.expected(period).drop(columns="absent")).all(axis=None)
    verdict = monitor.isolate(period, before=frame[rows:])
    assert verdict.importance.between(0, 100).all()
    assert (verdict.faulty == (verdict.importance > 50)).all()
    assert (verdict.faulty == verdict.first_moved.notna()).all()
    assert np.isfinite(verdict[["size", "sigmas"]]).all(axis=None)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda m: Monitor("pac"), "Did you mean 'pca'"),
        (lambda m: Monitor(load_tags=["powr"]).fit(NORMAL), "Did you mean 'power'"),
        (lambda m: Monitor().fit(NORMAL[:20]), "20 rows with data.*at least 50"),
        (lambda m: Monitor().fit(NORMAL[:0]), "0 rows with data"),
        (lambda m: Monitor().fit(NORMAL[["setpoint"]]), "No tag varies"),
        (lambda m: Monitor(inputs=["draugt"]).fit(NORMAL), "Did you mean 'draught'"),
        (lambda m: Monitor(episodes_per_month=0), "must be above 0"),
        (lambda m: Monitor().fit(pd.DataFrame(0.0, NORMAL.index[:60], range(2001))), "at most 2,000 tags"),
        (lambda m: Monitor().score(LATER), "not fitted"),
        (lambda m: m.score(LATER.reset_index(drop=True)), "indexed by time"),
        (lambda m: m.score(LATER.set_axis([pd.NaT, *LATER.index[1:]])), "no time"),
        (lambda m: m.score(LATER.assign(steam="Bad")), "must hold numbers"),
        (lambda m: m.score(LATER.add_prefix("other ")), "Expected columns"),
        (lambda m: m.isolate(LATER[:0]), "no rows"),
        (lambda m: Monitor().fit(NORMAL.steam), "Expected a DataFrame"),
        (lambda m: Monitor.from_bytes(archive.pack({})), "not a monitor"),
    ],
)
def test_a_mistake_is_named(monitor, mistake, message):
    with pytest.raises(InputError, match=message):
        mistake(monitor)


@pytest.mark.parametrize("rows", [50, 51, 54, 55, 70, 130, 400])
def test_any_window_that_is_long_enough_gives_a_monitor_that_sees_a_gross_fault(rows):
    random = np.random.default_rng(rows)
    frame = plant(rows + 40, seed=rows)
    frame = frame.assign(
        total=frame.steam.cumsum(),
        coarse=frame.reheat.round(-1),
        sparse=frame.fuel.mask(random.random(len(frame)) < 0.6),
        absent=np.nan,
    )
    monitor, faulty = Monitor().fit(frame[:rows]), added(frame[rows:], draught=500)
    scored = monitor.score(faulty)
    assert scored.alarm[2:].all()
    assert monitor.isolate(faulty).importance.idxmax() == "draught"
