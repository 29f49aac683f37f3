"""`init`, `uninstall` and `doctor` on files that the user has written."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from agents_recordings import entries

from evlog.cli.app.workspace import Workspace
from evlog.cli.install.registration import enable_guards
from evlog.eventlog import disk
from evlog.eventlog.errors import EvlogError
from evlog.hooks import clients
from evlog.hooks.clients import hook_lists, json_text

THEIR_HOOK = '{"hooks": [{"type": "command", "command": "notify-send done"}]}'
THEIR_SERVER = '{"docs": {"command": "docs-server"}}'
CONFIG = (
    '# My Codex\nmodel = "o3"  # for now\n\n[mcp_servers.docs]\ncommand = "docs-server"\n\n'
    '# Used on the train.\n[profiles.offline]\nmodel = "local"'
)
FILES = {
    "codex": {
        ".codex/config.toml": CONFIG,
        ".codex/hooks.json": f'{{"hooks": {{"Stop": [{THEIR_HOOK}]}}}}',
    },
    "gemini": {
        ".gemini/settings.json": '{\r\n\t// My theme\r\n\t"ui": {"theme": "Dracula"}, /* ok */\r\n'
        f'\t"hooks": {{"AfterAgent": [{THEIR_HOOK}]}},\r\n\t"mcpServers": {THEIR_SERVER}\r\n}}\r\n'
    },
    "opencode": {".config/opencode/opencode.jsonc": '{\n  // My theme\n  "theme": "nord",\n}\n'},
    "copilot": {".copilot/mcp-config.json": f'{{"mcpServers": {THEIR_SERVER}}}\n'},
    "cursor": {
        ".cursor/hooks.json": '{"version": 1, "hooks": {"stop": [{"command": "say done"}]}}',
        ".cursor/mcp.json": f'{{\n  // My servers\n  "mcpServers": {THEIR_SERVER}\n}}\n',
    },
}


def write(name, text):
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def user_files():
    found = (path for path in Path.home().rglob("*") if path.is_file())
    return {path.relative_to(Path.home()).as_posix(): path.read_bytes().decode() for path in found}


def findings(name, home, repo):
    return dict(entries(name, home, repo).check())


@pytest.mark.parametrize("name", FILES)
def test_the_users_text_survives_and_uninstall_restores_it(name, evlog, home, repo):
    for path, text in FILES[name].items():
        write(path, text)

    evlog("init", "--yes", "--client", name)

    assert findings(name, home, repo)["registration"].state == "ok"
    for path, text in FILES[name].items():
        installed = iter(user_files()[path])
        assert all(character in installed for character in text)  # Text was only added.
    evlog("uninstall", "--client", name)
    assert user_files() == FILES[name]


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_does_not_parse_stops_init_before_any_change(name, evlog):
    path = next(iter(FILES[name]))
    write(path, '{"cut": [')

    assert path in evlog("init", "--yes", "--client", name, fails=True).err.replace("\\", "/")
    assert user_files() == {path: '{"cut": ['}


def test_uninstall_keeps_what_was_written_after_the_servers_table(evlog):
    config = write(".codex/config.toml", 'model = "o3"\n')
    evlog("init", "--yes", "--client", "codex")
    later = '\n# At work.\n[projects."/work"]\ntrust_level = "trusted"\n'
    config.write_text(config.read_text() + later)

    evlog("uninstall", "--client", "codex")

    assert config.read_text() == f'model = "o3"\n{later}'


def test_servers_that_are_written_inline_stay_valid(evlog):
    config = write(".codex/config.toml", 'mcp_servers = { docs = { command = "docs" } }\n')

    evlog("init", "--yes", "--client", "codex")
    assert set(tomllib.loads(config.read_text())["mcp_servers"]) == {"docs", "evlog"}

    evlog("uninstall", "--client", "codex")
    assert tomllib.loads(config.read_text()) == {"mcp_servers": {"docs": {"command": "docs"}}}


def test_a_new_installation_keeps_each_hooks_place_and_the_users_fields(evlog, monkeypatch):
    evlog("init", "--yes", "--client", "codex")
    hooks, config = Path.home() / ".codex/hooks.json", Path.home() / ".codex/config.toml"
    settings = json.loads(hooks.read_text())
    settings["hooks"]["Stop"].append(json.loads(THEIR_HOOK))
    hooks.write_text(json.dumps(settings))
    config.write_text(config.read_text() + "startup_timeout_sec = 30  # slow disk\n")

    monkeypatch.setattr("sys.executable", "/new/python")
    evlog("init", "--yes", "--client", "codex")

    ours, theirs = json.loads(hooks.read_text())["hooks"]["Stop"]
    assert ours["hooks"][0]["command"].startswith("/new/python")
    assert theirs == json.loads(THEIR_HOOK)
    assert tomllib.loads(config.read_text())["mcp_servers"]["evlog"]["command"] == "/new/python"
    assert "startup_timeout_sec = 30  # slow disk" in config.read_text()


def test_codexs_entries_are_those_that_users_have_trusted(evlog, home, monkeypatch):
    monkeypatch.setattr("sys.executable", "/python")
    evlog("init", "--yes", "--client", "codex")
    line = (
        "/python -EP -c 'from evlog.hooks.entry import main; main()' "
        f"--home={home.path} --client=codex 2>/dev/null || true"
    )

    hooks = json.loads((Path.home() / ".codex/hooks.json").read_text())["hooks"]

    assert hooks.pop("SessionEnd") == [
        {"hooks": [{"type": "command", "command": line, "timeout": 3}]}
    ]
    assert hooks.pop("PreToolUse") and len(hooks) == 7
    for groups in hooks.values():
        assert groups == [{"hooks": [{"type": "command", "command": line, "timeout": 5}]}]


@pytest.mark.parametrize(("name", "step"), [("codex", "/hooks"), ("gemini", "Trust folder")])
def test_init_says_how_to_trust_and_grants_nothing(name, step, evlog, home, repo):
    result = evlog("init", "--yes", "--client", name)

    assert step in result.err
    written = "".join(user_files().values()).replace(home.path, "").replace(sys.executable, "")
    assert "trust" not in written.lower() and "approv" not in written
    finding = findings(name, home, repo)["trust"]
    assert finding.state != "ok" and step in finding.remedy


@pytest.mark.parametrize(
    ("rules", "state"),
    [
        ({"shop": "TRUST_FOLDER"}, "ok"),
        ({"sibling": "TRUST_PARENT"}, "ok"),
        ({"": "TRUST_FOLDER", "shop": "DO_NOT_TRUST"}, "warning"),
        ({"sho": "TRUST_FOLDER"}, "warning"),
    ],
)
def test_the_nearest_rule_decides_whether_gemini_trusts_a_folder(rules, state, home, repo):
    rules = {str(repo.parent / folder): level for folder, level in rules.items()}
    write(".gemini/trustedFolders.json", json.dumps(rules))

    assert findings("gemini", home, repo)["trust"].state == state


@pytest.mark.parametrize("event", ["SessionStart", "UserPromptSubmit", "PreToolUse"])
def test_doctor_notices_any_hook_of_another_installation(event, evlog, home, repo):
    evlog("init", "--yes", "--client", "codex")
    assert findings("codex", home, repo)["registration"].state == "ok"
    path = Path.home() / ".codex/hooks.json"
    settings = json.loads(path.read_text())
    hook = settings["hooks"][event][0]["hooks"][0]
    hook["command"] = hook["command"].replace(sys.executable, "/old/bin/python")
    path.write_text(json.dumps(settings))
    assert "another version" in findings("codex", home, repo)["registration"].detail


def test_doctor_names_a_setting_that_turns_the_hooks_off(evlog, home, repo):
    write(".gemini/settings.json", '{"hooksConfig": {"enabled": false}}')
    evlog("init", "--yes", "--client", "gemini")

    finding = findings("gemini", home, repo)["registration"]

    assert finding.state == "fault" and "hooksConfig.enabled" in finding.detail


def test_another_program_called_evlog_is_left_alone(evlog):
    files = {
        ".config/opencode/plugins/evlog.js": "export default {}",
        ".cursor/mcp.json": '{"mcpServers": {"evlog": {"command": "windows-event-log"}}}',
    }
    for path, text in files.items():
        write(path, text)

    for name in ("opencode", "cursor"):
        assert "rename that one" in evlog("init", "--yes", "--client", name, fails=True).err
        evlog("uninstall", "--client", name)

    assert user_files() == files


def test_a_copy_of_claude_codes_hook_is_replaced(evlog):
    evlog("init", "--yes")
    copied = json.loads((Path.home() / ".claude/settings.json").read_text())["hooks"]
    hooks = write(".codex/hooks.json", json.dumps({"hooks": copied}))

    evlog("init", "--yes", "--client", "codex")

    (group,) = json_text.parse(hooks.read_text())["hooks"]["Stop"]
    assert "--client=codex" in group["hooks"][0]["command"]


def test_one_project_alone_is_refused_with_the_reason(evlog, repo):
    result = evlog("init", "--yes", "--client", "codex", "--scope", "project", fails=True)

    assert "all of your projects" in result.err and not user_files()


@pytest.mark.parametrize(
    "text",
    [
        '{\n  "mcpServers": {\n    // "jira": {"command": "jira-mcp"}\n  },\n  "ui": {}\n}\n',
        '{\n  "hooks": {\n    "AfterTool": [\n      /* none yet */\n    ]\n  }\n}\n',
    ],
)
def test_a_table_that_holds_only_a_comment_stays(text, evlog):
    write(".gemini/settings.json", text)
    evlog("init", "--yes", "--client", "gemini")
    evlog("uninstall")
    assert user_files() == {".gemini/settings.json": text}


def test_a_comment_inside_evlogs_entry_outlives_it(evlog):
    evlog("init", "--yes", "--client", "gemini")
    file = Path.home() / ".gemini/settings.json"
    file.write_text(file.read_text().replace('"timeout": 5000', '"timeout": 9000 // Slow disk.'))

    for command in (["init", "--yes", "--client", "gemini"], ["uninstall"]):
        evlog(*command)
        assert file.read_text().count("// Slow disk.") == 6
    assert "evlog" not in str(json_text.parse(file.read_text()))


@pytest.mark.parametrize("name", clients.BUILT_IN)
def test_without_a_guard_no_python_starts_before_a_call(name, evlog, home, repo, monkeypatch):
    monkeypatch.setattr("sys.executable", "/bin/echo")
    registration = entries(name, home, repo)
    line = registration.line(registration.guard_event)

    def printed():
        options = {"input": b"x" * 200_000, "env": {"PATH": os.defpath}, "capture_output": True}
        return subprocess.run(line, shell=True, check=True, **options).stdout

    assert printed() == b""
    disk.write(home.state("guards"), b"")
    assert b"--guard" in printed()


def test_an_older_installation_gets_the_guards_hook_and_its_obstacles_are_named(evlog, home, repo):
    evlog("init", "--yes", "--client", "codex")
    file = Path.home() / ".codex/hooks.json"
    whole = json.loads(file.read_text())
    older = {event: hooks for event, hooks in whole["hooks"].items() if event != "PreToolUse"}
    file.write_text(json.dumps({"hooks": older}))
    assert findings("codex", home, repo)["registration"].state == "warning"

    lines = enable_guards(Workspace())

    assert json.loads(file.read_text()) == whole and "type /hooks" in lines[-1]


@pytest.mark.parametrize(
    ("name", "start"),
    [
        *((name, "try { & 'C:/it''s/python.exe' '-EP'") for name in ("gemini", "copilot")),
        *((name, r"C:\py\python.exe -EP -m evlog.hooks.entry") for name in ("codex", "cursor")),
    ],
)
def test_on_windows_a_hook_is_a_line_for_the_clients_shell(name, start, home, repo, monkeypatch):
    registration = entries(name, home, repo)
    with monkeypatch.context() as patch:
        patch.setattr("sys.platform", "win32")
        patch.setattr("sys.executable", "C:/it's/python.exe")
        if not start.startswith("try"):
            with pytest.raises(EvlogError, match="needs quotes"):
                registration.hook("Stop")
            patch.setattr("sys.executable", r"C:\py\python.exe")
        hook = registration.hook("Stop")

    assert hook["powershell" if name == "copilot" else "command"].startswith(start)
    assert hook_lists.is_ours(hook)


def test_gemini_on_macos_writes_its_trust_in_lower_case(home, tmp_path, monkeypatch):
    (folder := tmp_path / "Shop").mkdir()
    write(".gemini/trustedFolders.json", json.dumps({str(folder).lower(): "TRUST_FOLDER"}))
    registration = entries("gemini", home, folder)
    monkeypatch.setattr("sys.platform", "darwin")
    assert registration.trust().state == "ok"


def test_geminis_hooks_may_be_turned_off_by_the_project(evlog, home, repo):
    evlog("init", "--yes", "--client", "gemini")
    write(repo / ".gemini/settings.json", '{"hooksConfig": {"enabled": false}}')

    assert "turns every hook off" in findings("gemini", home, repo)["registration"].detail
