"""Dtypes that were set for a whole model, or for a whole stretch of the program."""

from __future__ import annotations

import ast

from tensortrace.diagnose.dtype import edits
from tensortrace.diagnose.dtype.origins import (
    default_setting,
    is_chosen,
    is_lower_precision,
    through_layers,
)
from tensortrace.diagnose.edits.repairs import append, keyword
from tensortrace.diagnose.engine import naming, steps
from tensortrace.diagnose.engine.advice import with_step
from tensortrace.diagnose.engine.callers import (
    builds_layer,
    is_module_conversion,
    is_optimizer_step,
    passed_through,
)
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, candidate_at
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.conversions import as_wanted
from tensortrace.diagnose.engine.dtypes import cast_to, is_float
from tensortrace.diagnose.engine.origins import (
    own_origin,
)
from tensortrace.diagnose.engine.reading import code_of
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import (
    Op,
)


@cause("dtype/autocast", Level.LIKELY)
def autocast(context: Context, side: Side) -> Candidate | None:
    """Autocast gave a half-precision result, which met an operation that autocast does not convert.

        with torch.autocast("cpu"):
            scores = model(x)
        scores.detach().numpy()

    Call `.float()` on results that leave the block.
    """
    op = side.trail.origin
    if op is None or op.role != "operator" or not is_lower_precision(op, side.value):
        return None
    ran = f"ran {naming.operation_name(op)} in lower precision{naming.within(op)}"
    if op.site.autocast:
        found = candidate_at(side.trail, op, f"{side.value} came from autocast, which is turned on here")
        found = found.placed_at(op.site.autocast).showing(f"It {ran}", op)
    else:
        found = candidate_at(side.trail, op, f"{side.value} came from autocast, which {ran}")
        found = found.noting("Autocast is inferred: the result has a dtype that no input had.")
    advised = with_step(context, found, steps.casting(side.wanted))
    fix = f"call {cast_to(side.wanted)} on the results that leave the autocast block."
    return advised if advised.fix_at == context.location else found.fixed_by(fix)


@cause("dtype/default-changed", Level.LIKELY)
def default_changed(context: Context, side: Side) -> Candidate | None:
    """`set_default_dtype` held for some tensors and not for others.

        model = Net()
        torch.set_default_dtype(torch.float64)
        model(torch.randn(8, 4))

    Set it once, at the start, or pass `dtype=` to the calls that need it.
    """
    setting, op = default_setting(context, side.trail), side.trail.origin
    if setting is None or op is None:
        return None
    text = f"{side.value} was made the default dtype{naming.within(setting)}"
    fix = (
        f"restore the default with torch.set_default_dtype(torch.{side.wanted}) "
        f"once {side.value} is no longer needed."
    )
    found = Candidate(side.trail, text, op, setting.site.location, fix)
    if next(context.recent(frozenset({setting.name}))).id != setting.id:
        found = found.fixed_by(
            f"build that with dtype=torch.{side.wanted}, or convert what it meets with {cast_to(side.value)}."
        )
    elif setting.site.location not in op.site.callers and naming.within(setting) != naming.within(op):
        found = found.proposing(as_wanted(context, side), edits.restored_default(setting, side.wanted))
    return found.showing(f"So {naming.maker_name(op)} made {side.value}{naming.within(op)}", op)


@cause("dtype/checkpoint-dtype", Level.LIKELY)
def checkpoint_dtype(context: Context, side: Side) -> Candidate | None:
    """`from_pretrained` keeps the dtype in which the checkpoint was saved.

        backbone = AutoModel.from_pretrained(name)
        nn.Linear(768, 2)(backbone(ids).last_hidden_state)

    Pass `dtype=`, or convert the other side.
    """
    op = own_origin(context, side.trail)
    if op is None or not passed_through(op, "from_pretrained") or is_chosen(context, side.trail):
        return None
    text = f"{side.value} came from the checkpoint, whose dtype from_pretrained keeps"
    text += f",{naming.within(op)}" if naming.within(op) else ""
    found = candidate_at(side.trail, op, text, f"pass dtype=torch.{side.wanted}.")
    return found.proposing(as_wanted(context, side), keyword(op, "dtype", f"torch.{side.wanted}"))


