import numpy as np
import pandas as pd
import pytest

from boilerfault.signals.habits import Habits, ages
from boilerfault.signals.health import grade_tags

DAY = 288


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    rows = np.arange(31 * DAY)
    swing = np.sin(rows * 2 * np.pi / DAY)
    columns = {f"t{tag}": 500 + 10 * swing + rng.normal(0, 1, len(rows)) for tag in range(12)}
    columns["setpoint"] = 540.0
    columns["pump"] = (rows // (4 * DAY) % 2).astype(float)
    columns["mill"] = np.where(swing > -0.9, 40 + rng.normal(0, 1, len(rows)), 0)
    return pd.DataFrame(columns, pd.date_range("2024-01-01", periods=len(rows), freq="5min", tz="UTC"))


def grade_last_day(frame, running=True):
    values = frame.replace(np.inf, np.nan).to_numpy(np.float32)
    age, learnt = ages(values), slice(-DAY)
    habits = Habits.of(
        values[learnt], np.roll(values, 1, axis=0)[learnt], age[learnt], np.arange(30 * DAY) // DAY, DAY
    )
    return grade_tags(frame[-DAY:], np.full(DAY, running), age[len(age) - DAY * running :], habits, 1 / 12)


def put(frame, tag, rows, value):
    frame.iloc[rows, frame.columns.get_loc(tag)] = value


def test_each_failure_costs_its_own_tag_and_gives_the_reason(frame):
    put(frame, "t0", slice(-DAY, None), np.nan)
    put(frame, "t1", slice(-216, None), np.inf)
    put(frame, "t2", slice(-61, None), 503.0)
    put(frame, "t3", slice(-10, None), -9999.0)
    put(frame, "t4", [-10, -50, -90], 600.0)
    put(frame, "mill", slice(-DAY, None), 0.0)
    grades = grade_last_day(frame)
    bad = {"t0": "missing", "t1": "missing", "t2": "stuck", "t3": "out of range", "t4": "spiking"}
    assert grades.grade[grades.grade != "good"].to_dict() == bad
    reasons = {
        "t1": "75 %",
        "t2": "Reads 503 while the unit runs, unchanged for at least 5.0 h",
        "t3": "-9999",
        "t4": "3 spikes",
    }
    assert all(words in grades.reason[tag] for tag, words in reasons.items())


@pytest.mark.parametrize("days", [2, 10, 25])
@pytest.mark.parametrize("level", [0.0, 503.0])
def test_a_dead_tag_does_not_become_normal_by_staying_dead(frame, days, level):
    put(frame, "t0", slice(-days * DAY, None), level)
    for running in (True, False):
        assert grade_last_day(frame, running).grade["t0"] == "stuck"


def test_an_earlier_failure_does_not_excuse_the_next(frame):
    put(frame, "t0", slice(5 * DAY, 8 * DAY), 503.0)
    put(frame, "t0", slice(-100, None), 497.0)
    assert grade_last_day(frame).grade["t0"] == "stuck"


def test_a_unit_that_is_off_or_jolts_as_a_whole_has_healthy_tags(frame):
    jolted = frame.copy()
    jolted.iloc[[-10, -50, -90], :12] += 50
    assert (grade_last_day(jolted).grade == "good").all()
    frame.iloc[-DAY:] = 20.0
    assert (grade_last_day(frame, running=False).grade == "good").all()


@pytest.mark.parametrize("rows", [1, 2, DAY])
def test_without_habits_only_absence_shows(frame, rows):
    day = frame[:rows].assign(t0=np.nan, t1=3.0)
    grades = grade_tags(day, np.ones(rows, bool), ages(day.to_numpy()), None, 1 / 12)
    assert grades.grade[grades.grade != "good"].to_dict() == {"t0": "missing"}
