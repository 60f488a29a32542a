"""Observations as a file has them: any string for what was seen, and one list for all of the numbers."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from tensortrace.lineage.events import Alert
from tensortrace.lineage.observations import NUMBERS, Observation, What
from tensortrace.lineage.records import Location, Version

_KNOWN = {what.value: what for what in What}
_SEEN_BY_DETAIL = {
    "cleared": (What.REACHED,),
    "cut": (What.NOT_REACHED,),
    "restarted": (What.NOT_REACHED,),
    "other model": (What.NOT_HELD,),
    "replaced": (What.NOT_HELD, What.BESIDE_TRAINED),
    "left out": (What.NOT_HELD, What.BESIDE_TRAINED),
    "unregistered": (What.NOT_HELD, What.BESIDE_TRAINED, What.IN_PLAIN_CONTAINER),
    "made plain": (What.COMPUTED,),
    "made in forward": (What.MADE_EACH_STEP,),
}


@dataclass(frozen=True, slots=True)
class StoredObservation:
    what: str
    tensor: Version | None = None
    text: str = ""
    location: Location | None = None
    numbers: tuple[int, ...] = ()


def as_stored(seen: Iterable[Observation]) -> list[StoredObservation]:
    return [
        StoredObservation(each.what.value, each.tensor, each.text, each.location, each.numbers)
        for each in seen
    ]


def observations_in(stored: Iterable[StoredObservation]) -> tuple[Observation, ...]:
    """A kind that only a later release knows is left out."""
    return tuple(_observation(each) for each in stored if each.what in _KNOWN)


def _observation(stored: StoredObservation) -> Observation:
    what, fields = _KNOWN[stored.what], dict[str, Any]()
    for place, (name, number) in enumerate(zip(NUMBERS.get(what, ()), stored.numbers, strict=False)):
        fields[name] = (
            stored.numbers[place:] if name == "index" else bool(number) if name == "is_new" else number
        )
    return Observation(what, stored.tensor, stored.text, stored.location, **fields)


def with_detail_read(alert: Alert) -> Alert:
    """A file may say in one word, its ``detail``, what was seen of weights that do not learn."""
    if alert.check != "not-learning" or alert.detail not in _SEEN_BY_DETAIL:
        return alert
    return replace(alert, detail="", seen=(*alert.seen, *map(Observation, _SEEN_BY_DETAIL[alert.detail])))
