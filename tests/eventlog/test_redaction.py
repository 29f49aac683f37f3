"""Secrets never reach the disk, by any way in, and ordinary text is left alone."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from play import files_holding

from evlog.cli.app.workspace import Workspace
from evlog.cli.mcp import tools
from evlog.eventlog import events
from evlog.eventlog.events.tools import Fault
from evlog.eventlog.log import Log
from evlog.eventlog.recorder import Recorder
from evlog.eventlog.redact import CLOSE, OPEN, UNCHECKED, redact, redact_for_id, scrub
from evlog.eventlog.secrets.formats import FORMATS
from evlog.eventlog.secrets.markers import NAME_MARKERS
from evlog.eventlog.secrets.positions import HINTS, POSITIONS
from evlog.hooks.clients import wire

VALUE = "Zq7Lm2Xw9Rt4Vb8N"
TOKEN = "ghp_" + VALUE * 2
PATTERNS = [
    *FORMATS,
    *(("password", m, pattern, example.replace("§", VALUE)) for m, pattern, example in POSITIONS),
    *(("password", m, pattern, example.replace("§", VALUE * 2)) for m, pattern, example in HINTS),
]
NAMES = [name for name, *_ in PATTERNS]
EXAMPLES = [example for *_, example in PATTERNS]


@pytest.mark.parametrize(("name", "markers", "pattern", "example"), PATTERNS, ids=NAMES)
def test_each_pattern_hides_its_example(name, markers, pattern, example):
    assert re.search(pattern, example)
    assert any(marker in example.lower() for marker in markers)
    clean = redact(f"before {example}\nafter")
    assert VALUE.lower()[1:] not in clean.lower()
    assert re.fullmatch(rf"(?s)before .*\[redacted:{name}\].*\nafter", clean)


@pytest.mark.parametrize(
    "text",
    [
        *("export API_KEY=@", "PGPASSWORD=@ psql", "DB_PASSWORD_PROD=@", "$env:API_TOKEN = '@'"),
        *("aws_secret_access_key = a/b@", "aws configure set aws_secret_access_key @"),
        *('STRIPE_KEY="@"', "OPENAI_KEY: @", 'DB_PASSWORD="it\'s @"', 'DB_PASSWORD="$x@"'),
        *("the api key is @", "my password is `@`", "**Password:** @", "password       = '@'"),
        *('password: str = "@"', "token := `@`", 'password = b"@"', 'env["API_KEY"] = "@"'),
        *(r"{\"password\": \"@\"}", "<password>@</password>", '"auth": "@=="', '--token "@"'),
        *('-H "x-api-key: @"', '"Authorization": "Bearer @"', "Cookie: a=1; session=@"),
        *("https://x.example/?key=@", "https://x.example/?access_token=@&page=2", "Id=sa;Pwd=@;"),
        *("Password=a1b2c3&@;", "machine x login y password @", "redis-cli -a @", "token='@"),
        *(r"x\nsk-" + "ant-api03-@", "key%3Dsk-" + "ant-api03-@", 'token="' + "a" * 900 + '@"'),
        "-----BEGIN OPENSSH PRIVATE" + " KEY-----\n@",
    ],
)
def test_a_secret_is_hidden_however_it_is_written(text):
    assert VALUE not in redact(text.replace("@", VALUE))


@pytest.mark.parametrize("password", [VALUE, f"a@{VALUE}", f"a/{VALUE}", VALUE * 40])
def test_a_url_loses_its_password_and_keeps_the_rest(password):
    clean = redact(f"postgres://app:{password}@db.example/shop")
    assert clean == "postgres://app:[redacted:password]@db.example/shop"


@pytest.mark.parametrize(
    "text",
    [
        "git checkout 4f2a9c1e8b7d6f5a4c3b2a1908f7e6d5c4b3a291",
        "session 3f2504e0-4f89-41d3-9a0c-0305e82c3301",
        *("token = get_token()", 'password = request.form["password"]', "tokens = lexer2.tokens"),
        *("max_tokens=100000", "token: string;", '"token": "string"', 'if token == "abcd":'),
        *("connect(password=password)", "PRIMARY_KEY=user_id", 'secret_name = "db-secret"'),
        *("secret: ${{ secrets.DEPLOY }}", 'TOKEN="$GITHUB_TOKEN"', "Bearer <your token>"),
        *("ssh://git@example.com:22/a", "http://localhost:3000/@scope/pkg", "PWD=/home/dev2/shop"),
        *("task-12345678901234567890123", "the token is base64-encoded", "all 12 tests pass"),
        *("password: required", 'print("token=", a, "b")', "数据库 café 🙂"),
    ],
)
def test_hashes_ids_and_ordinary_code_stay(text):
    assert redact(text) == text


def test_real_transcripts_give_next_to_no_false_hits(data):
    lines = (data / "transcripts" / "entire-cli").rglob("*.jsonl")
    messages = (wire.objects(line) for path in lines for line in path.read_bytes().splitlines())
    texts = {wire.content(wire.field(m, "message", "content")) for each in messages for m in each}
    assert len(texts) > 300
    assert sum("[redacted:" in redact(text) for text in texts) <= len(texts) // 1000


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a <private>b</private> c", "a  c"),
        ("a <PRIVATE>b\nb</Private> c", "a  c"),
        ("a <private>b <private>b</private> b</private> c", "a  c"),
        ('a <private why="x">b, never closed', "a "),
        ("ssh -i <private key> host. Go on", "ssh -i <private key> host. Go on"),
        ("a <private note>b</private> c", "a  c"),
        ("a `<private>` hides text. Go on", "a `<private>` hides text. Go on"),
        ("put it in `<private>` and `</private>`.", "put it in `<private>` and `</private>`."),
        ("`<private>` as in <private>b</private> c", "`<private>` as in  c"),
        ("run `login <private>b</private>` c", "run `login ` c"),
        ("run `login <private>b` c", "run `login ` c"),
        ("```xml\n<private>\nb\n```\nc", "```xml\n```\nc"),
        ("it`s <private>`b` b</private> c", "it`s  c"),
        ("a <private>b `</private>` b</private> c", "a  c"),
        ("a <private>`b`</private> c", "a  c"),
        ("'<private>b' c", "'"),
        ('a "<private>"b c', 'a "'),
        ("a '<private>\" b", "a '"),
        ("it's<private>' b", "it's"),
        ("a '<private>' b </private> c", "a ' c"),
        ('a "<private>" hunter2 "</private>" c', 'a "" c'),
        ('a "<private>b</private>" c', 'a "" c'),
        ("'<private>' as in <private>b</private> c", "'<private>' as in  c"),
        ("'<private>' as in <private>b c", "'<private>' as in "),
        ("a <private>b '</private>' b", "a "),
        ("a <private note>b '</private>' b", "a "),
        ("a <private>b '<private>' b '</private>' b", "a "),
        ("a <evlog>a wish</evlog> c", "a  c"),
        (f"a {OPEN}recalled{CLOSE} c", "a  c"),
        ("half an emoji \ud83d", "half an emoji \ufffd"),
    ],
)
def test_private_spans_and_injections_are_removed(text, kept):
    assert redact(text) == kept


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"what does {a}<private>{b} do here?"
            for a, b in ("''", '""', "‘’", "“”", "„“", "«»", "»«")
        ),
        "「<private>」は何ですか",
        "what does '</private>' do here?",
        "put it between '<private>' and '</private>', then go on",
        'is "<private>...</private>" case-sensitive?',
        r'run sh -c "grep \"<private>\" notes.md" and go on',
        '```py\nOPEN = "<private>"\nLIMIT = 5\n```',
        """'<private>' or "<PRIVATE>"?""",
    ],
)
def test_a_tag_in_quotes_is_only_a_mention(text, session, home):
    session().prompt(text)
    assert [entry.record.data.get("text") for entry in Log(home).read()].count(text) == 1


@pytest.mark.parametrize(
    "text",
    [
        '"<private>" Wombat <private>x</private> Wombat </private>',
        '"<private>" Wombat earns 90k, see the "<private>" tag </private>',
    ],
)
def test_a_quoted_tag_that_is_closed_later_hides_its_span(text):
    assert "Wombat" not in redact(text)


def test_a_third_partys_field_is_hidden_by_its_name():
    clean = scrub({"db": {"password": "plain words", "host": "plain words"}})
    assert clean == {"db": {"password": "[redacted:assignment]", "host": "plain words"}}


@given(st.sampled_from(EXAMPLES), st.integers(1, 120))
def test_no_cut_lets_part_of_a_secret_through(example, limit):
    clean = redact(example, limit=limit)
    assert len(clean) <= limit
    assert "q7l" not in clean.lower()


PIECES = [*EXAMPLES, *(marker for _, markers, _, _ in PATTERNS for marker in markers)]
PIECES += [*" \n\"'`=:@/\\<>[]$1a", "<private>", "</private>", "\ud83d", "İ", "password", "\r\n"]
SOUP = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@given(SOUP, SOUP)
def test_nothing_around_a_token_shields_it(before, after):
    clean = redact(f"{before} {TOKEN} {after}")
    assert TOKEN not in clean
    assert clean.encode() == clean.encode(errors="replace")


@given(st.lists(st.sampled_from(EXAMPLES), max_size=5).map("\n".join))
def test_redacting_again_changes_nothing(text):
    assert redact(clean := redact(text)) == clean


@pytest.mark.parametrize(("markers", "pattern", "example"), [p[1:] for p in PATTERNS], ids=NAMES)
def test_no_pattern_is_slower_than_linear(markers, pattern, example):
    def cost(piece, size):
        text, start = piece * (size // len(piece)), time.thread_time()
        compiled.findall(text)
        return time.thread_time() - start

    compiled = re.compile(pattern)
    for piece in {*markers[:3], *(example[:end] for end in range(4, min(len(example), 50), 7))}:
        # Thirty times the text: nine hundred times the work, were it quadratic.
        assert cost(piece, 30_000) < 200 * cost(piece, 1000) + 0.02, piece


@pytest.mark.parametrize(
    "piece",
    [
        *NAME_MARKERS[:6],
        "key=",
        "a,password\n",
        "`<private>` ",
        "'<private>' ",
        "token='",
        "password:\n",
        "pwd=a1b2c3;",
        "secret is ",
        "pass_" * 30,
    ],
)
def test_names_are_read_in_linear_time(piece):
    def cost(size):
        text, start = piece * (size // len(piece)), time.thread_time()
        redact(text)
        return time.thread_time() - start

    cost(1000)
    assert cost(30_000) < 200 * cost(1000) + 0.02


def test_a_new_field_is_redacted_unless_its_type_says_that_it_holds_ids(home):
    class Added(events.Event, frozen=True):
        prompt: str = ""
        nested: tuple[Fault, ...] = ()
        named: dict[str, str] = {}  # noqa: RUF012
        turn: str = ""  # The name of an id in other events.
        one: events.Id = ""
        many: events.Ids = ()

    event = Added(TOKEN, (Fault(error=TOKEN),), {TOKEN: TOKEN}, TOKEN, TOKEN, (TOKEN,))
    body = Recorder(home).record(event).data
    assert len(body) == 6
    assert {name for name, value in body.items() if TOKEN in str(value)} == {"one", "many"}


def test_ids_are_made_from_text_as_the_first_release_redacted_it():
    text = f'credentials: "include", ENV DB_PASSWORD {VALUE}, {TOKEN} <private>a</private>'
    expected = f'credentials: "[redacted:assignment]", ENV DB_PASSWORD {VALUE}, [redacted:github] '
    assert redact_for_id(text, 800) == expected
    assert redact_for_id("<evlog>a</evlog> `<private>` b", 800) == "<evlog>a</evlog> `"


SLOW, STALLS = r"(a|aa)+$|ACME-\w+", f"ACME-{VALUE} {'a' * 80}!"


def test_a_slow_pattern_withholds_the_text_and_holds_nothing_up(evlog, session, home):
    evlog("config", "redact", SLOW)
    session().prompt(STALLS)
    session().prompt(f"Kept words ACME-{VALUE}")
    texts = [entry.record.data["text"] for entry in Log(home).read() if "text" in entry.record.data]
    assert texts == [UNCHECKED, "Kept words [redacted:custom]"]
    assert files_holding(home.path, VALUE) == []


def test_a_slow_pattern_is_stopped_in_any_thread():
    with ThreadPoolExecutor() as pool:
        assert pool.submit(redact, STALLS, (SLOW,)).result() == UNCHECKED


def test_a_users_pattern_may_name_the_part_to_hide():
    assert redact("badge 4471 ok", (r"badge (?P<secret>\d+)",)) == "badge [redacted:custom] ok"


SECRETS = f"{TOKEN} and <private>{VALUE}</private> and ACME-{VALUE} then <private>{VALUE}"


def by_hooks(evlog, talk, home):
    talk.prompt(f"Kept words {SECRETS}")
    talk.bash(f"export TOKEN={VALUE}; make deploy", f"error: {SECRETS}", failed=True)
    talk.tool("Read", {"file_path": ".env"}, {"file": {"content": f"UNKNOWN={VALUE}"}})
    talk.tool("ExitPlanMode", {"plan": SECRETS})
    talk.tool("AskUserQuestion", {}, {"answers": {SECRETS: SECRETS}})
    talk.task("1", SECRETS)
    talk.send("SubagentStop", agent_type="Explore", last_assistant_message=SECRETS)
    talk.send("PostCompact", compact_summary=SECRETS)
    talk.reply(SECRETS)


def by_remember(evlog, talk, home):
    evlog("remember", f"Kept words {SECRETS}", "--tag", TOKEN)


def by_jsonl(evlog, talk, home):
    line = {"text": f"Kept words {SECRETS}", "title": TOKEN, "files": [TOKEN], "ref": TOKEN}
    Path("in.jsonl").write_text(json.dumps(line))
    evlog("import", "jsonl", "in.jsonl")


def by_transcript(evlog, talk, home):
    line = {"type": "user", "sessionId": "s", "uuid": "u", "cwd": str(talk.cwd)}
    line |= {"timestamp": "2026-03-01T10:00:00Z", "message": {"content": f"Kept words {SECRETS}"}}
    Path("s.jsonl").write_text(json.dumps(line) + "\n")
    evlog("import", "transcripts", "s.jsonl")


def by_mcp(evlog, talk, home):
    tools.call("remember", {"content": f"Kept words {SECRETS}"}, Workspace(), None)


def by_vault(evlog, talk, home):
    Path(home.vault).mkdir()
    (note := Path(home.vault, "Mine.md")).write_text(f"Kept words {SECRETS}")
    evlog("update")
    note.unlink()


def by_the_spool_and_the_error_log(evlog, talk, home):
    with Log(home).locked():
        talk.prompt(f"Kept words {SECRETS}")
    assert home.settings.redact
    home.report("hook", ValueError(SECRETS))
    assert files_holding(home.path, VALUE) == []


@pytest.mark.parametrize("way", [way for name, way in globals().items() if name.startswith("by_")])
def test_every_way_in_passes_the_one_filter(way, evlog, session, home):
    evlog("config", "redact", r"ACME-\w+")
    way(evlog, session(), home)
    evlog("update")
    assert files_holding(home.log, "Kept words")
    assert files_holding(home.path, VALUE) == files_holding(home.path, VALUE.lower()) == []


def test_a_slip_in_the_settings_does_not_switch_the_users_patterns_off(evlog, session, home):
    evlog("config", "redact", r"ACME-\w+")
    assert "not a regular expression" in evlog("config", "redact", "(", fails=True).err
    Path(home.config).write_text("redact = [")
    session().prompt(f"Kept words ACME-{VALUE}")
    assert files_holding(home.log, "Kept words [redacted:custom]")


def test_excluded_paths_and_projects_leave_no_record(evlog, session, home, repo, tmp_path):
    evlog("config", "exclude", '["*.pem", "payroll", "clients/*"]')
    (client := tmp_path / "clients" / "acme").mkdir(parents=True)
    talk = session()
    talk.edit("keys/server.pem")
    talk.bash("cat payroll/march.csv")
    session(client).say("Fix the invoices of Acme", "Done.")
    assert list(Log(home).read()) == []
    talk.edit("src/payroll_test.py")
    assert len(list(Log(home).read())) == 1


@pytest.mark.parametrize("rule", ["./payroll", "/payroll", "$HOME/real", "~/link", "."])
def test_an_exclusion_holds_however_the_path_is_spelled(rule, evlog, session, home, repo):
    user = repo.parent / "user"
    (user / "real").mkdir()
    (user / "link").symlink_to(user / "real")
    evlog("config", "exclude", rule)
    session().edit(user / "real" / "a.csv" if rule[0] in "$~" else "payroll/a.csv")
    assert list(Log(home).read()) == []


@pytest.mark.parametrize("kept_out", ["paused", "excluded", ""])
def test_a_compaction_does_not_bring_in_what_was_kept_out(kept_out, evlog, session, home):
    if kept_out == "paused":
        evlog("pause"), evlog("resume")
    elif kept_out:
        evlog("config", "exclude", "payroll")
    session().send("PostCompact", compact_summary="We wrote to Halvorsen in `payroll/notice.md`.")
    assert bool(files_holding(home.log, "Halvorsen")) == (not kept_out)


def test_a_compaction_that_names_an_excluded_file_alone_is_not_kept(evlog, session, home):
    evlog("config", "exclude", "salaries.csv")
    session().send("PostCompact", compact_summary="We read Halvorsen's pay in `salaries.csv`.")
    assert not files_holding(home.log, "Halvorsen")
