"""Looking after the store."""

import os
from typing import Annotated

import typer
from msgspec import to_builtins
from msgspec.structs import asdict

from evlog.cli.app.workspace import Workspace
from evlog.cli.commands import console
from evlog.cli.commands.console import count
from evlog.eventlog import disk
from evlog.eventlog.errors import DamagedError, EvlogError

app = typer.Typer()
PANEL = "Upkeep"

_PREVIEW = 20
_COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}
_VERDICTS = {
    "equal": "equals a fresh replay",
    "differs": "differs from a fresh replay: ",
    "unbuilt": "will be built at its next use",
}
_BEYOND_REACH = (
    "backups and snapshots of this disk",
    "Claude Code's own transcripts",
    "the history of sync remotes",
    "copies of the vault or of a summary file, in git or elsewhere",
)


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog purge --matching - --dry-run < leak`")
def purge(
    ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ID]...", help="Memories, forgotten ones too, or records."),
    ] = None,
    session: Annotated[
        str | None, typer.Option(metavar="ID", help="All that this session holds.")
    ] = None,
    project: Annotated[
        str | None, typer.Option(metavar="NAME", help="All that this project holds.")
    ] = None,
    matching: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT", help="Whatever holds this text, in any case or project. - reads stdin."
        ),
    ] = None,
    yes: console.Yes = False,
    dry_run: console.DryRun = False,
    as_json: console.Json = False,
) -> None:
    """Erase memories from the disk, with all that was made from them. This cannot be undone."""
    from evlog.cli.upkeep import purge as purging
    from evlog.cli.upkeep import targets

    space = Workspace()
    space.require_user("purge")
    if sum(choice is not None for choice in (ids or None, session, project, matching)) != 1:
        raise EvlogError("say what to purge: ids, or one of --session, --project and --matching")
    space.refresh(thorough=True)  # The spool and edits of the vault may hold the same text.
    target = targets.choose(space, ids or [], session, project, matching)
    plan = purging.plan(space, target)
    holding = purging.files_holding(space.home, target.text) if target.text else []
    if found := bool(plan.records or holding):
        for verb, memories in (("erased", plan.erased), ("shortened", plan.changed)):
            if memories:
                console.say(f"{count(len(memories), 'memory', 'memories')} will be {verb}:")
            for memory in memories[:_PREVIEW]:
                typer.echo(f"  {console.memory_line(memory)}", err=True)
            if len(memories) > _PREVIEW:
                console.say(f"  and {len(memories) - _PREVIEW:,} more; --json lists every id")
        if own := [memory.path for memory in plan.erased if memory.path]:
            more = f" and {len(own) - _PREVIEW:,} more" * (len(own) > _PREVIEW)
            console.say(f"All that you wrote in {', '.join(own[:_PREVIEW])}{more} will go.")
            if target.text:
                console.say("To keep the rest of a note, take the text out of it before you purge.")
        console.say(f"{count(plan.records, 'record')} will be erased from the log.")
    else:
        console.say("Nothing holds that; there is nothing to erase.")
    if done := found and not dry_run:
        console.confirm("Erase them for good?", yes)
        purging.execute(space, plan.event, target.text)
        holding = purging.files_holding(space.home, target.text) if target.text else []
        console.say(f"Erased. A purge cannot reach {'; '.join(_BEYOND_REACH)}.")
        console.say("If this was a credential, revoke it.")
        if space.home.settings.sync.remote or space.home.settings.sync.teams:
            console.say("Run `evlog sync` to carry the purge to your remotes and other machines.")
        for path in holding:
            # The index splits and stems words, so it may make the text out of another spelling.
            indexed = path.startswith(space.home.views + os.sep)
            step = "find its other spellings with `evlog recall`" if indexed else "see to that file"
            console.say(f"The text is still in {path}; {step}.")
    if as_json:
        console.show_json(
            {
                "done": done,
                "records": plan.records,
                "erased": [memory.id for memory in plan.erased],
                "shortened": [memory.id for memory in plan.changed],
                "remaining": holding,
                "beyond_reach": _BEYOND_REACH,
            }
        )


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog verify --repair`")
def verify(
    repair: Annotated[
        bool,
        typer.Option("--repair", help="Keep every readable record and set the damaged file aside."),
    ] = False,
    as_json: console.Json = False,
) -> None:
    """Check every record's checksum, and that each view equals a fresh replay."""
    from evlog.cli.commands.views import build
    from evlog.cli.upkeep import verify as verifying

    space = Workspace()
    if repair:
        space.require_user("repair the store")
    with console.progress("Replaying") as progress:
        report = verifying.check(space.log, progress)
    sound = report.log_is_sound and not report.differing
    lines = [f"log: {count(report.records, 'sound record')}"]
    lines += [f"log: damaged at {_cursors(report.damaged)}"] if report.damaged else []
    lines += [f"log: {fault}" for fault in report.faults]
    for name, verdict in report.views.items():
        more = f" and {len(verdict.parts) - 5} more" if len(verdict.parts) > 5 else ""
        lines.append(f"{name}: {_VERDICTS[verdict.state]}{', '.join(verdict.parts[:5])}{more}")
    if not as_json:
        console.show("\n".join(lines))

    mended = None
    if repair and not report.log_is_sound:
        mended = verifying.repair(space.log)
        console.say(
            f"Kept {count(mended.kept, 'record')}. Damaged files are in {mended.set_aside}."
        )
        if mended.lost:
            console.say(
                f"Lost: {_cursors(mended.lost)}. `evlog restore` or `sync` can refill them."
            )
        if mended.rescued:
            console.say(f"Failing that, `evlog import jsonl {mended.rescued}` has their memories.")
        space.refresh()
    elif repair and report.differing:
        build(report.differing, rebuild=True)
        console.say(f"Rebuilt {', '.join(report.differing)}.")
    if as_json:
        console.show_json(to_builtins({"sound": sound, **asdict(report), "repair": mended}))
    if not (sound or repair):
        raise EvlogError("the store is not sound; run `evlog verify --repair`")


