"""How often the fault library names the right kind, on simulated episodes.

Each case fits a monitor on a simulated unit's healthy month, gives that unit one fault, and matches the
verdict on the episode, taken as the isolate job takes it. Run as `python -m benchmarks.library`.
"""

from collections.abc import Iterator
from dataclasses import replace

import click
import pandas as pd

from boilerfault import Monitor
from boilerfault.isolation.library import Case, load_signatures, match
from boilerfault.monitor.verdict import END_ROWS
from boilerfault.simulator.boiler import simulate
from boilerfault.simulator.faults import ALARMING_KINDS, KINDS, random_faults

DAY = pd.Timedelta(days=1)
STEP = pd.Timedelta("5min")
NORMAL_DAYS = 30


def library_kind(simulated_kind: str) -> str:
    return "sensor fault" if KINDS[simulated_kind].course == "sensor" else simulated_kind


def episodes(seed: int, tags: int) -> Iterator[Case]:
    """One episode of each kind that the monitor alarms on, labelled with its true kind."""
    start = pd.Timestamp("2025-01-01", tz="UTC") + (37 * seed % 365) * DAY
    normal_until = start + NORMAL_DAYS * DAY
    healthy = simulate(start, NORMAL_DAYS + 10, seed, tags, shutdowns=[])
    monitor = Monitor(load_tags=[healthy.load_tag]).fit(healthy.frame[:normal_until])
    roles = healthy.tags.role.dropna().to_dict()
    drawn = random_faults(start, 365, seed, gap_days=1, precursor_share=0, tags=tags)
    for fault in drawn[: len(ALARMING_KINDS)]:
        onset = normal_until + DAY + (fault.onset - fault.onset.normalize())
        end = onset + (fault.end - fault.onset)
        unit = simulate(start, NORMAL_DAYS + 10, seed, tags, STEP, [replace(fault, onset=onset, end=end)], [])
        frame = unit.frame[normal_until : end - pd.Timedelta(hours=1)]
        alarm = monitor.score(frame).alarm[onset:]
        if alarm.any():
            opened, last = alarm.index[alarm][[0, -1]]
            period = frame[opened:last]
            if len(period) > 2 * END_ROWS:
                period = pd.concat([period.head(END_ROWS), period.tail(END_ROWS)])
            verdict = monitor.isolate(period, before=frame[opened - DAY : opened])
            yield Case(f"{seed} {fault.kind}", f"unit {seed}", library_kind(fault.kind), verdict, roles)


def judge(cases: list[Case]) -> pd.DataFrame:
    signatures = load_signatures()
    rows = []
    for case in cases:
        without = [signature for signature in signatures if signature.kind != case.kind]
        alike = [other for other in cases if other.kind == case.kind and other.unit != case.unit]
        found = match(case.verdict, case.roles, signatures)
        learnt = match(case.verdict, case.roles, without, alike[-1:])
        rows.append(
            {
                "kind": case.kind,
                "right kind first": bool(found) and found[0].kind == case.kind,
                "unknown when left out": not match(case.verdict, case.roles, without),
                "right from one confirmed case": bool(learnt) and learnt[0].kind == case.kind,
            }
        )
    return pd.DataFrame(rows)


@click.command()
@click.option("--first-seed", default=7000, show_default=True)
@click.option("--units", default=30, show_default=True)
@click.option("--tags", default=54, show_default=True)
def main(first_seed: int, units: int, tags: int) -> None:
    results = judge([case for seed in range(first_seed, first_seed + units) for case in episodes(seed, tags)])
    shares = results.groupby("kind").mean()
    print("| Kind | Episodes | " + " | ".join(map(str.capitalize, shares.columns)) + " |")
    print("| --- " * (len(shares.columns) + 2) + "|")
    for kind, row in shares.iterrows():
        print(f"| {kind} | {(results.kind == kind).sum()} | " + " | ".join(f"{x:.0%}" for x in row) + " |")
    print(f"| **Mean of kinds** | {len(results)} | " + " | ".join(f"{x:.0%}" for x in shares.mean()) + " |")
    print("| Target | | 90% | 80% | |")


if __name__ == "__main__":
    main()
