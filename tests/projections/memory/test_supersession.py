"""A newer decision replaces an older one only when that is all but certain."""

import pytest
from histories import SHOP

from evlog.eventlog import events
from evlog.projections.summary import overview

REDIS, POSTGRES = "Use Redis for login sessions", "Use Postgres for login sessions"

REPLACED = [
    (REDIS, POSTGRES),
    (REDIS, "We chose PostgreSQL for login sessions because Redis lost data."),
    (REDIS, "Use Postgres instead of Redis for login sessions"),
    (REDIS, "Use signed cookies rather than Redis for login sessions"),
    (REDIS, "Switch login sessions from Redis to Postgres"),
    (REDIS, "Replace Redis with Memcached for login sessions"),
    (REDIS, "Stop using Redis for login sessions"),
    (REDIS, "Use Postgres, not Redis, for login sessions"),
    (REDIS, "Use Postgres for login sessions. Redis was too costly."),
    (
        "Store sessions in Redis with a one hour expiry",
        "Store sessions in Postgres with a one hour expiry",
    ),
    ("Store sessions in Redis with an hourly expiry", "Use Postgres instead of Redis for sessions"),
    ("Use Redis for session storage", "Switch to PostgreSQL for session storage"),
    ("Use npm", "Use pnpm instead of npm"),
    ("Use JWT for API authentication", "Switch to OAuth for API authentication"),
    ("Use JWT for API authentication", "Use OAuth for API authentication instead"),
    ("Deploy the shop on Heroku", "Deploy the shop on AWS"),
    ("The queue is RabbitMQ", "The queue is Kafka"),
    ("Jest for unit tests", "Vitest for unit tests"),
    ("Set the request timeout to 30 seconds", "Set the request timeout to 60 seconds"),
    ("Indent with tabs", "Indent with spaces"),
]
KEPT = [
    # Another subject, or none.
    (REDIS, "Use Postgres for invoices"),
    (REDIS, "Use Redis for rate limits"),
    (REDIS, "Use Postgres for admin sessions"),
    (REDIS, "Use Postgres instead of Redis for the job queue"),
    (REDIS, "Use Postgres instead of Redis for admin login sessions"),
    ("Use Redis", "Use Postgres"),
    ("Use Redis for caching", "Use Postgres instead of Redis"),
    ("Use Redis", "Use Postgres instead of Redis for invoices"),
    ("Set the read timeout to 30 seconds", "Set the write timeout to 60 seconds"),
    ("Use port 80 for the shop", "Use port 443 for the admin"),
    # Another setting.
    (f"{REDIS} in staging", f"{POSTGRES} in production"),
    (f"{REDIS} (mobile)", f"{POSTGRES} (web)"),
    (REDIS, "Use SQLite for login sessions. This is for tests only."),
    (REDIS, "Use SQLite for login sessions - local development"),
    (REDIS, "Use SQLite instead of Redis for login sessions in CI"),
    (f"{REDIS} in production", "Use SQLite instead of Redis for login sessions"),
    # Both can hold.
    (REDIS, f"Also {POSTGRES}"),
    (REDIS, f"{POSTGRES} too"),
    (REDIS, f"{POSTGRES}; it is the fallback"),
    (REDIS, "Use TLS for login sessions"),
    ("Use Postgres for user data", "Use Prisma for user data"),
    ("Use ruff for Python checks", "Use mypy for Python checks"),
    ("Use retries for payment calls", "Use tracing for payment calls"),
    ("Use Redis for sessions and rate limits", "Use Postgres instead of Redis for rate limits"),
    # The technology is the subject, not the choice.
    ("Back up Postgres every night", "Back up Redis every night"),
    ("Run Postgres in Docker", "Run Redis in Docker"),
    ("Enable TLS on Redis", "Enable TLS on Postgres"),
    ("Use TLS for Redis", "Use TLS for Postgres"),
    ("Use pooling with MySQL", "Use pooling with Postgres"),
    ("Add JSON export", "Add YAML export"),
    ("Support MySQL as a backend", "Support SQLite as a backend"),
    ("Upgrade React this quarter", "Upgrade Vue this quarter"),
    (REDIS, "Copy login sessions from Redis to S3"),
    (REDIS, "Drop Redis keys for login sessions"),
    (REDIS, "Replace Redis passwords for login sessions"),
    # Nothing was chosen, or the same again.
    (REDIS, "Do not use Postgres for login sessions"),
    (REDIS, "Don't use Postgres instead of Redis for login sessions"),
    ("Never use Redis for login sessions", POSTGRES),
    (REDIS, "Should we use Postgres for login sessions?"),
    (REDIS, "Consider Postgres instead of Redis for login sessions"),
    (REDIS, "Use Redis instead of Postgres for login sessions"),
    (REDIS, f"{REDIS} because it expires keys"),
    (REDIS, f"{REDIS} with a one hour expiry"),
]


