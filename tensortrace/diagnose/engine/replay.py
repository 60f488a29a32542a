"""What the recorded calls would have been after an edit. It works on shapes alone, and runs nothing."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count

from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import (
    Added,
    Instead,
    NewArguments,
    Relayout,
    Relisted,
    Reshaping,
    Resize,
    Substitute,
)
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.axes import integers
from tensortrace.lineage.operators.description import Call, Family, Role
from tensortrace.lineage.operators.results import Misfit, results_of
from tensortrace.lineage.operators.signatures import LEGACY_CONSTRUCTOR
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.operators.traits import Axis
from tensortrace.lineage.records import Argument, Location, Op, Shape, Slice, Version

_MOST_OLDER_RUNS = 3
_MOST_ADDED = 4


class NotKnown(Exception):
    """The result of some call on the way cannot be worked out."""


class Replay:
    """Making one raises Misfit if any call would fail, and NotKnown if that cannot be told.

    An edit changes every run of its code, so the runs that went well are replayed too.
    """

    def __init__(self, context: Context, effects: Sequence[Reshaping]) -> None:
        self._context, self._window, self._last = context, context.window, context.window.last
        self.ops: dict[int, list[Op]] = defaultdict(list)
        """By a recorded operation's id: those that stand in its place, with what was added around it."""
        self.tensors: dict[tuple[int, int], Version] = {}
        """What stands in the place of each recorded tensor that is affected."""
        self.reads: dict[int, dict[int, Axis]] = {}
        self.edited: dict[int, Op] = {}
        """The recorded runs of the code that is edited."""
        self.effects = effects
        self.resized = [
            tensor for effect in effects if isinstance(effect, Resize) for tensor in effect.shapes
        ]
        self.rewritten: set[int] = set()
        """The calls that are themselves given other arguments."""
        self.last = self._last
        self.is_last_known = False
        self.is_whole = True
        """Whether the calls that do not lead to the failure could be followed too."""
        self._rewrites: dict[int, list[Callable[[Op], Op]]] = defaultdict(list)
        self._after: dict[int, list[tuple[int, Added]]] = defaultdict(list)
        self._made_as: dict[tuple[int, int], Shape] = {}
        self._passed: dict[int, Mapping[Version, Version]] = {}
        self._queue: list[int] = []
        self._waiting: dict[int, Op] = {}
        self._new_ids = count(-1, -1)
        for effect in effects:
            self._plan(effect)
        self._wake([self._last])
        while self._queue:
            self._run(self._waiting[heapq.heappop(self._queue)])

    def now(self, tensor: Version) -> Version:
        return self.tensors.get(tensor[:2], tensor)

    def _wake(self, ops: Iterable[Op]) -> None:
        for op in ops:
            if op.id not in self._waiting:
                self._waiting[op.id] = op
                heapq.heappush(self._queue, op.id)

    def _runs(self, op: Op) -> list[Op]:
        others = self._context.same_code(op)
        if op.site.via:  # One line may run many layers.
            others = [other for other in others if other.site.module == op.site.module]
        recent = [other for other in others if other.id in self._window.ops]
        older = [other for other in others if other.id not in self._window.ops][:_MOST_OLDER_RUNS]
        runs = [op, *recent, *older]
        self.edited |= {run.id: run for run in runs}
        return runs

    def _rewrite(self, op: Op, rewrite: Callable[[Op], Op]) -> None:
        self._rewrites[op.id].append(rewrite)
        self._wake([op])

    def _plan(self, effect: Reshaping) -> None:
        match effect:
            case Resize(shapes, Op() as reader):
                anew = {
                    t: with_shape(t, shape)._replace(op=next(self._new_ids)) for t, shape in shapes.items()
                }
                self._rewrite(reader, lambda op: _with_tensors(op, lambda t: anew.get(t, t)))
            case Relisted(op):
                for run in self._runs(op):
                    self.rewritten.add(run.id)
                    self._rewrite(run, lambda each: self._relisted(each, effect))
            case Resize(shapes):
                for tensor, shape in shapes.items():
                    self._made_as[tensor[:2]] = shape
                    self._change(tensor, with_shape(tensor, shape))
                    self._wake(filter(None, [self._window.ops.get(tensor.op)]))
            case NewArguments(op, arguments, name):
                for run in self._runs(op):
                    self.rewritten.add(run.id)
                    self._rewrite(run, lambda each: _given(each, arguments, name))
            case Instead(op, added):
                for run in self._runs(op):
                    self.rewritten.add(run.id)
                    self._rewrite(run, lambda each: _applied(each, added, each.inputs[0]))
            case Substitute():
                self._plan_substitutes(effect)
            case Relayout():
                self._plan_step(effect)

    def _same_call(self, tensor: Version, reader: Op) -> list[Op]:
        """A library's layer may read what it was given several times."""
        code = reader.site.location, reader.site.expression
        alike = (op for op in self._window.readers(tensor) if (op.site.location, op.site.expression) == code)
        return [*alike] or [reader]

    def _relisted(self, op: Op, effect: Relisted) -> Op:
        listed, reads = call_of(op).get(effect.parameter), self.reads[op.id]
        items = list(listed) if type(listed) is tuple else [listed]
        items += [Slice(None, None, None)] * (len(effect.order) - len(items))
        for place, number in effect.read.items():
            tensor = reads[place].tensor if place in reads else op.inputs[0]
            if place >= len(items) or number >= len(tensor.shape):
                raise NotKnown
            items[place], reads[place] = tensor.shape[number], Axis(tensor, number)
        if effect.order:
            items = [items[n] for n in effect.order]
            self.reads[op.id] = {effect.order.index(place): axis for place, axis in reads.items()}
        return _given(op, {effect.parameter: tuple(items)})

    def _under(self, tensor: Version, caller: Location | None) -> list[Op]:
        users = (*self._window.readers(tensor), *self._window.measurers(tensor))
        if not (found := [op for op in users if caller in op.site.callers]):
            raise NotKnown
        return found

    def _first_under(self, tensor: Version, caller: Location) -> Op:
        return min(self._under(tensor, caller), key=lambda op: op.id)

    def _pass(self, caller: Location | None, tensors: Mapping[Version, Version]) -> dict[int, Op]:
        """The function that a line calls gets other tensors, and reads its sizes from those too."""
        users = {op.id: op for old in tensors for op in self._under(old, caller)}
        for op in users.values():
            self._passed[op.id] = tensors
            self._rewrite(op, lambda each: _with_tensors(each, lambda t: tensors.get(t, t)))
        return users

    def _plan_substitutes(self, effect: Substitute) -> None:
        if effect.reader is None:
            self.edited |= self._pass(effect.caller, effect.tensors)
            return
        readers = {op.id: op for old in effect.tensors for op in self._same_call(old, effect.reader)}
        self.edited |= readers
        for op in readers.values():
            self._rewrite(op, lambda each: _with_tensors(each, lambda t: effect.tensors.get(t, t)))

    def _plan_step(self, effect: Relayout) -> None:
        for tensor in effect.tensors:
            if effect.caller:
                self._pass(
                    effect.caller,
                    {tensor: self._added(self._first_under(tensor, effect.caller), tensor, effect.added)},
                )
            elif effect.reader is None:
                if (maker := self._window.ops.get(tensor.op)) is None:
                    raise NotKnown
                for run in self._runs(maker):
                    self._after[run.id].append((tensor.output, effect.added))
                    self._wake([run])
            else:
                reader = next(iter(self._same_call(tensor, effect.reader)))
                if tensor not in reader.inputs:
                    raise NotKnown
                for run in self._runs(reader):
                    for given in run.inputs[reader.inputs.index(tensor) :][:1]:
                        for op in self._same_call(given, run):
                            self._step_before(op, given, effect.added)

    def _step_before(self, op: Op, tensor: Version, added: Added) -> None:
        def rewrite(each: Op) -> Op:
            given = self.now(tensor)
            stepped = self._added(op, given, added)
            return _with_tensors(each, lambda t: stepped if t == given else t)

        self._rewrite(op, rewrite)

    def _added(self, beside: Op, tensor: Version, added: Added) -> Version:
        op = _applied(replace(beside, id=next(self._new_ids), outputs=(), batch=None), added, tensor)
        if (shapes := results_of(call_of(op), op)) is None:
            raise NotKnown
        op.outputs = (Version(op.id, 0, tensor.meta._replace(shape=shapes[0])),)
        self.ops[beside.id].append(op)
        return op.outputs[0]

    def _change(self, tensor: Version, now: Version, *, is_affected: bool = True) -> None:
        self.tensors[tensor[:2]] = now
        if is_affected:
            self._wake([*self._window.readers(tensor), *self._window.measurers(tensor)])

    def _run(self, recorded: Op) -> None:
        self._context.replayed += len(recorded.inputs)
        op = self._with_sizes_read(recorded, _with_tensors(recorded, self.now))
        for rewrite in self._rewrites.get(recorded.id, ()):
            op = rewrite(op)
        op = _with_own_state(op, self._context)
        shapes = self._results(recorded, op)
        if recorded.id == self._last.id:
            self.is_last_known = shapes is not None
            metas = [op.inputs[0].meta._replace(shape=shape) for shape in shapes or () if op.inputs]
            self.last = replace(
                op, outputs=tuple(Version(op.id, n + 1, meta) for n, meta in enumerate(metas))
            )
            return
        if shapes is None and recorded.id not in self._window.ancestors:
            # A weight of any size can be initialised. Any other use of it may need the old shape.
            self.is_whole &= any(tensor[:2] in self._made_as for tensor in recorded.inputs)
            return
        if shapes is None:
            raise NotKnown
        if any(
            len(new) > len(old.shape) + _MOST_ADDED
            for new, old in zip(shapes, recorded.outputs, strict=False)
        ):
            raise Misfit  # In a loop, each turn would add a dimension.
        if len(shapes) != len(recorded.outputs) and recorded.outputs:
            raise Misfit  # The program unpacks them.
        results = tuple(map(with_shape, recorded.outputs, shapes))
        self.ops[recorded.id].append(replace(op, outputs=results))
        for old, new in zip(recorded.outputs, results, strict=True):
            for number, added in self._after.get(recorded.id, ()):
                new = self._added(recorded, new, added) if number == old.output else new
            # A tensor of the same shape may have its axes in another order.
            self._change(old, new, is_affected=bool(old.shape or new.shape))

    def _results(self, recorded: Op, op: Op) -> Sequence[Shape] | None:
        if any(tensor[:2] in self._made_as for tensor in recorded.outputs):
            return [self._made_as.get(tensor[:2], tensor.shape) for tensor in recorded.outputs]
        if recorded.id != self._last.id and _outline(op) == _outline(recorded):
            return [tensor.shape for tensor in recorded.outputs]
        if op.site.via and op.name in ("view", "reshape", "expand"):
            return None  # A library worked these sizes out, from shapes that are now others.
        return results_of(call_of(op), recorded)

    def _with_sizes_read(self, recorded: Op, op: Op) -> Op:
        reads = self.reads[recorded.id] = {}
        sizes = {}
        for place, (read, (tensor, number)) in self._window.borrowed(recorded).items():
            now = self._passed.get(recorded.id, {}).get(tensor) or self.now(tensor)
            if len(now.shape) != len(tensor.shape):
                is_read_here = read.tensor in recorded.site.expression.partition("(")[2]
                if read.dimension is None or not is_read_here:
                    raise NotKnown  # It may be unpacked, as by ``batch, steps = x.shape``.
                if not -len(now.shape) <= read.dimension < len(now.shape):
                    raise Misfit
                number = read.dimension % len(now.shape)
            reads[place] = Axis(now, number)
            if reads[place].size != tensor.shape[self._window.borrowed(recorded)[place].axis.number]:
                sizes[place] = reads[place].size
        return with_sizes(op, sizes) if sizes else op


