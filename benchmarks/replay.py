"""The real jobs, night after night, on simulated units whose faults are known.

Each unit is imported into a SQLite historian, watched and refitted at every midnight. Its process faults
enter the fault log; nobody marks false alarms. Run as `python -m benchmarks.replay`.
"""

import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import numpy as np
import pandas as pd
from sqlalchemy import select
from threadpoolctl import threadpool_limits

from boilerfault.database.bulk import read_frame
from boilerfault.database.connect import connect
from boilerfault.fleet import DAY, Unit, parse_fleet
from boilerfault.historian import bundled
from boilerfault.jobs.refit import refit
from boilerfault.jobs.run import watch
from boilerfault.jobs.site import Site
from boilerfault.results import faults, schema
from boilerfault.results.entries import Signature
from boilerfault.simulator.boiler import Simulation, simulate
from boilerfault.simulator.faults import KINDS, Fault, TrueFault, random_faults

HOUR = pd.Timedelta(hours=1)
HISTORY_DAYS = 30
DRIFT_A_DAY, DRIFT_LIMIT = 0.1, 3.0  # sigmas
DAYS_A_MONTH = 365.25 / 12

Record = dict[str, Any]


@contextmanager
def site_of(boiler: Simulation) -> Iterator[tuple[Site, Unit]]:
    settings = {"load_tag": boiler.load_tag, "running_above": boiler.running_above}
    settings["roles"] = boiler.tags.role.dropna().to_dict()
    with TemporaryDirectory() as folder:
        fleet = parse_fleet({"units": {"boiler": settings}}, Path(folder))
        historian = connect(fleet.url("historian"))
        bundled.create_schema(historian)
        samples = boiler.frame.melt(var_name="tag", ignore_index=False).reset_index()
        bundled.load(historian, "boiler", [samples])
        historian.dispose()
        with Site.open(fleet) as site:
            with site.results.write() as connection:
                for fault in boiler.faults:
                    if KINDS[fault.kind].course != "sensor":
                        faults.add(connection, "boiler", fault.logged_at, fault.kind, Signature("replay", ""))
            yield site, fleet.unit("boiler")


def episodes_of(site: Site) -> pd.DataFrame:
    """Each episode with `blamed`, its faulty tags with the most important first, and its likeliest `kind`."""
    tags = schema.episode_tags
    with site.results.read() as connection:
        found = read_frame(connection, select(schema.episodes).order_by(schema.episodes.c.started_at))
        query = (
            select(tags).where(tags.c.method == "verdict", tags.c.faulty).order_by(tags.c.importance.desc())
        )
        blamed = read_frame(connection, query)
        first = read_frame(connection, select(schema.episode_matches).filter_by(position=1))
    found["blamed"] = [list(blamed.tag[blamed.episode_id == each]) for each in found.episode_id]
    return found.assign(kind=found.episode_id.map(first.set_index("episode_id").kind))


def raised_by(fault: TrueFault, found: pd.DataFrame) -> pd.DataFrame:
    """An episode that was already open when the fault began does not count as catching it."""
    return found[(found.started_at >= fault.first_sign) & (found.started_at < fault.end)]


def outcome(fault: TrueFault, own: pd.DataFrame) -> Record:
    """A fault is caught only by an episode that blames one of its tags; the longest gives the top tag."""
    tags = {*fault.tags, *fault.precursor_tags}
    record = {"kind": fault.kind, "onset": fault.onset, "tags": fault.tags, "episodes": len(own)}
    record |= {"caught": any(tags & set(blamed) for blamed in own.blamed)}
    if own.empty:
        return record
    longest = own.loc[(own.last_alarm_at - own.started_at).idxmax()]
    return record | {
        "blamed": longest.blamed,
        "top_tag_right": bool(tags & set(longest.blamed[:1])),
        "hours_to_raise": (own.raised_at.min() - fault.onset) / HOUR,
        "hours_to_close": (own.last_alarm_at.max() - fault.end) / HOUR,
        "onset_error": abs(own.onset_at.min() - fault.first_sign) / HOUR,
    }


def first_night(seed: int) -> pd.Timestamp:
    return pd.Timestamp("2025-01-01", tz="UTC") + int(np.random.default_rng(seed).integers(365)) * DAY


def long_run(seed: int, days: int) -> dict[str, list[Record]]:
    """One unit with faults of every kind, about 15 healthy days apart."""
    start = first_night(seed)
    schedule = random_faults(start, days - 1, seed)
    boiler = simulate(start - HISTORY_DAYS * DAY, HISTORY_DAYS + days, seed, faults=schedule)
    nights = []
    with site_of(boiler) as (site, unit):
        for night in pd.date_range(start, periods=days):
            began = time.process_time()
            model = refit(site, unit, night)
            took = {"seconds": time.process_time() - began}
            nights.append({"seed": seed, "night": night, "status": model.status} | took)
            watch(site, unit, night, night + DAY)
        found = episodes_of(site)

    outcomes, false = [], found
    for fault in boiler.faults:
        own = raised_by(fault, found)
        false = false.drop(own.index)
        outcomes.append({"seed": seed} | outcome(fault, own))
    false = false.assign(seed=seed, hours=(false.last_alarm_at - false.started_at) / HOUR)
    columns = ["seed", "started_at", "hours", "peak_score", "blamed"]
    return {"faults": outcomes, "false": false[columns].to_dict("records"), "nights": nights}


