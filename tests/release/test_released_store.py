"""What a user did in a release holds, from its store, its backup or its sync remote.

Better rules may reword derived memories and drop unmarked ones, so neither is checked.
"""

import subprocess
from pathlib import Path

import pytest

PROJECT = "example.com/acme/shop"
LOCAL = ("record.erased", "summary.placed")  # Sync does not send these.


def export(evlog):
    return {memory["id"]: memory for memory in evlog("export", "--all").lines}


def records(evlog):
    return evlog("tail", "--from", "0", "--json").lines


@pytest.fixture(params=["store", "backup", "sync"])
def opened(request, evlog, shop, remote, release):
    """The memories, by id, after the release's data came in one of three ways."""
    if request.param == "store":
        request.getfixturevalue("store")
    elif request.param == "backup":
        evlog("restore", release.folder / "backup.evlog", "--yes")
    else:
        evlog("sync", "--remote", remote("sync"), "--yes")
    evlog("update")
    return export(evlog)


def test_what_was_forgotten_stays_gone(opened, evlog, release):
    for mark in release.marked("forgotten"):
        assert mark["id"] not in opened
        if not (words := mark["words"]):  # A summary is known by its session.
            kinds = {m["type"] for m in opened.values() if m["session"] == mark["session"]}
            assert "summary" not in kinds
            continue
        # The release let a turn's episode go on quoting the answers that were given in it.
        quoting = {m["source"] for m in release.memories.values() if words in m["text"]} & {"turn"}
        holding = {m["source"] for m in opened.values() if words in f"{m['title']} {m['text']}"}
        assert holding <= quoting, mark
    found = evlog("recall", "coupon", "--lexical", "--limit", "50", "--json").json
    assert not {m["id"] for m in found} & {mark["id"] for mark in release.marked("forgotten")}


def test_pins_edits_supersessions_and_shares_keep_their_ids(opened, evlog, release):
    assert release.state(opened) == release.state(release.memories)
    pinned = {memory["id"] for memory in opened.values() if memory["pinned"]}
    assert pinned == {mark["id"] for mark in release.marked("pinned")}
    for mark in release.marked("edited"):
        assert mark["text"] in opened[mark["id"]]["text"], mark
        assert opened[mark["id"]]["text"] == release.memories[mark["id"]]["text"], mark
    for mark in release.marked("annotated"):
        assert any(mark["text"] in memory["text"] for memory in opened.values())
    for mark in release.marked("superseded"):
        assert opened[mark["id"]]["status"] != "active", mark
        assert mark["id"] in opened[mark["by"]]["supersedes"], mark
    shared = {memory["id"] for memory in evlog("share", "--json").json}
    assert shared == {mark["id"] for mark in release.marked("shared")}


def test_marked_and_stated_memories_are_found_by_their_released_ids(opened, evlog, release):
    for mark in release.marks:
        if mark["mark"] != "forgotten":
            shown = evlog("show", mark["id"], "--json").json
            assert (shown["id"], shown["session"]) == (mark["id"], mark["session"])
            assert shown["source"] == mark["source"]
    stated = [m for m in release.memories.values() if m["source"] == "remember"]
    assert stated
    for memory in stated:
        assert opened[memory["id"]].items() >= memory.items()


def test_every_record_is_there_and_verifies(opened, evlog, release, request):
    found = {record["id"]: record for record in records(evlog)}
    for record in release.records:
        if record["type"] in LOCAL and request.node.callspec.params["opened"] == "sync":
            continue
        wanted = {name: value for name, value in record.items() if name != "cursor"}
        assert found[record["id"]].items() >= wanted.items()
    assert "/home/dev/shop" in {record["project"] for record in release.records}
    assert {m["project"] for m in opened.values() if m["session"]} == {PROJECT}  # Linked.
    assert evlog("verify", "--json").json["sound"]


def test_opening_the_vault_undoes_nothing_and_invents_no_edit(store, evlog, release):
    for command in ("update", "replay", "update"):
        evlog(command)
        assert [r["id"] for r in records(evlog)] == [r["id"] for r in release.records]
    assert release.state(export(evlog)) == release.state(release.memories)
    for mark in release.marked("edited") + release.marked("annotated"):
        note = Path(evlog("show", mark["id"], "--json").json["note"])
        assert mark["text"] in note.read_text("utf-8")


def test_the_released_settings_are_read(store, evlog):
    settings = evlog("config", "--json").json
    assert settings["sync.remote"] == "/home/dev/sync.git"
    assert settings["sync.teams"] == {PROJECT: "/home/dev/team.git"}


def test_syncing_again_withdraws_no_share(store, evlog, remote, release):
    team = remote("team")
    head = ["git", "-C", team, "rev-parse", "HEAD^{tree}"]
    before = subprocess.check_output(head)
    evlog("sync", "--team", team, "--yes")
    assert subprocess.check_output(head) == before
    assert len(evlog("share", "--json").json) == len(release.marked("shared"))


def test_a_teammate_gets_what_was_shared(shop, evlog, remote, release):
    evlog("sync", "--team", remote("team"), "--yes")
    given = export(evlog).values()
    # The texts as they read in that release.
    texts = [release.memories[mark["id"]]["text"] for mark in release.marked("shared")]
    assert sorted(memory["text"] for memory in given) == sorted(texts)
    assert {(memory["trust"], memory["author"]) for memory in given} == {("external", "dev")}
