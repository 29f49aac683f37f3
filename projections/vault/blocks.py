"""The generated blocks of a view's pages, by which `evlog verify` checks the vault's files."""

import os
import sqlite3
from collections.abc import Collection

from evlog.projections.text import markers
from evlog.projections.vault.pages import Pages


def written(view: Pages, db: sqlite3.Connection) -> list[str]:
    """Return the Markdown files that the view holds to be up to date."""
    rows = db.execute("SELECT path FROM pages WHERE NOT dirty AND path LIKE '%.md'")
    vault = view.home.vault
    return [os.path.join(vault, path) for (path,) in rows]


def expected(view: Pages, db: sqlite3.Connection, files: Collection[str]) -> dict[str, str | None]:
    """Return the block that each of these files should have, if the view has a page for it."""
    found, vault = {}, view.home.vault
    for path, source in db.execute("SELECT path, source FROM pages").fetchall():
        file = os.path.join(vault, path)
        if file in files:
            page = view.render(db, path, source)
            found[file] = block_in(page.data) if page else None
    return found


def block_in(data: bytes) -> str | None:
    """Return a file's generated block, if it has one."""
    return markers.split(data.decode(errors="replace").replace("\r\n", "\n"))[1]
