"""Changes to the list of a ``Compose``."""

from __future__ import annotations

import ast

from tensortrace.diagnose.edits.repairs import Writer
from tensortrace.lineage.records import Location
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change, required
from tensortrace.syntax.program import Program
from tensortrace.syntax.values import value_of

_FIRST_SIZE = {"Conv2d": "in_channels", "Linear": "in_features"}
_MAY_BE_FOR_COLOUR = ("convert", "cvtColor", "RGB", "models", "timm", "hub", "from_pretrained")


def _step(program: Program, line: Location | None, name: str) -> Code:
    calls = [code for code in program.on_line(line) if code.called == name]
    required(len(calls) == 1)
    return calls[0]


def both_sides(line: Location) -> Writer:
    def rewrite(program: Program) -> list[Change]:
        size = required(_step(program, line, "Resize").argument(0, "size"))
        required(isinstance(size.node, ast.Constant | ast.Name))
        return [size.replaced(f"({size.text}, {size.text})")]

    return rewrite


def step_after(line: Location | None, name: str, added: str) -> Writer:
    """Another transform of the same module, directly after one."""

    def rewrite(program: Program) -> list[Change]:
        step = _step(program, line, name)
        required(isinstance(step.parent.node, ast.List) and isinstance(step.node.func, ast.Attribute))
        return step.wrapped("", f", {step.at(step.node.func.value).text}.{program.spelled(step, added)}")

    return rewrite


def step_before(line: Location, name: str, added: str) -> Writer:
    def rewrite(program: Program) -> list[Change]:
        step = _step(program, line, name)
        required(isinstance(step.parent.node, ast.List) and isinstance(step.node.func, ast.Attribute))
        module = step.at(step.node.func.value).text
        return step.wrapped(f"{module}.{program.spelled(step, added)},{step.separator}", "")

    return rewrite


def to_tensor_before(line: Location, name: str) -> Writer:
    """A step changes places with the ``ToTensor()`` that follows it, or gets one if the list has none."""

    def rewrite(program: Program) -> list[Change]:
        step = _step(program, line, name)
        required(
            isinstance(step.parent.node, ast.List) and name == "Normalize" and has_unit_means(program, line)
        )
        later = [
            step.at(node) for node in step.parent.node.elts[step.parent.node.elts.index(step.node) + 1 :]
        ]
        if not later:
            return list(step_before(line, name, "ToTensor()")(program))
        required(later[0].called == "ToTensor")
        return [step.replaced(later[0].text), later[0].replaced(step.text)]

    return rewrite


def _numbers(program: Program, code: Code) -> list[float]:
    """What a list of means or deviations holds, written in place or as a constant."""
    if isinstance(code.node, ast.Name):
        binding, *others = required(program.bindings(code, code.text))
        required(not others and isinstance(binding.parent.node, ast.Assign))
        code = binding.at(binding.parent.node.value)
    items = required(getattr(code.node, "elts", None))
    required(all(isinstance(item, ast.Constant) and isinstance(item.value, int | float) for item in items))
    return [item.value for item in items]


def has_unit_means(program: Program, line: Location) -> bool:
    return max(_numbers(program, required(_step(program, line, "Normalize").argument(0, "mean")))) <= 1


def one_channel_statistics(line: Location) -> Writer:
    """One mean and one deviation in place of three equal ones."""

    def rewrite(program: Program) -> list[Change]:
        step, changes = _step(program, line, "Normalize"), []
        for given in (required(step.argument(0, "mean")), required(step.argument(1, "std"))):
            required(not isinstance(given.node, ast.Name) and len(set(_numbers(program, given))) == 1)
            first = given.at(given.node.elts[0]).text
            changes.append(
                given.replaced(f"[{first}]" if isinstance(given.node, ast.List) else f"({first},)")
            )
        return changes

    return rewrite


def builds_for_grey(program: Program, pixels: int) -> bool:
    """Whether a layer is built for one channel, or for the pixels of one, and nothing for three."""
    layers = [call for call in program.calls(*_FIRST_SIZE) if call.called in _FIRST_SIZE]
    sizes = {
        (call.called, value_of(program, required(call.argument(0, _FIRST_SIZE[call.called]))))
        for call in layers
    }
    grey, colour = ({("Conv2d", n), ("Linear", n * pixels)} for n in (1, 3))
    return bool(sizes & grey) and not sizes & colour and program.refers_to(*_MAY_BE_FOR_COLOUR) is False
