"""After a purge no byte of the home holds the text, and everything else is as it was."""

import itertools
import json
import shutil
import sqlite3
from pathlib import Path

import pytest
from harm import fill, forks, killed_before, spoil
from play import files_holding, make_repo
from vaults import dangling, plant, run_read_only

from evlog.cli.app.workspace import Workspace
from evlog.eventlog import clock, disk, events
from evlog.eventlog.log import Log
from evlog.eventlog.record import ERASED, pack
from evlog.eventlog.recorder import Recorder
from evlog.eventlog.storage import spool
from evlog.hooks.reactors import erasure
from evlog.projections.rollups.periods import week_of
from evlog.projections.runtime import registry, runner, view

LEAK = "quokkaleak"


def texts(evlog):
    return [memory["text"] for memory in evlog("export", "--all").lines]


def remember(evlog, text, *options):
    return evlog("remember", text, *options, "--json").json["id"]


def remember_as_agent(evlog, text, *options):
    with pytest.MonkeyPatch.context() as shell:
        shell.setenv("CLAUDECODE", "1")
        return remember(evlog, text, *options)


def add(event, **envelope):
    space = Workspace()
    record = space.recorder.record(event, **{"project": space.project} | envelope)
    space.write(record)
    return record.id


def note_of(home, name):
    return next(Path(home.vault).rglob(f"*{name[:8]}.md"))


@pytest.fixture(autouse=True)
def no_patience(monkeypatch):
    monkeypatch.setattr(erasure, "_ABANDONED", 0)


@pytest.fixture
def talk(session, repo, evlog):
    """A session whose second turn leaks, in a project with a summary file."""
    add(events.SummaryPlaced(str(repo / "CLAUDE.md"), fixed=True))
    talk = session()
    talk.say("Why does the cart total drift by a cent?", "It was rounded twice.")
    talk.prompt(f"Deploy the shop to {LEAK} before noon")
    talk.bash(f"cat {LEAK}.conf")
    talk.task("1", f"Point DNS at {LEAK}")
    talk.bash(f"git commit -qm 'Move to {LEAK}'")
    talk.reply("The shop is now deployed on that host.")
    talk.say("Explain the retry policy of the mailer", "It backs off five times.")
    evlog("update")
    return talk


def test_matching_text_leaves_no_byte_in_the_home_or_the_summary_file(talk, evlog, home, repo):
    remember(evlog, f"{LEAK.title()} is the host", "--type", "decision")
    evlog("forget", remember(evlog, f"Forgotten {LEAK} goes to the trash"))
    recorder = Recorder(home)
    spool.put(home, recorder.record(events.MemoryAdded(f"Spooled {LEAK}")))
    for name in ("1.record", f".killed{disk.DRAFT}"):
        Path(home.spool, name).write_bytes(pack(recorder.record(events.MemoryAdded(LEAK)))[1:])
    disk.write(str(Path(Log(home).folder.damaged, "gen-old", "data.mdb")), LEAK.encode())
    disk.write(str(Path(home.views, "uninstalled", "old.db")), LEAK.encode())
    home.report("hook", f"could not store {LEAK}")
    assert LEAK in (repo / "CLAUDE.md").read_text()

    result = evlog("purge", "--matching", LEAK.upper(), "--yes", "--json")

    assert files_holding(home.path, LEAK) == files_holding(home.path, LEAK.title()) == []
    assert files_holding(repo, LEAK) == result.json["remaining"] == []
    assert "cart total" in (repo / "CLAUDE.md").read_text()
    assert all(word in result.err for word in ("backups", "transcripts", "remotes"))
    assert evlog("verify", "--json").json["sound"]


def test_the_turns_around_a_purged_one_are_untouched(talk, evlog):
    episodes = [text for text in texts(evlog) if "Claude:" in text]
    evlog("purge", "--matching", LEAK, "--yes")
    assert [text for text in texts(evlog) if "Claude:" in text] == [episodes[0], episodes[2]]


def test_an_episode_takes_its_whole_turn_and_the_summaries_that_retell_it(talk, evlog, home):
    talk.send("PostCompact", compact_summary=f"<summary>We deployed to {LEAK}.</summary>")
    episode = next(m for m in evlog("export").lines if m["text"].startswith("Deploy the shop"))
    evlog("purge", episode["id"][:6], "--yes")
    assert files_holding(home.path, LEAK) == []
    assert any("retry policy" in text for text in texts(evlog))


