"""Search by meaning, with the real model."""

import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from threading import Timer

import pytest

from evlog.eventlog import events
from evlog.eventlog.errors import EvlogError
from evlog.projections.runtime import runner, view
from evlog.projections.search import embed, embeddings, meaning
from evlog.projections.search import projector as vectors
from evlog.projections.search.query import Query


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
    assert store.found("zebra", meaning.connect(home)) == [wanted]
    with pytest.raises(EvlogError, match="evlog update vectors"):
        store.update(vectors.Vectors)


def test_fetching_without_a_connection_says_what_still_works(home, monkeypatch):
    constants = pytest.importorskip("huggingface_hub.constants")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(EvlogError, match="by words alone"):
        embed.fetch(home, progress=False)
    assert not embed.available(home)


@pytest.fixture
def embedded(monkeypatch):
    """The texts that the model is given."""
    texts, real = [], embed.Embedder.embed
    monkeypatch.setattr(embed.Embedder, "embed", lambda self, t: texts.append(t) or real(self, t))
    return texts


def test_a_replay_embeds_nothing_again_and_an_edit_only_what_changed(store, home, model, embedded):
    first, second = "The cache is warmed at night. " * 9, "Thumbnails are kept for a week. " * 9
    name = store.add(f"{first}\n\n{second}")
    store.vectors()
    assert embedded == [first.strip(), second.strip()]
    runner.update(store.log, [vectors.Vectors(home)], rebuild=True)
    assert waiting(home) == 0 and len(embedded) == 2
    store.note(events.MemoryRevised(target=name, text=f"{first}\n\nBananas ripen in the dark."))
    store.vectors()
    assert len(embedded) == 3


@pytest.mark.parametrize("busy", [False, True])
def test_the_replay_command_leaves_new_and_whole_vectors(evlog, repo, home, model, embedded, busy):
    evlog("remember", "Thumbnails are kept for a week")
    evlog("update", "vectors")
    before, lock = view.current(home, "vectors"), home.lock("view-vectors", 0)
    if busy:  # As when a worker is embedding.
        assert lock.acquire()
        Timer(1, lock.release).start()
    evlog("replay")
    assert view.current(home, "vectors") != before
    assert waiting(home) == 0 and len(embedded) == 1


def test_a_purge_erases_the_embeddings_of_its_text_and_keeps_the_rest(
    evlog, repo, home, model, embedded
):
    texts = ["The launch code word is marmalade", "Thumbnails are kept for a week"]
    doomed, _ = (evlog("remember", text, "--json").json["id"] for text in texts)
    evlog("update", "vectors")
    with embeddings.opened(home, "") as known:
        gone, kept = known.of(texts).values()

    evlog("purge", doomed, "--yes")
    evlog("update", "vectors")

    files = [p for p in Path(home.path).rglob("*") if p.is_file() and "models" not in p.parts]
    stored = b"".join(path.read_bytes() for path in files)
    assert kept in stored and gone not in stored
    assert sorted(embedded) == texts


def test_a_damaged_store_of_embeddings_is_started_again(store, home, model):
    wanted = store.add("Customers sign in with a one-time link sent by email")
    store.vectors()
    (file,) = Path(home.state("embeddings")).iterdir()
    file.write_bytes(b"not a database" * 100)
    runner.update(store.log, [vectors.Vectors(home)], rebuild=True)
    assert store.found("passwordless authentication", meaning.connect(home)) == [wanted]


def test_a_model_that_differs_from_the_pinned_one_is_not_run(home, model):
    with next(Path(home.models).rglob("tokenizer.json")).open("a") as file:
        file.write("\n")  # It would still load.
    with pytest.raises(EvlogError, match="damaged"):
        embed.Embedder(home)


def test_running_the_model_writes_nothing_into_the_users_home(home, model, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    monkeypatch.delenv("CI", raising=False)  # onnxruntime holds its telemetry back there.
    code = "from evlog.projections.search.embed import *; Embedder(Home()).embed('a')"
    subprocess.run([sys.executable, "-I", "-c", code], check=True)
    assert list(Path.home().rglob("*")) == []


def test_among_many_vectors_the_nearest_is_still_found():
    np = pytest.importorskip("numpy")
    from evlog.projections.search import matrix

    rng, many = np.random.default_rng(0), matrix.Matrix(lambda ids: {})
    values = rng.normal(size=(4 * matrix.EXACT, embed.DIMENSIONS)).astype(np.float32)
    many.put([(str(n), "shop", "base", 0, 0, embed.pack(row)) for n, row in enumerate(values)])
    for n in range(0, len(values), 500):
        near = values[n] + 2 * rng.normal(size=embed.DIMENSIONS).astype(np.float32)
        assert many.compare(near / np.linalg.norm(near), Query("")).nearest(1, 0.2) == [str(n)]


def test_among_many_vectors_each_id_keeps_its_newest():
    pytest.importorskip("numpy")
    from evlog.projections.search import matrix

    many, vector = matrix.Matrix(lambda ids: {}), bytes([1]) * embed.DIMENSIONS
    many.put([(str(n), "shop", "base", 0, 0, vector) for n in range(3000)])
    many.put([("0", "shop", "base", 0, 0, None), ("1", "shop", "base", 0, 0, vector)])
    expected = {str(n): n for n in range(2, 3000)} | {"1": 3000}
    assert many.rows([str(n) for n in range(6000)]) == expected
