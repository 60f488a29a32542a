"""Does the output at a position depend on the input at later ones?"""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto
from functools import partial

import torch
from torch import Tensor

from tensortrace.checks.model import wording
from tensortrace.checks.model.axes import Axis, Dimensions, along, find_axis
from tensortrace.checks.model.closeness import differing
from tensortrace.checks.model.nested import is_dense
from tensortrace.checks.model.spread import FINER, Spread, follow, way_back
from tensortrace.checks.model.steps import Step, ancestors
from tensortrace.checks.model.subject import Subject
from tensortrace.checks.model.trials import Baseline, Leak, Trial, altered
from tensortrace.lineage.findings import Clue, Finding
from tensortrace.lineage.operators import families
from tensortrace.lineage.verdicts import Verdict, failed

_QUESTION = "Whether a position depends on later ones"
_ATTENTION = families.names("scaled_dot_product_attention multi_head_attention_forward")
_MASKING = families.names("masked_fill masked_fill_ where add add_ setitem")
_MASK_MAKERS = families.names("tril triu tril_ triu_") | families.COMPARISONS


class Reach(Enum):
    NOWHERE = auto()
    LATER = auto()
    PAIRS = auto()
    """Scores of an early position against a later one, which a mask can still hide."""
    EARLIER = auto()


def check_causal(subject: Subject, batch_dim: int) -> Verdict:
    """Of several inputs, such as a source and a target, one has to be causal."""
    baseline = Baseline(subject)
    leaking: list[tuple[_Experiment, Leak]] = []
    for axis in _time_axes(baseline, batch_dim):
        experiment = _Experiment(baseline, axis)
        result = baseline.first_leak(experiment.trials(), experiment.stray)
        if result.leak:
            leaking.append((experiment, result.leak))
        elif result.had_effect:
            return Verdict(
                "passed", f"No position depends on later ones, along dimension {axis.dim} of {axis.lead}."
            )
    if not leaking:
        return Verdict("unchecked", f"{_QUESTION}: no output has an entry for each position of an input.")
    if not baseline.is_repeatable(min(leak.tolerance for _, leak in leaking)):
        return Verdict("unchecked", f"{_QUESTION}: two runs on the same input give different outputs.")
    last = leaking[-1][0].axis.lead
    experiment, leak = next(each for each in leaking if each[0].axis.lead == last)
    return experiment.explained(leak, batch_dim)


def _time_axes(baseline: Baseline, batch_dim: int) -> Iterator[Axis]:
    """Of each input, the first dimension that the output follows, or else all that it could follow."""
    subject = baseline.subject
    inputs = [(key, tensor) for key, tensor in subject.inputs.items() if is_dense(tensor) and tensor.dim()]
    for number, (key, tensor) in enumerate(inputs):
        if number and _is_mask(tensor):
            continue
        dims = [
            dim
            for dim, size in enumerate(tensor.shape)
            if size > 1 and (dim != batch_dim or tensor.dim() == 1)
        ]
        axes: list[Axis] = []
        for dim in dims:
            size = tensor.shape[dim]
            axis = find_axis(subject, key, dim, [size - 1] if size > 2 else [size + 1])
            if any(axis.in_output(name, output.shape) for name, output in baseline.outputs.items()):
                axes = [axis] if axis.resized else [*axes, axis]
                if axis.resized:
                    break
        yield from axes


def _is_mask(tensor: Tensor) -> bool:
    return len(tensor.detach().unique()) <= 2


