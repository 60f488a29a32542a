"""The calls at which a dtype begins. They come from the most particular to the most general."""

from __future__ import annotations

from tensortrace.diagnose.dtype import edits
from tensortrace.diagnose.dtype.conversion import converted
from tensortrace.diagnose.dtype.origins import (
    asks_for_dtype,
    data_of,
    default_setting,
    is_lower_precision,
)
from tensortrace.diagnose.edits.repairs import Writer, keyword
from tensortrace.diagnose.engine import batches, naming, steps
from tensortrace.diagnose.engine.advice import at_use, with_step
from tensortrace.diagnose.engine.batches import SampleValue
from tensortrace.diagnose.engine.callers import (
    builds_layer,
    is_loaded,
    is_module_conversion,
    passed_through,
)
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, candidate_at, doubted
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.conversions import as_wanted
from tensortrace.diagnose.engine.dtypes import cast_to, is_float
from tensortrace.diagnose.engine.origins import (
    at_failing_line,
    own_origin,
)
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Role
from tensortrace.lineage.operators.signatures import LEGACY_CONSTRUCTOR
from tensortrace.lineage.records import (
    Op,
    OtherArgument,
)


def _made_here(context: Context, side: Side) -> Op | None:
    """The user's own call at which the dtype began, unless a model or a setting is behind it."""
    op = own_origin(context, side.trail)
    if op is None or is_module_conversion(op) or builds_layer(op) or passed_through(op, "from_pretrained"):
        return None
    return None if batches.is_made_by_collate(op) or default_setting(context, side.trail) else op


def _is_asked_for(op: Op) -> bool:
    return not op.site.via and (op.name in families.CASTS or asks_for_dtype(op))


def _because(
    context: Context, side: Side, op: Op, how: str, fix: str, writer: Writer | None = None
) -> Candidate:
    found = candidate_at(side.trail, op, f"{side.value} {how}{naming.within(op)}")
    return converted(context, side, found, fix, writer or edits.made_as(op, side.wanted))


def _pointer_to_check(side: Side, entry: SampleValue | None) -> str:
    """The records stop at NumPy. A check goes on, for an odd sample and for float64."""
    is_followed = entry and (entry.is_odd or side.value == "float64")
    return "tensortrace.check(dataset) will find the line in the NumPy code." if is_followed else ""


@cause("dtype/collated-value", Level.LIKELY)
def collated_value(context: Context, side: Side) -> Candidate | None:
    """A sample holds a Python number or a NumPy array, and collate chose its dtype. A float becomes float64.

        def __getitem__(self, i):
            return self.rows[i], self.ages[i] / 100

    Give the sample a tensor or an array of the right dtype.
    """
    entry = batches.entry_on(side.trail, "dtype")
    if entry is None or not batches.begins_in_collate(side.trail):
        return None
    is_untraced = entry.sample.type == "Tensor" and not entry.column.site and side.trail.origin is None
    return None if is_untraced else sample_value(context, side, entry)


def sample_value(context: Context, side: Side, entry: SampleValue) -> Candidate:
    kind, dtype, site = entry.sample.type, entry.sample.meta.dtype, entry.column.site
    what = f"a Python {kind}" if kind in ("float", "int", "bool", "list") else f"a {kind}"
    what = "a NumPy array" if kind == "ndarray" else what
    effect = f"is {dtype}" if kind == "Tensor" else f"is {what}, which collate turns into {dtype}"
    text = f"{dtype} entered because {entry.key or 'a sample'} of {entry.sample.dataset} {effect}"
    written = site.expression if site and site.location == entry.location else ""
    written = written if naming.shortened(written) == written else ""
    fix = (
        f"give the sample torch.as_tensor({written if written and ',' not in written else '...'}, "
        f"dtype=torch.{side.wanted})."
    )
    if kind == "ndarray" and side.wanted != "bfloat16":
        fix = f'convert the array with .astype("{side.wanted}").'
    op = side.trail.hops[-1].op if side.trail.hops else None
    location = entry.location or (op.site.location if op else None)
    found = Candidate(side.trail, text, op, location, clues=entry.other_lines)
    if site is None:  # The dataset is a library's, so the batch is the first thing that the user can change.
        return (
            with_step(context, found, steps.casting(side.wanted))
            if is_float(dtype) == is_float(side.wanted)
            else found
        )
    found = converted(context, side, found, fix, edits.sample_as(entry, side.wanted))
    return found.noting(_pointer_to_check(side, entry)) if kind == "ndarray" else found


