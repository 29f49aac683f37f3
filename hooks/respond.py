"""One call of a hook: store what happened, choose what to tell the agent, and wake the worker.

Nothing here raises or waits long, and the modules that choose memories are imported only by the
events that need them. The process hook and the resident server share all of it.
"""

import os
from typing import TYPE_CHECKING

import msgspec

from evlog.eventlog import clock, events
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.project import Place
from evlog.eventlog.record import Record, make_id
from evlog.eventlog.recorder import Recorder
from evlog.eventlog.storage import spool
from evlog.hooks import clients
from evlog.hooks.capture.records import Capture
from evlog.hooks.clients import wire
from evlog.hooks.clients.interface import Client, Hook
from evlog.hooks.worker import wake

if TYPE_CHECKING:
    from evlog.projections.search.meaning import Meaning

_LOG_WAIT = 0.3


def is_off() -> bool:
    """Say whether ``EVLOG_OFF`` turns the hooks off."""
    return os.environ.get("EVLOG_OFF", "").lower() not in ("", "0", "false", "no")


def respond(data: bytes, name: str = "", *, plugin: bool = False) -> str:
    """Take the input of the hook registered for the client ``name``, and return its output."""
    if is_off():
        return ""
    home, payloads = Home(tolerant=True), wire.objects(data)
    if not payloads:
        if data.strip():
            home.report("hook", f"{len(data)} bytes of input were not a JSON object")
        return ""
    named = clients.get(name or clients.DEFAULT)
    client = clients.sender(payloads[0], named)
    may_be_duplicate = plugin or client is not named
    if may_be_duplicate and client.has_hooks(client.launch_folder() or os.getcwd()):
        return ""  # The hook that `init` registered for this client gets the same event.
    return answer(home, payloads[0], os.environ.get("EVLOG_AGENT", ""), client=client)


def answer(
    home: Home,
    payload: wire.Object,
    agent: str,
    meaning: "Meaning | None" = None,
    client: Client | None = None,
) -> str:
    """Handle a decoded payload, by default one of the default client."""
    if is_off():
        return ""
    client = client or clients.get()
    try:
        hook = client.read(payload, home)
    except Exception as error:
        home.report(client.name, error)
        return ""
    if hook is None:
        return ""
    response = _Response(home, client, hook, agent, meaning)
    try:
        response.run()
    except Exception as error:
        home.report(hook.event, error)
    return client.render(hook, "\n\n".join(response.texts), "\n".join(response.notices))


class _Response:
    """The work for one hook. What it has gathered is still given if a later step fails."""

    def __init__(
        self, home: Home, client: Client, hook: Hook, agent: str, meaning: "Meaning | None"
    ) -> None:
        self.home, self.client, self.hook = home, client, hook
        self.agent, self.meaning = agent, meaning
        self.cwd = hook.where.cwd or hook.where.launch or os.getcwd()
        self.texts: list[str] = []
        self.notices: list[str] = []

    def run(self) -> None:
        home, hook, where = self.home, self.hook, self.hook.where
        capture = Capture(Recorder(home, self.agent), self.client.name, live=True)
        if not capture.admits(capture.place(where), clock.now(), self.cwd):
            return
        log = Log(home, _LOG_WAIT)
        try:
            made = [(each, capture.record(each)) for each in hook.happenings]
            kept = [(each, record, _store(log, record)) for each, record in made if record]
            for happening, record, stored in kept:
                if hook.delivers and _may_recall(record):
                    self._recall(log, capture.recorder, capture.place_of(happening), record, stored)
        finally:
            if hook.wake:
                about = (where.session, hook.transcript, self.cwd, where.launch)
                wake.wake(home, wake.Job(hook.wake, *about, self.agent, self.client.name))

    def _recall(
        self, log: Log, recorder: Recorder, place: Place, record: Record, stored: bool
    ) -> None:
        from evlog.hooks.injection import inject

        if record.type == events.SessionStarted.TAG:
            from evlog.hooks.injection.notices import notices

            self.notices += notices(self.home, stored)
        occasion = inject.Occasion(
            record=record,
            recorder=recorder,
            place=place,
            cwd=self.cwd,
            session=self.hook.where.session,
            subagent=self.hook.where.subagent,
            client=self.client.name,
            scripted=self.hook.scripted,
            loaded=lambda: self.client.loaded(place, self.cwd),
            stored=stored,
        )
        injection = inject.tell(log, occasion, self.meaning)
        if injection.text:
            self.texts.append(injection.text)
        if injection.notice:
            self.notices.append(injection.notice)


def _store(log: Log, record: Record) -> bool:
    """Deliver the record. An id that another session has used is no reason to drop it."""
    added = spool.deliver(log, record)
    if added == [] and any(e.record.session != record.session for e in log.find([record.id])):
        again = msgspec.structs.replace(record, id=make_id(record.id, record.session))
        added = spool.deliver(log, again)
    return added is not None


def _may_recall(record: Record) -> bool:
    """Say whether this is a moment at which the agent may be told something."""
    if record.type == events.ToolUsed.TAG:
        body = record.data
        if body.get("kind") == "shell":
            return bool(body.get("failed") and body.get("output"))
        return body.get("kind") in ("read", "edit") and bool(body.get("path"))
    if record.type == events.PromptSubmitted.TAG:
        return bool(record.data.get("text") or record.data.get("plan"))
    return record.type in (events.SessionStarted.TAG, events.SubagentStarted.TAG)
