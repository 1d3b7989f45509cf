"""Parses a request's arguments, and words what is wrong with them so that a model can mend it."""

import difflib
from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from gateway.arguments.model import Arguments, nested_model
from gateway.errors import Refusal
from gateway.text import clip

A = TypeVar("A", bound=Arguments)
_MOST_PROBLEMS = 5
_TOO_LARGE = ("too_large", "too_long", "string_too_long")


def parse(model: type[A], given: Any) -> A:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        problems = error.errors(include_url=False, include_input=False)
    shown = problems[:_MOST_PROBLEMS]
    message = " ".join(clip(_sentence(problem, model), 700) for problem in shown)
    if len(problems) > len(shown):
        message += f" There are {len(problems) - len(shown)} more problems."
    if any(problem["type"] in _TOO_LARGE for problem in problems):
        hint = "Nothing was changed. Send less at once: shorten it, split it, or point to where the long text is kept."
        raise Refusal("too_large", message, hint, reason="bad_arguments")
    hint = "Nothing was changed. Correct the arguments and call again."
    raise Refusal("invalid_argument", message, hint, reason="bad_arguments")


def _sentence(problem: ErrorDetails, model: type[Arguments]) -> str:
    context = problem.get("ctx", {})
    location = (*problem["loc"], context["field"]) if "field" in context else problem["loc"]
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
    match problem["type"]:
        case "unknown_argument":
            nearest = _nearest(context["field"], context["known"], model)
            known = f"Known here: {', '.join(context['known']) or 'none'}."
            return f"Unknown argument `{path}`. " + (f"Did you mean `{nearest}`? {known}" if nearest else known)
        case "missing":
            cause = "is required"
        case "model_type" | "dict_type":
            cause = "must be a JSON object"
        case "too_long":
            cause = f"has {context['actual_length'] or 'too many'} items, and the limit is {context['max_length']}"
        case _:
            cause = problem["msg"].removeprefix("Value error, ").replace("Input should", "must")
    if not path:
        return f"The arguments {cause}." if problem["type"] == "model_type" else f"{cause}."
    return f"`{path}`{' ' if cause[:1].islower() else ': '}{cause}."


def _nearest(name: str, known: list[str], model: type[Arguments]) -> str | None:
    # The right name at the wrong depth, such as `next_move` outside `current_state`.
    misplaced = next((path for path in _paths(model) if path.rpartition(".")[2] == name), None)
    containing = [other for other in known if name in other.split("_") or other in name.split("_")]
    close = difflib.get_close_matches(name, known, n=1, cutoff=0.7)
    faint = difflib.get_close_matches(name, known, n=1, cutoff=0.3)
    return next(iter([*close, *filter(None, [misplaced]), *containing, *faint]), None)


def _paths(model: type[Arguments]) -> Iterator[str]:
    for name, field in model.model_fields.items():
        yield name
        if (inner := nested_model(field.annotation)) and not inner.bare:
            yield from (f"{name}.{path}" for path in _paths(inner))
