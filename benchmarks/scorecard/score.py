"""Accuracy scorecard. It uses only the public API, with default settings.

    python -m benchmarks.scorecard DATA [papers] [detection] [isolation] [risk] [--seeds N ...]

README.md beside this file describes the data folder, and gives each figure's baselines and target.
"""

import argparse
import importlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from benchmarks.scorecard import datasets
from benchmarks.scorecard.datasets import Case

Figures = dict[str, float]

TEP_FAULT_ROW = 160
FEEDWATER = "1FWS-FWFLW-A"
TEP_CAUSES = {
    4: {"XMV10", "XMEAS9"},
    6: {"XMEAS1", "XMV3"},
    7: {"XMV4", "XMEAS4"},
    11: {"XMV10", "XMEAS9"},
    14: {"XMV10", "XMEAS9", "XMEAS21"},
}
HORIZON = pd.Timedelta("30h")


def named(verdict: pd.DataFrame) -> set[str]:
    return set(verdict.index[verdict.faulty.astype(bool)])


def papers(api: ModuleType, data: Path, rng: np.random.Generator, repeats: int = 10) -> Figures:
    rows = []
    for _ in range(repeats):
        for name, case in datasets.paper_cases(rng).items():
            whole = api.cart_importance(case.normal, case.period)
            sliding = api.sliding_importance(case.normal, case.period, window=10)
            verdict = api.Monitor().fit(case.normal).isolate(case.period)
            rows.append({
                "case": name,
                "method 1 exact set": set(whole.index[whole >= 80]) == case.faulty,
                "method 2 top tag": sliding.dropna().idxmax(axis=1).isin(case.faulty).mean(),
                "monitor exact set": named(verdict) == case.faulty,
            })  # fmt: skip
    worst = pd.DataFrame(rows).groupby("case").mean().min()
    return {f"{name}, worst case": value for name, value in worst.items()}


def check_causal(compute: Callable, frame: pd.DataFrame) -> None:
    early, whole = compute(frame.iloc[:-10]).astype(float), compute(frame).iloc[:-10].astype(float)
    np.testing.assert_allclose(early, whole, rtol=1e-4, atol=1e-5, err_msg="it looks ahead")


def tep_detection(api: ModuleType, data: Path) -> Figures:
    monitor = api.Monitor().fit(datasets.read(data, "tep/train.csv.gz"))
    runs = [datasets.read(data, f"tep/test{n:02}.csv.gz") for n in range(22)]
    for rows in (165, 175, 220):
        check_causal(lambda frame: monitor.score(frame)[["score", "alarm"]], runs[1].iloc[:rows])
    healthy, *faults = (monitor.score(run) for run in runs)
    limit = healthy.score.nlargest(10).iloc[-1]
    after = pd.concat(run.iloc[TEP_FAULT_ROW:] for run in faults)
    before = pd.concat([healthy, *(run.iloc[:TEP_FAULT_ROW] for run in faults)])
    return {
        "tep missed at 1% false alarms": 1 - (after.score > limit).mean(),
        "tep missed": 1 - after.alarm.mean(),
        "tep false alarms": before.alarm.mean(),
    }


def skab_detection(api: ModuleType, data: Path) -> Figures:
    alarms, labels = [], []
    for path in sorted((data / "skab").glob("*.csv.gz")):
        frame = datasets.read(data, f"skab/{path.name}")
        labels.append(frame.pop("anomaly").iloc[400:].to_numpy(bool))
        scored = api.Monitor().fit(frame.iloc[:400]).score(frame.iloc[400:])
        alarms.append(scored.alarm.to_numpy(bool))
    alarm, label = np.concatenate(alarms), np.concatenate(labels)
    return {
        "skab f1": 2 * (alarm & label).sum() / (alarm.sum() + label.sum()),
        "skab false alarms": alarm[~label].mean(),
    }


