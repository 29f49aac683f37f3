"""Syncing with every remote that is set. One that fails holds back no other.

Nothing is pushed to a remote until a person has been told what will go there.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial

from evlog.cli.app import configure
from evlog.cli.app.workspace import Workspace
from evlog.cli.commands import console
from evlog.cli.sync import address, machines, shares, state, team
from evlog.cli.sync.attempts import GONE, Report, Watch, WrongRemoteError, unwatched
from evlog.cli.sync.git import Remote
from evlog.eventlog import clock, disk
from evlog.eventlog.errors import EvlogError
from evlog.hooks.reactors import auto_sync
from evlog.hooks.reactors.auto_sync import WAIT
from evlog.hooks.reactors.erasure import carry_out

Exchange = Callable[[Remote, state.State, Report], None]
_PATIENCE = 2 * clock.DAY  # Being offline for a while is no news.


def configured(space: Workspace) -> dict[str | None, str]:
    """Return the URL of each project's team remote, after the user's own, which is under None."""
    settings = space.home.settings.sync
    found: dict[str | None, str] = {None: settings.remote} if settings.remote else {}
    if settings.teams:
        with space.graph() as db:
            found.update(shares.teams(space, db).items())
    return {whose: address.absolute(url, space.home.path) for whose, url in found.items()}


def notice(url: str, project: str | None) -> str:
    """Say what will leave the machine."""
    if project is not None:
        return (
            f"{address.shown(url)} will be given only the memories of {project} that you choose "
            "with `evlog share`: their text, type, tags, file names and date, with your author "
            "name and git identity. Prompts and commands stay here. Memories that others share "
            "there will be recalled here, marked with their author."
        )
    return (
        f"Everything that evlog has recorded, in every project, will be pushed to "
        f"{address.shown(url)}: your prompts, Claude's replies, commands, lines of failed output, "
        "file paths, memories, vault notes and attachments, and your user name. Secrets that "
        "evlog recognised were removed; nothing is encrypted. Use a private repository that only "
        "you can read and write."
    )


def announce(space: Workspace, url: str, project: str | None, *, ask: bool) -> None:
    """Before the first push to a remote, say what will go there, and if ``ask``, ask."""
    if state.load(space.home).of(address.check(url)).announced:
        return
    space.require_user("sync with a new remote")
    console.say(notice(url, project))
    console.confirm("Go ahead?", not ask)
    with space.home.lock("sync", WAIT):
        known = state.load(space.home)
        known.of(url).announced = True
        state.save(space.home, known)


def choose(space: Workspace, url: str, project: str | None, *, ask: bool) -> None:
    """Set the user's own remote or a project's team remote, or with an empty URL unset it."""
    space.require_user("change a remote")
    before = configured(space)
    if url:
        url = address.check(address.absolute(url, space.cwd))
        for user, other in before.items():
            if user != project and address.same(url, other):
                use = f"the team remote of {user}" if user else "your own remote"
                raise EvlogError(f"{address.shown(url)} is already {use}; give another repository")
        announce(space, url, project, ask=ask)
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
    watch: Watch = unwatched,
) -> list[tuple[Report, EvlogError | None]]:
    """Sync with the remotes of ``only``, or with all. Return what each did, and how it failed."""
    space.refresh()  # Edits in the vault and spooled records go with this sync.
    start, results = space.log.head(), []
    for project, url in configured(space).items():
        if only is not None and project not in only:
            continue
        report, failure = Report(address.shown(url), project), None
        try:
            remote = Remote(url, state.copy_folder(space.home, url), attended=attended)
            while _once(space, remote, report, watch):
                carry_out(space.log)
        except EvlogError as error:
            failure = error
        results.append((report, failure))
    if space.log.head() != start or any(report.notes for report, _ in results):
        with watch("Replaying") as progress:
            space.refresh(progress)
    return results


def sync_unseen(space: Workspace) -> None:
    """Sync for the worker. What a person would have read is kept where they will come upon it."""
    home, urls = space.home, configured(space)
    results = sync(space, urls)
    with home.lock("sync", WAIT):
        known, stuck = state.load(home), False
        for report, failure in results:
            standing = known.of(urls[report.project])
            stuck |= bool(failure) and clock.now() - standing.synced > _PATIENCE
            for message in filter(None, [*report.notes, str(failure or "")]):
                if message.startswith(GONE):
                    standing.reminder = message
                else:
                    home.report("sync", message)
        state.save(home, known)
        if stuck or any(standing.reminder for standing in known.remotes.values()):
            disk.write(auto_sync.attention(home), b"")
        else:
            disk.remove(auto_sync.attention(home))


def reminders(space: Workspace) -> list[str]:
    """Return, once, what automatic syncs have kept for a person to read."""
    with space.home.lock("sync", WAIT):
        known = state.load(space.home)
        found = [standing.reminder for standing in known.remotes.values() if standing.reminder]
        for standing in known.remotes.values():
            standing.reminder = ""
        if found:
            state.save(space.home, known)
        disk.remove(auto_sync.attention(space.home))
    return found


def _once(space: Workspace, remote: Remote, report: Report, watch: Watch) -> bool:
    """Exchange under the lock. Return whether a purge has to be carried out before going on."""
    log = space.log
    exchange: Exchange = partial(machines.exchange, log, watch=watch)
    if report.project is not None:
        with space.graph() as db:
            exchange = partial(team.exchange, log, project=report.project, own=shares.own(db))
    with space.home.lock("sync", WAIT):
        known = state.load(space.home)
        standing = known.of(remote.url)
        try:
            if not standing.announced:
                raise EvlogError(
                    f"nothing has been sent to {remote.name}; run `evlog sync` once yourself"
                )
            exchange(remote, known, report)
            standing.synced, standing.error = clock.now(), ""
        except EvlogError as error:
            standing.error = str(error)
            standing.announced &= not isinstance(error, WrongRemoteError)
            raise
        finally:
            with suppress(OSError):  # A full disk must not hide the failure that it caused.
                state.save(space.home, known)
    return log.purge_due()
