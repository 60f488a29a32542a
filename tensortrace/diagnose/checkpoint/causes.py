"""The named reasons why a saved state does not fit."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, replace

from tensortrace.diagnose.checkpoint import keys
from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.callers import builds_layer, is_in_constructor, is_loaded, passed_through
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, doubted
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.proposals import shown_by
from tensortrace.lineage.evidence import CheckpointEvidence
from tensortrace.lineage.records import Location, Meta, Op, Site, Version
from tensortrace.support.words import counted
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change, required
from tensortrace.syntax.program import Program

_KEYS = "checkpoint keys"
_SAME_WEIGHTS = Argued("Each saved tensor goes to the layer of its own name, and has that layer's shape.")


@dataclass(frozen=True, kw_only=True)
class UnfitCheckpoint(Side):
    found: CheckpointEvidence


def built_at(context: Context, tensor: Version) -> Op | None:
    op = context.trail(tensor, "ndim").origin
    return op if op and op.role == "operator" else None


def _layer(context: Context) -> Op | None:
    """What built the first of the model's tensors that got no fitting entry."""
    return built_at(context, context.op.inputs[0]) if context.op.inputs else None


def model_line(context: Context) -> Location | None:
    return _whole_model(context, _layer(context))


def _whole_model(context: Context, op: Op | None) -> Location | None:
    """The line that built a layer's model: beside the one that loads it, or else outside its class."""
    here, lines = context.location, op.site.lines if op else ()
    beside = (line for line in lines if here and line.function == here.function)
    return next(beside, None) or next(
        (line for line in lines if not line.function.endswith("__init__")), None
    )


def _or_the_other_model(context: Context, side: UnfitCheckpoint, found: Candidate) -> Candidate:
    """What a file holds is a fact. Of two models that this run built, either may be the wrong one."""
    saved = built_at(context, context.op.inputs[1]) if context.op.inputs[1:] else None
    if saved is None or is_loaded(saved) or not builds_layer(saved):
        return found
    return doubted(
        found, _at(side, _whole_model(context, saved), "The state is of the model that is built here", "")
    )


def _at(side: UnfitCheckpoint, line: Location | None, text: str, fix: str) -> Candidate:
    return Candidate(side.trail, text if line else f"{text}.", None, line, fix)


def _loading_call(program: Program, context: Context) -> Code:
    call = program.expression(context.op)
    required(call.called == "load_state_dict" and len(context.op.site.via) == 1)
    return call


def _state(program: Program, context: Context) -> Code:
    return required(_loading_call(program, context).argument(0, "state_dict"))


def _prefix(found: CheckpointEvidence) -> str:
    return "" if found.fitting else keys.prefix_between(found.missing, found.unexpected)


def _is_about_names(found: CheckpointEvidence) -> bool:
    """Whether a prefix or a nesting explains the keys, so that the model itself is as it was."""
    lacked = keys.prefix_between(found.unexpected, found.missing)
    return bool(
        found.nested or _prefix(found) or (lacked and not found.fitting) or keys.wrapper_inside(found)
    )


@cause("checkpoint/weights-nested", Level.CERTAIN, _KEYS)
def weights_nested(context: Context, side: UnfitCheckpoint) -> Candidate | None:
    """The file holds a dict with the weights under one key, beside the epoch or the optimizer's state.

        torch.save({"epoch": 3, "model": model.state_dict()}, file)
        model.load_state_dict(torch.load(file))

    Load that entry.
    """
    if not (nested := side.found.nested):
        return None
    entries = " or ".join(f'["{key}"]' for key in nested)
    found = _at(
        side,
        context.location,
        f"This is the whole checkpoint, and the weights are under {entries}",
        f'load its entry ["{nested[0]}"].',
    )
    for key in nested if all('"' not in key and "\\" not in key for key in nested) else ():

        def write(program: Program, key: str = key) -> list[Change]:
            return _state(program, context).appended(f'["{key}"]')

        found = found.proposing(_SAME_WEIGHTS, write, reading=f"the weights under {key} are meant")
    return found


