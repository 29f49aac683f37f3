"""The commands, flags, settings and JSON fields of release 196a4d5. Add to them; remove none."""

import json
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest

FIXTURE = Path(__file__).parents[1] / "fixtures" / "release-196a4d5"

# Arguments are in capitals, optional ones in brackets. A flag that takes a value is given one.
COMMANDS = {
    "init": "--yes -y --scope=user --hooks=resident --distill --summary-file=x",
    "uninstall": "--scope=project --yes -y",
    "demo": "",
    "mcp": "--agent=x --home=x --project=x",
    "config": "[KEY] [VALUE] --unset --json",
    "pause": "--all --everywhere --project=x",
    "resume": "--all --everywhere --project=x",
    "authorize": "AGENT",
    "revoke": "AGENT",
    "remember": "TEXT --type=task --tag=x --supersedes=x --general --local --namespace=x "
    "--project=x --json",
    "list": "--type=task --tag=x --status=done --limit=1 -n1 --all --all-projects --project=x "
    "--json",
    "show": "ID --project=x --json",
    "forget": "ID --project=x --json",
    "done": "ID --undo --project=x --json",
    "pin": "ID --undo --project=x --json",
    "supersede": "ID --by=x --json",
    "export": "--all --all-projects --project=x --json",
    "recall": "[QUERY] --limit=1 -n1 --before=2026-01-01 --type=task --lexical --explain "
    "--all-projects --batch --project=x --json",
    "distill": "--all --retry --dry-run --project=x --json",
    "inject": "[TEXT] --file=x -fx --distill --verbatim --project=x --json",
    "status": "--project=x --json",
    "briefing": "--project=x --json",
    "why": "[ID] --session=x --project=x --json",
    "trace": "ID --depth=1 --mermaid --project=x --json",
    "lint": "--project=x --json",
    "tail": "-n1 --lines=1 --from=0 --follow -f --type=x --session=x --project=x --json",
    "import jsonl": "[PATH] --dry-run --project=x --json",
    "import transcripts": "[PATH] --dry-run --project=x --json",
    "import claude-mem": "[PATH] --dry-run --project=x --json",
    "import stm2": "[PATH] --dry-run --project=x --json",
    "import auto-memory": "[PATH] --dry-run --project=x --json",
    "update": "[VIEW]",
    "replay": "[VIEW]",
    "watch": "--json",
    "migrate": "VAULT --mapping=x --yes -y --dry-run --json",
    "purge": "[ID] --session=x --project=x --matching=x --yes -y --dry-run --json",
    "verify": "--repair --json",
    "backup": "PATH --json",
    "restore": "PATH --yes -y --dry-run --json",
    "doctor": "--json",
    "sync": "--remote=x --team=x --project=x --yes -y --json --auto",
    "share": "[ID] --project=x --json",
    "unshare": "ID",
    "ingest": "--type=x --data=x --output=x --project=x --json",
    "summarize-session": "--project=x --json",
    "update-claude-md": "",
    "update-index": "",
    "orbit": "",
}
SETTINGS = """author vault hooks redact exclude pauses distill.enabled distill.model distill.command
    distill.daily_calls distill.daily_kilobytes distill.turns distill.timeout distill.use_api_key
    sync.remote sync.auto sync.teams"""
