"""Feature maps whose rows and columns no longer match those of the maps that they meet."""

from __future__ import annotations

import ast

from tensortrace.diagnose.edits.repairs import keyword
from tensortrace.diagnose.engine import size_history
from tensortrace.diagnose.engine.assumptions import never_refers_to
from tensortrace.diagnose.engine.callers import (
    builds_layer,
    is_built_by_library,
)
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, candidate_at, doubted
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import NewArguments, Resize
from tensortrace.diagnose.engine.operand_names import code_for
from tensortrace.diagnose.engine.origins import (
    constructor_of,
)
from tensortrace.diagnose.engine.proposals import shown_by
from tensortrace.diagnose.engine.reading import statement_at
from tensortrace.diagnose.shape import edits, windows
from tensortrace.diagnose.shape.changes import change_from_wanted, changed_there
from tensortrace.diagnose.shape.origins import (
    is_mechanical,
)
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.axes import integers
from tensortrace.lineage.operators.description import Call, Family
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.records import Op
from tensortrace.syntax.program import Program

_NEARBY = 3

_PADDING_LAYERS = [
    f"{kind}Pad{n}d" for kind in ("Zero", "Constant", "Reflection", "Replication") for n in "12"
]
_KERNEL_AS_MEANT = "its kernel and stride are as meant"


def _as_large_as_other(context: Context, side: Side) -> Resize:
    """Feature maps, once their rows and their columns are both those of the other side."""
    sides = side.other.tensor.shape[2:] if side.other else ()
    return Resize({side.tensor: (*side.tensor.shape[:2], *sides)}, context.op)


def _has_fixed_stride(program: Program, built: Op) -> bool:
    stride = program.expression(built).argument(3, "stride")
    return stride is None or not stride.words


def _mirrors_a_convolution(context: Context, up: Call) -> bool:
    """Whether a step on the way down has the same window, which shows that window to be meant."""

    def window(call: Call) -> object:
        return call.weight.shape[2:], integers(call.get("stride", 1)), integers(call.get("padding", 0))

    down = (op for op in context.window.ancestors.values() if op.name in families.CONVOLUTIONS)
    return any("transpose" not in op.name and window(call_of(op)) == window(up) for op in down)


@cause("shape/upsampling-misses-size", Level.LIKELY, "size")
def upsampling_misses_size(context: Context, side: Side) -> Candidate | None:
    """In an encoder and decoder, a step up does not restore the size that the step down had.

        nn.ConvTranspose2d(4, 4, 3, stride=2, padding=1)  # 10 becomes 19, not 20

    Adjust its `output_padding`. If the size was odd, call the layer with `output_size`.
    """
    if change_from_wanted(context, side) is None:
        return None
    chain = size_history.changes(context, side.trail)[::-1]
    steps = [
        (t, made[0].size or 0, t.hops[-1].trait.value)
        for t in chain
        if (made := size_history.made_by(t).sources)
    ]
    before = {
        after: size for _, size, after in steps if isinstance(after, int) and after < size <= side.wanted
    }
    for trail, size, after in steps:
        op = trail.hops[-1].op
        if (
            "conv_transpose" in op.name
            and isinstance(after, int)
            and (right := before.get(size, after)) != after
        ):
            call = call_of(op)
            text = (
                f"This {op.site.module_type or op.name} takes the size from {size} to {after}, "
                f"where the way down had {right}"
            )
            padding = integers(call.get("output_padding", 0))[-1] + right - after
            fix = (
                f"set output_padding={padding}." if 0 <= padding < integers(call.get("stride", 1))[-1] else ""
            )
            found = candidate_at(trail, op, text, fix).placed_at(
                constructor_of(context, call.weight) or op.site.location
            )
            if fix and (built := context.trail(call.weight, 0).origin):
                found = found.proposing(
                    NewArguments(op, {"output_padding": padding}),
                    keyword(built, "output_padding", padding, 5),
                    assumes=[shown_by(_mirrors_a_convolution(context, call), _KERNEL_AS_MEANT)],
                )
            # An odd size on the way down depends on the input, and a fixed padding would suit only this one.
            if right % 2 == 0:
                return found if fix else None  # Any window on the way down or up may be the slip.
            found = found.fixed_by(
                "call it with output_size= set to the other tensor's shape.", op.site.location
            )
            if windows.has_unusual_one(context):
                return doubted(found)  # That window may have made the size odd.
            resized = _resized_to_other(context, side, found)
            return resized if resized.proposals and abs(side.wanted - side.value) == 1 else found
    return None


