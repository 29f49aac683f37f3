"""A session's turns, cut into pieces of work.

A piece follows the turns that changed something. A question asked on the side does not move it,
and nothing counts as left unless the last changes leave it standing.
"""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise

from evlog.projections.memory import piece
from evlog.projections.memory.model import Memory
from evlog.projections.memory.piece import CHECKS, OBJECTS, TRUNKS, Left, Piece, Point, Stint
from evlog.projections.memory.rules import prompts
from evlog.projections.text import loose_ends, outcomes, scanner, voice
from evlog.projections.text.lines import cut, plain, prose

_RECENT = 3  # What was left so many changes ago, and not mentioned since, is given up.
_LARGEST = 2  # Of the earlier changes, so many are told beside the recent ones.
_SIZEABLE = 3  # Files.
_MOST_FILES = 30
_GOAL_BYTES, _SAID_BYTES, _TITLE_BYTES = 700, 300, 90
_LEAD_IN = re.compile(
    r"(?i)(?:(?:ok(?:ay)?|so|now|hmm+|hey|hi|please|let['’]?s|(?:can|could|would) (?:you|we)"
    r"|I(?:['’]d| would) like (?:you |us )?to|I (?:want|need) (?:you )?to"
    r"|we (?:should|need to))\b[,.!]? *)*"
)
_IN_PASSING = re.compile(r"(?i:by the way|btw|(?:quick )?question)")
_QUESTION = re.compile(
    rf"(?i)(?:{_IN_PASSING.pattern}|what|why|how|where|when|which|who|is|are|does|did"
    r"|do (?:we|you|I)|explain|tell me|remind me)\b"
)
_GO_ON = re.compile(
    r"(?i)\b(?:continue|carry on|go on|keep going|resume|pick up|finish|the rest|remaining"
    r"|left off|next step)\b"
)
_PUSHES_BACK = re.compile(
    r"(?i)(?:(?:ok|hmm+|yes|yeah)\W+)?"
    r"(?:but|no|wait|actually|sorry,? my point|I (?:don['’]t|doubt|meant))\b"
    r"|.{0,80}\b(?:should still|rather|not (?:great|good|ideal|what))\b"
)
_TAKES_BACK = re.compile(r"(?i)\b(?:reverted|undid|rolled back|changed (?:it )?back)\b")
_ONLY_LOOKS = re.compile(r"(?i)/|(?:review|tell|explain|help me understand|give me|show me)\b")
_STATES_AIM = re.compile(
    r"(?i)\b(?:I(?: want|['’]d like| would like)|we (?:should|need|want|have a)|bug|problem|idea)\b"
)
_REFERS_BACK = re.compile(
    r"(?i)\b(?:it|this|that|these|those|them|also|too|same|again|tests?|yes|yeah|yep|your|option)\b"
)


class _TurnResults:
    """A turn, with the memories that came from it."""

    def __init__(self, turn: Memory, results: list[Memory]) -> None:
        self.turn, self.results = turn, results
        self.commits = [m for m in results if m.type == "milestone" and _stands(m)]
        # An agent keeps its plans and notes outside the project.
        self.files = [path for path in turn.files if path[0] not in "/~" and path[1:2] != ":"]
        self.has_changes = bool(self.files or self.commits)
        has_results = self.has_changes or any(m.is_plan or m.is_todo for m in results)
        self.is_aside = not (has_results or _is_under_way(turn)) and only_asks(turn.parts.prompt)


def _is_under_way(turn: Memory) -> bool:
    """Say whether a turn has yet to answer a real question, which the user has not withdrawn."""
    parts = turn.parts
    is_open = parts.cut_off and parts.stopped != "interrupted"
    return is_open and len(piece.words(parts.prompt)) > 3 and not _IN_PASSING.match(parts.prompt)


def only_asks(prompt: str) -> bool:
    """Say whether a prompt is a question or a mere word, and no request for work."""
    return bool(_QUESTION.match(_without_lead_in(prompt))) or not _names_subject(prompt)