@cause("dtype/loaded", Level.LIKELY)
def loaded(context: Context, side: Side) -> Candidate | None:
    """A tensor has the dtype in which it was saved.

        vector = torch.load("concept.pt")
        half_model.table.weight[7] = vector

    Convert what is loaded.
    """
    op = _made_here(context, side)
    if op is None or not is_loaded(op):
        return None
    found = candidate_at(side.trail, op, f"{side.value} was loaded from a file{naming.within(op)}")
    # A file may hold a dict, so the place for an edit is where the tensor is used.
    return converted(context, side, found, f"convert what is loaded with {cast_to(side.wanted)}.", None)


@cause("dtype/legacy-constructor", Level.LIKELY)
def legacy_constructor(context: Context, side: Side) -> Candidate | None:
    """`torch.Tensor(...)` makes float32 of any data, and `torch.DoubleTensor(...)` float64.

        labels = torch.Tensor([0, 2, 1])
        F.cross_entropy(scores, labels)

    Use `torch.tensor(..., dtype=...)`.
    """
    op = _made_here(context, side)
    if op is None or not LEGACY_CONSTRUCTOR.fullmatch(op.name):
        return None
    how = f"is what torch.{op.name}(...) makes of any data"
    fix = f"use torch.tensor(..., dtype=torch.{side.wanted})."
    return _because(context, side, op, how, fix, edits.modern_constructor(op, side.wanted))


@cause("dtype/from-numpy", Level.LIKELY)
def from_numpy(context: Context, side: Side) -> Candidate | None:
    """A tensor keeps the dtype of its array, and NumPy's default is float64.

        x = torch.from_numpy(np.random.rand(8, 4))
        model(x)

    Add `.float()`. Pixels in uint8 need scaling too.
    """
    op = _made_here(context, side)
    data = op and data_of(op)
    if (
        not op
        or not data
        or asks_for_dtype(op)
        or op.inputs
        or (data.type == "list" and "numpy" not in data.text)
    ):
        return None
    if op.site.via:
        return _because(context, side, op, f"came out of {op.site.via[0]}", f"add {cast_to(side.wanted)}.")
    fix = f"pass dtype=torch.{side.wanted}."
    if op.name == "from_numpy":
        fix = f"add {cast_to(side.wanted)} to the new tensor."
    found = _because(context, side, op, "entered from a NumPy array", fix)
    return found.noting(_pointer_to_check(side, batches.entry_on(side.trail, "dtype")))


@cause("dtype/cast", Level.LIKELY)
def cast(context: Context, side: Side) -> Candidate | None:
    """A cast or a `dtype=` asked for a dtype that the failing call cannot use.

        mask = (ids > 0).float()
        half_head(states * mask)

    Ask for the right one. `.to(x.dtype)` follows another tensor.
    """
    op = _made_here(context, side)
    if op is None or not _is_asked_for(op):
        return None
    if op.name in families.CASTS:
        fix = f"cast with {cast_to(side.wanted)} instead."
        found = _because(context, side, op, "entered by a cast", fix, edits.recast(op, side.wanted))
        return _unless_meant(context, side, found)
    fix = f"ask for dtype=torch.{side.wanted}."
    writer = keyword(op, "dtype", f"torch.{side.wanted}") if "dtype" in op.kwargs else None
    return _unless_meant(context, side, _because(context, side, op, "was asked for by dtype=", fix, writer))


def _unless_meant(context: Context, side: Side, found: Candidate) -> Candidate:
    """A dtype that was asked for may be right, and a later line may lack the cast from it, or to it."""
    if is_float(side.value) == is_float(side.wanted):
        return found
    if side.other and context.is_written_to(side.tensor):
        text = f"What is written here may lack a cast to {side.value}"
        return doubted(found, at_failing_line(context, side.trail, text))
    counting = (op for op, _ in side.trail.hops if op.name == "sum" and not op.site.via)
    if is_float(side.value) and (op := next(counting, None)) and op.site.location != found.location:
        text = f"This sum is {side.value} too, and may lack a cast to {side.wanted}"
        return doubted(found, candidate_at(side.trail, op, text))
    return found


