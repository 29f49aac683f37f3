"""The contents of ``config.toml``. Every setting has a default, so the file is optional."""

from typing import Literal

from msgspec import Struct, field


class Pause(Struct, frozen=True):
    """A span in which nothing is captured. It is kept, so that no import fills it in later."""

    since: int
    until: int = 0  # 0 while it lasts.
    project: str = ""  # Empty for every project.


class DistillSettings(Struct, frozen=True):
    """When and how a model is asked to distil sessions."""

    enabled: bool = False
    model: str = "haiku"
    command: tuple[str, ...] = ()  # Replaces `claude -p`: the prompt on stdin, JSON on stdout.
    client: str = ""  # The coding agent whose model is asked. Empty for the first that is found.
    daily_calls: int = 20
    daily_kilobytes: int = 800
    turns: int = 10  # Undistilled turns after which Stop starts a run.
    timeout: int = 180
    use_api_key: bool = False


class SyncSettings(Struct, frozen=True):
    """The git remotes that records are exchanged with."""

    remote: str = ""
    auto: bool = False
    teams: dict[str, str] = {}  # Project to team remote.


class Settings(Struct, frozen=True):
    """Everything a user can set."""

    author: str = ""
    vault: str = ""
    hooks: Literal["command", "resident"] = "command"
    ask_for_notes: Literal["interactive", "always", "never"] = "interactive"
    show_recalls: bool = True  # Show the user one line when the agent is told something.
    auto_memory: bool = True  # Take in the notes that a client keeps for itself.
    redact: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    pauses: tuple[Pause, ...] = ()
    distill: DistillSettings = field(default_factory=DistillSettings)
    sync: SyncSettings = field(default_factory=SyncSettings)
