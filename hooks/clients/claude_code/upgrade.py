"""The keys under which an earlier release stored what a transcript holds."""

from msgspec.structs import replace

from evlog.hooks.capture.happenings import Happening, text_key


class FormerKeys:
    """In that release, a built-in command or a timer began no turn of its own."""

    turn = ""  # The last turn that any other prompt began.

    def added(self, happening: Happening, kind: str, text: str, turn: str) -> Happening:
        """Return a reply or a mid-turn message of ``turn`` with its former key, if it had one."""
        if turn == self.turn:
            return happening
        where = replace(happening.where, turn=self.turn)
        return replace(happening, former_key=text_key(kind, where, text))
