"""The causes of a NaN or inf that has reached a loss or a printed result."""

from __future__ import annotations

import ast
from dataclasses import replace

from tensortrace.diagnose.edits.repairs import Writer
from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.candidates import Candidate, Level, candidate_at
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.proposals import meant
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.diagnose.silent.observed import Observed, listed, maker_of
from tensortrace.lineage.findings import Clue
from tensortrace.lineage.observations import What
from tensortrace.lineage.operators import domains, families
from tensortrace.lineage.operators.signatures import LEGACY_CONSTRUCTOR
from tensortrace.lineage.records import Op, Version
from tensortrace.lineage.written import tensor_name, written_arguments
from tensortrace.syntax.files import Change, required
from tensortrace.syntax.program import Program

_MOST_HOPS = 12
_MOST_BEHIND = 300
TO_BE_SURE = "To be sure, run it again with --check-nonfinite, which reads every result."
_SPREADS = families.names("std var norm linalg_norm linalg_vector_norm")
_NO_RESULT = {
    "sqrt": ("a negative number", "if it is below 0 by rounding alone, clamp it at a small positive number."),
    "pow": ("a negative number, with a fractional exponent", "keep the base at 0 or above."),
    **dict.fromkeys(("rsqrt", "acosh"), ("a number below its range", "add a small epsilon to its input.")),
    **dict.fromkeys(
        ("acos", "asin", "atanh"),
        ("a number outside -1 to 1", "clamp its input to just inside -1 and 1, if it is a cosine or a tanh."),
    ),
}
_TINY_DIVISOR = Argued("The epsilon is far below any divisor that is not 0.")
_ONE_DIAGONAL = Argued("The mask stays a triangle, and leaves each position at least itself to see.")
_TINY_ROOT = Argued("Only roots below 1e-6 change.")


def suspects(context: Context, side: Observed, *whats: What) -> list[Op]:
    """One operation for each expression, oldest first."""
    ops = filter(None, (maker_of(context, each) for what in whats for each in side.every(what)))
    by_line = {(op.site.location, op.site.library, op.name): op for op in ops}
    return sorted(by_line.values(), key=lambda op: op.id)


def word(kind: str) -> str:
    return "NaN" if kind == "nan" else "inf"


def oldest_word(side: Observed) -> str:
    return word(side.every(What.HOLDS)[-1].text)


def _operand(context: Context, op: Op, tensor: Version) -> str:
    written = written_arguments(op).get(tensor)
    return written or tensor_name(tensor, context.ops.get(tensor.op)) or "its input"


def _made_by(context: Context, side: Observed, names: frozenset[str]) -> Op | None:
    op = maker_of(context, side.first(What.MADE))
    return op if op and families.family(op.name) in names else None


def _position(side: Observed) -> str:
    where = side.first(What.FIRST_AT)
    if where is None:
        return ""
    count, index = where.count, list(where.index)
    columns = side.first(What.WHOLE_COLUMNS) or side.first(What.COLUMNS)
    numbers = listed([str(number) for number in columns.index]) if columns else ""
    named = f"{'columns' if columns.index[1:] else 'column'} {numbers}" if columns else ""
    if side.first(What.WHOLE_COLUMNS):
        return f": all of {named}"
    place = f"row {index[0]}, column {index[1]}" if len(index) == 2 else str(index)
    if count == 1:
        return f": at {place}"
    return f": {count:,} values{f' in {named}' if named else ''}, the first at {place}"


@cause("nonfinite/in-the-input", Level.CERTAIN, "nonfinite origin")
def in_the_input(context: Context, side: Observed) -> Candidate | None:
    """The data held NaN or inf when it became a tensor.

        features = torch.tensor(table.to_numpy())  # one cell of the table is missing

    Fill in or drop those values before training.
    """
    data = side.first(What.DATA)
    op = maker_of(context, data)
    if not (data and data.tensor and op) or _fills_in_nothing(op):
        return None
    name = written_arguments(op).get(op.inputs[0]) if op.name == "setitem" else ""
    name = name or tensor_name(data.tensor, op) or "The data"
    when = "when it was first seen" if op.role == "preexisting" else "when it became a tensor"
    when = "after this line" if op.inputs and op.role == "operator" else when
    text = f"{name} held {oldest_word(side)} {when}{_position(side)}"
    found = candidate_at(side.trail, op, text, "fill in or drop those values first.")
    if op.batch and (column := op.batch.column(op.key)) and column.site and column.site.location:
        found = found.placed_at(column.site.location)
    note = "A constant column turns NaN when it is divided by its deviation."
    return found.noting(note) if side.first(What.WHOLE_COLUMNS) else found


