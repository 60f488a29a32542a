"""The call that a layer was about to make, when its own check in Python stopped it."""

from __future__ import annotations

import ast
from dataclasses import replace

from tensortrace.lineage.events import Failure
from tensortrace.lineage.records import Op, Version
from tensortrace.lineage.written import parsed_expression


def stated_call(op: Op, failure: Failure) -> Op:
    """The catalogue knows the demands of an operator, and not those of a check. Other failures are kept."""
    weight = op.kwargs.get("weight")
    if op.name != "check" or not op.inputs or not isinstance(weight, Version):
        return op
    if "num_layers" in failure.layer and "hidden_size" in failure.layer:
        return _recurrent(op, failure, weight) or op
    if op.site.module_type.startswith("BatchNorm"):
        return replace(op, name="batch_norm", args=(op.inputs[0], weight, weight), kwargs={"weight": weight})
    return op


def _recurrent(op: Op, failure: Failure, weight: Version) -> Op | None:
    layer, node = failure.layer, parsed_expression(op.site.expression)
    if not isinstance(node, ast.Call) or not node.args or layer.get("proj_size"):
        return None
    by_name = {name: tensor for tensor, name in failure.names.items()}
    first, *rest = node.args
    given = [part for each in rest for part in getattr(each, "elts", [each])]
    is_about_state = "hx" in str(op.kwargs.get("test"))
    data = by_name.get(ast.unparse(first), None if is_about_state else op.inputs[0])
    if data is None:
        return None
    states = tuple(filter(None, (by_name.get(ast.unparse(each)) for each in given)))
    if is_about_state and op.inputs[0] not in states:
        name = ast.unparse(rest[0]) if rest else ""
        states = tuple(filter(None, (by_name.get(f"{name}[{n}]") for n in (0, 1)))) or (op.inputs[0],)
    # Only the shape of the second weight is read.
    own = Version(op.id, 0, weight.meta._replace(shape=(weight.shape[0], layer["hidden_size"])))
    options = True, layer["num_layers"], 0, False, layer["bidirectional"], layer["batch_first"]
    return replace(op, name="lstm", args=(data, states, (weight, own), *options), kwargs={})