@cause("checkpoint/saved-with-prefix", Level.CERTAIN, _KEYS)
def saved_with_prefix(context: Context, side: UnfitCheckpoint) -> Candidate | None:
    """The weights were saved from a wrapper round the model, so each key has a prefix.

        torch.save(nn.DataParallel(model).state_dict(), file)  # module.0.weight
        model.load_state_dict(torch.load(file))

    Strip the prefix. Next time, save the inner model's `state_dict()`.
    """
    found = side.found
    if found.nested or not (prefix := _prefix(found)):
        return None
    others = [key for key in found.unexpected if not key.startswith(prefix)]
    source = keys.WRAPPERS.get(prefix, "a module that held this model")
    text = f'The saved keys have the prefix "{prefix}", as from {source}, and the model\'s do not'
    fix = f"{'keep the keys with that prefix, and strip it' if others else 'strip the prefix from the keys'}."
    answer = _at(side, context.location, text, fix)
    inner = keys.without_counters(key.removeprefix(prefix) for key in found.unexpected if key not in others)
    if any(key not in found.missing or found.missing[key] != found.unexpected[prefix + key] for key in inner):
        return answer.noting("Even without the prefix, not every entry fits.")

    def write(program: Program) -> list[Change]:
        state = _state(program, context)
        required(
            isinstance(state.node, ast.Name | ast.Attribute | ast.Subscript | ast.Call)
            and prefix.isprintable()
        )
        test = f' if k.startswith("{prefix}")' if others else ""
        return state.wrapped(f'{{k.removeprefix("{prefix}"): v for k, v in ', f".items(){test}}}")

    return answer.proposing(_SAME_WEIGHTS, write)


@cause("checkpoint/model-is-wrapped", Level.CERTAIN, _KEYS)
def model_is_wrapped(context: Context, side: UnfitCheckpoint) -> Candidate | None:
    """The weights are those of a model that is now inside a wrapper, or is one part of a larger model.

        model = nn.DataParallel(build())
        model.load_state_dict(plain_weights)

    Load them into the inner model, as with `model.module.load_state_dict(...)`.
    """
    found = side.found
    prefix = "" if found.fitting or found.nested else keys.prefix_between(found.unexpected, found.missing)
    if not prefix:
        return None
    source = f", as from {keys.WRAPPERS[prefix]}" if prefix in keys.WRAPPERS else ""
    text = f'The model\'s keys have the prefix "{prefix}"{source}, and the saved ones do not'
    path = "".join(f"[{part}]" if part.isdecimal() else f".{part}" for part in prefix.split(".")[:-1])
    answer = _at(side, context.location, text, f"load them into the model's {path}.")
    inner = keys.without_counters(key.removeprefix(prefix) for key in found.missing if key.startswith(prefix))
    if any(
        key not in found.unexpected or found.unexpected[key] != found.missing[prefix + key] for key in inner
    ):
        return answer.noting("Even with the prefix, not every entry fits.")

    def write(program: Program) -> list[Change]:
        call = _loading_call(program, context)
        return call.at(call.node.func.value).appended(path)

    is_whole = all(key.startswith(prefix) for key in found.missing)
    rest_is_new = shown_by(is_whole, "the rest of the model is meant to be new")
    return answer.proposing(_SAME_WEIGHTS, write, assumes=[rest_is_new])


@cause("checkpoint/part-was-wrapped", Level.LIKELY, _KEYS)
def part_was_wrapped(context: Context, side: UnfitCheckpoint) -> Candidate | None:
    """One part of the model is wrapped on one side only, so its keys have `module.` or `_orig_mod.` inside.

        model.encoder = torch.compile(model.encoder)
        fresh.load_state_dict(model.state_dict())

    Take that piece out of the saved keys, or load before wrapping.
    """
    if not (name := keys.wrapper_inside(side.found)):
        return None
    is_saved = any(name in key for key in side.found.unexpected)
    whose = "saved" if is_saved else "model's"
    text = f'Some of the {whose} keys have "{name}" in them, as from {keys.WRAPPERS[name]}'
    fix = (
        f'take "{name}" out of the saved keys.' if is_saved else "load the state before that part is wrapped."
    )
    return _at(side, context.location, text, fix)


@cause("checkpoint/layers-renamed", Level.LIKELY, _KEYS)
def layers_renamed(context: Context, side: UnfitCheckpoint) -> Candidate | None:
    """The layers have the same shapes in the same order, under other names or at other places in a list.

        self.classifier = nn.Linear(64, 10)  # it was self.fc
        model.load_state_dict(torch.load(file))

    Rename the saved keys, or give the layers their old names. `strict=False` would leave them untrained.
    """
    found, op = side.found, _layer(context)
    names = {} if _is_about_names(found) or found.resized else keys.renamings(found)
    if not names:
        return None
    pairs = keys.listed(f"{old} is now {new}" for old, new in names.items())
    fix = (
        "give the layers their saved names, or rename the keys before loading. strict=False would skip them."
    )
    return _at(side, op.site.location if op else None, f"The shapes agree and the names do not: {pairs}", fix)


