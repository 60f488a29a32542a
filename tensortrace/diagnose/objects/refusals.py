"""A layer, an optimizer or a library that would not take what a line gave it."""

from __future__ import annotations

import ast
from dataclasses import asdict, dataclass, replace

from tensortrace.diagnose.edits.repairs import rename
from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, doubted
from tensortrace.diagnose.engine.causes import cause, explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.leads.crossed_names import crossings
from tensortrace.diagnose.engine.operand_names import name_of, row
from tensortrace.diagnose.engine.proposals import meant, shown_by
from tensortrace.diagnose.engine.reading import code_of, statement_at
from tensortrace.diagnose.engine.trail import trail_without_history
from tensortrace.diagnose.objects.facts import facts_of, maker_of
from tensortrace.diagnose.objects.optimizers import diagnose_no_parameters
from tensortrace.lineage.evidence import RefusedCall
from tensortrace.lineage.findings import Clue, Finding, Operand, Suspect
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.dtypes import is_whole
from tensortrace.lineage.records import Meta
from tensortrace.support.words import counted
from tensortrace.syntax.files import Change, required
from tensortrace.syntax.program import Program

_SAME_PIXELS = Argued("The picture keeps its rows and its columns, and only its channels move.")
_SAME_ORDER = Argued("It puts the dimensions in the order that NumPy's transpose would.")
_SAME_NUMBER = Argued("The key is the number that the tensor holds.")
_CHANNELS = (1, 3, 4)


@dataclass(frozen=True, kw_only=True)
class Refusal(Side):
    call: RefusedCall


def diagnose_refusal(context: Context) -> Finding | None:
    if (call := context.failure.refused) is None:
        return None
    side = Refusal(trail_without_history(Meta("", "", None)), call=call)
    if call.by == "optimizer":
        return diagnose_no_parameters(context, call)
    if call.by == "forward":
        best = explain(context, side, "forward", Candidate(side.trail, "The call does not suit its forward."))
        takes = ", ".join(call.parameters[1:] if call.parameters[:1] == ("self",) else call.parameters)
        return build_finding(
            context, "shape", f"{call.name} takes ({takes}), and got other arguments", [], best
        )
    if call.by == "operator":
        best = explain(context, side, "operator", Candidate(side.trail, ""))
        rows = [row(context, tensor) for tensor in context.inputs]
        return build_finding(context, "shape", f"{call.name} does not take these arguments", rows, best)
    if call.by == "picture" and call.meta:
        return _unfit_picture(context, side, call.meta)
    if not context.inputs:
        return None
    if call.by == "dict":
        best = explain(context, side, "key", Candidate(side.trail, "Its keys are plain numbers."))
        title = f"{naming.shortened(call.name)} has numbers for keys, and got a tensor"
        return build_finding(context, "dtype", title, [row(context, context.inputs[0], True)], best)
    if call.by == "parameter":
        best = explain(context, side, "parameter", Candidate(side.trail, ""))
        title = f"{call.name} is a parameter, and is assigned a plain tensor"
        return build_finding(context, "autograd", title, [row(context, context.inputs[0], True)], best)
    if call.by == "shape":
        return _missing_size(context, call)
    return facts_of(context, "shape", f"{call.name} refused its arguments")


def diagnose_crossing(context: Context) -> Finding | None:
    """A constructor that gets its arguments in the wrong order may fail in any way, and with no tensor."""
    if not any(line.function.endswith(".__init__") for line in context.op.site.lines):
        return None
    side = Side(trail_without_history(Meta("", "", None)))
    best = explain(context, side, "order", Candidate(side.trail, ""))
    if not best.code and (hint := next(crossings(context, side.trail), None)):
        best = doubted(hint)
    return build_finding(context, "shape", "a constructor failed", [], best) if best.location else None


