"""A small made-up plant for the monitor's tests. It shares nothing with the simulator."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter


def smoothed(values, keep):
    return lfilter([1 - keep], [1, -keep], values - values[0]) + values[0]


def plant(rows, seed, start="2025-01-01", load_offset=0.0):
    """Four tags follow load, one curves with it, one lags it, two are twins, and one is routine bursts."""
    random = np.random.default_rng(seed)
    steps = np.arange(rows)

    def noise(sigma):
        return random.normal(0, sigma, rows)

    load = 0.7 + 0.2 * np.sin(steps / 46) + 0.07 * np.sin(steps / 11 + seed) + load_offset
    level = smoothed(noise(20), 0.6)
    blowing = 8.0 * (steps % 96 < 6)
    tags = {
        "power": 250 * load + noise(0.5),
        "steam": 780 * load + noise(2),
        "feedwater": 780 * load + blowing + noise(2),
        "fuel": 100 * load + noise(0.5),
        "reheat": 540 - 300 * (load - 0.72) ** 2 + noise(0.5),
        "stack": 100 + 50 * smoothed(load, 0.8) + noise(0.2),
        "level_a": level + noise(1),
        "level_b": level + noise(1),
        "blower": np.where(blowing > 0, blowing + noise(0.2), 0),
        "draught": -100 + noise(5),
        "setpoint": np.full(rows, 540.0),
    }
    return pd.DataFrame(tags, pd.date_range(start, periods=rows, freq="5min", tz="UTC"))


NORMAL = plant(2500, seed=0)
LATER = plant(600, seed=1, start="2025-02-01")
SIGMA = NORMAL.std()


def added(frame, rows=slice(None), **amounts):
    """`frame` with amounts, in the tags' own units, added in `rows`."""
    frame = frame.copy()
    for tag, amount in amounts.items():
        frame.loc[frame.index[rows], tag] += amount
    return frame
