"""Does a sample's output depend on the other samples of its batch?"""

from __future__ import annotations

from itertools import islice
from typing import NamedTuple

from tensortrace.checks.model import wording
from tensortrace.checks.model.batch_place import depends_on_place
from tensortrace.checks.model.batch_trials import Batch, Reach
from tensortrace.checks.model.nested import is_dense
from tensortrace.checks.model.spread import Spread, way_back
from tensortrace.checks.model.steps import Step
from tensortrace.checks.model.subject import Subject
from tensortrace.checks.model.trials import Baseline, Leak
from tensortrace.checks.recording import maker_of, version_of, way_to
from tensortrace.lineage.findings import Finding
from tensortrace.lineage.operators import families
from tensortrace.lineage.verdicts import Verdict, failed

_TILING = families.names("repeat tile cat concat concatenate")
_TIME_FIRST = families.RECURRENT | {"multi_head_attention_forward"}
_ALONG_EDGES = families.names("index_add scatter_add scatter_reduce index_select getitem")
_SORTS = families.names("sort argsort")
_REJECTING = families.names("rrelu poisson binomial _standard_gamma _sample_dirichlet")
"""How many random numbers these draw for one sample depends on its values."""
_IN_A_GRAPH = "the model relates its rows to each other, as in a graph"
_MOST_LEADS = 3


class Answer(NamedTuple):
    verdict: Verdict
    origin: Step | None = None


def check_batch(subject: Subject) -> tuple[Verdict, int]:
    """With the dimension that was taken for the batch."""
    inputs = [(key, tensor) for key, tensor in subject.inputs.items() if is_dense(tensor) and tensor.dim()]
    if not inputs or len(inputs[0][1]) < 2:
        return _unchecked("give it a batch of at least two, as a tensor").verdict, 0
    baseline = Baseline(subject)
    first = Batch(baseline, inputs[0][0], 0)
    if not first.axis.resized:  # The first input may be a table that all samples share.
        others = (Batch(baseline, key, 0) for key, tensor in inputs[1:] if len(tensor) > 1)
        first = next(
            (each for each in islice(others, _MOST_LEADS) if each.axis.resized and each.reaches_output), first
        )
    answer = _answer(first)
    if answer.verdict.status != "passed" and _may_be_time_first(first, answer):
        lead, shape = first.axis.lead, tuple(subject.inputs[first.axis.lead].shape)
        if (
            shape[1] > 1
            and (second := Batch(baseline, lead, 1)).axis.resized
            and _answer(second).verdict.status == "passed"
        ):
            return _time_first(
                subject,
                answer,
                f"Dimension 1 of {lead} was taken for the batch, "
                "since its samples do not depend on each other.",
            ), 1
        if (
            shape[1] == 1
            and _is_in_sequence_layer(answer)
            and any(each.shape[:2] == shape[:2] for each in baseline.outputs.values())
        ):
            return _time_first(
                subject, answer, f"{lead} was taken for one sequence, with its batch in dimension 1."
            ), 1
    return answer.verdict, 0


def _unchecked(reason: str) -> Answer:
    return Answer(Verdict("unchecked", f"Whether samples depend on each other: {reason}."))


def _may_be_time_first(batch: Batch, answer: Answer) -> bool:
    """Whether what mixes dimension 0 could be meant to run along a sequence."""
    origin, finding = answer.origin, answer.verdict.finding
    if (finding and not origin) or (
        origin and (_pools(origin) or origin.name in _TILING | families.RESHAPES)
    ):
        return False
    given = batch.subject.inputs[batch.axis.lead]
    makers = map(maker_of, way_to(version_of(given), lambda source: source.shape == tuple(given.shape)))
    is_sequence = given.dim() == 3 or (given.dim() == 2 and not given.is_floating_point())
    return is_sequence and not any(op and op.role == "collate" for op in makers)


def _is_in_sequence_layer(answer: Answer) -> bool:
    return answer.origin is not None and answer.origin.name in _TIME_FIRST


def _time_first(subject: Subject, answer: Answer, text: str) -> Verdict:
    if answer.origin and _is_in_sequence_layer(answer):
        layer = f"{wording.spoken(subject, answer.origin)} at {wording.line(subject, answer.origin)}"
        text += f" If the batch is dimension 0, {layer} mixes its samples, for lack of batch_first=True."
    return Verdict("note", text)


def _answer(batch: Batch) -> Answer:
    has_pairs = batch.axis.resized and any(len(dims) > 1 for dims in batch.axis.inputs.values())
    if has_pairs or batch.baseline.run.tap.has_sparse_operand:
        return _unchecked(_IN_A_GRAPH)
    if not batch.reaches_output:
        return _unchecked("no output has one entry for each sample")
    result = batch.first_leak()
    if result.leak:
        return _explained(batch, result.leak)
    if not result.had_effect:
        return _unchecked("no change of the input reached the output")
    if finding := depends_on_place(batch):
        return Answer(failed(finding))
    return Answer(Verdict("passed", "No sample's output depends on the others in its batch."))


