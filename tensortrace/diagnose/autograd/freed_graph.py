"""A second ``backward`` through one graph: the call that freed it, and the tensor that ties the two."""

from __future__ import annotations

from collections.abc import Iterable

from tensortrace.diagnose.autograd import (
    graph,
    shared_pass,  # noqa: F401  It registers its causes.
    writers,
)
from tensortrace.diagnose.autograd.ties import (
    NOTHING_LEARNS,
    Tie,
    find_tie,
    is_carried,
    is_repeated_step,
    is_same_call,
    stepped_since,
    tie_line,
    tie_name,
)
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.candidates import Candidate, Level, doubted
from tensortrace.diagnose.engine.causes import cause, explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.proposals import shown_by
from tensortrace.lineage import gradients
from tensortrace.lineage.findings import Finding, Operand
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import Location, Op

_SUMMING = families.names("add stack cat sum mean div mul neg")
_ENDS_OLD_GRAPH = Argued("The state keeps its values, and loses only a graph that backward has freed.")


def diagnose(context: Context) -> Finding | None:
    tie = find_tie(context, set(graph.evidence(context).freed))
    if tie is None:
        return None
    name = tie_name(context, tie)
    fact = graph.account(tie.trail, tie.maker, f"{name} is part of both graphs", at=tie_line(context, tie))
    best = explain(context, tie, "freed graph", fact)
    if best.location != tie.earlier.site.location:
        is_same_line = tie.earlier.site.lines == context.op.site.lines
        best = (
            best.noting("The last backward on the same line freed that graph.")
            if is_same_line
            else best.showing("This backward freed the graph", tie.earlier)
        )
    rows = [graph.root_row(context, tie.tensor)]
    if tie.shared != tie.tensor:
        rows.append(Operand(name, tie.shared.meta, tie.shared.node, odd=True))
    return build_finding(context, "autograd", "backward ran into a graph that was already freed", rows, best)


def _is_a_sum_of_losses(context: Context, tie: Tie) -> bool:
    is_added = tie.user is not None and families.family(tie.user.name) in ("add", "stack", "cat")
    way = graph.path_from(context, tie.maker, graph.roots_of(tie.earlier)[0]).hops
    is_a_loss = all(families.family(hop.op.name) in _SUMMING for hop in way[:-1])
    return is_added and is_a_loss and tie.shared.shape in ((), (1,)) and is_same_call(context, tie)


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
    if families.is_in_place(tie.maker.name) and name == context.failure.names.get(tie.tensor):
        # No variable hands it on: the write itself gave a graph to a tensor that outlives the step.
        written = graph.operand_name(context, tie.maker, tie.maker.inputs[0])
        text = f"This changes {written} in place, so it takes this step's graph into the next"
        return graph.account(
            tie.trail, tie.maker, text, f"compute a new tensor, if {written} is to stay as it is."
        )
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
    if not is_repeated_step(context, tie):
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
    stepped, behind = stepped_since(context, tie), gradients.graph_behind(context.ops, [tie.shared])
    held = {tensor.op for tensor in graph.evidence(context).optimized}
    is_constant = stepped and held and (stepped | held).isdisjoint(behind)
    writer = writers.detach_assigned(found.location)
    constant = shown_by(is_constant, f"{name} is a constant")
    if is_constant:
        found = found.fixed_by(f"detach {name}, as no optimizer updates what made it.")
    found = found.proposing(NOTHING_LEARNS, writer, assumes=[constant], reading=constant.words)
    call = None if is_constant else _only_model_call(context, behind.values())
    if call is None or call == found.location:
        return found
    # The model's call may lack a no_grad, and the other line a detach.
    text = f"This ran with gradients on, and {name} still has its graph after backward"
    fix = f"run it under torch.no_grad() if {name} is a constant, or else compute {name} in each step."
    layer = next(op for op in behind.values() if op.name in families.LAYERS)
    return doubted(
        graph.account(tie.trail, tie.maker, text, fix, graph.switched_on(context, layer) or call), found
    )


def _only_model_call(context: Context, behind: Iterable[Op]) -> Location | None:
    """The line from which all the layers of a graph were run."""
    layers = (op.site.lines for op in behind if op.name in families.LAYERS)
    running = {(line.file, line.function) for line in context.op.site.lines}
    calls = {
        next((line for line in lines if (line.file, line.function) in running), None) for lines in layers
    }
    return calls.pop() if len(calls) == 1 else None