def test_a_session_goes_whole_and_may_go_on_afterwards(talk, session, evlog, home):
    session().say("Rename the billing module to invoices", "Renamed.")
    evlog("purge", "--session", talk.id[:8], "--yes")
    assert files_holding(home.path, LEAK) == files_holding(home.path, "cart total") == []
    talk.say("Add an index on the orders table", "Added.")
    assert sum("Claude:" in text for text in texts(evlog)) == 2


def test_a_project_goes_under_every_name_it_had(talk, evlog, home, repo, tmp_path, monkeypatch):
    add(events.MemoryAdded(f"From before the move: {LEAK}"), project="/old/shop")
    add(events.ProjectLinked("/old/shop"))
    elsewhere = remember(evlog, "A blog note that was forgotten", "--project", "blog")
    add(events.MemoryForgotten(elsewhere))
    monkeypatch.chdir(make_repo(tmp_path / "blog"))
    remember(evlog, "The blog is static")
    evlog("purge", "--project", "shop", "--yes")
    assert texts(evlog) == ["The blog is static"]
    assert files_holding(home.path, LEAK) == files_holding(repo, LEAK) == []


def test_what_was_made_from_a_memory_goes_with_it(repo, evlog, home):
    source, kept = remember(evlog, "The first wording"), remember(evlog, "Unrelated")
    lesson = add(events.MemoryAdded(f"A lesson on {LEAK}", cites=(source,)))
    add(events.MemoryAdded(f"A lesson on that lesson on {LEAK}", cites=(lesson,)))
    add(events.MemoryRevised(source, text=f"Reworded as {LEAK}"))
    add(events.MemoryMoved(source, path=f"mine/{LEAK}.md"))
    week = week_of(clock.day(clock.now(), clock.local_offset(clock.now())))
    add(events.PeriodDescribed(week, "digest", f"A week of {LEAK}"))
    assert len(evlog("purge", source, "--yes", "--json").json["erased"]) == 3
    assert files_holding(home.path, LEAK) == []
    assert [memory["id"] for memory in evlog("export").lines] == [kept]


def test_what_is_made_from_a_purged_memory_later_is_kept_out(repo, evlog, home):
    source = remember(evlog, f"The host is {LEAK}")
    evlog("purge", source, "--yes")
    late = add(events.MemoryAdded(f"Distilled from {LEAK}", cites=(source,)))
    add(events.MemoryAdded(f"And again from {LEAK}", cites=(late,)))
    add(events.MemoryRevised(source, text=f"Edited elsewhere: {LEAK}"))
    assert files_holding(home.path, LEAK) == []


def test_a_forgotten_memory_stays_out_of_every_view_until_a_purge_erases_it(repo, evlog, home):
    Path("in.jsonl").write_text(json.dumps({"text": f"The host is {LEAK}"}))
    evlog("import", "jsonl", "in.jsonl")
    name = evlog("export").json["id"]
    evlog("forget", name)
    for command in (("update",), ("replay",), ("import", "jsonl", "in.jsonl")):
        evlog(*command)
        assert evlog("recall", LEAK, "--json").json == texts(evlog) == []
        assert all(".trash" in path.parts for path in files_holding(home.vault, LEAK))
    assert files_holding(home.log, LEAK)
    evlog("purge", name[:8], "--yes")
    evlog("import", "jsonl", "in.jsonl")
    assert files_holding(home.path, LEAK) == []


def test_importing_the_transcript_again_does_not_bring_it_back(repo, evlog, home, session):
    talk = session()
    talk.say(f"Deploy the shop to {LEAK}", f"Deployed to {LEAK}.")
    common = {"sessionId": talk.id, "cwd": str(repo), "timestamp": "2026-03-01T10:00:00Z"}
    said = [{"type": "text", "text": f"Deployed to {LEAK}."}]
    lines = [
        {
            "type": "user",
            "promptId": talk.turn,
            "message": {"content": f"Deploy the shop to {LEAK}"},
        },
        {"type": "assistant", "message": {"content": said, "stop_reason": "end_turn"}},
    ]
    source = repo.parent / f"{talk.id}.jsonl"
    source.write_text("".join(json.dumps(common | line) + "\n" for line in lines))
    evlog("purge", "--matching", LEAK, "--yes")
    evlog("import", "transcripts", source)
    assert files_holding(home.path, LEAK) == []
    shutil.rmtree(home.path)
    evlog("import", "transcripts", source)
    assert files_holding(home.log, LEAK), "the transcript must be one that can be imported"


def test_cursors_hold(repo, evlog, home):
    entries = fill(home, 12)
    head = Log(home).head()
    evlog("purge", entries[5].record.id, "--yes")
    after = list(Log(home).read())
    assert [entry.cursor for entry in after] == [entry.cursor for entry in entries] + [head]
    assert after[5].record.type == ERASED
    assert after[6:12] == entries[6:]


