"""A plan as JSON, and the same for a person to read."""

import posixpath
from collections import Counter
from typing import Any

import msgspec

from evlog.cli.importers.vault.mapping import retag
from evlog.cli.importers.vault.plan import Plan
from evlog.cli.text import count, listed

_ACTIONS = ("add", "update", "unchanged", "forgotten")
_SHOWN = 12


def as_json(plan: Plan) -> dict[str, Any]:
    """Return the plan's public fields. Files are counted by folder, so its size stays modest."""
    notes = [item for item in plan.items if item.type]
    attachments = [item for item in plan.items if not item.type]
    folders: dict[tuple[str, str], Counter[str]] = {}
    for item in plan.items:
        pair = posixpath.dirname(item.path), posixpath.dirname(item.to)
        folders.setdefault(pair, Counter())["notes" if item.type else "attachments"] += 1
    daily, links = None, plan.relinker
    if convention := plan.source.daily:
        dated = [item for item in notes if convention.day_of(item.path)]
        daily = msgspec.structs.asdict(convention) | {"notes": len(dated)}
    return {
        "source": plan.source.root,
        "vault": plan.space.home.vault,
        "kind": "superbrain" if plan.superbrain else "obsidian",
        "notes": {a: sum(i.action == a for i in notes) for a in _ACTIONS},
        "attachments": {a: sum(i.action == a for i in attachments) for a in _ACTIONS},
        "folders": [
            {"from": old, "to": new, "notes": sizes["notes"], "attachments": sizes["attachments"]}
            for (old, new), sizes in sorted(folders.items())
        ],
        "daily": daily,
        "tags": [
            {"from": tag, "to": retag(plan.mapping, tag), "notes": size}
            for tag, size in plan.tags.most_common()
        ],
        "types": dict(Counter(item.type for item in notes).most_common()),
        "projects": dict(Counter(item.project for item in notes if item.project).most_common()),
        "general": sum(not item.project for item in notes),
        "unknown_projects": dict(plan.unknown_projects.most_common()),
        "links": {
            "total": links.links,
            "rewritten": links.rewritten,
            "unresolved": links.unresolved,
        },
        "renamed": plan.places.renamed,
        "redacted": plan.redacted,
        "problems": dict(sorted(plan.problems.items())),
        "mapping": msgspec.to_builtins(plan.mapping),
    }


def as_text(plan: dict[str, Any]) -> str:
    """Return the plan that ``as_json`` made as lines."""
    kind = "SuperBrain" if plan["kind"] == "superbrain" else "Obsidian"
    lines = [f"From the {kind} vault {plan['source']}", f"into {plan['vault']}", ""]
    words = ("to add", "to update", "unchanged", "forgotten here")
    for noun in ("notes", "attachments"):
        sizes = [
            f"{plan[noun][a]:,} {w}" for a, w in zip(_ACTIONS, words, strict=True) if plan[noun][a]
        ]
        lines.append(f"{noun.title()}: {', '.join(sizes) or 'none'}")
    lines.append("Folders:")
    folders = []
    for folder in plan["folders"]:
        sizes = [count(folder[f"{n}s"], n) for n in ("note", "attachment") if folder[f"{n}s"]]
        folders.append(f"{_change(folder['from'] + '/', folder['to'] + '/')}: {', '.join(sizes)}")
    lines += _indented(folders, 40)
    if daily := plan["daily"]:
        fate = "joined with evlog's in daily/" if plan["mapping"]["daily"] else "kept so"
        name = posixpath.join(daily["folder"], daily["format"])
        lines.append(f"Daily notes: {daily['notes']:,} named {name}, {fate}")
    tags = sorted(plan["tags"], key=lambda tag: tag["from"] == tag["to"])
    for title, names in (
        ("Tags", [_change(f"#{tag['from']}", f"#{tag['to']}") for tag in tags]),
        ("Types", [f"{name} ({size:,})" for name, size in plan["types"].items()]),
        ("Projects", [f"{name} ({size:,})" for name, size in plan["projects"].items()]),
        (
            "Kept under names that are no known project, unless --mapping gives one",
            plan["unknown_projects"],
        ),
    ):
        if names:
            lines.append(f"{title}: {listed(names, _SHOWN)}")
    if plan["general"]:
        lines.append(
            f"Recalled in every project: {count(plan['general'], 'note')}. "
            'To keep them to one, give --mapping {"projects": {"": "NAME"}}'
        )
    links = plan["links"]
    lines.append(
        f"Links: {links['total']:,}, of which {links['rewritten']:,} to rewrite "
        f"and {links['unresolved']:,} that lead nowhere already"
    )
    if plan["redacted"]:
        lines.append(f"Secrets or private spans are left out of {count(plan['redacted'], 'file')}")
    if plan["renamed"]:
        lines.append("Renamed, because the name is taken:")
        lines += _indented([_change(*pair) for pair in plan["renamed"].items()], _SHOWN)
    for why, size in Counter(plan["problems"].values()).items():
        lines.append(f"Problem in {count(size, 'file')}: {why}")
        lines += _indented([path for path, said in plan["problems"].items() if said == why], 40)
    return "\n".join(lines)


def _change(old: str, new: str) -> str:
    return old if old == new else f"{old} -> {new}"


def _indented(lines: list[str], limit: int) -> list[str]:
    more = [f"and {len(lines) - limit:,} more, which --json lists"] if len(lines) > limit else []
    return [f"  {line}" for line in lines[:limit] + more]
