"""Search by meaning, with the real model."""

import os
from contextlib import closing
from pathlib import Path

import pytest

from evlog.eventlog import events
from evlog.eventlog.errors import EvlogError
from evlog.projections.runtime import runner, view
from evlog.projections.search import dense, embed
from evlog.projections.search import projector as vectors


def waiting(home):
    with closing(view.open_view(home, "vectors")) as db:
        return vectors.waiting(db)


def test_meaning_finds_what_shares_no_word(store, model):
    wanted = store.add("Customers sign in with a one-time link sent by email")
    store.add("The thumbnails are cached for a week")
    assert store.found("passwordless authentication") == []
    assert store.found("passwordless authentication", store.vectors()) == [wanted]


def test_memories_wait_for_the_model_and_are_embedded_when_it_arrives(store, home, request):
    for n in range(40):
        store.add(f"note {n}")
    assert store.vectors() is None
    assert waiting(home) == 40
    request.getfixturevalue("model")
    steps = []
    runner.update(store.log, [vectors.Vectors(home, lambda *step: steps.append(step))])
    assert waiting(home) == 0
    assert len(steps) > 1 and steps[-1] == (40, 40)


def test_loaded_vectors_follow_additions_edits_forgetting_and_rebuilds(store, home, model):
    store.add("The thumbnails are cached for a week")
    loaded, query = store.vectors(), "passwordless authentication"
    name = store.add("Customers sign in with a one-time link sent by email")
    store.vectors()
    assert store.found(query, loaded) == [name]
    runner.update(store.log, [vectors.Vectors(home)], rebuild=True)
    assert store.found(query, loaded) == [name]
    store.note(events.MemoryRevised(target=name, text="Bananas ripen in the dark"))
    store.vectors()
    assert store.found(query, loaded) == []
    assert store.found("fruit", loaded) == [name]
    store.note(events.MemoryForgotten(target=name))
    assert store.found("fruit", loaded) == []


def test_a_memory_that_has_no_vector_yet_is_still_injected(store, model, history):
    for row in history["memories"][20:40]:
        store.add(row["text"], row["type"])
    loaded = store.vectors()
    fresh = store.add("We use PostgreSQL for the orders database", "decision")
    assert store.injected("which database should the orders service use?", loaded)[0] == fresh


def test_any_text_can_be_embedded(store, model):
    wanted = store.add("zebra " + "🙂" * 3000)
    loaded = store.vectors()
    for text in ("zebra \ud83d\0", "zebra " * 9000, "zebra " + "x" * 600):
        assert store.found(text, loaded) == [wanted]


def test_a_damaged_model_leaves_search_by_words_and_names_the_cure(store, home, model):
    os.truncate(next(Path(home.models).rglob("*.onnx")), 1000)
    wanted = store.add("zebra crossing")
    assert dense.Vectors.load(home) is None
    assert store.found("zebra") == [wanted]
    with pytest.raises(EvlogError, match="evlog update vectors"):
        store.update(vectors.Vectors)


def test_fetching_without_a_connection_says_what_still_works(home, monkeypatch):
    constants = pytest.importorskip("huggingface_hub.constants")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(EvlogError, match="by words alone"):
        embed.fetch(home, progress=False)
    assert not embed.available(home)
