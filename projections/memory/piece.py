"""A piece of work: what it was for, what came of it, and what is left.

A session's summary holds its pieces, and the handoff, the standup and the periodic notes read no
turns. Pieces of several sessions are joined when they are told.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from evlog.eventlog import clock

TRUNKS = ("", "main", "master", "trunk", "develop", "dev")  # Branches that name no piece of work.
OBJECTS = r"(?i)\b(?:no|not|never|instead|without)\b|n['’]t\b"  # Makes a question an objection.
# A step that only checks the others.
CHECKS = (
    r"(?i)(?:run|check|verify)\b.*\b(?:test|lint|build|check|compil|fmt|ci\b|works\b|fix\b|changes)"
    r"|lint\b|format and\b"
)
_FILE = r"[\w./-]*\w\.\w+"
_RESUMED_WITHIN = 7 * clock.DAY
_COMMON = frozenset(
    """about after again also before change check code could file from have into just like look make
    more need only please should some test that them then there they this update what when where
    which with would your""".split()  # noqa: SIM905
)


class Point(msgspec.Struct, frozen=True, omit_defaults=True):
    """One line about a piece of work. ``id`` is the memory that it is taken from."""

    id: str
    text: str
    ref: str = ""  # A commit's hash.
    asked: str = ""  # The request that it came of. A change may have only this, and no text.
    size: int = 0  # The files that it changed.


class Stint(msgspec.Struct, frozen=True, array_like=True):
    """One day's part of a piece of work. ``start`` and ``end`` are the times of its turns."""

    session: str
    day: str
    start: int
    end: int
    turns: int
    done: tuple[Point, ...]  # Its commits, and the main changes since the last of them.


class Left(msgspec.Struct, frozen=True, omit_defaults=True):
    """The evidence that a piece of work is unfinished."""

    unanswered: str = ""  # The last request, if its turn was cut off,
    last_words: str = ""  # and what the agent had last said in that turn.
    reason: str = ""  # Why it was cut off, if the client said: interrupted, limit or error.
    failing: tuple[Point, ...] = ()  # The checks that failed when last run.
    todos: tuple[Point, ...] = ()
    remaining: tuple[Point, ...] = ()  # What the agent said remains.

    def __bool__(self) -> bool:
        return bool(self.unanswered or self.failing or self.todos or self.remaining)


class Piece(msgspec.Struct, frozen=True, omit_defaults=True):
    """The turns that served one goal. Its lists are oldest first."""

    goal: Point  # The request in the user's words, or the plan that the user approved.
    title: str
    sessions: tuple[str, ...]
    last_turn: str  # The id of its last turn that was no aside.
    stints: tuple[Stint, ...]
    offset: int = 0
    branch: str = ""
    cwd: str = ""
    client: str = ""
    latest: Point | None = None  # The title of its last session's part, if that says enough.
    is_named: bool = False  # Its title is that of a plan, a pull request or its session.
    resumes: bool = False  # Its first request only says to go on, or refers to earlier work.
    is_aside: bool = False  # It is only questions, which changed and found nothing.
    corrections: tuple[Point, ...] = ()
    redone: tuple[str, ...] = ()  # The turns whose change was objected to and changed again.
    found: tuple[Point, ...] = ()  # What the agent reported after the last change.
    is_found_dated: bool = False  # A small change has followed those points.
    question: str = ""  # What the agent asked last, and the user has not answered.
    left: Left = Left()
    checks_pass: bool = False  # Its last turn ran the checks, and says that they pass.
    files: tuple[str, ...] = ()  # The most recently edited first.
    uncommitted: tuple[str, ...] = ()  # Those of them that no known commit followed.
    is_checked: bool = False  # Git was asked which they are. It is never stored.
    is_overtaken: bool = False  # Git shows that they were committed or discarded without the agent.

    @property
    def time(self) -> int:
        """The time of its last turn."""
        return self.stints[-1].end

    @property
    def name(self) -> str:
        """Its title for those who did not see the session: its branch, if nobody named it."""
        words = re.findall(r"[^\W_]+", self.branch.rpartition("/")[2])
        is_its_own = self.is_named and not self.sessions[1:]  # Else it may name only a part.
        if is_its_own or self.branch in TRUNKS or len(words) < 2:
            return self.title
        return " ".join(words).capitalize()

    @property
    def done(self) -> list[Point]:
        """What came of it."""
        return [point for stint in self.stints for point in stint.done]

    @property
    def has_changes(self) -> bool:
        """Whether it edited or committed anything."""
        return bool(self.files or self.done)

    @property
    def is_unfinished(self) -> bool:
        """Whether something is known to be left, if only to commit it."""
        return bool(self.left or (self.is_checked and self.uncommitted))


@lru_cache(512)  # Joining compares each piece's goal with what every earlier one left.
def words(text: str) -> frozenset[str]:
    """Return the starts of the words that say what a text is about."""
    found = re.findall(r"[^\W_]{4,}", text.lower())
    return frozenset(w[:5].removesuffix("s") for w in found if w.removesuffix("s") not in _COMMON)


def touches(text: str, point: Point) -> bool:
    """Say whether a text has half of a point's words, and so may have settled it."""
    return 2 * len(words(point.text) & words(text)) >= len(words(point.text))


def encode(pieces: list[Piece]) -> bytes:
    """Return the form in which a summary holds its pieces."""
    return msgspec.msgpack.encode(pieces)


def decode(data: bytes) -> list[Piece]:
    """Return the pieces that ``encode`` stored."""
    return msgspec.msgpack.decode(data, type=list[Piece]) if data else []