def refinery_detection(api: ModuleType, data: Path) -> Figures:
    frame = datasets.petrobras(data)
    monitor = api.Monitor().fit(frame["2017-12-24 12:00":"2018-01-01 00:00"])
    alarm = monitor.score(frame["2018-01-01 00:05":]).alarm
    return {
        "refinery missed": 1 - alarm["2018-01-02 06:00":"2018-01-02 09:00"].mean(),
        "refinery false alarms": alarm[:"2018-01-02 05:55"].mean(),
    }


def biased(
    normal: pd.DataFrame, later: pd.DataFrame, rng: np.random.Generator, sigmas: float, tags: int
) -> Iterator[Case]:
    """100 stretches of 36 later rows, each with a step of `sigmas` on `tags` random tags."""
    spread = normal.std()
    for _ in range(100):
        start = rng.integers(len(later) - 36)
        period = later.iloc[start : start + 36].astype(float)
        chosen = list(rng.choice(spread.index[spread > 0], tags, replace=False))
        period[chosen] += rng.choice([-1, 1], tags) * sigmas * spread[chosen]
        yield Case(normal, period, frozenset(chosen), later.iloc[max(start - 288, 0) : start])


def plant_detection(
    api: ModuleType, name: str, normal: pd.DataFrame, later: pd.DataFrame, rng: np.random.Generator
) -> Figures:
    """100 stretches of 24 healthy rows, 36 with a 2-sigma bias on one tag, and 36 healthy again."""
    monitor, spread = api.Monitor().fit(normal), normal.std()
    healthy, caught, lingering = [], [], []
    for _ in range(100):
        start = rng.integers(len(later) - 96)
        stretch = later.iloc[start : start + 96].astype(float)
        control = monitor.score(stretch).alarm
        tag = rng.choice(spread.index[spread > 0])
        stretch.loc[stretch.index[24:60], tag] += rng.choice([-2, 2]) * spread[tag]
        alarm = monitor.score(stretch).alarm
        healthy.append(control.iloc[36:60].mean())
        caught.append(alarm.iloc[36:60].mean())
        lingering.append((alarm & ~control).iloc[78:].mean())
    return {
        f"{name} false alarms": max(np.mean(healthy), monitor.score(later).alarm.mean()),
        f"{name} 2 sigma bias missed": 1 - np.mean(caught),
        f"{name} alarm outlasts fault": np.mean(lingering),
    }


def smallest_leak(api: ModuleType, coal: pd.DataFrame) -> Figures:
    """The feedwater excess, in % of flow, that alarms in half of a day's rows: the median of four days."""
    smallest = []
    for day in pd.date_range("2020-03-07", periods=4, tz=coal.index.tz):
        monitor = api.Monitor().fit(coal[coal.index < day])
        rows = coal[coal.index < day + pd.Timedelta("1D")].tail(432).astype(float)
        today, healthy = rows.index >= day, ~monitor.score(rows).alarm
        for percent in (1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 50):
            leaking = rows.assign(**{FEEDWATER: rows[FEEDWATER] * (1 + today * percent / 100)})
            if (monitor.score(leaking).alarm & healthy)[today].mean() >= 0.5:
                break
        smallest.append(percent)
    return {"coal feedwater excess seen, %": float(np.median(smallest))}


def detection(api: ModuleType, data: Path, rng: np.random.Generator) -> Figures:
    coal = datasets.coal_unit(data)
    nine = coal[datasets.NINE_TAGS]
    return {
        **tep_detection(api, data),
        **skab_detection(api, data),
        **refinery_detection(api, data),
        **smallest_leak(api, coal),
        **plant_detection(api, "coal 99 tags", coal.iloc[:1200], coal.iloc[1200:], rng),
        **plant_detection(api, "coal 9 tags", nine.iloc[:1200], nine.iloc[1200:], rng),
    }


def plant_isolation(
    api: ModuleType, name: str, normal: pd.DataFrame, later: pd.DataFrame, rng: np.random.Generator
) -> Figures:
    isolate = api.Monitor().fit(normal).isolate
    top = [
        isolate(c.period, c.before).importance.idxmax() in c.faulty for c in biased(normal, later, rng, 1, 1)
    ]
    exact = [named(isolate(c.period, c.before)) == c.faulty for c in biased(normal, later, rng, 2, 2)]
    blamed = [bool(named(isolate(c.period, c.before))) for c in biased(normal, later, rng, 0, 0)]
    return {
        f"{name} 1 sigma top tag": np.mean(top),
        f"{name} two tags exact set": np.mean(exact),
        f"{name} healthy but blamed": np.mean(blamed),
    }