@cause("shape/uneven-halving", Level.LIKELY, "size")
def uneven_halving(context: Context, side: Side) -> Candidate | None:
    """An odd size was halved and doubled again, so it came back one short.

        up = F.interpolate(F.max_pool2d(skip, 2), scale_factor=2)
        torch.cat([skip, up], 1)

    Upsample to the other tensor's size, or pad the input to a size that halves evenly.
    """
    trail = change_from_wanted(context, side)
    if (
        trail is None
        or trail.origin is side.trail.origin
        or not is_mechanical(trail.hops[-1].op)
        or side.wanted % 2 == 0
    ):
        return None
    halves = side.wanted // 2, side.wanted // 2 + 1
    if (trail.hops[-1].trait.value, side.value) not in ((half, 2 * half) for half in halves):
        return None
    found = changed_there(side, trail).noting(
        f"{side.wanted} does not halve evenly, so it comes back as {side.value}."
    )
    return _resized_to_other(context, side, found)


def _resized_to_other(context: Context, side: Side, found: Candidate) -> Candidate:
    fix = (
        "resize the upsampled tensor to the other's size first, "
        "or pad the input to a size that halves evenly."
    )
    found = found.fixed_by(fix, context.location)
    other = code_for(context, side.other.tensor) if side.other else ""
    if not other.isidentifier() or not context.call.is_a(Family.JOIN, Family.ARITHMETIC):
        return found
    writer = edits.resized_to(context, side.trail, side.tensor, other, len(side.tensor.shape) - 2)
    return found.proposing(
        _as_large_as_other(context, side),
        writer,
        assumes=[
            shown_by(not _is_padded(context, side), "it is meant to be stretched, and not padded"),
            shown_by(not windows.has_unusual_one(context), "each convolution's padding is as meant"),
        ],
    )


def _is_padded(context: Context, side: Side) -> bool:
    """Whether the function pads the maps already, or works out from their sizes by how much to."""
    if any(op.name == "pad" for op, _ in context.trail(side.tensor, "ndim").hops[:_NEARBY]):
        return True
    statement = statement_at(context, context.op.site.location)
    differences = (
        (each for each in statement.scope.inside(ast.BinOp) if isinstance(each.node.op, ast.Sub))
        if statement
        else ()
    )
    return statement is None or any(each.words & {"size", "shape"} for each in differences)


@cause("shape/convolution-changed-size", Level.LIKELY, "size")
def convolution_changed_size(context: Context, side: Side) -> Candidate | None:
    """A convolution changed a size that has to stay, as in a residual block.

        self.conv = nn.Conv2d(4, 4, 3)
        x + self.conv(x)

    Pad it. With a stride, the other path has to shrink as well.
    """
    trail = change_from_wanted(context, side)
    if trail is None or trail.hops[-1].op.name not in families.CONVOLUTIONS:
        return None
    if upsampling_misses_size(context, side) or uneven_halving(context, side):
        return None
    op, trait = trail.hops[-1]
    call = call_of(op)
    text = f"This {op.site.module_type or op.name} changes the size from {side.wanted} to {trait.value}"
    is_strided = max(integers(call.get("stride", 1))) > 1 or "transpose" in op.name
    found = candidate_at(trail, op, text, "" if is_strided else 'pass padding="same", which keeps the size.')
    if found.fix and side.other and (built := context.trail(call.weight, 0).origin):
        # A U-Net without padding crops its skip connections instead.
        assumes = [
            shown_by(context.call.is_a(Family.ARITHMETIC), "the other side is not meant to be cropped")
        ]
        # Padding that is there already was chosen for some kernel, and an even kernel has no middle.
        is_unpadded = not any(integers(call.get("padding", 0)))
        is_centred = all((size or 0) % 2 for size in call.weight.shape[2:])
        assumes.append(shown_by(is_unpadded and is_centred, _KERNEL_AS_MEANT))
        # A kernel as wide as its input is there to take that dimension away.
        is_spanning = 1 in op.outputs[0].shape[2:] and 1 not in call.input.shape[2:]
        assumes.append(shown_by(not is_spanning, "every side is meant to keep its size"))
        assumes.append(never_refers_to("no padding layer is meant to come before it", *_PADDING_LAYERS))
        # Padding on both sides lets a causal convolution see the future, and a long kernel may be meant so.
        if len(call.weight.shape) == 3:
            is_plain = side.value < side.wanted and max(integers(call.get("dilation", 1))) == 1
            assumes.append(shown_by(is_plain, "each step may see the steps after it"))
        if builds_layer(built) and not is_built_by_library(built):
            is_fixed = context.can_tell(lambda program: _has_fixed_stride(program, built))
            assumes.append(shown_by(is_fixed, "that line builds no layer with a stride"))
            effect = NewArguments(op, {"padding": "same"})
            found = found.proposing(effect, keyword(built, "padding", '"same"', 4), assumes=assumes)
    found = found.placed_at(constructor_of(context, call.weight) or op.site.location)
    found = found.showing("It was called here", op)
    # A later step changes the size again, so this one may be meant, as on the way down a U-Net.
    return found if trait.value == side.value else doubted(found)