def outcomes(piece: Piece, done: Iterable[Point]) -> list[Point]:
    """Return the points that can be told without their requests, or else one that names files."""
    done = list(done)
    told = list({point.text: point for point in done if point.text}.values())
    if told or not done:
        return told
    return [Point(done[0].id, f"Changed {names(piece.files)}")]


def names(paths: Sequence[str]) -> str:
    """Name the first few files, and count the rest."""
    first = ", ".join(f"`{path.rpartition('/')[2]}`" for path in paths[:3])
    return f"{first} and {len(paths) - 3} more" if paths[3:] else first


def joined(pieces: Iterable[Piece]) -> list[Piece]:
    """Return the pieces, newest first, each joined with those that it carries on."""
    whole: list[Piece] = []
    for piece in sorted(pieces, key=lambda piece: (piece.time, piece.goal.id)):
        same_branch = (earlier for earlier in whole if earlier.branch == piece.branch)
        earlier = next((e for e in same_branch if _carries_on(piece, e)), None)
        if earlier is None and whole and _is_given_branch(piece, whole[0]):
            earlier = whole[0]
        if earlier:
            whole.remove(earlier)
        whole.insert(0, _join(earlier, piece) if earlier else piece)
    return whole


def _carries_on(piece: Piece, earlier: Piece) -> bool:
    if piece.branch not in TRUNKS:
        return True
    if earlier.is_aside or not (piece.resumes or earlier.left):
        return False
    if piece.time - earlier.time > _RESUMED_WITHIN:
        return False
    shares_files = not set(piece.files).isdisjoint(earlier.files)
    if piece.resumes:
        return shares_files or bool(earlier.left) or not (piece.files and earlier.files)
    items = earlier.left.todos + earlier.left.remaining
    return shares_files or any(_takes_up(piece, item) for item in items)


def _takes_up(later: Piece, item: Point) -> bool:
    """Say whether a piece was asked to do an item, or did the like in the file that it names."""
    named = tuple(f"/{name}" for name in re.findall(_FILE, item.text))
    if any(f"/{path}".endswith(named) for path in later.files):
        told = " ".join(point.text for point in (later.goal, *later.done))
        if words(re.sub(_FILE, "", item.text)) & words(told):
            return True
    return bool(words(item.text)) and touches(later.goal.text, item)


def _rest(left: Left, later: Piece) -> Left:
    """Return what is left apart from the items that a later piece took up.

    Checks, such as "run the tests", go with the last of the items that they were for.
    """

    def others(points: tuple[Point, ...]) -> tuple[Point, ...]:
        rest = tuple(point for point in points if not _takes_up(later, point))
        return () if rest != points and all(re.match(CHECKS, p.text) for p in rest) else rest

    return replace(left, todos=others(left.todos), remaining=others(left.remaining))


def _is_given_branch(piece: Piece, last: Piece) -> bool:
    """Say whether a branch's first piece goes on with what was just begun on the trunk."""
    moved = last.branch in TRUNKS and piece.branch not in TRUNKS and last.cwd == piece.cwd
    return moved and not set(piece.files).isdisjoint(last.uncommitted)


def _join(earlier: Piece, later: Piece) -> Piece:
    sessions = tuple(dict.fromkeys(earlier.sessions + later.sessions))
    if later.checks_pass:
        earlier = replace(earlier, left=replace(earlier.left, failing=()))
    if later.is_aside:
        return replace(earlier, sessions=sessions) if not earlier.is_aside else later
    if earlier.is_aside:
        return later
    # Later changes may have finished all that was left, unless they were for one item of it,
    # or a small job in other files.
    left = later.left if later.has_changes or later.left else earlier.left
    if left.unanswered and not (later.done or left.todos or left.remaining):  # It has only begun.
        left = replace(left, todos=earlier.left.todos, remaining=earlier.left.remaining)
        left = replace(left, failing=left.failing or earlier.left.failing)
    others = _rest(earlier.left, later)
    is_beside = not (later.resumes or later.files[2:] or set(later.files) & set(earlier.files))
    if not left and (others != earlier.left or (later.files and is_beside)):
        left = Left(todos=others.todos, remaining=others.remaining)
    settled = set(later.files) if later.uncommitted or not later.done else set(earlier.files)
    # Work on a branch may begin with a chore or a review, and get to its aim later.
    is_larger = len(later.files) > 2 * len(earlier.files) and not later.resumes
    names_it = later.is_named and 2 * len(later.files) >= len(earlier.files)
    main = later if not earlier.is_named and (names_it or is_larger) else earlier
    found = later.found
    if earlier.found[1:] and not found and sum(stint.turns for stint in later.stints) == 1:
        # A review's points are often taken up one in each session, by quoting it.
        rest = tuple(point for point in earlier.found if not touches(later.goal.text, point))
        found = rest if len(rest) < len(earlier.found) else ()
    stands_alone = len(words(later.title)) > 2 and not later.resumes
    return replace(
        later,
        found=found,
        is_found_dated=not later.found,
        goal=main.goal,
        latest=later.latest or (Point(later.goal.id, later.title) if stands_alone else None),
        title=main.title,
        is_named=main.is_named,
        sessions=sessions,
        resumes=earlier.resumes,
        corrections=earlier.corrections + later.corrections,
        redone=earlier.redone + later.redone,
        stints=earlier.stints + later.stints,
        left=left,
        files=tuple(dict.fromkeys(later.files + earlier.files)),
        uncommitted=later.uncommitted + tuple(f for f in earlier.uncommitted if f not in settled),
    )
