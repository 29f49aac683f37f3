"""The hook process. It exits 0 whatever happens, and prints one JSON object or nothing.

It runs on every tool call, so it imports as little as it can and skips the interpreter's tidy exit.
"""

import _thread
import gc
import os
import sys
import time

MARKER = "evlog.hooks.entry"  # In every installed hook command.
_DEADLINE = 4.0  # Seconds. The client is told to wait five.


def main() -> None:
    """Handle the payload on stdin. Unknown arguments are ignored."""
    try:
        gc.disable()
        _thread.start_new_thread(_watchdog, ())
        # Where this is installed msgspec imports it, and `inspect` and `ast` with it.
        sys.modules.setdefault("typing_extensions", None)  # type: ignore[arg-type]
        data = sys.stdin.buffer.read()
        for argument in sys.argv[1:]:
            if argument.startswith("--home=") and not os.environ.get("EVLOG_HOME"):
                os.environ["EVLOG_HOME"] = argument.removeprefix("--home=")
        if "--plugin" not in sys.argv or not _registered():
            from evlog.hooks.respond import is_off, respond

            if not is_off():
                sys.stdout.buffer.write(respond(data).encode())
                sys.stdout.buffer.flush()
    except BaseException as error:
        from evlog.eventlog.home import Home

        Home().report("hook", error)
    finally:
        os._exit(0)


def _watchdog() -> None:
    time.sleep(_DEADLINE)
    os._exit(0)


def _registered() -> bool:
    """Say whether `evlog init` has hooks that run here, in which case the plugin's stand back."""
    from evlog.eventlog import disk, project
    from evlog.hooks.clients.claude_code import paths as client

    place = project.locate(os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd())
    files = (client.user_settings(), client.project_settings(place))
    return any(MARKER.encode() in (disk.read(path) or b"").replace(b"\0", b"") for path in files)


if __name__ == "__main__":
    main()
