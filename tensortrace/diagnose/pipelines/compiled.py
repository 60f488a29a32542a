"""An error inside a compiled call, whose operations are not seen."""

from __future__ import annotations

from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.candidates import Candidate
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.operand_names import name_of, row
from tensortrace.diagnose.engine.trail import trail_without_history
from tensortrace.lineage.errors import ErrorKind, kind_said
from tensortrace.lineage.findings import Clue, Finding, Kind
from tensortrace.lineage.records import Meta

_KINDS: dict[ErrorKind | None, Kind] = {
    ErrorKind.DEVICE: "device",
    ErrorKind.DTYPE: "dtype",
    ErrorKind.SHAPE: "shape",
}
_MOST_SHOWN = 4


def diagnose_compiled(context: Context) -> Finding | None:
    if (kind := _KINDS.get(kind_said(context.failure.message))) is None:
        return None
    given = context.inputs[:_MOST_SHOWN]
    makers = ((tensor, context.ops.get(tensor.op)) for tensor in given)
    facts = Candidate(
        trail_without_history(Meta("", "", None)),
        "The inside of a compiled call is not seen. These are the tensors that it was given.",
        notes=('For the origin, run it once eagerly: call torch.compiler.set_stance("force_eager") first.',),
        clues=tuple(
            Clue(f"{name_of(context, tensor)} was made here", op.site.location, op.node)
            for tensor, op in makers
            if op and op.role != "preexisting"
        ),
    )
    rows = [row(context, tensor) for tensor in given]
    return build_finding(context, kind, f"a {kind} error inside a compiled call", rows, facts)
