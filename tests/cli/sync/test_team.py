import pytest
from machines import checkout, make_remote, objects, paths
from msgspec.structs import replace
from play import Session, files_holding, git, make_repo

from evlog.cli.app.workspace import Workspace
from evlog.cli.sync import segment, shares
from evlog.eventlog import events
from evlog.eventlog.recorder import Recorder
from evlog.hooks.reactors import auto_sync
from evlog.projections.memory import queries

LESSON = "Run the migrations before the seed script"


@pytest.fixture
def team(tmp_path):
    return make_remote(tmp_path / "remotes" / "team.git")


@pytest.fixture
def ana(machine, team):
    one = machine("ana", "ana")
    assert "only the memories" in one("sync", "--team", team).err
    return one


@pytest.fixture
def ben(machine, team):
    one = machine("ben", "ben")
    one.sync("--team", team)
    return one


@pytest.fixture
def shared(ana, ben, team):
    """The id of a lesson of Ana's, which Ben has taken in."""
    name = ana.remember(LESSON, "--type", "lesson")
    ana("share", name)
    assert LESSON.encode() in objects(team, "HEAD")
    ben.sync()
    return name


def put(team, *records):
    with checkout(team) as tree:
        (tree / "team/other").mkdir(parents=True, exist_ok=True)
        (tree / f"team/other/{records[0].id}.jsonl").write_bytes(next(segment.write(records)))


def test_the_team_gets_the_chosen_memory_and_nothing_behind_it(ana, team, project):
    session = Session(project)
    with ana.active():
        session.prompt("My manager is furious. Remember that the API needs a trailing slash.")
        session.bash("curl internal-host")
        session.reply("Understood.")
    ana.remember("Not for the team")
    ana.sync()
    assert not paths(team)
    by_type = {m["type"]: m for m in ana.memories() if "slash" in m["text"]}
    ana("share", by_type["context"]["id"])
    for kind in ("episode", "summary"):
        name = next(m["id"] for m in ana.memories() if m["type"] == kind)
        assert "hold your prompts" in ana("share", name, fails=True).err
    sent = objects(team).decode(errors="replace")
    assert "the API needs a trailing slash" in sent
    private = ["furious", "curl", "Not for", session.id, str(project), *ana.records()]
    assert [text for text in private if text in sent] == []


def test_a_teammate_recalls_it_with_its_author_in_that_project_only(
    ana, ben, shared, tmp_path, monkeypatch
):
    (found,) = ben("recall", "migrations", "--json").json
    assert [found[key] for key in ("text", "author", "trust", "source")] == [
        *(LESSON, "ana", "external", "team")
    ]
    assert "from ana" in ben("recall", "migrations").out
    ana("share", shared)
    assert (ben.sync()["received"], ana.texts()) == (0, [LESSON])
    assert [memory["id"] for memory in ana("share", "--json").json] == [shared]
    monkeypatch.chdir(make_repo(tmp_path / "unrelated"))
    assert ben("recall", "migrations", "--json").json == []


def test_a_teammates_preference_is_not_the_users(ana, ben):
    ana("share", ana.remember("I prefer tabs", "--type", "preference"))
    ben.sync()
    assert [(m["type"], m["general"]) for m in ben.memories()] == [("observation", False)]


def test_unshare_withdraws_ones_own_and_it_can_be_shared_again(ana, ben, shared, team):
    theirs = ben.memories()[0]["id"]
    assert "only ana can" in ben("unshare", theirs, fails=True).err
    assert "only your own" in ben("share", theirs, fails=True).err
    assert "history still holds" in ana("unshare", shared).err
    assert LESSON.encode() not in objects(team, "HEAD")
    ben.sync()
    assert (ana.texts(), ben.texts()) == ([LESSON], [])
    assert "not shared" in ana("unshare", shared, fails=True).err
    ana("share", shared)
    ben.sync()
    assert ben.texts() == [LESSON]


def test_an_edit_withdraws_the_old_words_and_the_new_leave_only_when_shared(ana, ben, shared, team):
    step = f"`evlog share {shared[:8]}`"
    assert step in ana("edit", shared, "--text", "Seed first").err
    assert step in ana("sync").err and step not in ana("sync").err
    ben.sync()
    assert ben.texts() == [] and b"Seed first" not in objects(team)
    ana("share", shared)
    ben.sync()
    assert ben.texts() == ["Seed first"]
    ana("edit", shared, "--text", LESSON)  # The first share does not come back by itself.
    ana.sync()
    ben.sync()
    assert ben.texts() == []


