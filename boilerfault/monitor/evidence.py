"""What is shown beside a verdict: the table of scores, and the paper's trees on the monitor's residuals."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from boilerfault.isolation.importance import explain_by_tree, sliding_importance
from boilerfault.monitor.model import Model
from boilerfault.monitor.statistics import ALL_NAMES
from boilerfault.monitor.watch import Watched


def score_table(tags: Sequence[str], days: Iterable[Watched]) -> pd.DataFrame:
    """For each row, its score and what gave it."""
    parts = [(np.zeros(0, np.int64), np.zeros(0), np.zeros(0, bool), *np.zeros((3, 0), int))]
    for day in days:
        top = np.nan_to_num(day.scores).argmax(axis=1)
        top, fired = np.where(day.score > 0, [top, day.fired[np.arange(len(top)), top]], -1)
        parts.append((day.reading.times[-len(top) :], day.score, day.alarm, day.unfamiliar, top, fired))
    times, score, alarm, unfamiliar, top, fired = map(np.concatenate, zip(*parts, strict=True))
    labels, names = (np.fromiter([*each, None], object) for each in (tags, ALL_NAMES))
    words = {"tag": labels[top], "statistic": names[fired], "unfamiliar_tag": labels[unfamiliar]}
    return pd.DataFrame(
        {"score": score, "alarm": alarm, "unfamiliar": unfamiliar >= 0} | words,
        pd.to_datetime(times, utc=True),
    )


def normal_rows(model: Model) -> pd.DataFrame:
    return model.frame(model.normal.times, model.normal.values)


def propagation(
    model: Model, actual: pd.DataFrame, expected: pd.DataFrame, window: int, start: pd.Timestamp | None
) -> pd.DataFrame:
    """Method 2 for each window that ends from `start` on."""
    normal, judged = (
        (normal_rows(model), actual)
        if model.paper
        else (_normal_residuals(model), actual - expected.to_numpy())
    )
    judged = judged.dropna(how="all")
    first = 0 if start is None else max(judged.index.searchsorted(start) - window + 1, 0)
    return sliding_importance(normal, judged.iloc[first:], window)


def rules(
    model: Model, actual: pd.DataFrame, expected: pd.DataFrame, blamed: list[str],
    labels: Mapping[str, str], measures: Mapping[str, str],
) -> list[str]:  # fmt: skip
    """A tree on the blamed tags and their residuals. Given every tag, it would as soon pick the weather."""
    if not blamed or actual[blamed].isna().all(axis=None) or normal_rows(model)[blamed].isna().all(axis=None):
        return []
    if model.paper:  # The normal residuals are not from the papers' expected values.
        return explain_by_tree(normal_rows(model)[blamed], actual[blamed]).rules(labels, measures)
    names = [labels.get(tag, tag) for tag in blamed]
    names += [f"{name} minus expected" for name in names]
    normal, abnormal = (
        pd.concat([values[blamed], off[blamed]], axis=1, ignore_index=True)
        for values, off in ((normal_rows(model), _normal_residuals(model)), (actual, actual - expected))
    )
    units = [measures.get(tag, "") for tag in 2 * blamed]
    return explain_by_tree(normal, abnormal).rules(dict(enumerate(names)), dict(enumerate(units)))


def _normal_residuals(model: Model) -> pd.DataFrame:
    return model.frame(model.normal.times, model.normal.residuals * model.spread)