def size_parameter(call: Call) -> str:
    return next((name for name in ("size", "shape", "repeats", "end") if call.get(name) is not None), "")


def with_sizes(op: Op, sizes: dict[int, int | None]) -> Op:
    call = call_of(op)
    if not (parameter := size_parameter(call)):
        raise NotKnown
    asked = integers(call.get(parameter))
    if op.outputs and len(asked) != len(op.outputs[0].shape):
        raise NotKnown
    return _given(op, {parameter: tuple(sizes.get(n, size) for n, size in enumerate(asked))})


def _outline(op: Op) -> object:
    """All of a call that the shapes of its results depend on."""
    bare = _with_tensors(op, lambda tensor: Version(0, 0, tensor.meta))
    return bare.name, bare.args, bare.kwargs


def with_shape(tensor: Version, shape: Shape) -> Version:
    return tensor._replace(meta=tensor.meta._replace(shape=shape))


def _with_tensors(op: Op, change: Callable[[Version], Version]) -> Op:
    def put_in(argument: Argument) -> Argument:
        if isinstance(argument, Version):
            return change(argument)
        return tuple(map(put_in, argument)) if isinstance(argument, tuple) else argument

    return replace(op, args=tuple(map(put_in, op.args)), kwargs={k: put_in(v) for k, v in op.kwargs.items()})


