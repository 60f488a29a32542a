"""Works out a finding's story: which operations its words speak of, and what is odd about them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from tensortrace.lineage.events import Failure
from tensortrace.lineage.findings import Finding, Suspect
from tensortrace.lineage.history import History, op_id_of
from tensortrace.lineage.observations import Observation, What, first
from tensortrace.lineage.records import Location, Meta, Op
from tensortrace.lineage.story import Bearing, Label, OddSample, Story
from tensortrace.render.charts import chart_of
from tensortrace.render.overview import is_upkeep

_PROPERTIES = {
    "device": "device",
    "dtype": "dtype",
    "unsupported": "dtype",
    "shape": "shape",
    "empty": "shape",
}
_ABOUT_VALUES = ("shape/batch-leak", "shape/causal-leak", "shape/differs-from-reference")
"""Every shape on their paths is as it should be."""
_MOST_SEARCHED = 2_000
_LONGEST_ROUTE = 60


def story_of(history: History, finding: Finding) -> Story:
    """``history`` is the whole trace, with its failures and alerts."""
    last = op_id_of(finding.node) if finding.node else None
    failures = reversed(history.failures) if finding.severity == "error" else ()
    failure = next((each for each in failures if each.op == last), None)
    alerts = (each for each in reversed(history.alerts) if each.op == last and each.check == finding.check)
    seen = failure.seen if failure else next((each.seen for each in alerts), ())

    routes = _routes(history, finding)
    suspects = [_suspect_op(history, finding, each, routes.get(each.node, [])) for each in finding.suspects]
    origin = _op_at(history, finding.origin, [finding.origin_node, *finding.path, *_operand_nodes(finding)])
    origin = origin and _once_set_up(history, origin, finding.path)
    path = _path(history, finding, next(iter(suspects), origin))
    # Where the path has a step on the origin's line, an earlier step of that line is no news.
    if origin and path and origin.id < op_id_of(path[0]):
        origin = _op_at(history, finding.origin, list(path)) or origin
    if len(path) < 2 and last is not None:
        path = _last_step(history, finding, origin, last) or path
    tags = [Label(origin.id, "origin")] if origin else []
    tags += (Label(op.id, f"suspect {number}") for number, op in enumerate(suspects, 1) if op)
    if last is not None and last in history.ops:
        tags.append(Label(last, "fails" if finding.severity == "error" else "shows"))
    drawn = {*map(op_id_of, (*path, *_operand_nodes(finding))), *(tag.op for tag in tags)}
    odd = "" if finding.code in _ABOUT_VALUES else _PROPERTIES.get(finding.kind, "")
    story = Story(property=odd, chart=chart_of(finding, failure, seen))
    # One box alone says nothing that the text does not. Nor does a step of training, which takes no tensor.
    is_about_order = finding.kind == "training" and not _fed_by(history, last)
    if sum(op_id in history.ops for op_id in drawn) < 2 or story.chart or is_about_order:
        return replace(story, tags=tuple(tags))

    beside = [
        op_id
        for suspect, op in zip(finding.suspects, suspects, strict=True)
        for op_id in routes.get(suspect.node, ())
        if op and op_id >= op.id
    ]
    # An operand is the tensor that the user passed, and a library may have worked on it before it failed.
    beside += (op_id for node in _operand_nodes(finding) for op_id in routes.get(node, ()))
    is_apart = origin is not None and origin.node not in path and origin.id not in _fed_by(history, last)
    story = replace(
        story,
        path=path or (f"op{max(drawn)}",),
        tags=tuple(tags),
        links=(Bearing(origin.id, last),) if is_apart and origin and last and origin.id < last else (),
        beside=tuple(op_id for op_id in dict.fromkeys(beside) if op_id not in drawn),
        carried="" if story.property else _carried(failure, seen),
    )
    return _with_write(_with_sample(history, story, failure, seen), finding, failure, origin)


def _operand_nodes(finding: Finding) -> list[str]:
    return [operand.node for operand in finding.operands if operand.node]


def _fed_by(history: History, op_id: int | None) -> set[int]:
    op = history.ops.get(op_id) if op_id is not None else None
    return {version.op for version in op.inputs} if op else set()


def _op_at(history: History, line: Location | None, nodes: list[str | None]) -> Op | None:
    """A line may have run none, as a move that was never made has not."""
    ops = (history.ops.get(op_id_of(node)) for node in nodes if node and line)
    return next((op for op in ops if op and str(op.site.location) == str(line)), None)


def _sets_up(op: Op) -> bool:
    """Also for a layer that is built while the model runs."""
    return is_upkeep(op) or any(name.endswith(".__init__") for name in op.site.via)


def _once_set_up(history: History, made: Op, path: tuple[str, ...]) -> Op:
    """A weight's setup is one step to its user, and only the last of its operations has the weight's name."""
    for op in (history.ops.get(op_id) for op_id in map(op_id_of, path) if op_id > made.id):
        if not (op and _sets_up(op) and str(op.site.location) == str(made.site.location)):
            break
        if [each.meta for each in op.outputs] != [each.meta for each in made.outputs]:
            break
        made = op
    return made


def _last_step(history: History, finding: Finding, origin: Op | None, last: int) -> tuple[str, ...]:
    """For a finding with no path: the tensor that the origin, or the odd operand, gives the last call."""
    op, odd = history.ops.get(last), {operand.node for operand in finding.operands if operand.odd}
    for given in op.inputs if op and not finding.suspects else ():
        if given.op in history.ops and (given.op == origin.id if origin else given.node in odd):
            return f"op{given.op}", given.node, f"op{last}"
    return ()


def _suspect_op(history: History, finding: Finding, suspect: Suspect, route: list[int]) -> Op | None:
    """An operation of that line, or else the one that the suspect speaks of, such as its layer's call."""
    # A layer's weight has its name only at the last step of its setup. The first is a bare `empty`.
    weight = None
    for op in map(history.ops.get, route):
        if not (op and _sets_up(op) and str(op.site.location) == str(suspect)):
            break
        weight = op
    nodes = [suspect.node, finding.node, *finding.path, *_operand_nodes(finding)]
    spoken_of = history.ops.get(op_id_of(suspect.node)) if suspect.node else None
    return weight or _op_at(history, suspect, nodes) or spoken_of


