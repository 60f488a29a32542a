"""Gathers what only a live traceback knows about a failure, so that diagnosis can work from records alone."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

from tensortrace.capture.postmortem import (
    autograd_graph,
    bad_values,
    checkpoints,
    constructors,
    pipelines,
    python_checks,
    uncollatable,
)
from tensortrace.capture.postmortem.assignments import assignment_of
from tensortrace.capture.postmortem.failing_sample import sample_under
from tensortrace.capture.postmortem.frame_values import contents, locals_of, named_values
from tensortrace.capture.postmortem.module_slots import held_by
from tensortrace.capture.postmortem.objects.gather import find_non_tensor
from tensortrace.capture.postmortem.refused_calls import Refusal, find_refusal
from tensortrace.capture.postmortem.scene import Scene
from tensortrace.capture.postmortem.tracebacks import TracebackEntry, causes_of, steps_within
from tensortrace.capture.recorder import metadata
from tensortrace.capture.recorder.error_text import message_of, summary_of
from tensortrace.capture.recorder.recorder import Recorder, marks_of
from tensortrace.capture.recorder.value_ranges import Offence
from tensortrace.capture.source.call_tree import CallPoint
from tensortrace.capture.source.module_paths import CALL_CODE
from tensortrace.capture.source.notebook_cells import file_of
from tensortrace.capture.source.user_code import is_user_code
from tensortrace.lineage.errors import Complaint, complaint_in
from tensortrace.lineage.events import Failure, ModuleSlot
from tensortrace.lineage.evidence import Limit, SampleEvidence
from tensortrace.lineage.history import History
from tensortrace.lineage.objects import NonTensor
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import Batch, Location, Site, Version
from tensortrace.lineage.store.packing import unpack_version
from tensortrace.support import internal_errors
from tensortrace.syntax.code import Code, code_in

_MOST_ANCESTORS = 300
_DEEPEST_GROUP = 4
_LATEST = 8
_CHECKED_ERRORS = (RuntimeError, ValueError, AssertionError, TypeError, IndexError, AttributeError)


def examine(recorder: Recorder, error: BaseException) -> Failure | None:
    """None when the error has nothing to do with tensors or samples."""
    with recorder.paused():
        failures = (_Examination(recorder, cause, error).failure() for cause in _suspects(error))
        failure = next(filter(None, failures), None)
    if failure and not failure.values and _is_library_at_fault(failure):
        return None
    if failure and failure.batch:
        given = {version.shape for version in recorder.operations()[failure.op].inputs}
        uneven = [
            column for column in failure.batch.columns if len({sample.meta for sample in column.samples}) > 1
        ]
        if uneven:
            column = max(
                uneven, key=lambda column: len(given & {sample.meta.shape for sample in column.samples})
            )
            recorder.show_samples_on(failure.op, failure.batch, column.key)
    return failure


def _is_library_at_fault(failure: Failure) -> bool:
    """If an assert had made cuDNN or cuBLAS fail, the GPU would now refuse every call."""
    if complaint_in(failure.message) is not Complaint.GPU_LIBRARY_FAILED or not torch.cuda.is_initialized():
        return False
    try:
        torch.cuda.synchronize()
    except RuntimeError as error:
        return complaint_in(str(error)) is not Complaint.DEVICE_ASSERT
    return True


def _suspects(error: BaseException, depth: int = _DEEPEST_GROUP) -> Iterator[BaseException]:
    """Root causes first. A task group wraps the errors of its tasks."""
    for cause in reversed(list(causes_of(error))):
        for member in cause.exceptions if depth and isinstance(cause, BaseExceptionGroup) else ():
            yield from _suspects(member, depth - 1)
        yield cause


def _with_evidence(failure: Failure, scene: Scene, refused: tuple[Limit, Offence] | None) -> Failure:
    """What only some kinds of error need. A fault in gathering one part costs only that part."""
    with internal_errors.contained():
        failure = replace(failure, graph=autograd_graph.gather(scene))
    with internal_errors.contained():
        failure = replace(failure, values=bad_values.gather(scene, refused))
    with internal_errors.contained():
        failure = replace(failure, checkpoint=checkpoints.gather(scene))
    with internal_errors.contained():
        if failure.graph is None and failure.checkpoint is None:
            failure = replace(failure, pipeline=pipelines.gather(scene), built=pipelines.text_steps(scene))
    with internal_errors.contained():
        if failure.graph and failure.graph.overwritten:
            failure = replace(
                failure, built=constructors.in_place_layers(scene, failure.graph.overwritten.op)
            )
    return failure


class _Examination:
    def __init__(self, recorder: Recorder, error: BaseException, raised: BaseException) -> None:
        """``raised`` is the error itself, or one that was raised from it."""
        self._recorder, self._error = recorder, error
        self._failed: int | None = None
        self._marks = (marks_of(error), marks_of(raised))
        self._steps = steps_within(error, raised)
        self._own = [step for step in self._steps if self._is_users(step)]
        selves = [
            (step, locals_of(step.frame).get("self"))
            for step in self._steps
            if step.frame.f_code is CALL_CODE or step in self._own
        ]
        running = [(step, value) for step, value in selves if issubclass(type(value), nn.Module)]
        self._modules: list[Any] = [value for _, value in running]
        self._is_called = bool(running) and running[0][0] not in self._own
        """False if the outermost module runs a method by name. The site's model is then one of its parts."""

    @cached_property
    def _complaint(self) -> Complaint | None:
        return complaint_in(str(self._error))

    @cached_property
    def _non_tensor(self) -> NonTensor | None:
        with internal_errors.contained():
            return find_non_tensor(self._recorder, self._error, self._steps, self._own)
        return None

    @cached_property
    def _refusal(self) -> Refusal | None:
        with internal_errors.contained():
            return find_refusal(self._error, self._steps, self._own, self._recorder.user_packages)
        return None

    @cached_property
    def _sample(self) -> SampleEvidence | None:
        with internal_errors.contained():
            return sample_under(self._error, self._steps, self._own)
        return None

    @cached_property
    def _own_check(self) -> str | None:
        """The program's own ``assert`` or ``raise``, unless it passes on PyTorch's words."""
        is_own = self._own and self._own[-1] is self._steps[-1]
        written = python_checks.raising_text(self._own[-1]) if is_own else None
        return written if complaint_in(message_of(self._error, written)) is self._complaint else None

    def failure(self) -> Failure | None:
        failed = [entry for entry in self._recorder.failures if entry.marks == self._marks[0]]
        loading = [
            entry.batch for entry in self._recorder.failures if entry.batch and entry.marks in self._marks
        ]
        for entry in failed[-1:]:
            if entry.examined:
                return self._with_callers(entry.examined) if entry.is_replicas else entry.examined
        op_ids = [entry.op for entry in failed if entry.op is not None][-2:]
        # torch._assert is given only the outcome of a test.
        op_ids = [op_id for op_id in op_ids if self._recorder.operations()[op_id].name != "_assert"]
        if len(op_ids) == 2 and self._recorder.operations()[op_ids[1]].name != "multi_head_attention_forward":
            del op_ids[0]
        if op_ids and (inner := self._record_inside_backward(op_ids[0])) is not None:
            op_ids = [inner]
        op_id = op_ids[0] if op_ids else self._record_check()
        if op_id is None and self._refusal:
            op_id = self._record("check", self._refusal.tensors, {})
        if op_id is None and self._sample is None and self._is_in_constructor():
            # The message is left out, since it may quote a dataset's data.
            op_id = self._recorder.add("check", self._place(), (), (), (), error=self._types[0])
            return Failure(op_id, "", types=self._types)
        if op_id is None:
            return self._of_sample(next(reversed(loading), None))
        self._failed = op_id
        self._look_back(op_id)
        names, slots = self._names_and_slots(op_id)
        layer = vars(self._modules[-1]) if self._modules else {}
        failure = Failure(
            op_id,
            message_of(self._error, None if op_ids else self._own_check),
            names,
            slots,
            outer=op_ids[1] if len(op_ids) == 2 else None,
            batch=next(reversed(loading), None),
            layer={name: value for name, value in layer.items() if type(value) in (int, bool)},
            non_tensor=None if self._recorder.operations()[op_id].outputs else self._non_tensor,
            types=self._types,
            loaders=self._loaders(),
            sample=self._sample,
            refused=self._refusal.evidence if self._refusal and not op_ids else None,
        )
        refused = next((entry.refused for entry in failed if entry.op == op_id), None)
        return _with_evidence(
            failure, Scene(self._recorder, self._error, self._steps, self._own, op_id), refused
        )

    def _is_in_constructor(self) -> bool:
        """Of a model or a dataset of the user's, which may have been given its arguments crossed."""
        frames = (step.frame for step in self._own if step.frame.f_code.co_name == "__init__")
        built = (type(locals_of(frame).get("self")) for frame in frames)
        return isinstance(self._error, (*_CHECKED_ERRORS, KeyError)) and any(
            nn.Module in kind.__mro__ or Dataset in kind.__mro__ for kind in built
        )

    def _with_callers(self, failure: Failure) -> Failure:
        self._failed = failure.op
        names, slots = self._names_and_slots(failure.op)
        return replace(
            failure,
            names={**names, **failure.names},
            slots={**failure.slots, **slots},
            loaders=self._loaders(),
        )

    def _of_sample(self, batch: Batch | None) -> Failure | None:
        """The message is left out, since it is apt to quote the sample's data."""
        if self._sample is None:
            return None
        op_id = self._recorder.add("check", self._place(), (), (), (), error=self._types[0])
        return Failure(op_id, "", batch=batch, types=self._types, sample=self._sample)

    @property
    def _types(self) -> tuple[str, ...]:
        return tuple(kind.__name__ for kind in type(self._error).__mro__[:-3]) or ("Exception",)

    def _place(self) -> CallPoint:
        frames = [(step.frame, step.instruction, step.line) for step in self._steps]
        return self._recorder.places.locate_raised(frames)

    def _loaders(self) -> dict[str, Location]:
        found = {}
        for step in self._own:
            for name, value in locals_of(step.frame).items():
                if issubclass(type(value), DataLoader):
                    lines = (assignment_of(value, outer, made_by=_builds_a_loader) for outer in self._own)
                    if built := next(filter(None, lines), None):
                        found[name] = built
        return found

    def _is_users(self, step: TracebackEntry) -> bool:
        module = str(step.frame.f_globals.get("__name__"))
        return is_user_code(step.frame.f_code.co_filename, module, self._recorder.user_packages)

    def _record_check(self) -> int | None:
        """Stand a failed operation in for a check that was written in Python."""
        if not self._steps or not isinstance(self._error, _CHECKED_ERRORS):
            return None
        last = self._steps[-1]
        named: dict[str, Any] = {}
        args: Any = ()
        if (misfit := checkpoints.operands(self._error, self._steps)) is not None:
            name, args = "load_state_dict", misfit
        elif (compiled := python_checks.given_to_compiled(self._steps)) is not None:
            name, args = "torch.compile", compiled
        elif uncollatable.samples_refused(self._error, self._steps) or (
            isinstance(self._error, TypeError) and pipelines.is_in_transform(self._steps)
        ):
            name = "check"
        elif last.frame.f_code is nn.Parameter.__new__.__code__:
            name, args = "Parameter", (locals_of(last.frame).get("data"),)
        elif self._own and (lacking := python_checks.tensor_without_grad(self._complaint, self._own[-1])):
            name, args, named = "check", lacking[1:], {"test": lacking[0][-80:]}
        elif checked := bad_values.checked_by_distribution(self._error, self._steps):
            name, args, named = "check", checked[1:2], {"test": checked[0]}
        elif self._complaint in (Complaint.DEVICE_ASSERT, Complaint.GPU_LIBRARY_FAILED):
            name = "check"
        elif refused := python_checks.refused_non_leaf(self._complaint, last):
            name, args = "check", refused
        elif self._complaint is Complaint.UNPACKING and (split := self._split_on(last)) is not None:
            return split
        elif self._non_tensor or self._complaint is Complaint.UNEQUAL_SAMPLES:
            name = "check"
        elif self._refusal and self._refusal.evidence.by != "library":
            return None
        else:
            is_einops = type(self._error).__name__ == "EinopsError"
            test, args = python_checks.checked_tensors(self._error, last, last in self._own)
            if not args and (is_einops or last.frame.f_code.co_name == "_assert"):
                below = self._steps[self._steps.index(self._own[-1]) :] if self._own else self._steps
                args = python_checks.checked_by_library(self._error, below)
            if not args:
                return None
            name, named = "check", {"test": test[:80]}
            if self._modules and last not in self._own:
                tables = (vars(self._modules[-1]).get(table, {}) for table in ("_parameters", "_buffers"))
                weights = [weight for table in tables for weight in table.values() if weight is not None]
                named.update({"weight": weights[0]} if weights else {})
        return self._record(name, args, named)

    def _split_on(self, step: TracebackEntry) -> int | None:
        """The call that has just made too many or too few pieces for ``q, k, v = ...``."""
        ops, now = self._recorder.operations(), self._recorder.next_id()
        op = next(filter(None, map(ops.get, range(now, now - _LATEST, -1))), None)
        at = op and (op.site.library or op.site.location)
        is_here = at and (at.file, at.line) == (file_of(step.frame.f_code), step.line)
        return op.id if op and is_here and op.name in families.SPLITS | {"unbind"} else None

    def _record_inside_backward(self, op_id: int) -> int | None:
        """The mode is off in a hook or a custom ``backward``, so the failing line is read from the source."""
        is_backward = self._recorder.operations()[op_id].name in ("backward", "autograd.grad")
        if not (is_backward and self._steps and self._steps[-1] in self._own[1:]):
            return None
        name, tensors = python_checks.operation_on(self._steps[-1])
        return self._record(name, tensors, {}) if tensors else None

    def _record(self, name: str, args: Any, named: dict[str, Any]) -> int:
        recorder, place = self._recorder, self._place()
        kwargs = tuple(zip(named, recorder.pack(named.values(), place), strict=True))
        summary = summary_of(self._error, self._own_check)
        return recorder.add(name, place, recorder.pack(args, place), kwargs, (), error=summary)

    def _look_back(self, op_id: int) -> None:
        """A legacy constructor that is called through an alias runs unseen, but the source still shows it."""
        ops = self._recorder.operations()
        adopted = {
            op.outputs[0]: op
            for op in History(ops).ancestors([op_id], _MOST_ANCESTORS).values()
            if op.name == "existing"
        }
        sites = {
            version: op.site for version, op in adopted.items() if _calls_a_constructor(op.site.expression)
        }
        for step in self._own if adopted else ():
            for value in locals_of(step.frame).values():
                version = self._version(value)
                if version in adopted and (line := assignment_of(value, step, made_by=_is_constructor)):
                    sites.setdefault(version, Site(line))
        for version, site in sites.items():
            self._recorder.store.records[version.op] = replace(adopted[version], name="assigned", site=site)

    def _names_and_slots(self, op_id: int) -> tuple[dict[Version, str], dict[Version, ModuleSlot]]:
        names: dict[Version, str] = {}
        slots: dict[Version, ModuleSlot] = {}
        values = named_values(self._own[-1].code, self._own[-1].frame) if self._own else []
        values += [entry for name, value in values for entry in contents(name, value)]
        for name, value in values:
            if version := self._version(value):
                names.setdefault(version, name)
        called = [(name, value) for name, value in values if issubclass(type(value), nn.Module)]
        model = self._recorder.operations()[op_id].site.model
        outermost = [(model if model and self._is_called else "self", module) for module in self._modules[:1]]
        for name, module in [*called, *outermost]:
            for held in held_by(module):
                if version := self._version(held.tensor):
                    names.setdefault(version, name + _subscripted(held.path))
        for _, module in [*outermost, *called]:
            found = list(held_by(module))
            kinds = tuple({self._kind(held.tensor): 0 for held in found if held.slot.kind == "parameter"})
            for held in found:
                if version := self._version(held.tensor):
                    slots.setdefault(version, replace(held.slot, elsewhere=kinds))
        if self._own:
            for name, value in locals_of(self._own[-1].frame).items():
                # pytest keeps the parts of an assertion in variables such as @py_assert1.
                if name.isidentifier() and not name.startswith("_") and (version := self._version(value)):
                    names.setdefault(version, name)
        return names, slots

    def _kind(self, tensor: Any) -> tuple[str, str]:
        """Device and dtype as recorded, since a rehearsal may have ended while the error was on its way."""
        version = self._version(tensor)
        return (version.meta if version else metadata.read(tensor))[:2]

    def _version(self, value: Any) -> Version | None:
        version = self._recorder.tensors.version(value) if metadata.is_tensor(value) else None
        found, ops = unpack_version(version) if version else None, self._recorder.operations()
        # Lightning moves the model back to the CPU while the error is on its way.
        while found and self._failed is not None and found.op > self._failed:
            later = ops.get(found.op)
            if later is None or later.name not in families.REPLACEMENTS:
                break
            found = later.inputs[0]
        return found


def _calls_a_constructor(expression: str) -> bool:
    return any(map(_is_constructor, code_in(expression).inside(ast.Call)))


def _is_constructor(call: Code) -> bool:
    """By a name of its own, as after ``Tensor = torch.FloatTensor``."""
    return isinstance(call.node.func, ast.Name) and call.called.endswith("Tensor")


def _builds_a_loader(call: Code) -> bool:
    return call.called.endswith("Loader")


def _subscripted(path: str) -> str:
    return "".join(f"[{part}]" if part.isdecimal() else f".{part}" for part in path.split(".")[1:])
