"""Syncing with every remote that is set. One that fails holds back no other.

Nothing is pushed to a remote until the user has agreed to what will go there.
"""

from collections.abc import Callable, Collection
from contextlib import suppress

from evlog.cli.app import configure
from evlog.cli.app.workspace import Workspace
from evlog.cli.sync import address, machines, shares, state, team
from evlog.cli.sync.attempts import (
    ProgressBar,
    SyncResult,
    WrongKeyError,
    WrongRemoteError,
    no_progress,
)
from evlog.cli.sync.git import Remote
from evlog.cli.text import count
from evlog.cli.upkeep import purge, purge_plan
from evlog.eventlog import clock, disk
from evlog.eventlog.errors import DamagedError, EvlogError
from evlog.eventlog.git.remotes import normalise
from evlog.eventlog.home import Home
from evlog.hooks.reactors import auto_sync
from evlog.hooks.reactors.auto_sync import WAIT
from evlog.hooks.reactors.erasure import carry_out
from evlog.projections.runtime.runner import Progress

# Shows the notice for a project's remote, or the user's own, and raises unless the user agrees.
Consent = Callable[[str | None, str], None]
_OFFLINE_ALLOWED = 2 * clock.DAY  # Before the user is told that automatic syncs fail.


def notice(url: str, project: str | None) -> str:
    """Say what will leave the machine."""
    if project is not None:
        return (
            f"{address.shown(url)} will be given only the memories of {project} that you choose "
            "with `evlog share`: their text, type, tags, file names, date and coding agent, with "
            "your author name and git identity. Prompts and commands stay here. Memories that "
            "others share there will be recalled here, marked with their author."
        )
    return (
        f"Everything that evlog has recorded, in every project, will be pushed to "
        f"{address.shown(url)}: your prompts, the agent's replies, commands, lines of failed "
        "output, file paths, memories, vault notes and attachments, and your user name. It is "
        "encrypted first, with a key that stays on your machines."
    )


def announce(space: Workspace, url: str, project: str | None, consent: Consent) -> None:
    """Before the first push to a remote, have the user agree to what will go there."""
    if state.load(space.home).of(address.check(url)).announced:
        return
    space.require("send" if project is None else "share", "evlog sync")
    consent(project, notice(url, project))
    with space.home.lock("sync", WAIT):
        known = state.load(space.home)
        known.of(url).announced = True
        state.save(space.home, known)


def choose(space: Workspace, url: str, project: str | None, consent: Consent) -> None:
    """Set the user's own remote or a project's team remote, or with an empty URL unset it."""
    space.require("send" if project is None else "share", "evlog sync")
    before = state.configured(space)
    if url:
        url = address.check(address.absolute(url, space.cwd))
        for user, other in before.items():
            if user != project and normalise(url) == normalise(other):
                use = f"the team remote of {user}" if user else "your own remote"
                raise EvlogError(f"{address.shown(url)} is already {use}; give another repository")
        announce(space, url, project, consent)
    if before.get(project, url) != url:
        with space.home.lock("sync", WAIT):
            disk.remove_tree(state.copy_folder(space.home, before[project]))
    if project is None:
        configure.change(space.home, ("sync", "remote"), url or None)
        return
    with space.graph() as db:
        old = [k for k in space.home.settings.sync.teams if space.resolve(db, k) == project]
    for key in old:
        configure.change(space.home, ("sync", "teams", key), None)
    if url:
        configure.change(space.home, ("sync", "teams", project), url)


def sync(
    space: Workspace,
    only: Collection[str | None] | None = None,
    *,
    attended: bool = False,
    bar: ProgressBar = no_progress,
) -> list[SyncResult]:
    """Sync with the remotes of ``only``, or with all. Return what each did, and how it failed."""
    # Edits in the vault and spooled records go with this sync.
    view_trouble = _refresh(space, None)
    start, urls, results = space.log.head(), state.configured(space), []
    for project, url in urls.items():
        if only is not None and project not in only:
            continue
        result = SyncResult(address.shown(url), project)
        try:
            remote = Remote(url, state.copy_folder(space.home, url), attended=attended)
            if project is not None:
                shares.renew(space, state.load(space.home).of(url).withdrawn)
            while (missed := _once(space, remote, result, bar)) or space.log.purge_due():
                carry_out(space.log)
                if missed:
                    _purge(space, missed, result)
        except EvlogError as error:
            result.failure = error
        except OSError as error:
            result.failure = EvlogError(
                f"{result.remote}: {error}; check permissions and free space"
            )
        results.append(result)
    if space.log.head() != start or any(result.notes for result in results):
        with bar("Replaying") as progress:
            view_trouble = _refresh(space, progress)
    if view_trouble and results:
        results[0].note(view_trouble)
    known = state.load(space.home)
    is_any_failing = any(known.of(url).error for url in urls.values())  # Synced just now or not.
    if not (is_any_failing or any(result.failure for result in results)):
        space.home.clear_reports("sync")  # What still holds is said anew.
    return results


