"""The convolutions and pools that changed a size, and whether another window would give the wanted one."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, lead_at
from tensortrace.diagnose.engine.causes import cause, explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import NewArguments, Reshaping, Resize
from tensortrace.diagnose.engine.origins import constructor_of, layer_in_source
from tensortrace.diagnose.engine.proposals import meant
from tensortrace.diagnose.engine.signs import Sign, holding
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.diagnose.engine.trials import would_fit
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.axes import integers
from tensortrace.lineage.operators.description import Call, Family
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.records import Location, Op
from tensortrace.syntax.files import Change, required
from tensortrace.syntax.program import Program

_MOST_WINDOWS = 16
_SETTINGS = ("kernel_size", "stride", "padding")
_SLIDING = families.CONVOLUTIONS | families.POOLS


class Setting(NamedTuple):
    name: str
    value: int
    effect: Reshaping


@dataclass(frozen=True, kw_only=True)
class Slid(Side):
    """Its trail ends at a convolution or a pool."""

    fitting: Setting | None


def leads(context: Context, links: Sequence[Trail]) -> Iterator[Candidate]:
    """``links`` are the trails of every size that the clashing ones were worked out from."""
    slid = {
        op.id: link.up_to(op)
        for link in links
        for op, trait in link.hops
        if _has_window(op) and _is_side(op, trait.property)
    }
    for _, trail in sorted(slid.items(), key=lambda each: -each[0])[:_MOST_WINDOWS]:
        op, trait = trail.hops[-1]
        call, before = call_of(op), op.inputs[0].shape[int(trait.property)]
        fitting = next((each for each in _other_windows(call) if would_fit(context, [each.effect])), None)
        shown = {
            Sign.SLID_ALONG: before != trait.value,
            Sign.WINDOW_FITS: fitting,
            Sign.UNUSUAL_WINDOW: _is_unusual(call),
        }
        if signs := holding(shown):
            side = Slid(trail, fitting=fitting)
            yield explain(context, side, "window", _what_it_did(context, trail)).with_signs(*signs)


def _what_it_did(context: Context, trail: Trail) -> Candidate:
    op, trait = trail.hops[-1]
    name, before = op.site.module_type if op.site.via else op.name, op.inputs[0].shape[int(trait.property)]
    does = (
        f"keeps the size at {before}"
        if before == trait.value
        else f"takes the size from {before} to {trait.value}"
    )
    return lead_at(trail, op, _built_at(context, op), f"This {name} {does}")


@cause("shape/other-window-fits", Level.PLAUSIBLE, "window")
def other_window_fits(context: Context, side: Slid) -> Candidate | None:
    """With another kernel, stride or padding in one convolution or pool, the sizes after it would fit.

        nn.Conv2d(4, 4, kernel_size=5, padding=1)

    Change that setting, if what follows is as meant. A padding of half an odd kernel keeps the size.
    """
    if side.fitting is None:
        return None
    name, value, effect = side.fitting
    found, op, reading = (
        _what_it_did(context, side.trail),
        side.trail.hops[-1].op,
        f"its {name} is meant to be {value}",
    )
    found = found.fixed_by(f"set its {name} to {value}, if what follows it is as meant.")

    def write(program: Program) -> list[Change]:
        kind = op.site.module_type if op.site.via else op.name
        call, *others = required([each for each in program.on_line(found.location) if each.called == kind])
        required(not others and program.serves_one_purpose(call))
        # A pool's stride follows its kernel only if it is not written.
        required(
            name != "kernel_size"
            or "Conv" in kind
            or len([*call.node.args, *call.node.keywords]) == 1 + (not op.site.via)
        )
        required(op.site.via or "pool" in kind)
        ahead = 2 if "Conv" in kind else 0 if op.site.via else 1
        given = call.argument(ahead + _SETTINGS.index(name), name)
        # A name may stand for the setting of other layers too.
        required(given is None or isinstance(given.node, ast.Constant))
        return [given.replaced(str(value)) if given else call.with_argument(f"{name}={value}")]

    return found.proposing(effect, write, assumes=[meant(reading)], reading=reading)


def has_unusual_one(context: Context) -> bool:
    return any(_is_unusual(call_of(op)) for op in context.window.ancestors.values() if _has_window(op))


def _has_window(op: Op) -> bool:
    return op.name in _SLIDING and "adaptive" not in op.name


def _is_side(op: Op, number: object) -> bool:
    return isinstance(number, int) and number > 1 and len(op.inputs[0].shape) == len(op.outputs[0].shape)


def _window(call: Call) -> tuple[int, int, int]:
    """Its kernel, stride and padding, along the last dimension."""

    def setting(name: str, default: int) -> int:
        given = call.get(name)
        last = given[-1] if type(given) is tuple and given else given
        return last if type(last) is int else default

    is_pool = call.is_a(Family.POOL)
    kernel = setting("kernel_size", 1) if is_pool else call.weight.shape[-1] or 1
    padding = setting("padding", kernel // 2 if call.get("padding") == "same" else 0)
    return kernel, setting("stride", kernel if is_pool else 1), padding


def _is_usual(call: Call, kernel: int, stride: int, padding: int) -> bool:
    """Whether it divides a size by its stride, or else has no padding at all."""
    if call.is_a(Family.POOL):
        return kernel > 1 and (stride == kernel or padding == kernel // 2)
    return kernel >= stride and (2 * padding in (kernel - 1, kernel - stride) or not padding)


def _is_unusual(call: Call) -> bool:
    return not _is_usual(call, *_window(call)) and max(integers(call.get("dilation", 1))) == 1


def _other_windows(call: Call) -> Iterator[Setting]:
    """The usual windows that differ from this one in one setting."""
    kernel, stride, padding = _window(call)
    for size in {(kernel - 1) // 2, (kernel - stride) // 2} - {padding}:
        if size > 0 and _is_usual(call, kernel, stride, size):
            yield Setting("padding", size, NewArguments(call.op, {"padding": size}))
    for size in {1, 2} - {stride}:
        if _is_usual(call, kernel, size, padding):
            yield Setting("stride", size, NewArguments(call.op, {"stride": size}))
    for size in sorted({2, 3, 4, kernel - 2, kernel + 2} - {kernel, 0, -1}):
        if call.is_a(Family.POOL):
            if stride == kernel and size > 1:
                yield Setting(
                    "kernel_size", size, NewArguments(call.op, {"kernel_size": size, "stride": size})
                )
        elif _is_usual(call, size, stride, padding):
            shape = (*call.weight.shape[:2], *[size] * (len(call.weight.shape) - 2))
            yield Setting("kernel_size", size, Resize({call.weight: shape}))


def _built_at(context: Context, op: Op) -> Location | None:
    """A pool has no weights to show where it was built, so the source has to."""
    call = call_of(op)
    if not (op.site.via and op.site.via[0].endswith(".forward")):
        return op.site.location
    if call.is_a(Family.CONVOLUTION):
        return constructor_of(context, call.weight) or op.site.location
    layer = layer_in_source(context, op)
    return layer.location if layer else op.site.location
