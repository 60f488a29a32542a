"""Explains a disagreement between ranks, with the origin on the odd one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from tensortrace.compare.align_collectives import (
    Calls,
    RankMismatch,
    agreed_tensors,
    first_mismatch,
    group_collectives,
    in_step,
)
from tensortrace.diagnose.dtype.explain import dtype_side, explain_dtype
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.callers import passed_through
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, candidate_at
from tensortrace.diagnose.engine.causes import cause, explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.shape.origins import ndim_fact, size_fact
from tensortrace.lineage.findings import Clue, Finding, Operand
from tensortrace.lineage.history import History
from tensortrace.lineage.records import Op, Version
from tensortrace.support.words import counted

_DEFAULT_GROUP = "0"
_MOST_ROWS = 6
_USUAL_DTYPES = ("float32", "int64")


@dataclass(frozen=True)
class Agreement:
    """What the ranks' collectives show: a finding for a dtype or shape, and sentences for anything else."""

    finding: Finding | None
    remarks: tuple[str, ...]


def compare_ranks(ranks: Mapping[int, History]) -> Agreement:
    recorded = group_collectives(ranks)
    groups = {group: in_step(numbered) for group, numbered in recorded.items()}
    mismatch = first_mismatch(groups)
    if mismatch and mismatch.aspect in ("dtype", "shape"):
        return Agreement(_finding(ranks, mismatch), ())
    if mismatch:
        return Agreement(None, tuple(_out_of_step(mismatch)))
    compared = sum(len(calls) > 1 for numbered in groups.values() for calls in numbered.values())
    summary = f"The ranks agree in dtype and shape at {counted(compared, 'collective')}."
    remarks: list[str] = []
    for group, numbered in recorded.items():
        rest = list(numbered.values())[len(groups[group]) :]
        remarks += _started_apart(rest[0]) if rest else _unanswered(ranks, group, numbered)
    return Agreement(None, (summary if compared else "The files have no collective in common.", *remarks))