def _fills_in_nothing(op: Op) -> bool:
    """Such as ``torch.empty(3)`` or ``torch.Tensor(3, 4)``."""
    if op.name.startswith(("empty", "new_empty")):
        return True
    is_legacy = LEGACY_CONSTRUCTOR.fullmatch(op.name)
    return bool(is_legacy and op.args) and all(type(size) is int for size in op.args)


@cause("nonfinite/never-initialised", Level.LIKELY, "nonfinite origin")
def never_initialised(context: Context, side: Observed) -> Candidate | None:
    """A tensor was allocated and never filled, so it held whatever was in that memory.

        self.weight = nn.Parameter(torch.empty(8, 4))

    Initialise it, as with `nn.init.xavier_uniform_`.
    """
    for op in suspects(context, side, What.DATA, What.SUSPECT):
        if _fills_in_nothing(op):
            text = f"{op.name} fills in no values, and nothing wrote any before they were used"
            return candidate_at(side.trail, op, text, "initialise it, as with nn.init.xavier_uniform_.")
    return None


@cause("nonfinite/log-of-zero", Level.LIKELY, "nonfinite origin")
def log_of_zero(context: Context, side: Observed) -> Candidate | None:
    """A logarithm got 0, as from a sigmoid or a softmax that has saturated, or a negative number.

        loss = -torch.log(torch.sigmoid(scores)).mean()

    Work from the scores, with `logsigmoid` or `log_softmax`.
    """
    op = _made_by(context, side, domains.LOGARITHMS)
    if op is None or not op.inputs:
        return None
    name = _operand(context, op, op.inputs[-1])
    if oldest_word(side) == "NaN":
        text = f"{op.name} got a negative number in {name}, and returned NaN"
        return candidate_at(side.trail, op, text, "make sure that its input is a probability, not a score.")
    nearby = context.history.ancestors([op.inputs[-1].op], _MOST_HOPS).values()
    squash = next((each for each in nearby if each.name in ("sigmoid", "softmax")), None)
    fix = "work from the scores, with F.log_softmax." if squash else "keep its input above 0, as with clamp."
    if squash and squash.name == "sigmoid":
        fix = "work from the scores: log(p) is F.logsigmoid(scores), and log(1 - p) is F.logsigmoid(-scores)."
    found = candidate_at(side.trail, op, f"{op.name} got 0 in {name}, and returned -inf", fix)
    return found.showing(f"This {squash.name} can round to exactly 0 or 1", squash) if squash else found


@cause("nonfinite/divided-by-zero", Level.LIKELY, "nonfinite origin")
def divided_by_zero(context: Context, side: Observed) -> Candidate | None:
    """A divisor held 0, as the deviation of a constant column or the norm of a zero vector does.

        scaled = (batch - batch.mean(0)) / batch.std(0)

    Add a small epsilon to the divisor.
    """
    op, zero = _made_by(context, side, domains.DIVISIONS), side.first(What.ZERO)
    if not (op and zero and zero.tensor):
        return None
    source = maker_of(context, zero)
    where = f" at {list(zero.index)}" if zero.index else ""
    text = f"The divisor, {_operand(context, op, zero.tensor)}, is zero{where}"
    found = candidate_at(side.trail, op, text, "keep the divisor above 0, or leave those entries out.")
    if source is None or families.family(source.name) not in _SPREADS:
        return found
    found = found.fixed_by("add a small epsilon to the divisor.")
    of = "values that do not vary" if source.name in ("std", "var") else "a vector of zeros"
    found = found.showing(f"It is the {source.name} of {of}", source)
    if oldest_word(side) != "NaN" or zero.tensor.meta.dtype == "float16" or op.site.via:
        return found
    return found.proposing(_TINY_DIVISOR, _epsilon_added(op), assumes=[meant("0 / 0 is to give 0")])


