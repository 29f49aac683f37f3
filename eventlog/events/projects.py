"""Which keys name one project."""

from evlog.eventlog.events.base import Event, Id


class ProjectLinked(Event, frozen=True):
    """The record's project is the one that used to be known as ``old``."""

    TAG = "project.linked"
    old: Id = ""