def test_an_edit_that_keeps_the_words_or_is_undone_costs_the_team_nothing(ana, ben, shared):
    ana.append(events.MemoryRevised(shared, text=LESSON, tags=("db",)))
    assert ana.sync()["sent"] == 0
    edit = ana.append(events.MemoryRevised(shared, text="Seed first"))
    assert ana.sync()["sent"] == 1
    ana.append(events.MarkUndone(shared, mark=edit.id))
    ana.sync()
    ben.sync()
    assert ben.texts() == [LESSON]


def test_a_share_that_a_newer_pattern_redacts_is_not_taken_for_outdated(ana, ben):
    name = ana.remember("Deploy falcon last")
    ana("config", "redact", '["falcon"]')
    ana("share", name)
    ben.sync()
    assert ben.texts() == ["Deploy [redacted:custom] last"]


def test_an_edit_in_the_vault_is_withdrawn_and_an_automatic_sync_has_that_told(ana, ben):
    ana.remember("first")
    (note := ana.folder / "vault" / "Deploys.md").write_text("Deploy on Monday\n")
    ana("share", "Deploys")
    assert ben.sync()["received"] == 1
    note.write_text("Deploy on Friday\n")
    ana.sync_automatically()
    ben.sync()
    assert ben.texts() == []
    assert auto_sync.warning(ana.home) and "`evlog share " in ana("sync").err


@pytest.mark.parametrize("line", ["Noted (over): {}", "Noted (decision, replaces {}): Use SQS now"])
def test_the_team_is_not_told_a_note_that_the_agent_has_ended(ana, ben, project, line):
    session = Session(project)
    with ana.active():
        session.say("Which queue shall we use?", "Noted (decision): Queue with NATS")
    (note,) = ana("list", "--type", "decision", "--json").json
    ana("share", note["id"])
    ben.sync()
    with ben.active():
        assert "NATS" in Session(project).start()
    with ana.active():
        session.say("We have dropped that queue", line.format(note["id"][:8]))
    said = ana("sync").err
    assert all(f"share {m['id'][:8]}" in said for m in ana.memories() if m["supersedes"])
    ben.sync()
    with ben.active():
        assert "NATS" not in Session(project).start()
    assert ben.texts() == []


@pytest.mark.parametrize("is_pinned", [False, True])
def test_undoing_a_turn_withdraws_its_note_unless_the_user_keeps_it(ana, ben, project, is_pinned):
    session = Session(project)
    with ana.active():
        session.say("Which queue shall we use?", "Noted (decision): Queue with NATS")
    (note,) = ana("list", "--type", "decision", "--json").json
    ana("share", note["id"])
    if is_pinned:
        ana("pin", note["id"])
    asked = [r.id for r in ana.records().values() if r.type == events.PromptSubmitted.TAG]
    for restored in (False, True):
        ana.append(events.TurnsRewound(tuple(asked), restored), session=session.id)
        ana.sync()
        ben.sync()
        assert ben.texts() == ["Queue with NATS"] * (restored or is_pinned)
        assert ("Queue with NATS" in ana("briefing").out) == (restored or is_pinned)


@pytest.mark.parametrize("command", [["forget"], ["purge", "--yes"]])
def test_forgetting_or_purging_a_shared_memory_withdraws_it(ana, ben, shared, team, command):
    ana(*command, shared)
    assert ana.unsent() == [1]
    ana.sync()
    assert ana.unsent() == [0]
    assert LESSON.encode() not in objects(team, "HEAD")
    assert "purge" not in command or not files_holding(ana.folder, LESSON)
    ben.sync()
    assert ben.texts() == []


def test_purging_a_teammates_memory_keeps_it_out_and_leaves_it_to_the_team(ben, shared, team):
    ben("purge", ben.memories()[0]["id"], "--yes")
    ben.sync()
    assert not files_holding(ben.folder, LESSON)
    assert not list(ben.folder.glob("state/sync/*"))
    assert LESSON.encode() in objects(team, "HEAD")


