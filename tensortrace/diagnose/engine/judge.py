"""The only maker of a sure edit. Causes propose, and whatever cannot be checked here is a choice.

It asks of each proposal:

1. Do the recorded calls from the edit to the failure meet their demands afterwards?
2. Do the earlier runs of the edited code still meet theirs?
3. Do the axes that meet agree?
4. Does each assumption hold, and does the source show no sign that another tensor was meant?
5. Is it the only reading left, and does no code that has yet to run depend on a layout that is in doubt?
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

from tensortrace.diagnose.edits.repairs import written
from tensortrace.diagnose.engine import conversions
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued, Cast, Move, Substitute, parts_of
from tensortrace.diagnose.engine.later_readers import objection_from_later_code
from tensortrace.diagnose.engine.leads.mix_ups import doubt_about_operands, doubt_about_order
from tensortrace.diagnose.engine.proposals import Assumption, Choice, Objection, Proposal, Refused
from tensortrace.diagnose.engine.trials import Trial, tried
from tensortrace.lineage.findings import Edit
from tensortrace.lineage.operators.description import Family
from tensortrace.syntax.files import NoEdit


@dataclass(frozen=True)
class Sure:
    pass


Verdict: TypeAlias = Sure | Choice | Refused


class Ruling(NamedTuple):
    proposal: Proposal
    verdict: Verdict
    edits: tuple[Edit, ...] = ()
    """Empty if it is refused, or if the source does not suit its writers."""
    is_confirmed: bool = False
    """Whether more than sizes speaks for it."""
    is_easy: bool = False
    """Whether it is of a sort that fits nearly anything."""
    disturbs: int = 0
    """How many calls on the way to the failure would work along other axes."""
    fits: bool = False
    """Whether nothing speaks against it, though another edit may have been preferred."""
    is_standing: bool = False
    """Whether no edit fits better. Of several that come to the same, all stand and one is kept."""
    computation: object = None
    """Equal for two edits after which the program computes the same."""

    @property
    def rank(self) -> tuple[int, ...]:
        """Of several choices, the lowest is the likeliest."""
        return not self.is_confirmed, self.is_easy, self.disturbs


def judge(context: Context, proposals: Sequence[Proposal]) -> list[Ruling]:
    """A ruling for each. Of those that come to the same, the first of the surest stands for all."""
    trials = [_trial(context, proposal) for proposal in proposals]
    unopposed = [
        n for n, trial in enumerate(trials) if not trial.objections and _may_hide_a_mix_up(proposals[n])
    ]
    if unopposed and (doubt := doubt_about_operands(context)):
        trials = [trial.objecting(doubt) if n in unopposed else trial for n, trial in enumerate(trials)]
    readings: dict[object, list[int]] = defaultdict(list)
    for number in (standing := _standing(trials)):
        readings[trials[number].computation or number].append(number)
    rulings = [
        _passed_over(proposal, trial, number in standing)
        for number, (proposal, trial) in enumerate(zip(proposals, trials, strict=True))
    ]
    for numbers in readings.values():
        alike = [trials[number] for number in numbers]
        heard = {n: _ruling(context, proposals[n], trials[n], alike, len(readings) > 1) for n in numbers}
        chosen = min(numbers, key=lambda n: _preference(heard[n]))
        rulings[chosen] = heard[chosen]
    return rulings


def _may_hide_a_mix_up(proposal: Proposal) -> bool:
    """A cast, an added step or a new size makes the wrong tensor fit as well as the right one."""
    parts = parts_of(proposal.effect)
    is_mending_one = any(isinstance(each, Substitute) for each in parts)
    return isinstance(proposal.effect, Cast) or (bool(parts) and not is_mending_one)


def _preference(ruling: Ruling) -> tuple[bool, ...]:
    """Last comes an edit that leaves later code with the shape that failed, since that code may not fail."""
    verdict = ruling.verdict
    return not ruling.edits, isinstance(verdict, Choice), isinstance(verdict, Choice) and verdict.leaves_old


def _trial(context: Context, proposal: Proposal) -> Trial:
    """The first four questions."""
    effect = proposal.effect
    if not context.has_failed:
        trial = Trial((Choice(),))  # The program ran, so what it does may be meant.
    elif isinstance(effect, Argued):
        trial = Trial(())
    elif isinstance(effect, Cast | Move):
        objections = [conversions.objection_to(context, effect, proposal.writers), _other_operands(context)]
        trial = Trial(tuple(filter(None, objections)))
    else:
        trial = tried(context, parts_of(effect))
        callers = [each.caller for each in parts_of(effect) if isinstance(each, Substitute) and each.caller]
        if callers and not trial.objections and (doubt := doubt_about_order(context, callers)):
            trial = trial.objecting(doubt)
    return trial.objecting(*_unmet(context, proposal.assumes))


def _other_operands(context: Context) -> Choice | None:
    """A name that held a plain number in an earlier run has no method to call."""
    is_arithmetic = context.call.is_a(Family.ARITHMETIC)
    varies = is_arithmetic and any(
        len(run.inputs) < len(context.op.inputs) for run in context.same_code(context.op)
    )
    return Choice("it is a tensor whenever that line runs") if varies else None


def _unmet(context: Context, assumptions: Sequence[Assumption]) -> Iterator[Objection]:
    for words, test in assumptions:
        holds = None
        with suppress(NoEdit):
            holds = test(context)
        if not holds:
            yield Choice(words) if holds is None else Refused(words)


def _standing(trials: Sequence[Trial]) -> list[int]:
    """Of the edits that were replayed, only those that leave the fewest axes amiss stand."""
    passed = [n for n, trial in enumerate(trials) if not trial.refusal]
    best = min((trials[n] for n in passed if trials[n].replay), key=lambda each: each.weakness, default=None)

    def stands(trial: Trial) -> bool:
        if not (best and trial.replay) or trial.weakness == best.weakness:
            return True
        # Any layer can be resized to fit, so that says less than that a corrected call fits.
        is_rival = best.is_resizing and trial.is_correction and trial.faults <= best.faults
        return is_rival or _is_mix_up(trial, trials)

    return [n for n in passed if stands(trials[n])]


def _is_mix_up(trial: Trial, trials: Sequence[Trial]) -> bool:
    """That another tensor would fit is a doubt by itself, unless one is known to be meant."""
    is_settled = any(
        each.uses_up or (each.is_substitute and each.is_confirmed and not each.objections) for each in trials
    )
    least = min(each.faults for each in trials if each.replay)
    return trial.is_substitute and not is_settled and trial.faults <= least


def _passed_over(proposal: Proposal, trial: Trial, is_standing: bool) -> Ruling:
    refusal = trial.refusal or Refused("another edit does the same, or fits better")
    heard = trial.is_confirmed, trial.is_easy, trial.disturbs
    return Ruling(proposal, refusal, (), *heard, not trial.refusal, is_standing, trial.computation)


def _ruling(
    context: Context, proposal: Proposal, trial: Trial, alike: list[Trial], has_rivals: bool
) -> Ruling:
    objections = [*trial.objections, *([Choice()] if has_rivals else [])]
    if trial.replay:
        others = [each.replay for each in alike if each.replay]
        later = objection_from_later_code(context, parts_of(proposal.effect), trial.replay, others)
        objections += filter(None, [later])
    verdict = _verdict(proposal, objections)
    condition = verdict.condition if isinstance(verdict, Choice) else ""
    edits = tuple(Edit(*lines, condition) for lines in written(context.program, proposal.writers))
    return _passed_over(proposal, trial, True)._replace(verdict=verdict, edits=edits)


def _verdict(proposal: Proposal, objections: Sequence[Objection]) -> Sure | Choice:
    if not objections:
        return Sure()
    said = [each.condition or proposal.reading for each in objections if isinstance(each, Choice)]
    conditions = list(dict.fromkeys(filter(None, said)))
    leaves_old = any(isinstance(each, Choice) and each.leaves_old for each in objections)
    return Choice(", and ".join(conditions[:2]) or "the rest of the program is as meant", leaves_old)


def reworded(ruling: Ruling, condition: str) -> tuple[Edit, ...]:
    """The edits of a choice, under another condition. They stay a choice."""
    assert condition
    return tuple(replace(edit, condition=condition) for edit in ruling.edits)
