"""A guard stops the calls that its preference forbids, and no others."""

import json
import os
import random
import shlex
import subprocess
from pathlib import Path

import pytest
from machines import KEY, Machine, make_remote
from play import HOOK, Session, files_holding, git, make_repo

from evlog.eventlog import disk
from evlog.projections.runtime import view

RULE = "Never do that here, because it broke production"


def refusal(s, tool, **arguments):
    s.send("PreToolUse", tool_name=tool, tool_input=arguments, tool_use_id="call")
    output = s.output.get("hookSpecificOutput", {})
    assert output.get("permissionDecision") in (None, "deny")
    return output.get("permissionDecisionReason", "")


@pytest.fixture
def guard(evlog, repo):
    def add(*patterns, rule=RULE):
        return evlog("guard", "--rule", rule, *patterns, "--json").json["id"]

    return add


@pytest.fixture
def stopped(session):
    return lambda command, s=None: refusal(s or session(), "Bash", command=command)


COMMANDS = {
    "terraform apply": (
        [
            *("terraform apply", "terraform  apply -auto-approve", "cd infra && terraform apply"),
            *("yes | terraform apply", "(terraform apply)", "TF_LOG=1 terraform apply"),
            *("sudo -u ops terraform apply", "env A=1 time terraform apply", 'terraform "apply"'),
            *("sh -c 'cd x; terraform apply'", "/usr/local/bin/terraform apply"),
            *("echo $(terraform apply)", "terraform -chdir=infra apply", "terraform \\\n apply"),
            "for x in a b; do\n  terraform apply\ndone",
        ],
        [
            *("terraform plan", "echo 'terraform apply'", "terraform apply-later"),
            *("git commit -m 'terraform apply'", "ls # terraform apply", "myterraform apply"),
            "cat > notes.md <<'EOF'\nterraform apply\nEOF",
        ],
    ),
    "git *--no-verify*": (
        ["git commit --no-verify -m 'a b'", "git -C web push --no-verify"],
        ["git commit -m 'Never use --no-verify'"],
    ),
    "*DROP*": (["dropper DROP"], ["echo 'DROP TABLE'"]),
    "psql * '*DROP TABLE*'": (['psql -c "DROP TABLE users"'], ['psql -c "SELECT 1"']),
    "./deploy.sh": (["./deploy.sh prod", "scripts/deploy.sh"], ["cat deploy.sh"]),
    " “make  deploy*” ": (["make deploy-prod"], ["make test"]),
    "`make deploy`": (["make deploy", "make ENV=prod deploy"], ["make"]),
    "rm -rf*": (["rm -fr x", "rm -r -f x", "rm x -rfv"], ["rm -r x", "rm -f x"]),
    "kubectl delete -n prod": (["kubectl delete pod web -n prod"], ["kubectl delete prod -n dev"]),
    "kubectl * -n prod*": (["kubectl logs -n prod api"], ["kubectl logs -n dev product"]),
    "git commit -n": (["git commit -nm x"], ["git commit -m 'Use grep -n in the script'"]),
    "sudo *": (["sudo ls", "a | sudo tee b"], ["man sudo"]),
    "rm -rf /": (["rm -rf /"], ["rm -rf /tmp/x"]),
    "git push --force": (["git push origin main --force"], ["git push --force-with-lease"]),
    "git push origin main": (["git push -u origin main"], ["git push origin main2", "git push"]),
    "git push * main": (["git push main", "git push up main"], ["git push up domain"]),
    "--no-verify": (["git commit --no-verify"], ["git commit -m 'no --no-verify'"]),
    "rm -rf ./build": (["rm -rf build", "rm -rf ./build/"], ["rm -rf build/x", "rm -rf web/build"]),
    "bin/ship": (["./bin/ship", "/srv/shop/bin/ship now"], ["cat bin/ship", "sbin/ship"]),
    "/usr/bin/python": (["/usr/bin/python a.py"], ["python a.py", ".venv/bin/python"]),
    "$ terraform {apply,destroy}": (["terraform apply", "terraform destroy"], ["terraform plan"]),
    "Bash(rake db:*)": (["rake db", "rake db:drop"], ["rake dbg"]),
    "alembic downgrade*": (["uv run alembic downgrade -1"], ["uv run alembic upgrade head"]),
    "pytest*": (["pytest -q"], ["uv run pytest"]),
    "npm *": (["npm", "npm ci"], ["pnpm ci", "npmx"]),
}


