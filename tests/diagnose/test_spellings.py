"""A call gets one finding however it is spelt: by keyword, by alias, as a method, or through any import."""

import linecache
import warnings

import pytest
import torch
from torch_samples import op_db

import tensortrace
from tensortrace.api.internal import history_of
from tensortrace.capture.source import program_text
from tensortrace.lineage.operators.signatures import ALIASES, bind, canonical
from tensortrace.lineage.operators.table import OPERATORS

SPOILERS = {"double": "{}.double()", "longer": "torch.cat([{0}, {0}, {0}], -1)", "flat": "{}.flatten()"}
NAMESPACES = {"th": torch, "fn": torch.nn.functional, "th.linalg": torch.linalg, "th.special": torch.special}
IMPORTS = "import torch, torch as th\nfrom torch.nn import functional as fn\n"
DESCRIBED = [info for info in op_db if canonical(getattr(info.op, "__name__", "")) in OPERATORS]
_programs = []


@pytest.fixture(autouse=True)
def only_the_last_program(monkeypatch):
    """Each diagnosis would otherwise read the thousands of programs before it, and the tests themselves."""
    monkeypatch.setattr(program_text, "_files", lambda packages: _programs[-1:])


def run(source, values):
    _programs.append(file := f"/programs/spelling{len(_programs)}.py")
    linecache.cache[file] = (len(source), None, source.splitlines(True), file)
    recording = tensortrace.trace()
    try:
        with warnings.catch_warnings(action="ignore"), recording:
            exec(compile(source, file, "exec"), {"__name__": "spelling", "given": values})
    except Exception as error:
        assert "internal error in tensortrace" not in str(error), source
        return recording, error
    return recording, None


def spellings(function, args, kwargs):
    """Each way to write a call of the variables v0, v1... that takes the same arguments."""
    names, name = [f"v{n}" for n in range(len(args))], function.__name__
    options = [f"{keyword}=v{len(args) + n}" for n, keyword in enumerate(kwargs)]
    others = [other for other in (name, canonical(name), *ALIASES) if canonical(other) == canonical(name)]
    for prefix, namespace in NAMESPACES.items():
        for other in dict.fromkeys(other for other in others if not other.startswith("r") or other == name):
            short = other.removeprefix(f"{prefix.partition('.')[2]}_")
            found = getattr(namespace, short, None)
            is_twin = other == name and found is not function  # Such as torch.embedding and F.embedding.
            if getattr(found, "__name__", "") == other and not is_twin:
                yield f"{prefix}.{short}({', '.join(names + options)})"
            if found is function and short == name.removeprefix("linalg_"):
                are_tensors = tuple(isinstance(value, torch.Tensor) for value in (*args, *kwargs.values()))
                if (binding := bind(name, are_tensors, tuple(kwargs), False)) and not binding.gathers:
                    written = {parameter.name: parameter.keyword for parameter in binding.parameters}
                    keywords = [
                        f"{written[key]}={v}" for key, v in zip(binding.positional, names, strict=True)
                    ]
                    yield f"{prefix}.{short}({', '.join([*options, *reversed(keywords)])})"
    if hasattr(torch.Tensor, name) and getattr(torch, name, None) is function:
        first = int(name == "where")
        yield f"{names[first]}.{name}({', '.join(names[:first] + names[first + 1 :] + options)})"


def essence(recording):
    return [
        (
            f.kind,
            f.code,
            f.origin and f.origin.line,
            [(o.name, o.meta, o.odd, o.dimension) for o in f.operands],
        )
        for f in recording.findings
    ]


def compare(function, args, kwargs, spoilt, spoiler):
    """How many spellings gave the first one's finding."""
    values = [*args, *kwargs.values()]
    made = [f"given[{n}]{'.clone()' * isinstance(value, torch.Tensor)}" for n, value in enumerate(values)]
    made[spoilt] = spoiler.format(made[spoilt])
    head = IMPORTS + "".join(f"v{n} = {expression}\n" for n, expression in enumerate(made))
    first, agreed = None, 0
    for call in spellings(function, args, kwargs):
        recording, error = run(f"{head}{call}\n", values)
        if first is None and not (error and recording.findings):
            return 0
        first = first or (essence(recording), call)
        if history_of(recording).failures and not isinstance(
            error, TypeError
        ):  # PyTorch takes this spelling.
            assert essence(recording) == first[0], (first[1], call)
            agreed += 1
    return agreed - 1


@pytest.mark.parametrize("part", range(4))
def test_every_spelling_gets_the_same_finding(part):
    agreed = 0
    for info in DESCRIBED[part::4]:
        samples = (
            info.sample_inputs("cpu", torch.float32) if info.supports_dtype(torch.float32, "cpu") else ()
        )
        sample = next((s for s in samples if getattr(s.input, "ndim", 0) > 1 and s.input.numel() > 1), None)
        args = (sample.input, *sample.args) if sample else ()
        for spoilt in (n for n, value in enumerate(args) if isinstance(value, torch.Tensor)):
            agreed += sum(compare(info.op, args, sample.kwargs, spoilt, each) for each in SPOILERS.values())
    assert agreed > 30


def test_where_as_a_method_has_its_condition_second():
    args = (torch.ones(3, dtype=torch.bool), torch.ones(3), torch.zeros(3))
    assert compare(torch.where, args, {}, 0, SPOILERS["double"]) == 2


def test_an_operator_symbol_is_the_same_call():
    head = IMPORTS + "a = torch.ones(4, 3)\nb = torch.ones(5, 3)\n"
    found = [
        essence(run(f"{head}{call}\n", [])[0]) for call in ("a @ b", "th.linalg.matmul(other=b, input=a)")
    ]
    assert found[0] == found[1]
    assert found[0][0][:2] == ("shape", "shape/factor-not-transposed")
