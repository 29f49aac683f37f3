"""What a prompt is: small talk, the client speaking in the user's seat, or real words."""

import re

from evlog.eventlog.redact import strip_spans

_SMALL_TALK = frozenset(
    """a again ahead all alright an and are awesome bye can carry commit continue cool do does done
    evening fine for go going good got great hello help hey hi how i is it just keep later let lets
    lgtm looks ll me morning much next nice no nope now of ok okay on perfect ping please proceed
    push re retry right run s see so sounds start stop sure test tests thank thanks that the them
    there this thx to try up us very wait we what work works y yeah yep yes you""".split()  # noqa: SIM905
)
DISTILLER = "[evlog distiller]"  # Opens every prompt that evlog itself sends to a model.
_CLIENT = (
    *("<task-notification", "<local-command", "<bash-", "<teammate-message", "<user-prompt-submit"),
    *("[Request interrupted", "Caveat: The messages below", "Operation stopped by hook"),
    "Stop hook feedback",
)
_WRAPPERS = ("system-reminder", "ide_selection", "ide_opened_file", "ide_diagnostics")


def is_from_client(text: str) -> bool:
    """Say whether the text is a notification or an echo that nobody typed."""
    return text.lstrip().startswith(_CLIENT)


def typed(text: str) -> str:
    """Return a prompt without what the client wrapped around it."""
    if "<" in text:
        for tag in _WRAPPERS:
            text = strip_spans(text, f"<{tag}>", f"</{tag}>")
    return text.strip()


def is_trivial(text: str) -> bool:
    """Say whether the prompt names no subject of its own: a greeting, assent or a bare command."""
    if len(text) > 80:
        return False
    if text.startswith("/") and len(text.split()) == 1:
        return True
    return all(word in _SMALL_TALK or word.isdigit() for word in re.findall(r"\w+", text.lower()))
