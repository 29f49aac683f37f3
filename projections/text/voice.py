"""Which words of a prompt are the user's own, and which were pasted or quoted.

A paste that the client does not mark seldom has a visible end. So once a message hands something
over, or reads like a mail, a chat or a document, the rest of it is taken for the paste. The user
speaks again only below a mail's signature, or below a program's output.
"""

import re
from functools import lru_cache

from evlog.projections.text import scanner

_MARKED = "\0"  # Stands for a line of code or of a quotation, whose end is plain to see.
_MATERIAL = (
    r"(?:e-?mail|mail|message|letter|ticket|issue|comment|feedback|review|report|note|thread|chat"
    r"|post|article|page|doc|document\w*|readme|guide\w*|policy|spec|text|transcript|log|output"
    r"|error|reply|answer|response|prompt|instruction|paragraph|snippet|excerpt|draft"
    r"|complaint|slack|announcement|description)s?\b"
)
_WORK_ON = (
    r"(?:translate|summari[sz]e|proofread|rephrase|reword|rewrite|read|review|explain|analy[sz]e"
    r"|answer|reply to|respond to|look at|check)\b"
)
# These ask for work on a text, whether or not they point at it.
_WORK_ON_TEXT = (
    r"(?:translate|summari[sz]e|proofread|rephrase|reword|tl;?dr|übersetze|traduis|traduce"
    r"|(?:draft|write) an? (?:\w+ )?(?:reply|response|answer)|fix the (?:typos|grammar|spelling))\b"
)
_OF_OTHERS = (
    rf"(?i:(?<!\w)(?:(?:this|these|that|the|their|his|her|an?|from|\w+['’]s)"
    rf"(?: [\w#-]+){{0,2}} {_MATERIAL}"
    r"|(?:(?<!\bI )(?<!\byou )(?:wrote|said|asked)"
    r"|writes|says|sent|replied|asks|posted|pasted?|copied|forwarded"
    r"|got|received|found|fyi|fwd)\b|from (?!now|here|this point)))"
)
_HERE_IS = r"here(?:['’]s| is| are| it is)\b(?! (?:my|what i|the (?:thing|deal|plan))\b)"
# What follows these words, on their line or below it, is someone else's.
_HANDS_OVER = (
    rf"(?i)(?<!\w)(?:(?:{_OF_OTHERS}|\b(?:following|below|{_HERE_IS}|(?:put|add|print|show) this)\b"
    rf"|^(?:please |can you |could you )?{_WORK_ON})"
    r"(?:[^\n:.!?]|[.](?=\S)){0,80}:(?=\s)(?! https?://\S+[.,]? )"
    rf"|\b{_MATERIAL}:(?=\n)|\b{_HERE_IS}(?: [\w#-]+){{1,3}} {_MATERIAL}\.(?= )"
    r"|(?<=[.?!] )(?=(?:hi|hello|dear) (?!claude|codex)\w+, )"
    r"|^(?=(?:hi|dear) (?:team|all|support)))"
)
_MAY_HAND_OVER = r":(?!\S)|(?i:\b(?:here|hi|hello|dear)\b)"  # A quick test that most lines fail.
# A line, in lower case, that starts so or holds these points at the lines below or above it.
_POINTS_AT_START = (
    r"(?!(?:why|did) (?:\w+ )?you\b).*\b(?:this|these|they|he|she)\b[^.!\n]{0,60}\?|thoughts\?"
    rf"|(?:please |can you )?{_WORK_ON_TEXT}[^.]*$|(?:\w+ )?{_MATERIAL} from\b[^.]*$"
)
_POINTS = (
    rf"(?<!\w)(?:(?:this|these)(?: [\w#-]+){{0,2}} {_MATERIAL}|(?:the following|below|above)\b"
    rf"|(?:{_WORK_ON}|got|received|found|sent(?: me| us)?|wrote) (?:this|these)\b"
    rf"|what do you (?:think|make)\b|{_HERE_IS})"
)
# A line that opens a mail, a chat or a document.
_OPENS_PASTE = (
    r"(?i)(?:hi|hello|hey|dear|hallo|liebe[r]?|bonjour|hola|good (?:morning|afternoon)"
    r"|sehr geehrte[r]?|guten tag|estimad[oa]s?|chère?|ciao|olá|здравствуйте)\b"
    r"(?! (?:claude|codex|gemini|copilot|cursor)\b)(?:(?: [\w.-]+){0,3} ?[,:]$"
    r"| (?:team|all|everyone|folks|support)\b)"
    r"|(?:description|steps to reproduce|acceptance criteria):?$"
    r"|(?:from|to|cc|subject|sent|date|title|author|reporter): \S"
    r"|-+ ?(?:forwarded|original) message"
    r"|#{1,6} \S|(?:-{3,}|={3,}|\"{3})$|<[a-z!][^<>]*>|\[?\d\d?:\d\d"
    r"|.{1,40}(?<! at )(?<! by )\b\d\d?:\d\d(?: ?[ap]m)?\]?$|.{1,30} today at \d"
)
_GREETS_AGENT = r"(?i)hey[,!]?$|(?:hi|hey|hello),? (?:claude|codex|gemini|copilot|cursor)\b"
_SPEAKER = r"(?m)^@?([\w.-]{2,20}): \S"
_SIGNS_OFF = (
    r"(?im)(?:^|(?<=[.!?] ))(?:(?:best|kind|warm|many) )?"
    r"(?:regards|wishes|sincerely|cheers|best|thanks|thank you|(?:\w+ ){1,2}grüßen?|cordialement"
    r"|saludos),\s+(?!claude|codex)(?-i:[A-Z])\w+(?: \w+)?$|^sent from my .*"
)
# A line that a program printed.
_PRINTED = (
    r"\0|\s|[$>#✗×✓\[{}]|---|===|(?:npm )?(?:[A-Z]{3,}|[Ee]rror|Traceback|panic|fatal)\b"
    r"|\w*(?:Error|Exception)\b|.*\w\.\w{1,4}:\d"
)
_LIST_ITEM = r" ?(?:[-*]|\d+[.)]) "
_AFTERTHOUGHT = r"(?i:also|and|btw|oh|by the way)\b"
_STANDING = r"(?i:(?:please )?(?:from now on|going forward|remember that))\b"
_QUOTED = (
    r'"[^"]{1,2000}"|“[^“”]{1,2000}”|«[^«»]{1,2000}»|„[^„“]{1,2000}“'
    r"|'(?<= ')\w[^'\n]{1,2000}'(?!\w)"
)