def _cursors(cursors: list[int]) -> str:
    more = f" and {len(cursors) - _PREVIEW:,} more" if len(cursors) > _PREVIEW else ""
    return f"cursor{'s' * (len(cursors) > 1)} {', '.join(map(str, cursors[:_PREVIEW]))}{more}"


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog backup ~/backups/`")
def backup(
    path: Annotated[str, typer.Argument(help="A new file, or a folder to make one in.")],
    as_json: console.Json = False,
) -> None:
    """Copy the log and the settings into one file. Sessions can go on meanwhile."""
    from evlog.cli.upkeep import backup as backups

    space = Workspace()
    space.require_user("take a backup")
    try:
        space.refresh(thorough=True)  # Takes in the spool and edits of the vault.
    except DamagedError:
        raise
    except EvlogError as error:  # When a view is in trouble, a backup is wanted most.
        console.say(f"evlog: {error}")
    file, contents = backups.write(space.log, os.path.expanduser(path))
    if as_json:
        console.show_json({"path": file, "records": contents.records, "head": contents.head})
    else:
        console.show(file)
        console.say(f"Saved {count(contents.records, 'record')}. Keep the file private.")


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog restore ~/backups/evlog.zip`")
def restore(
    path: Annotated[str, typer.Argument(help="A file that `evlog backup` wrote.")],
    yes: console.Yes = False,
    dry_run: console.DryRun = False,
    as_json: console.Json = False,
) -> None:
    """Bring back what a backup holds and the log lacks. Newer records and purges stay."""
    from evlog.cli.upkeep import backup as backups

    space = Workspace()
    space.require_user("restore a backup")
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


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog doctor --json`")
def doctor(as_json: console.Json = False) -> None:
    """Send a real event through the installed hook, and check the store. Fails only on a fault."""
    from evlog.cli.upkeep.doctor import examine

    checks = []
    for name, finding in examine(Workspace()):
        checks.append({"check": name, **asdict(finding)})
        if not as_json:
            state = typer.style(f"{finding.state:<8}", fg=_COLOURS[finding.state])
            typer.echo(f"{state}{name:<14}{console.safe(finding.detail)}")
            if finding.remedy:
                console.show(f"{'':<22}-> {finding.remedy}")
    faults = [check["check"] for check in checks if check["state"] == "fault"]
    if as_json:
        console.show_json({"healthy": not faults, "checks": checks})
    if faults:
        raise EvlogError(f"found a fault in: {', '.join(faults)}; follow its remedy")
