"""Starting the vault in a folder that the user has chosen."""

import os
from contextlib import suppress

from evlog.eventlog import disk
from evlog.eventlog.home import Home
from evlog.projections.vault import folders
from evlog.projections.vault import manifest as manifests


def start_vault(home: Home, former: str) -> None:
    """Accept the vault's folder as it is now, even if it is empty. It used to be ``former``.

    The log fills an empty folder, so only the notes that hold more than the log are copied.
    """
    with manifests.lock(home, 600), suppress(OSError):  # `update` says if it cannot be written.
        disk.make_folder(home.vault, 0o777)
        folders.remember(home)
        if not folders.is_empty(home.vault) or not os.path.exists(manifests.path_of(home, former)):
            return
        with manifests.opened(home, former) as manifest:
            paths = [row.path for row in manifest.rows() if row.holds_more]
        manifests.delete(home, home.vault)
        for path in paths:
            data = disk.read(folders.file_in(former, path))
            if data is not None:
                disk.write(folders.file_in(home.vault, path), data, mode=0o666)
