"""Changing ``config.toml``, keeping the user's comments and layout."""

from typing import Any

from evlog.eventlog import disk, encoding
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home, parse_settings


def change(home: Home, path: tuple[str, ...], value: Any) -> None:
    """Set one setting, or with None remove it. A value that is not valid changes nothing."""
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    with home.lock("config", 10):
        present = disk.read(home.config) or b""
        try:
            table: Any = tomlkit.parse(encoding.decode(present, home.config))
        except TOMLKitError as error:
            raise EvlogError(f"{home.config}: {error}; correct that file") from None
        document = table
        for name in path[:-1]:
            table = table.setdefault(name, {})
        if value is None:
            table.pop(path[-1], None)
        else:
            table[path[-1]] = value
        data = encoding.encode_like(tomlkit.dumps(document), present)
        try:
            parse_settings(data)
        except EvlogError as error:
            raise EvlogError(f"{'.'.join(path)} was not changed: {error}") from None
        if data != present:
            disk.rewrite(home.config, data)
