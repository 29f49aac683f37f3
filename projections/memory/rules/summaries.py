"""The summary of a session, made from those of its memories that are still shown."""

from collections import Counter

from msgspec.structs import replace

from evlog.eventlog.record import make_id
from evlog.projections.memory.model import Memory, age
from evlog.projections.text.lines import cut, slug


def summarise(memories: list[Memory]) -> tuple[list[Memory], list[Memory]]:
    """Return the memories, episodes now named after their session's note, and the summaries.

    A session that moved between repositories has one summary in each.
    """
    by_project: dict[str, list[Memory]] = {}
    for memory in sorted(memories, key=age):
        by_project.setdefault(memory.project, []).append(memory)
    summaries = {}
    for index, (project, members) in enumerate(by_project.items()):
        name = make_id("summary", members[0].session, members[0].id if index else "")
        visible = [memory for memory in members if memory.shown]
        if any(memory.type in ("episode", "milestone") for memory in visible):
            summaries[project] = _summary(name, visible)
    named = [
        replace(m, name=summaries[m.project].name if m.project in summaries else "")
        if m.type == "episode"
        else m
        for m in memories
    ]
    return named, list(summaries.values())


def _summary(name: str, members: list[Memory]) -> Memory:
    episodes = [memory for memory in members if memory.type == "episode"]
    amended = {old for memory in members for old in memory.replaces}
    commits = [m for m in members if m.source == "commit" and m.id not in amended]
    files = Counter(path for episode in episodes for path in episode.files)
    # "Review this" says less than the request that follows it.
    # So does a turn that is named by no more than the first words of its reply.
    telling = (e for e in episodes[:3] if len(e.title) >= 30 and e.title[:30] != e.outcome[:30])
    first = next(telling, (episodes or members)[0])
    last = members[-1]
    outcome = next((episode.outcome for episode in reversed(episodes) if episode.outcome), "")
    later = sorted((e for e in episodes if e is not first), key=lambda e: -len(e.files))[:4]
    lines = [first.title]
    lines += [f"Also: {cut(episode.title, 110)}" for episode in sorted(later, key=age)]
    lines += [f"Committed: {commit.title}" for commit in commits[-6:]]
    lines += [f"Ended with: {outcome}"] if outcome else []
    return Memory(
        name,
        "summary",
        "\n".join(lines),
        last.time,
        last.offset,
        project=last.project,
        session=last.session,
        title=first.title,
        name=f"{first.day}-{slug(first.title, name)}",
        files=tuple(path for path, _ in files.most_common(8)),
        source="session",
        trust="agent",
        author=last.author,
        namespace=last.namespace,
        cwd=first.cwd,
        branch=last.branch,
        outcome=outcome,
    )