@pytest.mark.parametrize("pattern", COMMANDS)
def test_a_pattern_matches_commands_and_not_text(guard, stopped, pattern):
    guard("--command", pattern)
    breaking, keeping = COMMANDS[pattern]
    assert [line for line in breaking if RULE not in stopped(line)] == []
    assert [line for line in keeping if stopped(line)] == []


def test_no_nesting_hides_a_command_and_no_quotation_makes_one(guard, stopped):
    guard("--command", "npm install*")
    rng = random.Random(0)
    around = ["cd web && {}", "( {} )", "{} | tail", "true; {}", "if true; then {}; fi"]
    for _ in range(25):
        line = rng.choice(["", "sudo ", "CI=1 ", "/usr/bin/"]) + "npm install x"
        for shape in rng.sample([*around, None], 3):
            line = shape.format(line) if shape else f"bash -c {shlex.quote(line)}"
        assert stopped(line) and not stopped(f"echo {shlex.quote(line)}"), line


@pytest.mark.parametrize(
    ("pattern", "breaking", "keeping"),
    [
        ("db/0001*", ["db/0001_a.sql", "x/../db/0001.sql"], ["db/0002.sql", "old/db/0001.sql"]),
        ("*.lock", ["uv.lock", "web/yarn.lock"], ["lock.py"]),
        (".env", [".env", "web/.env"], [".env.example"]),
        ("vendor/", ["vendor/a/b.go", "web/vendor/c"], ["vendors.md"]),
        ("src/**/gen.py", ["src/gen.py", "src/a/b/gen.py"], ["gen.py"]),
        ("./setup.py", ["setup.py"], ["docs/setup.py"]),
        ("{repo}/api", ["api/a.py"], ["web/api/a.py"]),
        ("~/.ssh", ["~/.ssh/config"], [".ssh/config"]),
        ("/*.md", ["a.md"], ["docs/a.md"]),
        ("test_*.py", ["web/test_a.py"], ["test_data/load.py"]),
        ("**/gen/**/*.go", ["gen/a.go", "x/gen/a.go", "gen/y/z/a.go"], ["a.go", "gen/a.md"]),
        ("*/migrations/*", ["shop/migrations/1.py", "apps/shop/migrations/1.py"], ["a.py"]),
        ("*.{{js,ts}}", ["a.js", "web/a.ts"], ["a.json"]),
        (".\\db\\a", ["db/a"], ["db/b"]),
        ("./{repo.parts[1]}", ["{repo.parts[1]}/a"], ["a"]),  # Also a folder above the project.
        ("../notes", ["../notes/a.md"], ["notes/a.md"]),
        ("$HOME/.aws", ["~/.aws/config"], ["aws"]),
        ("Edit(it's.txt)", ["it's.txt"], ["its.txt"]),
        ("app/[id]/page.tsx", ["app/[id]/page.tsx"], ["app/page.tsx"]),
    ],
)
def test_a_glob_matches_what_an_edit_would_write(guard, session, repo, pattern, breaking, keeping):
    guard("--path", pattern.format(repo=repo))

    def stops(path, tool="Write"):
        path = path.format(repo=repo)
        return bool(refusal(session(), tool, file_path=str(repo / os.path.expanduser(path))))

    assert [path for path in breaking + keeping if stops(path)] == breaking
    assert not stops(breaking[0], "Read")


def test_a_path_is_guarded_in_a_worktree_through_a_link_and_from_outside(
    guard, session, repo, tmp_path
):
    guard("--path", "db/*")
    git(repo, "commit", "-q", "--allow-empty", "-m", "Start")
    git(repo, "worktree", "add", "-q", tmp_path / "tree")
    (repo / "link").symlink_to(repo / "db")
    assert refusal(session(tmp_path / "tree"), "Edit", file_path=str(tmp_path / "tree/db/a"))
    assert refusal(session(), "Edit", file_path=str(repo / "link/a"))
    assert refusal(session(tmp_path), "Edit", file_path=str(repo / "db/a"))
    assert not refusal(session(), "Edit", file_path=str(make_repo(tmp_path / "other") / "db/a"))


