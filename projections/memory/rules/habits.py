"""What the user asks for after the agent has done some work. What recurs is a habit.

Two requests are the same if they are about the same chore, such as tests or the changelog, or else
if they have the same words. Only English is read. Nothing is taken that cannot be undone.
"""

import re
from collections.abc import Iterator, Sequence

from evlog.eventlog.record import make_id
from evlog.projections.memory.model import Memory, Recurrence, Standing
from evlog.projections.memory.rules.turns import Turn
from evlog.projections.text import scanner, voice

SESSIONS = 3  # A request is a habit once so many sessions have had it.
_READ = 400  # Characters. The middle of a longer message is new work, or a paste.
_OPENING = 20  # Characters. A request that starts within them is the message's main one.
_MOST_WORDS = 18
_MOST_QUOTED = 110  # Bytes of the user's words in one habit.

_CLAUSE_END = re.compile(r"[,;:] | (?:[-–—]|and|but|then|so|since|because) ")
_FILLER = re.compile(
    r"(?i)(?:[^\w`\"]|(?:ok|okay|yes|yeah|yep|no(?! \w)|great|good|nice|thanks|hmm|oh|now|also"
    r"|and|but|then|so|please|pls|finally|just)\b)*"
)
_ASKING = (
    r"(?:(?:can|could|would|will|should) (?:you|we)|let['’]?s"
    r"|(?:you|we) (?:should|need to)|you forgot to"
    r"|(?:make sure|remember|don['’]t forget) (?:to|you)"
    r"|i(?:['’]d like| want)(?: you)? to"
    r"|(?:i wonder|wondering) if (?:we|you) (?:should|could|can)) "
)
# Before anything but a chore that the user wants done, these words begin a complaint.
_REMINDING = re.compile(
    r"(?:(?:did|have) you|you didn['’]?t|(?P<forgot>(?:you forgot|don['’]?t forget)(?! to))) "
)
_ADVERBS = r"(?:(?:please|also|just|now|first|maybe|always|still|easily|quickly|double) )*"
_VERBS = frozenset(
    """add address adjust analyse analyze annotate answer ask audit avoid be benchmark build bump
    capture check commit compare compile confirm count create describe document double-check draft
    explain extend extract fix follow format generate highlight include install keep label launch
    link lint list log make mark measure mention note open prefer preview print profile proofread
    put read rebuild recheck record refactor reformat refresh regenerate reinstall relaunch reload
    render repeat reply reproduce rerun resolve restart retest reuse review run save screenshot
    search shorten show simplify sort split stage start stick summarise summarize take tell test
    tidy track translate update use validate verify watch write""".split()  # noqa: SIM905
)
# These ask for something even with no object but "it" or "the code".
_WHOLE_REQUESTS = frozenset({"document", "format", "proofread", "restart", "simplify"})
_TYPED_CHECK = re.compile(
    r"`?(?:(?:npm|pnpm|yarn|bun|npx|mise|make|cargo|uv|poetry|bundle|\./gradlew|mvn|dotnet) "
    r"(?:run |exec )?(?:test|lint|build|check|typecheck|fmt|format|clippy|ci\b|gen|pytest|ruff)"
    r"|pytest\b)\S*$"
)
_BAN = re.compile(r"(?:don['’]?t|do not|never) (?!we\b|you\b)|stop (?=\w+ing )")
# What the user means to do, to the end of the sentence.
_OWN_DEED = re.compile(r"(?i)\b(?:i['’]ll|i will|i['’]m going to|let me(?! know))\b.*")
_PERSONAL = re.compile(
    r"\b(?:i|we|you|let|please|there|this is)\b|^(?:remove|clean|re-run|dedup|type)"
)
_PARTICULAR = re.compile(
    r"\b\d|\d\b|\[redacted|\b(?:yet|for now|instead$|worry|keep going|permission|from scratch"
    r"|start (?:with|over|\w+ing))\b"
    r"|^\S+ (?:works|pass(?:es|ed)|succeeded|looks|ist|is (?:fine|ok|green|clean))\b"  # A report.
)
_LEAD_IN = re.compile(rf"(?:{_ASKING})?{_ADVERBS}")
_FAILS = re.compile(
    r"(?:(?:when )?(?:running|(?:i )?run) )?(?P<what>[\w`\"': -]+?)"
    r"(?: (?:is|are))?(?: still| now)? "
    r"(?:fails?|failing|failed|broken|(?:i get|gives|shows|showing)(?: \w+)? (?:errors?|failures?))"
    r"(?: now| again)?"
)
_CHECK = re.compile(r"\b(?:test|lint|build|ci\b|type-?check|tsc|mypy|clippy)")
_FINAL = re.compile(
    r"\b(?:push|merg|deploy|delet|drop|publish|releas|ship|force|reset|rebas|revert|amend|squash"
    r"|destroy|wip(?:e|ing)|purg|prun|eras|truncat|overwrit|discard|kill|send|upload|migrat|apply"
    r"|seed|prod(?!ucts?\b)|staging|skip|disabl|bypass|ignor|roll ?back|restor|checkout|nuke"
    r"|backfill|remote)"
    r"|\b(?:rm|sudo|tag|live|git clean|ticket|issue on|an issue$|e?mail|post"
    r"|(?:prs?|mr|pull request)(?! (?:comments?|feedback|review|description))"
    r"|reply to|answer the|to remove|to clear)\b|--"
)
_WRITE = r"(?:add|write|create|extend|update|adjust|mention|record|document|put)\b"
_FEW = r"(?: \S+){0,4}? "
_REPEATED = r"\b(?:(?:de-?)?duplicat|dedupe|replicat|repeated\b|in (?:two|multiple) places)"
_CODE = r"\b(?:code|logic|function|method|helper|implementation|component|(?:this|it) (?:is|might))"
# Each chore, and what asks for it. A request counts for the first that it fits.
_CHORES = {
    "check that no test repeats another": r"(?=.*\btest(?!s? (?:for|that(?! are))\b)).*\bduplicat",
    "check for duplicated code": rf"(?=.*{_CODE}).*{_REPEATED}|reuse (?:the )?existing",
    "look for the same fault elsewhere": r"(?:check|fix|is there|are there|do we)\b.*"
    r"\b(?:(?:other|more) places|(?:else|every)where|anywhere else)",
    "remove unused code": rf"(?:remove|clean){_FEW}(?:unused|dead) (?:code|import|func|var)",
    "remove debug output": rf"(?:remove|clean){_FEW}(?:debug\w*|console\.logs?|print statements)\b",
    "write fewer comments": rf"remove{_FEW}comments\b",
    "add tests": rf"(?:add|write|create){_FEW}(?:tests?|specs)\b(?! (?:repo|data|file|user|script))"
    rf"|(?:do we have|is there|are there){_FEW}(?:tests?|coverage)\b",
    "update the changelog": rf"{_WRITE}{_FEW}`?(?:change ?log|changeset)",
    "update the agent's instructions": rf"(?:{_WRITE}|check if).*\b(?:claude|agents|gemini)\.md",
    "update the README": rf"{_WRITE}{_FEW}[`@]?readme",
    "update the docs": rf"{_WRITE}{_FEW}(?:docs|documentation)\b",
    "update the translations": rf"{_WRITE}{_FEW}(?:translations|locales)\b",
    "run the tests": rf"(?:re-?)?run{_FEW}(?:tests|test suite|specs)\b"
    r"|test(?: it| this)?(?: please)?$|run (?:\S+ test|pytest)$",
    "run the build": r"(?:re)?build(?: it| this)?$|run (?:the|\S+ run|\S+) build$",
    "run the linter": rf"(?:(?:run|fix){_FEW})?lint(?:er|ing)?\b",
    "check the types": rf"(?:(?:run|fix){_FEW})?type[- ]?(?:check|errors)",
    "address the review comments": rf"(?:address|check|fix|read|(?:take a )?look at){_FEW}"
    r"(?:pr|mr|review|reviewer['’]?s?|\w+bot|copilot) (?:comments?|feedback)",
    "review the change": rf"review{_FEW}(?:changes|branch|diff)\b",
}
_COMPLAINTS = ("fails ", "check that no test", "check for duplicated")
_CHORE = re.compile("|".join(f"({pattern})" for pattern in _CHORES.values()))
_SMALL_WORDS = frozenset(
    """a again all also an any as first for in me my now of on our please pls some thanks that the
    them these this those to too up us well it your""".split()  # noqa: SIM905
)
# With these, a request leans on the talk around it, and says nothing by itself.
_VAGUE = _SMALL_WORDS.union(
    """above anything both bug bugs care change changes code commit do doing error errors everything
    fix issue issues know look mind one option other plan problem rest same sense so something sure
    test thing things think what""".split()  # noqa: SIM905
)


