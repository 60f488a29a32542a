"""Cross entropy with no row of scores. It asks for float targets, which would hide the fault."""

from __future__ import annotations

from tensortrace.diagnose.dtype import edits
from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, candidate_at
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.origins import at_failing_line
from tensortrace.lineage.operators import families

_PICKING = families.names("argmax max")
_SCORES_THEMSELVES = Argued(
    "They are a layer's raw scores, with their graph, and the loss takes its own softmax."
)


@cause("dtype/classes-in-place-of-scores", Level.CERTAIN, "scores")
def classes_in_place_of_scores(context: Context, side: Side) -> Candidate | None:
    """Cross entropy is given the predicted classes, which have no gradient.

        criterion(scores.argmax(1), labels)

    Pass the scores themselves.
    """
    op = side.trail.origin
    if (
        op is None
        or op.name not in _PICKING
        or op.site.via
        or len(op.inputs[0].shape) != len(side.tensor.shape) + 1
    ):
        return None
    text = (
        f"{op.name} took the scores {op.inputs[0].meta.shape_text} to one value a sample{naming.within(op)}"
    )
    found = candidate_at(side.trail, op, text).fixed_by(
        "give the loss the scores themselves.", context.location
    )
    return found.proposing(_SCORES_THEMSELVES, edits.scores_passed(context, op))


@cause("dtype/one-score-into-cross-entropy", Level.LIKELY, "scores")
def one_score_into_cross_entropy(context: Context, side: Side) -> Candidate | None:
    """Cross entropy needs a score for each class, and has one for each sample.

        F.cross_entropy(nn.Linear(8, 1)(x).squeeze(1), labels)

    Give the model an output for each class, or use `BCEWithLogitsLoss` with float labels for two classes.
    """
    text = f"The scores are {side.tensor.meta.shape_text}, like the labels: there is no choice of classes"
    fix = (
        "use BCEWithLogitsLoss with float labels if there are two classes, "
        "or else give the model an output for each class."
    )
    found = at_failing_line(context, side.trail, text, fix)
    return found.noting("With float labels this loss would run, and be meaningless.")