def pack(members: Sequence[Memory], name: str = "") -> bytes:
    """Return the pieces of one session's memories. ``name`` is one that somebody gave it."""
    groups: list[list[_TurnResults]] = []
    for exchange in _exchanges(members):
        if not groups or _opens_piece(exchange, groups[-1]):
            groups.append([])
        groups[-1].append(exchange)
    name = name if len(groups) == 1 else ""
    return piece.encode([_piece(group, name) for group in groups])


def _stands(memory: Memory) -> bool:
    return memory.shown and memory.status != "superseded"


def _exchanges(members: Sequence[Memory]) -> list[_TurnResults]:
    turns: list[tuple[Memory, list[Memory]]] = []
    for memory in sorted(members, key=lambda memory: (memory.time, not memory.is_turn)):
        if memory.is_turn and _stands(memory):
            turns.append((memory, []))
        elif turns and not memory.is_turn and not memory.forgotten:
            turns[-1][1].append(memory)
    return [_TurnResults(turn, results) for turn, results in turns]


def _opens_piece(exchange: _TurnResults, before: list[_TurnResults]) -> bool:
    """Say whether a turn leaves the work so far for other work."""
    branch, last_branch = exchange.turn.branch, before[-1].turn.branch
    prompt = exchange.turn.parts.prompt
    if branch and last_branch not in (*TRUNKS, branch):  # From the trunk, work moves to a branch.
        return not _resumes(prompt)
    has_plan = any(memory.is_plan for memory in exchange.results)
    if exchange.is_aside or not (exchange.files or has_plan or exchange.turn.parts.cut_off):
        return False
    changed = {path for earlier in before for path in earlier.files}
    if (changed and branch not in TRUNKS) or not changed.isdisjoint(exchange.files):
        return False
    words = piece.words(prompt[:400])
    if len(words) < 2 or _follows_up(prompt) or prompts.is_correction(prompt):
        return False
    said = " ".join(f"{e.turn.parts.prompt[:400]} {e.turn.outcome}" for e in before[-6:])
    return 3 * len(words & piece.words(said)) < len(words)


def _follows_up(prompt: str) -> bool:
    opening = " ".join(_without_lead_in(prompt[:200]).split()[:6])
    return not _names_subject(prompt) or bool(
        _GO_ON.search(opening) or _REFERS_BACK.search(opening)
    )


def _names_subject(prompt: str) -> bool:
    is_one_word = prompt.isascii() and prompt.isalpha()
    return prompt.startswith("/") or not (is_one_word or prompts.is_trivial(prompt))


def _without_lead_in(prompt: str) -> str:
    """Return a prompt without the polite words that open it."""
    return _LEAD_IN.sub("", prompt, count=1)


def _piece(group: list[_TurnResults], name: str) -> Piece:
    changes = [exchange for exchange in group if exchange.has_changes]
    after = group[group.index(changes[-1]) + 1 :] if changes else group
    first, last = group[0].turn, group[-1].turn
    goal, title = _goal(group)
    found, left = _found(after, with_answer=not changes), _left(group)
    objections = [at for at in range(1, len(group)) if _objects(group, at)]
    corrections, redone = _corrections(group, objections), _redone(group, objections)
    days = groupby(group, lambda exchange: exchange.turn.day)
    files = dict.fromkeys(path for exchange in reversed(changes) for path in exchange.files)
    return Piece(
        goal=goal,
        title=cut(name or title, _TITLE_BYTES),
        is_named=bool(name) or all(goal.id != exchange.turn.id for exchange in group),
        sessions=(first.session,),
        last_turn=_last(group).turn.id,
        stints=tuple(_stint(day, list(own), redone) for day, own in days),
        offset=last.offset,
        branch=next((m.branch for m in (*group[-1].commits, last) if m.branch), ""),
        cwd=last.cwd,
        client=last.client,
        resumes=_resumes(first.parts.prompt) or not first.parts.prompt,
        is_aside=all(exchange.is_aside for exchange in group) and not (left or found[1:]),
        corrections=tuple(c for c in corrections if not goal.text.startswith(c.asked[:60])),
        redone=tuple(sorted(redone)),
        found=found,
        question=loose_ends.question(last.parts.reply) if _last(group) is group[-1] else "",
        left=left,
        checks_pass=bool(last.parts.commands) and loose_ends.says_checks_pass(last.parts.reply),
        files=tuple(files)[:_MOST_FILES],
        uncommitted=_uncommitted(changes)[:_MOST_FILES],
    )