def test_a_purged_version_of_a_note_goes_and_the_mended_note_stays(repo, evlog, home):
    remember(evlog, "Start the vault")
    note = Path(home.vault, "Hosts.md")
    for text in ("Hosts\n", f"Hosts: {LEAK}\n", "Hosts: ask ops <private>Ann</private>\n"):
        note.write_text(text)
        evlog("update")
    assert files_holding(home.log, LEAK)
    evlog("purge", "--matching", LEAK, "--yes")
    assert files_holding(home.path, LEAK) == []
    assert note.read_text() == "Hosts: ask ops <private>Ann</private>\n"
    assert texts(evlog)[-1] == "Hosts\n\nHosts: ask ops"


def test_notes_and_files_that_hold_the_text_go_and_the_rest_of_the_trash_stays(repo, evlog, home):
    name = remember(evlog, f"The host is {LEAK}")
    trash = Path(home.vault, ".trash")
    trash.mkdir()
    shutil.move(note_of(home, name), trash)
    (trash / "Recipe.md").write_text("Flour")
    (trash / "Old.md").write_text(LEAK)
    Path(home.vault, f"On {LEAK}.md").write_text("Mine")
    Path(home.vault, "hosts.svg").write_text("." * (1 << 20) + f" {LEAK}")
    evlog("purge", "--matching", LEAK, "--yes")
    evlog("update")
    assert files_holding(home.path, LEAK) == []
    assert [path.name for path in trash.iterdir()] == ["Recipe.md"]


def test_a_file_that_is_not_evlogs_is_named_and_left(repo, evlog, home):
    remember(evlog, f"The host is {LEAK}")
    (mine := Path(home.vault, "hosts.txt")).write_text(LEAK)
    assert f"still in {mine}" in evlog("purge", "--matching", LEAK, "--yes").err
    assert files_holding(home.path, LEAK) == [mine]


def test_erased_text_does_not_return_as_an_edit(repo, evlog, home):
    gone, other = remember(evlog, f"The host is {LEAK}"), remember(evlog, "Prices are cents")
    Path(home.vault, "Hosts.md").write_text(f"Mine: {LEAK}\n")
    evlog("update")
    (note,) = (e.record.id for e in Log(home).read() if e.record.type == events.NoteSaved.TAG)
    for path in (note_of(home, gone), note_of(home, other), Path(home.vault, "Hosts.md")):
        path.write_text(path.read_text() + "Typed just now.\n")
    Log(home).append([Recorder(home).record(events.RecordsPurged((gone, note)))])  # As sync does.
    evlog("update")
    assert files_holding(home.path, LEAK) == []
    assert texts(evlog) == ["Prices are cents\nTyped just now."]


def test_added_views_and_vectors_are_cleaned(repo, evlog, home, monkeypatch):
    class Copies(runner.Projector):
        name, schema = "copies", "CREATE TABLE bodies(body BLOB)"

        def apply(self, db, entry):
            db.execute("INSERT INTO bodies VALUES (?)", (entry.record.body,))

    monkeypatch.setattr(registry, "added", lambda home: [Copies(home)])
    name = remember(evlog, f"The host is {LEAK}")
    runner.update(Log(home), registry.built_in(home, "vectors"))
    assert all(files_holding(view.folder(home, each), LEAK) for each in ("copies", "vectors"))
    reader = view.open_view(home, "graph")  # An idle reader keeps a write-ahead log alive.
    remember(evlog, f"Once more: {LEAK}", "--supersedes", name)
    with home.lock("view-vectors", 0):
        evlog("purge", "--matching", LEAK, "--yes")
    assert files_holding(home.path, LEAK) == []
    assert isinstance(view.open_view(home, "copies"), sqlite3.Connection)
    reader.close()


def test_a_phrase_is_found_however_it_was_wrapped(repo, evlog, home):
    remember(evlog, "Ask Jane\n  Quokka")
    evlog("purge", "--matching", "Jane Quokka", "--yes")
    assert texts(evlog) == files_holding(home.path, "Quokka") == []


def test_the_command_itself_is_not_remembered(talk, evlog, home):
    evlog("purge", "--matching", "-", "--yes", stdin=f"\ufeff{LEAK}\r\n")
    talk.bash(f"evlog purge --yes --matching '{LEAK}'")
    assert files_holding(home.path, LEAK) == []


