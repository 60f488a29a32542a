"""The changes to the source that put a tensor on a device."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from contextlib import suppress

from tensortrace.diagnose.device.module_edits import is_in_plain_class
from tensortrace.diagnose.device.names import device_at, device_for, move_at
from tensortrace.diagnose.device.places import entries_to_move, line_of_moves
from tensortrace.diagnose.device.readers import Need, need_of
from tensortrace.diagnose.edits.repairs import Writer
from tensortrace.diagnose.engine.advice import operand_code
from tensortrace.diagnose.engine.arguments import argument_given
from tensortrace.diagnose.engine.candidates import Side
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.operand_names import code_for, receiver
from tensortrace.lineage import gradients
from tensortrace.lineage.records import Op, Version
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change, NoEdit, required
from tensortrace.syntax.program import Program

_OWN_NAMES = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.IfExp, ast.NamedExpr)
"""Within these, a name may be their own, or may not be read at all."""


def given_device(context: Context, side: Side, op: Op, parameter: str) -> Writer:
    """``device=...`` on the call that made the tensor."""

    def write(program: Program) -> list[Change]:
        codes = program.expressions(op)
        if parameter == "device" and _is_given_a_device_in_vain(program, codes[0], op):
            return [code.with_keyword(parameter, "device") for code in codes]
        _require_one_destination(program, context, side, codes[0], op)
        device = device_for(program, context, side, codes[0], op)
        return [
            code.with_keyword(parameter, device, 1 if parameter == "map_location" else None) for code in codes
        ]

    return write


def _is_given_a_device_in_vain(program: Program, code: Code, op: Op) -> bool:
    """Whether the function's caller passes it a ``device``, which it never reads."""
    with suppress(NoEdit):
        binding, *others = required(program.bindings(code, "device"))
        required(not others and isinstance(binding.node, ast.arg) and binding.scope == code.scope)
        given = argument_given(program, binding, op.site, required(op.site.callers)[0])
        return not program.readers(binding) and not isinstance(given.node, ast.Constant)
    return False


def redirected(context: Context, side: Side, move: Op) -> Writer:
    """``.to(device)`` in place of a move to the wrong one."""

    def write(program: Program) -> list[Change]:
        code = program.expression(move)
        required(code.called in ("cuda", "to") and len(code.node.args) + len(code.node.keywords) < 2)
        device = device_for(program, context, side, code, move)
        return [code.replaced(f"{code.at(code.node.func.value).receiver}.to({device})")]

    return write


def _require_one_destination(program: Program, context: Context, side: Side, code: Code, op: Op) -> None:
    """What a module's constructor makes has to follow it, and what NumPy reads has to stay."""
    required(not side.trail.hops[-1].op.batch and not any(hop.op.batch for hop in side.trail.hops))
    required(getattr(code.scope.node, "name", "") != "__init__" or is_in_plain_class(program, code.location))
    required("generator" not in op.kwargs)
    required(
        all(each.site.callers[:1] == op.site.callers[:1] for each in context.same_code(op)) or op.site.sizes
    )
    made = {hop.trait.tensor for hop in side.trail.hops}
    partners = (tensor for hop in side.trail.hops for tensor in _partners(hop.op) if tensor not in made)
    required(not any(tensor.shape and tensor.meta.device != side.wanted for tensor in partners))
    target = code.statement.node.targets[0] if isinstance(code.statement.node, ast.Assign) else None
    reads = program.readers(code.at(target)) if isinstance(target, ast.Name | ast.Attribute) else []
    required(all(need_of(program, read) is not Need.HOST for read in reads))
    if not isinstance(code.scope.node, ast.FunctionDef) and not program.has_one_reader(code):
        # With several readers it may be a whole dataset, unless it is there to collect the device's results.
        writes = (hop.op for hop in side.trail.hops if hop.op.name == "setitem")
        required(any(tensor.meta.device == side.wanted for write in writes for tensor in write.inputs[1:]))


def _partners(op: Op) -> list[Version]:
    """A subscript on the CPU suits a tensor on any device."""
    return op.inputs[:1] if op.name == "getitem" else op.inputs


def moved_at_use(context: Context, side: Side) -> Writer:
    def write(program: Program) -> list[Change]:
        required(not context.is_written_to(side.tensor))
        call = program.expression(context.op)
        move = _move_beside(program, context, side, call)
        try:
            codes = operand_code(program, context, side.tensor)
        except NoEdit:
            return _moved_mapping(context, side, call, move)
        with suppress(NoEdit):
            required(not gradients.gradient_of(context.ops, side.tensor))
            return [_moved_for_all(program, codes, move)]
        return [change for code in codes for change in code.appended(move)]

    return write


def _moved_for_all(program: Program, codes: list[Code], move: str) -> Change:
    """A line of its own, if code that has yet to run computes with the same local variable."""
    reads = list(map(_without_columns, codes))
    read, statement = reads[0], reads[0].statement
    required(isinstance(read.node, ast.Name) and not hasattr(statement.node, "body"))
    required(not any(isinstance(each.node, _OWN_NAMES) for each in read.outward_in_scope()))
    definitions = required(program.definitions(read))
    required(all(each.scope == read.scope == statement.scope for each in definitions))
    # With several, as after ``if use_cuda: x = x.cuda()``, only what they all reach is sure to get the move.
    shared = set.intersection(*(set(program.readers(each)) for each in definitions))
    needs = {each: need_of(program, each) for each in shared if each not in reads}
    needing = [each for each, need in needs.items() if need is Need.DEVICE]
    required(needing and Need.HOST not in needs.values() and not any(map(_is_written_to, needs)))
    required(all(each.node.lineno >= statement.node.lineno for each in needing))
    return statement.preceded_by(line_of_moves([read.text], move))


