"""Tells a model's operations from those of another that ran through the same lines, as in an ensemble."""

from __future__ import annotations

from collections.abc import Iterator

from tensortrace.capture.shapes.flow import Flow, Operation, RanPlace

Run = tuple[int, Operation, bool]
"""A record's id, its operation, and whether it used the model's weights."""


def ids_of_other_models(flow: Flow) -> set[int]:
    """Another model's call uses none of this one's weights, though it comes to a place that does."""
    operations = (operation for place in flow.places for operation in place.operations.values())
    if not any(operation.weights and operation.ran_without_weights for operation in operations):
        return set()
    return {
        op_id
        for call in _calls(flow)
        if any(operation.weights for _, operation, _ in call) and not any(is_own for *_, is_own in call)
        for op_id, *_ in call
    }


def _calls(flow: Flow) -> Iterator[list[Run]]:
    """Calls are not recorded. One ends where the outermost module changes, or starts again."""
    models = {place: _outermost_module(place) for place in flow.places}
    call: list[Run] = []
    for run in flow.runs():
        operation = run[1]
        if call and (operation is call[0][1] or models[operation.place] is not models[call[0][1].place]):
            yield call
            call = []
        if models[operation.place]:
            call.append(run)
    yield call


def _outermost_module(place: RanPlace) -> RanPlace | None:
    return next((outer for outer in reversed(list(place.outward())) if outer.is_module_call), None)