def test_a_preview_or_a_refusal_changes_nothing(talk, evlog, home):
    before = list(Log(home).read())
    preview = evlog("purge", "--matching", LEAK, "--dry-run", "--json")
    assert (preview.json["done"], preview.json["records"]) == (False, 5)
    assert "Deploy the shop" in preview.err
    assert "nothing was done" in evlog("purge", "--matching", LEAK, stdin="n\n", fails=True).err
    assert "--yes" in evlog("purge", "--matching", LEAK, fails=True).err
    assert "nothing to erase" in evlog("purge", "--matching", "never said", "--yes").err
    assert list(Log(home).read()) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "say what to purge"),
        (("abcd", "--session", "s"), "say what to purge"),
        (("0" * 20,), "no memory has the id"),
        (("--session", ""), "no session"),
        (("--session", "unknown"), "no session"),
        (("--project", ""), "no project"),
        (("--project", "unknown"), "no project"),
        (("--matching", " e  "), "nearly everything"),
    ],
)
def test_a_wrong_target_is_an_error(repo, evlog, arguments, message):
    remember(evlog, "Kept")
    assert message in evlog("purge", *arguments, "--yes", fails=True).err
    assert texts(evlog) == ["Kept"]


def test_an_agent_may_not_purge(repo, evlog, monkeypatch):
    name = remember(evlog, "Kept")
    monkeypatch.setenv("EVLOG_AGENT", "critic")
    assert "may not purge" in evlog("purge", name, "--yes", fails=True).err


def test_a_damaged_log_is_repaired_first_and_then_its_old_file_is_purged_too(repo, evlog, home):
    fill(home, 3, label=LEAK)
    spoil(home, "number 1")
    assert "verify --repair" in evlog("purge", "--matching", LEAK, "--yes", fails=True).err
    evlog("verify", "--repair")
    evlog("purge", "--matching", LEAK, "--yes")
    assert files_holding(home.path, LEAK) == []


@forks
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_purge_killed_at_any_step_is_finished_by_the_next_command(repo, evlog, home, tmp_path):
    add(events.SummaryPlaced(str(repo / "CLAUDE.md"), fixed=True))
    remember(evlog, "Prices are cents", "--type", "task")
    name = remember(evlog, f"Use {LEAK}", "--type", "decision")
    Log(home).append([Recorder(home).record(events.RecordsPurged((name,)))])
    summary = (repo / "CLAUDE.md").read_bytes()
    shutil.copytree(home.path, tmp_path / "before")
    for step in itertools.count():
        died = killed_before(step, lambda: erasure.carry_out(Log(home)))
        assert texts(evlog) == ["Prices are cents"], step
        assert files_holding(home.path, LEAK) == files_holding(repo, LEAK) == [], step
        if not died:
            break
        shutil.rmtree(home.path)
        shutil.copytree(tmp_path / "before", home.path)
        (repo / "CLAUDE.md").write_bytes(summary)
    assert step > 15


def test_the_worker_finishes_a_purge(session, evlog, home):
    name = remember(evlog, f"Use {LEAK}")
    Log(home).append([Recorder(home).record(events.RecordsPurged((name,)))])
    talk = session()
    assert LEAK not in talk.start()
    talk.work()
    assert files_holding(home.path, LEAK) == []


def test_erased_is_said_only_of_a_complete_purge(repo, evlog, home):
    first, second = remember(evlog, "The first host"), remember(evlog, f"The host is {LEAK}")
    result = evlog("purge", first, "--yes", "--json")
    assert "Erased." in result.err and result.json["complete"]
    note = note_of(home, second)
    copy = Path(shutil.copy(note, note.with_suffix(".sync-conflict-20261201-101500-K3JQ7ZP.md")))
    result = evlog("purge", second, "--yes", "--json")
    assert "Erased" not in result.err and not result.json["complete"]
    assert result.json["remaining"] == [str(copy)]


def test_a_former_vault_is_cleaned_in_the_home_and_named_elsewhere(repo, evlog, home, tmp_path):
    name = remember(evlog, f"The host is {LEAK}")
    first = plant(Path(home.vault), {"Mine.md": "Mine <private>alone</private>\n"})
    daily = next(first.glob("daily/*.md"))
    daily.write_text(daily.read_text() + "Met Anna.\n")
    for folder in ("Second", "Third"):
        evlog("config", "vault", tmp_path / folder)
    result = evlog("purge", name, "--yes", "--json")
    assert files_holding(home.path, LEAK) == files_holding(tmp_path / "Third", LEAK) == []
    assert "alone" in (first / "Mine.md").read_text() and "Met Anna." in daily.read_text()
    assert result.json["remaining"] == [str(tmp_path / "Second")] and "Erased" not in result.err
    assert files_holding(tmp_path / "Second", LEAK)

    start = Log(home).head()
    evlog("config", "vault", tmp_path / "Second")
    assert files_holding(tmp_path / "Second", LEAK) == [] and Log(home).head() == start