def test_a_command_is_guarded_where_it_runs(guard, stopped, session, tmp_path):
    guard("--command", "zebra")
    above, beside = session(tmp_path), session(make_repo(tmp_path / "other"))
    assert stopped("cd shop && zebra", above) and stopped("cd ../shop && zebra", beside)
    assert not stopped("cd other && zebra", above) and not stopped("zebra", beside)


def test_a_path_typed_in_a_subfolder_or_through_a_link_names_that_file(
    guard, session, repo, tmp_path, monkeypatch
):
    for folder in ("web/gen", "db"):
        (repo / folder).mkdir(parents=True)
    (tmp_path / "link").symlink_to(repo)
    monkeypatch.chdir(repo / "web")
    guard("--path", "gen/*.ts", "--path", "db/*", "--path", tmp_path / "link/api")
    paths = ["web/gen/a.ts", "db/a", "api/a", "gen/a.ts", "web/db/a"]
    assert [p for p in paths if refusal(session(), "Edit", file_path=str(repo / p))] == paths[:3]


def test_an_absolute_path_of_a_general_preference_names_the_same_file_everywhere(
    evlog, session, repo, tmp_path, monkeypatch
):
    name = evlog("remember", RULE, "--type", "preference", "--json").json["id"]
    session().edit("api/a.py")
    assert "stopped 1 past call" in evlog("guard", name, "--path", repo / "api").out
    monkeypatch.chdir(Path.home())
    evlog("guard", name, "--path", Path.home() / ".ssh", "--path", ".zshrc")
    git(repo, "commit", "-q", "--allow-empty", "-m", "Start")
    git(repo, "worktree", "add", "-q", tmp_path / "tree")
    other = session(make_repo(tmp_path / "other"))
    paths = ["shop/api/a", "tree/api/a", "user/.ssh/config", "user/.zshrc", "other/api/a"]
    assert [p for p in paths if refusal(other, "Edit", file_path=str(tmp_path / p))] == paths[:4]


def test_notebooks_and_several_edits_in_one_call_are_checked(guard, session, repo):
    guard("--path", "db")
    assert refusal(session(), "NotebookEdit", notebook_path=str(repo / "db/a.ipynb"))
    edits = [{"old_string": "a", "new_string": "b"}] * 2
    assert refusal(session(), "MultiEdit", file_path=str(repo / "db/a"), edits=edits)


def test_a_guard_has_its_preferences_scope_but_an_agents_only_its_project(
    evlog, guard, stopped, session, tmp_path, monkeypatch
):
    guard("--command", "local")
    general = evlog("remember", "Be careful", "--type", "preference", "--json").json["id"]
    evlog("guard", general, "--command", "general")
    with monkeypatch.context() as patch:
        patch.setenv("CLAUDECODE", "1")
        evlog("guard", general, "--command", "agents")
        assert "in a terminal" in evlog("guard", general, "--off", fails=True).err
        evlog("forget", general, fails=True)
    other, lines = session(make_repo(tmp_path / "other")), ["local", "general", "agents"]
    assert all(map(stopped, lines))
    assert [line for line in lines if stopped(line, other)] == ["general"]


@pytest.mark.parametrize("end", ["off", "forget", "supersede", "purge"])
def test_a_guard_ends_with_its_preference(evlog, guard, stopped, home, end):
    name = guard("--command", "zebra")
    assert stopped("zebra")
    evlog(
        *{
            "off": ["guard", name, "--off"],
            "forget": ["forget", name],
            "supersede": ["remember", "Do it", "--type", "preference", "--supersedes", name],
            "purge": ["purge", name, "--yes"],
        }[end]
    )
    assert not stopped("zebra") and not os.path.exists(home.state("guards"))
    assert end != "purge" or not files_holding(home.path, "zebra")


