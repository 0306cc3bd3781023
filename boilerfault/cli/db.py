"""`boilerfault db`: look after the result database."""

from pathlib import Path

import click

from boilerfault.cli.options import fleet_option


@click.group("db")
def command() -> None:
    """Upgrade or prune the result database."""


@command.command("upgrade")
@fleet_option
def upgrade(fleet_path: Path) -> None:
    """Create the tables and views, or migrate them to this release."""
    from boilerfault.cli.databases import open_results
    from boilerfault.fleet import load_fleet
    from boilerfault.results import migrations

    open_results(load_fleet(fleet_path))
    click.echo(f"The result database is at format {migrations.REVISIONS[-1]}.")


@command.command("prune")
@fleet_option
@click.option("--keep", default="400d", show_default=True, help="How much of each unit's results to keep.")
@click.option("--keep-models", default="120d", show_default=True, help="How long to keep superseded models.")
def prune(fleet_path: Path, keep: str, keep_models: str) -> None:
    """Delete old results. Faults, feedback, pins and the episodes they name are always kept."""
    from boilerfault.cli.databases import open_results
    from boilerfault.fleet import load_fleet, parse_duration
    from boilerfault.results.prune import prune_fleet

    ages = parse_duration(keep), parse_duration(keep_models)
    fleet = load_fleet(fleet_path)
    reaches = {name: unit.normal_window for name, unit in fleet.units.items()}
    removed = prune_fleet(open_results(fleet, create=False), *ages, reaches)
    counts = ", ".join(f"{count:,} from {name}" for name, count in removed.items() if count)
    click.echo(f"Removed {counts or 'nothing'}.")