def _epsilon_added(op: Op) -> Writer:
    def write(program: Program) -> list[Change]:
        code = program.expression(op)
        divisor = getattr(code.node, "right", None) or (code.node.value if hasattr(code.node, "op") else None)
        return code.at(required(divisor)).wrapped("(", " + 1e-8)")

    return write


@cause("nonfinite/row-fully-masked", Level.LIKELY, "nonfinite origin")
def row_fully_masked(context: Context, side: Observed) -> Candidate | None:
    """A mask set a whole row of scores to `-inf`, and the softmax of such a row is NaN.

        scores.masked_fill(torch.ones(4, 4).tril().bool(), float("-inf")).softmax(-1)

    Leave at least one entry of each row unmasked. `masked_fill` hides where the mask is True.
    """
    op = maker_of(context, side.first(What.MADE))
    if op is None or not domains.is_softmax(op) or not side.first(What.MASK):
        return None
    nearby = context.history.ancestors([op.inputs[0].op], _MOST_HOPS).values()
    fill = next((each for each in nearby if families.family(each.name) in domains.FILLS), None)
    text = f"{op.name} got a row that is -inf throughout, and returned NaN"
    found = candidate_at(side.trail, op, text, "leave at least one entry of each row unmasked.")
    found = found.showing("The -inf was put in here", fill)
    if fill is None or families.family(fill.name) != "masked_fill" or fill.site.via:
        return found
    triangle = context.ops.get(fill.inputs[1].op)
    while triangle and families.family(triangle.name) in families.CASTS | {"unsqueeze"}:
        triangle = context.ops.get(triangle.inputs[0].op)
    if triangle is None or triangle.argument(1, "diagonal", 0) != 0:
        return found
    if triangle.name == "triu":
        found = found.fixed_by("pass diagonal=1, so that each position sees itself.", triangle.site.location)
        looks_back = meant("each position is to see the earlier ones")
        return found.proposing(_ONE_DIAGONAL, _diagonal_shifted(triangle, 1), assumes=[looks_back])
    if triangle.name != "tril":
        return found
    # As written it hides the past, so inverting it changes the direction.
    earlier, later = "each position is to see the earlier ones", "it is to see the later ones"
    found = found.fixed_by("invert the mask. masked_fill hides where it is True.", fill.site.location)
    found = found.proposing(_ONE_DIAGONAL, _mask_inverted(fill), reading=earlier)
    return found.proposing(_ONE_DIAGONAL, _diagonal_shifted(triangle, -1), reading=later)


def _diagonal_shifted(triangle: Op, shift: int) -> Writer:
    """A variable, such as the length of a cache, was 0 in this call and need not be in the next."""

    def write(program: Program) -> list[Change]:
        call, position = program.expression(triangle), 0 if triangle.site.method else 1
        given = call.argument(position, "diagonal")
        if given and not isinstance(given.node, ast.Constant):
            return [given.replaced(f"{given.receiver} {'+' if shift > 0 else '-'} {abs(shift)}")]
        return [call.with_keyword("diagonal", str(shift), position)]

    return write


def _mask_inverted(fill: Op) -> Writer:
    def write(program: Program) -> list[Change]:
        mask = required(program.expression(fill).argument(0 if fill.site.method else 1, "mask"))
        return [mask.replaced(f"~{mask.receiver}")]

    return write


@cause("nonfinite/no-real-result", Level.LIKELY, "nonfinite origin")
def no_real_result(context: Context, side: Observed) -> Candidate | None:
    """A root, a power or an inverse cosine got a number for which it has no result.

        angle = torch.acos(cosine)  # rounding made it 1.0000001

    Keep the input within the function's range.
    """
    op = _made_by(context, side, frozenset(_NO_RESULT))
    if op is None or (op.name == "pow" and oldest_word(side) != "NaN"):
        return None
    given, fix = _NO_RESULT[families.family(op.name)]
    text = f"{op.name} got {given} in {_operand(context, op, op.inputs[0])}, and returned {oldest_word(side)}"
    return candidate_at(side.trail, op, text, fix)