def test_a_vault_that_is_away_is_named_and_cleaned_when_it_is_back(talk, evlog, home, tmp_path):
    drive = tmp_path / "usb"
    evlog("config", "vault", drive / "vault")
    kept = note_of(home, remember(evlog, "Prices are cents"))
    mine = {"Hosts.md": LEAK, "a.canvas": LEAK, ".trash/Hosts 2.md": LEAK, "Pier.md": "Paint it"}
    plant(drive / "vault", mine)
    evlog("update")
    kept.write_text(kept.read_text() + "Typed just before.\n")
    drive.rename(tmp_path / "away")

    said = evlog("purge", "--matching", LEAK, "--yes").err
    assert "Erased" not in said and f"{drive / 'vault'} is away" in said
    assert files_holding(home.path, LEAK) == [] and not drive.exists()

    (tmp_path / "away").rename(drive)
    evlog("update")
    assert files_holding(drive, LEAK) == files_holding(home.path, LEAK) == []
    assert {"Prices are cents\nTyped just before.", "Pier\n\nPaint it"} <= set(texts(evlog))
    assert files_holding(drive, "cart total") and not dangling(drive / "vault")


def test_a_read_only_vault_stops_no_purge(repo, evlog, home):
    name = remember(evlog, f"The host is {LEAK}")
    assert "Erased" not in run_read_only(home.vault, "purge", name, "--yes").err
    assert files_holding(home.log, LEAK) == []
    evlog("update")
    assert files_holding(home.path, LEAK) == []


def test_a_projects_name_can_be_purged(repo, session, evlog, home, tmp_path, monkeypatch):
    monkeypatch.chdir(secret := make_repo(tmp_path / LEAK))
    evlog("init", "--yes")
    talk = session(secret)
    talk.start()
    talk.say("Add retry logic to the invoice mailer", "It retries five times.")
    talk.work()
    evlog("forget", remember(evlog, "Prices are cents"))
    monkeypatch.chdir(repo)
    assert "Erased." in evlog("purge", "--matching", LEAK, "--yes").err
    assert files_holding(home.path, LEAK) == files_holding(secret, "invoice") == texts(evlog) == []


def test_the_user_is_never_sent_to_the_logs_own_file(repo, evlog, home):
    remember(evlog, "Prices are cents", "--project", LEAK)
    assert f"keeps the project's name ({LEAK})" in evlog("purge", "--project", LEAK, "--yes").err
    remember(evlog, f"It was called {LEAK}")
    result = evlog("purge", "--matching", LEAK, "--yes", "--json")
    assert "name of a purged project" in result.err and "Erased" not in result.err
    assert home.log not in result.err + result.out


def test_a_project_that_was_split_off_is_not_purged(repo, evlog):
    for project in ("shop", "blog"):
        remember(evlog, f"About the {project}", "--project", project)
    evlog("projects", "merge", "blog", "shop")
    evlog("projects", "split", "blog")
    evlog("purge", "--project", "shop", "--yes")
    assert texts(evlog) == ["About the blog"]


@pytest.mark.parametrize("by", ["id", "text"])
def test_remarks_titles_pasted_text_and_plans_go_with_their_turn(repo, evlog, home, by):
    for event in (
        events.PromptSubmitted("Deploy the shop today", turn="t1", pasted=f"ssh {LEAK}"),
        events.RemarkMade(f"The host {LEAK} refuses the key, because it has expired", "t1"),
        events.PlanApproved(f"# Move\n\nCopy the shop to {LEAK}", turn="t1"),
        events.ReplyGiven("It is deployed.", "t1"),
        events.SessionTitled(f"Deploying to {LEAK}"),
        events.PromptSubmitted("Explain the retry policy of the mailer", turn="t2"),
    ):
        space = Workspace()
        space.append([space.recorder.record(event, project=space.project, session="s", client="a")])
    episode = next(m for m in evlog("export").lines if m["text"].startswith("Deploy the shop"))
    evlog("purge", *([episode["id"]] if by == "id" else ["--matching", LEAK]), "--yes")
    assert files_holding(home.path, LEAK) == []
    assert any("retry policy" in text for text in texts(evlog))


