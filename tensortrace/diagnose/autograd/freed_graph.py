"""A second ``backward`` through one graph: the call that freed it, and the tensor that ties the two."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

from tensortrace.diagnose.autograd import graph, writers
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.callers import is_optimizer_step
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side
from tensortrace.diagnose.engine.causes import cause, explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.proposals import shown_by
from tensortrace.diagnose.engine.reading import root_name
from tensortrace.lineage import gradients
from tensortrace.lineage.findings import Finding, Operand
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import Location, Op, Version
from tensortrace.lineage.written import written_arguments
from tensortrace.syntax.program import Program

_SUMMING = families.names("add stack cat sum mean div mul neg")
_ENDS_OLD_GRAPH = Argued("The state keeps its values, and loses only a graph that backward has freed.")
_NOTHING_LEARNS = Argued("No weight behind the tensor was going to be updated by this gradient.")


@dataclass(frozen=True, kw_only=True)
class Tie(Side):
    """A tensor through which the failing ``backward`` reaches the graph of an earlier one."""

    shared: Version
    maker: Op
    user: Op | None
    """What took it into the new graph. None if it is the very tensor that was differentiated."""
    earlier: Op
    old_graph: dict[int, Op]
    new_graph: dict[int, Op]


def diagnose(context: Context) -> Finding | None:
    tie = find_tie(context, set(graph.evidence(context).freed))
    if tie is None:
        return None
    name = tie_name(context, tie)
    fact = graph.account(tie.trail, tie.maker, f"{name} is part of both graphs", at=tie_line(context, tie))
    best = explain(context, tie, "freed graph", fact)
    if best.location != tie.earlier.site.location:
        is_same_line = graph.lines_of(tie.earlier) == graph.lines_of(context.op)
        best = (
            best.noting("The last backward on the same line freed that graph.")
            if is_same_line
            else best.showing("This backward freed the graph", tie.earlier)
        )
    rows = [graph.root_row(context, tie.tensor)]
    if tie.shared != tie.tensor:
        rows.append(Operand(name, tie.shared.meta, tie.shared.node, odd=True))
    return build_finding(context, "autograd", "backward ran into a graph that was already freed", rows, best)


def find_tie(context: Context, unusable: set[int]) -> Tie | None:
    """``unusable`` are the operations that ``backward`` cannot pass. One must lie behind the tie."""
    ops, roots = context.ops, graph.roots_of(context.op)
    new = gradients.graph_behind(ops, roots)
    for earlier in filter(None, map(ops.get, graph.evidence(context).earlier)):
        if earlier.kwargs["retain_graph"] and graph.evidence(context).overwritten is None:
            continue
        old = gradients.graph_behind(ops, graph.roots_of(earlier))
        if unusable.isdisjoint(old):
            continue
        edges = [(root, None) for root in roots] + [
            (tensor, op) for op in new.values() if op.id not in old for tensor in gradients.value_inputs(op)
        ]
        ties = [
            (tensor, user)
            for tensor, user in edges
            if tensor.op in old and tensor.op in new and old[tensor.op].gradient != "leaf"
        ]
        for tensor, user in sorted(ties, key=lambda edge: edge[0].op, reverse=True):
            if not (unusable & old.keys()).isdisjoint(gradients.graph_behind(ops, [tensor])):
                trail = graph.path_from(context, old[tensor.op], roots[0])
                maker = old[tensor.op]
                return Tie(
                    trail,
                    shared=tensor,
                    maker=maker,
                    user=user,
                    earlier=earlier,
                    old_graph=old,
                    new_graph=new,
                )
    return None


def tie_line(context: Context, tie: Tie) -> Location | None:
    """The line that keeps the tensor: in an attribute, or else in a variable outside the model."""
    stored = (
        line
        for line in graph.lines_of(tie.maker)
        if any(root_name(target) == "self" for target in graph.targets_on(context, line))
    )
    return next(stored, None) or graph.outside_models(context, tie.maker)


def tie_name(context: Context, tie: Tie) -> str:
    targets = graph.targets_on(context, tie_line(context, tie))
    if len(targets) == 1 and isinstance(targets[0].node, ast.Name | ast.Attribute):
        return targets[0].one_line
    if targets[1:] and (tie.maker.name in families.RECURRENT or is_carried(tie)) and tie.shared.output:
        return ", ".join(target.one_line for target in targets[1:])
    written = written_arguments(tie.user).get(tie.shared) if tie.user else ""
    return written or graph.name_for(context, tie.shared)


def is_carried(tie: Tie) -> bool:
    """Whether the line that made the tensor has run again since, on that tensor."""
    lines, after = graph.lines_of(tie.maker), {tie.maker.id}
    for op_id in sorted(tie.new_graph):
        op = tie.new_graph[op_id]
        if op_id > tie.maker.id and any(tensor.op in after for tensor in op.inputs):
            after.add(op_id)
            if op_id > tie.earlier.id and op.name == tie.maker.name and graph.lines_of(op) == lines:
                return True
    return False


def _is_same_call(context: Context, tie: Tie) -> bool:
    return graph.lines_of(tie.earlier) == graph.lines_of(context.op)


def _is_a_sum_of_losses(context: Context, tie: Tie) -> bool:
    is_added = tie.user is not None and families.family(tie.user.name) in ("add", "stack", "cat")
    way = graph.path_from(context, tie.maker, graph.roots_of(tie.earlier)[0]).hops
    is_a_loss = all(families.family(hop.op.name) in _SUMMING for hop in way[:-1])
    return is_added and is_a_loss and tie.shared.shape in ((), (1,)) and _is_same_call(context, tie)


@cause("autograd/loss-accumulated", Level.CERTAIN, "freed graph", "old graph")
def loss_accumulated(context: Context, tie: Tie) -> Candidate | None:
    """The loss is added to that of the last step, whose `backward` has already run.

        for x, y in loader:
            total += criterion(model(x), y)
            total.backward()

    Call `backward` on each step's own loss, or start the sum anew after each call.
    """
    if not _is_a_sum_of_losses(context, tie) or tie.user is None:
        return None
    name = graph.operand_name(context, tie.user, tie.shared)
    text = f"{name} still holds the last step's loss, and this adds to it"
    fix = "start the sum anew after each backward, or call backward on each step's own loss."
    return graph.account(tie.trail, tie.user, text, fix)


@cause("autograd/state-carried", Level.CERTAIN, "freed graph", "old graph")
def state_carried(context: Context, tie: Tie) -> Candidate | None:
    """A recurrent state or a running value goes on to the next step, and takes its graph along.

        for x, y in chunks:
            out, hidden = rnn(x, hidden)
            criterion(out, y).backward()

    Detach it between steps. With `retain_graph=True`, each step would run back through all the earlier ones.
    """
    if not is_carried(tie) or _is_a_sum_of_losses(context, tie):
        return None
    name = tie_name(context, tie)
    text = f"{name} is carried over from the last step, with the graph of that step"
    fix = f"detach {name} before the next step uses it."
    if tie.maker.name in ("lstm", "lstm_cell"):
        fix = f"detach both parts of {name} before the next step uses them."
    found = graph.account(tie.trail, tie.maker, text, fix, tie_line(context, tie))
    assignment = _detaching(context, tie, name)
    writer = writers.detach_after(context.op, found.location, assignment)
    return found.proposing(_ENDS_OLD_GRAPH, writer) if assignment else found


def _detaching(context: Context, tie: Tie, name: str) -> str:
    """The statement for a variable that is known to be a tensor, or an LSTM's pair."""
    parts, tensors = name.strip("()").split(", "), set(context.failure.names.values())
    if set(parts) <= tensors:
        return f"{', '.join(parts)} = {', '.join(f'{part}.detach()' for part in parts)}"
    is_pair = name.isidentifier() and tie.maker.name == "lstm"
    is_pair = is_pair and sum(op.name == "lstm" for op in tie.old_graph.values()) == 1
    return f"{name} = tuple(part.detach() for part in {name})" if is_pair else ""


