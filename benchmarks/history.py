"""Replay real histories through the nightly jobs, and score what a planner would have been told.

    python -m benchmarks.history FOLDER [NAME ...] [--seeds N ...]

Each history is replayed as recorded, and again with faults added. Nobody answers an episode, and
the product is told only the step and when the unit runs. docs/monitor.md defines the figures.
"""

import argparse
import sqlite3
import subprocess
import sys
import tempfile
import tomllib
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

DAY = pd.Timedelta(days=1)
LEARNING, SETTLING = 30 * DAY, 15 * DAY
"""The replay starts after LEARNING, and is scored from SETTLING later."""
FAULT_EVERY = 12
"""Days of running."""
STEP, DRIFT = ("step", 6, 2 * DAY), ("drift", 10, 5 * DAY)
"""The kind, its final size in usual residuals, and how long it lasts."""
NEW_FOR = 3 * DAY
TIMES = ["started_at", "raised_at", "standing_at", "ended_at"]


@dataclass(frozen=True)
class History:
    name: str
    frame: pd.DataFrame
    step: str
    load_tag: str | None = None
    running_above: float | None = None
    spared: tuple[str, ...] = ()
    """Tags that get no added fault: the weather, set points and the like."""

    @classmethod
    def of(cls, name, frame, **settings):
        frame = frame.astype(float)
        frame = frame.tz_convert("UTC") if frame.index.tz else frame.tz_localize("UTC")
        return cls(name, frame, **settings)

    @property
    def running(self):
        frame = self.frame.dropna(how="all")
        return frame[frame[self.load_tag] > self.running_above] if self.load_tag else frame

    @property
    def start(self):
        return (self.running.index[0] + LEARNING).ceil("D")


def histories(folder, names=()):
    listed = tomllib.loads((folder / "histories.toml").read_text())
    for name in names or listed:
        yield History.of(name, pd.read_parquet(folder / f"{name}.parquet"), **listed[name])


def usual_residual(rows, tag):
    """The tag's usual distance from a linear regression on the others, in held-out sixths of `rows`.

    It is at least a twentieth of the tag's own spread, so that a computed tag gets a real fault.
    """
    rows = rows[rows[tag].notna()]
    rows = rows.clip(rows.quantile(0.01), rows.quantile(0.99), axis=1)
    z = ((rows - rows.mean()) / rows.std()).fillna(0)
    x, y, errors = z.drop(columns=tag).to_numpy(), z[tag].to_numpy(), []
    for held in np.array_split(np.arange(len(z)), 6):
        a, b = np.delete(x, held, axis=0), np.delete(y, held)
        weights = np.linalg.solve(a.T @ a + 0.01 * len(a) * np.eye(a.shape[1]), a.T @ b)
        errors.append(y[held] - x[held] @ weights)
    return max(np.quantile(np.abs(np.concatenate(errors)), 0.8) / 1.28, 0.05) * rows[tag].std()


def with_faults(history, seed):
    """Steps and drifts by turns, each on one tag, sized by that tag's last 60 days of running."""
    rng = np.random.default_rng([seed, zlib.crc32(history.name.encode())])
    running, frame, faults = history.running, history.frame.copy(), []
    per_day = DAY // pd.Timedelta(history.step)
    times = running.loc[history.start + SETTLING :].index
    for first in range(0, len(times) - FAULT_EVERY * per_day, FAULT_EVERY * per_day):
        kind, size, lasts = (STEP, DRIFT)[(len(faults) + seed) % 2]
        start = times[first + rng.integers(5 * per_day)]
        before, during = running.loc[:start].tail(60 * per_day), running.loc[start : start + lasts]
        alive = (during.count() >= 0.6 * per_day * (lasts / DAY)) & (during.nunique() > 10)
        tags = [tag for tag in frame if alive[tag] and before[tag].nunique() > 50]
        tags = [tag for tag in tags if tag not in (history.load_tag, *history.spared)]
        if not tags:
            continue
        tag = rng.choice(tags)
        rows = frame.loc[start : start + lasts].index
        shape = (rows - start) / lasts if kind == "drift" else 1
        frame.loc[rows, tag] += rng.choice([-1, 1]) * size * usual_residual(before, tag) * np.asarray(shape)
        faults.append((kind, tag, start, start + lasts))
    return replace(history, frame=frame), pd.DataFrame(faults, columns=["kind", "tag", "start", "end"])