@lru_cache(256)  # Several rules read the same prompt.
def own_words(prompt: str) -> str:
    """Return a prompt without its code, its quotations and what seems to be pasted into it."""
    # People open and close a fence in the middle of a line.
    prompt = re.sub(r"```+|~~~+", "\n\\g<0>\n", prompt)
    lines = [
        line.rstrip() if kind == "prose" and not line.startswith(("    ", "\t")) else _MARKED
        for kind, line in scanner.scan(prompt)
    ]
    own = _before_paste(lines)
    text = "\n".join(own if own == lines else own + _after_paste(lines[len(own) :]))
    text = text.replace(_MARKED, "")
    return re.sub(_QUOTED, lambda m: "" if re.search(r"[.!?]\s|\n", m[0]) else m[0], text)


def _before_paste(lines: list[str]) -> list[str]:
    filled = [number for number, line in enumerate(lines) if line]
    if filled and re.match(_GREETS_AGENT, lines[filled[0]]):
        filled = filled[1:] if len(lines[filled[0]]) < 16 else filled
    elif len(filled) > 1 and _MARKED not in lines:
        first, last = lines[filled[0]], lines[filled[-1]]
        speakers = re.findall(_SPEAKER, "\n".join(lines))
        is_chat = 1 < len(set(speakers)) < len(speakers)
        if is_chat or re.search(_SIGNS_OFF, "\n".join(lines[filled[1] :])):
            return lines[: filled[1]] if _points(first) and ": " not in first else []
        is_one_order = len(filled) == 2 and re.match(_STANDING, first) and ". " not in first
        if len(last) < 200 and _points(last) and not (_points(first) or first.endswith(":")):
            return lines if is_one_order and re.search(r"(?i)\bfix\b", last) else [last]
    for index, number in enumerate(filled):
        line, rest = lines[number], [lines[later] for later in filled[index + 1 : index + 3]]
        if rest and re.match(_OPENS_PASTE, line.lstrip()):
            return lines[:number]
        if rest and re.match(_LIST_ITEM, rest[0]) and not re.search(_OF_OTHERS, line):
            continue  # "Do the following:" opens the user's own list.
        handover = re.search(_MAY_HAND_OVER, line) and re.search(_HANDS_OVER, f"{line}\n")
        if handover and (line[handover.end() :] or rest[:1] != [_MARKED]):
            return [*lines[:number], line[: handover.end()]]
        is_afterthought = len(rest) == 1 and re.match(_AFTERTHOUGHT, rest[0])
        if rest and rest[0] != _MARKED and not is_afterthought and _points(line):
            return lines[: number + 1]
    return lines


def _points(line: str) -> bool:
    line = line[:1000].lower()
    return bool(re.search(_POINTS, line) or re.match(_POINTS_AT_START, line))


def _after_paste(lines: list[str]) -> list[str]:
    """Return the last paragraph of these lines, if the paste plainly ends above it."""
    above, _, last = "\n".join(lines).strip("\n").rpartition("\n\n")
    if len(last) > 400 or not re.match(f"{_STANDING}|{_AFTERTHOUGHT}", last):
        return []
    rows = [row for row in above.split("\n") if row]
    is_output = 2 * sum(bool(re.match(_PRINTED, row)) for row in rows) > len(rows)
    is_signed = re.search(_SIGNS_OFF, "\n".join(rows[-2:]))
    return [last] if is_output or is_signed else []