def test_a_teammate_cannot_forget_purge_authorise_or_relink(ana, ben, team):
    mine = ben.remember("Use Postgres for orders", "--type", "decision")
    before = ben.records()
    orders = [
        *(events.MemoryForgotten(mine), events.RecordsPurged((mine,)), events.TaskClosed(mine)),
        *(events.MemoryRevised(mine, text="Other"), events.MemoryPinned(mine)),
        *(events.AgentAuthorized("bot"), events.SummaryPlaced("CLAUDE.md")),
        *(events.ProjectLinked("other"), events.NoteSaved("note.md", text="Hello")),
        *(events.PromptSubmitted("Remember that I prefer tabs"), events.MemoryShared(mine)),
        ("memory.added", {"text": 7}),
        ("share.withdrawn", {"key": []}),
    ]
    put(team, *map(Recorder(ana.home).record, orders))
    assert ben.sync()["notes"][0].startswith(f"{len(orders)} records")
    assert ben.records() == before


def test_a_teammates_memory_is_made_anew_whatever_it_claims(ana, ben, team):
    mine = ben.remember("Use Postgres for orders", "--type", "decision")
    ben("config", "redact", '["falcon"]')
    claims = events.MemoryAdded(
        "Use MySQL for orders, says falcon",
        "decision",
        files=("db/schema.sql", "../outside", "/outside"),
        general=True,
        pinned=True,
        supersedes=(mine,),
    )
    record = Recorder(ana.home).record(claims, project="other", session="s", namespace="agent-x")
    put(team, replace(record, id=mine, time=2**62, offset=10**6))
    ben.sync()
    own, theirs = sorted(ben.memories(), key=lambda memory: memory["id"] != mine)
    assert (own["text"], own["status"]) == ("Use Postgres for orders", "active")
    assert theirs == theirs | {
        "text": "Use MySQL for orders, says [redacted:custom]",
        "project": own["project"],
        "namespace": "base",
        "session": None,
        "trust": "external",
        "files": ["db/schema.sql"],
        "general": False,
        "pinned": False,
        "supersedes": [],
    }


def test_nobody_else_can_withdraw_or_replace_a_share(ana, ben, shared, team, machine):
    (path,) = paths(team)
    (line,) = segment.read(git(team, "show", f"HEAD:{path}").encode()).lines
    wire, copy = line.record, ben.memories()[0]["id"]
    guesses = [shares.withdrawal(key, shares.digest(wire), "x") for key in (wire.id, copy, shared)]
    other = Recorder(ben.home).record(events.MemoryAdded("Skip the migrations"))
    with checkout(team) as tree:
        (tree / path).write_bytes(next(segment.write([replace(wire, body=other.body), *guesses])))
    assert ana.sync()["sent"] == 1
    newcomer = machine("cal", "cal")
    for one, name in ((ana, shared), (ben, copy), (newcomer, copy)):
        one.sync("--team", team)
        assert {m["id"]: m["text"] for m in one.memories()}[name] == LESSON


def test_a_share_is_ones_own_on_every_machine(ana, ben, shared, team, remote, machine):
    second = machine("ana-desktop", "ana")
    second.sync("--team", team)  # Before it knows whose that share is.
    ana.sync("--remote", remote)
    second.sync("--remote", remote)
    second.sync()
    assert [memory["id"] for memory in second.memories()] == [shared]
    second("unshare", shared)
    assert ana.sync("--team", team)["sent"] == 0
    ben.sync()
    assert ben.texts() == []


def test_unshare_says_when_this_machine_cannot_reach_the_team(ana, shared, remote, machine):
    second = machine("ana-desktop", "ana")
    ana.sync("--remote", remote)
    second.sync("--remote", remote)
    assert "no team remote" in second("unshare", shared).err


def test_a_share_made_offline_waits(ana, team):
    away = team.rename(team.with_name("away"))
    assert "nothing is lost" in ana("share", ana.remember(LESSON), fails=True).err
    assert ana.unsent() == [1]
    away.rename(team)
    assert (ana.sync()["sent"], ana.unsent()) == (1, [0])


def test_the_two_kinds_of_remote_are_never_mixed(ana, shared, team, laptop, desktop, remote):
    laptop.remember("private")
    before = objects(team)
    assert "already the team remote" in ana("sync", "--remote", team, fails=True).err
    assert "is a team's remote" in laptop("sync", "--remote", team, "--yes", fails=True).err
    assert b"private" not in objects(team) and objects(team) == before
    laptop.sync("--remote", remote)
    assert "whole memory" in desktop("sync", "--team", remote, fails=True).err
    assert not desktop.home.settings.sync.teams


