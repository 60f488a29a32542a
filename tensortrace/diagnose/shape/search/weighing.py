"""Puts what the causes propose and what the search finds before the judge, and keeps the best account."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tensortrace.diagnose.engine.answer import ranked
from tensortrace.diagnose.engine.assumptions import no_layer_unused
from tensortrace.diagnose.engine.callers import builds_layer
from tensortrace.diagnose.engine.candidates import Candidate, Level
from tensortrace.diagnose.engine.causes import explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.correction_doubts import keeps_for_arithmetic
from tensortrace.diagnose.engine.effects import (
    Argued,
    Instead,
    NewArguments,
    Relayout,
    Relisted,
    Resize,
    is_twofold,
    parts_of,
)
from tensortrace.diagnose.engine.judge import Ruling, Sure, judge
from tensortrace.diagnose.engine.leads.line_up import Lead
from tensortrace.diagnose.engine.proposals import Assumption, Proposal, Refused, shown_by
from tensortrace.diagnose.engine.reading import statement_at
from tensortrace.diagnose.engine.signs import Sign, holding
from tensortrace.diagnose.shape.causes.calls import what_it_did
from tensortrace.diagnose.shape.leads import shape_leads
from tensortrace.diagnose.shape.search.options import Found, Kind, Option
from tensortrace.diagnose.shape.search.run import is_cut_short, search
from tensortrace.lineage.operators.description import Clash, Family, Role
from tensortrace.lineage.records import Version

_MIX_UPS = (Kind.OTHER_TENSOR, Kind.SWAPPED)
_UNTRIED = Proposal(Argued("It stands for the changes that the search had no budget for."), writers=())
_MOST_CHOICES = 3
_MOST_COMPARED = 200


def weighed(
    context: Context, clash: Clash, accounts: Sequence[Candidate]
) -> tuple[Candidate, Candidate | None, list[Ruling], Iterator[Lead]]:
    """The best account, the other side's, the rulings on the edits to show, and all that fits."""
    is_settled = any(account.level is Level.CERTAIN for account in accounts)
    options = [] if is_settled else search(context, clash)
    if options:
        unused = no_layer_unused(context)
        widths = shown_by(not _is_between_widths(context, clash), "both layers are as wide as meant")
        options = [_assuming(option, unused, widths) for option in options]
    proposals = [
        *(each for account in accounts for each in account.proposals),
        *(each.proposal for each in options),
        *([_UNTRIED] if is_cut_short(context) else []),
    ]
    heard = judge(context, proposals)
    rulings = [ruling for ruling in heard if not isinstance(ruling.verdict, Refused)]
    rulings.sort(key=lambda ruling: ruling.rank)

    def rulings_on(account: Candidate) -> list[Ruling]:
        return [ruling for ruling in rulings if any(ruling.proposal is each for each in account.proposals)]

    accounts = ranked(
        each if rulings_on(each) or not each.proposals else _without_cause(each) for each in accounts
    )
    best, other = accounts[0], next(iter(accounts[1:]), None)
    if other and rulings_on(other) and isinstance(rulings_on(other)[0].verdict, Sure):
        best, other = replace(other, level=max(other.level, Level.LIKELY)), _without_cause(best)
    has_targets = bool(context.call.in_role(Role.TARGET, Role.CLASSES))
    found = (
        (option, ruling) for ruling in rulings for option in options if option.proposal is ruling.proposal
    )
    if option := next(
        (
            option
            for option, ruling in found
            if _outweighs(option, ruling, best, rulings_on(best), has_targets)
        ),
        None,
    ):
        best, other = _named(context, clash, option, accounts)
    own = rulings_on(best)
    # Edits for other readings are shown only beside one of the account's own.
    shown = [*own, *(ruling for ruling in rulings if own and ruling not in own and ruling.edits)]
    return best, other, shown[:_MOST_CHOICES], _leads(context, clash, accounts, options, heard)


def _is_between_widths(context: Context, clash: Clash) -> bool:
    """A product along the features of two layers' results is as it should be, but for their widths."""
    sides = [each for each in (clash.first, clash.second) if each and each.property != "ndim"]
    made = (context.trail(*each).origin for each in sides if not context.is_weight(each.tensor))
    return context.call.is_a(Family.MATRIX_PRODUCT) and sum(bool(op and builds_layer(op)) for op in made) == 2


def _leads(
    context: Context,
    clash: Clash,
    accounts: Sequence[Candidate],
    options: Sequence[Option],
    heard: Sequence[Ruling],
) -> Iterator[Lead]:
    """Every change that fits points at its line, even if another fits better."""
    for ruling in sorted(
        (each for each in heard if each.fits), key=lambda each: (not each.is_standing, each.rank)
    ):
        signs = holding({Sign.AXES_AGREE: ruling.is_confirmed, Sign.FITS_BEST: ruling.is_standing})
        rulings = [ruling] if ruling.edits else None
        reading = ruling.computation if ruling.is_standing and ruling.is_confirmed else None
        for account in (each for each in accounts if any(ruling.proposal is own for own in each.proposals)):
            is_resizing = any(isinstance(each, Resize) for each in parts_of(ruling.proposal.effect))
            is_layer = is_resizing and account.op is not None and builds_layer(account.op)
            account = account.with_signs(*signs, *holding({Sign.RESIZING_FITS: is_layer}))
            yield Lead(replace(account, proposals=(ruling.proposal,)), rulings)
        for option in (each for each in options if each.proposal is ruling.proposal):
            account = _named(context, clash, option, accounts)[0]
            if account.location != option.place:
                if ruling.is_standing:
                    yield Lead(account.with_signs(Sign.SHAPED_FOR_STEP), rulings, reading)
                account = replace(
                    account, location=option.place, text=f"The sizes fit if you {option.advice}"
                )
            yield Lead(account.with_signs(*signs, *_signs_of(context, clash, option)), rulings, reading)
    yield from map(Lead, shape_leads(context, clash))