def _without_columns(code: Code) -> Code:
    """``x`` for ``x[:, 0]``. Some rows may be a batch of a whole dataset, which is to stay where it is."""
    match code.node:
        case ast.Subscript(whole, ast.Tuple([ast.Slice(None, None, None), *_])):
            return code.at(whole)
    return code


def _is_written_to(read: Code) -> bool:
    """A write into the moved copy would not reach the tensor's other holders."""
    around = [each.node for each in read.outward() if isinstance(each.node, ast.expr | ast.keyword)]
    return any(
        isinstance(getattr(node, "ctx", None), ast.Store)
        or getattr(node, "attr", "").endswith("_")
        or getattr(node, "arg", "") == "out"
        for node in around
    )


def _move_beside(program: Program, context: Context, side: Side, call: Code) -> str:
    other = required(side.other).tensor
    if _is_dotted(name := code_for(context, other)) and context.failure.names.get(other) == name:
        return f".to({receiver(name)}.device)"
    with suppress(NoEdit):
        return f".to({device_for(program, context, side, call, context.op)})"
    slot = context.slot(other)
    if slot and slot.kind == "parameter" and context.op.site.via and _is_dotted(_callee(call)):
        # A loop's next layer may have no weights.
        required(not any(map(_takes_turns, _made_by(program, call))))
        return f".to(next({_callee(call)}.parameters()).device)"
    return move_at(program, context, side.wanted, call, context.op)


def _takes_turns(variable: Code) -> bool:
    return isinstance(variable.statement.node, ast.For) or isinstance(variable.scope.node, ast.Lambda)


def _made_by(program: Program, call: Code) -> Sequence[Code]:
    """Where the variable that is called was assigned."""
    return program.definitions(call.at(call.node.func)) or () if isinstance(call.node.func, ast.Name) else ()


def _is_dotted(name: str) -> bool:
    return all(part.isidentifier() for part in name.split("."))


def _callee(call: Code) -> str:
    return call.at(call.node.func).text if call.called else ""


def moved_where_made(context: Context, side: Side, op: Op) -> Writer:
    """For a tensor that a library's function gave, and that the failing line has only inside a container."""

    def write(program: Program) -> list[Change]:
        code = program.expression(op)
        _require_one_destination(program, context, side, code, op)
        required(isinstance(code.parent.node, ast.Assign | ast.Return) and len(op.outputs) == 1)
        required(not op.site.via or "mask" in op.site.via[0])
        return code.appended(f".to({device_for(program, context, side, code, op)})")

    return write


def _moved_mapping(context: Context, side: Side, call: Code, move: str) -> list[Change]:
    """``model(**batch)``, with a batch that holds only tensors."""
    spread = required([given.value for given in getattr(call.node, "keywords", ()) if given.arg is None])[0]
    mapping = call.at(spread)
    required(context.failure.names.get(side.tensor, "").startswith(f"{mapping.text}["))
    required(not {"k", "v"} & {name.node.id for name in call.inside(ast.Name)})
    return [mapping.replaced(f"{{k: v{move} for k, v in {mapping.receiver}.items()}}")]


def moved_batch(context: Context, side: Side, collate: Op) -> Writer:
    """``x, y = x.to(device), y.to(device)`` at the top of the loop, for every entry that needs it."""

    def write(program: Program) -> list[Change]:
        loop = program.statement(collate.site.location)
        required(isinstance(loop.node, ast.For))
        target = loop.node.target
        if loop.at(loop.node.iter).called == "enumerate" and isinstance(target, ast.Tuple):
            target = target.elts[1]
        required(isinstance(target, ast.Tuple))
        own = required([loop.at(name) for n, name in enumerate(target.elts) if collate.key == f"[{n}]"])[0]
        required(isinstance(own.node, ast.Name))
        required(all(need_of(program, read) is not Need.HOST for read in program.readers(own)))
        names = entries_to_move(context, loop.at(target), required(collate.batch), own)
        first = loop.at(loop.node.body[0])
        return [
            first.preceded_by(line_of_moves(names, move_at(program, context, side.wanted, first, collate)))
        ]

    return write


def device_passed(context: Context, side: Side, op: Op, call: Code, parameter: str) -> Writer:
    """``device=device`` in the call of a function whose default is the CPU."""
    return lambda program: [call.with_keyword(parameter, device_at(program, context, side.wanted, call, op))]


def assigned_move(move: Op) -> Writer:
    def write(program: Program) -> list[Change]:
        code = program.expression(move)
        owner = code.at(code.node.func.value)
        required(not owner.inside(ast.Call) and not isinstance(owner.node, ast.BinOp))
        # A loop's variable is one item of a container, which an assignment would not change.
        for binding in required(program.definitions(owner)) if isinstance(owner.node, ast.Name) else ():
            loop = binding.statement.node
            required(not isinstance(loop, ast.For) or len(program.readers(binding)) > 1)
        return code.wrapped(f"{owner.text} = ", "")

    return write


def kept_device(op: Op, cast: str) -> Writer:
    """``.float()`` in place of ``.type(torch.FloatTensor)``."""

    def write(program: Program) -> list[Change]:
        code = program.expression(op)
        required(code.called == "type")
        return [code.replaced(code.at(code.node.func.value).receiver + program.spelled(code, cast))]

    return write
