"""A tensor that was changed in place after an operation had saved it for ``backward``."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tensortrace.diagnose.autograd import graph, ties, writers
from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.callers import is_optimizer_step, passed_through
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, doubted
from tensortrace.diagnose.engine.causes import cause, explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.operand_names import row
from tensortrace.diagnose.engine.origins import layer_in_source
from tensortrace.diagnose.engine.proposals import shown_by
from tensortrace.diagnose.engine.reading import code_of
from tensortrace.lineage import gradients
from tensortrace.lineage.findings import Finding, Operand
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import Location, Op, Version, versions_in

_MOST_SEARCHED = 50_000
_MOST_VIEWS = 2_000
_SHAPE = re.compile(r"operation: \[\S+ \[([\d, ]*)\]\]")
# `data` is not among them: a write through it leaves the version as it is.
_MAY_SHARE = families.VIEWS | {"collate"}
_ACTIVATIONS = families.names("relu leaky_relu relu6 hardtanh elu selu silu gelu tanh sigmoid softmax")
_SAME_RESULT = Argued("The result has the same values, in a tensor of its own.")


@dataclass(frozen=True, kw_only=True)
class Overwrite(Side):
    saver: Op
    saved: Version
    write: Op
    name: str


def diagnose(context: Context) -> Finding | None:
    kept = graph.evidence(context).overwritten
    saver = context.ops.get(kept.op) if kept else None
    if kept is None or saver is None:
        return None
    title, root = "a tensor that backward needs was changed in place", graph.roots_of(context.op)[0]
    trail, rows = graph.path_from(context, saver, root), [graph.root_row(context, root)]
    writes = (_first_write(context, saver, tensors) for tensors in _candidates(context, saver, kept.slot))
    found = next(filter(None, writes), None)
    if found is None:
        facts = Candidate(trail, "The write that changed it was not seen.")
        facts = facts.showing(f"{naming.place_name(saver)} had saved it for backward", saver)
        return build_finding(context, "autograd", title, rows, facts)
    saved, write = found
    name = graph.operand_name(context, saver if context.is_weight(saved, saver) else write, saved)
    side = Overwrite(trail, saver=saver, saved=saved, write=write, name=name)
    fact = graph.account(trail, write, f"{naming.place_name(write)} changed {name} in place")
    best = explain(context, side, "overwritten", fact)
    if context.ops.get(saved.op, saver).gradient == "leaf" and (tie := ties.find_tie(context, {saver.id})):
        # With retain_graph=True, an old graph fails here and not as a freed one.
        reused = explain(context, tie, "old graph", fact)
        if reused is not fact:
            note = "retain_graph=True kept that graph, whose weights have been updated since."
            best = reused.noting(note) if tie.earlier.kwargs["retain_graph"] else reused
            best = best.showing(f"This changed {name} in place", write)
    if best.location != saver.site.location:
        best = best.showing(f"{naming.place_name(saver)} had saved it for backward", saver)
    rows.append(Operand(name, saved.meta, saved.node, odd=True))
    return build_finding(context, "autograd", title, rows, best)


def _candidates(context: Context, saver: Op, slot: str) -> list[list[Version]]:
    """The operation's tensors that fit the message, likeliest first. It may have saved a transpose of one."""
    found = _SHAPE.search(context.failure.message)
    sizes = sorted(int(size) for size in re.findall(r"\d+", found[1])) if found else []
    # A function that is made of several operators may save its result as the input of the last.
    groups = [[*saver.outputs]] if slot.startswith("result") else [saver.inputs, [*saver.outputs]]
    same = [[t for t in group if sorted(size or 0 for size in t.shape) == sizes] for group in groups]
    return same if any(same) else groups


def _first_write(context: Context, saver: Op, tensors: list[Version]) -> tuple[Version, Op] | None:
    owners: dict[Version, Version] = {}
    wanted = {_owner(context, tensor, owners): tensor for tensor in reversed(tensors)}
    for op_id in range(saver.id + 1, min(context.op.id, saver.id + _MOST_SEARCHED)):
        for target in _targets(op) if (op := context.ops.get(op_id)) else ():
            if op and (tensor := wanted.get(_owner(context, target, owners))):
                return tensor, op
    return None


def _targets(op: Op) -> list[Version]:
    if families.writes_in_place(op.name) or op.kwargs.get("inplace") is True:
        return list(versions_in(op.args[:1])) or op.inputs[:1]
    return list(versions_in(op.kwargs.get("out")))


def _owner(context: Context, tensor: Version, known: dict[Version, Version]) -> Version:
    """The first version of the tensor whose memory this one uses."""
    passed: list[Version] = []
    while tensor not in known and len(passed) < _MOST_VIEWS and (op := context.ops.get(tensor.op)):
        passed.append(tensor)
        targets = _targets(op)
        if targets:
            tensor = targets[min(tensor.output, len(targets) - 1)]
        elif op.inputs and _may_share(op):
            tensor = op.inputs[0]
        else:
            break
    owner = known.get(tensor, tensor)
    known.update(dict.fromkeys(passed, owner))
    return owner


def _may_share(op: Op) -> bool:
    if op.name == "getitem":
        return not any(index.shape for index in op.inputs[1:])
    does_nothing = op.name in families.CASTS | families.MOVES and op.inputs[0].meta == op.outputs[0].meta
    return does_nothing or families.is_in_place(op.name) or families.family(op.name) in _MAY_SHARE