def _resumes(prompt: str) -> bool:
    is_go_on = bool(_GO_ON.search(" ".join(prompt[:100].split()[:6])))
    return is_go_on or (bool(prompt) and not _names_subject(prompt))


def _plans(group: list[_TurnResults]) -> list[Memory]:
    return [m for exchange in group for m in exchange.results if m.is_plan and _stands(m)]


def _goal(group: list[_TurnResults]) -> tuple[Point, str]:
    """Return the goal and a title for it: the last plan, or else the first request."""
    plans = _plans(group)
    if plans:
        title = plans[-1].title.removeprefix("Plan: ")
        return Point(plans[-1].id, f"{title}. {plans[-1].parts.approach}".strip()), title
    # The aim is often stated only after some questions or chores, on the way to a sizeable change.
    sizeable = min(max(len(exchange.files) for exchange in group), _SIZEABLE)
    first = next(at for at, exchange in enumerate(group) if len(exchange.files) >= sizeable)
    turn = max(group[: first + 1], key=_states_aim).turn
    text = request(turn, _GOAL_BYTES)
    opening = "".join(scanner.sentences(_without_lead_in(prose(text, 300)))[:1])
    is_lead_in = text.endswith(":")  # What it introduced was pasted.
    title = (opening.rstrip("?.!: ") or text) + "…" * (is_lead_in and opening[-1:] != "…")
    subjects = [commit.title for exchange in group for commit in exchange.commits]
    if len(subjects) == 1 or (subjects and len(piece.words(title)) < 3):
        return Point(turn.id, text), subjects[0]
    return Point(turn.id, text), title[:1].upper() + title[1:]


def _states_aim(exchange: _TurnResults) -> float:
    """Rate a request by how well it says, taken alone, what the work is for."""
    prompt = exchange.turn.parts.prompt[:400]
    asked = _without_lead_in(prompt)
    words = piece.words(voice.own_words(prompt))
    score = min(len(words), 10) + 4 * bool(_STATES_AIM.search(prompt))
    if _QUESTION.match(asked) or _ONLY_LOOKS.match(asked) or _PUSHES_BACK.match(prompt):
        return score / 3
    return score / 2 if _follows_up(prompt) else score + 2 * exchange.has_changes


def _objects(group: list[_TurnResults], at: int) -> bool:
    """Say whether a turn corrects what the agent has just done or proposed."""
    parts = group[at].turn.parts
    prompt = parts.prompt[:_GOAL_BYTES]
    if prompts.is_correction(prompt) or (group[at].files and _TAKES_BACK.search(parts.reply[:200])):
        return True
    leads_to_change = any(exchange.files for exchange in group[at : at + 2])
    return leads_to_change and bool(_PUSHES_BACK.match(prompt)) and _names_subject(prompt)


