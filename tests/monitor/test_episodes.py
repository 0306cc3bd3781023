"""Months of nights and days in memory, on a made-up plant with a row an hour."""

import numpy as np
import pandas as pd
import pytest

from boilerfault.monitor.day import Rows
from boilerfault.monitor.episodes import Answer, Episode
from boilerfault.monitor.learning import Entries
from boilerfault.monitor.replay import Replay
from boilerfault.monitor.settings import Settings
from boilerfault.monitor.tuning import DAY

HOUR, FIRST, START = DAY // 24, 20_000 * DAY, 30
FOLLOWERS = ["steam", "fuel", "air", "oxygen", "stack"]


def plant(days, seed=0):
    """Five tags follow load, one of them the weather too, each with unit noise. The index is in days."""
    rng, time = np.random.default_rng(seed), np.arange(24 * days) / 24
    load = 70 + 20 * np.sin(2 * np.pi * time) + 8 * np.sin(time / 1.3)
    weather = 10 + 5 * np.sin(time / 0.9) + 3 * np.sin(2 * np.pi * time + 2) + rng.normal(0, 0.3, len(time))
    tags = {
        name: 100 * (place + 1) + load + rng.normal(size=len(time)) for place, name in enumerate(FOLLOWERS)
    }
    tags["stack"] += weather
    return pd.DataFrame(tags | {"load": load + rng.normal(0, 0.3, len(time)), "ambient": weather}, time)


def shifted(frame, first, last=np.inf, **amounts):
    frame = frame.copy()
    for tag, amount in amounts.items():
        frame[tag] += amount * ((frame.index >= first) & (frame.index < last))
    return frame


def day_of(time):
    return (time - FIRST) / DAY


def replayed(frame, entries=None, until=None, **settings):
    tags, times = tuple(frame), FIRST + np.rint(24 * frame.index.to_numpy()).astype(int) * HOUR
    chosen = Settings(tags, HOUR, load_tags=("load",), **settings)
    replay = Replay(
        chosen, Rows(tags, HOUR, times, frame.to_numpy()), FIRST, entries=lambda *_: entries or Entries()
    )
    replay.scores = replay.run(FIRST + START * DAY, FIRST + (until or round(frame.index[-1])) * DAY)
    replay.scores.index = day_of(replay.scores.index.asi8)
    return replay


def told(replay):
    """The day and the tags of each episode that alerts."""
    found = (episode for episode in replay.episodes if not episode.excused)
    return [
        (int(day_of(episode.raised_at)), sorted(blame.tag for blame in episode.ranked)) for episode in found
    ]


def answer(action, frame, until):
    """What a planner says of the first episode, as it stands on the day `until`."""
    return Entries([Answer(action, Episode.from_state(replayed(frame, until=until).episodes[0].state()))])


@pytest.mark.parametrize("seed", range(3))
def test_a_quiet_plant_does_not_spend_its_budget(seed):
    assert told(replayed(plant(120, seed))) == []


def test_a_fault_is_not_hidden_behind_another_and_tags_that_fail_together_are_one_episode():
    frame = shifted(shifted(plant(50), 40.2, stack=-30), 41.2, 43, steam=12, fuel=12)
    replay = replayed(frame)
    assert told(replay) == [(40, ["stack"]), (41, ["fuel", "steam"])]
    assert [episode.open for episode in replay.episodes] == [True, False]
    assert day_of(replay.episodes[1].last_seen) == pytest.approx(43, abs=0.4)


def test_a_steady_fault_stands_after_three_days_and_is_adopted_after_thirty():
    frame = shifted(plant(85), 40, air=10)
    (episode,) = replayed(frame, until=62).episodes
    assert episode.open and day_of(episode.standing_at) == pytest.approx(43.1, abs=0.2)
    assert episode.blames[0].daily_sizes[-1] == pytest.approx(10, rel=0.15)

    replay = replayed(frame)
    (episode,) = replay.episodes
    assert not episode.open and 70 <= day_of(episode.adopted_at) <= 72
    assert not replay.scores.alarm.loc[72:].any()


@pytest.mark.parametrize("why", ["confirmed", "process fault", "drifting"])
def test_what_is_confirmed_or_like_a_process_fault_or_still_growing_is_never_adopted(why):
    frame = shifted(plant(78), 40, air=10)
    frame["air"] += (why == "drifting") * np.clip(frame.index - 43, 0, None) / 5
    entries = (
        answer(why, frame, 42)
        if why == "confirmed"
        else Entries(is_process_fault=lambda _: why == "process fault")
    )
    (episode,) = replayed(frame, entries).episodes
    assert episode.open and episode.adopted_at is None


