"""`evlog inject`: whatever happens, the note is kept."""

import pytest
from play import files_holding
from stub_model import answer, finding

NOTE = "Call with Kim.\n\nWe will bill in euros. I prefer short invoices.\n\nSend her the VAT form."
PARTS = answer(
    finding("Billing is in euros.", quote="We will bill in euros"),
    finding("The user prefers short invoices.", "preference", quote="I prefer short invoices"),
    finding("Send Kim the VAT form.", "task"),
)


def test_a_short_note_is_kept_verbatim_without_a_call(stub, repo, evlog, home):
    (memory,) = evlog("inject", "Ask Kim", "about 消費税", "--json").json
    assert (memory["text"], memory["source"]) == ("Ask Kim about 消費税", "inject")
    assert files_holding(home.vault, "source: inject")
    assert stub.calls == []


def test_a_long_note_is_split_and_routed_and_stays_in_history(stub, repo, evlog, kept):
    stub.will(PARTS)
    parts = evlog("inject", "--json", stdin=NOTE).json
    assert [(m["type"], m["trust"]) for m in parts] == [
        ("decision", "user"),
        ("preference", "user"),
        ("task", "agent"),
    ]
    whole, *rest = kept("inject")
    assert (whole.text, whole.status) == (NOTE, "superseded")
    assert [memory.id for memory in rest] == [part["id"] for part in parts]

    assert "injected before" in evlog("inject", NOTE).err
    assert (len(stub.calls), len(kept("inject"))) == (1, 4)


@pytest.mark.parametrize(
    "step", [{"out": "Not logged in", "status": 1}, {"out": "Nice note!"}, answer()]
)
def test_a_long_note_is_kept_whole_if_the_model_fails(stub, repo, evlog, kept, step):
    stub.will(step, PARTS)
    assert "kept whole" in evlog("inject", NOTE).err
    assert [(m.text, m.status) for m in kept("inject")] == [(NOTE, "active")]
    assert len(evlog("inject", NOTE, "--json").json) == 3


def test_no_call_is_made_when_off_capped_or_told_not_to(stub, repo, evlog, setting, kept):
    evlog("inject", NOTE, "--verbatim")
    setting(daily_calls=0)
    assert "cap" in evlog("inject", NOTE).err
    setting(daily_calls=5, enabled=False)
    evlog("inject", NOTE)
    assert (stub.calls, [memory.text for memory in kept("inject")]) == ([], [NOTE])
    stub.will(PARTS)
    assert "quota" in evlog("inject", NOTE, "--distill").err
    assert len(kept("inject")) == 4


def test_a_very_long_note_is_split_in_pieces_all_or_none(stub, repo, evlog, kept):
    paragraphs = [f"Paragraph {n}. {'Words and more. ' * 60}End." for n in range(20)]
    note = "\n\n".join(paragraphs)
    first, second = answer(finding("The first half.")), answer(finding("The second half."))
    stub.will(first, {"status": 1}, first, second)
    assert len(evlog("inject", "--json", stdin=note).json) == len(kept("inject")) == 1
    parts = evlog("inject", "--json", stdin=note).json
    assert [memory["text"] for memory in parts] == ["The first half.", "The second half."]
    assert all(sum(text in prompt for prompt in stub.prompts[2:]) == 1 for text in paragraphs)


def test_secrets_and_private_text_reach_neither_the_model_nor_the_disk(stub, repo, evlog, home):
    token = "ghp_" + "a1B2" * 9
    evlog("inject", f"{NOTE} {token} <private>my salary</private>")
    for text in (token, "my salary"):
        assert text not in stub.prompts[0] and files_holding(home.path, text) == []


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_a_file_and_stdin_read_alike_in_any_encoding(repo, evlog, tmp_path, codec):
    data = f"\n{NOTE} €\n\n".replace("\n", "\r\n").encode(codec)
    (tmp_path / "note.md").write_bytes(data)
    from_file = evlog("inject", "--file", tmp_path / "note.md", "--json").json
    assert from_file == evlog("inject", "-", "--json", stdin=data).json
    assert from_file[0]["text"] == f"{NOTE} €"


@pytest.mark.parametrize(
    ("arguments", "stdin", "told"),
    [
        ([], " \n", "nothing to keep"),
        (["<private>all of it"], "", "nothing to keep"),
        ([], b"caf\xe9", "not UTF-8"),
        ([], b"ELF binary\0\0\1 data", "not text"),
        ([], "a " * 600_000, "over 1 MB"),
        (["--file", "absent.md"], "", "absent.md"),
        (["text", "--file", "absent.md"], "", "not both"),
        ([".git/HEAD"], "", "add --file"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_refused_in_one_line(repo, evlog, kept, arguments, stdin, told):
    (line,) = evlog("inject", *arguments, stdin=stdin, fails=True).err.splitlines()
    assert told in line
    assert kept("inject") == []


def test_an_agents_note_stays_in_its_namespace_and_states_no_preference(
    stub, repo, evlog, kept, monkeypatch
):
    monkeypatch.setenv("EVLOG_AGENT", "scout")
    stub.will(PARTS)
    assert [m["type"] for m in evlog("inject", NOTE, "--json").json] == ["decision", "task"]
    assert {(m.namespace, m.trust) for m in kept("inject")} == {("agent-scout", "agent")}


def test_a_note_from_an_agents_shell_is_not_the_users(stub, repo, evlog, kept, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    stub.will(PARTS)
    assert [m["type"] for m in evlog("inject", NOTE, "--json").json] == ["decision", "task"]
    assert {memory.trust for memory in kept("inject")} == {"agent"}
