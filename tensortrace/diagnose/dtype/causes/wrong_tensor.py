"""The tensor is as it should be, and another one was meant. A cast would hide that."""

from __future__ import annotations

import ast

from tensortrace.diagnose.edits.repairs import swapped_arguments
from tensortrace.diagnose.engine.advice import operand_code
from tensortrace.diagnose.engine.arguments import assigned_value, handed_down
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.conversions import leaves_clash
from tensortrace.diagnose.engine.effects import Argued, Cast
from tensortrace.diagnose.engine.operand_names import name_of
from tensortrace.diagnose.engine.origins import at_failing_line
from tensortrace.diagnose.engine.reading import read_source
from tensortrace.diagnose.engine.rivals import rival_of, swap_partner
from tensortrace.lineage.operators.description import Role
from tensortrace.lineage.operators.dtypes import is_whole, misfit_of
from tensortrace.lineage.records import Location, Version
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit, required
from tensortrace.syntax.program import Program

_EACH_IN_ITS_PLACE = Argued("Each tensor goes where an earlier call had it, or one from the same line.")
_SCORES_FIRST = Argued("Only the floats can be scores, and only the integers can be labels.")


def _is_of_other_kind(context: Context, side: Side) -> bool:
    misfit = misfit_of(context.call) if context.has_failed else None
    return bool(misfit and misfit.tensor == side.tensor and is_whole(side.value) != is_whole(side.wanted))


def _handovers(context: Context, read: Code, tensor: Version) -> list[Code]:
    site, maker = context.op.site, context.ops.get(tensor.op)
    return handed_down(context.program, read, site, site.callers, maker.site if maker else None)


def _maker(context: Context, tensor: Version) -> object:
    origin = context.trail(tensor, "dtype").origin
    return origin and (origin.site.location, origin.site.expression, origin.key)


def _line_of(code: Code) -> Location:
    return code.file.location_at(code.node.lineno)


@cause("dtype/arguments-swapped", Level.CERTAIN)
def arguments_swapped(context: Context, side: Side) -> Candidate | None:
    """Two tensors were passed in each other's places, and the one in this place has the wrong dtype for it.

        model(ids, features)  # and forward takes (features, ids)

    Swap them. A cast would make the wrong one fit.
    """
    if not _is_of_other_kind(context, side):
        return None
    if context.call.role_of(side.tensor) is Role.CLASSES and swap_partner(context, side.tensor):
        text, fix = "The labels are passed ahead of the scores", "swap the arguments: the scores come first."
        found = at_failing_line(context, side.trail, text, fix)
        return found.proposing(_SCORES_FIRST, swapped_arguments(context.op))
    if not (rival := rival_of(context, side.tensor)):
        return None

    def arguments(program: Program) -> tuple[Code, Code]:
        own = operand_code(program, context, side.tensor)[0]
        names = (code for code in own.scope.inside(ast.Name) if code.text == context.failure.names[rival])
        other = required([code for code in names if code.is_read])[0]
        pairs = list(
            zip(_handovers(context, own, side.tensor), _handovers(context, other, rival), strict=False)
        )[1:]
        return required([pair for pair in pairs if pair[0].parent == pair[1].parent])[-1]

    # The rival has to be what this place was given before, and not merely fit it.
    place = context.op.inputs.index(side.tensor)
    earlier = (tensor for op in context.same_code(context.op) for tensor in op.inputs[place : place + 1])
    is_as_before = _maker(context, rival) in {_maker(context, tensor) for tensor in earlier} - {None}
    if not is_as_before or not (pair := read_source(context, arguments)):
        return None
    first, second = pair
    text = f"This passes {second.one_line} and {first.one_line} the other way round from earlier calls"
    found = at_failing_line(context, side.trail, text, "swap the two.").placed_at(_line_of(first))
    return found.proposing(
        _EACH_IN_ITS_PLACE, lambda program: [first.replaced(second.text), second.replaced(first.text)]
    )


def _set_anew(program: Program, read: Code) -> Code:
    """As ``images`` is by ``images = labels.to(device)``, in a loop over images and labels."""
    required(isinstance(read.node, ast.Name))
    for definition in required(program.definitions(read)):
        value = assigned_value(definition)
        loops = (each for each in definition.outward_in_scope() if isinstance(each.node, ast.For))
        is_loops = any(read.text in loop.at(loop.node.target).words for loop in loops)
        if value and is_loops and read.text not in value.names_read:
            return definition
    raise NoEdit


@cause("dtype/wrong-tensor", Level.LIKELY)
def wrong_tensor(context: Context, side: Side) -> Candidate | None:
    """The tensor has neither the dtype nor the shape for its place, or it suits another place of the call.

        for images, labels in loader:
            model(labels)

    Pass the tensor that is meant. Ids need an embedding first.
    """
    if not _is_of_other_kind(context, side) or context.call.role_of(side.tensor) is Role.CLASSES:
        return None
    name = name_of(context, side.tensor)
    if partner := swap_partner(context, side.tensor):
        text = f"The call would take {name} and {name_of(context, partner)} in each other's places"
        return at_failing_line(context, side.trail, text, "swap the two, if that is what is meant.")
    if not leaves_clash(context, Cast((side.tensor,), side.wanted)):
        return None
    given = read_source(
        context,
        lambda program: _handovers(context, operand_code(program, context, side.tensor)[0], side.tensor),
    )
    if given and (anew := read_source(context, lambda program: _set_anew(program, given[-1]))):
        text = f"{anew.text} is set anew here, from another tensor than the one that it held"
        return at_failing_line(context, side.trail, text, "pass the tensor that is meant.").placed_at(
            _line_of(anew)
        )
    name = given[-1].one_line if given else name
    text = f"{name} is passed here, and a cast would still leave it the wrong shape"
    found = at_failing_line(
        context, side.trail, text, "pass the tensor that is meant, or add the step that is missing."
    )
    return found.placed_at(_line_of(given[-1])) if given else found
