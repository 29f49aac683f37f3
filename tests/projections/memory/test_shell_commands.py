"""What is read from the words of a command line."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evlog.projections.memory.rules import commands, commits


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