def _signs_of(context: Context, clash: Clash, option: Option) -> list[Sign]:
    effect = parts_of(option.proposal.effect)[0]
    is_correction = not (isinstance(effect, Relayout) or option.kind in _MIX_UPS)
    is_correction = is_correction and not _fits_anyway(context, option, effect)
    return holding(
        {
            Sign.ADDS_A_STEP: isinstance(effect, Relayout) and option.kind is not Kind.BATCH_FIRST,
            Sign.CORRECTION_FITS: is_correction,
            Sign.MENDS_ONLY_THE_RANK: is_correction and clash.first.property == "ndim",
            Sign.REORDERED_SIZES_FIT: option.kind is Kind.SIZES,
            Sign.SWAP_FITS: option.kind is Kind.SWAPPED,
            Sign.OTHER_TENSOR_FITS: option.kind is Kind.OTHER_TENSOR,
            Sign.STEP_FITS_AT_CALL: isinstance(effect, Relayout) and effect.caller,
        }
    )


def _fits_anyway(context: Context, option: Option, effect: object) -> bool:
    """Whether the correction would fit as well if the slip were on another line."""
    if isinstance(effect, Relisted) and not effect.op.inputs:
        return context.call.is_a(Family.MATRIX_PRODUCT)  # It does what a transpose there would.
    if isinstance(effect, NewArguments) and "keepdim" in effect.arguments:
        return not keeps_for_arithmetic(context, effect)
    if _drops_its_call(option) and option.op.id == context.op.id:
        return True  # Without the failing call, nothing fails.
    is_rejoined = context.call.is_a(Family.JOIN) and is_twofold(effect)
    return option.place == context.location and (is_rejoined or bool(context.window.flattener(context.op)))


def _outweighs(
    option: Option, ruling: Ruling, account: Candidate, theirs: Sequence[Ruling], has_targets: bool
) -> bool:
    """Whether what the search found explains more than the best cause does."""
    if isinstance(ruling.verdict, Sure):
        return True
    is_guess = option.kind is Kind.SELECTED and not has_targets
    if option.kind is Kind.OTHER_TENSOR or is_guess or not ruling.is_confirmed:
        return account.level <= Level.FACT and (
            ruling.is_confirmed or not (option.kind in _MIX_UPS or ruling.disturbs)
        )
    return account.level < Level.LIKELY or not any(each.is_confirmed for each in theirs)


def _assuming(option: Option, *assumptions: Assumption) -> Option:
    return replace(
        option, proposal=replace(option.proposal, assumes=(*option.proposal.assumes, *assumptions))
    )


def _without_cause(account: Candidate) -> Candidate:
    """What it says of the records still holds."""
    return replace(account, level=Level.FACT, code="", fix="", proposals=())


def _named(
    context: Context, clash: Clash, option: Option, accounts: Sequence[Candidate]
) -> tuple[Candidate, Candidate | None]:
    """The words for an option, on the trail of the side that it changes."""
    sides = [context.trail(*trait) for trait in (clash.first, clash.second) if trait]
    tensors = [option.tensor, *option.op.outputs]
    trail = max(
        sides,
        key=lambda each: any(_leads_to(context, tensor, each.start.tensor) for tensor in tensors if tensor),
    )
    found = Found(trail, clash=clash, option=option)
    account = explain(context, found, "layout", what_it_did(context, found))
    trail = (
        account.trail if account.tensor == trail.start.tensor else replace(account.trail, start=trail.start)
    )
    account = replace(
        account, trail=trail, fix=f"{option.advice}.", fix_at=option.place, proposals=(option.proposal,)
    )
    own = next((each for each in accounts if each.tensor == account.tensor), None)
    other = next((each for each in accounts if each is not own), None)
    level = Level.POSSIBLE if _may_fit_by_chance(context, option) else Level.LIKELY
    account = replace(account, level=level).with_signs(Sign.SEARCHED).noting(*(own.notes if own else ()))
    return account, other and replace(other, level=Level.FACT)


def _drops_its_call(option: Option) -> bool:
    effect = parts_of(option.proposal.effect)[0]
    return isinstance(effect, Instead) and effect.added.name == "clone"


def _may_fit_by_chance(context: Context, option: Option) -> bool:
    if _drops_its_call(option):
        # The step that would be dropped may rightly expect what an earlier line failed to give.
        return option.op.name in ("squeeze", "unsqueeze")
    if option.kind is Kind.SIZE_READ:
        # ``B, T, C = x.shape`` names every axis, so one of its other sizes nearly always fits.
        statement = statement_at(context, option.place)
        return any(
            isinstance(each, ast.Tuple) for each in getattr(statement and statement.node, "targets", ())
        )
    return False


def _leads_to(context: Context, tensor: Version, operand: Version) -> bool:
    return tensor == operand or tensor.op in context.history.ancestors([operand.op], _MOST_COMPARED)