@cause("nonfinite/too-few-values", Level.LIKELY, "nonfinite origin")
def too_few_values(context: Context, side: Observed) -> Candidate | None:
    """A deviation was taken of one value, or a mean loss of no target that counts.

        advantage = (returns - returns.mean()) / returns.std()  # an episode of one step

    Handle that case by itself.
    """
    op = _made_by(context, side, families.CLASS_LOSSES | {"std", "var"})
    if op is None or oldest_word(side) != "NaN" or side.first(What.MASK):
        return None
    if op.name in families.CLASS_LOSSES:
        text = f"{op.name} returned NaN for finite scores, as it does when every target is the ignored one"
        return candidate_at(side.trail, op, text, "skip a batch with no target that counts.")
    text = f"{op.name} of a single value is NaN, and its input is {op.inputs[0].meta.shape_text}"
    return candidate_at(side.trail, op, text, "skip this step where there is only one value.")


@cause("nonfinite/overflow", Level.LIKELY, "nonfinite origin")
def overflow(context: Context, side: Observed) -> Candidate | None:
    """A result is larger than its dtype can hold. For float16 that is 65,504.

        weights = scores.exp() / scores.exp().sum()

    Use `log_softmax` or `logsumexp` in place of an `exp`, or compute that part in float32.
    """
    op = maker_of(context, side.first(What.MADE))
    if op is None or oldest_word(side) != "inf" or not op.outputs:
        return None
    if side.first(What.ZERO):
        return None
    dtype = op.outputs[0].meta.dtype
    text = f"{naming.place_name(op)} overflowed {dtype}: it returned inf for finite inputs"
    if families.family(op.name) == "exp":
        fix = "if this is part of a softmax, use log_softmax or logsumexp in its place."
    elif dtype == "float16" and families.family(op.name) not in domains.FILLS:
        fix = "compute this in float32 or bfloat16, if the values are meant to be so large."
    else:
        return None
    return candidate_at(side.trail, op, text, fix)


@cause("nonfinite/only-candidate", Level.LIKELY, "nonfinite origin")
def only_candidate(context: Context, side: Observed) -> Candidate | None:
    """The values are gone, and short of an overflow only one line on the way can make NaN or inf.

        loss = (torch.rand(8) - 0.5).log().mean()

    Confirm it with `check_nonfinite`.
    """
    ops = suspects(context, side, What.SUSPECT)
    if len({op.site.location for op in ops}) != 1 or any(op.role in ("preexisting", "opaque") for op in ops):
        return None
    what = " or ".join(
        dict.fromkeys(naming.place_name(op) if domains.values_read_by(op) else "this data" for op in ops)
    )
    text = f"It most likely began in {what}: short of an overflow, no other step on the way can make one"
    return candidate_at(side.trail, ops[0], text).noting(TO_BE_SURE)


@cause("nonfinite/diverged", Level.CERTAIN, "nonfinite origin")
def diverged(context: Context, side: Observed) -> Candidate | None:
    """The loss grew step by step until it overflowed.

        optimizer = torch.optim.SGD(model.parameters(), lr=10)

    Lower the learning rate, or scale the inputs down.
    """
    losses, rate = side.text(What.GREW), side.text(What.LEARNING_RATE)
    if not losses or side.first(What.DATA):
        return None
    text = f"The loss grew at every step before that: {losses}. "
    text += f"{side.text(What.OPTIMIZER)}'s learning rate is {rate}" if rate else "The steps are too large"
    behind = context.history.ancestors([side.tensor.op], _MOST_BEHIND).values()
    updates = (op for op in behind if op.name in ("sub_", "add_", "set_data") and op.gradient == "leaf")
    by_hand = next((op.site.location for op in updates if not op.site.via), None)
    found = side.at(
        by_hand or side.location(What.OPTIMIZER), text, "lower the learning rate, or scale the inputs down."
    )
    return replace(found, trail=Trail(side.trail.start, (), True))


