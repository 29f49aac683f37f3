"""An agent owns its namespace, and writes to base only while it is authorised."""

import json

import pytest


@pytest.fixture
def as_agent(evlog, monkeypatch, repo):
    def run(name, *arguments, **options):
        with monkeypatch.context() as patch:
            patch.setenv("EVLOG_AGENT", name)
            return evlog(*arguments, **options)

    return run


def test_an_agent_reads_base_and_its_own(evlog, as_agent):
    evlog("remember", "Zebra of the user")
    as_agent("a", "remember", "Zebra of a")
    other = as_agent("b", "remember", "Zebra of b", "--json").json

    assert other["namespace"] == "agent-b"
    for arguments in (["recall", "zebra"], ["list"], ["export"], ["tail"], ["briefing"]):
        printed = as_agent("a", *arguments).out
        assert "of the user" in printed and "of a" in printed and "of b" not in printed
    assert "no memory" in as_agent("a", "forget", other["id"], fails=True).err
    assert "of a" not in evlog("briefing").out and "of a" in evlog("list").out


def test_every_write_to_base_needs_authorisation(evlog, as_agent):
    name = evlog("remember", "Renew the certificate", "--type", "task", "--json").json["id"]
    line = json.dumps({"text": "Imported", "namespace": "base"})
    writes = [
        ["remember", "Mine", "--namespace", "base"],
        ["remember", "Instead", "--supersedes", name],
        ["import", "jsonl"],
        ["done", name],
        ["forget", name],
    ]
    for verbs in ([], ["authorize", "revoke"]):
        for verb in verbs:
            evlog(verb, "a")
        head = evlog("status", "--json").json["log"]["head"]
        for arguments in [*writes, ["pin", name]]:
            assert "evlog authorize a" in as_agent("a", *arguments, stdin=line, fails=True).err
        assert evlog("status", "--json").json["log"]["head"] == head

    evlog("authorize", "a")
    evlog("replay")
    for arguments in writes:
        as_agent("a", *arguments, stdin=line)
    as_agent("a", "remember", "Theirs", "--namespace", "agent-b", fails=True)


@pytest.mark.parametrize(
    "arguments",
    [
        ["authorize", "a"],
        ["config", "author", "x"],
        ["pause"],
        ["uninstall"],
        ["purge", "--matching", "cents", "--yes"],
    ],
)
def test_an_agent_cannot_do_what_is_the_users(as_agent, arguments):
    assert "may not" in as_agent("a", *arguments, fails=True).err


def test_an_agents_session_stays_out_of_the_users_context(session, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("EVLOG_AGENT", "a")
        session().say("Remember that I always want force pushes", "I will.")
        assert "force pushes" in session().start()
    assert "force pushes" not in session().start()
