"""The changes to the source that the value causes offer."""

from __future__ import annotations

import ast

from tensortrace.diagnose.edits.repairs import Writer
from tensortrace.diagnose.engine.reading import is_never_called
from tensortrace.lineage.records import Location, Op
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change, required
from tensortrace.syntax.program import Program
from tensortrace.syntax.values import calls_of


def _loss(program: Program, op: Op) -> Code:
    """The call of a loss function, or the one call that builds such a loss layer."""
    call = program.expression(op)
    if call.called == op.name:
        return call
    built = [code for code in program.calls(op.site.module_type) if code.called == op.site.module_type]
    required(len(built) == 1)
    return built[0]


def with_logits(op: Op) -> Writer:
    def rewrite(program: Program) -> list[Change]:
        loss, around = _loss(program, op), program.expression(op).scope
        # A function that one step calls several times serves other outputs, which may be probabilities.
        callers = [call.scope for call in calls_of(program, around)] if op.site.callers else []
        required(len(set(callers)) == len(callers))
        if loss.called == op.name:
            return [loss.renamed("binary_cross_entropy_with_logits")]
        # Another call of the same layer may be given probabilities.
        required(loss.parent.node is program.expression(op).node or program.has_one_reader(loss))
        return [loss.renamed("BCEWithLogitsLoss")]

    return rewrite


def ignoring(op: Op, value: str) -> Writer:
    return lambda program: [_loss(program, op).with_keyword("ignore_index", value)]


def least_of_dtype(op: Op, name: str) -> Writer:
    """For a mask's very negative number, whose exact value means nothing."""

    def rewrite(program: Program) -> list[Change]:
        call = program.expression(op)
        required(call.called.startswith("masked_fill") and name.isidentifier())
        number = required(call.argument(1, "value"))
        required(isinstance(getattr(number.node, "op", None), ast.USub) and not number.inside(ast.Name))
        return [number.replaced(program.spelled(call, f"torch.finfo({name}.dtype).min"))]

    return rewrite


def resize_after(adding: Location, lookup: Op) -> Writer:
    """Only where the model exists by then, and no optimizer holds its old table."""

    def rewrite(program: Program) -> list[Change]:
        statement, model = program.statement(adding), lookup.site.model
        calls = [code for code in statement.inside(ast.Call) if code.called.startswith("add_")]
        tokenizer = statement.at(required(calls)[0].node.func.value).text
        bindings = required(program.bindings(statement, model))
        required(all(each.file is statement.file and each.node.lineno < adding.line for each in bindings))
        earlier = (code for code in program.everything(statement, ast.Call) if code.called == "parameters")
        required(lookup.site.via[1:] and not any(code.node.lineno < adding.line for code in earlier))
        required(is_never_called(program, "resize_token_embeddings"))
        # A model of the user's own has no such method.
        own = {each.node.name for each in program.everywhere(ast.ClassDef)}
        required(not any(call.called in own for each in bindings for call in each.statement.inside(ast.Call)))
        return [statement.followed_by(f"{model}.resize_token_embeddings(len({tokenizer}))")]

    return rewrite
