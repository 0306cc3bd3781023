"""What `analyze`, `run` and `import` say about data that is old, uneven or not there."""

import numpy as np
import pandas as pd
import pytest

from tests.cli.test_commands import FLEET, NORMAL_UNTIL, query, run
from tests.jobs import plant
from tests.jobs.plant import DAY, START

LOAD = ("--load-tag", "GEN_MW", "--running-above")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fleet.toml").write_text(FLEET)


def analyze(frame, *options, status=0):
    frame.to_csv("export.csv", index_label="time")
    return run(
        "analyze", "export.csv", "--normal-until", NORMAL_UNTIL, "--out", "out", *options, status=status
    )


def load(frame):
    frame.to_csv("export.csv", index_label="time")
    return run("import", "export.csv", "--unit", "B1")


def jittered(frame):
    return frame.set_axis(
        frame.index + pd.to_timedelta(np.random.default_rng(0).integers(-20, 20, len(frame)), "s")
    )


def logged_on_change(frame):
    """Two tags at random times, on average half an hour apart."""
    rng = np.random.default_rng(0)
    tags = [frame[tag].sample(frac=1 / 3, random_state=rng) for tag in ("GEN_MW", "MS_FLOW")]
    samples = [pd.DataFrame({"tag": own.name, "value": own}) for own in tags]
    return pd.concat(
        own.set_axis(own.index - pd.to_timedelta(rng.integers(0, 500, len(own)), "s")) for own in samples
    )


@pytest.mark.parametrize(
    ("shape", "options", "step"),
    [
        (jittered, (), "10min"),
        (pd.DataFrame.copy, ("--step", "2min"), "2min"),
        (logged_on_change, (), "20min"),
    ],
)
def test_analyze_loses_no_rows_between_samples(shape, options, step):
    assert f"rows at {step}" in analyze(shape(plant.boiler().frame[START - 4 * DAY : START + DAY]), *options)
    assert query("SELECT avg(score IS NULL) FROM bi_scores", "out/results.db")[0][0] < 0.02


def test_a_unit_that_was_off_is_not_called_free_of_episodes():
    frame = plant.boiler().frame.copy()
    frame.loc[START - DAY :, "GEN_MW"] = 0
    assert "Boiler: nothing could be judged.\n  Not judged: 432 off." in analyze(frame, *LOAD, 80)


def test_a_threshold_that_leaves_no_normal_row_is_named():
    assert "GEN_MW has been above 8000" in analyze(plant.boiler().frame, *LOAD, 8000, status=2)


def test_a_run_on_old_data_tells_its_episodes_and_that_it_is_stale():
    load(plant.boiler().frame)
    output = run("run")
    assert "RH_PRESS" in output
    assert "Stale: its last sample is from 2026-03-17 23:50 UTC" in output
    assert "RH_PRESS" not in run("run", "--from", "2026-03-15", "--to", "2026-03-15 12:00")
    assert (
        run("run", "--from", "2026-01-01", "--to", "2026-01-05")
        == "B1: no data before 2026-01-05 00:00 UTC.\n"
    )


def test_import_says_when_a_run_would_not_take_up_its_rows():
    frame = plant.boiler().frame
    load(frame[: START + 2 * DAY])
    run("run")
    assert "--from" not in load(frame)
    assert "boilerfault run --from 2026-03-15" in load(frame[START : START + DAY] + 1)


def test_a_backtest_needs_no_fault_log_and_says_if_nothing_could_be_judged():
    load(plant.boiler().frame)
    headline, _, *episodes, _ = run("backtest", "--from", "2026-03-15").splitlines()
    assert headline.startswith("20.0 alerts a month, and abnormal 2") and "(2 in 3 running days)" in headline
    assert len(episodes) == 2 and "RH_PRESS is" in episodes[0]
    assert "could be judged" in run("backtest", "--from", "2026-03-01", "--to", "2026-03-02", status=2)


def test_a_read_only_folder_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr("os.access", lambda path, mode: path != tmp_path)  # root may write anywhere
    assert f"Nothing can be written in {tmp_path}." in analyze(plant.boiler().frame, status=2)


def test_a_run_is_summarised_alike_from_both_databases(database_url, monkeypatch):
    monkeypatch.setenv("BOILERFAULT_RESULTS_URL", database_url)
    load(plant.boiler().frame[: START + DAY / 2])
    coverage = "Rows judged: 75, 2026-03-15 00:00 UTC to 2026-03-15 12:20 UTC. Not judged: 69 no data."
    assert coverage in run("run", "--from", "2026-03-15", "--to", "2026-03-16")