def _given(op: Op, arguments: Mapping[str, Argument], name: str = "") -> Op:
    parameters, args, kwargs = list(call_of(op).arguments), list(op.args), dict(op.kwargs)
    for parameter, value in arguments.items():
        position = parameters.index(parameter) if parameter in parameters else len(args)
        if position >= len(args) or parameter in kwargs:
            kwargs["axis" if parameter == "dim" and "axis" in kwargs else parameter] = value
        elif isinstance(value, tuple) and not isinstance(args[position], tuple):
            # As in view(2, 3). For torch.Tensor, a tuple would be the values.
            args[position:] = value if LEGACY_CONSTRUCTOR.fullmatch(op.name) else [value]
        else:
            args[position] = value
    return replace(op, name=name or op.name, args=tuple(args), kwargs=kwargs)


def _applied(op: Op, added: Added, tensor: Version) -> Op:
    return replace(op, name=added.name, args=(tensor, *added.args), kwargs={}, site=replace(op.site, via=()))


def _with_own_state(op: Op, context: Context) -> Op:
    """A recurrent layer that is given no state makes one to suit its input."""
    if op.name not in families.RECURRENT and not op.name.endswith("_cell"):
        return op
    call = call_of(op)
    makers = {state: context.ops.get(state.op) for state in call.in_role(Role.STATE)}
    own = [state for state, maker in makers.items() if maker and maker.name == "zeros" and maker.site.via]
    batch = call.input.shape[:2][-1 if call.is_a(Family.RECURRENT) and not call.get("batch_first") else 0]
    return _with_tensors(op, lambda t: with_shape(t, (*t.shape[:-2], batch, t.shape[-1])) if t in own else t)
