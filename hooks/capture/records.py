"""From happenings to records. Hooks and histories of every client come through here."""

import os
import re
from functools import cache

from msgspec.structs import replace

from evlog.eventlog import clock, events
from evlog.eventlog.project import Place, is_within, locate
from evlog.eventlog.record import BASE, FIRST_CLIENT, Record, Trust, make_id
from evlog.eventlog.recorder import Recorder
from evlog.hooks.capture import shell
from evlog.hooks.capture.happenings import Happening, Where, fingerprint, text_key
from evlog.projections.text import echoes

_WORD = r"[^\s'\"=<>|;&]+"
_LONG_SESSION = 7 * clock.DAY


@cache
def _in_removed_worktree(place: Place, branch: str) -> Place:
    from evlog.eventlog.git import worktrees  # No hook needs it.

    root = worktrees.repository_of(place.root, branch)
    return replace(place, project=locate(root).project, former=place.project) if root else place


class Capture:
    """Makes one client's records. ``live`` says that things are reported as they happen."""

    def __init__(self, recorder: Recorder, client: str, *, live: bool) -> None:
        self.recorder, self.client, self.live = recorder, client, live
        self._places: dict[tuple[str, str], Place] = {}
        self._places_of_files: dict[tuple[Place, str], Place] = {}

    def place(self, where: Where) -> Place:
        """Return the project and work tree in which something happened."""
        folders = (where.cwd or where.launch or os.getcwd(), where.launch)
        if folders not in self._places:
            self._places[folders] = locate(*folders)
        place = self._places[folders]
        if where.remote and not place.git and not os.path.isdir(place.root):
            # The folder is gone, as when a worktree was removed.
            place = replace(place, project=where.remote, former=place.project)
        elif not (self.live or place.git):
            place = _in_removed_worktree(place, where.branch)
        return place if self.live else replace(place, branch=where.branch)

    def place_of(self, happening: Happening) -> Place:
        """Return a happening's place. A file may belong to another repository than its session.

        That is so in a folder of repositories, and for an edit in a workspace of several.
        """
        what, place = happening.what, self.place(happening.where)
        if not isinstance(what, events.ToolUsed) or not what.path:
            return place
        if place.git and (what.kind != "edit" or is_within(what.path, place.root)):
            return place
        folder = os.path.dirname(what.path)
        if (place, folder) not in self._places_of_files:
            found = locate(folder) if place.git else place.of_file(what.path)
            # An agent keeps its plans and notes among its settings, which many keep in git.
            is_settings = what.path.startswith(os.path.expanduser(os.path.join("~", ".")))
            is_other = found.git and found.project != place.project and not is_settings
            self._places_of_files[place, folder] = found if is_other else place
        return self._places_of_files[place, folder]

    def record(self, happening: Happening, fallback_key: str = "") -> Record | None:
        """Return the record, or None if the user has paused capture or excluded its path."""
        what, where = happening.what, happening.where
        place, time = self.place_of(happening), where.time or clock.now()
        if not self.admits(place, time, where.cwd, *self._paths(what)):
            return None
        is_summary = isinstance(what, events.CompactionFinished)
        if is_summary and self.recorder.was_paused(place.project, time - _LONG_SESSION, time):
            return None  # It may retell what was said then.
        began = self.place(where)
        if began.project != place.project and not self.admits(began, time):
            return None
        event = self._event(happening, place, time)
        return self.recorder.record(
            event,
            project=place.project,
            session=where.session,
            trust=_trust(event) if self.recorder.namespace == BASE else "agent",
            key=self._qualified(_key(happening, place) or fallback_key),
            time=time,
            client=self.client,
        )

    def admits(self, place: Place, time: int, *paths: str) -> bool:
        """Say whether work may be captured. A pause under a project's former key holds too."""
        if place.former and not self.recorder.admits(place.former, time):
            return False
        return self.recorder.admits(place.project, time, *paths)

    def id_of(self, key: str) -> str:
        """Return the id of the record that has this key."""
        return make_id(self._qualified(key))

    def _paths(self, what: events.Event | shell.ShellRun) -> list[str]:
        if isinstance(what, events.ToolUsed):
            return [what.path]
        if isinstance(what, shell.ShellRun) and self.recorder.settings.exclude:
            return re.findall(_WORD, what.command[:2000])
        if isinstance(what, events.CompactionFinished) and self.recorder.settings.exclude:
            return paths_in(what.text)
        return []

    def _event(self, happening: Happening, place: Place, time: int) -> events.Event:
        what, where = happening.what, happening.where
        event: events.Event
        if isinstance(what, shell.ShellRun):
            run = replace(what, cwd=what.cwd or where.cwd)
            event = shell.event_of(run, place, time, self.recorder.redact, live=self.live)
            if event.commits and self.recorder.settings.exclude:
                commits = (
                    replace(c, files=tuple(f for f in c.files if self.admits(place, time, f)))
                    for c in event.commits
                )
                event = replace(event, commits=tuple(commits))
        elif isinstance(what, events.ToolUsed) and what.path:
            event = replace(what, path=place.relative(what.path))
        elif isinstance(what, events.TurnsRewound):  # The adapter names them by their keys.
            event = replace(what, prompts=tuple(map(self.id_of, what.prompts)))
        else:
            event = what
        if happening.output and isinstance(what, events.ToolUsed) and what.kind != "edit":
            event = replace(event, echoes=echoes.of_result(happening.output))
        known = {
            "turn": where.turn,
            "subagent": where.subagent,
            "cwd": where.cwd,
            "branch": place.branch,
            "tool": happening.tool,
        }
        fields = event.__struct_fields__
        return replace(event, **{k: v for k, v in known.items() if v and k in fields})

    def _qualified(self, key: str) -> str:
        """Keep clients' keys apart. The first client's are stored already, without its name."""
        return f"{self.client} {key}" if key and self.client != FIRST_CLIENT else key


def paths_in(text: str) -> list[str]:
    """Return the words of a text that may name a file."""
    words = (word.lstrip("`*(").rstrip("`*),.:") for word in re.findall(_WORD, text))
    return [word for word in words if "/" in word or "." in word]


def _key(happening: Happening, place: Place) -> str:
    what, where = happening.what, happening.where
    if happening.key:
        return happening.key
    if happening.call:
        return f"tool {happening.call}"
    match what:
        case events.PromptSubmitted():
            return text_key("prompt", where, what.text)
        case events.ReplyGiven():
            return text_key("reply", where, what.text)
        case events.RemarkMade():
            return text_key("remark", where, what.text)
        case events.CompactionFinished():
            return f"compaction {place.former or place.project} {fingerprint(what.text, 8000)}"
        case events.SessionTitled():
            return f"title {where.session} {what.by_user} {fingerprint(what.text, 400)}"
        case events.TurnStopped() if where.turn:
            return f"stopped {where.turn} {what.reason}"
        case events.TurnsRewound():
            return f"rewound {' '.join(what.prompts)}"
        case events.SubagentStarted() | events.SubagentStopped() if where.subagent:
            return f"{what.TAG} {where.subagent} {where.turn}"
    return ""


def _trust(event: events.Event) -> Trust:
    """Only what the user typed, approved or chose has the user's trust."""
    match event:
        case events.PromptSubmitted() if event.text or event.plan:
            return "user"
        case events.PlanApproved() | events.QuestionsAnswered():
            return "user"
        case events.SessionTitled() if event.by_user:
            return "user"
    return "agent"
