"""Loaders for the public data sets credited in docs/monitor.md, and the papers' synthetic cases."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

# Stand-ins for the nine tags in Table 1 of Yu et al. The unit has no drum level, furnace pressure
# or make-up flow, so drum pressure, a gas pressure and attemperator flow take their places.
NINE_TAGS = [
    "1LDC-GROSS-MW", "1FWS-STMFLW-A", "S833", "S831", "S633",
    "BG3502", "S801", "FW463", "1FWS-FWFLW-A",
]  # fmt: skip

MIXING = np.array([
    [-0.1681, 0.2870, -0.2835],
    [0.4354, 0.3812, 0.1455],
    [0.0247, -0.0235, 0.4096],
    [-0.1173, -0.1763, 0.4382],
    [0.0825, 0.1398, 0.3204],
    [-0.3825, 0.1250, 0.4836],
])  # fmt: skip


@dataclass(frozen=True)
class Case:
    """A normal history, an abnormal period, and the tags that are at fault in it."""

    normal: pd.DataFrame
    period: pd.DataFrame
    faulty: frozenset[str]
    before: pd.DataFrame | None = None


def read(data: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(data / name, index_col="time", parse_dates=True)


def on_grid(values: np.ndarray, start: str = "2024-01-01", step: str = "5min") -> pd.DataFrame:
    times = pd.date_range(start, periods=len(values), freq=step, tz="UTC")
    return pd.DataFrame(values, times, [f"x{j + 1}" for j in range(values.shape[1])])


def coal_unit(data: Path) -> pd.DataFrame:
    frame = pd.read_csv(data / "coal-unit/export.csv", index_col=0)
    frame.index = pd.to_datetime(frame.index, format="mixed", utc=True)
    return frame.sort_index()


def petrobras(data: Path) -> pd.DataFrame:
    frame = pd.read_csv(data / "petrobras/export.csv", index_col=0, low_memory=False)
    frame.index = pd.to_datetime(frame.index, utc=True)
    return frame.apply(pd.to_numeric, errors="coerce")


def server_cases(data: Path) -> Iterator[Case]:
    for name, segments in pd.read_csv(data / "asd/segments.csv").groupby("file"):
        frame = read(data, f"asd/{name}.csv.gz")
        normal = frame.iloc[: segments.train_rows.iloc[0]]
        for row in segments.itertuples():
            period = frame.iloc[row.first_row : row.last_row + 1]
            yield Case(normal, period, frozenset(row.tags.split()))


def linear_process(rng: np.random.Generator, rows: int) -> np.ndarray:
    sources = rng.normal(size=(rows, 3)) * np.sqrt([1, 0.8, 0.6])
    return sources @ MIXING.T + rng.normal(scale=0.2, size=(rows, 6))


def nonlinear_process(rng: np.random.Generator, rows: int) -> np.ndarray:
    s = rng.uniform(0.01, 2, rows)
    clean = np.column_stack([s, s**2 - 3 * s, 3 * s**2 - s**3])
    return clean + rng.normal(scale=0.1, size=(rows, 3))


def paper_cases(rng: np.random.Generator) -> dict[str, Case]:
    """The fault regions of sections 4.1 and 4.2 of Yu et al."""

    def case(process, normal_rows: int, t: np.ndarray, shift, columns: list[int]) -> Case:
        values = process(rng, len(t))
        values[:, columns] += np.reshape(shift, (-1, 1))
        normal = on_grid(process(rng, normal_rows))
        return Case(normal, on_grid(values, "2024-02-01"), frozenset(normal.columns[columns]))

    simple, multiple = np.arange(301, 1001), np.arange(301, 1201)
    bias, drift = np.arange(201, 301), np.arange(171, 271)
    return {
        "linear simple": case(linear_process, 3000, simple, 1e-5 * simple**2, [3]),
        "linear multiple": case(linear_process, 3000, multiple, 6e-6 * multiple**2, [0, 2]),
        "nonlinear bias": case(nonlinear_process, 100, bias, -0.4, [1]),
        "nonlinear drift": case(nonlinear_process, 100, drift, 0.01 * (drift - 100), [0]),
    }
