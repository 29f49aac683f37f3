"""Erasing for good."""

import sys
from typing import Annotated

import typer

from evlog.cli.commands import console
from evlog.cli.text import count, listed
from evlog.cli.upkeep import purge as purging
from evlog.cli.upkeep import purge_plan, targets
from evlog.eventlog import encoding
from evlog.eventlog.errors import EvlogError

app = typer.Typer()

_PREVIEW = 20
_BEYOND_REACH = (
    "backups and snapshots of this disk",
    "the coding agents' own transcripts",
    "the history of sync remotes",
    "copies of the vault or of a summary file, in git or elsewhere",
)


@app.command(epilog="Example: `evlog purge --matching - --dry-run < leak`")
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
    space = console.workspace()
    space.require("purge")
    if sum(choice is not None for choice in (ids or None, session, project, matching)) != 1:
        raise EvlogError("say what to purge: ids, or one of --session, --project and --matching")
    if matching == "-":
        matching = encoding.decode(sys.stdin.buffer.read(), "stdin").strip()
    space.refresh(thorough=True)  # The spool and edits of the vault may hold the same text.
    target = targets.choose(space, ids or [], session, project, matching)
    plan = purge_plan.plan(space, target)
    remaining = purging.files_holding(space, target.text) if target.text else []
    found = bool(plan.records or remaining)
    if found:
        _preview(plan)
    else:
        console.say("Nothing holds that; there is nothing to erase.")
    left: list[purging.Leftover] = []
    done = found and not dry_run
    if done:
        if not (yes or sys.stdin.isatty()):
            raise EvlogError("nothing was done, as there is no terminal to ask at; add --yes")
        console.confirm("Erase them for good?", yes)
        left = purging.execute(space, target, plan)
        remaining = [leftover.path for leftover in left if leftover.path]
        _report(target, plan, left)
        if space.home.settings.sync.remote or space.home.settings.sync.teams:
            console.say("Run `evlog sync` to carry the purge to your remotes and other machines.")
    if as_json:
        console.show_json(
            {
                "done": done,
                "complete": done and not left,
                "records": plan.records,
                "erased": [memory.id for memory in plan.erased],
                "shortened": [memory.id for memory in plan.changed],
                "remaining": remaining,
                "beyond_reach": _BEYOND_REACH,
            }
        )


def _preview(plan: purge_plan.PurgePlan) -> None:
    for verb, memories in (("erased", plan.erased), ("shortened", plan.changed)):
        if memories:
            console.say(f"{count(len(memories), 'memory', 'memories')} will be {verb}:")
        for memory in memories[:_PREVIEW]:
            typer.echo(f"  {console.memory_line(memory)}", err=True)
        if len(memories) > _PREVIEW:
            console.say(f"  and {len(memories) - _PREVIEW:,} more; --json lists every id")
    gone = {memory.id for memory in plan.erased}
    newest = [memory for memory in plan.erased if memory.status == "active"]
    if back := sorted({old[:8] for m in newest for old in m.supersedes if old not in gone}):
        console.say(f"What it replaced may be in force again: {listed(back, _PREVIEW)}.")
    if own := [memory.path for memory in plan.erased if memory.path]:
        console.say(f"All that you wrote in {listed(own, _PREVIEW)} will go.")
    console.say(f"{count(plan.records, 'record')} of the log will be erased, in whole or in part.")


def _report(
    target: purge_plan.Target, plan: purge_plan.PurgePlan, left: list[purging.Leftover]
) -> None:
    console.say("The purge is not complete:" if left else "Erased.")
    for leftover in left:
        console.say(f"  {leftover.message}")
    if target.projects:
        names = ", ".join(target.projects)
        console.say(f"The log keeps the project's name ({names}), so that nothing comes back.")
    if plan.summary_files:
        console.say("The summary file's path held the text. `evlog init` would store it again.")
    console.say(f"A purge cannot reach {'; '.join(_BEYOND_REACH)}.")
    console.say("If this was a credential, revoke it.")
