"""`boilerfault model`: see the fitted models, and overrule the nightly refit."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from boilerfault.cli.options import fleet_option, signature_options, units_option

if TYPE_CHECKING:
    import pandas as pd
    from sqlalchemy import Connection

    from boilerfault.results.entries import Signature


@click.group("model")
def command() -> None:
    """List models; pin, roll back or rebaseline a unit's monitor."""


@command.command("list")
@fleet_option
@units_option
@click.option(
    "--last", type=click.IntRange(min=1), default=10, show_default=True, help="How many of each kind."
)
def list_models(fleet_path: Path, unit_names: tuple[str, ...], last: int) -> None:
    """List the latest fits, and what came of each."""
    import pandas as pd

    from boilerfault.cli.databases import open_results
    from boilerfault.cli.terminal import local, show_table
    from boilerfault.fleet import load_fleet
    from boilerfault.results import models

    fleet, rows = load_fleet(fleet_path), []
    units = fleet.select(unit_names)
    with open_results(fleet, create=False).read() as connection:
        for unit in units:
            current = models.monitor_at(connection, unit.name, pd.Timestamp.now("UTC"))
            for kind in ("monitor", "risk"):
                listed = models.find(connection, unit.name, kind, limit=last)
                if kind == "monitor" and current and current not in listed:
                    listed.append(current)
                for model in listed:
                    status = "in force" if model == current else model.status
                    fitted = local(model.valid_from, unit.timezone)
                    rows.append((model.model_id, unit.name, kind, fitted, status, model.reason))
    show_table(["ID", "Unit", "Kind", "Fitted", "Status", "Reason"], rows)


def _decision(decide: Callable[..., str]) -> Callable[..., None]:
    """Make a command of a function that records a choice about one unit and says what follows."""

    @click.option("--unit", "unit_name", required=True)
    @click.option("--from", "since", metavar="TIME", help="In the unit's time zone. [default: now]")
    @fleet_option
    @signature_options
    def run(unit_name: str, since: str | None, fleet_path: Path, signature: Signature, **more: str) -> None:
        import pandas as pd

        from boilerfault.cli.databases import open_results
        from boilerfault.fleet import load_fleet
        from boilerfault.historian.fault_log import parse_time

        fleet = load_fleet(fleet_path)
        unit = fleet.unit(unit_name)
        at = parse_time(since, unit.timezone) if since else pd.Timestamp(signature.entered_at).floor("s")
        with open_results(fleet, create=False).edit(unit.name) as connection:
            outcome = decide(connection, unit.name, at, signature, **more)
        click.echo(outcome)

    run.__doc__ = decide.__doc__
    return run


@command.command("pin")
@click.argument("model_id", metavar="ID")
@_decision
def pin(connection: Connection, unit: str, at: pd.Timestamp, signature: Signature, model_id: str) -> str:
    """Keep one monitor in force, whatever later refits find."""
    from boilerfault.results import models

    models.pin(connection, unit, model_id, at, signature)
    return f"{unit} uses {model_id} until `boilerfault model unpin`."


@command.command("rollback")
@_decision
def rollback(connection: Connection, unit: str, at: pd.Timestamp, signature: Signature) -> str:
    """Pin the monitor that came before the one in force."""
    from boilerfault.results import models

    return f"{unit} uses {models.roll_back(connection, unit, at, signature)} until `boilerfault model unpin`."


@command.command("unpin")
@_decision
def unpin(connection: Connection, unit: str, at: pd.Timestamp, signature: Signature) -> str:
    """Go back to the latest accepted monitor."""
    from boilerfault.results import models

    models.choose(connection, unit, "unpin", at, signature)
    return f"{unit} uses its latest accepted monitor."


@command.command("rebaseline")
@_decision
def rebaseline(connection: Connection, unit: str, at: pd.Timestamp, signature: Signature) -> str:
    """Declare the unit normal from a time on, as after an overhaul."""
    from boilerfault.results import models

    models.choose(connection, unit, "baseline", at, signature)
    return f"Refits of {unit} will learn only from that time on, once there is enough data after it."