@cause("checkpoint/other-depth", Level.LIKELY, _KEYS)
def other_depth(context: Context, side: UnfitCheckpoint) -> Candidate | None:
    """The model has more or fewer blocks than the one that was saved.

        model = Encoder(layers=4)  # it was trained with 6
        model.load_state_dict(torch.load(file))

    Build it with the depth that it was saved with.
    """
    found = side.found
    extra = [*found.missing, *found.unexpected]
    if (found.missing and found.unexpected) or not keys.repeats(extra, [*found.fitting, *found.resized]):
        return None
    which = "more layers than were saved" if found.missing else "fewer layers than were saved"
    names = keys.listed(keys.layers_of(extra) if "weight_ih" not in extra[0] else extra)
    text = f"The model was built with {which}. Only {'it' if found.missing else 'the state'} has {names}"
    return _at(side, model_line(context), text, "build it with the depth that it was saved with.")


@cause("checkpoint/other-class-count", Level.LIKELY, _KEYS)
def other_class_count(context: Context, side: UnfitCheckpoint) -> Candidate | None:
    """Everything fits but the number of outputs of the last layer.

        model = resnet18(num_classes=3)
        model.load_state_dict(imagenet_weights)

    For a new task, load first and replace the head afterwards. To restore the same model, build it as it was.
    """
    found = side.found
    layers = {key.rpartition(".")[0] for key in found.resized}
    if found.missing or found.unexpected or layers != {found.last_layer} or not found.fitting:
        return None
    if other_vocabulary(context, side) or any(
        not built or built[1:] != saved[1:] for built, saved in found.resized.values()
    ):
        return None
    built, saved = next(iter(found.resized.values()))
    model, _, _ = context.op.site.expression.partition(".load_state_dict")
    head = naming.module_name(Site(model=model if model.isidentifier() else "model", module=found.last_layer))
    head = head if any(map(str.isdecimal, found.last_layer.split("."))) else found.last_layer
    text = f"Only the head {head} differs: it has {built[0]} outputs, and {saved[0]} were saved"
    fix = f"build it with {saved[0]} outputs. If the task is new, replace {head} after loading."
    return _at(side, model_line(context), text, fix)


@cause("checkpoint/other-layers", Level.LIKELY, _KEYS)
def other_layers(context: Context, side: UnfitCheckpoint) -> Candidate | None:
    """The model has layers that the saved one lacked, or lacks some that it had.

        model = resnet18()  # the saved one had a Sequential as its fc
        model.load_state_dict(torch.load(file))

    Build the model as it was saved. Use `strict=False` only if the layers that differ are meant to be new.
    """
    found, op = side.found, _layer(context)
    if not (found.missing or found.unexpected) or not (found.fitting or found.resized):
        return None
    if _is_about_names(found) or layers_renamed(context, side) or other_depth(context, side):
        return None
    parts = (
        f"has {keys.listed(keys.layers_of(found.missing))}, which the state lacks" if found.missing else "",
        f"lacks the saved {keys.listed(keys.layers_of(found.unexpected))}" if found.unexpected else "",
        f"has other sizes in {keys.listed(keys.layers_of(found.resized))}" if found.resized else "",
    )
    is_added = op and found.missing and not found.unexpected and not found.resized
    fix = "build it as it was saved, if it is the same model."
    if not found.resized:
        fix += " If the layers that differ are meant to be new, load with strict=False."
    line = op.site.location if op and is_added else model_line(context)
    answer = _at(side, line, f"The model {', and '.join(filter(None, parts))}", fix)
    answer = answer.noting(f"{counted(len(found.fitting), 'entry fits', 'entries fit')}.")
    if len(found.fitting) < max(len(found.missing), len(found.unexpected)):
        return doubted(answer, _at(side, found.loaded, "This state may be that of another model", ""))
    return _or_the_other_model(context, side, answer)


def _first_resized(found: CheckpointEvidence) -> str:
    key, shapes = next(iter(found.resized.items()))
    built, saved = (Meta("", "", shape).shape_text for shape in shapes)
    return f"{key} is {built} in the model, and was saved as {saved}"


@cause("checkpoint/saved-transposed", Level.LIKELY, _KEYS)
def saved_transposed(context: Context, side: UnfitCheckpoint) -> Candidate | None:
    """The saved matrices are (in, out), as in GPT-2's `Conv1D` and in Keras, and `Linear` has (out, in).

        mine.load_state_dict(gpt2_mlp.state_dict())

    Transpose the weights of all such layers. A square one loads without an error, and is wrong.
    """
    found = side.found
    pairs = found.resized.values()
    if (
        found.missing
        or found.unexpected
        or not pairs
        or any(len(own) != 2 or own != saved[::-1] for own, saved in pairs)
    ):
        return None
    fix = "transpose the saved weights of all such layers first, with .T, and the square ones too."
    answer = _at(side, context.location, f"The saved matrices are transposed: {_first_resized(found)}", fix)
    # A layer that was built with its sizes swapped has a bias of the wrong size too.
    if any(f"{key.removesuffix('weight')}bias" in found.fitting for key in found.resized):
        return answer
    op = _layer(context)
    swapped = _at(side, op.site.location if op else None, "This layer may have its two sizes swapped", "")
    return doubted(answer.fixed_by(f"if the layers are built as meant, {fix}"), swapped)