def _unfit_picture(context: Context, side: Refusal, meta: Meta) -> Finding:
    title = f"{side.call.name} takes (height, width) or (height, width, channels), and got {meta.shape_text}"
    best = explain(
        context, side, "picture", Candidate(side.trail, "The records do not show what its dimensions are.")
    )
    if not best.code and context.inputs:
        return facts_of(context, "shape", title)
    node = context.inputs[0].node if context.inputs else None
    return build_finding(context, "shape", title, [Operand(side.call.given, meta, node)], best)


def _missing_size(context: Context, call: RefusedCall) -> Finding:
    """The index may be wrong, or the tensor may have lost a dimension."""
    tensor = context.inputs[0]
    name, has = name_of(context, tensor), counted(len(tensor.shape), "dimension")
    found = facts_of(context, "shape", f"{name} has {has}, so there is no {call.name}")
    origin = context.trail(tensor, "ndim").origin
    origin = origin if origin and origin.role != "preexisting" else maker_of(context, tensor)
    reasons = {context.location: f"This asks for a dimension that {name} does not have"}
    if origin:
        reasons.setdefault(origin.site.location, f"{naming.maker_name(origin)} left it with {has}")
    suspects = tuple(Suspect(**asdict(line), reason=reason) for line, reason in reasons.items() if line)
    return replace(found, notes=(), suspects=suspects)


@cause("shape/picture-channels-first", Level.LIKELY, "picture")
def picture_channels_first(context: Context, side: Refusal) -> Candidate | None:
    """PyTorch keeps a picture's channels first, and matplotlib wants them last.

        plt.imshow(images[0])

    Move the channels to the end.
    """
    meta = side.call.meta
    shape = (meta.shape or ()) if meta else ()
    if meta is None or len(shape) not in (3, 4) or shape[-3] not in _CHANNELS:
        return None
    move = "transpose" if meta.device == "numpy" else "permute"
    step = ".squeeze(0)" if shape[-3] == 1 else f".{move}(1, 2, 0)"
    step = f"[0]{step}" if len(shape) == 4 else step

    def write(program: Program) -> list[Change]:
        call = program.expression(context.op)
        given = [call.at(each) for each in call.node.args[:1] if call.at(each).one_line == side.call.given]
        return required(given)[0].appended(step)

    batch = f"is a batch of {shape[0]}, and " if len(shape) == 4 else ""
    text = f"{naming.shortened(side.call.given)} {batch}has its channels first, as is PyTorch's way"
    found = Candidate(side.trail, text, None, context.location, f"add {step}.")
    assumes = [shown_by(shape[0] == 1, "the first picture is meant")] if len(shape) == 4 else []
    # Four pictures in grey have the same shape as one with an alpha channel.
    assumes += [meant("it is one picture with 4 channels")] if shape[-3] == 4 else []
    return found.proposing(_SAME_PIXELS, write, assumes=assumes)


@cause("dtype/tensor-as-key", Level.CERTAIN, "key")
def tensor_as_key(context: Context, side: Refusal) -> Candidate | None:
    """A dict finds a tensor by its identity, and not by the number that it holds.

        names[scores.argmax()]

    Look it up with `.item()`.
    """
    key, meta = naming.shortened(side.call.given), context.inputs[0].meta
    text = f"{key} is a tensor, which a dict does not match to the number in it"
    if any(size != 1 for size in meta.shape or ()):
        return Candidate(side.trail, text, None, context.location, "look up each number of its .tolist().")

    def write(program: Program) -> list[Change]:
        lookup = program.expression(context.op)
        required(isinstance(lookup.node, ast.Subscript))
        return lookup.at(lookup.node.slice).appended(".item()")

    found = Candidate(side.trail, text, None, context.location, "add .item().")
    return found.proposing(
        _SAME_NUMBER, write, assumes=[shown_by(is_whole(meta.dtype), "it is a whole number")]
    )


