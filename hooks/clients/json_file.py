"""One of the client's JSON files. It keeps its encoding, line ends, indent, mode and link."""

import json
import os
import re
from copy import deepcopy
from typing import Any

from evlog.eventlog import disk, encoding
from evlog.eventlog.errors import EvlogError

BACKUP = ".before-evlog"


class JsonFile:
    """Reading refuses a file that does not parse, so that it is never overwritten."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._stored = disk.read(path)
        self._text = encoding.decode(self._stored or b"", path)
        try:
            self.value: dict[str, Any] = json.loads(self._text.strip() or "{}")
        except (ValueError, RecursionError) as error:
            raise EvlogError(f"{path} is not valid JSON ({error}); correct it first") from None
        if not isinstance(self.value, dict):
            raise EvlogError(f"{path} does not hold a JSON object; correct it first")
        self._original = deepcopy(self.value)

    def table(self, *keys: str) -> dict[str, Any]:
        """Return the object at a path of keys, making it if need be."""
        table = self.value
        for key in keys:
            if not isinstance(table := table.setdefault(key, {}), dict):
                raise EvlogError(f"`{key}` in {self.path} is not a JSON object; correct it first")
        return table

    def save(self) -> bool:
        """Write the file if it changed, and say whether. The first change leaves a backup."""
        if self.value == self._original:
            return False
        if self._stored and not os.path.exists(self.path + BACKUP) and "evlog." not in self._text:
            disk.write(self.path + BACKUP, self._stored, durable=True)
        indent = re.search(r"\n([ \t]+)\S", self._text)
        text = json.dumps(self.value, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
        text = text.encode(errors="backslashreplace").decode()  # A lone surrogate, as JSON has it.
        data = encoding.encode_like(text, self._stored or b"")
        if self._stored is None and not os.path.islink(self.path):
            disk.write(self.path, data, durable=True)  # The client may add credentials to it.
        else:
            disk.rewrite(self.path, data)
        return True