@cause("checkpoint/other-vocabulary", Level.LIKELY, _KEYS)
def other_vocabulary(context: Context, side: UnfitCheckpoint) -> Candidate | None:
    """A pretrained model's embedding was saved with more rows, as after tokens were added.

        base = AutoModel.from_pretrained(name)
        PeftModel.from_pretrained(base, adapter)  # trained after resize_token_embeddings

    Resize the embedding in the same way before loading, and use the tokenizer that was saved with it.
    """
    found, op = side.found, _layer(context)
    rows = {(own[:1], saved[:1]) if own[1:] == saved[1:] else None for own, saved in found.resized.values()}
    if found.missing or found.unexpected or len(rows) != 1 or None in rows or op is None:
        return None
    key, (own, saved) = next(iter(found.resized.items()))
    is_of_words = re.search(r"word_embeddings|embed_tokens|\bwte\b|\bshared\b|embed_in", key)
    if not is_of_words or not passed_through(op, "from_pretrained") or (own[0] or 0) > (saved[0] or 0):
        return None
    text = f"This model has rows for {own[0]} tokens, and the saved one had {saved[0]}"
    fix = f"follow this with resize_token_embeddings({saved[0]}), if tokens were added for training."
    return _at(side, model_line(context), text, fix)


@cause("checkpoint/size-differs", Level.LIKELY, _KEYS)
def size_differs(context: Context, side: UnfitCheckpoint) -> Candidate | None:
    """A saved weight has another shape than the model's, as when a width or the number of classes differs.

        model = Net(hidden=64)  # it was trained with 128
        model.load_state_dict(torch.load(file))

    Build it as it was saved. For a new head, leave that layer out of the state, and pass `strict=False`.
    """
    found = side.found
    if found.missing or found.unexpected or not found.resized:
        return None
    if any(other(context, side) for other in (other_class_count, saved_transposed, other_vocabulary)):
        return None
    fix = "build it with the sizes that it was saved with, if it is the same model."
    whole, built = _at(side, model_line(context), _first_resized(found), fix), _layer(context)
    # A size that the model is given would differ in the layers on both sides of it.
    is_one_layer = len({key.rpartition(".")[0] for key in found.resized}) == 1
    if is_one_layer and built and is_in_constructor(built) and built.site.location != whole.location:
        given = replace(whole, text="The model is given its sizes here", fix="")
        whole = doubted(whole.placed_at(built.site.location), given)
    return _or_the_other_model(context, side, whole)


@cause("checkpoint/optimizer-groups", Level.LIKELY, _KEYS)
def optimizer_groups(context: Context, side: UnfitCheckpoint) -> Candidate | None:
    """The optimizer has other groups, or other numbers of parameters, than the one that was saved.

        optimizer = Adam(model.head.parameters())  # the saved one had all of them
        optimizer.load_state_dict(saved["optimizer"])

    Give it the same parameters in the same groups, or start it afresh.
    """
    if not side.found.groups:
        return None
    own, saved = (
        f"{counted(len(sizes), 'group')} of {' and '.join(map(str, sizes))}" for sizes in side.found.groups
    )
    text = f"This optimizer has {own} parameters, and the saved one had {saved}"
    fix = "give it the groups that it had if training goes on as before, or else do not load its state."
    return _at(side, side.found.built or context.location, text, fix)


@cause("checkpoint/model-or-state", Level.CERTAIN, _KEYS)
def model_or_state(context: Context, side: UnfitCheckpoint) -> Candidate | None:
    """The file holds a `state_dict` and is used as a model, or the other way round.

        model = torch.load(file)  # saved from model.state_dict()
        model.eval()

    Build the model, and call `load_state_dict` on it. For a whole model, use what `torch.load` returns.
    """
    kind = side.found.wrong_type
    if kind == "dict":
        fix = "build the model, and pass this to its load_state_dict."
        return _at(side, side.found.loaded, "This is a state_dict, which holds only the weights", fix)
    if not kind:
        return None
    found = _at(
        side, context.location, f"This is a whole {kind}, and no state_dict", "pass its .state_dict()."
    )
    return found.proposing(_SAME_WEIGHTS, lambda program: _state(program, context).appended(".state_dict()"))
