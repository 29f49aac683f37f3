"""The client's task list, followed from creation to completion."""

from msgspec.structs import replace

from evlog.eventlog import events
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules.turns import Turn


def derive(turns: list[Turn]) -> list[Memory]:
    """Return each task of a session in its last known state."""
    tasks: dict[str, Memory] = {}
    current: dict[tuple[str, str], str] = {}  # The list and the client's key, to the memory.
    for turn in turns:
        for record, event in turn.steps:
            if not isinstance(event, events.TasksChanged):
                continue
            owner = f"list {event.subagent}" if event.whole else ""
            if event.whole:
                listed = {item.key or item.subject for item in event.items}
                for slot in [s for s in current if s[0] == owner and s[1] not in listed]:
                    name = current.pop(slot)  # Dropped or reworded: no longer open work.
                    tasks[name] = replace(tasks[name], status="done", own_status="done")
            for index, item in enumerate(event.items):
                slot = (owner, item.key or item.subject)
                if item.subject and (slot not in current or item.status == "created"):
                    text = f"{item.subject}\n\n{item.description}".strip()
                    task = turn.memory(
                        record,
                        "task-list",
                        "task",
                        item.subject if item.description == item.subject else text,
                        part=str(index),
                        title=item.subject[:120],
                        order=index,
                        minor=bool(event.whole and event.subagent),
                    )
                    tasks[task.id], current[slot] = task, task.id
                if slot not in current:
                    continue
                task = tasks[current[slot]]
                if item.subject and item.subject[:120] != task.title:
                    task = replace(task, title=item.subject[:120], text=item.subject)
                if item.status:
                    status = "done" if item.status in ("completed", "deleted") else "active"
                    task = replace(task, status=status, own_status=status)
                if record.id not in task.records:
                    task = replace(task, records=(*task.records, record.id))
                tasks[task.id] = task
    return list(tasks.values())