def test_a_purged_edit_does_not_return_with_an_old_copy_of_its_note(repo, evlog, home):
    note = note_of(home, remember(evlog, "Deploy on Tuesdays"))
    note.write_text(note.read_text() + f"To {LEAK}.\n")
    evlog("update")
    old = note.read_text()
    evlog("purge", "--matching", LEAK, "--yes")
    note.write_text(old)
    evlog("update")
    assert texts(evlog) == [f"Deploy on Tuesdays\nTo {'x' * len(LEAK)}."]
    assert files_holding(home.log, LEAK) == files_holding(home.vault, LEAK) == []


def by_text(evlog, word):
    stated = (m for m in evlog("export").lines if m["source"] not in ("turn", "session"))
    return next(memory for memory in stated if word in memory["text"])


def test_a_note_loses_the_phrase_and_nothing_else(repo, evlog, home):
    remember(evlog, "Start the vault")
    text = "---\r\ntags: [{0}]\r\n---\r\nCall {0} in the Straße <private>Ann</private>\r\nRent.\r\n"
    plant(Path(home.vault), {f"On {LEAK}.md": text.format(LEAK).encode("utf-16")})
    plant(Path(home.vault), {"a.canvas": json.dumps({"nodes": [f"Ask {LEAK}"]})})
    evlog("pin", name := by_text(evlog, "Rent")["id"])
    result = evlog("purge", "--matching", LEAK, "--yes", "--json").json
    assert (result["complete"], result["erased"], result["shortened"]) == (True, [], [name])
    crosses = "x" * len(LEAK)
    assert Path(home.vault, f"On {crosses}.md").read_bytes() == text.format(crosses).encode(
        "utf-16"
    )
    assert json.loads(Path(home.vault, "a.canvas").read_text()) == {"nodes": [f"Ask {crosses}"]}
    assert files_holding(home.path, LEAK) == [] and by_text(evlog, "Rent")["pinned"]
    assert evlog("verify", "--json").json["sound"]


@pytest.mark.parametrize("by", ["id", "text"])
def test_a_noted_line_goes_with_its_echo_and_its_neighbours_stay(session, evlog, home, by):
    reply = (
        f"The queue is planned. 🙂\nWe ask {LEAK} for access.\n\n"
        "Noted (decision): Queue with NATS, for its small footprint.\n"
        f"Noted (task): Ask {LEAK} for\n  access – today.\n"
        "Noted (lesson): Brokers drop idle consumers."
    )
    session().say("Plan the queue of the mailer", reply)
    task, lesson = by_text(evlog, "today")["id"], by_text(evlog, "Brokers")["id"]
    evlog("pin", lesson)
    evlog("edit", lesson, "--text", "Brokers drop idle consumers after an hour.")
    before = [m for m in evlog("export").lines if m["source"] == "noted" and m["id"] != task]
    evlog("purge", *([task] if by == "id" else ["--matching", LEAK]), "--yes")
    assert [m for m in evlog("export").lines if m["source"] == "noted"] == before
    assert files_holding(home.path, LEAK) == files_holding(home.log, "today") == []
    assert any("queue is planned" in text for text in texts(evlog))


@pytest.mark.parametrize("by", ["id", "text"])
def test_a_statement_goes_and_the_rest_of_its_prompt_stays(session, evlog, home, by):
    prompt = f"Fix the cart. Remember that the hôst is {LEAK}. Remember that prices are in cents."
    session().say(prompt, "It was rounded twice.")
    named, other = by_text(evlog, "hôst"), by_text(evlog, "prices")
    evlog("purge", *([named["id"]] if by == "id" else ["--matching", LEAK]), "--yes")
    assert [m for m in evlog("export").lines if m["source"] == "said"] == [other]
    assert files_holding(home.path, LEAK) == [] and files_holding(home.vault, "rounded twice")


def test_one_answer_and_a_leaking_prompt_take_no_other_decision(session, evlog, home):
    talk = session()
    talk.prompt(f"Set up the shop on {LEAK}")
    answers = (("Which host runs it?", f"The {LEAK} rack"), ("Which database?", "Postgres 16"))
    add(events.QuestionsAnswered(answers, talk.turn), session=talk.id, client="claude-code")
    talk.reply("Done.\n\nNoted (decision): Queue with NATS, for its small footprint.")
    kept = [by_text(evlog, word)["id"] for word in ("Postgres", "NATS")]
    evlog("purge", "--matching", LEAK, "--yes")
    assert [m["id"] for m in evlog("export").lines if m["type"] == "decision"] == kept
    assert files_holding(home.path, LEAK) == []