def ranking_precision(api: ModuleType, cases: Iterable[Case]) -> float:
    normal, precisions = None, []
    for case in cases:
        if case.normal is not normal:
            normal, monitor = case.normal, api.Monitor().fit(case.normal)
        importance = monitor.isolate(case.period).importance.reindex(normal.columns).fillna(0)
        precisions.append(average_precision_score(normal.columns.isin(case.faulty), importance))
    return float(np.mean(precisions))


def isolation(api: ModuleType, data: Path, rng: np.random.Generator) -> Figures:
    train, coal = datasets.read(data, "tep/train.csv.gz"), datasets.coal_unit(data)
    nine = coal[datasets.NINE_TAGS]
    monitor = api.Monitor().fit(train)
    found = []
    for fault, causes in TEP_CAUSES.items():
        period = datasets.read(data, f"tep/test{fault:02}.csv.gz").iloc[TEP_FAULT_ROW:].head(60)
        found.append(monitor.isolate(period).importance.idxmax() in causes)
    return {
        **plant_isolation(api, "tep", train, datasets.read(data, "tep/test00.csv.gz"), rng),
        **plant_isolation(api, "coal 99 tags", coal.iloc[:1200], coal.iloc[1200:], rng),
        **plant_isolation(api, "coal 9 tags", nine.iloc[:1200], nine.iloc[1200:], rng),
        "tep process faults top tag": np.mean(found),
        "servers average precision": ranking_precision(api, datasets.server_cases(data)),
    }


def run_to_failure(api: ModuleType, engines: pd.DataFrame, rng: np.random.Generator) -> Figures:
    """Learn from 8 failures in a row, as in Ryzhikov et al., and predict every other one."""
    failures = engines.index.to_series().groupby(engines.engine).max()
    first = rng.integers(len(failures) - 7)
    known = failures.iloc[first : first + 8]
    train = engines[engines.engine.isin(known.index)].drop(columns="engine")
    model = api.RiskModel(horizon=HORIZON).fit(train, list(known))
    check_causal(model.predict, train[: known.iloc[0]])
    errors, weights, warned, false_alerts = [], [], [], []
    for number, failure in failures.drop(known.index).items():
        run = engines[engines.engine == number].drop(columns="engine")
        predicted = model.predict(run).fillna(0).to_numpy()
        left = np.asarray((failure - run.index) / HORIZON)
        errors.append(predicted - np.clip(1 - left, 0, 1))
        weights.append(np.where(left <= 1, 10, 1))
        alert = predicted >= 0.5
        warned.append(alert[(left >= 1 / 3) & (left <= 1)].any())
        false_alerts.append(alert[left > 1].any())
    mean_square = np.average(np.concatenate(errors) ** 2, weights=np.concatenate(weights))
    return {
        "turbofan weighted rmse": np.sqrt(mean_square),
        "turbofan warned 10 h ahead": np.mean(warned),
        "turbofan early alerts": np.mean(false_alerts),
    }


def risk(api: ModuleType, data: Path, rng: np.random.Generator, repeats: int = 2) -> Figures:
    engines = datasets.read(data, "turbofan/engines.csv.gz")
    return dict(pd.DataFrame(run_to_failure(api, engines, rng) for _ in range(repeats)).mean())


def main() -> None:
    parts = {part.__name__: part for part in (papers, detection, isolation, risk)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--module", default="boilerfault", help="the package to score")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="figures are their mean")
    args = parser.parse_args()
    api = importlib.import_module(args.module)
    for part in args.parts:
        runs = pd.DataFrame(parts[part](api, args.data, np.random.default_rng(seed)) for seed in args.seeds)
        for name, value in runs.mean().items():
            print(f"{part:10} {name:40} {value:.3f}", flush=True)
