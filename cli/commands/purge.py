"""Erasing for good."""

import os
from typing import Annotated

import typer

from evlog.cli.app.workspace import Workspace
from evlog.cli.commands import console
from evlog.cli.commands.console import count
from evlog.eventlog.errors import EvlogError

app = typer.Typer()
PANEL = "Upkeep"

_PREVIEW = 20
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
