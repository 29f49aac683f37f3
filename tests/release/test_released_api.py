"""`evlog.cli.api` as release 196a4d5 had it. It may gain names and optional parameters."""

import inspect

import pytest

from evlog.cli import api

SIGNATURES = {
    "Store.__init__": lambda self, home=None, *, project=None, agent=None: None,
    "Store.append": lambda self, type, body, *, key="": None,
    "Store.read": lambda self, cursor=0: None,
    "Store.remember": (
        lambda self, text, type="context", *, tags=(), supersedes=(), namespace="": None
    ),
    "Store.recall": lambda self, query, limit=10, *, before=None, lexical=False: None,
    "Store.forget": lambda self, id: None,
    "Projector.__init__": lambda self, home: None,
    "Projector.apply": lambda self, db, entry: None,
    "Projector.publish": lambda self, db, rebuilt: None,
}
RECORD = "id origin author time offset project session namespace trust type version body at data"
MEMORY = """id type text title at project session tags files status ref source trust author
    namespace branch general pinned stale supersedes"""


def test_the_api_keeps_its_names():
    for name in ("Entry", "EvlogError", "Memory", "Projector", "Record", "Store"):
        assert name in api.__all__
        assert inspect.isclass(getattr(api, name))
    assert (api.Projector.version, api.Projector.schema) == (1, "")


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_call_keeps_its_signature(name):
    owner, method = name.split(".")
    now = dict(inspect.signature(getattr(getattr(api, owner), method)).parameters)
    order = list(now)
    for index, old in enumerate(inspect.signature(SIGNATURES[name]).parameters.values()):
        new = now.pop(old.name)
        assert new.default == old.default
        assert new.kind in (old.kind, old.POSITIONAL_OR_KEYWORD)
        assert old.kind == old.KEYWORD_ONLY or order[index] == old.name
    assert all(added.default is not added.empty for added in now.values())


def test_entries_records_and_memories_keep_their_fields(shop):
    store = api.Store()
    entry = store.append("ci.finished", {"job": "lint"}, key="run 17")
    assert isinstance(entry, api.Entry) and isinstance(entry.record, api.Record)
    assert [name for name in RECORD.split() if not hasattr(entry.record, name)] == []
    assert next(store.read(entry.cursor)).record.data == {"job": "lint"}
    assert store.append("ci.finished", {"job": "lint"}, key="run 17") is None

    memory = store.remember("The lint job needs Node 22", "lesson")
    assert isinstance(memory, api.Memory)
    assert memory.to_json().keys() >= set(MEMORY.split())
    assert [name for name in MEMORY.split() if not hasattr(memory, name)] == []
    assert [found.id for found in store.recall("lint job", lexical=True)] == [memory.id]
    store.forget(memory.id)
    with pytest.raises(api.EvlogError):
        store.forget("ffffffff")