@cause("autograd/computed-outside-loop", Level.LIKELY, "freed graph", "old graph")
def computed_outside_loop(context: Context, tie: Tie) -> Candidate | None:
    """A tensor with a graph was computed once, and is used in every step.

        features = encoder(images)
        for step in range(100):
            criterion(head(features), labels).backward()

    Detach it if it is a constant. If what made it is meant to learn, compute it anew in each step.
    """
    if not _is_same_call(context, tie):
        return None
    name = tie_name(context, tie)
    text = f"{name} was computed once, with a graph, and is used again after backward"
    fix = f"detach {name} if it is a constant. If what made it is meant to learn, compute it in each step."
    if tie.user is None:
        fix = f"compute {name} anew before each backward."
    found = graph.account(tie.trail, tie.maker, text, fix, tie_line(context, tie))
    if tie.user is None or context.failure.names.get(tie.shared, name) != name or not name.isidentifier():
        return found
    # Weights that no optimizer holds lose nothing by it.
    stepped, behind = _stepped(context, tie), gradients.graph_behind(context.ops, [tie.shared])
    held = {tensor.op for tensor in graph.evidence(context).optimized}
    is_constant = stepped and held and (stepped | held).isdisjoint(behind)
    writer = writers.detach_assigned(found.location)
    if is_constant:
        found = found.fixed_by(f"detach {name}, as no optimizer updates what made it.")
    elif (call := _only_model_call(context, behind.values())) and call != found.location:
        text = f"This ran with gradients on, and {name} still has its graph after backward"
        found = replace(found, text=text, location=call, fix_at=found.location)
        found = found.noting(f"For a constant, running line {call.line} under torch.no_grad() does as well.")
    constant = shown_by(is_constant, f"{name} is a constant")
    return found.proposing(_NOTHING_LEARNS, writer, assumes=[constant])


def _only_model_call(context: Context, behind: Iterable[Op]) -> Location | None:
    """The line from which all the layers of a graph were run."""
    layers = (graph.lines_of(op) for op in behind if op.name in families.LAYERS)
    running = {(line.file, line.function) for line in graph.lines_of(context.op)}
    calls = {
        next((line for line in lines if (line.file, line.function) in running), None) for lines in layers
    }
    return calls.pop() if len(calls) == 1 else None