def _corrections(group: list[_TurnResults], objections: list[int]) -> tuple[Point, ...]:
    """Return what the user corrected, added during a turn, or chose, with what came of it."""
    points: list[Point] = []
    for at, exchange in enumerate(group):
        name, parts = exchange.turn.id, exchange.turn.parts
        if at in objections and (words := _correction(parts.prompt)):
            result = outcomes.change(parts.reply) if exchange.files else ""
            if not result and _TAKES_BACK.search(parts.reply[:200]):
                result = "reverted"
            points.append(Point(name, result, "", cut(words, _SAID_BYTES), len(exchange.files)))
        asides = (_correction(aside) for aside in parts.asides if not _resumes(aside))
        said = filter(None, asides)
        texts = [text for text in said if not text.endswith("?") or re.search(OBJECTS, text)]
        texts += [f"{question} → {answer}" for question, answer in parts.answers]
        points += [Point(name, "", asked=cut(text, _SAID_BYTES)) for text in texts]
    return tuple({point.asked: point for point in points}.values())[-8:]


def _redone(group: list[_TurnResults], objections: list[int]) -> set[str]:
    """Return the turns whose change the user objected to, and which the next change then redid."""
    changes = [at for at, exchange in enumerate(group) if exchange.files]
    return {
        group[before].turn.id
        for before, after in pairwise(changes)
        if any(before < at <= after for at in objections)
        and 2 * len({*group[before].files} & {*group[after].files}) >= len(group[before].files)
    }


def _correction(text: str) -> str:
    """Return the user's own words, and of a long message only the sentences that correct."""
    text = voice.own_words(text).strip()
    if len(text) <= _SAID_BYTES and text.count("\n") < 3:
        return text
    lines = (line for line in scanner.prose_lines(text) if line[:1].isalpha())  # No list's items.
    return " ".join(
        s for line in lines for s in scanner.sentences(line) if prompts.is_correction(s)
    )


def _stint(day: str, group: list[_TurnResults], redone: set[str]) -> Stint:
    commits = [commit for exchange in group for commit in exchange.commits]
    points = [
        Point(m.id, prose(m.text, 200) if m.revisions else m.title, m.ref, size=len(m.files))
        for m in commits
    ]
    start = commits[-1].time if commits else 0
    edits = [e for e in group if e.files and e.turn.time >= start and e.turn.id not in redone]
    largest = sorted(edits[:-_RECENT], key=lambda exchange: -len(exchange.files))[:_LARGEST]
    for exchange in (each for each in edits if each in largest or each in edits[-_RECENT:]):
        turn, reply = exchange.turn, exchange.turn.parts.reply
        asked = request(turn, _SAID_BYTES) if _says_what(turn.parts.prompt) else ""
        if reply or not turn.parts.cut_off:
            points.append(Point(turn.id, outcomes.change(reply), "", asked, len(exchange.files)))
    end = max(start, group[-1].turn.time)
    return Stint(group[0].turn.session, day, group[0].turn.time, end, len(group), tuple(points))


def _says_what(prompt: str) -> bool:
    return len(prompt) > 30 or bool(prompt and not _resumes(prompt))


def _uncommitted(changes: list[_TurnResults]) -> tuple[str, ...]:
    files: list[str] = []
    for exchange in changes:
        files = exchange.files + files
        for commit in exchange.commits:
            files = [path for path in files if commit.files and path not in commit.files]
    return tuple(dict.fromkeys(files))


def _found(after: list[_TurnResults], *, with_answer: bool) -> tuple[Point, ...]:
    """Return what the agent reported since the last change: a review's points, or its answer."""
    requests = [exchange.turn for exchange in after if not exchange.is_aside]
    for turn in reversed(requests[-_RECENT:]):
        if points := loose_ends.findings(turn.parts.reply):
            return tuple(Point(turn.id, text, asked=request(turn, 100)) for text in points[:6])
    told = [turn for turn in requests if with_answer and turn.outcome]
    return tuple(Point(turn.id, turn.outcome, asked=request(turn, 100)) for turn in told[-1:])


