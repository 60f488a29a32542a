"""The changes to the source that give a tensor another dtype where it is made."""

from __future__ import annotations

import ast

from tensortrace.diagnose.dtype.origins import asks_for_dtype
from tensortrace.diagnose.edits.repairs import Writer, append, keyword
from tensortrace.diagnose.engine.advice import at_use, operand_code
from tensortrace.diagnose.engine.batches import SampleValue
from tensortrace.diagnose.engine.candidates import Side
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.dtypes import cast_to, is_float
from tensortrace.diagnose.engine.steps import casting
from tensortrace.lineage.operators.description import Role
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.records import Op, OtherArgument, Version
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change, required
from tensortrace.syntax.program import Program

_RAW_SCORES = ("linear", "conv2d")


def for_one_purpose(context: Context, side: Side, writer: Writer) -> Writer:
    """A helper that makes features and labels alike must not be changed for one of them."""

    def write(program: Program) -> list[Change]:
        changes, op = list(writer(program)), side.trail.origin
        required(not (is_float(side.wanted) and _served_as_index(context, side)))
        # A tensor that only lent its dtype to a new one has uses of its own.
        required(not any(_borrows_dtype(hop.op) for hop in side.trail.hops[:-1]))
        if op is None or op.site.via or op.batch:
            return changes
        made = {tensor.meta.dtype for other in context.same_code(op) for tensor in other.outputs}
        if (side.value, side.wanted) == ("float64", "float32") and all(map(is_float, made)):
            # Floats all become float32 sooner or later, but a later call may still be given integers.
            required(
                len(made) or program.serves_one_purpose(program.expressions(op)[0]) or "dtype" in op.kwargs
            )
        else:
            required(
                made <= {side.value, side.wanted} and program.serves_one_purpose(program.expressions(op)[0])
            )
        return changes

    return write


def _borrows_dtype(op: Op) -> bool:
    return op.name == "new" or op.name.startswith("new_") or op.name.endswith("_like")


def _served_as_index(context: Context, side: Side) -> bool:
    tensors = {hop.trait.tensor for hop in side.trail.hops}
    calls = (call_of(op) for tensor in tensors for op in context.window.readers(tensor) if not op.error)
    return any(not tensors.isdisjoint(call.in_role(Role.INDEX, Role.CLASSES)) for call in calls)


def unless_shared(op: Op, writer: Writer) -> Writer:
    return lambda program: writer(program) if program.serves_one_purpose(program.expressions(op)[0]) else []


def at_like_uses(context: Context, tensor: Version, dtype: str) -> Writer:
    """A cast on the failing line, and on the later ones that give the same function the same variable."""

    def write(program: Program) -> list[Change]:
        read = operand_code(program, context, tensor)[0]
        call, changes = read.parent, list(at_use(context, tensor, casting(dtype))(program))
        required(isinstance(read.node, ast.Name) and call.called and read.node in call.node.args)
        definition, *others = required(program.definitions(read))
        required(not others)
        for other in program.readers(definition):
            is_later = other.scope == read.scope and other.node.lineno > call.node.end_lineno
            if (
                is_later
                and _place_in_call(other) == _place_in_call(read)
                and len(program.definitions(other) or ()) == 1
            ):
                changes += other.appended(program.spelled(other, cast_to(dtype)))
        return changes

    return write


def _place_in_call(read: Code) -> tuple[str, int] | None:
    call = read.parent.node
    is_argument = isinstance(call, ast.Call) and read.node in call.args
    return (ast.unparse(call.func), call.args.index(read.node)) if is_argument else None


def made_as(op: Op, dtype: str) -> Writer:
    """``dtype=`` if the call takes one, and a cast of its result otherwise."""
    takes_dtype = (
        not op.site.via
        and op.name != "from_numpy"
        and ("dtype" in op.kwargs or not asks_for_dtype(op))
        and (not op.inputs or op.name.endswith("_like") or op.name.startswith("new_"))
    )
    return keyword(op, "dtype", f"torch.{dtype}") if takes_dtype else append(op, cast_to(dtype))


