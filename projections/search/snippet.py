"""A memory on one line: its first line, then the passage that best matches a query."""

from bisect import bisect_left, bisect_right
from itertools import accumulate

from evlog.projections.memory.model import Memory
from evlog.projections.search.terms import terms
from evlog.projections.search.topic import abridge, is_telling
from evlog.projections.text.lines import cut, prose

_GAP = " … "
_READ = 12_000
_UNSPACED_RUN = 12  # Characters; text without spaces is stepped through in pieces this long.


def tell(memory: Memory, query_text: str, limit_bytes: int) -> str:
    """Return a memory's snippet. Of a turn it is mostly the reply, where the news is."""
    if memory.source in ("compaction", "plan") and not memory.revisions:
        body = memory.text.partition("\n")[2]
        return snippet(f"{memory.title}\n{prose(body, _READ)}", query_text, limit_bytes)
    if memory.source == "failure" and memory.outcome and not memory.revisions:
        return cut(f"{cut(memory.title, limit_bytes // 2)}. {memory.outcome}", limit_bytes)
    asked, _, reply = memory.text.partition("\n\nClaude: ")
    if memory.source != "turn" or not reply or limit_bytes < 60:
        return snippet(memory.text, query_text, limit_bytes)
    reply = prose(reply.partition("\n\nRan: ")[0], _READ)
    head = snippet(asked, query_text, max(limit_bytes // 3, limit_bytes - _size(reply) - 9))
    room = limit_bytes - _size(head := f"{head} Claude: ")
    if _size(reply) <= room:
        return head + reply
    pieces = _pieces(reply)
    start = _best_start(pieces, 0, _wanted(query_text, head), room - 8)
    return head + cut("… " * bool(start) + "".join(pieces[start : start + room]), room)


def snippet(text: str, query_text: str, limit_bytes: int) -> str:
    """Return at most `limit_bytes` of UTF-8 without a line break. It is not neutralised."""
    text = text[:_READ].encode(errors="replace").decode().strip()
    whole = " ".join(text.split())
    if _size(whole) <= limit_bytes:
        return whole
    if limit_bytes < 4:
        return ""
    head = cut(text.partition("\n")[0], max(4, limit_bytes * 2 // 5))
    room = limit_bytes - _size(head + _GAP)
    pieces = _pieces(text)
    wanted = _wanted(query_text, head)
    skipped = len(_pieces(head.removesuffix("…")))
    start = _best_start(pieces, skipped, wanted, room - 3) if room > 20 else skipped
    if start == skipped:
        return cut(whole, limit_bytes)
    return head.removesuffix("…") + _GAP + cut("".join(pieces[start : start + room]), room)


def _wanted(query_text: str, head: str) -> dict[str, float]:
    """The query's terms by their worth. What the line's head shows need not be shown again."""
    shown = set(terms(head))
    return {
        term: (1.0 if is_telling(term) else 0.3) * (0.3 if term in shown else 1.0)
        for term in terms(abridge(query_text))
    }


def _size(text: str) -> int:
    return len(text.encode())


def _pieces(text: str) -> list[str]:
    """Words, each with the space or line break that ends it."""
    pieces = []
    for line in text.splitlines():
        for word in line.split():
            if word.isascii() or len(word) < 2 * _UNSPACED_RUN:
                pieces.append(word + " ")
            else:
                pieces += [word[i : i + _UNSPACED_RUN] for i in range(0, len(word), _UNSPACED_RUN)]
                pieces[-1] += " "
        if pieces:
            pieces[-1] = pieces[-1].rstrip() + "\n"
    return pieces


def _best_start(pieces: list[str], first: int, wanted: dict[str, float], room: int) -> int:
    """Where the window with the most of the wanted terms begins, at a sentence if it can."""
    offsets = [0, *accumulate(map(len, map(str.encode, pieces)))]
    matches = {piece: wanted.keys() & terms(piece) for piece in set(pieces)}
    held = [matches[piece] for piece in pieces]
    places = [place for place, found in enumerate(held) if found]
    best, best_score = first, 0.0
    for start in range(first, len(pieces)):
        opens = start == first or pieces[start - 1].endswith(("\n", ". ", "? ", "! ", ": "))
        if not opens and not any(held[start + 2 : start + 3]) and not held[start]:
            continue
        end = bisect_right(offsets, offsets[start] + room) - 1
        inside = places[bisect_left(places, start) : bisect_left(places, end)]
        score = sum(wanted[term] for term in sorted({t for place in inside for t in held[place]}))
        if (score := score * (1.25 if opens else 1.0)) > best_score:
            best, best_score = start, score
    return best