def product(history):
    """Episodes, each with its top tag, from the command line and the BI views alone."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def command(*words):
            subprocess.run(
                [sys.executable, "-m", "boilerfault", *words], cwd=folder, check=True, capture_output=True
            )

        settings = {
            "step": history.step,
            "load_tag": history.load_tag,
            "running_above": history.running_above,
        }
        lines = [f"{key} = {value!r}" for key, value in settings.items() if value is not None]
        (folder / "fleet.toml").write_text("\n".join(["[units.unit]", *lines]))
        history.frame.rename_axis("time").reset_index().to_parquet(folder / "export.parquet")
        command("import", "export.parquet", "--unit", "unit")
        command(
            "run", "--from", f"{history.start:%Y-%m-%d}", "--to", f"{history.frame.index[-1] + DAY:%Y-%m-%d}"
        )
        return pd.read_sql(
            """select e.*, (select tag from bi_episode_tags t where t.episode_id = e.episode_id
                            and method = 'verdict' and faulty order by importance desc limit 1) as tag
               from bi_episodes e""",
            sqlite3.connect(folder / "results.db"),
        )


def episodes_of(history, engine):
    found = engine(history).reindex(columns=[*TIMES, "tag"])
    found = found.assign(**{name: pd.to_datetime(found[name], utc=True) for name in TIMES})
    never = history.frame.index[-1] + DAY
    standing = found.standing_at.fillna(never).clip(lower=found.raised_at + NEW_FOR)
    return found.assign(ended_at=found.ended_at.fillna(never), standing_at=standing)


def nuisance(history, episodes):
    times = history.running.loc[history.start + SETTLING :].index
    new, any_age = np.zeros((2, len(times)))
    for each in episodes.itertuples():
        inside = (times >= each.started_at) & (times < each.ended_at)
        any_age += inside
        new += inside & (times < each.standing_at)
    months = len(times) * pd.Timedelta(history.step) / (30 * DAY)
    return {
        "alerts a month": (episodes.raised_at >= times[0]).sum() / months,
        "time abnormal": (new > 0).mean(),
        "open at once": any_age.mean(),
    }


def outcome(history, fault, episodes, recorded):
    """Caught: it raised an episode with its tag first, as the recorded data did not. Held: that lasted."""

    def raised(found):
        return found[found.raised_at.between(fault.start, fault.end) & (found.tag == fault.tag)]

    own = raised(episodes)
    if own.empty or len(raised(recorded)):
        return fault.kind, False, np.nan
    return (
        fault.kind,
        True,
        float(own.ended_at.iloc[0] >= history.running.loc[: fault.end].index[-1] - DAY / 2),
    )


def score(history, engine, seeds=(0,)):
    recorded, outcomes = episodes_of(history, engine), []
    for seed in seeds:
        faulty, faults = with_faults(history, seed)
        episodes = episodes_of(faulty, engine)
        outcomes += [outcome(history, fault, episodes, recorded) for fault in faults.itertuples()]
    outcomes = pd.DataFrame(outcomes, columns=["kind", "caught", "held"])
    shares = {f"{kind}s caught": outcomes.caught[outcomes.kind == kind].mean() for kind in ("step", "drift")}
    return nuisance(history, recorded) | shares | {"held": outcomes.held.mean(), "faults": len(outcomes)}


def table(cases, engine, seeds=(0,)):
    figures = pd.DataFrame({history.name: score(history, engine, seeds) for history in cases}).T
    figures.loc["mean"] = figures.mean()
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="histories.toml, and a Parquet file for each history")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeds", type=int, nargs="*", default=[0])
    given = parser.parse_args()
    print(table(histories(given.folder, given.names), product, given.seeds).round(3).to_string())
