"""Looking after the store."""

from typing import Annotated

import typer

from evlog.cli import console
from evlog.cli.console import count
from evlog.cli.workspace import Workspace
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
    space.refresh()  # Takes in the spool and edits of the vault, which may hold the same text.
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
        console.say(f"{count(plan.records, 'record')} will be erased from the log.")
    else:
        console.say("Nothing holds that; there is nothing to erase.")
    if done := found and not dry_run:
        console.confirm("Erase them for good?", yes)
        purging.execute(space, plan.event, target.text)
        holding = purging.files_holding(space.home, target.text) if target.text else []
        console.say(f"Erased. A purge cannot reach {'; '.join(_BEYOND_REACH)}.")
        console.say("If this was a credential, revoke it.")
        for path in holding:
            console.say(f"The text is still in {path}; see to that file yourself.")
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