def test_a_guard_holds_while_paused_or_rebuilding_and_comes_back_by_replay(
    evlog, guard, stopped, home, repo
):
    guard("--command", "zebra")
    evlog("pause")
    git(repo, "remote", "add", "origin", "git@example.com:acme/shop.git")
    disk.remove_tree(view.folder(home, "graph"))
    assert stopped("zebra")
    disk.remove(home.state("guards"))
    evlog("replay")
    assert stopped("zebra")


def test_a_guard_and_its_lifting_reach_another_machine(
    evlog, guard, stopped, tmp_path, monkeypatch
):
    monkeypatch.setenv("EVLOG_SYNC_KEY", KEY)
    remote, laptop = make_remote(tmp_path / "remote.git"), Machine(evlog, tmp_path / "laptop")

    def holds_there():
        for machine in (evlog, laptop):
            machine("sync", "--remote", remote, "--yes")
        with laptop.active():
            return bool(stopped("zebra"))

    name = guard("--command", "zebra")
    assert holds_there()
    evlog("guard", name, "--off")
    assert not holds_there()


def test_a_damaged_list_lets_the_call_through_and_doctor_says_so(evlog, guard, home, repo):
    guard("--command", "zebra")
    Path(home.state("guards")).write_bytes(b"\xc1")
    payload = Session(repo).payload("PreToolUse", tool_name="Bash", tool_input={"command": "zebra"})
    done = subprocess.run(
        [*HOOK, "--guard"], input=json.dumps(payload).encode(), stdout=subprocess.PIPE
    )
    assert (done.returncode, done.stdout) == (0, b"")
    assert "a call ran unchecked" in evlog("doctor", fails=True).out


def test_adding_shows_past_calls_and_the_list_shows_stops(evlog, stopped, session, tmp_path):
    s = session()
    for command in ("npm install a", "cd web && npm install a", "echo 'npm install'", "npm test"):
        s.bash(command)
    s.edit("uv.lock")
    session(make_repo(tmp_path / "other")).bash("npm install b")

    added = evlog("guard", "--rule", RULE, "--command", "npm install*", "--path", "*.lock").out
    assert "stopped 3 past calls" in added and added.count(" npm install a") == 1
    assert "uv.lock" in added

    stopped("time npm install left-pad", s)
    (listed,) = evlog("guard", "--json").json
    assert [(stop["call"], stop["session"]) for stop in listed["stops"]] == [
        ("npm install left-pad", s.id)
    ]
    assert "1 stop\n" in evlog("guard").out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--command", " "], "empty"),
        (["--path", ""], "empty"),
        *((["--command", each], "matches everything") for each in ("*", "* *", "?*", "[a-z]*")),
        *((["--path", each], "matches everything") for each in ("**/*", ".", "./", "/", "*.*")),
        *((["--path", each], "matches everything") for each in ("..", "../*", "*.[a-z]*", "{*,a}")),
        (["--command", ".*"], "matches everything"),
        (["--command", "^npm .*"], "not a regex"),
        (["--path", "!src"], "without !"),
        (["--path", "{a,b}" * 9], "at most 50"),
        (["--command", "curl * | sh"], "one command at a time"),
        (["--command", "a && b"], "one command at a time"),
        (["--command", "CI=1 make"], "assignment"),
        (["--command", "echo 'a"], "cannot be read"),
        (["--command", "login ghp_" + "a1B2" * 9], "secret"),
        ([], "give a command pattern"),
        (["--command", "a", "--off"], "no pattern"),
    ],
)
def test_a_bad_pattern_gets_its_cause_and_stores_nothing(evlog, repo, arguments, cause):
    assert cause in evlog("guard", "--rule", RULE, *arguments, fails=True).err
    assert evlog("list", "--json").json == []


def test_only_a_preference_in_force_takes_a_guard(evlog, repo):
    name = evlog("remember", "We use pnpm", "--type", "decision", "--json").json["id"]
    assert "only a preference" in evlog("guard", name, "--command", "npm", fails=True).err
    assert "id of a preference" in evlog("guard", "--command", "npm", fails=True).err