def _module_cast(trail: Trail) -> Op | None:
    return trail.origin if trail.origin and is_module_conversion(trail.origin) else None


def _cast_of_other(context: Context, side: Side) -> Op | None:
    return _module_cast(through_layers(context, context.trail(*side.other))) if side.other else None


@cause("dtype/complex-weights-cast", Level.CERTAIN)
def complex_weights_cast(context: Context, side: Side) -> Candidate | None:
    """Casting a module to a real dtype drops the imaginary part of its complex weights.

        model.to("cpu", torch.float32)

    Leave the dtype out of that call.
    """
    op = _module_cast(side.trail)
    if op is None or "complex" not in side.wanted or op.inputs[0].meta.dtype != side.wanted:
        return None
    text = f"A cast of the module turned {side.wanted} into {side.value}{naming.within(op)}"
    return candidate_at(
        side.trail, op, text, "leave the dtype out, since it drops the imaginary part of the weights."
    )


@cause("dtype/module-cast-in-place", Level.CERTAIN)
def module_cast_in_place(context: Context, side: Side) -> Candidate | None:
    """A model that was in use was cast in the middle of an expression. A module is cast in place.

        torch.save(model.half().state_dict(), path)
        model(x)

    Cast a copy: `copy.deepcopy(model).half()`.
    """
    op = _module_cast(side.trail)
    if op is None or op.site.location is None or op.site.target or not side.other:
        return None
    call = code_of(context, op)
    owner = getattr(getattr(call and call.node, "func", None), "value", None)
    if call is None or not isinstance(owner, ast.Name | ast.Attribute):
        return None
    is_statement = isinstance(call.end_of_chain.parent.node, ast.Expr | ast.Return)
    if is_statement or not any(context.recent(families.LAYERS, op)):
        return None
    model = ast.unparse(owner)
    text = f"{side.value} was set by a cast of {model}, which was in use and is changed in place"
    return candidate_at(side.trail, op, text, f"cast copy.deepcopy({model}) in place of {model}.")


@cause("dtype/missed-module-cast", Level.LIKELY)
def missed_module_cast(context: Context, side: Side) -> Candidate | None:
    """The model was cast, and this part of it was not: it was built later, or the cast did not reach it.

        model.half()
        model.head = nn.Linear(64, 2)

    Cast the model once it is complete, and before the optimizer is made.
    """
    op, cast = side.trail.origin, _cast_of_other(context, side)
    if op is None or cast is None or op.role != "operator" or is_module_conversion(op):
        return None
    if is_optimizer_step(context.op):
        found = candidate_at(
            side.trail, op, f"The optimizer made its state as {side.value}, before the model was cast"
        )
        return found.fixed_by("cast the model before the optimizer is created.", cast.site.location)
    if not builds_layer(op) or context.is_inside_failing_call(op):
        return None
    when = "after the model was cast" if cast.id < op.id else "and the cast did not reach it"
    text = f"This {naming.maker_name(op)} was built as {side.value}{naming.within(op)}, {when}"
    found = candidate_at(side.trail, op, text, f"add {cast_to(side.wanted)} to it.")
    return found.showing("The cast was here", cast).proposing(
        as_wanted(context, side), append(op, cast_to(side.wanted))
    )


@cause("dtype/not-registered", Level.CERTAIN)
def not_registered(context: Context, side: Side) -> Candidate | None:
    """A cast of the model skips plain attributes, and layers in a plain list.

        self.table = torch.randn(64, 8)

    Use `register_buffer` or `nn.ModuleList`.
    """
    op, slot, cast = (
        own_origin(context, side.trail),
        context.slot_on(side.trail),
        _cast_of_other(context, side),
    )
    if not (op and slot and cast and op.id < cast.id and is_float(side.value)) or slot.kind in (
        "parameter",
        "buffer",
    ):
        return None
    text = f"{slot.owner}.{slot.attribute} is not registered, so the model's cast left it as {side.value}"
    cure = (
        "nn.ModuleList"
        if slot.kind == "unregistered"
        else "register_buffer, or nn.Parameter if it is learned"
    )
    return candidate_at(side.trail, op, text, f"register it with {cure}.").showing("The cast was here", cast)
