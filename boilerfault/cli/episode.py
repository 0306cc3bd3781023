"""`boilerfault episode`: read episodes, and answer them."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from boilerfault.cli.options import fleet_option, signature_options, units_option

if TYPE_CHECKING:
    from boilerfault.results.entries import Signature

id_argument = click.argument("episode_id", metavar="ID")


@click.group("episode")
def command() -> None:
    """List episodes, and say what they were."""


@command.command("list")
@fleet_option
@units_option
@click.option("--open", "only_open", is_flag=True, help="Only episodes that have not ended.")
def list_episodes(fleet_path: Path, unit_names: tuple[str, ...], only_open: bool) -> None:
    """List episodes with their ids."""
    from boilerfault.cli.databases import open_results
    from boilerfault.cli.terminal import local, show_table
    from boilerfault.fleet import load_fleet
    from boilerfault.results import episodes, feedback

    fleet = load_fleet(fleet_path)
    units = fleet.select(unit_names)
    with open_results(fleet, create=False).read() as connection:
        labels = {label.episode_id: label.cause or label.action for label in feedback.labels(connection)}
        rows = [
            (
                *(each.episode_id, unit.name, local(each.started_at, unit.timezone)),
                "withdrawn"
                if each.withdrawn
                else local(each.ended_at, unit.timezone) or ("standing" if each.standing_at else "open"),
                *(labels.get(each.episode_id), each.verdict),
            )
            for unit in units
            for each in episodes.find(connection, unit.name)
            if each.ended_at is None or not only_open
        ]
    show_table(["ID", "Unit", "Started", "Ended", "Label", "Verdict"], rows)


@command.command("show")
@id_argument
@fleet_option
def show(episode_id: str, fleet_path: Path) -> None:
    """Show an episode's verdict, its matches, and who said what."""
    from sqlalchemy import select

    from boilerfault.cli.databases import open_results
    from boilerfault.cli.terminal import local, told
    from boilerfault.fleet import load_fleet
    from boilerfault.results import episodes
    from boilerfault.results.schema import episode_matches, feedback, units

    with open_results(load_fleet(fleet_path), create=False).read() as connection:
        episode = episodes.get(connection, episode_id)
        zone = connection.scalar(select(units.c.timezone).filter_by(unit=episode.unit)) or "UTC"
        matches, entries = (
            connection.execute(
                select(table).filter_by(episode_id=episode_id).order_by(*table.primary_key)
            ).all()
            for table in (episode_matches, feedback)
        )
    click.echo(f"{episode.unit}, from {told(episode, zone)}")
    for match in matches:
        click.echo(
            f"Resembles {match.kind} ({match.score:.0%}): {match.evidence} {match.inspect or ''}".strip()
        )
    if not matches:
        click.echo("Kind: unknown. Nothing in the fault library fits.")
    for entry in entries:
        said = ": ".join(filter(None, [entry.action, entry.cause, entry.note]))
        click.echo(f"{local(entry.entered_at, zone)}, {entry.entered_by}: {said}")


@command.command("confirm")
@id_argument
@click.option("--cause", required=True, help="What it turned out to be, such as 'waterwall tube leak'.")
@click.option("--log-fault", is_flag=True, help="Also enter it in the fault log, at its last alarm.")
@fleet_option
@signature_options
def confirm(episode_id: str, cause: str, log_fault: bool, fleet_path: Path, signature: Signature) -> None:
    """Confirm a real fault. It joins the fault library."""
    _record(fleet_path, episode_id, "confirmed", signature, cause, log_fault)
    click.echo(f"Confirmed. It joins the fault library{' and the fault log' * log_fault}.")


def _answer(name: str, action: str, purpose: str, outcome: str) -> None:
    @command.command(name, help=purpose)
    @id_argument
    @fleet_option
    @signature_options
    def answer(episode_id: str, fleet_path: Path, signature: Signature) -> None:
        _record(fleet_path, episode_id, action, signature)
        click.echo(outcome)


_answer(
    "false-alarm",
    "false alarm",
    "Accept the pattern as normal.",
    "From the next refit on, its like on these tags will not alarm.",
)
_answer(
    "planned", "planned work", "Mark it as planned work.", "It leaves the plan, and is not learnt as normal."
)
_answer(
    "accept",
    "accepted",
    "Accept a lasting change as the new normal.",
    "It leaves the plan, and the next refit learns the new level.",
)
_answer("undo", "undo", "Take back the episode's label.", "The label is taken back. Its history is kept.")
_answer("note", "note", "Add the text of --note.", "Noted.")


def _record(
    fleet_path: Path,
    episode_id: str,
    action: str,
    signature: Signature,
    cause: str | None = None,
    log_fault: bool = False,
) -> None:
    from boilerfault.cli.databases import open_results
    from boilerfault.fleet import load_fleet
    from boilerfault.results import feedback

    results = open_results(load_fleet(fleet_path), create=False)
    feedback.record(results, episode_id, action, signature, cause=cause, log_fault=log_fault)