@cause("autograd/parameter-replaced", Level.CERTAIN, "parameter")
def parameter_replaced(context: Context, side: Refusal) -> Candidate | None:
    """A module's parameter is assigned a tensor that is no parameter.

        self.embedding.weight = torch.tensor(vectors)

    Copy new values into it under `no_grad`. Keep a result that is computed from it under another name.
    """
    made = context.ops.get(context.inputs[0].op)
    if made and made.name in families.MOVES | families.CASTS and context.is_weight(made.inputs[0]):
        text, fix = (
            "A converted copy of a parameter is no parameter",
            "convert the whole module with .to(...).",
        )
    elif made and made.gradient and made.gradient != "leaf":
        text = "This is computed from a parameter, and is none itself"
        fix = "keep the result under another name. To change the parameter, do so in place under no_grad."
    else:
        text = "Only an nn.Parameter can take a parameter's place"
        fix = f"copy the values into {side.call.name} with .copy_(...), under torch.no_grad()."
    return Candidate(side.trail, text, None, context.location, fix)


@cause("shape/self-missing", Level.CERTAIN, "forward")
def self_missing(context: Context, side: Refusal) -> Candidate | None:
    """A `forward` uses `self`, and has no parameter for it.

        def forward(x):
            return self.fc(x)

    Make `self` its first parameter.
    """
    forward = statement_at(context, side.call.defined)
    if forward is None or "self" in side.call.parameters or "self" not in forward.names_read:
        return None
    return Candidate(
        side.trail, "forward has no parameter for self", None, side.call.defined, "put self first."
    )


@cause("shape/layer-takes-other-arguments", Level.LIKELY, "forward")
def layer_takes_other_arguments(context: Context, side: Refusal) -> Candidate | None:
    """A library's layer is called with more or fewer arguments than it takes.

        self.fc(features, extra)

    Give it the arguments that it takes.
    """
    if side.call.defined:
        return None
    text = f"This call does not suit {side.call.name}.forward({', '.join(side.call.parameters[1:])})"
    return Candidate(side.trail, text, None, context.location)


@cause("shape/call-and-forward-differ", Level.POSSIBLE, "forward")
def call_and_forward_differ(context: Context, side: Refusal) -> Candidate | None:
    """A model is called with other arguments than its `forward` takes. Either may be the slip.

        def forward(self, ids): ...
        model(ids, mask)

    Make the two agree.
    """
    forward = statement_at(context, side.call.defined)
    if forward is None or not isinstance(forward.node, ast.FunctionDef):
        return None
    clue = Clue(f"{side.call.name}.forward is defined here", side.call.defined)
    fix = "pass what forward takes, if forward is as it should be."
    return Candidate(side.trail, "This call does not suit it", None, context.location, fix, clues=(clue,))


@cause("shape/no-such-form", Level.CERTAIN, "operator")
def no_such_form(context: Context, side: Refusal) -> Candidate | None:
    """An operator is written with arguments that none of its forms takes, often as NumPy's would be.

        picture.transpose(1, 2, 0)

    Use the form that PyTorch has: `permute` for a whole order of dimensions.
    """
    found = Candidate(side.trail, f"No form of {side.call.name} fits this call", None, context.location)
    code = code_of(context, context.op)
    given = [ast.unparse(each) for each in code.node.args] if code else []
    if side.call.name == "transpose" and context.inputs and len(given) > 2:
        found = found.fixed_by("use permute. A tensor's transpose swaps just two dimensions.")
        is_order = sorted(given) == [str(number) for number in range(len(context.inputs[0].shape))]
        return found.proposing(_SAME_ORDER, rename(context.op, "permute")) if is_order else found
    if side.call.name in ("cat", "stack") and len(given) > 1:
        return found.fixed_by("pass the tensors as one list.")
    words = {each.arg for each in code.node.keywords} if code else set()
    if words == {"keepdim"} and not any(each.lstrip("-").isdigit() for each in given):
        return found.fixed_by("pass the dim that keepdim is to keep.")
    if side.call.name == "tensor" and len(given) > 1:
        return found.fixed_by(
            "put them in one list if they are its values, or else use torch.zeros for sizes."
        )
    return found