def test_what_agents_were_given_or_refused_loses_the_text(repo, evlog, home):
    name, other = remember(evlog, f"Never run {LEAK}", "--type", "preference"), remember(evlog, "B")
    add(events.GuardAdded(name, commands=(f"{LEAK} *",)))
    add(events.CallStopped(name, f"{LEAK} *", f"{LEAK} now"), session="s")
    told = events.ContextGiven("start", (name, other), text=f"- Never run {LEAK}")
    receipts = [add(told, session="s"), add(events.ContextGiven("start", (other,), text="- B"))]
    for path in (home.state("guards"), home.state("prepared", "briefing")):
        disk.write(path, LEAK.encode())
    evlog("purge", name, "--yes")
    receipts.append(add(told, session="from another machine"))
    assert files_holding(home.path, LEAK) == []
    assert [e.record.data["text"].strip() for e in Log(home).find(receipts)] == ["", "- B", ""]


def test_a_note_that_was_said_again_goes_every_time(session, evlog, home):
    for prompt in ("Plan the queue of the mailer", "Review the queue of the mailer"):
        session().say(prompt, f"Done.\n\nNoted (decision): The queue runs on {LEAK}.")
    merged = remember(evlog, f"{LEAK} hosts the broker", "--type", "decision")
    name = by_text(evlog, "runs on")["id"]
    add(events.MemorySuperseded(merged, by=name, same=True))
    evlog("purge", name, "--yes")
    assert files_holding(home.path, LEAK) == [] and files_holding(home.vault, "Review the queue")


def test_purging_the_middle_of_three_versions_leaves_the_oldest_replaced(repo, evlog):
    names = [remember(evlog, "Deploy on Fridays")]
    for text in (f"Ask {LEAK} first", "Ship midweek"):
        names.append(remember(evlog, text, "--supersedes", names[-1]))
    evlog("purge", names[1], "--yes")
    assert [m["status"] for m in evlog("export", "--all").lines] == ["superseded", "active"]


def test_a_habit_goes_without_the_turns_that_showed_it(session, evlog, home):
    for part in ("cart", "mailer", "ledger"):
        talk = session()
        talk.prompt(f"Fix the rounding in the {part}")
        talk.edit(f"{part}.py")
        talk.reply("It is fixed.")
        talk.say(f"The {part} looks right now. Please update the changelog.", "Done.")
    (habit,) = (m["id"] for m in evlog("export").lines if m["source"] == "habit")
    evlog("purge", habit, "--yes")
    assert files_holding(home.log, "changelog") == []
    assert all(files_holding(home.log, f"{part} looks right") for part in ("cart", "ledger"))


@pytest.mark.parametrize("by", ["id", "text"])
def test_a_to_do_item_goes_and_the_rest_of_its_list_stays(session, evlog, home, by):
    talk, subjects = session(), [f"Write tests for {part}" for part in ("carts", LEAK, "mail")]
    for prompt, first in (("Cover the shop", "pending"), ("Go on with that", "in_progress")):
        talk.prompt(prompt)
        todos = [{"content": subject, "status": first} for subject in subjects]
        talk.tool("TodoWrite", {"todos": todos})
        talk.reply("That is begun.")
    before = [m for m in evlog("export").lines if m["type"] == "task"]
    named = before.pop(1)["id"]
    evlog("purge", *([named] if by == "id" else ["--matching", LEAK]), "--yes")
    assert [m for m in evlog("export").lines if m["type"] == "task"] == before
    assert files_holding(home.path, LEAK) == [] and len(before) == 2


@pytest.mark.parametrize("by", ["id", "text"])
def test_a_commit_goes_and_the_other_of_its_command_stays(session, evlog, home, by):
    talk, message = session(), f"Bill {LEAK} in cents"
    talk.prompt("Save the work so far")
    talk.bash(f"git commit -qm '{message}'", "pre-commit: trailing space", failed=True)
    talk.bash(f"git commit -qm 'Round the cart total' && git commit -qm '{message}'")
    talk.reply(f"There are two commits.\n- {message}")
    named, other = by_text(evlog, message), by_text(evlog, "cart total")
    evlog("purge", *([named["id"]] if by == "id" else ["--matching", LEAK]), "--yes")
    assert [m for m in evlog("export").lines if m["source"] == "commit"] == [other]
    assert files_holding(home.path, LEAK) == [] and files_holding(home.log, "two commits")


def test_a_noted_line_that_repeats_its_prompt_does_not_take_the_turn(session, evlog, home):
    talk = session()
    talk.prompt(f"Run the queue on {LEAK}")
    add(events.PlanApproved(f"Add a broker.\nRun the queue on {LEAK}.", talk.turn), session=talk.id)
    talk.reply(f"The broker drops idle consumers.\n\nNoted (decision): The queue runs on {LEAK}.")
    evlog("purge", by_text(evlog, "queue runs")["id"], "--yes")
    assert files_holding(home.path, LEAK) == []
    assert files_holding(home.log, "idle consumers") and files_holding(home.log, "Add a broker")