def test_a_standing_deviation_alerts_again_when_it_grows():
    replay = replayed(shifted(shifted(plant(55), 40, air=10), 50.3, air=25))
    assert told(replay) == [(40, ["air"]), (50, ["air"])]
    assert [episode.open for episode in replay.episodes] == [False, True]


def test_an_accepted_change_is_the_new_level_and_its_tag_is_as_keen_as_before():
    frame = shifted(shifted(plant(60), 40, air=10), 55.2, air=-10)
    replay = replayed(frame, answer("accepted", frame, 45))
    assert told(replay) == [(40, ["air"]), (55, ["air"])]
    assert not replay.scores.alarm.loc[46:55].any()


def test_the_like_of_a_false_alarm_is_excused_but_not_a_larger_or_longer_one_or_another_tags():
    frame = plant(70)
    for first, last, amounts in [
        (40, 40.4, {"air": 15}),
        (45, 45.4, {"air": 15}),
        (45.1, 45.4, {"oxygen": 15}),
        (52, 52.4, {"air": 60}),
        (60, 64, {"air": 15}),
    ]:
        frame = shifted(frame, first, last, **amounts)
    assert told(replayed(frame, answer("false alarm", frame, 42))) == [
        (40, ["air"]),
        (45, ["oxygen"]),
        (52, ["air"]),
        (60, ["air"]),
    ]


def test_a_run_of_real_faults_does_not_deafen_it():
    frame, days = plant(130), range(35, 128, 6)
    for place, day in enumerate(days):
        frame = shifted(frame, day, day + 2, **{FOLLOWERS[place % 5]: 8})
    assert told(replayed(frame)) == [(day, [FOLLOWERS[place % 5]]) for place, day in enumerate(days)]


def test_a_blamed_tag_is_not_learnt_while_every_other_is():
    frame = shifted(plant(65), 35, air=15)
    frame["fuel"] += np.clip(frame.index - 35, 0, None) / 15
    replay = replayed(frame)
    assert told(replay) == [(35, ["air"])]
    learnt = pd.DataFrame(replay.model.normal.values, day_of(replay.model.normal.times), frame.columns).loc[
        35.1:
    ]
    assert learnt.air.isna().all() and learnt.drop(columns="air").notna().all(axis=None)


def test_instruments_that_die_together_are_one_short_episode_and_their_repair_is_none():
    frame = plant(100)
    frame.loc[40:80, ["oxygen", "stack"]] = 0.0
    replay = replayed(shifted(frame, 60, 62, steam=10))
    assert told(replay) == [(40, ["oxygen", "stack"]), (60, ["steam"])]
    assert {blame.statistic for blame in replay.episodes[0].blames} == {"flat line"}
    assert not replay.scores.alarm.loc[42:59].any() and not replay.scores.alarm.loc[63:].any()


def test_weather_and_set_points_explain_other_tags_and_are_not_blamed_for_moving():
    frame = plant(70).assign(target=540.0)
    for day, step in [(5, 3), (12, -5), (20, 4), (26, -2), (45, -6), (55, 9)]:
        frame = shifted(frame, day, target=step, steam=step)
    replay = replayed(shifted(frame, 50, 53, ambient=-15, stack=-15))
    assert told(replay) == []
    assert list(frame.columns[replay.model.inputs.imposed]) == ["load", "ambient", "target"]
    assert list(frame.columns[replayed(frame, until=31, inputs=("air",)).model.inputs.imposed]) == [
        "air",
        "load",
    ]


def test_a_mode_that_was_never_seen_is_named_and_then_learnt():
    frame = shifted(plant(70).assign(mills=2.0), 40, mills=1, fuel=6, air=-6)
    replay = replayed(shifted(frame, 60, 62, fuel=8))
    assert set(replay.scores.unfamiliar_tag.loc[40:41]) == {"mills"}
    assert not replay.scores.unfamiliar.loc[46:].any()
    assert told(replay) == [(60, ["fuel"])]


def test_a_smaller_budget_widens_every_limit():
    frame = plant(32)
    strict, loose = (replayed(frame, episodes_per_month=budget).model.limits.limit for budget in (0.1, 20))
    widening = (strict / loose)[0]
    assert widening.min() >= 1 and np.median(widening[0]) > 1.1


def test_a_short_history_gives_a_provisional_monitor_and_a_fortnight_a_full_one():
    young, older = (replayed(plant(31).loc[START - days :]).model for days in (5, 20))
    assert young.provisional and "provisional" in young.summary()
    assert not older.provisional
