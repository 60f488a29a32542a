"""What every family says of an origin that the user did not write, or that was not seen."""

from __future__ import annotations

import ast
import re
from contextlib import suppress

from tensortrace.diagnose.engine import batches, naming
from tensortrace.diagnose.engine.callers import is_in_pipeline
from tensortrace.diagnose.engine.candidates import Candidate, candidate_at
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.lineage.records import Location, Op, Version
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit


def own_origin(context: Context, trail: Trail) -> Op | None:
    """The origin, if it was seen and lies where the user can change it."""
    op = trail.origin
    return op if op and op.role in ("operator", "collate") and not is_out_of_reach(context, op) else None


def is_out_of_reach(context: Context, op: Op) -> bool:
    return context.is_inside_failing_call(op) or is_in_pipeline(op)


def unknown(trail: Trail, subject: str) -> Candidate | None:
    """The account of a trail that ends at something unseen, or None when its origin is known."""
    origin, not_known = trail.origin, f"The origin of {subject} is not known"
    if origin is None:
        reason = (
            "that part of its history was not kept" if trail.hops else "this tensor has no recorded history"
        )
        return Candidate(trail, f"{not_known}: {reason}.")
    if origin.role == "preexisting" and origin.name == "assigned":
        text = f"This constructor, which is seen only in the source, probably gave it {subject}"
        return candidate_at(trail, origin, text)
    if origin.role == "preexisting":
        text = f"{not_known}: the tensor was made before recording began, or unseen."
        return Candidate(trail, text, origin).showing("It was first seen here", origin)
    if origin.role == "opaque":
        return candidate_at(
            trail, origin, f"A {origin.name} call, whose inside is not seen, gave it {subject}"
        )
    return None


def not_own(context: Context, trail: Trail, subject: str) -> Candidate | None:
    """The account of an origin that is unseen or a library's, or None when it is the user's own."""
    if (found := unknown(trail, subject)) or own_origin(context, trail):
        return found
    op = trail.hops[-1].op
    text = f"It got {subject} inside {naming.library_place(op)}."
    return Candidate(trail, text, op).showing("That ran under this line", op)


def at_failing_line(context: Context, trail: Trail, text: str, fix: str = "") -> Candidate:
    return Candidate(Trail(trail.start, (), True), text, context.op, context.op.site.location, fix)


def constructor_of(context: Context, weight: Version) -> Location | None:
    origin = context.trail(weight, 0).origin if weight.shape else None
    return origin.site.location if origin and origin.role != "preexisting" else None


def layer_in_source(context: Context, op: Op) -> Code | None:
    """The call that built the layer which ran an operation. One with no weights leaves no record of that."""
    site = op.site
    if f"{site.module_type}.forward" in site.via:
        with suppress(NoEdit):
            calls, path = context.program.calls(site.module_type), site.module.split(".")
            named = calls if len(calls) == 1 else [each for each in calls if _is_at(each, path)]
            # Two models may give their layers the same names.
            owner = site.location.function.rpartition(".")[0] if site.location else ""
            named = [each for each in named if each.location.function.startswith(f"{owner}.")] or named
            return named[0] if len(named) == 1 else None
    return None


def _is_at(built: Code, path: list[str]) -> bool:
    """Whether the source puts a layer at the end of a module path, such as ``features.2``."""
    if built.parent.called == "add_module":
        return getattr(built.parent.node.args[0], "value", None) == path[-1]
    if path[-1].isdecimal():
        members = getattr(built.parent.node, "args", [])
        if members[int(path[-1]) :][:1] != [built.node]:
            return False
        built, path = built.parent, path[:-1] or [""]
    targets = built.parent.node.targets if isinstance(built.parent.node, ast.Assign) else []
    return not path[-1] or any(getattr(target, "attr", "") == path[-1] for target in targets)


def loader_line(context: Context, trail: Trail) -> Location | None:
    """The line that built the DataLoader which a trail runs through, or else the line that took the batch."""
    collate = batches.collate_on(trail)
    if collate is None:
        return None
    built = (context.failure.loaders.get(name) for name in re.findall(r"\w+", collate.site.expression))
    return next(filter(None, built), collate.site.location)
