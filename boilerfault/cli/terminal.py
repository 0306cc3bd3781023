"""What commands show: progress bars, tables and the fleet's summary."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click
import pandas as pd
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text
from sqlalchemy import Connection, Row, case, func, select

from boilerfault.fleet import Unit
from boilerfault.results import episodes, models, schema
from boilerfault.results.store import Results

MOST_EPISODES = 3
KINDS = ("monitor", "risk")
JUDGED = "judged"


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal, and nothing in a log. It pulses until it is given a fraction."""
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield lambda fraction: bar.update(task, total=1, completed=fraction)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(Text("" if cell is None else str(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 10_000  # a row a line, for grep
    with console.capture() as captured:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


def local(time: object, timezone: str) -> str:
    return "" if time is None else f"{pd.Timestamp(time).tz_convert(timezone):%Y-%m-%d %H:%M %Z}"


def told(episode: Row[Any], timezone: str) -> str:
    """An episode's times and its verdict."""
    until = f"to {local(episode.ended_at, timezone)}" if episode.ended_at else "and still open"
    verdict = "Withdrawn: a rerun found no alarm." if episode.withdrawn else episode.verdict
    return f"{local(episode.started_at, timezone)} {until}: {verdict or 'The next run explains it.'}"


def summarise(results: Results, unit: Unit, start: pd.Timestamp, end: pd.Timestamp) -> None:
    """Print a unit's episodes in [start, end), how much of that time was judged, and its risk."""
    during = (schema.episodes.c.last_alarm_at >= start, schema.episodes.c.started_at < end)
    risks, by_then = schema.risk_scores.c, schema.models.c.valid_from <= end
    newest = select(*risks).where(risks.unit == unit.name, risks.time < end).order_by(risks.time.desc())
    with results.read() as connection:
        found = episodes.find(connection, unit.name, episodes.KEPT, *during)
        monitor, forecast = (models.latest(connection, unit.name, kind, by_then) for kind in KINDS)
        risk = connection.execute(newest.limit(1)).first()
        coverage = _coverage(connection, unit, start, end)
    still_open = sum(episode.ended_at is None for episode in found)
    count = f"{len(found)} episode{'s' * (len(found) != 1)}, {still_open} open" if found else "no episodes"
    click.echo(f"{unit.name}: {count if JUDGED in coverage else 'nothing could be judged'}.")
    if coverage:
        click.echo(f"  {_spell(coverage, unit.timezone)}")
    worst = sorted(found, key=lambda episode: (episode.ended_at is None, episode.peak_score))[-MOST_EPISODES:]
    for episode in (episode for episode in found if episode in worst):
        click.echo(f"  From {told(episode, unit.timezone)}")
    if len(found) > len(worst):
        click.echo(f"  The report has the other {len(found) - len(worst)}.")
    if monitor and monitor.advice:
        click.echo(f"  Advice: {monitor.advice}")
    if forecast and forecast.status == "published" and risk and risk.risk is not None and risk.time >= start:
        alert = f", alert. Driven by {risk.drivers}." if risk.alert else "."
        click.echo(f"  Risk at {local(risk.time, unit.timezone)}: {risk.risk:.2f}{alert}")
    elif forecast:
        click.echo(f"  {forecast.reason}")


def _coverage(
    connection: Connection, unit: Unit, start: pd.Timestamp, end: pd.Timestamp
) -> dict[str, Row[Any]]:
    """How many rows were judged, and how many were not for each reason, with their first and last times."""
    rows = schema.scores.c
    fate = case(
        (rows.score.is_not(None), JUDGED),
        (rows.state != "running", rows.state),
        (rows.model_id.is_(None), "no monitor"),
        else_="no data",
    ).label("fate")
    ends = (func.min(rows.time).label("first"), func.max(rows.time).label("last"))
    query = select(fate, func.count().label("rows"), *ends).group_by("fate").order_by("fate")
    within = (rows.unit == unit.name, rows.time >= start, rows.time < end)
    return {row.fate: row for row in connection.execute(query.where(*within))}


def _spell(coverage: dict[str, Row[Any]], zone: str) -> str:
    sentences = []
    if judged := coverage.get(JUDGED):
        sentences += [
            f"Rows judged: {judged.rows:,}, {local(judged.first, zone)} to {local(judged.last, zone)}."
        ]
    if others := [f"{each.rows:,} {fate}" for fate, each in coverage.items() if fate != JUDGED]:
        sentences += [f"Not judged: {', '.join(others)}."]
    return " ".join(sentences)
