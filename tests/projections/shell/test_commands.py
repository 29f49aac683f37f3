"""What is read from the words of a command line."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evlog.eventlog.project import Place
from evlog.hooks.capture.shell import ShellRun, event_of
from evlog.projections.shell import commands, commits, parser, signatures
from evlog.projections.shell.wrappers import simple_commands


def working(command):
    return [call for call in commands.calls(command) if call.kind != "look"]


@pytest.mark.parametrize(
    ("command", "name", "kind"),
    [
        ("CI=1 timeout 60s uv run --with pytest-xdist pytest -q", "pytest", "test"),
        ("python3.12 -m unittest", "unittest", "test"),
        (
            "docker compose -f ci.yml exec -T -e A=1 web python manage.py test",
            "manage.py test",
            "test",
        ),
        ("docker run --rm -v .:/app node:20 sh -c 'cd app && npm test'", "npm test", "test"),
        ("kubectl exec api-0 -- bundle exec rspec", "rspec", "test"),
        ("pnpm --filter web run test:unit", "pnpm test:unit", "test"),
        ("pnpm exec tsc --noEmit", "tsc", "check"),
        ("yarn eslint .", "eslint", "check"),
        ("mise exec go@1.24 -- go vet ./...", "go vet", "check"),
        ("make -C api -j4 lint", "make lint", "check"),
        (r".\gradlew.bat clean test", "gradlew test", "test"),
        ("php vendor/bin/phpunit", "phpunit", "test"),
        ("docker compose", "docker compose", "other"),
        ("npm ci", "npm ci", "other"),
        ("git checkout test-branch", "git checkout", "other"),
        ("python -c 'import pytest; print(1)'", "python", "other"),
    ],
)
def test_a_program_is_found_behind_its_wrappers(command, name, kind):
    assert [(call.name, call.kind) for call in working(command)] == [(name, kind)]


@pytest.mark.parametrize(
    ("command", "decides"),
    [
        ("cd api; pytest 2>&1\n", True),
        ("pytest -k 'a|b' && git status | head", True),
        ("set -o pipefail; pytest | tail", True),
        ("set -e\npytest\necho done", True),
        ("pytest | tail", False),
        ("pytest; echo done", False),
        ("pytest && echo yes || echo no", False),
        ("test -f done || pytest", False),
        ("pytest &", False),
    ],
)
def test_an_exit_status_is_a_programs_own_only_if_nothing_hides_it(command, decides):
    assert [call.decides for call in working(command)] == [decides]


def test_cd_holds_until_its_subshell_ends():
    found = working("cd a && (cd b && make) && make && git -C ../c pull")
    assert [call.folder for call in found] == ["a/b", "a", "c"]


@pytest.mark.parametrize(
    "command",
    [
        "git commit -m 'Add \"tax\"' -m 'It is; due'",
        'git commit -am "Add \\"tax\\"\n\nIt is; due" && git push',
        'git commit -m "$(cat <<\'EOF\'\nAdd "tax"\n\nIt is; due\n\nSigned-off-by: Dev\nEOF\n)"',
        "git commit -F - <<'EOF' | tail\nAdd \"tax\"\n\nIt is; due\nEOF\ngit log -1",
        "git commit -m @'\nAdd \"tax\"\n\nIt is; due\n'@",
    ],
)
def test_a_commits_message_is_read_however_it_is_quoted(command):
    [call] = commits.committing(command)
    assert commits.message_of(call) == 'Add "tax"\n\nIt is; due'


WORDS = [*"|&;()'\"\\\n<>$#=@\0", "<<E", "E", "git", "commit", "-m", "-C", "cd", "sh", "-c", "run"]
WORDS += ["docker", "compose", "exec", "uv", "python", "npm", "--", "mvn", "''", "a"]


@given(st.lists(st.sampled_from(WORDS), max_size=14), st.sampled_from(["", " "]))
def test_any_line_can_be_read(words, gap):
    command = gap.join(words)
    assert commands.kind_of(command) in ("test", "check", "other", "look")
    assert all(isinstance(commits.message_of(c), str) for c in commits.committing(command))
    assert commands.only_looks(command) or commands.calls(command)
    assert all(simple_commands(command))
    assert len(parser.without_documents(command, lambda _: False)) <= len(command)


@pytest.mark.parametrize(
    "line",
    [
        "cd infra && terraform apply",
        "yes | terraform apply 2>&1 | tail",
        "(cd infra; terraform apply)",
        'echo "$(terraform apply)" `date`',
        "OUT=$(echo $(terraform apply))",
        "diff <(terraform apply) old",
        "A=1 B='x y' sudo -n -u ops env -i C=2 time -p /usr/bin/terraform apply",
        "timeout -s KILL 5m nice -n 5 terraform >log apply",
        "bash -lc 'cd infra && sh -c \"terraform apply\"'",
        "eval 'terraform apply'",
        "bash <<'EOF'\nset -e\nterraform apply\nEOF",
        "cat > f <<EOF; terraform apply\nit's\nEOF",
        "cat <<A <<B\n1\nA\n2\nB\nterraform apply",
        "a | b | c\nterraform apply 2>&1 | d",
        "if true; then for d in a b; do terraform apply; done; fi",
        "time (terraform apply)",
        "time { terraform apply; }",
        "find . -exec echo {} + -execdir sh -c 'terraform apply' \\; -print",
        "fd -e tf -x terraform apply",
        "cat > f <<EOF\nit's \"`terraform apply`\nEOF",
        "cat > f <<EOF\n$(terraform apply)\nEOF",
        "echo 'terraform apply' | sh",
        "cat <<'EOF' | bash -euo pipefail\nterraform apply\nEOF",
        "bash <<< 'terraform apply'",
        "su ops -c 'bash -ce \"terraform apply\"'",
        "watch -n 5 'terraform apply'",
        "flock /tmp/lock timeout $LIMIT terraform apply",
        "aws-vault exec prod -- direnv exec . terraform apply",
        "$(which terraform) apply",
        "cmd.exe /c terraform apply",
        "trap 'terraform apply' EXIT",
        "ls | xargs -I {} \\terraform 'apply'",
        "terraform -chdir=infra \\\n  apply # now",
        'python -c "print(1 << bits)"\r\nterraform apply\r\n',
    ],
)
def test_a_command_is_seen_wherever_it_runs(line):
    assert ("terraform", "apply") in simple_commands(line)


@pytest.mark.parametrize(
    "line",
    [
        "echo 'terraform apply' \"a; terraform apply\"",
        "git commit -m 'Stop $(terraform apply)'",
        "git commit -m \"$(cat <<'EOF'\nterraform apply\nEOF\n)\"",
        "cat > run.sh <<EOF\nterraform apply\n",
        "ls # && terraform apply",
        "command -v terraform",
        "cat > f <<'EOF'\n$(terraform apply)\nEOF",
        "cat > f <<EOF\n\\$(terraform apply)\nEOF",
        "echo 'terraform apply' | sh notes.sh",
        "find . -name terraform -exec grep 'terraform apply' {} +",
        "uv run terraform apply",
        "docker compose exec tools terraform apply",
    ],
)
def test_text_is_no_command(line):
    assert "terraform" not in [words[0] for words in simple_commands(line)]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("aws --profile ops s3 rm x", "aws s3 rm x"),
        ("docker compose -f ci.yml down", "docker compose down"),
        ("python3 -I -u -m pip install x", "pip install x"),
        ("npx prisma@5 migrate reset", "prisma migrate reset"),
        ("pnpm prisma migrate reset", "prisma migrate reset"),
        ("python3 api/manage.py flush", "manage.py flush"),
        ("bundle exec rails db:drop", "rails db:drop"),
    ],
)
def test_a_subcommand_is_seen_however_its_program_is_started(line, words):
    assert tuple(words.split()) in simple_commands(line, launched=True)


@pytest.mark.parametrize(
    "first",
    ['python -c "bits = 3; print(1 << bits)"', "echo '<<EOF'", "echo $((1 << n))", "ls # <<EOF"],
)
def test_signs_that_open_no_document_hide_no_line(first):
    command = f"{first}\npytest -q"
    output = "FAILED tests/test_a.py::test_b - assert 1 == 2\n1 failed in 0.1s\n"
    event = event_of(ShellRun(command, output, 1), Place("p", "/p"), 0, str, live=False)
    assert event.command == command
    assert signatures.failure_of(event).call.name == "pytest"


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("cat > a <<'E'\nit's\nE x\nE\nls <<-F\n\t1\n\tF", "cat > a <<'E'\nE\nls <<-F\n\tF"),
        ("cat > a <<E; ls\r\nkey\r\nE\r\npwd", "cat > a <<E; ls\r\nE\r\npwd"),
        ("cat > a <<E\nno end", "cat > a <<E"),
        ("ssh h 'cat > a <<E\nkey\nE\n'", "ssh h 'cat > a <<E\nE\n'"),
        ("git commit -F - <<E\nWhy\nE", "git commit -F - <<E\nWhy\nE"),
    ],
)
def test_the_contents_of_files_are_not_stored(line, kept):
    assert event_of(ShellRun(line), Place("p", "/p"), 0, str, live=False).command == kept
