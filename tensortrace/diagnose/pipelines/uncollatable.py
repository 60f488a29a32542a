"""None, a PIL picture or a text that reached collate, or a transform that takes something else."""

from __future__ import annotations

from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side
from tensortrace.diagnose.engine.causes import cause, explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.proposals import shown_by
from tensortrace.diagnose.engine.trail import trail_without_history
from tensortrace.diagnose.pipelines import writers
from tensortrace.lineage.evidence import PipelineEvidence
from tensortrace.lineage.findings import Finding
from tensortrace.lineage.records import Meta

_TO_TENSOR = ("ToTensor", "PILToTensor", "ToImage")
_USUAL_SCALE = Argued("The pixels go to 0..1, which is what PyTorch's transforms and models take.")


def _found(context: Context) -> PipelineEvidence:
    return context.failure.pipeline or PipelineEvidence()


def _refuses_bytes(context: Context) -> bool:
    return "float tensor" in context.failure.message and "torch.uint8" in context.failure.message


def diagnose_uncollatable(context: Context) -> Finding | None:
    found, batch = _found(context), context.failure.batch
    side = Side(trail_without_history(Meta("", "", None)))
    if (entry := found.uncollatable) is None:
        best = explain(context, side, "transform order", Candidate(side.trail, ""))
        if not best.code or found.running is None:
            return None
        message = context.failure.message
        got = "a PIL Image" if "PIL." in message else "uint8" if _refuses_bytes(context) else "a tensor"
        return build_finding(
            context, "dtype", f"{found.transforms[found.running].name} cannot take {got}", [], best
        )
    what = (
        entry.type if entry.type == "None" else f"{'an' if entry.type[0] in 'aAEIOU' else 'a'} {entry.type}"
    )
    text = f"The sample gets {what} here" if entry.location else f"Where the sample got {what} is not known."
    best = explain(context, side, "uncollatable", Candidate(side.trail, text, None, entry.location))
    position = batch.indices[entry.row] if batch and entry.row < len(batch.indices) else None
    which = (
        "Every sample of this batch"
        if entry.is_in_all
        else "A sample"
        if position is None
        else f"Sample {position}"
    )
    file = (
        f", the file {found.files[position]},"
        if isinstance(position, int) and position in found.files
        else ""
    )
    holds = f"has {what} under {entry.key}" if entry.key else f"is {what}"
    note = f"{which}{'' if entry.is_in_all else file} {holds}."
    title = f"the DataLoader cannot batch {what}{f' from {batch.dataset}' if batch else ''}"
    return build_finding(context, "dtype", title, [], best.noting(note))


@cause("dtype/picture-not-converted", Level.CERTAIN, "uncollatable")
def picture_not_converted(context: Context, side: Side) -> Candidate | None:
    """The samples are still PIL pictures, since no transform makes tensors of them.

        DataLoader(ImageFolder(root, transforms.Compose([transforms.Resize((32, 32))])))

    End the transforms with `ToTensor()`.
    """
    found = _found(context)
    if found.uncollatable is None or found.uncollatable.type != "PIL Image":
        return None
    if found.composed and not any(step.name in _TO_TENSOR for step in found.transforms):
        text = "No step of this Compose makes a tensor of the PIL Image"
        answer, last = (
            Candidate(side.trail, text, None, found.composed, "add ToTensor() at its end."),
            found.transforms[-1],
        )
        # A dataset of the user's may hold other pictures, or have no use for this Compose.
        is_only_input = found.uncollatable.key in ("", "[0]") and found.uncollatable.is_in_all
        return (
            answer.proposing(_USUAL_SCALE, writers.step_after(last.location, last.name, "ToTensor()"))
            if is_only_input
            else answer
        )
    if found.uncollatable.location is None:
        return None
    fix = "have it converted to a tensor, as the transform ToTensor() does for a picture."
    return Candidate(side.trail, "The sample is left as a PIL Image", None, found.uncollatable.location, fix)


@cause("dtype/none-in-sample", Level.CERTAIN, "uncollatable")
def none_in_sample(context: Context, side: Side) -> Candidate | None:
    """A sample is None or holds one, as when an unreadable file is skipped that way.

        def __getitem__(self, i):
            return load(self.files[i]) if exists(self.files[i]) else None

    Leave such samples out of the dataset, or drop them in a `collate_fn`.
    """
    entry = _found(context).uncollatable
    if entry is None or entry.type != "None" or entry.location is None:
        return None
    fix = "leave such samples out of the dataset, or drop them in a collate_fn."
    if entry.is_in_all:
        fix = "leave this entry out, or give it a value." if entry.key else "return the sample."
    return Candidate(side.trail, "The None comes from here", None, entry.location, fix)


@cause("dtype/transforms-out-of-order", Level.CERTAIN, "transform order")
def transforms_out_of_order(context: Context, side: Side) -> Candidate | None:
    """A transform for tensors comes before `ToTensor`, or `ToTensor` is given a tensor.

        transforms.Compose([transforms.Normalize([0.5], [0.5]), transforms.ToTensor()])

    Put the steps for pictures first, then `ToTensor()` once, and then those for tensors.
    """
    found, message = _found(context), context.failure.message
    if found.running is None or (step := found.transforms[found.running]).location is None:
        return None
    before = [earlier.name for earlier in found.transforms[: found.running]]
    if "PIL." in message and not set(before) & set(_TO_TENSOR):
        text = f"{step.name} takes tensors, and no ToTensor comes before it"
        answer = Candidate(side.trail, text, None, step.location, "put ToTensor() before it.")
        return answer.proposing(_USUAL_SCALE, writers.to_tensor_before(step.location, step.name))
    if "torch.Tensor" not in message or step.name not in _TO_TENSOR:
        return None
    text, fix = f"The picture is a tensor already when it reaches {step.name}", "leave this step out."
    fix += "" if before else " If the pixels are bytes, scale them in its place."
    return Candidate(side.trail, text, None, step.location, fix)


@cause("dtype/bytes-into-normalize", Level.CERTAIN, "transform order")
def bytes_into_normalize(context: Context, side: Side) -> Candidate | None:
    """`Normalize` takes floats, and no step before it converts the pixels.

        v2.Compose([v2.ToImage(), v2.Normalize([0.5], [0.5])])

    Put `v2.ToDtype(torch.float32, scale=True)` before it. Means in 0..255 need no scaling.
    """
    found = _found(context)
    step = None if found.running is None else found.transforms[found.running]
    if step is None or step.name != "Normalize" or step.location is None or not _refuses_bytes(context):
        return None
    line = step.location
    is_v2 = "Transform.forward" in context.op.site.via
    added = "ToDtype(torch.float32, scale=True)" if is_v2 else "ConvertImageDtype(torch.float32)"
    is_unit = context.can_tell(lambda program: writers.has_unit_means(program, line))
    text = "The pixels are still uint8 when they reach this Normalize"
    return Candidate(side.trail, text, None, line, f"put {added} before it.").proposing(
        _USUAL_SCALE,
        writers.step_before(line, step.name, added),
        assumes=[shown_by(is_unit, "its means are for pixels in 0..1")],
    )
