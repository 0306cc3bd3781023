"""A small simulated unit in a real database, and its result tables in a form that can be compared."""

from functools import cache
from pathlib import Path

import pandas as pd
from sqlalchemy import select

from boilerfault.database.bulk import read_frame
from boilerfault.database.connect import connect
from boilerfault.fleet import parse_fleet
from boilerfault.historian import bundled
from boilerfault.jobs.site import Site
from boilerfault.results import schema
from boilerfault.simulator.boiler import simulate
from boilerfault.simulator.faults import Fault

FIRST = pd.Timestamp("2026-03-01", tz="UTC")
HOUR, DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
START, END = FIRST + 14 * DAY, FIRST + 17 * DAY
BIAS, LEAK = START + 20 * HOUR, START + 62 * HOUR
COMPUTED = (
    *("units", "unit_tags", "models", "scores", "episodes", "episode_tags", "episode_matches"),
    *("tag_values", "propagation", "tag_days", "risk_scores"),
)


@cache
def boiler():
    """Two events: a sensor bias of eight hours across a midnight, and a tube leak that lasts to the end."""
    faults = [
        Fault("sensor bias", BIAS, BIAS + 8 * HOUR, size=3, tag="RH_PRESS"),
        Fault("waterwall tube leak", LEAK, END + DAY, size=0.05),
    ]
    return simulate(FIRST, 17, seed=3, tags=9, step="10min", faults=faults, shutdowns=[])


def load(url, frame, unit="B1"):
    engine = connect(url)
    samples = frame.rename_axis("time").melt(var_name="tag", ignore_index=False).reset_index().dropna()
    bundled.load(engine, unit, [samples], boiler().tags[["description", "unit"]])
    engine.dispose()


def settings(**changes):
    own = {"step": "10min", "hold": "10min", "normal_window": "12d", "load_tag": boiler().load_tag}
    roles = boiler().tags.role.dropna().to_dict()
    return own | {"running_above": float(boiler().running_above), "roles": roles} | changes


def open_site(historian_url, results_url=None, unit="B1", **changes):
    fleet = parse_fleet({"units": {unit: settings(**changes)}}, Path())
    return Site.open(fleet, historian_url, results_url or historian_url), fleet.unit(unit)


def table(site, name):
    source = schema.metadata.tables[name]
    columns = [
        column for column in source.c if column.name not in ("payload", "details", "snapshot", "course")
    ]
    with site.results.read() as connection:
        frame = read_frame(connection, select(*columns))
    return frame.sort_values([column.name for column in source.primary_key], ignore_index=True)


def tables(site):
    return {name: table(site, name) for name in COMPUTED}


def assert_same(actual, expected):
    for name in COMPUTED:
        pd.testing.assert_frame_equal(actual[name], expected[name], rtol=1e-5, atol=1e-7, obj=name)