def derive(turns: list[Turn]) -> list[Memory]:
    """Return a hidden memory for each request of a session. `resolve` shows those that recur.

    The first prompt sets the task. Of that only a complaint about earlier work counts, and a chore
    that is asked for after the task.
    """
    found: dict[str, Memory] = {}  # By what every wording of a request shares.
    for turn in turns:
        for record, event in [] if turn.rewound else turn.prompts():
            if record.trust != "user" or not event.is_users:
                continue
            for key, text in clauses(event.text):
                is_added = key in _CHORES and event.text.find(text) > _OPENING
                counts = record is not turns[0].record or key.startswith(_COMPLAINTS) or is_added
                if counts and key not in found:
                    found[key] = turn.memory(
                        record,
                        "habit",
                        "observation",
                        wording([text]),
                        id=make_id(record.id, "habit", key),
                        recurrence=Recurrence(key, minor=True, request=text),
                        standing=Standing(hidden="minor"),
                    )
    return list(found.values())


def wording(texts: Sequence[str]) -> str:
    """Return the text of a habit, given its requests from the newest to the oldest.

    The shortest wordings are shown, since they say the least about any one piece of work.
    """
    key = _key(texts[0].lower())
    shortest = sorted(dict.fromkeys(texts), key=len)
    if key not in _CHORES:
        verb = "says" if key.startswith("fails ") else "asks"
        return f"After a change the user often {verb}: {shortest[0]}"
    quoted: dict[str, str] = {}
    for text in shortest:
        fits = len("".join([*quoted.values(), text]).encode()) <= _MOST_QUOTED
        if (fits or not quoted) and len(quoted) < 2 and _words(text) != _words(key):
            quoted.setdefault(_words(text), f"“{text}”")
    examples = f" ({', '.join(quoted.values())})" if quoted else ""
    return f"After a change the user often asks: {key}{examples}"