@cause("autograd/step-before-backward", Level.LIKELY, "overwritten")
def step_before_backward(context: Context, side: Overwrite) -> Candidate | None:
    """The weights were updated between a forward pass and its `backward`.

        generator_loss = criterion(critic(fake), real)
        critic_optimizer.step()
        generator_loss.backward()

    Compute the loss after the step. If the step is for that very loss, take it after the `backward`.
    """
    if not is_optimizer_step(side.write) and side.write.gradient != "leaf":
        return None
    verb = "This step updated" if is_optimizer_step(side.write) else "This updated"
    forward = graph.outside_models(context, side.saver)
    text = f"{verb} {side.name} in place, between a forward pass and its backward"
    # Where this step has had a backward of its own, a later step would take in the other loss's gradient too.
    fix = f"move the forward pass at {forward}, and its loss, below this line."
    earlier = list(filter(None, map(context.ops.get, graph.evidence(context).earlier)))
    since = [root for call in earlier if call.id > side.saver.id for root in graph.roots_of(call)]
    if side.saver.id in gradients.graph_behind(context.ops, since):
        fix = (
            f"run the forward pass at {forward} again below this line, and compute the later loss from that."
        )
    if all(call.site.lines == context.op.site.lines for call in earlier):
        if any(side.saver.id < call.id < side.write.id for call in earlier):
            return _kept_from_earlier_step(side, forward)
        fix = f"move this below the backward at {context.location}."
    return graph.account(side.trail, side.write, text, fix)


def _kept_from_earlier_step(side: Overwrite, forward: Location | None) -> Candidate:
    """The step follows its own backward, as it should. The graph is older than both."""
    text = f"This ran before the last update of {side.name}, and a later loss still leads back to it"
    fix = "detach what is kept of its result, or run it again after each step."
    found = graph.account(side.trail, side.saver, text, fix, forward)
    return doubted(found.showing("The update was here", side.write))


@cause("autograd/inplace-layer", Level.CERTAIN, "overwritten")
def inplace_layer(context: Context, side: Overwrite) -> Candidate | None:
    """A layer with `inplace=True` overwrote its input, which `backward` needs.

        nn.Sequential(nn.Linear(8, 8), nn.ReLU(), nn.Dropout(0.1, inplace=True))

    Turn `inplace` off.
    """
    write = side.write
    if write.kwargs.get("inplace") is not True:
        return None
    text = f"{naming.place_name(write)} has inplace=True, and overwrote {side.name}"
    if write.site.discarded:
        return graph.account(side.trail, write, text, "turn inplace off, and assign the result.")
    built = None
    if passed_through(write, ".forward"):
        item = layer_in_source(context, write)
        built = item.location if item else context.failure.built.get(write.site.module_type)
    is_layer = built is None and passed_through(write, ".forward")
    fix = (
        f"turn inplace off where this {write.site.module_type} is built." if is_layer else "turn inplace off."
    )
    is_second = {families.family(op.name) for op in (side.saver, write)} <= _ACTIVATIONS
    if is_second and side.saved in side.saver.outputs:
        text += ". It directly follows another activation"
    found = graph.account(side.trail, write, text, fix, built)
    writer = writers.not_in_place(found.location, write.site.module_type if built else write.name)
    return found.proposing(
        _SAME_RESULT, writer, assumes=[shown_by(not is_second, "both activations are meant")]
    )


@cause("autograd/written-in-place", Level.CERTAIN, "overwritten")
def written_in_place(context: Context, side: Overwrite) -> Candidate | None:
    """`+=`, an indexed write or a method such as `mul_` changed a tensor that `backward` needs.

        y = torch.sigmoid(x)
        y += 1

    Make a new tensor, as `y = y + 1` does, or write to a `clone()`.
    """
    write, name = side.write, side.name
    if write.kwargs.get("inplace") is True or write.gradient == "leaf" or write.site.via[1:]:
        return None
    if is_optimizer_step(write):
        return None
    text = f"This changed {name} in place{naming.within(write)}"
    if sign := writers.augmented_sign(code_of(context, write)):
        fix = f"make a new tensor, with {sign} in place of {sign}=."
    elif write.name == "setitem" or "base" in write.kwargs:
        # A clone of the whole would be saved and overwritten in its turn, if a loop reads and writes it.
        fix = "collect the parts in a list, and join them with torch.stack or torch.cat at the end."
    elif "out" in write.kwargs:
        fix = "leave out out=, and assign the result."
    else:
        fix = f"assign the result of an operation that is not in place, in place of {write.name}."
    return graph.account(side.trail, write, text, fix).proposing(_SAME_RESULT, writers.out_of_place(write))


def diagnose_view(context: Context) -> Finding | None:
    tensor = context.inputs[0]
    if (maker := context.ops.get(tensor.op)) is None:
        return None
    side = Side(graph.path_from(context, maker, tensor))
    fact = graph.account(side.trail, maker, f"It is a view that {naming.place_name(maker)} returned")
    title = f"{naming.place_name(context.op)} changes a view that may not be changed in place"
    return build_finding(
        context, "autograd", title, [row(context, tensor)], explain(context, side, "split view", fact)
    )


@cause("autograd/piece-changed-in-place", Level.CERTAIN, "split view")
def piece_changed_in_place(context: Context, side: Side) -> Candidate | None:
    """The pieces from `split`, `chunk` or `unbind` share one tensor, and may not be changed in place.

        q, k, v = projected.chunk(3, dim=-1)
        q *= scale

    Make a new tensor, as `q = q * scale` does.
    """
    maker = side.trail.origin
    if maker is None or len(maker.outputs) < 2:
        return None
    text = f"This writes to one of the pieces from {naming.operation_name(maker)}"
    found = graph.account(
        side.trail, context.op, text, "make a new tensor, or first replace the piece by its clone()."
    )
    return found.showing("The pieces were made here", maker)
