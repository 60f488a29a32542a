"""How each record looks in a ``.ttrace.json`` file. docs/file-format.md says the same in words."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, get_args

from tensortrace.lineage.events import Alert, Failure, ModuleSlot
from tensortrace.lineage.evidence import (
    CheckpointEvidence,
    GraphEvidence,
    Limit,
    PipelineEvidence,
    RefusedCall,
    SampleEvidence,
    SavedTensor,
    Spread,
    Tokenizer,
    Transform,
    Uncollatable,
    ValueEvidence,
)
from tensortrace.lineage.file.field_codecs import (
    Codec,
    Tables,
    Writing,
    decode_field,
    many,
    matching,
    one_of,
    optional,
    record,
    row,
    scalar,
    shared,
    unexpected,
)
from tensortrace.lineage.file.observed import StoredObservation, as_stored, observations_in, with_detail_read
from tensortrace.lineage.findings import Clue, Edit, Finding, Operand, Severity, Suspect
from tensortrace.lineage.objects import Item, Link, NonTensor
from tensortrace.lineage.records import (
    Batch,
    Column,
    Location,
    Meta,
    ModuleCall,
    Op,
    OtherArgument,
    Route,
    Sample,
    Site,
    SizeName,
    SizeRead,
    Slice,
    Version,
)
from tensortrace.lineage.story import Bearing, Cell, Chart, Label, OddSample, Row, Story

TEXT = scalar("a string", lambda data: type(data) is str)
FLAG = scalar("true or false", lambda data: type(data) is bool)
INTEGER = scalar("an integer", lambda data: type(data) is int)
COUNT = scalar("an integer from 0 up", lambda data: type(data) is int and data >= 0)
NUMBER = scalar("a number", lambda data: type(data) in (int, float) and abs(data) < float("inf"))
TEXT_OR_INTEGER = scalar("a string or an integer", lambda data: type(data) in (str, int))
NODE = matching("a node name such as op12 or t12.0", r"op\d{1,20}|t\d{1,20}\.\d{1,20}")
SHAPE = optional(many(optional(COUNT)))


def _pair(first: Codec, second: Codec) -> Codec:
    return row(lambda *both: both, first, second)


def _mapping(key: Codec, value: Codec) -> Codec:
    """Pairs keep their order when a tool sorts the keys of every object."""
    pairs = many(_pair(key, value))
    return Codec(
        lambda mapping, writing: pairs.encode(mapping.items(), writing),
        lambda data, tables: dict(pairs.decode(data, tables)),
    )


_LINE = {
    "file": TEXT,
    "line": INTEGER,
    "function": TEXT,
    "source": TEXT,
    "cell": optional(INTEGER),
    "cell_id": optional(TEXT),
    "continued": TEXT,
}
_location = record(Location, **_LINE)
LOCATION = shared("locations", _location)

_meta = row(Meta, TEXT, TEXT, SHAPE)
META = shared("metas", _meta)
_version = row(Version, COUNT, COUNT, META)


def _decode_version(data: Any, tables: Tables) -> Any:
    """Most of a file is versions, so a sound one takes a short way."""
    if type(data) is list and len(data) == 3:
        op, output, meta = data
        if (
            type(op) is type(output) is type(meta) is int
            and op | output | meta >= 0
            and meta < len(tables["metas"])
        ):
            return tuple.__new__(Version, (op, output, tables["metas"][meta]))
    return _version.decode(data, tables)


VERSION = Codec(
    lambda version, writing: [version[0], version[1], META.encode(version[2], writing)], _decode_version
)

_site = record(
    Site,
    location=optional(LOCATION),
    expression=TEXT,
    target=TEXT,
    discarded=FLAG,
    via=many(TEXT),
    library=optional(LOCATION),
    callers=many(LOCATION),
    module=TEXT,
    module_type=TEXT,
    model=TEXT,
    autocast=optional(LOCATION),
    method=FLAG,
    sizes=many(row(SizeRead, TEXT, optional(INTEGER))),
    modules=many(row(ModuleCall, TEXT, TEXT, optional(LOCATION), TEXT)),
    size_names=many(row(SizeName, TEXT, TEXT, INTEGER)),
)
SITE = shared("sites", _site)

_sample = row(Sample, TEXT, optional(TEXT_OR_INTEGER), TEXT, META, optional(VERSION))
_column = record(Column, key=TEXT, samples=many(_sample), site=optional(SITE), seen=many(_pair(META, COUNT)))
_batch = record(
    Batch,
    number=INTEGER,
    dataset=TEXT,
    indices=many(optional(TEXT_OR_INTEGER)),
    columns=many(_column),
    worker=optional(COUNT),
    iterable=FLAG,
)
BATCH = shared("batches", _batch)

_TAGGED = {
    "tensor": VERSION,
    "foreign": record(OtherArgument, type=TEXT, text=TEXT, shape=SHAPE),
    "slice": row(Slice, optional(INTEGER), optional(INTEGER), optional(INTEGER)),
}


def _encode_argument(value: Any, writing: Writing) -> Any:
    if isinstance(value, Version):
        return {"tensor": VERSION.encode(value, writing)}
    if isinstance(value, tuple):
        return ARGUMENTS.encode(value, writing)
    if isinstance(value, OtherArgument):
        return {"foreign": _TAGGED["foreign"].encode(value, writing)}
    if isinstance(value, Slice):
        return {"slice": [value.start, value.stop, value.step]}
    return TEXT.encode(value, writing)


def _decode_argument(data: Any, tables: Tables) -> Any:
    if type(data) is dict:
        for tag in _TAGGED:
            if tag in data:
                return decode_field(data, tag, _TAGGED[tag], tables)
    elif type(data) is list:
        return ARGUMENTS.decode(data, tables)
    elif type(data) is not float:
        return data
    raise unexpected(
        data, "null, a boolean, an integer, a string, a list, or a tensor, foreign or slice object"
    )


ARGUMENT = Codec(_encode_argument, _decode_argument)
ARGUMENTS = many(ARGUMENT)

OP = record(
    Op,
    id=COUNT,
    name=TEXT,
    site=SITE,
    args=ARGUMENTS,
    kwargs=_mapping(TEXT, ARGUMENT),
    outputs=many(VERSION),
    role=TEXT,
    error=optional(TEXT),
    batch=optional(BATCH),
    key=TEXT,
    skipped=COUNT,
    routes=many(row(Route, COUNT, TEXT_OR_INTEGER, COUNT, optional(INTEGER))),
    gradient=TEXT,
)

FINDING = record(
    Finding,
    kind=TEXT,
    severity=one_of(get_args(Severity)),
    title=TEXT,
    location=optional(LOCATION),
    operands=many(
        record(
            Operand,
            name=TEXT,
            meta=META,
            node=optional(NODE),
            odd=FLAG,
            dimension=optional(INTEGER),
            axes=many(TEXT),
        )
    ),
    cause=TEXT,
    origin=optional(LOCATION),
    notes=many(TEXT),
    others=many(record(Clue, text=TEXT, location=optional(LOCATION), node=optional(NODE))),
    steps=many(TEXT),
    fix=TEXT,
    path=many(NODE),
    node=optional(NODE),
    check=TEXT,
    count=COUNT,
    rehearsal=FLAG,
    rank=optional(COUNT),
    text=TEXT,
    code=TEXT,
    edits=many(record(Edit, location=LOCATION, old=TEXT, new=TEXT, condition=TEXT)),
    suspects=many(record(Suspect, **_LINE, reason=TEXT, node=optional(NODE), condition=TEXT)),
    origin_node=optional(NODE),
)

_graph = record(
    GraphEvidence,
    earlier=many(COUNT),
    freed=many(COUNT),
    overwritten=optional(record(SavedTensor, op=COUNT, slot=TEXT)),
    optimized=many(VERSION),
    switched_off=_mapping(COUNT, LOCATION),
    left_graph=_mapping(COUNT, LOCATION),
    collected=optional(LOCATION),
)
_limit = record(
    Limit,
    tensor=VERSION,
    use=TEXT,
    low=optional(NUMBER),
    high=optional(NUMBER),
    table=optional(VERSION),
    axis=COUNT,
    ignored=optional(INTEGER),
)
_spread = record(Spread, value=TEXT, low=NUMBER, high=NUMBER, distinct=COUNT, distinct_beyond=COUNT)
_values = record(
    ValueEvidence,
    op=COUNT,
    limit=_limit,
    spread=_spread,
    path=many(VERSION),
    is_whole=FLAG,
    row=optional(COUNT),
    is_constant=FLAG,
    has_lost_write=FLAG,
    suspects=many(COUNT),
    tokenizer=optional(record(Tokenizer, size=COUNT, added=optional(LOCATION))),
    lone_sample=optional(_spread),
)
_checkpoint = record(
    CheckpointEvidence,
    missing=_mapping(TEXT, SHAPE),
    unexpected=_mapping(TEXT, SHAPE),
    resized=_mapping(TEXT, _pair(many(optional(COUNT)), many(optional(COUNT)))),
    fitting=many(TEXT),
    last_layer=TEXT,
    nested=many(TEXT),
    groups=optional(_pair(many(COUNT), many(COUNT))),
    wrong_type=TEXT,
    built=optional(LOCATION),
    loaded=optional(LOCATION),
)
_pipeline = record(
    PipelineEvidence,
    transforms=many(record(Transform, name=TEXT, location=optional(LOCATION), size=many(INTEGER))),
    composed=optional(LOCATION),
    running=optional(COUNT),
    files=_mapping(COUNT, TEXT),
    key=TEXT,
    uncollatable=optional(
        record(
            Uncollatable,
            key=TEXT,
            type=TEXT,
            row=COUNT,
            is_in_all=FLAG,
            location=optional(LOCATION),
            others=many(LOCATION),
        )
    ),
)
_link = record(
    Link,
    how=TEXT,
    location=LOCATION,
    expression=TEXT,
    name=TEXT,
    item=TEXT,
    callee=TEXT,
    callee_sort=TEXT,
    column=COUNT,
    calls_others=FLAG,
    parameters=many(TEXT),
)
_non_tensor = record(
    NonTensor,
    name=TEXT,
    value=_TAGGED["foreign"],
    assigned=optional(LOCATION),
    sort=TEXT,
    wanted=TEXT,
    use=TEXT,
    detail=TEXT,
    items=many(record(Item, key=TEXT, sort=TEXT, meta=optional(META))),
    ways=many(many(_link)),
    is_near_tensors=FLAG,
)
_loading = record(
    SampleEvidence,
    dataset=TEXT,
    position=optional(TEXT_OR_INTEGER),
    files=many(TEXT),
    follows_others=FLAG,
    is_users=FLAG,
)
_refused = record(
    RefusedCall,
    by=TEXT,
    name=TEXT,
    defined=optional(LOCATION),
    given=TEXT,
    meta=optional(META),
    parameters=many(TEXT),
    weights=optional(COUNT),
    trainable=COUNT,
)

_stored = many(
    record(
        StoredObservation,
        what=TEXT,
        tensor=optional(VERSION),
        text=TEXT,
        location=optional(LOCATION),
        numbers=many(INTEGER),
    )
)
_seen = Codec(
    lambda seen, writing: _stored.encode(as_stored(seen), writing),
    lambda data, tables: observations_in(_stored.decode(data, tables)),
)

FAILURE = record(
    Failure,
    op=COUNT,
    message=TEXT,
    names=_mapping(VERSION, TEXT),
    slots=_mapping(
        VERSION, record(ModuleSlot, kind=TEXT, owner=TEXT, attribute=TEXT, elsewhere=many(_pair(TEXT, TEXT)))
    ),
    outer=optional(COUNT),
    batch=optional(BATCH),
    layer=_mapping(TEXT, scalar("an integer or a boolean", lambda data: type(data) in (int, bool))),
    non_tensor=optional(_non_tensor),
    types=many(TEXT),
    loaders=_mapping(TEXT, LOCATION),
    built=_mapping(TEXT, LOCATION),
    graph=optional(_graph),
    values=optional(_values),
    checkpoint=optional(_checkpoint),
    pipeline=optional(_pipeline),
    seen=_seen,
    sample=optional(_loading),
    refused=optional(_refused),
)

_alert = record(
    Alert,
    check=TEXT,
    op=COUNT,
    tensor=optional(VERSION),
    detail=TEXT,
    batch=optional(BATCH),
    count=COUNT,
    seen=_seen,
)
ALERT = Codec(_alert.encode, lambda data, tables: with_detail_read(_alert.decode(data, tables)))


def _decode_about(data: Any, tables: Tables) -> dict[str, Any]:
    if type(data) is not dict:
        raise unexpected(data, "an object")
    numbers = ("rank", "world_size")
    return {
        key: decode_field(data, key, COUNT if key in numbers else TEXT_OR_INTEGER, tables) for key in data
    }


ABOUT = Codec(
    lambda about, writing: {key: TEXT.encode(value, writing) for key, value in about.items()}, _decode_about
)

TABLES = {"locations": _location, "metas": _meta, "sites": _site, "batches": _batch}
"""In the order of reading: each refers only to those before it."""


NameKind = Literal["variable", "weight", "input"]


class TensorName(NamedTuple):
    """For the viewer, which parses no Python."""

    node: str
    text: str
    kind: NameKind


NAMES = many(row(TensorName, NODE, TEXT, TEXT))
AXES = _mapping(NODE, many(TEXT))

_labels = many(row(Label, COUNT, TEXT))
_rows = many(record(Row, cells=many(record(Cell, text=TEXT, marked=TEXT)), bar=optional(COUNT)))
STORIES = many(
    record(
        Story,
        path=many(NODE),
        tags=_labels,
        remarks=_labels,
        links=many(row(Bearing, COUNT, COUNT)),
        beside=many(COUNT),
        property=TEXT,
        carried=TEXT,
        sample=optional(row(OddSample, COUNT, COUNT)),
        chart=optional(record(Chart, title=TEXT, headings=many(TEXT), rows=_rows, footer=TEXT)),
    )
)