class _Experiment:
    def __init__(self, baseline: Baseline, axis: Axis) -> None:
        self.baseline, self.subject, self.axis = baseline, baseline.subject, axis

    def trials(self) -> Iterator[Trial]:
        """Everything from some position on takes other values, which come from the input itself."""
        size, dim, given = self.axis.size, self.axis.dim, self.subject.inputs[self.axis.lead].detach()
        others = given.roll(1, dim)
        others = torch.where(others == given, given.narrow(dim, 0, 1), others)
        others = torch.where(others == given, altered(given), others)
        # Neighbouring cuts, since one that falls between two windows or patches would show nothing.
        for cut in dict.fromkeys(max(cut, 1) for cut in (size // 2, size // 2 - 1, size - 1, 1)):
            touched = torch.arange(size) >= cut
            where = along(touched, dim, given.dim()).to(given.device)
            yield Trial({self.axis.lead: torch.where(where, others, given)}, touched)
        if given.is_floating_point():  # A maximum over all positions may not have moved yet.
            yield Trial({self.axis.lead: torch.where(where, 3 * given, given)}, touched)

    def stray(self, key: str, changed: Tensor, touched: Tensor) -> Tensor | None:
        dims = self.axis.in_output(key, changed.shape)
        return _too_early(changed, dims, touched) if dims else None

    def explained(self, leak: Leak, batch_dim: int) -> Verdict:
        spread = follow(self.subject, self.axis, leak.trial.inputs, partial(self._reach, leak))
        way = way_back(spread.run.step_of(leak.output), lambda step: spread.reach.get(step) is Reach.EARLIER)
        if (
            spread.run.was_training
            and way
            and (way[0].name in families.REDUCTIONS or not spread.keeps_shapes)
        ):
            # It may be a hand-written batch normalisation, or dropout that drew other numbers.
            evaluating = self.subject.evaluating()
            run = evaluating.attempt()
            if run and not (spread.keeps_shapes and any(step.key == way[0].key for step in run.steps)):
                return check_causal(evaluating, batch_dim)
        return failed(self._finding(leak, way, spread))

    def _reach(self, leak: Leak, dims: Dimensions, old: Tensor, new: Tensor) -> Reach:
        changed, touched = differing(old, new, leak.tolerance / FINER), leak.trial.touched
        if not changed.any():
            return Reach.NOWHERE
        if any(not _too_early(changed, (dim,), touched).any() for dim in dims):
            return Reach.LATER
        is_pair = len(dims) > 1 and not _too_early(changed, dims[-2:], touched).any()
        return Reach.PAIRS if is_pair else Reach.EARLIER

    def _finding(self, leak: Leak, way: list[Step], spread: Spread[Reach]) -> Finding:
        subject, cut = self.subject, int(leak.trial.touched.int().argmax())
        cause, others = "The operation that looks ahead was not seen.", []
        first, source, dim = None, None, self.axis.dim
        if way:
            first = way[0]
            source = spread.source_of(first, Reach.NOWHERE)
            dim = spread.dims[source][-1] if source else dim
            cause = f"{wording.spoken(subject, first)} takes in later positions, along dimension {dim}"
            scores = way_back(source, lambda step: spread.reach.get(step) is Reach.PAIRS)
            masking = [step for step in scores if step.name in _MASKING and self._mask_of(step, spread)]
            if masking:
                others.append(
                    wording.clue(subject, first, f"{wording.spoken(subject, first)} then takes them in")
                )
                way = [*scores[scores.index(masking[-1]) :], *way]
                cause = (
                    f"The mask in {wording.spoken(subject, way[0])} leaves later positions visible, "
                    f"along dimension {dim}"
                )
            elif scores:
                others.append(wording.clue(subject, scores[0], "No mask hides them in these scores"))
            if masking or first.name in _ATTENTION:
                others += self._where_made(self._mask_of(way[0], spread), way[0])
        note = (
            f"A change of {self.axis.lead} from position {cut} on, along dimension {self.axis.dim}, "
            f"moved an earlier output by {leak.gap:.2g}."
        )
        return wording.finding_along(
            subject,
            way,
            "shape",
            "causal-leak",
            f"an output of {subject.name} depends on later positions, so it is not causal",
            cause=cause,
            operands=wording.operand_rows(source, first, dim),
            notes=(note,),
            others=tuple(others),
        )

    def _mask_of(self, step: Step, spread: Spread[Reach]) -> Step | None:
        fixed = (parent for parent in step.parents if spread.reach.get(parent) is Reach.NOWHERE)
        return next((parent for parent in fixed if parent.shape[-2:] == (self.axis.size,) * 2), None)

    def _where_made(self, mask: Step | None, user: Step) -> list[Clue]:
        makers = [step for step in ancestors([mask] if mask else []) if step.name in _MASK_MAKERS]
        is_elsewhere = makers and makers[0].location != user.location
        return [wording.clue(self.subject, makers[0], "The mask is made here")] if is_elsewhere else []


def _too_early(changed: Tensor, dims: Dimensions, touched: Tensor) -> Tensor:
    """The changed elements that lie before the touched positions in all of these dimensions."""
    for dim in dims:
        size, (times, rest) = changed.shape[dim], divmod(changed.shape[dim], len(touched))
        if times and not rest:  # It is merged with another axis, in either order.
            readings = [touched.repeat_interleave(times), touched.repeat(times)]
        else:  # Padding or a prefix has shifted it. The earliest reading is the safe one.
            readings = [torch.arange(size) >= min(size, len(touched)) - int(touched.sum())]
        early = [changed & ~along(allowed, dim, changed.dim()) for allowed in readings]
        changed = min(early, key=lambda each: int(each.sum()))
    return changed
