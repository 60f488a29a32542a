"""A NaN that a loss, a distribution or a sampler refused."""

from __future__ import annotations

from dataclasses import replace

from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.candidates import Candidate, Level, doubted
from tensortrace.diagnose.engine.causes import cause, explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.operand_names import row
from tensortrace.diagnose.engine.origins import is_out_of_reach
from tensortrace.diagnose.value import nan_in_training  # noqa: F401  It registers its causes.
from tensortrace.diagnose.value.bad_value import BadValue
from tensortrace.lineage import gradients
from tensortrace.lineage.findings import Finding
from tensortrace.lineage.operators import domains, families
from tensortrace.lineage.records import Op

_WHEN = {
    "div": "a division of zero by zero, or by zero with the infinity used later",
    "softmax": "softmax over a row that is all -inf, as when all of it is masked",
    "log_softmax": "log_softmax over a row that is all -inf, as when all of it is masked",
    "log": "log of zero or of a negative number",
    "sqrt": "sqrt of a negative number",
    "std": "std of a single value",
    "var": "var of a single value",
    "exp": "exp overflowing to inf",
    **dict.fromkeys(domains.FILLS, "a NaN that this line writes"),
}


def diagnose_nan(context: Context, side: BadValue, place: str) -> Finding:
    oldest, suspects = side.found.path[-1], _suspects(context, side)
    if gradients.gradient_of(context.ops, oldest) == "leaf":
        name = context.failure.names.get(oldest, "A weight")
        fact = Candidate(side.trail, f"{name} holds NaN itself, so the NaN began in an earlier step.")
    else:
        accounts = [
            Candidate(side.trail, f"The NaN can have begun in {naming.place_name(op)}", op, op.site.location)
            for op in suspects
            if op.site.location
        ]
        fact = doubted(*accounts) if accounts else Candidate(side.trail, "Where the NaN began is not known.")
    fact = fact.noting("check_nonfinite=True finds the first operation that makes one.")
    best = explain(context, side, "nan", fact)
    best = replace(best, trail=replace(best.trail, hops=()))
    return build_finding(context, "nonfinite", f"{place} got NaN", [row(context, side.tensor)], best)


def _suspects(context: Context, side: BadValue) -> list[Op]:
    return [op for op in map(context.ops.get, side.found.suspects) if op]


@cause("nonfinite/nan-in-data", Level.CERTAIN, "nan")
def nan_in_data(context: Context, side: BadValue) -> Candidate | None:
    """The array or list had NaN in it before it became a tensor.

        features = torch.tensor(frame.values)  # a cell is missing
        F.binary_cross_entropy(model(features), labels)

    Fill in the missing values, or drop those rows.
    """
    op, *others = _suspects(context, side) or [context.op]
    if others or not gradients.data_of(op) or is_out_of_reach(context, op):
        return None
    is_seen = op.id == side.found.path[-1].op
    text = (
        "The data held NaN when it became a tensor" if is_seen else "Only this data can have brought the NaN"
    )
    return Candidate(
        side.trail, text, op, op.site.location, "fill in the missing values, or drop those rows."
    )


@cause("nonfinite/nan-computed", Level.LIKELY, "nan")
def nan_computed(context: Context, side: BadValue) -> Candidate | None:
    """Between the last tensor with no NaN and the first with one, only one operation makes NaN of numbers.

        scaled = (x - x.mean(0)) / x.std(0)  # a column is constant
        Normal(policy(scaled), 1.0)

    Keep its operand inside the range for which it is defined.
    """
    op, *others = _suspects(context, side) or [context.op]
    if op is context.op or op.role != "operator" or gradients.data_of(op) or op.name.startswith("empty"):
        return None
    if any(other.site.location != op.site.location or gradients.data_of(other) for other in others):
        return None
    names = dict.fromkeys(families.family(each.name) for each in (op, *others))
    ways = " or ".join(_WHEN.get(name, f"{name} outside its domain") for name in names)
    return Candidate(side.trail, f"The NaN most likely began here: {ways}", op, op.site.location)
