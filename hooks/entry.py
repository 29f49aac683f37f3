"""The hook process. It exits 0 whatever happens, and prints one JSON object or nothing.

It runs on every tool call, so it imports as little as it can and skips the interpreter's tidy exit.

Its arguments are ``--client=NAME``, ``--home=PATH`` and ``--plugin``. Others are ignored.
"""

import _thread
import gc
import os
import sys
import time

_DEADLINE = 4.0  # Seconds. The client is told to wait five.
_GRACE = 0.5  # Seconds that reporting a missed deadline may take.


def main() -> None:
    """Handle the payload on stdin."""
    try:
        gc.disable()
        _thread.start_new_thread(_watchdog, ())
        _import_msgspec()
        if _option("home") and not os.environ.get("EVLOG_HOME"):
            os.environ["EVLOG_HOME"] = _option("home")
        data = sys.stdin.buffer.read()
        from evlog.hooks.respond import respond

        output = respond(data, _option("client"), plugin="--plugin" in sys.argv)
        sys.stdout.buffer.write(output.encode())
        sys.stdout.buffer.flush()
    except BaseException as error:
        _report(error)
    finally:
        os._exit(0)


def _import_msgspec() -> None:
    """Import msgspec without three modules that it loads and no hook uses.

    They would take a fifth of the hook's time. `typing_extensions` is optional, `textwrap` serves
    only JSON schemas, and `uuid` asks `platform` only for the system's name.
    """
    sys.modules.setdefault("typing_extensions", None)  # type: ignore[arg-type]
    names = [name for name in ("platform", "textwrap") if name not in sys.modules]
    for name in names:
        stand_in = sys.modules[name] = type(sys)(name)
        stand_in.__dict__["system"] = lambda: os.uname().sysname
    try:
        import msgspec  # noqa: F401
    except (AttributeError, ImportError):
        pass  # A later version wants more of them, and is imported in the usual way.
    finally:
        for name in names:
            del sys.modules[name]


def _option(name: str) -> str:
    prefix = f"--{name}="
    return next((word.removeprefix(prefix) for word in sys.argv if word.startswith(prefix)), "")


def _report(error: BaseException | str) -> None:
    from evlog.eventlog.home import Home

    Home().report("hook", error)


def _watchdog() -> None:
    time.sleep(_DEADLINE)
    # The report has a thread of its own, since the disk may be what is holding the hook up.
    _thread.start_new_thread(_report_and_exit, ())
    time.sleep(_GRACE)
    os._exit(0)


def _report_and_exit() -> None:
    try:
        _report(f"it was ended after {_DEADLINE:g} s, so an event or a recall may have been lost")
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
