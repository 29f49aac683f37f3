"""The seven edges, each read from both of its ends."""

import pytest

from evlog.eventlog import events
from evlog.projections.memory import links, queries
from evlog.projections.memory.model import EDGES, Memory


def around(story, name, **options):
    with story.graph() as db:
        return links.neighbours(db, queries.get(db, name), **options)


def edges(story, name):
    return {(link.edge, link.other.id, link.outgoing) for link in around(story, name)}


def assert_edge(story, start, edge, end):
    assert (edge, end, True) in edges(story, start)
    assert (edge, start, edge == "related_to") in edges(story, end)  # That one has no direction.


@pytest.mark.parametrize(
    ("older", "newer", "edge", "from_newer"),
    [
        ("decision", "error", "caused_by", True),
        ("error", "decision", "related_to", True),  # A cause cannot follow its effect.
        ("context", "task", "depends_on", True),
        ("task", "context", "depends_on", False),
        ("decision", "milestone", "led_to", False),
        ("error", "lesson", "led_to", False),
        ("milestone", "decision", "related_to", True),
        ("context", "observation", "related_to", True),
    ],
)
def test_a_shared_entity_links_two_memories_by_their_types(story, older, newer, edge, from_newer):
    pair = [story.state(older, "Pooling in src/db.py"), story.state(newer, "db.py hangs at night")]
    start, end = reversed(pair) if from_newer else pair
    assert_edge(story, start, edge, end)


def test_a_newer_decision_is_linked_to_the_older_once(story):
    old = story.state("decision", "Use Redis for the SHOP-42 sessions")
    new = story.state("decision", "Use Postgres for the SHOP-42 sessions")
    assert edges(story, new) == {("supersedes", old, True)}
    assert edges(story, old) == {("supersedes", new, False)}


def test_a_commit_is_part_of_its_turn_and_the_summary_summarizes_both(story):
    story.add(events.PromptSubmitted("Why does the cart total drift?"), session="s")
    story.add(events.ToolUsed("Bash", command="git commit -qm 'Round once'"), session="s")
    ids = {memory.type: name for name, memory in story.memories().items()}
    assert_edge(story, ids["milestone"], "part_of", ids["episode"])
    assert_edge(story, ids["summary"], "summarizes", ids["episode"])
    assert_edge(story, ids["summary"], "summarizes", ids["milestone"])


@pytest.mark.parametrize("edge", EDGES)
def test_a_stated_link_keeps_its_type_and_weight(story, edge):
    end = story.state("context", "One thing")
    start = story.state("context", "Another", links=((edge, end, 0.3), ("invented", end, 1.0)))
    assert [(k.edge, k.weight, k.outgoing) for k in around(story, start)] == [(edge, 0.3, True)]
    assert [(k.edge, k.weight, k.outgoing) for k in around(story, end)] == [(edge, 0.3, False)]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("See src/api/Routes.ts.", {"routes.ts": "path"}),
        ("cart.roundTotal and max_retries", {"roundtotal": "name", "max_retries": "name"}),
        ("Call client.fetch_user first", {"fetch_user": "name"}),
        ("PostgreSQL, not redis", {"postgres": "technology", "redis": "technology"}),
        ("SHOP-42 and #17", {"shop-42": "ticket", "#17": "ticket"}),
        ("The API is plain UTF-8, e.g. version 3.11, and/or SHA-256", {}),
    ],
)
def test_entities(text, found):
    assert links.entities(Memory("id", "context", text, 0)) == found


def test_more_and_rarer_kinds_of_entity_weigh_more(story):
    weak = story.state("context", "Redis is small")
    middling = story.state("context", "About SHOP-42")
    strong = story.state("context", "SHOP-42 needs Redis")
    found = around(story, story.state("context", "Redis again, for SHOP-42"))
    assert [(link.other.id, link.weight) for link in found] == [
        (strong, 0.94),
        (middling, 0.9),
        (weak, 0.4),
    ]


def test_common_words_and_other_projects_make_no_link(story):
    story.state("decision", "The tests should run before every release")
    story.state("decision", "Pooling in src/db.py", envelope={"project": "/code/blog"})
    assert not edges(story, story.state("error", "The tests of db.py fail before every release"))


@pytest.mark.parametrize("mark", [events.MemoryForgotten, events.MemoryRevised])
def test_a_link_goes_with_the_memory_or_the_words_that_made_it(story, mark):
    first, second = (story.state("context", f"{n} about src/db.py") for n in ("One", "Two"))
    assert edges(story, first)
    story.add(mark(second, text="Nothing") if mark is events.MemoryRevised else mark(second))
    assert not edges(story, first)


def test_an_entity_named_everywhere_links_only_the_nearest(story):
    names = [story.state("context", f"Note {n} on Redis") for n in range(40)]
    found = {link.other.id for link in around(story, names[20], limit=30)}
    assert {names[19], names[21]} <= found <= set(names[12:29])
    assert len(around(story, names[20], limit=3)) == 3


def test_a_guessed_cause_is_shown_as_a_guess(repo, evlog):
    evlog("remember", "Pooling in src/db.py", "--type", "decision")
    error = evlog("remember", "db.py hangs at night", "--type", "error", "--json").json["id"]
    assert "perhaps caused by " in evlog("show", error).out