# The keys of these objects are data.
TABLES = {
    "types",
    "activity",
    "projects",
    "views",
    "data",
    "body",
    "signals",
    "problems",
    "renamed",
}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_keeps_its_arguments_and_flags(command, evlog, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    words = COMMANDS[command].split()
    flags = [word for word in words if word.startswith("-")]
    # The whole line is parsed before help is shown, so this reaches hidden flags too.
    page = evlog(*command.split(), "--help", *flags).out
    usage = re.search(rf"evlog {command} \[OPTIONS\](.*)", page)[1]
    required = [not word.startswith("[") for word in usage.split()]
    released = [not word.startswith("[") for word in words if word not in flags]
    assert len(required) >= len(released)
    assert sum(required) <= sum(released)


def test_asking_for_help_does_not_excuse_a_wrong_flag(evlog):
    evlog("list", "--help", "--no-such-flag", fails=True)
    evlog("list", "--help", "--json=x", fails=True)
    evlog("list", "--help", "--project", fails=True)


def test_the_program_keeps_its_own_flags(evlog, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    assert evlog("--version").out.startswith("evlog ")
    assert {"--install-completion", "--show-completion"} <= set(evlog("-h").out.split())


def test_the_settings_keep_their_names(evlog):
    assert evlog("config", "--json").json.keys() >= set(SETTINGS.split())


def fields(value, path=""):
    """The path of every field in a JSON value."""
    if isinstance(value, list):
        return {found for item in value for found in fields(item, path)}
    if not isinstance(value, dict):
        return set()
    found = {path + name for name in value}
    for name in value.keys() - TABLES:
        found |= fields(value[name], f"{path}{name}.")
    return found


def test_json_output_keeps_its_fields(shop, evlog, remote, tmp_path):
    found = {}

    def ask(name, *arguments, **options):
        printed = evlog(*name.split(), *arguments, "--json", **options).lines
        found[name] = found.get(name, set()) | fields(printed)
        return printed[0]

    evlog("config", "distill.command", json.dumps([sys.executable, "-c", "raise SystemExit(1)"]))
    ask("distill")  # Nothing waits yet.
    ask("restore", FIXTURE / "backup.evlog", "--yes")
    ask("sync", "--remote", remote("sync"), "--team", remote("team"), "--yes")
    old = ask("remember", "Gift cards last for one year", "--type", "decision")["id"]
    new = ask("remember", "Vouchers never expire", "--type", "decision")["id"]
    task = ask("remember", "Print the vouchers", "--type", "task")["id"]
    for command in ("pin", "done", "forget"):
        ask(command, task)
    ask("supersede", old, "--by", new)
    for command in ("show", "trace", "share", "why"):
        ask(command, new)
    ask("why", "--session", "session-refund")
    ask("recall", "vouchers", "expire", "--lexical")
    ask("recall --explain", "vouchers", "--lexical")
    ask("recall --batch", "--lexical", stdin='{"query": "vouchers"}\n')
    ask("inject", "The warehouse closes at five", "--verbatim")
    ask("ingest", "--type", "decision", "--data", "Ship on weekdays")
    for command in ("list", "export", "status", "briefing", "lint", "tail", "summarize-session"):
        ask(command)
    ask("import jsonl", "-", stdin='{"text": "Labels are printed in black"}\n')
    notes = tmp_path / "notes"
    (notes / "daily").mkdir(parents=True)
    (notes / "daily" / "2026-01-05.md").write_text("Counted the stock. #stock [[Nowhere]]\n")
    (notes / "Broken.md").write_text("---\ntags: [\n---\nA note.\n")
    ask("migrate", notes, "--dry-run")
    ask("purge", old, "--dry-run")
    ask("backup", tmp_path / "backup.zip")
    ask("verify")
    ask("doctor", fails=True)  # No hooks are installed.

    released = json.loads((FIXTURE / "json-fields.json").read_text("utf-8"))
    missing = {name: set(paths.split()) - found[name] for name, paths in released.items()}
    assert {name: paths for name, paths in missing.items() if paths} == {}


def test_watch_keeps_its_json_fields(store):
    command, pipe = [sys.executable, "-m", "evlog.cli.main", "watch", "--json"], subprocess.PIPE
    (store / "vault" / "Idea.md").write_text("Sell gift cards in spring.\n")
    with subprocess.Popen(command, stdout=pipe, stderr=subprocess.DEVNULL) as process:
        deadline = threading.Timer(30, process.kill)
        deadline.start()
        line = process.stdout.readline()
        deadline.cancel()
        process.kill()
    assert json.loads(line).keys() >= {"path", "change"}
