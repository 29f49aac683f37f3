"""Looking after the store."""

import os
from typing import Annotated

import typer
from msgspec import to_builtins
from msgspec.structs import asdict

from evlog.cli.commands import console
from evlog.cli.commands.views import build
from evlog.cli.text import count, listed
from evlog.cli.upkeep import backup as backups
from evlog.cli.upkeep import verify as verifying
from evlog.cli.upkeep.doctor import examine
from evlog.eventlog import disk
from evlog.eventlog.errors import DamagedError, EvlogError

app = typer.Typer()

_PREVIEW = 20
_COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}
_VERDICTS = {
    "equal": "equals a fresh replay",
    "differs": "differs from a fresh replay: ",
    "unbuilt": "will be built at its next use",
}


@app.command(epilog="Example: `evlog verify --repair`")
def verify(
    repair: Annotated[
        bool,
        typer.Option("--repair", help="Keep every readable record and set the damaged file aside."),
    ] = False,
    as_json: console.Json = False,
) -> None:
    """Check every record's checksum, and that each view equals a fresh replay."""
    space = console.workspace()
    if repair:
        space.require("administer")
    with console.progress("Replaying") as progress:
        report = verifying.check(space.log, progress)
    sound = report.log_is_sound and not report.differing
    lines = [f"log: {count(report.records, 'sound record')}"]
    if report.damaged:
        lines.append(f"log: damaged at {_cursors(report.damaged)}")
    lines += [f"log: {fault}" for fault in report.faults]
    for name, verdict in report.views.items():
        lines.append(f"{name}: {_VERDICTS[verdict.state]}{listed(verdict.parts, 5)}")
    if not as_json:
        console.show("\n".join(lines))

    repaired = None
    if repair and not report.log_is_sound:
        repaired = verifying.repair(space.log)
        console.say(
            f"Kept {count(repaired.kept, 'record')}. Damaged files are in {repaired.set_aside}."
        )
        if repaired.lost:
            console.say(
                f"Lost: {_cursors(repaired.lost)}. `evlog restore` or `sync` can refill them."
            )
        if repaired.rescued:
            console.say(
                f"Failing that, `evlog import jsonl {repaired.rescued}` has their memories."
            )
        space.refresh()
    elif repair and report.differing:
        build(report.differing, rebuild=True)
        console.say(f"Rebuilt {', '.join(report.differing)}.")
    if as_json:
        console.show_json(to_builtins({"sound": sound, **asdict(report), "repair": repaired}))
    if not (sound or repair):
        raise EvlogError("the store is not sound; run `evlog verify --repair`")


def _cursors(cursors: list[int]) -> str:
    return f"{'cursor' if len(cursors) == 1 else 'cursors'} {listed(cursors, _PREVIEW)}"


@app.command(epilog="Example: `evlog backup ~/backups/`")
def backup(
    path: Annotated[str, typer.Argument(help="A new file, or a folder to make one in.")],
    as_json: console.Json = False,
) -> None:
    """Copy the log and the settings into one file. Sessions can go on meanwhile."""
    space = console.workspace()
    space.require_user("take a backup")
    try:
        space.refresh(thorough=True)  # Takes in the spool and edits of the vault.
    except DamagedError:
        raise
    except EvlogError as error:  # When a view is in trouble, a backup is wanted most.
        console.warn(str(error))
    file, contents = backups.write(space.log, os.path.expanduser(path))
    if as_json:
        console.show_json({"path": file, "records": contents.records, "head": contents.head})
    else:
        console.show(file)
        console.say(f"Saved {count(contents.records, 'record')}. Keep the file private.")


@app.command(epilog="Example: `evlog restore ~/backups/evlog.zip`")
def restore(
    path: Annotated[str, typer.Argument(help="A file that `evlog backup` wrote.")],
    yes: console.Yes = False,
    dry_run: console.DryRun = False,
    as_json: console.Json = False,
) -> None:
    """Bring back what a backup holds and the log lacks. Newer records and purges stay."""
    space = console.workspace()
    space.require("administer")
    log, config = space.log, disk.read(space.home.config)
    with backups.opened(os.path.expanduser(path)) as saved:
        added = sum(len(log.unknown(batch)) for batch in saved.batches())
        if not dry_run:
            if added and log.head():
                question = f"This store is in use. Add {count(added, 'record')} to what it holds?"
                console.confirm(question, yes)
            added = saved.restore(log)
            if config is None and saved.config is not None:
                disk.write(space.home.config, saved.config, durable=True)
    verb = "Would restore" if dry_run else "Restored"
    console.say(f"{verb} {added:,} of the backup's {count(saved.contents.records, 'record')}.")
    if config is not None and saved.config not in (None, config):
        console.say("Your config.toml was kept. The backup's differs; unzip it to compare them.")
    if not dry_run:
        with console.progress("Replaying") as progress:
            space.refresh(progress)
    if as_json:
        console.show_json({"added": added, "records": saved.contents.records, "done": not dry_run})


@app.command(epilog="Example: `evlog doctor --json`")
def doctor(as_json: console.Json = False) -> None:
    """Send a real event through the installed hook, and check the store. Fails only on a fault."""
    checks = []
    for name, finding in examine(console.workspace()):
        checks.append({"check": name, **asdict(finding)})
        if not as_json:
            state = typer.style(f"{finding.state:<8}", fg=_COLOURS[finding.state])
            typer.echo(f"{state}{name:<13} {console.safe(finding.detail)}")
            if finding.remedy:
                console.show(f"{'':<22}-> {finding.remedy}")
    faults = [check["check"] for check in checks if check["state"] == "fault"]
    if as_json:
        console.show_json({"healthy": not faults, "checks": checks})
    if faults:
        raise EvlogError(f"found a fault in: {', '.join(faults)}; follow its remedy")