def request(turn: Memory, limit: int, *, with_paste: bool = False) -> str:
    """Return a request. What was pasted into it is a quotation, never the user's words."""
    prompt = turn.parts.prompt[: 4 * max(limit, _GOAL_BYTES)] or turn.title
    own = voice.own_words(prompt).strip()
    if len(own) < len(prompt) - 40 and (with_paste or len(piece.words(own)) < 8):
        quoted = f"“{cut(prompt.replace(own, '', 1), max(limit - len(own), limit // 2) - 10)}”"
        own = f"{own} {quoted}" if prompt.startswith(own) else f"{quoted} {own}"
    return cut(own or prompt, limit)


def _left(group: list[_TurnResults]) -> Left:
    changed = [index for index, exchange in enumerate(group) if exchange.has_changes]
    todos: list[Point] = []
    failing: list[Memory] = []
    remaining: list[Point] = []
    recent = group[changed[-_RECENT] if len(changed) >= _RECENT else 0 :]
    for exchange in recent:
        turn, reply = exchange.turn, exchange.turn.parts.reply
        todos += [Point(m.id, m.title) for m in exchange.results if _is_open_todo(m)]
        if exchange.has_changes:  # Only a test is followed to its next run.
            failing = [memory for memory in failing if "test" in memory.tags]
        failing += filter(_still_fails, exchange.results)
        said = loose_ends.remaining(reply)
        is_all_done = bool(remaining or todos) and loose_ends.says_all_is_done(reply)
        if exchange.is_aside and not remaining:  # An answer's "next steps" are only advice.
            said = [] if changed else [text for text in said if " still " in text]
        if said:
            remaining = [Point(turn.id, text) for text in said[:6]]
        elif (exchange.has_changes or is_all_done) and not turn.parts.cut_off:
            remaining = [point for point in remaining if not _may_have_done(turn, point)]
            if is_all_done:
                todos = []
    if (todos or failing) and loose_ends.says_checks_pass(_last(group).turn.parts.reply):
        # Agents forget to tick their last step, and often rerun a check in another form.
        todos = [todo for todo in todos if not re.match(CHECKS, todo.text)]
        last_run = next((c for e in reversed(recent) for c in e.turn.parts.commands[-1:]), "")
        failing = [m for m in failing if "".join(m.parts.commands)[:60] in last_run]
    listed = {plain(point.text) for point in todos}
    last = _last(group)
    plans = _plans(group)
    if plans and not (changed or todos or loose_ends.says_all_is_done(last.turn.parts.reply)):
        remaining = remaining or [Point(plans[-1].id, "All of the plan: no file is changed yet")]
    is_cut_off = last.turn.parts.cut_off and not (last.is_aside or last.commits)
    return Left(
        unanswered=request(last.turn, _GOAL_BYTES) if is_cut_off else "",
        last_words=prose("".join(last.turn.parts.remarks[-1:]), 200) if is_cut_off else "",
        reason=last.turn.parts.stopped if is_cut_off else "",
        failing=tuple(Point(m.id, _failure(m)) for m in failing[-3:]),
        todos=tuple(todos),
        remaining=tuple(point for point in remaining if plain(point.text) not in listed),
    )


def _last(group: list[_TurnResults]) -> _TurnResults:
    return next((exchange for exchange in reversed(group) if not exchange.is_aside), group[-1])


def _is_open_todo(memory: Memory) -> bool:
    return memory.is_todo and memory.status == "active" and memory.shown


def _still_fails(memory: Memory) -> bool:
    return memory.is_failure and memory.parts.failing and memory.status == "active"


def _failure(memory: Memory) -> str:
    what = re.sub(r"^(?:[\w.-]+/)+", "", memory.title)  # The folders would crowd out the error.
    return f"{what} (`{cut(''.join(memory.parts.commands[:1]), 60)}`)"


def _may_have_done(turn: Memory, point: Point) -> bool:
    prompt, reply = turn.parts.prompt, turn.parts.reply
    if _resumes(prompt) or len(piece.words(prompt)) < 2 or loose_ends.says_all_is_done(reply):
        return True
    return piece.touches(f"{prompt} {reply}", point)
