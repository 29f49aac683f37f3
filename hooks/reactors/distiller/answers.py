"""What a model may answer, and how to read what its command printed.

An answer is taken whole or not at all. A failure's message is one of our own phrases, because
whatever the command printed may repeat a memory, and the message is kept in the journal.
"""

import json
import re
from typing import Any, Literal, TypeVar

import msgspec

from evlog.eventlog.errors import EvlogError
from evlog.hooks.reactors.distiller.journal import UNUSABLE

Kind = Literal["decision", "context", "lesson", "preference", "task", "observation"]


class Finding(msgspec.Struct, frozen=True):
    """One thing worth keeping. Sources and memories go by the labels that the prompt gave them."""

    type: Kind
    text: str
    sources: tuple[str, ...]
    title: str = ""
    why: str = ""
    rejected: tuple[str, ...] = ()
    quote: str = ""
    general: bool = False
    supersedes: tuple[str, ...] = ()


class Closing(msgspec.Struct, frozen=True):
    """An open task that the sources show to be finished or dropped."""

    task: str
    sources: tuple[str, ...]


class Findings(msgspec.Struct, frozen=True):
    """The answer about turns or a note."""

    memories: tuple[Finding, ...] = ()
    closed: tuple[Closing, ...] = ()


class Description(msgspec.Struct, frozen=True):
    """The prose of one week or month."""

    period: str
    text: str


class Descriptions(msgspec.Struct, frozen=True):
    """The answer about weeks and months."""

    periods: tuple[Description, ...] = ()


A = TypeVar("A", Findings, Descriptions)


class Printed(msgspec.Struct, frozen=True):
    """How a command ended."""

    status: int
    out: str
    err: str = ""


class CallError(EvlogError):
    """A call gave no answer. Only the kind ``unusable`` is held against what was asked."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind
        self.printed = ""  # The command's own last words: for a terminal, never for a file.


_LOGIN = (
    r"(?i)not logged in|logged out|/login|log ?in (?:again|required)|api[ -]key|unauthori[sz]ed"
)
_LOGIN += r"|authenticat|token (?:has )?(?:expired|been revoked)"
_LIMIT = r"(?i)(?:usage|rate|session|weekly|hour|your)[ _-]limit|limit (?:reached|exceeded)|quota"
_LIMIT += r"|credit balance|too many requests|out of (?:extra )?usage"
_TOO_MUCH = {
    "prompt_too_long": "the prompt was too long for the model",
    "budget_exhausted": "the call went over its budget",
    "structured_output_retry_exhausted": "the model's answer did not fit the schema",
}
_SHORT = 400  # A longer text is a model's prose, even if it speaks of logins or limits.


def schema(kind: type[A]) -> str:
    """Return the JSON Schema of an answer, without references: not every model follows them."""
    (root,), named = msgspec.json.schema_components([kind], ref_template="{name}")

    def expand(node: Any) -> Any:
        if "$ref" in node:
            node = named[node["$ref"]]
            fields = {name: expand(field) for name, field in node["properties"].items()}
            required = node["required"] or list(fields)[:1]
            return {"type": "object", "properties": fields, "required": required}
        if "items" in node:
            return {"type": "array", "items": expand(node["items"])}
        return {"type": node.get("type", "string")} | {k: v for k, v in node.items() if k == "enum"}

    return json.dumps(expand(root), separators=(",", ":"))


def unusable(cause: str) -> CallError:
    """Return the failure for an answer that might be better another time."""
    return CallError(UNUSABLE, f"{cause}; try another distill.model, then `evlog distill --retry`")


def cost(printed: Printed) -> float:
    """Return the dollars that the client says a call cost. Failed calls can cost too."""
    value = _envelope(printed.out).get("total_cost_usd")
    return float(value) if isinstance(value, (int, float)) and 0 <= value < 1e6 else 0.0


def last_words(printed: Printed) -> str:
    """Return the end of what a failed command said for itself."""
    envelope = _envelope(printed.out)
    said = envelope.get("result") or envelope.get("errors") or printed.err or printed.out
    return " ".join(str(said).split())[-200:]


def read(printed: Printed, kind: type[A], *, may_be_silent: bool = False) -> A:
    """Return the answer, or raise CallError. The client is never silent when all went well."""
    envelope = _envelope(printed.out)
    text = str(envelope.get("result") or "") if envelope else printed.out
    failed = printed.status != 0 or bool(envelope.get("is_error"))
    if not failed:
        value = envelope.get("structured_output", _json_in(text))
        if (answer := _checked(value, kind)) is not None:
            return answer
    said = text if text.strip() and not failed else f"{text}\n{printed.err[-2000:]}"
    telling = said if failed or (len(said) < _SHORT and '"text"' not in said) else ""
    status = envelope.get("api_error_status")
    if cause := _TOO_MUCH.get(str(envelope.get("terminal_reason"))):
        raise unusable(cause)
    if status == 429 or re.search(_LIMIT, telling):
        raise CallError("limit", "a usage limit was reached; it will go on when that resets")
    if status in (401, 403) or re.search(_LOGIN, telling):
        raise CallError(
            "login",
            "the client is not logged in; run `claude` and /login, or set distill.use_api_key",
        )
    if status in (400, 413):
        raise unusable("the API refused the prompt")
    if isinstance(status, int):
        step = "it will try again later" if status >= 500 else "check distill.model"
        raise CallError("failed", f"the API answered with status {status}; {step}")
    if failed and "unknown option" in said:
        raise CallError("failed", "the client is too old to distil safely; run `claude update`")
    if failed:
        raise CallError(
            "failed",
            f"the model's command failed (status {printed.status}); check it with `evlog distill`",
        )
    if may_be_silent and not printed.out.strip():
        return kind()
    raise unusable("the model's answer was not the JSON asked for")


def _loads(text: str) -> Any:
    try:
        return json.loads(text, strict=False, object_hook=_without_nulls)
    except (ValueError, RecursionError):
        return None


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _envelope(out: str) -> dict[str, Any]:
    """Return the client's result object. With its ``verbose`` setting, that ends a list."""
    value = _loads(out) or _loads(out.strip().rpartition("\n")[2])
    value = value[-1] if isinstance(value, list) and value else value
    if isinstance(value, dict) and (value.get("type") == "result" or "structured_output" in value):
        return value
    return {}


def _json_in(text: str) -> Any:
    """Return the JSON that is the whole text, or is fenced in it, or stands amid its prose."""
    text = text.partition("</think>")[2] if text.lstrip().startswith("<think>") else text
    fenced = text.partition("```")[2].rpartition("```")[0].removeprefix("json")
    for candidate in (text, fenced):
        if (value := _loads(candidate)) is not None:
            return value
    return _loads(text[text.find("{") : text.rfind("}") + 1]) or None


def _checked(value: Any, kind: type[A]) -> A | None:
    fields = kind.__struct_fields__
    value = {fields[0]: value} if isinstance(value, list) else value
    if not isinstance(value, dict) or (value and value.keys().isdisjoint(fields)):
        return None
    try:  # Through UTF-8, since JSON can spell half a character.
        data = json.dumps(value, ensure_ascii=False).encode(errors="replace")
        return msgspec.json.decode(data, type=kind)
    except msgspec.DecodeError:
        return None
