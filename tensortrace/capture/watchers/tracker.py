"""Watches for faults that raise nothing. Values are read only at suspicious places, a few times each."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from torch import Tensor

from tensortrace.capture.recorder import metadata, read_values
from tensortrace.capture.recorder.op_flags import OpFlags
from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.capture.source.call_tree import CallPoint
from tensortrace.capture.watchers.broadcast import Intent, intent_of, is_outer_product
from tensortrace.lineage.events import Alert, Check
from tensortrace.lineage.operators import families
from tensortrace.lineage.store.packing import NAME, OUTPUTS, Packed, inputs_of, unpack_version, versions_among

READS_PER_LINE = 100
_HOPS = 8
_LARGEST_FOLLOWED = 65_536
_MOST_SUSPECTS = 10_000
_MOST_WITHOUT_NAN = 100_000
_REPAIRS = families.names(
    "nan_to_num isnan isinf isfinite where nanmean nansum masked_fill minimum maximum fmax fmin logaddexp"
)
_MODULAR = families.names("remainder fmod mod cumsum and bitwise_and")
_INDEXING = families.names("getitem gather index_select take")
_PAIRWISE = families.COMPARISONS | families.names("exp relu sigmoid log_sigmoid softplus sign tanh")
"""What kernels and ranking losses do to a table of differences, and what an ordinary loss does not."""
_KEEP_EVERY_ELEMENT = families.BROADCASTING | families.UNARY | families.CASTS | {"min", "max", "flatten"}


class WatchedCall(NamedTuple):
    op: int
    flags: OpFlags
    place: CallPoint
    args: Any
    kwargs: dict[str, Any] | None
    results: list[Tensor]


@dataclass(frozen=True, slots=True)
class Suspicion:
    stage: Literal["broadcast", "broadcast of an added axis", "from empty", "reported"]
    """A broadcast counts once it is reduced whole. A report is withdrawn if the program repairs it."""
    alert: Alert
    key: object
    hops: int = _HOPS
    merged: frozenset[object] = frozenset()
    """The keys of other reports whose values flowed into the same tensor."""


class SilentChecks:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._suspects: dict[tuple[int, int], Suspicion] = {}
        self._reads: Counter[object] = Counter()
        self._intents: dict[int, Intent] = {}
        self._without_nan: set[int] = set()
        self._from_reported: set[int] = set()
        self._meant: set[object] = set()
        """The lines whose result was later used in a way that shows it to be intended."""

    def may_concern(self, flags: OpFlags, place: CallPoint, values: list[Any], meta: Packed) -> bool:
        """A glance at a record's values and its result, which spares most calls the checks."""
        if flags.broadcasts and _is_outer(values, meta) and self._intents.get(place.number) != "deliberate":
            return True
        if flags.writes_values:
            return "int" in meta[1] and not self._skips_read(_line_of(place, "truncation"))
        if flags.subtracts:
            return meta[1] == "uint8" and not self._skips_read(_line_of(place, "wraparound"))
        if not flags.folds or flags.is_plain or _first_empty([*versions_among(values)]) is None:
            return False
        return flags.name == "mean" or not self._skips_read(_line_of(place, "empty"))

    def after(self, call: WatchedCall) -> None:
        recorder = self._recorder
        record: Any = recorder.store.records[call.op]
        result, name = (call.op, 0, record[OUTPUTS][0]), families.family(call.flags.name)
        if recorder.nonfinite_checkers:
            self._check_nonfinite(call, record)
        if recorder.needs_checks or call.flags.folds:
            recorder.needs_checks = bool(recorder.nonfinite_checkers)
            self._follow(call, name, list(inputs_of(record)), result)
        if call.flags.broadcasts:
            self._check_broadcast(call, name, list(inputs_of(record))[:2], result)
        if call.flags.writes_values and "int" in result[2][1]:
            self._check_truncation(call, result)
        if name in ("sub", "subtract", "rsub") and result[2][1] == "uint8":
            self._check_wraparound(call, result)
        if name == "diff" and result[2][1] == "uint8":
            self._check_differences(call, result)

    def _check_nonfinite(self, call: WatchedCall, record: Any) -> None:
        """The opt-in check. It reads every result, and waits for the device."""
        if "empty" in call.flags.name or call.flags.name == "grad":  # A gradient was made by backward.
            return
        readable = [tensor for tensor in call.results if read_values.is_readable(tensor, wait=True)]
        kind = next(filter(None, map(read_values.nonfinite_kind, readable)), "")
        if readable and kind != "nan":
            if len(self._without_nan) > _MOST_WITHOUT_NAN:
                self._without_nan.clear()
                self._from_reported.clear()
            self._without_nan.add(call.op)
        # What comes of a value that was reported is no news.
        if kind and any(version[0] in self._from_reported for version in inputs_of(record)):
            self._from_reported.add(call.op)
            return
        if not kind or call.flags.takes_data or not any(map(metadata.is_tensor, _arguments(call))):
            return
        if any(
            value is tensor for value in _arguments(call._replace(kwargs=None)) for tensor in call.results
        ):
            # The old values are gone, so only an earlier read can clear them. Masks get inf on purpose.
            before = next(iter(inputs_of(record)), None)
            if kind == "inf" or before is None or before[0] not in self._without_nan:
                return
        inputs = [value for value in _arguments(call) if not any(value is tensor for tensor in call.results)]
        given = {
            read_values.nonfinite_kind(v)
            for v in inputs
            if type(v) is float or read_values.is_readable(v, wait=True)
        }
        if not given & {"nan", kind}:
            self._from_reported.add(call.op)
            self._report(Alert("nonfinite", call.op, detail=kind), _line_of(call.place, "nonfinite"))
        elif kind == "nan" and families.family(call.flags.name) in families.LAYERS | families.MATRIX_PRODUCTS:
            self._from_reported.add(call.op)
            self._recorder.mode.watchers.nonfinite.check_input(call.place, call.results[0])

    def _check_broadcast(self, call: WatchedCall, name: str, operands: list[Packed], result: Packed) -> None:
        if len(operands) < 2 or not is_outer_product(operands[0][2][2], operands[1][2][2]):
            return
        alert, key = Alert("broadcast", call.op), _line_of(call.place, "broadcast")
        if name in families.POINTWISE_LOSSES:
            self._report(alert, key)
            return
        if call.place.number not in self._intents:
            self._intents[call.place.number] = intent_of(self._recorder.operations(), call.op)
        if (intent := self._intents[call.place.number]) != "deliberate":
            stage: Any = "broadcast of an added axis" if intent == "added axis" else "broadcast"
            self._suspect(call, result, Suspicion(stage, alert, key, 2 * _HOPS))

    def _check_truncation(self, call: WatchedCall, result: Packed) -> None:
        if not any(type(value) is float or metadata.is_tensor(value) for value in call.args[1:]):
            return
        written = call.args[1] if call.flags.name == "copy_" else call.args[-1]
        is_float = isinstance(written, float) or (
            read_values.is_readable(written) and "float" in metadata.read(written)[1]
        )
        key = _line_of(call.place, "truncation")
        if is_float and key not in self._meant and self._may_read(key):
            largest = read_values.largest_with_fraction(written)
            # Dropping the fraction of a pixel value is the custom, unless the picture was scaled to 0..1.
            if largest and not (result[2][1] == "uint8" and largest > 1):
                self._report_unless_repaired(call, result, Alert("truncation", call.op), key)

    def _check_wraparound(self, call: WatchedCall, result: Packed) -> None:
        if len(call.args) != 2 or call.kwargs or not read_values.is_readable(call.results[0]):
            return
        subtrahend = call.args[call.flags.name != "rsub"]
        # ``labels - 1`` is the usual way to turn class 0 into the ignored class 255.
        is_checked = read_values.is_readable(subtrahend) or (type(subtrahend) is int and subtrahend != 1)
        key = _line_of(call.place, "wraparound")
        if (
            is_checked
            and not self._undoes_a_sum(call)
            and self._may_read(key)
            and read_values.wrapped_below_zero(call.results[0], subtrahend)
        ):
            self._report_unless_repaired(call, result, Alert("wraparound", call.op), key)

    def _undoes_a_sum(self, call: WatchedCall) -> bool:
        """A sum of bytes that is later taken apart is modulo 256 on purpose. ``a + b - c`` is not."""
        records = self._recorder.store.records
        total, *taken = inputs_of(records[call.op])
        maker: Any = records.get(total[0])
        if type(maker) is not tuple or maker[NAME] != "add" or len(terms := list(inputs_of(maker))) != 2:
            return False
        ops = self._recorder.operations()
        is_one_formula = ops[total[0]].site.location == ops[call.op].site.location
        return not is_one_formula or any(version in terms for version in taken)

    def _check_differences(self, call: WatchedCall, result: Packed) -> None:
        key, named = _line_of(call.place, "wraparound"), call.kwargs or {}
        is_simple = (
            call.args
            and read_values.is_readable(call.args[0])
            and len(call.args) <= 3
            and set(named) <= {"n", "dim"}
        )
        if is_simple and self._may_read(key) and read_values.steps_down(*call.args, **named):
            self._report_unless_repaired(call, result, Alert("wraparound", call.op), key)

    def _follow(self, call: WatchedCall, name: str, inputs: list[Packed], result: Packed) -> None:
        suspicions = [found for version in inputs if (found := self._suspects.get(version[:2]))]
        for suspicion in suspicions:
            is_modular = suspicion.alert.check == "wraparound" and name in _MODULAR
            if suspicion.alert.check == "truncation":
                if _is_index(name, inputs, self._suspects):
                    self._meant.add(suspicion.key)
                    self._withdraw(suspicion.key)
            elif suspicion.stage == "reported" and (name in _REPAIRS or is_modular):
                for key in (suspicion.key, *(() if is_modular else suspicion.merged)):
                    self._withdraw(key)
        suspicions = [found for version in inputs if (found := self._suspects.get(version[:2]))]
        if suspicions and name not in _REPAIRS - {"minimum", "maximum"} and suspicions[0].hops:
            reported = [other for other in suspicions if other.stage == "reported"]
            merged = frozenset(key for other in reported for key in (other.key, *other.merged))
            suspicion = replace(suspicions[0], hops=suspicions[0].hops - 1, merged=merged)
            if suspicion.stage.startswith("broadcast"):
                self._follow_broadcast(call, name, inputs, result, suspicion)
            elif suspicion.stage == "from empty":
                self._follow_empty(call, result, suspicion)
            elif name not in _REPAIRS and not (
                suspicion.alert.check == "truncation" and name in families.OWN_DTYPE
            ):
                self._suspect(call, result, suspicion)
        elif call.flags.folds and _count(result) and (empty := _first_empty(inputs)):
            alert = Alert("empty", call.op, unpack_version(empty))
            self._follow_empty(call, result, Suspicion("from empty", alert, None))

    def _follow_broadcast(
        self, call: WatchedCall, name: str, inputs: list[Packed], result: Packed, suspicion: Suspicion
    ) -> None:
        full = max(map(_count, inputs))
        # Meeting a tensor that really has the large shape shows that the broadcast was meant.
        if any(_count(version) == full and version[:2] not in self._suspects for version in inputs):
            return
        if suspicion.stage == "broadcast of an added axis" and name in _PAIRWISE:
            return
        if _count(result) == 1 and call.flags.folds:
            self._report(suspicion.alert, suspicion.key)
        elif _count(result) == full and name in _KEEP_EVERY_ELEMENT:
            self._suspect(call, result, suspicion)
        elif name in families.REDUCTIONS | families.MATRIX_PRODUCTS and 1 < _count(result) < full:
            self._forget(suspicion.key)  # Only a table is reduced by rows.

    def _follow_empty(self, call: WatchedCall, result: Packed, suspicion: Suspicion) -> None:
        key = _line_of(call.place, "empty")
        if call.flags.name == "mean" and _count(result) and suspicion.hops == _HOPS:
            kind = "nan"  # Known without a read, so it is found on an accelerator too.
        elif (
            _count(result) <= _LARGEST_FOLLOWED
            and read_values.is_readable(call.results[0])
            and self._may_read(key)
        ):
            kind = read_values.nonfinite_kind(call.results[0])
            others = (v for v in _arguments(call) if v is not call.results[0])
            if kind and any(
                read_values.nonfinite_kind(v)
                for v in others
                if type(v) is float or read_values.is_readable(v)
            ):
                return
        else:
            return
        if kind:
            self._report_unless_repaired(call, result, replace(suspicion.alert, op=call.op, detail=kind), key)
        else:
            self._suspect(call, result, suspicion)

    def _suspect(self, call: WatchedCall, result: Packed, suspicion: Suspicion) -> None:
        if len(self._suspects) > _MOST_SUSPECTS:
            self._suspects.clear()
        self._suspects[result[:2]] = suspicion
        self._recorder.tensors.watch(call.results[0])

    def _report(self, alert: Alert, key: object) -> None:
        self._recorder.note_alert(key, alert)

    def _report_unless_repaired(self, call: WatchedCall, result: Packed, alert: Alert, key: object) -> None:
        self._report(alert, key)
        self._suspect(call, result, Suspicion("reported", alert, key))

    def _withdraw(self, key: object) -> None:
        """A program that repairs the value once knows of it, so the whole report goes."""
        self._recorder.withdraw_alert(key)
        self._forget(key)

    def _forget(self, key: object) -> None:
        for version in [v for v, other in list(self._suspects.items()) if other.key == key]:
            self._suspects.pop(version, None)

    def _may_read(self, key: object) -> bool:
        if self._skips_read(key):
            return False
        self._reads[key] += 1
        return True

    def _skips_read(self, key: object) -> bool:
        """The first reads at a line are all made, and later ones at doubling intervals."""
        visits = self._reads.get(key, 0) + 1
        if skips := visits > READS_PER_LINE and visits.bit_count() != 1:
            self._reads[key] = visits
        return skips


def _is_index(name: str, inputs: list[Packed], suspects: Container[object]) -> bool:
    """Cutting off the fraction is how a position becomes the number of a bin."""
    if name in ("embedding", "one_hot", "bincount"):
        return inputs[0][:2] in suspects
    return name in _INDEXING and inputs[0][:2] not in suspects


def _is_outer(values: list[Any], result: Packed) -> bool:
    """Whether the first two values are tensors of which every element meets every other."""
    for value in values[:2]:
        if type(value) is not tuple or type(value[0]) is not int or value[2] is result:
            return False
    return len(values) > 1 and is_outer_product(values[0][2][2], values[1][2][2])


def _first_empty(versions: list[Packed]) -> Packed | None:
    for version in versions:
        if metadata.is_empty(version[2]):
            return version
    return None


def _line_of(place: CallPoint, check: Check) -> object:
    # By context and line: one call can have two places, before and after Python specialises it.
    return check, place.context, place.line


def _count(version: Packed) -> int:
    return math.prod(size if size is not None else 1 for size in version[2][2] or ())


def _arguments(call: WatchedCall) -> list[Any]:
    given = [*call.args, *(call.kwargs or {}).values()]
    return [item for value in given for item in (value if type(value) in (list, tuple) else (value,))]