@cause("nonfinite/infinite-gradient", Level.LIKELY, "nonfinite origin")
def infinite_gradient(context: Context, side: Observed) -> Candidate | None:
    """The loss is finite and its gradient is not: a root has no derivative at 0, nor has `acos` at 1.

        distances = (points[:, None] - points[None]).pow(2).sum(-1).sqrt()

    Keep the input away from that point, with `clamp`.
    """
    proved = suspects(context, side, What.STEEP)
    ops = proved or suspects(context, side, What.MAY_BE_STEEP)
    if not ops or (not proved and (len(ops) > 1 or side.first(What.UNUSED) or _is_half_adam(side))):
        return None
    op, is_root = ops[0], families.family(ops[0].name) in ("sqrt", "pow")
    point = "0" if is_root or op.name == "atan2" else "1 or -1"
    text = (
        f"{op.name} got {point}, where its gradient is not finite"
        if proved
        else f"Most likely {op.name} got {point}, where its gradient is not finite"
    )
    found = Candidate(side.trail, text, op, op.site.location, f"clamp its input, to keep it from {point}.")
    found = replace(found, trail=Trail(side.trail.start, (), True))
    if proved and op.name == "sqrt" and not op.site.via and op.outputs[0].meta.dtype != "float16":
        clamps = (_clamped(each) for each in ops if each.name == "sqrt")
        return found.proposing(_TINY_ROOT, *clamps, assumes=[meant("the gradient at 0 is to be 0")])
    return found if proved else found.noting(TO_BE_SURE)


def _clamped(op: Op) -> Writer:
    def write(program: Program) -> list[Change]:
        call = program.expression(op)
        given = call.at(call.node.func.value) if op.site.method else required(call.argument(0))
        return given.appended(".clamp(min=1e-12)")

    return write


@cause("nonfinite/hidden-from-the-loss", Level.LIKELY, "nonfinite origin")
def hidden_from_the_loss(context: Context, side: Observed) -> Candidate | None:
    """NaN or inf was computed and then masked out. Backward still multiplies by it.

        torch.where(x > 0, x.log(), 0.0)

    Mask the input of that operation, and not only its result.
    """
    hidden = side.every(What.UNUSED)
    op = maker_of(context, min(hidden, key=lambda each: each.tensor or ()) if hidden else None)
    if op is None or side.first(What.STEEP):
        return None
    text = (
        f"{naming.place_name(op)} returned NaN or inf. The loss leaves those entries out, "
        "but backward passes through them, and their gradient is NaN"
    )
    fix = "replace or leave out those entries before this step, and not after it."
    return Candidate(Trail(side.trail.start, (), True), text, op, op.site.location, fix)


def _is_half_adam(side: Observed) -> bool:
    weight = side.first(What.WEIGHT)
    is_half = weight is not None and weight.tensor is not None and weight.tensor.meta.dtype == "float16"
    return is_half and side.first(What.EPS_BELOW_FLOAT16) is not None


@cause("nonfinite/eps-rounds-to-zero", Level.LIKELY, "nonfinite origin")
def eps_rounds_to_zero(context: Context, side: Observed) -> Candidate | None:
    """Adam and its kin divide by `eps` where a gradient is small, and `1e-8` is 0 in float16.

        optimizer = torch.optim.Adam(model.half().parameters())

    Keep the weights in float32 and use autocast, or use bfloat16.
    """
    weight = side.first(What.WEIGHT)
    if not (weight and weight.tensor and _is_half_adam(side)):
        return None
    name = side.text(What.OPTIMIZER)
    text = f"The weights are float16, in which {name}'s eps of {side.text(What.EPS_BELOW_FLOAT16)} is 0"
    trail = context.trail(weight.tensor, "dtype")
    line = (trail.origin.site.location if trail.origin else None) or side.location(What.OPTIMIZER)
    fix = "keep the weights in float32 and use autocast, or use bfloat16."
    found = Candidate(Trail(side.trail.start, (), True), text, trail.origin, line, fix)
    clue = Clue(f"{name} then divides by 0 wherever a gradient is small", side.location(What.OPTIMIZER))
    return replace(found, clues=(clue,))