def ranks_text(ranks: Sequence[int]) -> str:
    """Such as ``rank 1`` or ``ranks 0, 2-7``."""
    runs = [[rank for _, rank in run] for _, run in groupby(enumerate(ranks), lambda pair: pair[1] - pair[0])]
    parts = [f"{run[0]}-{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs]
    return f"{'ranks' if len(ranks) > 1 else 'rank'} {', '.join(parts)}"


def _finding(ranks: Mapping[int, History], mismatch: RankMismatch) -> Finding:
    camps = mismatch.camps()
    contexts = {camp[0]: Context(ranks[camp[0]], mismatch.calls[camp[0]]) for camp in camps}
    usual, odd = camps[0][0], camps[-1][0]

    def judged(rank: int, other: int) -> Candidate:
        return _origin(contexts[rank], mismatch, mismatch.tensor(rank), mismatch.tensor(other))

    candidate, other = judged(odd, usual), judged(usual, odd)
    is_tie = len(camps[0]) == len(camps[-1])
    if is_tie and _oddness(contexts[usual], mismatch, other, ranks[odd]) > _oddness(
        contexts[odd], mismatch, candidate, ranks[usual]
    ):
        usual, odd, candidate, other = odd, usual, other, candidate

    context, tensor, wanted = contexts[odd], mismatch.tensor(odd), mismatch.tensor(usual)
    if mismatch.aspect == "dtype":
        values = (tensor.meta.dtype, wanted.meta.dtype)
    else:
        values = (tensor.meta.shape_text, wanted.meta.shape_text)
    title = f"{values[0]} met {values[1]} across ranks in {context.op.name}"
    rows = [
        Operand(
            ranks_text(camp), mismatch.tensor(camp[0]).meta, tensor.node if odd in camp else None, odd in camp
        )
        for camp in sorted(camps, key=lambda camp: odd not in camp)[:_MOST_ROWS]
    ]
    candidate = replace(candidate, text=f"On rank {odd}: {candidate.text}").noting(
        f"This is collective {context.op.kwargs['number']} of its group, the first at which ranks disagree.",
        "No majority says which rank is right." if is_tie else "",
    )
    finding = build_finding(
        context, "dtype" if mismatch.aspect == "dtype" else "shape", title, rows, candidate
    )
    clues = [Clue(f"On rank {usual}: {other.text}", other.location)] if is_tie else []
    went_on = not any(_ended_badly(ranks[rank], op) for rank, op in mismatch.calls.items())
    return replace(
        finding, rank=odd, others=(*finding.others, *clues), severity="warning" if went_on else "error"
    )


def _origin(context: Context, mismatch: RankMismatch, tensor: Version, wanted: Version) -> Candidate:
    if mismatch.aspect == "dtype":
        side = dtype_side(context, tensor, wanted.meta.dtype)
        return explain(context, side, "rank dtype", explain_dtype(context, side))
    if len(tensor.shape) != len(wanted.shape):
        fact = ndim_fact(context, context.trail(tensor, "ndim"))
    else:
        dimension = next(at for at, size in enumerate(tensor.shape) if size != wanted.shape[at])
        fact = size_fact(context, context.trail(tensor, dimension))
    return explain(context, Side(fact.trail), "rank shape", fact)


@cause("dtype/fsdp-policy-differs", Level.CERTAIN, "rank dtype", refines=True)
def fsdp_policy_differs(context: Context, side: Side, best: Candidate) -> Candidate | None:
    """FSDP takes a collective's dtype from its policy or its parameters, and these differ between ranks.

        fully_shard(model, mp_policy=policies[rank])

    Give every rank the same `MixedPrecisionPolicy` and parameter dtypes.
    """
    op = side.trail.origin
    if op is None or not passed_through(op, "FSDP"):
        return None
    text = f"FSDP chose {side.value} in this call, from its policy or the parameters"
    fix = "give fully_shard the same MixedPrecisionPolicy and parameter dtypes on every rank."
    return candidate_at(side.trail, op, text, fix)


@cause("shape/ranks-differ", Level.CERTAIN, "rank shape", refines=True)
def ranks_differ(context: Context, side: Side, best: Candidate) -> Candidate | None:
    """A collective needs one shape on every rank.

        dist.all_gather(parts, predictions)  # the last rank has fewer

    Pad the tensor, or use `all_gather_object`.
    """
    return best.fixed_by("give it one shape on every rank, by padding if need be, or use all_gather_object.")


def _oddness(
    context: Context, mismatch: RankMismatch, candidate: Candidate, other: History
) -> tuple[bool, bool, bool]:
    """For a tie: the rank that broke its own habit, ran a line of its own, or has the rarer dtype."""
    before = [op for op in context.earlier_calls[:1] if len(agreed_tensors(op)) > mismatch.position]
    has_changed = any(mismatch.value(op) != mismatch.value(context.op) for op in before)
    origin = candidate.op
    is_alone = origin is not None and not any(_is_same_call(op, origin) for op in other.ops.values())
    return (
        has_changed,
        is_alone,
        mismatch.aspect == "dtype" and candidate.tensor.meta.dtype not in _USUAL_DTYPES,
    )


def _is_same_call(first: Op, second: Op) -> bool:
    return first.name == second.name and str(first.site.location) == str(second.site.location)


def _ended_badly(history: History, since: Op) -> bool:
    return "ended_by" in history.about or any(op.error for op in history.ops.values() if op.id > since.id)


def _out_of_step(mismatch: RankMismatch) -> Iterator[str]:
    number = next(iter(mismatch.calls.values())).kwargs["number"]
    how = "call different collectives" if mismatch.aspect == "name" else "pass different numbers of tensors"
    yield f"The ranks {how} at collective {number} of their group:"
    for camp in mismatch.camps():
        op = mismatch.calls[camp[0]]
        count = f" with {counted(len(agreed_tensors(op)), 'tensor')}" if mismatch.aspect == "count" else ""
        yield f"  {ranks_text(camp)}: {op.name}{count}{_at(op)}"


def _started_apart(calls: Calls) -> Iterator[str]:
    yield "The ranks had made different numbers of calls before they recorded, so the comparison ends at:"
    for line in dict.fromkeys(map(_at, calls.values())):
        yield f"  {ranks_text(sorted(rank for rank, op in calls.items() if _at(op) == line))}{line}"
    yield "Start the trace at the same point on every rank, and before any send or recv."


def _unanswered(ranks: Mapping[int, History], group: str, numbered: Mapping[int, Calls]) -> Iterator[str]:
    """The first collective that some members never reached."""
    last = {rank: number for number, calls in numbered.items() for rank in calls}
    members = ranks if group == _DEFAULT_GROUP else last
    reached = min(last.get(rank, 0) for rank in members)
    if calls := numbered.get(reached + 1):
        absent = sorted(rank for rank in members if last.get(rank, 0) == reached)
        op = calls[min(calls)]
        callers = ranks_text(sorted(calls))
        yield f"A later one was called by {callers} and never by {ranks_text(absent)}, while recording:"
        yield f"  {op.name}{_at(op)}"


def _at(op: Op) -> str:
    location = op.site.location
    return f"  {location}  {location.source}".rstrip() if location else ""