@cause("dtype/complex-result", Level.LIKELY)
def complex_result(context: Context, side: Side) -> Candidate | None:
    """An FFT or `eig` gives complex numbers, even from real ones.

        spectrum = torch.fft.rfft(wave)
        linear(spectrum)

    Take `.abs()` or `.real`, or transform back with `irfft`.
    """
    op = _made_here(context, side)
    if op is None or "complex" not in side.value or not is_float(side.wanted):
        return None
    found = candidate_at(
        side.trail, op, f"{side.value} is what {naming.operation_name(op)} returns{naming.within(op)}"
    )
    found = found.fixed_by(
        "make that result real once you are done with it: .abs() gives magnitudes, "
        "and .real suits a result that is known to be real."
    )
    if side.tensor not in op.outputs:
        return found  # Steps since then may need the complex numbers, or may have mixed real ones in.
    for suffix, reading in ((".abs()", "the magnitudes are meant"), (".real", "the real parts are meant")):
        step = steps.casting(side.wanted)._replace(text=suffix)
        found = found.proposing(as_wanted(context, side), at_use(context, side.tensor, step), reading=reading)
    return found


@cause("dtype/true-division", Level.LIKELY)
def true_division(context: Context, side: Side) -> Candidate | None:
    """`/` gives floats, even of integers.

        beams = best / vocabulary_size
        states.index_select(0, beams)

    Use `//`.
    """
    op = _made_here(context, side)
    if op is None or families.family(op.name) not in ("div", "true_divide") or "int" not in side.wanted:
        return None
    text = f"{side.value} is the result of true division, even of integers{',' if naming.within(op) else ''}"
    found = candidate_at(side.trail, op, text + naming.within(op), "use // to keep integers.")
    is_whole = not any(is_float(tensor.meta.dtype) for tensor in op.inputs)
    is_cast_since = any(hop.op.name in families.CASTS for hop in side.trail.hops)
    if is_whole and not is_cast_since:
        return found.proposing(as_wanted(context, side), edits.floor_division(op))
    return found


@cause("dtype/operator-result", Level.LIKELY)
def operator_result(context: Context, side: Side) -> Candidate | None:
    """An operator has a dtype of its own: a comparison gives bool, and `one_hot` and `argmax` give int64.

        encoded = F.one_hot(categories, 5)
        linear(encoded)

    Convert that result.
    """
    op = _made_here(context, side)
    if op is None or not op.inputs or op.name.startswith("new_") or is_lower_precision(op, side.value):
        return None
    if _is_asked_for(op):
        return None
    how = f"is what {op.site.via[0] if op.site.via else naming.operation_name(op)} returns"
    if op.name in families.COMPARISONS:
        how = "is the result of a comparison"
    elif OtherArgument("float") in op.args and not is_float(op.inputs[0].meta.dtype):
        how = "entered when a Python float met an integer tensor"
    return _because(context, side, op, how, f"add {cast_to(side.wanted)} to that result.")


@cause("dtype/no-dtype-given", Level.LIKELY)
def no_dtype_given(context: Context, side: Side) -> Candidate | None:
    """A new tensor takes its dtype from its data, or else has the default. An empty list gives float32.

        ids = torch.zeros(8)
        embedding(ids)

    Pass `dtype=`.
    """
    op = _made_here(context, side)
    if op is None or (op.inputs and not op.name.startswith("new_")) or _is_asked_for(op):
        return None
    data, fix = data_of(op), f"pass dtype=torch.{side.wanted}."
    if op.site.via:
        return _because(context, side, op, f"came out of {op.site.via[0]}", f"add {cast_to(side.wanted)}.")
    if data and 0 in (data.shape or ()):
        return candidate_at(
            side.trail, op, f"{side.value} is what an empty list becomes{naming.within(op)}", fix
        ).proposing(as_wanted(context, side), edits.made_as(op, side.wanted))
    if data:
        # Only a list's first item is recorded.
        held = (
            "that holds a float"
            if is_float(side.value) and data.text in ("int", "bool")
            else f"of {data.text}"
        )
        return _because(context, side, op, f"was chosen from the data, a list {held}", fix)
    found = _because(context, side, op, f"is what {op.name} makes with no dtype=", fix)
    if op.name not in ("rand", "randn") or is_float(side.wanted):
        return found
    if context.call.role_of(side.tensor) not in (Role.INDEX, Role.CLASSES, Role.SUBSCRIPT):
        return found.fixed_by("")
    text = (
        f"{naming.place_name(context.op)} may be given the wrong tensor, since random floats are no indices"
    )
    return doubted(at_failing_line(context, side.trail, text), found.fixed_by(""))
