"""The adapter for Claude Code."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from evlog.eventlog import disk
from evlog.eventlog.home import Home
from evlog.eventlog.project import Place, locate
from evlog.hooks.clients import wire
from evlog.hooks.clients.claude_code import paths
from evlog.hooks.clients.interface import Client, History, Hook, Live, Probe, Setup, SummaryFile

if TYPE_CHECKING:
    from evlog.hooks.clients.changes import Changes
    from evlog.hooks.clients.finding import Finding
    from evlog.hooks.clients.model import Model
    from evlog.hooks.clients.notes import NotesFolder


class ClaudeCode(Client):
    """Each method imports the module that does its work, so a hook loads only what it uses."""

    name = "claude-code"
    title = "Claude Code"
    summary_files = (
        SummaryFile("CLAUDE.md", hides=("AGENTS.md",)),
        SummaryFile(os.path.join(".claude", "rules", "evlog.md")),
    )
    own_commands = ("/evlog:",)

    def recognises(self, payload: wire.Object) -> bool:
        session = os.environ.get("CLAUDE_CODE_SESSION_ID")
        if session and session == payload.get("session_id"):
            return True
        return wire.text(payload, "transcript_path").startswith(paths.projects() + os.sep)

    def read(self, payload: wire.Object, home: Home) -> Hook | None:
        from evlog.hooks.clients.claude_code import payloads

        return payloads.read(payload, self.launch_folder())

    def render(self, hook: Hook, text: str, notice: str) -> str:
        from evlog.hooks.clients.claude_code import payloads

        return payloads.render(hook, text, notice)

    def loaded(self, place: Place, cwd: str) -> str:
        from evlog.hooks.clients.claude_code import instructions

        launch = self.launch_folder() or cwd
        began = locate(launch)
        # What was loaded at the launch stays after a `cd`, but a worktree has its own instructions.
        if place.git and began.git == place.git and began.root != place.root:
            return instructions.loaded(place, cwd)
        return instructions.loaded(began, launch)

    def has_hooks(self, cwd: str) -> bool:
        from evlog.hooks.clients.commands import MARKER

        files = (paths.user_settings(), paths.project_settings(locate(cwd)))
        contents = (disk.read(path) or b"" for path in files)
        return any(MARKER.encode() in data.replace(b"\0", b"") for data in contents)  # Or UTF-16.

    def in_shell(self) -> bool:
        return bool(os.environ.get("CLAUDECODE"))

    def launch_folder(self) -> str:
        return os.environ.get("CLAUDE_PROJECT_DIR", "")

    def find_history(self, path: str = "") -> list[str]:
        from evlog.hooks.clients.claude_code import folders

        return folders.transcripts(path or paths.projects())

    def session_files(self, transcript: str) -> list[str]:
        subagents = os.path.join(transcript.removesuffix(".jsonl"), "subagents")
        names = [name for name in disk.names(subagents) if name.endswith(".jsonl")]
        return [transcript, *(os.path.join(subagents, name) for name in names)]

    def history(self, path: str, live: Live | None = None) -> History:
        from evlog.hooks.clients.claude_code.history import Transcript

        return Transcript(path, live)

    def worked_in(self) -> list[str]:
        from evlog.hooks.clients.claude_code import folders

        return folders.worked_in()

    def notes(self, place: Place) -> "NotesFolder | None":
        from evlog.hooks.clients.claude_code import auto_memory

        return auto_memory.of_project(place)

    def find_notes(self, path: str = "") -> "list[NotesFolder]":
        from evlog.hooks.clients.claude_code import auto_memory

        return auto_memory.find(path)

    def model(self) -> "Model":
        from evlog.hooks.clients.claude_code.model import ClaudeModel

        return ClaudeModel()

    def is_present(self) -> bool:
        import shutil

        return bool(shutil.which("claude")) or os.path.isdir(paths.folder())

    def install(self, setup: Setup, changes: "Changes") -> list[str]:
        from evlog.hooks.clients.claude_code import install

        return install.install(setup, changes)

    def uninstall(self, setup: Setup, changes: "Changes") -> None:
        from evlog.hooks.clients.claude_code import install

        install.uninstall(setup, changes)

    def is_installed(self, place: Place) -> bool:
        from evlog.hooks.clients.claude_code import checks

        return self.has_hooks(place.root) or bool(checks.enabled_plugin(place))

    def check(self, home: Home, place: Place) -> Iterator[tuple[str, "Finding"]]:
        from evlog.hooks.clients.claude_code import checks

        yield "registration", checks.registration(home, place)
        yield "client", checks.version()

    def probe(self, home: Home, place: Place, prompt: str, cwd: str) -> Probe | None:
        from evlog.hooks.clients.claude_code import checks

        return checks.probe(home, place, prompt, cwd)


CLIENT = ClaudeCode()