def _stepped(context: Context, tie: Tie) -> set[int]:
    """The parameters, by their operations, that an optimizer has updated since the earlier ``backward``."""
    since = range(tie.earlier.id, min(context.op.id, tie.earlier.id + gradients.MOST_SEARCHED))
    updates = (op for op in map(context.ops.get, since) if op and op.gradient == "leaf")
    return {tensor.op for op in updates if is_optimizer_step(op) for tensor in op.inputs}


def _use_that_trained_another_model(context: Context, tie: Tie) -> Op | None:
    """Where the old graph took the tensor in, if only the weights after that point were then updated."""
    stepped, behind = _stepped(context, tie), gradients.graph_behind(context.ops, [tie.shared])
    if stepped.isdisjoint(tie.old_graph) or not stepped.isdisjoint(behind) or _is_same_call(context, tie):
        return None
    users = [op for op in tie.old_graph.values() if tie.shared in op.inputs and op.id not in tie.new_graph]
    return min(users, key=lambda op: op.id, default=None)


@cause("autograd/input-not-detached", Level.CERTAIN, "freed graph")
def input_not_detached(context: Context, tie: Tie) -> Candidate | None:
    """One model was trained on another's output, and that `backward` freed the other's graph too.

        critic_loss(critic(fake)).backward()
        critic_optimizer.step()
        generator_loss(critic(fake)).backward()

    Give the first loss `fake.detach()`.
    """
    if (user := _use_that_trained_another_model(context, tie)) is None:
        return None
    name = tie_name(context, tie)
    text = f"This took {name} with its graph, though the step that followed did not update what made {name}"
    fix = f"use {name}.detach()." if name.isidentifier() else f"detach {name}."
    found = graph.account(tie.trail, user, text, fix, graph.outside_models(context, user))
    # The later loss may go through this very result.
    is_apart = not any(
        op.id >= user.id and op.id in tie.new_graph for op in tie.old_graph.values() if op.gradient != "leaf"
    )
    # A name may hold a plain number at first, which has no detach.
    is_always_tensor = all(len(run.inputs) == len(user.inputs) for run in context.same_code(user))
    if not (is_apart and is_always_tensor):
        return found
    return found.proposing(_NOTHING_LEARNS, writers.detach_on_line(found.location, name))


@cause("autograd/trained-input-not-detached", Level.CERTAIN, "freed graph", "old graph")
def trained_input_not_detached(context: Context, tie: Tie) -> Candidate | None:
    """One model has had its step, and its output then goes into another model's loss with its old graph.

        generator_loss(critic(fake)).backward()
        generator_optimizer.step()
        critic_loss(critic(fake)).backward()

    Give the second loss `fake.detach()`.
    """
    stepped, behind = _stepped(context, tie), gradients.graph_behind(context.ops, [tie.shared])
    others = {op.id for op in tie.new_graph.values() if op.gradient == "leaf"} - behind.keys()
    if tie.user is None or _is_same_call(context, tie) or stepped.isdisjoint(behind):
        return None
    if (
        not others
        or not stepped.isdisjoint(others)
        or not context.can_tell(partial(_steps_another, context, tie))
    ):
        return None
    name = tie_name(context, tie)
    text = f"This takes {name} with its graph, though what made {name} has had its step already"
    fix = f"use {name}.detach()." if name.isidentifier() else f"detach {name}."
    found = graph.account(tie.trail, tie.user, text, fix, graph.outside_models(context, tie.user))
    return found.proposing(_NOTHING_LEARNS, writers.detach_on_line(found.location, name))


def _steps_another(context: Context, tie: Tie, program: Program) -> bool:
    """Whether the steps that follow the failing ``backward`` are of other optimizers than those before it."""
    backward, earlier = program.statement(context.location), program.statement(tie.earlier.site.location)
    steps = [call for call in backward.parent.inside(ast.Call) if call.called == "step"]
    before = {
        call.one_line for call in steps if earlier.node.lineno < call.node.lineno < backward.node.lineno
    }
    after = {call.one_line for call in steps if call.node.lineno > backward.node.lineno}
    return bool(before and after) and before.isdisjoint(after)


@cause("autograd/losses-share-graph", Level.POSSIBLE, "freed graph")
def losses_share_graph(context: Context, tie: Tie) -> Candidate | None:
    """Two calls of `backward` or `autograd.grad` go through one forward pass.

        features = trunk(x)
        class_loss(features).backward()
        box_loss(features).backward()

    Add the losses and call `backward` once. Only if both gradients are needed apart, keep the graph.
    """
    name = tie_name(context, tie)
    text = f"This freed the graph behind {name}, which the later call needs too"
    fix = "if both losses train the same weights, add them and call backward once."
    if tie.earlier.name == "autograd.grad":
        fix = "pass create_graph=True if a loss uses this gradient, or else retain_graph=True."
    elif tie.user is None or context.op.name == "autograd.grad":
        fix = f"pass retain_graph=True if both calls are meant, or else compute {name} anew between them."
    return graph.account(tie.trail, tie.earlier, text, fix)
