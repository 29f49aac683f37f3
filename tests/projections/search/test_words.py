"""What counts as the same word, and that any text can be asked."""

import subprocess
import sys

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from evlog.projections.search.terms import MAX_LENGTH, terms

SYNTAX = ['"', "'", "*", "(", ")", ":", "^", "-", " NEAR ", " AND ", " OR ", "§1", "\0", "\ud83d"]
WORDS = ["cache", "数据", "é", "in May", "31 February", "9 years ago", "²", "٣ days ago", "_", " "]
ANY_TEXT = st.lists(st.text(max_size=12) | st.sampled_from(SYNTAX + WORDS)).map("".join)


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("我们决定使用数据库连接池", "连接"),
        ("我们决定使用数据库连接池", "池"),
        ("修复了parseConfig的错误", "parseConfig"),
        ("修复了parseConfig的错误", "config"),
        ("改用Redis做缓存", "redis"),
        ("キャッシュを無効にした", "無効"),
        ("데이터베이스를 변경했다", "변경"),
        ("Le café est fermé", "cafe"),
        ("the resume page", "résumé"),
        ("Zu\u0308rich office", "Zürich"),
        ("Straße validation", "STRASSE"),
        ("Исправлена Миграция", "миграция"),
        ("getUserName returns null", "get_user_name"),
        ("MAX_RETRY_COUNT is five", "retries"),
        ("parseHTTPHeader is slow", "http header"),
        ("moved to src/billing/invoice.py", "src\\billing\\invoice.py"),
        ("the parser is written in C++", "c++"),
        ("don't pass --no-verify", "--no-verify"),
        ("the linker's map file", "what's the linker's?"),
        ("the exporter froze", "freezing"),
        ("named " + "z" * 600, "z" * 600),
    ],
    ids=lambda value: value[:20],
)
def test_a_word_is_found_however_it_is_written(store, text, query):
    store.add("An unrelated note in plain C 关于天气")
    wanted = store.add(text)
    assert store.found(query) == [wanted]


def test_paths_and_tags_are_searched(store):
    by_path = store.add("Round half up", files=("billing/invoice.py",))
    by_tag = store.add("Keep it under a second", tags=("performance",))
    assert store.found("invoice") == [by_path]
    assert store.found("performance") == [by_tag]


def test_any_text_is_a_valid_query(store):
    wanted = store.add("The zebra cache holds 数据")

    @settings(max_examples=150)
    @given(ANY_TEXT)
    @example('a/b/../c\'s "C++" --flag=1 ' + "x" * 600)
    @example("word " * 50_000)
    @example(" ".join(f"w{n}" for n in range(5000)))
    def check(text):
        assert len(store.search(text)) <= 1
        assert store.found(f"zebra {text}") == [wanted]

    check()


@given(ANY_TEXT)
def test_terms_are_short_and_need_no_quoting(text):
    for term in terms(text):
        assert 0 < len(term) <= MAX_LENGTH
        assert term.split() == [term] and not {'"', "§"} & set(term)


@pytest.mark.parametrize(
    ("text", "query", "subject"),
    [
        ("Das Passwort ist nicht mehr in der Datei", "Wir haben das Logo nicht mehr", "Passwort"),
        ("La clave ya no está en el archivo", "¿Por qué el logo ya no está?", "archivo"),
        ("Le mot de passe n'est plus dans le dépôt", "Le logo n'est plus dans la page", "dépôt"),
        ("Пароль больше не лежит в файле", "Почему логотип больше не виден", "пароль"),
    ],
)
def test_function_words_of_other_languages_match_nothing(store, text, query, subject):
    wanted = store.add(text)
    assert store.found(query) == []
    assert store.found(f"{query} {subject}") == [wanted]


def test_such_a_word_is_still_found_in_english(store):
    wanted = store.add("The workers die under load")
    assert store.found("why do they die") == [wanted]


def test_search_by_words_imports_nothing_heavy():
    code = (
        "import sys, msgspec; before = set(sys.modules)\n"
        "from evlog.projections.search import rank\n"
        "print(*set(sys.modules) - before)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "evlog.projections.search.rank" in loaded
    assert not {"numpy", "onnxruntime", "dataclasses", "pathlib", "json", "yaml"} & set(loaded)