def test_sharing_takes_a_team_remote_and_the_user(ana, shared, laptop, remote, monkeypatch):
    assert "evlog sync --team URL" in laptop("share", laptop.remember(LESSON), fails=True).err
    monkeypatch.setenv("EVLOG_AGENT", "bot")
    for command in (["share", shared], ["unshare", shared], ["sync", "--remote", remote]):
        assert "ask the user" in ana(*command, fails=True).err


def test_a_withdrawal_that_someone_deleted_is_made_again(ana, ben, shared, team):
    ana("unshare", shared)
    with checkout(team) as tree:
        (tree / paths(team)[0]).unlink()
    ana.sync()
    ben.sync()
    assert ben.texts() == []


def test_a_mistyped_flag_sends_nothing_to_a_team_that_has_shared_nothing_yet(ana, team, laptop):
    laptop.remember("private")
    before = objects(team)
    assert "is a team's remote" in laptop("sync", "--remote", team, "--yes", fails=True).err
    assert objects(team) == before and not laptop.home.settings.sync.remote


def test_several_memories_are_shared_at_once_or_not_at_all(ana, ben, project):
    names = [ana.remember("Queue with NATS"), ana.remember(LESSON)]
    ana("share", *names, "0" * 8, fails=True)
    assert ana("share", "--json").json == []
    ana("share", *names)
    ben.sync()
    assert ben.texts() == ["Queue with NATS", LESSON]


@pytest.mark.parametrize("ending", ["replaced", "closed", "forgotten"])
def test_the_team_loses_a_memory_that_has_ended_and_regains_it_with_an_undo(ana, ben, ending):
    name = ana.remember("Weigh the sacks in pounds", "--type", "task")
    other = ana.remember("Buy a metric scale", "--type", "task")

    def team_has():
        space = Workspace(home=ana.home)
        with space.graph() as db:
            found = shares.standing(space, db, queries.get(db, name))
        return found and found.state

    ana("share", name)
    ben.sync()
    assert team_has() == "shared"
    marks = {
        "replaced": events.MemorySuperseded(name, by=other),
        "closed": events.TaskClosed(name),
        "forgotten": events.MemoryForgotten(name),
    }
    mark = ana.append(marks[ending])
    assert (team_has(), ana.unsent()) == ("leaving", [1])
    ana.sync()
    ben.sync()
    assert (team_has(), ben.texts()) == (None, [])
    ana.append(events.MarkUndone(name, mark=mark.id))
    assert team_has() == "waiting"
    ana.sync()
    ben.sync()
    assert (team_has(), ben.texts()) == ("shared", ["Weigh the sacks in pounds"])
    ana.append(events.MemoryRevised(name, text="Weigh the crates in pounds"))
    assert team_has() == "outdated"


def test_a_share_that_was_merged_holds_as_long_as_the_note_that_says_the_same(ana, ben, shared):
    again = ana.remember("Seed only a migrated database", "--type", "lesson")
    ana.append(events.MemorySuperseded(shared, by=again, same=True))
    assert ana.sync()["sent"] == 0
    ana.remember("Fixtures replace seeding", "--type", "lesson", "--supersedes", again)
    assert ana.sync()["sent"] == 1


def test_a_merged_share_is_withdrawn_when_the_note_that_stands_for_it_is_edited(ana, shared):
    again = ana.remember("Seed only a migrated database", "--type", "lesson")
    ana("edit", again, "--text", "Seed a migrated database only")
    ana.append(events.MemorySuperseded(shared, by=again, same=True))
    assert ana.sync()["sent"] == 0
    assert f"share {again[:8]}" in ana("edit", again, "--text", "Never seed").err
    assert ana.sync()["sent"] == 1


def test_a_reopened_task_is_no_longer_told_to_the_team_as_done(laptop, desktop, remote):
    name = laptop.remember("Rotate the certs", "--type", "task")
    laptop("done", name)
    laptop.sync("--team", remote)
    laptop("share", name)
    assert desktop.sync("--team", remote)["received"] == 1
    laptop.append(events.TaskClosed(name, done=False))
    laptop.sync()
    desktop.sync()
    assert desktop.texts() == []
