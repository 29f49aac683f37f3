"""Calling a command without typer's parser, when its arguments are plain.

Typer builds a pydantic validator for every parameter. That takes longer than all the rest of
``list`` or ``recall``, so those read their arguments here, from the same declarations. Whatever is
not plainly valid is left to typer, which also writes all help and all errors.
"""

from collections.abc import Callable
from typing import Any

from typer.models import ArgumentInfo, OptionInfo, ParamMeta
from typer.utils import get_params_from_function


def arguments_for(command: Callable[..., Any], words: list[str]) -> dict[str, Any] | None:
    """Return the keyword arguments that the words give a command, or None if typer must decide."""
    parameters = get_params_from_function(command).values()
    options = {flag: p for p in parameters for flag in _flags(p)}
    positional = next((p for p in parameters if isinstance(p.default, ArgumentInfo)), None)
    given: dict[str, Any] = {}
    remaining = iter(words)
    for word in remaining:
        if not word.startswith("-"):
            if positional is None or (positional.name in given and not _is_list(positional)):
                return None
            parameter, text = positional, word
        else:
            flag, equals, text = word.partition("=") if word.startswith("--") else (word, "", "")
            if flag not in options:
                return None
            parameter = options[flag]
            if parameter.annotation is bool and not equals:
                given[parameter.name] = True
                continue
            text = text if equals else next(remaining, "")
        value = _convert(parameter, text)
        if value is None:
            return None
        if _is_list(parameter):
            given.setdefault(parameter.name, []).append(value)
        else:
            given[parameter.name] = value
    if any(p.default.default is ... and p.name not in given for p in parameters):
        return None
    return given


def _flags(parameter: ParamMeta) -> list[str]:
    if not isinstance(parameter.default, OptionInfo):
        return []
    return list(parameter.default.param_decls or [f"--{parameter.name.replace('_', '-')}"])


def _is_list(parameter: ParamMeta) -> bool:
    return parameter.annotation in (list[str], list[str] | None)


def _convert(parameter: ParamMeta, text: str) -> str | int | None:
    if not (text and text.isprintable()):
        return None
    if _is_list(parameter) or parameter.annotation in (str, str | None):
        return text
    if parameter.annotation in (int, int | None) and text.isascii() and text.isdecimal():
        limits = parameter.default
        if len(text) < 10 and int(text) >= (limits.min or 0) and limits.max is None:
            return int(text)
    return None