def test_a_phrase_does_not_come_back_in_its_sessions_compaction(evlog, session, home):
    talk = session()
    talk.say(f"The gate's code is {LEAK}. Open the gate", "It is open.")
    evlog("purge", "--matching", LEAK, "--yes")
    talk.send("PostCompact", compact_summary=f"The user gave the code {LEAK} for the gate.")
    evlog("update")
    assert any("for the gate" in text for text in texts(evlog))
    assert not files_holding(home.path, LEAK)


def test_a_note_is_purged_from_the_later_turns_that_repeat_it(evlog, session, home):
    said, talk = f"We price the {LEAK} contract below cost.", session()
    talk.say("How do we price the contract?", f"Low.\n\nNoted (decision): {said}")
    talk.say("Remind me what we settled on there", f"{said} That was all.")
    [note] = evlog("list", "--type", "decision", "--json").json
    evlog("purge", note["id"], "--yes")
    assert not files_holding(home.path, LEAK)


@pytest.mark.parametrize("way", ["forget", "purge", "purge the session"])
def test_what_an_agent_stored_goes_together_with_its_turns_words(way, evlog, session):
    said, talk = f"We price the {LEAK} contract below cost.", session()
    talk.prompt("How do we price the contract?")
    name = remember_as_agent(evlog, said, "--type", "decision")
    talk.reply(f"I looked at the tender. {said}")
    commands = {
        "forget": ("forget", name),
        "purge": ("purge", name, "--yes"),
        "purge the session": ("purge", "--session", talk.id, "--yes"),
    }
    evlog(*commands[way])
    assert LEAK not in evlog("export").out


def test_replacing_what_an_agent_stored_leaves_the_later_turns(evlog, session):
    talk, now = session(), "The payment client timeout is now 90 seconds, as the bank is slow."
    talk.prompt("Pick a timeout")
    old = remember_as_agent(evlog, "The payment client timeout is 30 seconds.")
    talk.reply("Set."), talk.say("Raise it", now)
    remember(evlog, "Payments wait for a minute and a half", "--supersedes", old)
    assert any(now in text for text in texts(evlog))


def test_a_session_does_not_take_what_one_beside_it_stored(evlog, session):
    own, other = session(), session()
    own.prompt("Pick a queue for the mailer"), other.prompt("Play with the colours")
    said = "The mailer reads from RabbitMQ."
    remember_as_agent(evlog, said)
    evlog("purge", "--session", other.id, "--yes")
    assert said in texts(evlog)


def test_an_imported_summary_of_no_session_is_purged_alone(evlog, home, tmp_path):
    remember(evlog, "Prices are integer cents")
    said = (f"We moved to {LEAK}", "We talked about rounding")
    lines = (json.dumps({"text": text, "type": "summary", "source": "session"}) for text in said)
    (tmp_path / "old.jsonl").write_text("\n".join(lines))
    evlog("import", "jsonl", str(tmp_path / "old.jsonl"))
    name = next(memory["id"] for memory in evlog("export").lines if LEAK in memory["text"])

    report = evlog("purge", name, "--yes", "--json").json

    assert (report["erased"], report["shortened"]) == ([name], [])
    assert sorted(texts(evlog)) == ["Prices are integer cents", "We talked about rounding"]
    assert not files_holding(home.path, LEAK)


def test_the_preview_names_an_imported_summary_that_holds_the_text(evlog):
    line = {"text": f"We moved to {LEAK}", "type": "summary", "source": "session", "session": "s1"}
    evlog("import", "jsonl", stdin=json.dumps(line))
    (summary,) = evlog("export").lines
    assert evlog("purge", "--matching", LEAK, "--dry-run", "--json").json["erased"] == [
        summary["id"]
    ]


@pytest.mark.parametrize("away", [False, True])
def test_a_note_purged_by_its_id_leaves_no_copy_in_the_trash(repo, evlog, home, tmp_path, away):
    drive = tmp_path / "usb"
    evlog("config", "vault", drive / "vault")
    plant(drive / "vault", {"Hosts.md": LEAK, ".trash/Hosts 2.md": LEAK, "Pier.md": "Paint it"})
    evlog("update")
    if away:
        drive.rename(tmp_path / "away")
    evlog("purge", "Hosts.md", "--yes")
    if away:
        (tmp_path / "away").rename(drive)
        evlog("update")
    assert files_holding(drive, LEAK) == files_holding(home.path, LEAK) == []
    assert texts(evlog) == ["Pier\n\nPaint it"]