def _explained(batch: Batch, leak: Leak) -> Answer:
    if not batch.baseline.is_repeatable(leak.tolerance):
        return _unchecked("two runs on the same input give different outputs")
    spread = batch.spread_of(leak)
    way = way_back(spread.run.step_of(leak.output), lambda step: spread.reach.get(step) is Reach.OTHERS)
    first = way[0] if way else None
    if first and _follows_edges(batch, first, spread):
        return _unchecked(_IN_A_GRAPH)
    if first and first.is_layer and not batch.axis.resized and first.name not in _TIME_FIRST:
        return _unchecked(f"{batch.axis.lead} seems to be one sample, with no batch dimension")
    if spread.run.was_training and (answer := _in_eval_mode(batch, first, spread)):
        return answer
    if spread.run.is_random and not (first and spread.keeps_shapes and first.name not in _SORTS | _REJECTING):
        return _unchecked("the random numbers that a sample gets depend on the others")
    if (
        first
        and first.name in _SORTS
        and any(
            not each.is_floating_point() and each.shape == first.shape for each in spread.run.outputs.values()
        )
    ):
        return _unchecked("the model sorts them, and may return their order")
    way = [*_tiling_before(first, spread), *way] if first else []
    return Answer(failed(_finding(batch, leak, way, spread)), way[0] if way else None)


def _pools(step: Step) -> bool:
    return step.name in families.REDUCTIONS or "softmax" in step.name


def _follows_edges(batch: Batch, step: Step, spread: Spread[Reach]) -> bool:
    """Whether rows are combined by a list of edges, or by a fixed matrix that is not learned."""
    has_edges = any(
        tensor.dim() == 2
        and 2 in tensor.shape
        and not (tensor.is_floating_point() or batch.axis.inputs.get(key))
        for key, tensor in batch.subject.inputs.items()
    )
    moved = [parent for parent in step.parents if spread.reach.get(parent) is not Reach.NOWHERE]
    is_product = step.name in families.MATRIX_PRODUCTS | {"einsum"} and not step.weights and len(moved) == 1
    return (has_edges and families.family(step.name) in _ALONG_EDGES) or (
        is_product and not batch.axis.resized
    )


def _in_eval_mode(batch: Batch, first: Step | None, spread: Spread[Reach]) -> Answer | None:
    """Hand-written batch normalisation, mixup and dropout all end there. None if the leak stands."""
    try:
        baseline = Baseline(batch.subject.evaluating())
    except Exception:
        return None
    # With untrained running statistics, too little of the input may arrive to show the leak again.
    if first and _pools(first) and any(step.key == first.key for step in baseline.run.steps):
        return None
    answer = _answer(Batch(baseline, batch.axis.lead, batch.axis.dim))
    if (
        answer.verdict.status == "passed"
        and first
        and spread.keeps_shapes
        and first.name not in _SORTS | _REJECTING
    ):
        where = f"{wording.spoken(batch.subject, first)} at {wording.line(batch.subject, first)}"
        return Answer(
            Verdict("note", f"Samples depend on each other in training mode only, from {where} on.")
        )
    return answer


def _tiling_before(step: Step, spread: Spread[Reach]) -> list[Step]:
    """Rows that take turns are harmless until they meet rows in another order."""
    for parent in [] if _pools(step) else step.parents:
        way = way_back(parent, lambda each: spread.reach.get(each) is Reach.IN_TURNS)
        if way and way[0].name in _TILING:
            return way
    return []


def _finding(batch: Batch, leak: Leak, way: list[Step], spread: Spread[Reach]) -> Finding:
    subject, touched = batch.subject, leak.trial.touched.nonzero().flatten().tolist()
    changed = (
        f"sample {touched[0]} moved another sample's output"
        if len(touched) == 1
        else "the other samples moved the output of sample 0"
    )
    cause, source, dim = "The operation that mixes them was not seen.", None, batch.axis.dim
    if way:
        source = spread.source_of(way[0], Reach.NOWHERE)
        dim = spread.dims[source][0] if source else dim
        cause = f"{wording.spoken(subject, way[0])} {_what_it_does(way[0], spread, dim)}"
    return wording.finding_along(
        subject,
        way,
        "shape",
        "batch-leak",
        f"a sample's output from {subject.name} depends on the other samples in its batch",
        cause=cause,
        operands=wording.operand_rows(source, way[0] if way else None, dim),
        notes=(f"A change of {changed} by {leak.gap:.2g}.",),
    )


def _what_it_does(step: Step, spread: Spread[Reach], dim: int) -> str:
    if spread.reach[step] is Reach.IN_TURNS:
        return (
            f"lays whole batches end to end along dimension {dim}, "
            "and later code reads them in the order of repeat_interleave"
        )
    if step.name in families.RESHAPES:
        return f"deals the batch, which is dimension {dim}, out over other dimensions"
    if step.name in _TIME_FIRST and not any(
        spread.reach.get(each) is Reach.IN_TURNS for each in step.parents
    ):
        return f"takes dimension {dim}, which is the batch, for the steps of a sequence. See its batch_first"
    if step.name in families.BROADCASTING and len(step.parents) > 1:
        return f"lines one operand's batch, its dimension {dim}, up with another dimension"
    return f"works across dimension {dim}, which is the batch"
