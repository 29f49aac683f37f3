"""The generated zone of a file: what lies between evlog's markers. All else is the user's."""

from evlog.eventlog.redact import END, START


def split(text: str) -> tuple[str, str | None, str]:
    """Return the text before the zone, the zone (None if there is none), and the text after.

    Only markers on lines of their own count, and an end takes the nearest start before it, so
    neither a mention of a marker nor a stray one ever makes the user's text part of the zone.
    """
    if START not in text:
        return text, None, ""
    position, start, inside, fenced = 0, -1, 0, False
    for line in text.splitlines(keepends=True):
        word = line.strip().lstrip("\ufeff")
        if word.startswith("```") and start < 0:
            fenced = not fenced and "```" in text[position + len(line) :]
        elif word == START and not fenced:
            start, inside = position + line.index(START), position + len(line)
        elif word.startswith(END) and start >= 0:
            end = position + line.index(END)
            return text[:start], text[inside:end], text[end + len(END) :]
        position += len(line)
    return text, None, ""


def join(before: str, zone: str | None, after: str) -> str:
    """Return the file whose parts these are."""
    if zone is None:
        return before + after
    if before.lstrip("\ufeff") and not before.endswith("\n"):
        before += "\n"
    return f"{before}{START}\n{zone}{END}{after}"