def recast(op: Op, dtype: str) -> Writer:
    """Another dtype in a cast, which may also move the tensor."""

    def write(program: Program) -> list[Change]:
        changes = []
        for code in program.expressions(op):
            required(op.outputs and code.called and isinstance(code.node.func, ast.Attribute))
            given = [
                code.at(node) for node in (*code.node.args, *(each.value for each in code.node.keywords))
            ]
            if len(given) > 1:
                asked = required(
                    [each for each in given if getattr(each.node, "attr", "") in _spellings(op)]
                )[0]
                changes.append(asked.replaced(program.spelled(code, f"torch.{dtype}")))
            else:
                required(op.inputs[0].meta.device == op.outputs[0].meta.device and len(op.inputs) == 1)
                start = code.file.text.rindex(".", 0, code.file.span(code.node.func)[1])
                changes.append(code.replaced(program.spelled(code, cast_to(dtype)))._replace(start=start))
        return changes

    return write


def _spellings(op: Op) -> tuple[str, ...]:
    dtype = op.outputs[0].meta.dtype
    return dtype, cast_to(dtype).strip(".()")


def modern_constructor(op: Op, dtype: str) -> Writer:
    """``torch.tensor(data, dtype=...)`` in place of ``torch.Tensor(data)``, which also takes sizes."""

    def write(program: Program) -> list[Change]:
        changes = []
        for code in program.expressions(op):
            is_on_gpu = op.outputs[0].meta.device != "cpu"
            is_alias = op.name not in program.last_names(
                code
            )  # It may stand for a GPU's type on another machine.
            if op.inputs or len(op.args) != 1 or isinstance(op.args[0], int | tuple) or is_on_gpu or is_alias:
                changes += code.appended(program.spelled(code, cast_to(dtype)))
            else:
                changes.append(code.at(code.node.func).replaced(program.spelled(code, "torch.tensor")))
                changes.append(code.with_keyword("dtype", program.spelled(code, f"torch.{dtype}")))
        return changes

    return write


def sample_as(entry: SampleValue, dtype: str) -> Writer:
    """For an array or a number that a dataset puts into its sample."""

    def write(program: Program) -> list[Change]:
        site = required(entry.column.site)
        required(not site.callers)
        on_line = (code for code in program.on_line(site.location) if isinstance(code.node, ast.expr))
        code, *others = required([code for code in on_line if code.one_line == site.expression])
        required(not others and not _is_unpacked(code))
        if entry.sample.type == "ndarray" and dtype != "bfloat16":
            return code.appended(f'.astype("{dtype}")')
        maker, asked = (program.spelled(code, f"torch.{name}") for name in ("as_tensor", dtype))
        required(
            not isinstance(code.statement.node, ast.Assign)
            or program.has_one_reader(code)
            or code.parent != code.statement
        )
        return code.wrapped(f"{maker}(", f", dtype={asked})")

    return write


def _is_unpacked(code: Code) -> bool:
    parent = code.parent.node
    is_whole_sample = isinstance(parent, ast.Return | ast.Yield)
    return is_whole_sample or (isinstance(parent, ast.Assign) and isinstance(parent.targets[0], ast.Tuple))


def restored_default(setting: Op, dtype: str) -> Writer:
    """At the end of the function that changed the default for its own sums."""

    def write(program: Program) -> list[Change]:
        call = program.expression(setting)
        function = call.scope
        required(call.statement.parent == function and isinstance(function.node, ast.FunctionDef))
        last = function.at(function.node.body[-1])
        required(last != call.statement and function.inside(ast.Return, ast.Yield) in ([], [last]))
        line = f"{call.at(call.node.func).text}({program.spelled(call, f'torch.{dtype}')})"
        if not isinstance(last.node, ast.Return):
            return [last.followed_by(line)]
        # What the return statement itself makes would get the restored default.
        required(all(each.called in ("item", "tolist", "flatten", "float") for each in last.inside(ast.Call)))
        return [last.preceded_by(line)]

    return write


def result_cast(op: Op, cast: str) -> Writer:
    """A cast of all the arithmetic around an operation, so that none of it is done in less precision."""

    def write(program: Program) -> list[Change]:
        code = program.expression(op)
        required(isinstance(code.node, ast.expr))
        while isinstance(code.parent.node, ast.BinOp | ast.UnaryOp):
            code = code.parent
        return code.appended(program.spelled(code, cast))

    return write


def floor_division(op: Op) -> Writer:
    def write(program: Program) -> list[Change]:
        code = program.expression(op)
        required(isinstance(code.node, ast.BinOp) and OtherArgument("float") not in op.args)
        required(code.node.left.end_lineno == code.node.right.lineno)  # So no comment stands between them.
        slash = code.file.text.index("/", code.file.span(code.node.left)[1])
        return [Change(code.file, slash, slash, "/")]

    return write


