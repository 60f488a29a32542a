"""Signs in the source that a repair which would run is not what was meant."""

from __future__ import annotations

import ast
from contextlib import suppress

from tensortrace.diagnose.engine.context import Context
from tensortrace.syntax.files import NoEdit


def unused_layer(context: Context, kind: str = "") -> str:
    """A condition if the running module builds a layer and never calls it, which may be the missing step."""
    with suppress(NoEdit):
        statement = context.program.statement(context.op.site.location)
        owner = next((code for code in statement.outward() if isinstance(code.node, ast.ClassDef)), None)
        attributes = context.program.everything(statement, ast.Attribute)
        read = {each.node.attr for each in attributes if isinstance(each.node.ctx, ast.Load)}
        for each in owner.inside(ast.Assign) if owner else ():
            target, built = each.node.targets[0], each.at(each.node.value).called
            is_layer = isinstance(target, ast.Attribute) and built[:1].isupper() and kind in built
            if is_layer and target.attr not in read:
                return f"self.{target.attr} is meant to go unused"
    return ""


def never_mentions(context: Context, pattern: str) -> bool:
    """False too if the source cannot be read."""
    line = context.op.site.location
    return context.can_tell(lambda program: not program.mentions(program.statement(line), pattern))