def statuses(story):
    return [memory.status for memory in story.memories().values()]


@pytest.mark.parametrize(("old", "new"), REPLACED)
def test_a_later_choice_supersedes_the_abandoned_one(story, old, new):
    first, second = story.state("decision", old), story.state("decision", new)
    assert statuses(story) == ["superseded", "active"]
    assert story.memories()[second].supersedes == (first,)


@pytest.mark.parametrize(("old", "new"), KEPT)
def test_a_decision_that_may_still_hold_is_kept(story, old, new):
    story.state("decision", old)
    story.state("decision", new)
    assert statuses(story) == ["active", "active"]


def test_the_summary_shows_the_decision_in_force_with_its_date(story):
    story.state("task", "Drop the Redis bill")
    story.state("decision", REDIS)
    story.state("decision", POSTGRES)
    with story.graph() as db:
        block = overview.compose(db, SHOP)
    assert f"- 2026-01-30 {POSTGRES}" in block and "Drop the Redis bill" in block
    assert REDIS not in block


def test_newer_means_later_in_time_not_later_in_the_log(story):
    story.state("decision", POSTGRES)
    story.memories()
    late = story.state("decision", REDIS, envelope={"minute": -500})
    assert story.memories()[late].status == "superseded"


@pytest.mark.parametrize(
    "envelope",
    [
        {"project": "/code/blog"},
        {"namespace": "agent-a"},
        {"trust": "agent"},
        {"trust": "external"},
    ],
    ids=str,
)
def test_no_rule_reaches_across_projects_or_namespaces_or_up_in_trust(story, envelope):
    story.state("decision", REDIS)
    story.state("decision", POSTGRES, envelope=envelope)
    assert statuses(story) == ["active", "active"]


@pytest.mark.parametrize(
    ("envelope", "status"),
    [
        ({}, "superseded"),
        ({"trust": "agent"}, "superseded"),
        ({"trust": "external"}, "active"),
        ({"trust": "agent", "namespace": "agent-a"}, "active"),
    ],
)
def test_who_may_supersede_by_saying_so(story, envelope, status):
    old = story.state("decision", "Ship on Fridays")
    story.state("decision", "Freeze before weekends", supersedes=(old,), envelope=envelope)
    assert statuses(story) == [status, "active"]


def test_facts_are_not_choices(story):
    story.state("observation", REDIS)
    story.state("observation", POSTGRES)
    assert statuses(story) == ["active", "active"]


def test_going_back_to_the_first_choice_leaves_only_the_last(story):
    for text in (REDIS, POSTGRES, REDIS):
        story.state("decision", text)
    assert statuses(story) == ["superseded", "superseded", "active"]


@pytest.mark.parametrize("undo", [events.MemoryForgotten, events.MemoryRevised])
def test_forgetting_or_rewriting_the_newer_restores_the_older(story, undo):
    story.state("decision", REDIS)
    newer = story.state("decision", POSTGRES)
    assert statuses(story)[0] == "superseded"
    story.add(undo(newer, text="Ship on Fridays") if undo is events.MemoryRevised else undo(newer))
    assert statuses(story)[0] == "active"


def test_a_statement_overrules_the_rule(story):
    first, second = story.state("decision", REDIS), story.state("decision", POSTGRES)
    story.add(events.MemorySuperseded(second, by=first))
    assert statuses(story) == ["active", "superseded"]


def test_two_memories_cannot_hide_each_other_nor_one_itself(story):
    first = story.state("decision", "Ship on Fridays")
    second = story.state("decision", "Freeze before weekends", supersedes=(first,))
    story.add(events.MemorySuperseded(second, by=first))
    story.add(events.MemorySuperseded(second, by=second))
    assert statuses(story) == ["superseded", "active"]


@pytest.mark.parametrize(
    ("question", "first"),
    [
        ("Which database should hold the login sessions table?", "superseded"),
        ("Which one?", "active"),
    ],
)
def test_a_question_answered_again_supersedes_only_if_it_names_its_subject(story, question, first):
    for answer in ("Redis", "Postgres"):
        story.add(events.QuestionsAnswered(((question, answer),)), session=answer)
    assert [m.status for m in story.memories().values() if m.type == "decision"] == [
        first,
        "active",
    ]