def _purge(space: Workspace, missed: purge_plan.Target, result: SyncResult) -> None:
    """Take a purged text out of the records that its purge could not see."""
    plan = purge_plan.plan(space, missed)
    purge.execute(space, missed, plan)
    result.note(
        f"A text that you purged was in {count(plan.records, 'record')} that the purge could not "
        "see on its machine. It is erased there too."
    )


def _refresh(space: Workspace, progress: Progress | None) -> str:
    """Bring the views up to date, or say why not. Records are exchanged all the same."""
    try:
        space.refresh(progress)
    except DamagedError:
        raise
    except (EvlogError, OSError) as error:
        return f"The sync went on, but a view or its files could not be updated: {error}"
    return ""


def sync_automatically(space: Workspace) -> None:
    """Sync for the worker. Its messages are kept for `doctor`, or for the next sync by hand."""
    try:
        urls = state.configured(space)
        _keep_messages(space.home, urls, sync(space, urls))
    except Exception as error:  # Nobody sees the output.
        space.home.report("sync", error)


def _keep_messages(home: Home, urls: dict[str | None, str], results: list[SyncResult]) -> None:
    with home.lock("sync", WAIT):
        known, stuck = state.load(home), False
        for result in results:
            last, failure = known.of(urls[result.project]), result.failure
            overdue = clock.now() - last.synced > _OFFLINE_ALLOWED
            stuck |= isinstance(failure, WrongRemoteError) or bool(failure and overdue)
            new = [message for message in result.reminders if message not in last.reminder]
            last.reminder = "\n".join([last.reminder, *new]).strip()
            for message in filter(None, [*result.notes, str(failure or "")]):
                if message not in result.reminders:
                    home.report("sync", message)
        state.save(home, known)
        if stuck or any(last.reminder for last in known.remotes.values()):
            disk.write(auto_sync.attention(home), b"")
        else:
            disk.remove(auto_sync.attention(home))


def reminders(space: Workspace) -> list[str]:
    """Return, once, what automatic syncs have kept for a person to read."""
    with space.home.lock("sync", WAIT):
        known = state.load(space.home)
        found = [last.reminder for last in known.remotes.values() if last.reminder]
        for last in known.remotes.values():
            last.reminder = ""
        if found:
            state.save(space.home, known)
        disk.remove(auto_sync.attention(space.home))
    return found


def _once(
    space: Workspace, remote: Remote, result: SyncResult, bar: ProgressBar
) -> purge_plan.Target | None:
    """Exchange under the lock. Return anything that has to be purged before going on."""
    own, missed = [], None
    if result.project is not None:
        with space.graph() as db:
            own = shares.own(db)
    with space.home.lock("sync", WAIT):
        known = state.load(space.home)
        last = known.of(remote.url)
        try:
            if not last.announced:
                raise EvlogError(
                    f"nothing has been sent to {remote.name}; run `evlog sync` once yourself"
                )
            if result.project is None:
                missed = machines.exchange(space.log, remote, known, result, bar)
            else:
                team.exchange(space.log, remote, known, result, result.project, own)
            if remote.unsigned:
                result.note(
                    f"Your git signs commits, but could not sign this one ({remote.unsigned}). "
                    "It was pushed without a signature."
                )
            last.synced, last.error = clock.now(), ""
        except EvlogError as error:
            last.error = str(error)
            if isinstance(error, WrongRemoteError) and not isinstance(error, WrongKeyError):
                last.announced = False
            raise
        finally:
            disk.inherit_owner(remote.folder)  # Git made the files in it.
            with suppress(OSError):  # A full disk must not hide the failure that it caused.
                state.save(space.home, known)
    return missed