def inverted(op: Op) -> Writer:
    """``~mask`` in place of ``1 - mask``. Where the result is used as numbers, it stays numbers."""

    def write(program: Program) -> list[Change]:
        code = program.expression(op)
        required(isinstance(code.node, ast.BinOp) and getattr(code.node.left, "value", None) == 1)
        mask = code.at(code.node.right)
        is_number = isinstance(code.node.left.value, float) or isinstance(code.parent.node, ast.BinOp)
        if is_number:
            return mask.appended(".float()")
        return [code.replaced(f"~{mask.receiver}")]

    return write


def widened_sum(op: Op) -> Writer:
    """A cast of the first term of uint8 arithmetic, so that no step of it wraps around."""

    def write(program: Program) -> list[Change]:
        code = program.expression(op)
        required(isinstance(code.node, ast.BinOp) and not code.at(code.node.right).inside(ast.BinOp))
        while isinstance(code.node, ast.BinOp):
            code = code.at(code.node.left)
        required(not isinstance(code.node, ast.Constant))
        return code.appended(".float()")

    return write


def from_array(op: Op, name: str, cast: str) -> Writer:
    def write(program: Program) -> list[Change]:
        call = program.expression(op)
        arguments = map(
            call.at,
            [call.node.value] if isinstance(call.node, ast.Attribute) else getattr(call.node, "args", ()),
        )
        given = required([each for each in arguments if each.text == name])[0]
        # A model's forward is also given tensors, which from_numpy refuses.
        if getattr(call.scope.node, "name", "") == "forward":
            given = _passed_to_model(program, op, given)
        required(program.serves_one_purpose(given))
        return given.wrapped(program.spelled(given, "torch.from_numpy("), f"){cast}")

    return write


def _passed_to_model(program: Program, op: Op, name: Code) -> Code:
    parameters = [parameter.arg for parameter in name.scope.node.args.args[1:]]
    earlier = (each for each in program.uses(required(program.bindings(name, name.text))[0]) if each != name)
    required(name.text in parameters and all(each.node.lineno > name.node.lineno for each in earlier))
    line = required(op.site.modules)[0].location
    required(op.site.callers[:1] == (line,))
    calls = [
        code
        for code in program.on_line(line)
        if code.called and code.at(code.node.func).text == op.site.model
    ]
    required(len(calls) == 1)
    return required(calls[0].argument(parameters.index(name.text), name.text))


def scores_passed(context: Context, picking: Op) -> Writer:
    """What an argmax was taken of, in place of its result. Other lines may still want the classes."""

    def write(program: Program) -> list[Change]:
        loss, code = program.expression(context.op), program.expression(picking)
        given = required(loss.argument(0, "input"))
        scores = code.at(code.node.func.value) if picking.site.method else required(code.argument(0, "input"))
        if given not in code.outward():
            required(isinstance(scores.node, ast.Name) and code.scope == loss.scope)
            lines = range(code.node.lineno, loss.node.lineno + 1)
            required(not any(each.node.lineno in lines for each in program.bindings(scores, scores.text)))
        # Cross entropy takes its own softmax, and a second one would flatten the gradients.
        made = context.ops.get(picking.inputs[0].op)
        required(
            made and made.name in _RAW_SCORES and picking.inputs[0].shape[:1] == picking.outputs[0].shape[:1]
        )
        required(context.call.name == "cross_entropy" and made and made.gradient)
        return [given.replaced(scores.text)]

    return write


def divided_anew(op: Op) -> Writer:
    """``x = x / n`` in place of ``x /= n``, where nothing else holds the tensor that would have changed."""

    def write(program: Program) -> list[Change]:
        statement = program.expression(op).statement
        required(isinstance(statement.node, ast.AugAssign) and isinstance(statement.node.target, ast.Name))
        name, divisor = statement.node.target.id, statement.at(statement.node.value)
        for binding in program.bindings(statement, name):
            made = binding.parent.node
            required(isinstance(made, ast.AugAssign) or isinstance(getattr(made, "value", None), ast.Call))
        is_plain = isinstance(divisor.node, ast.Constant)
        return [statement.replaced(f"{name} = {name} / {divisor.text if is_plain else divisor.receiver}")]

    return write


def array_as(op: Op, dtype: str) -> Writer:
    return lambda program: required(program.expression(op).argument(0, "data")).appended(
        f'.astype("{dtype}")'
    )
