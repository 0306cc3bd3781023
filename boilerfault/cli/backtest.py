"""`boilerfault backtest`."""

import tempfile
from pathlib import Path

import click

from boilerfault.cli.options import fleet_option, out_option, units_option
from boilerfault.errors import InputError


@click.command("backtest")
@fleet_option
@click.option(
    "--from", "first", metavar="TIME", help="Where the replay starts. [default: 90 days before its end]"
)
@click.option("--to", "last", metavar="TIME", help="Where it ends. [default: the latest data]")
@units_option
@click.option(
    "--window", default="2d", show_default=True, help="An episode this near a fault counts as its warning."
)
@click.option("--refit-every", help="Such as 7d, for a faster replay. [default: the fleet file's]")
@out_option("out/backtest")
def command(
    fleet_path: Path,
    first: str | None,
    last: str | None,
    unit_names: tuple[str, ...],
    window: str,
    refit_every: str | None,
    out: Path,
) -> None:
    """Replay history night by night: how many alerts would have come, and about what."""
    from boilerfault.cli import terminal
    from boilerfault.cli.databases import open_results
    from boilerfault.cli.run import typed_range
    from boilerfault.fleet import DAY, load_fleet, parse_duration, sqlite_url
    from boilerfault.jobs.backtest import copy_fault_log, headline, replay, replay_range, score_replay
    from boilerfault.jobs.site import Site
    from boilerfault.report.backtest import write_backtest
    from boilerfault.risk.events import EventScore

    fleet = load_fleet(fleet_path)
    if refit_every:
        slower = {"refit_every": max(parse_duration(refit_every), DAY)}
        changed = {name: unit.model_copy(update=slower) for name, unit in fleet.units.items()}
        fleet = fleet.model_copy(update={"units": changed})
    units, near = fleet.select(unit_names), parse_duration(window)
    start, end = typed_range(units, first, last)
    # The replay has a database of its own, so the real results are not touched.
    with (
        tempfile.TemporaryDirectory() as scratch,
        Site.open(fleet, None, sqlite_url(Path(scratch, "db"))) as site,
    ):
        copy_fault_log(open_results(fleet), site.results, list(fleet.units))
        start, end = replay_range(site, units, start, end)
        out.mkdir(parents=True, exist_ok=True)
        with terminal.progress("Replaying") as advance:
            for done, unit in enumerate(units):
                replay(site, unit, start, end, lambda part, done=done: advance((done + part) / len(units)))  # type: ignore[misc]
        tests = [score_replay(site.results, unit, start, end, near) for unit in units]
        if not any(test.judged for test in tests):
            raise InputError(
                "No row of the replay could be judged. A unit needs some days of running before --to."
            )
        totals = {}
        if any(len(test.faults) for test in tests):
            by_risk = sum((test.risk.score for test in tests), EventScore())
            totals = {
                "Episodes": str(sum((test.episodes.score for test in tests), EventScore())),
                "Risk alerts": str(by_risk)
                if by_risk.unit_months
                else "no model proved its skill, so there were none",
            }
        headlines = {"": headline(tests)} | {test.unit: headline([test]) for test in tests}
        with (out / "backtest.html").open("wb") as file:
            write_backtest(site.results, file, tests, headlines, totals, end - start)
    click.echo(headlines[""])
    click.echo(f"Replayed from {start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} UTC.")
    for unit, test in zip(units, tests, strict=True):
        if len(tests) > 1:
            click.echo(f"{unit.name}: {headlines[unit.name]}")
        for episode in (
            test.found.astype(object).where(test.found.notna(), None).assign(withdrawn=False).itertuples()
        ):
            click.echo(f"  From {terminal.told(episode, unit.timezone)}")
    for name, sentence in totals.items():
        click.echo(f"{name}: {sentence}.")
    click.echo(f"Open {out / 'backtest.html'}")