def short_run(seed: int) -> dict[str, list[Record]]:
    """A tube leak, judged an hour after it began; then, after its repair, a slow drift of a random tag."""
    start = first_night(seed)
    onset = start + int(np.random.default_rng([seed, 1]).integers(23 * 60)) * HOUR / 60
    drift_from, days = start + 5 * DAY, round(DRIFT_LIMIT / DRIFT_A_DAY)
    drawn = random_faults(start, 60, seed, kinds=["sensor drift"])[0]
    size = float(np.copysign(DRIFT_A_DAY, drawn.size))
    schedule = [
        Fault("waterwall tube leak", onset),
        replace(drawn, onset=drift_from, end=drift_from + days * DAY, size=size),
    ]
    boiler = simulate(
        start - HISTORY_DAYS * DAY, HISTORY_DAYS + 5 + days, seed, faults=schedule, shutdowns=[]
    )
    leak, drift = boiler.faults
    with site_of(boiler) as (site, unit):
        refit(site, unit, start)
        watch(site, unit, start, onset + HOUR + pd.Timedelta(seconds=1))
        early = raised_by(leak, episodes_of(site))
        watch(site, unit, start, start + DAY)
        for night in pd.date_range(start + DAY, drift.end, inclusive="left"):
            refit(site, unit, night)
            watch(site, unit, night, night + DAY)
            own = raised_by(drift, found := episodes_of(site))
            naming = [each.raised_at for each in own.itertuples() if drift.tags[0] in each.blamed]
            if naming:
                break
    blamed = [tag for tags in early.blamed for tag in tags]
    return {
        "leaks": [
            {
                "seed": seed,
                "raised": len(early) > 0,
                "both_tags": set(leak.tags) <= set(blamed),
                "blamed": blamed,
                "hours": (raised_by(leak, found).raised_at.min() - leak.onset) / HOUR,
            }
        ],
        "drifts": [
            {
                "seed": seed,
                "tag": drift.tags[0],
                "sigmas": (naming[0] - drift.onset) / DAY * DRIFT_A_DAY if naming else np.nan,
            }
        ],
    }


def scorecard(tables: dict[str, pd.DataFrame]) -> Iterator[tuple[str, str, str]]:
    def share(hits: pd.Series) -> str:
        return f"{hits.sum()} of {len(hits)} ({hits.mean():.0%})"

    def counts(names: pd.Series) -> str:
        return ", ".join(f"{number} {name}" for name, number in names.value_counts().items())

    if "nights" in tables:
        nights, outcomes = tables["nights"], tables["faults"]
        false, raised = tables["false"].reindex(columns=["hours"]), outcomes[outcomes.episodes > 0]
        missed, closing = outcomes[~outcomes.caught], raised.hours_to_close
        months = len(nights) / DAYS_A_MONTH
        yield "False episodes in a unit-month", f"{len(false) / months:.2f} ({len(false)} in all)", "≤ 1"
        yield "Time in false episodes", f"{false.hours.sum() / 24 / len(nights):.2%}", ""
        yield "Faults caught", share(outcomes.caught), "≥ 95%"
        yield "... missed", counts(missed.kind), ""
        yield "Top tag right", share(raised.top_tag_right.astype(bool)), "≥ 90%"
        yield "One episode for the fault", share(raised.episodes == 1), ""
        yield "Hours of alarm after repair: median, worst", f"{closing.median():.1f}, {closing.max():.1f}", ""
        yield "Error of the estimated onset: median", f"{raised.onset_error.median():.1f} h", ""
        yield "Refits", counts(nights.status), ""
        yield "CPU time of a refit: median", f"{nights.seconds.median():.2f} s", ""
    if "leaks" in tables:
        leaks, sigmas = tables["leaks"], tables["drifts"].sigmas
        yield "Tube leak raised within an hour", share(leaks.raised), "all"
        yield "... with both of its tags", share(leaks.both_tags), "all"
        yield (
            "... raised after: median, worst",
            f"{leaks.hours.median():.1f} h, {leaks.hours.max():.1f} h",
            "",
        )
        yield "Drift of 0.1 σ a day named before 3 σ", share(sigmas.notna()), "all"
        yield "... at: median, worst", f"{sigmas.median():.2f} σ, {sigmas.max():.2f} σ", ""


@click.command()
@click.option("--first-seed", default=9000, show_default=True)
@click.option("--units", default=4, show_default=True, help="Long runs.")
@click.option("--days", default=365, show_default=True, help="Of each long run.")
@click.option(
    "--trials", default=20, show_default=True, help="Short runs, each with a leak and a slow drift."
)
@click.option("--workers", default=2, show_default=True)
@click.option(
    "--out", type=click.Path(path_type=Path), help="A folder for every fault, false episode and night."
)
def main(first_seed: int, units: int, days: int, trials: int, workers: int, out: Path | None) -> None:
    with ProcessPoolExecutor(workers, initializer=threadpool_limits, initargs=(1,)) as pool:
        runs = [pool.submit(long_run, first_seed + n, days) for n in range(units)]
        runs += [pool.submit(short_run, first_seed + units + n) for n in range(trials)]
    records: dict[str, list[Record]] = {}
    for run in runs:
        for name, rows in run.result().items():
            records.setdefault(name, []).extend(rows)
    tables = {name: pd.DataFrame(rows) for name, rows in records.items()}
    if out:
        out.mkdir(parents=True, exist_ok=True)
        for name, table in tables.items():
            table.to_csv(out / f"{name}.csv", index=False)
    print("| Measure | Simulated result | Target |\n| --- | --- | --- |")
    for row in scorecard(tables):
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