def clauses(prompt: str) -> Iterator[tuple[str, str]]:
    """Yield the key and the words of each request in a message that could be a habit."""
    lines = [] if prompt.startswith("/") else prompt.rstrip().split("\n")
    for line in lines if len(prompt) <= _READ else lines[:1] + lines[1:][-1:]:
        for sentence in scanner.sentences(line) if len(line) <= _READ else ():
            for clause in _CLAUSE_END.split(_OWN_DEED.sub("", sentence)):
                clause = _FILLER.sub("", clause, count=1)
                while clause and not (clause[-1].isalnum() or clause[-1] in '`)"'):
                    clause = clause[:-1]
                if (key := _key(clause.lower())) and clause in voice.own_words(prompt):
                    yield key, clause


def _key(clause: str) -> str:
    """Return what all wordings of a request share, or nothing if it can be no habit."""
    if clause.count(" ") >= _MOST_WORDS:
        return ""
    reminding = _REMINDING.match(clause)
    what = _LEAD_IN.sub("", clause[reminding.end() if reminding else 0 :], count=1)
    ban = _BAN.match(what)
    if reminding:
        key = _request_key(clause, f"add {what}" if reminding["forgot"] else what)
        key = key if key in _CHORES and key.startswith(("add", "run", "update", "check")) else ""
    else:
        key = _ban_key(what[ban.end() :]) if ban else _request_key(clause, what)
    return "" if not key or _PARTICULAR.search(clause) or (not ban and _FINAL.search(what)) else key


def _ban_key(what: str) -> str:
    if re.match(rf"(?:add|writ)\w*{_FEW}comments\b", what):
        return "write fewer comments"
    is_vague = (_VAGUE - {"commit"}).issuperset(re.findall(r"\w+", what))
    return "" if is_vague or " any" in what else f"not {_words(what)}"


def _request_key(clause: str, what: str) -> str:
    if _TYPED_CHECK.match(what):
        what = f"run {what}"
    what = what.replace("tested it", "test it")
    verb, _, rest = what.partition(" ")
    # A finding that is pasted from a review has no speaker and gives no order.
    is_personal = verb in _VERBS or _PERSONAL.search(clause)
    if _CHECK.search(what) and (failing := _FAILS.fullmatch(what)):
        return f"fails {_words(failing['what'])}"
    if is_personal and (chore := _CHORE.match(what)) and chore.lastindex:
        return list(_CHORES)[chore.lastindex - 1]
    if _VAGUE.issuperset(re.findall(r"\w+", rest)):
        return verb if verb in _WHOLE_REQUESTS else ""
    return f"{verb} {_words(rest)}" if verb in _VERBS else ""


def _words(text: str) -> str:
    """Return what two wordings of one request share."""
    words = (word for word in re.findall(r"\w+", text.lower()) if word not in _SMALL_WORDS)
    return " ".join(re.sub(r"(?<=...)(?:ing|s)$", "", word) for word in words)
