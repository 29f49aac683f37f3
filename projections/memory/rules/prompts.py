"""What kind of message a prompt is: small talk, or a correction."""

import re
from functools import lru_cache

from evlog.projections.text import voice

_SMALL_TALK = frozenset(
    """a again ahead all alright an and are awesome bye can carry commit continue cool do does done
    evening fine for go going good got great hello help hey hi how i is it just keep later let lets
    lgtm looks ll me morning much next nice no nope now of ok okay on perfect ping please proceed
    push re retry right run s see so sounds start stop sure test tests thank thanks that the them
    there this thx to try up us very wait we what work works y yeah yep yes you
    bitte danke hallo ja nein weiter bonjour merci non oui gracias hola sí si sigue obrigado sim
    grazie да нет дальше привет спасибо 好 好的 是 继续 谢谢 はい
    続けて ありがとう 네 계속""".split()  # noqa: SIM905
)
# How a message opens when it turns down what the agent did or said,
_OBJECTS = (
    r"(?i)\W*(?:(?:oh|ah|hmm+|um+|ok|okay|sorry)\W+)*"
    r"(?:no+\b(?! (?:problem|worries|rush|idea|such|module))|(?:nope|nah|wait|stop|wrong)\b"
    r"|actually|but\b|whoops|oops|again,|not (?:that|like|quite|what|there)|revert|undo"
    r"|nein|non\b|não|нет|不[对要是]|違う|아니)"
)
# and what it holds, in lower case, when it corrects, forbids, or says a thing again.
_FORBIDS = (
    r"(?:don['’]?t(?! (?:we|you|know|worry))|do not|never(?! mind)|always|stop \w+ing|avoid"
    r"|no need)\b"
)
_CORRECTING_WORDS = (
    r"i(?:['’]ve| have)? (?:already |just |actually )?(?:told|said|asked|meant)\b"
    r"|i (?:did not|didn['’]t|never) (?:say|ask|want|tell)|i keep \w+ing|how many times\b"
    r"|i(?:['’]d| would)? (?:prefer|rather|hate|(?:do not|don['’]?t) (?:like|want))"
    r"|you (?:keep|forgot|missed|ignored|broke|always|never|still|(?:just )?should|must|need to"
    r"|didn['’]?t|did not|can['’]?t|cannot|have no|(?:were|are)(?: not|n['’]t)? supposed)"
    r"|why (?:\w+ )?(?:(?:did|are|do|would|have)(?:n['’]?t)? you|(?:are|do|can)n['’]?t we|not)\b"
    r"|(?:that|this|it)(?:['’]s| is| was) (?:still )?"
    r"(?:wrong|incorrect|not (?:correct|right|what|how))"
    rf"|(?:also|and|but|please|just) {_FORBIDS}"
    r"|we (?:(?:do not|don['’]?t|never|always|only) (?:use|want|do|commit|write|need)"
    r"|should(?:n['’]t| not| always| never))|(?:should|must) (?:not|never|always)\b"
    r"|(?:make sure|can (?:we|you) not)\b"
    r"|(?:next time|every time|from now on|in (?:the )?future|my point is|on purpose)\b"
    r"|us(?:e|ing) \S+,? (?:and )?not \S"
    r"|too (?:much|many|long|verbose|complex|complicated|wordy)\b|over-?(?:kill|engineer)"
    r"|(?:as|like) (?:i|we) (?:mentioned|discussed|agreed)|we (?:agreed|said|decided)\b"
    r"|(?:going forward|as a rule|convention|our style|i (?:always|never|only|usually))\b"
    r"|(?:in this (?:repo|project|codebase),? we|we (?:use|prefer) .{1,40} here)\b"
    r"|(?:should(?:n['’]t| have)|put \S+(?: \S+){0,3} back|leave \S+(?: \S+){0,3} alone)\b"
    r"|(?:ab jetzt|ich (?:habe?|hatte) .{0,30}gesagt|niemals|bitte (?:nicht|kein\w*|immer)"
    r"|je t['’]ai (?:déjà )?dit|désormais|jamais|te (?:dije|he dicho)|nunca|siempre|sempre"
    r"|я же|никогда|всегда)\b"
)
# Apart, and with no flag for case, these are searched several times faster than as one.
_CORRECTS = (
    rf"(?<!\w)(?:{_CORRECTING_WORDS})",
    rf"\A{_FORBIDS}",
    rf"[\n,.;:!](?:(?<=\n)|(?<!\n) +){_FORBIDS}",
    r"\A(?=(?s:.{0,250})\Z).*\b(?:instead|rather than)\b",
    r"不要|说过|以后|ないで|言った|하지 ?마",
)
_READ = 1200  # Characters of a message.
DISTILLER = "[evlog distiller]"  # Opens every prompt that evlog itself sends to a model.


@lru_cache(256)  # Several rules ask about the same prompt.
def is_trivial(text: str) -> bool:
    """Say whether the prompt names no subject of its own: a greeting, assent or a bare command."""
    if len(text) > 80:
        return False
    if text.startswith("/") and len(text.split()) == 1:
        return True
    return all(word in _SMALL_TALK or word.isdigit() for word in re.findall(r"\w+", text.lower()))


def is_correction(text: str) -> bool:
    """Say whether a message reads as if it corrects the agent, or says a thing again."""
    text = text[:_READ]
    words = (voice.own_words(text) if "\n" in text or ":" in text else text).strip()
    if is_trivial(words) or words.startswith("/"):
        return False  # A bare "no" or "stop" has nothing in it to keep.
    lower = words.lower()
    return bool(re.match(_OBJECTS, words)) or any(re.search(cue, lower) for cue in _CORRECTS)
