"""One hook event: append it, choose what to tell Claude, and wake the worker if it is time.

Nothing here raises or waits long, and the modules that choose memories are imported only by the
events that need them. The process hook and the resident server share all of it.
"""

import os
from typing import TYPE_CHECKING, Any

import msgspec

from evlog.eventlog import clock
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.project import locate
from evlog.eventlog.record import Record, make_id
from evlog.eventlog.recorder import Recorder
from evlog.eventlog.storage import spool
from evlog.hooks.capture import happenings as capture
from evlog.hooks.clients import wire
from evlog.hooks.worker import wake

if TYPE_CHECKING:
    from evlog.projections.search.similarity import Comparer

_LOG_WAIT = 0.3
_CHECKPOINTS = {
    "SessionStart": wake.START,
    "Stop": wake.REPLY,
    "PreCompact": wake.COMPACTION,
    "PostCompact": wake.REPLY,
    "SessionEnd": wake.END,
}


def is_off() -> bool:
    """Say whether ``EVLOG_OFF`` turns the hooks off."""
    return os.environ.get("EVLOG_OFF", "").lower() not in ("", "0", "false", "no")


def respond(data: bytes) -> str:
    """Take a hook's input and return its output: one JSON object in ASCII, or nothing."""
    home = Home(tolerant=True)
    if payloads := wire.objects(data):
        return answer(home, payloads[0], os.environ.get("EVLOG_AGENT", ""))
    if data.strip():
        home.report("hook", f"{len(data)} bytes of input were not a JSON object")
    return ""


def answer(home: Home, payload: wire.Object, agent: str, vectors: "Comparer | None" = None) -> str:
    """Handle a decoded payload."""
    if is_off():
        return ""
    name = wire.text(payload, "hook_event_name")[:40]
    output: dict[str, Any] = {}
    try:
        _handle(home, name, payload, agent, vectors, output)
    except Exception as error:
        home.report(name, error)
    if not output:
        return ""
    import json

    return json.dumps(output)


def _handle(
    home: Home,
    name: str,
    payload: wire.Object,
    agent: str,
    vectors: "Comparer | None",
    output: dict[str, Any],
) -> None:
    launch = os.environ.get("CLAUDE_PROJECT_DIR", "")
    cwd = _label(payload, "cwd") or launch or os.getcwd()
    ids = [_label(payload, key) for key in ("session_id", "prompt_id", "agent_id")]
    recorder, place = Recorder(home, agent), locate(cwd, launch)
    scene = capture.Scene(recorder, place, cwd, ids[0], clock.now(), ids[1], ids[2])
    if not recorder.admits(place.project, scene.time, cwd):
        return
    if (record := capture.hook(scene, name, payload)) is None:
        return
    log = Log(home, _LOG_WAIT)
    stored = _store(log, record)
    try:
        if name == "SessionStart":
            from evlog.hooks.injection.notices import notices

            if lines := notices(home, stored):
                output["systemMessage"] = "\n".join(lines)
        if name.startswith(("SessionStart", "SubagentStart", "UserPromptSubmit", "PostToolUse")):
            from evlog.hooks.injection.inject import Occasion, tell

            occasion = Occasion(
                record, recorder, place, cwd, scene.session, scene.subagent, stored=stored
            )
            if text := tell(log, occasion, vectors).text:
                output["hookSpecificOutput"] = {"hookEventName": name, "additionalContext": text}
    finally:
        if name in _CHECKPOINTS:
            transcript = _label(payload, "transcript_path")
            wake.wake(
                home, wake.Job(_CHECKPOINTS[name], scene.session, transcript, cwd, launch, agent)
            )


def _label(payload: wire.Object, key: str) -> str:
    return wire.text(payload, key)[:1000].replace("\0", "").encode(errors="replace").decode()


def _store(log: Log, record: Record) -> bool:
    """Deliver the record. An id that another session has used is no reason to drop it."""
    added = spool.deliver(log, record)
    if added == [] and any(e.record.session != record.session for e in log.find([record.id])):
        again = msgspec.structs.replace(record, id=make_id(record.id, record.session))
        added = spool.deliver(log, again)
    return added is not None