def _path(history: History, finding: Finding, blamed: Op | None) -> tuple[str, ...]:
    """Each node once, and without the steps that set up the weight that is blamed or comes first."""
    start = history.ops.get(op_id_of(finding.path[0])) if finding.path else None
    blamed = blamed or (start and _once_set_up(history, start, finding.path))

    def is_setup(op_id: int) -> bool:
        return bool(blamed and op_id < blamed.id and (op := history.ops.get(op_id)) and _sets_up(op))

    return tuple(node for node in dict.fromkeys(finding.path) if not is_setup(op_id_of(node)))


def _routes(history: History, finding: Finding) -> dict[str | None, list[int]]:
    """By node, the operations that join each suspect and operand to the failure. ``path`` serves only one."""
    nodes = (*(suspect.node for suspect in finding.suspects), *_operand_nodes(finding))
    starts = {node: op_id_of(node) for node in nodes if node}
    if not starts or not finding.node:
        return {}
    queue, oldest = [op_id_of(finding.node)], min(starts.values())
    reader: dict[int, int] = {}
    for op_id in queue:
        op = history.ops.get(op_id)
        for version in op.inputs if op and len(queue) < _MOST_SEARCHED else ():
            if version.op >= oldest and version.op not in reader:
                reader[version.op] = op_id
                queue.append(version.op)
    routes = {node: [start] for node, start in starts.items() if start in reader}
    for route in routes.values():
        while route[-1] in reader:
            route.append(reader[route[-1]])
    return {node: route for node, route in routes.items() if len(route) <= _LONGEST_ROUTE}


def _carried(failure: Failure | None, seen: tuple[Observation, ...]) -> str:
    if failure and failure.values:
        value, is_label = failure.values.spread.value, failure.values.limit.use == "class"
        return "NaN" if value == "nan" else f"the {'label' if is_label else 'value'} {value}"
    kinds = {each.text for each in seen if each.what is What.HOLDS}
    return " or ".join(word for word in ("NaN", "inf") if word.lower() in kinds)


def _with_sample(
    history: History, story: Story, failure: Failure | None, seen: tuple[Observation, ...]
) -> Story:
    ops = filter(None, (history.ops.get(op_id_of(node)) for node in story.path if node.startswith("op")))
    for op in ops:
        if op.batch and (op.role == "collate" or op.error):
            for row in _odd_rows(op, story, failure, seen):
                column = op.batch.column(op.key)
                sample = column.samples[row] if column and row < len(column.samples) else None
                dataset = sample.dataset if sample else op.batch.dataset
                position = sample.position if sample else op.batch.indices[row]
                name = f"row {row}" if position is None else f"{dataset}[{position}]"
                what = story.carried or (sample and _value_of(sample.meta, story.property))
                remark = Label(op.id, f"{name} {'is' if story.property else 'holds'} {what}")
                return replace(story, sample=OddSample(op.id, row), remarks=(remark,))
    return story


def _value_of(meta: Meta, name: str) -> str:
    return meta.shape_text if name == "shape" else f"on {meta.device}" if name == "device" else meta.dtype


def _odd_rows(op: Op, story: Story, failure: Failure | None, seen: tuple[Observation, ...]) -> Iterator[int]:
    assert op.batch is not None
    rows: list[int] = []
    if story.property:
        column = op.batch.column(op.key)
        rows = column.odd_rows(story.property) if column else []  # type: ignore[arg-type]
        # Where many differ, the path says which one the text speaks of.
        on_path = [
            row for row in rows if column and (its := column.samples[row].tensor) and its.node in story.path
        ]
        rows = on_path or rows
    elif failure and failure.values and failure.values.row is not None:
        rows = [failure.values.row]
    elif (where := first(seen, What.BATCH_ROW)) and where.tensor and where.tensor.op == op.id:
        rows = list(where.index)
    return (row for row in rows if row < len(op.batch.indices))


def _with_write(story: Story, finding: Finding, failure: Failure | None, write: Op | None) -> Story:
    """For a tensor that was saved for backward, and then changed in place."""
    saved = failure.graph.overwritten if failure and failure.graph else None
    name = next((operand.name for operand in finding.operands if operand.odd), None)
    if not (failure and saved and name):
        return story
    remarks = {saved.op: f"saved {name} for backward", failure.op: f"needs {name} as it was"}
    if write is None or not saved.op < write.id < failure.op:
        return replace(story, remarks=tuple(Label(*each) for each in remarks.items()))
    remarks[write.id] = f"changed {name} in place"
    links = (Bearing(saved.op, write.id), Bearing(write.id, failure.op))
    return replace(story, remarks=tuple(Label(*each) for each in remarks.items()), links=links)
