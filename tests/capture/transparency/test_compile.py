import numpy as np
import pytest
import torch
from capture.transparency.outcomes import assert_unchanged, describe, names, operations
from capture.transparency.processes import run_python
from torch import nn
from torch._dynamo.testing import CompileCounter

import tensortrace


@pytest.fixture(autouse=True)
def forget_compiled_code():
    torch._dynamo.reset()


def test_each_operator_keeps_its_own_result_after_a_graph_break():
    @torch.compiler.disable(recursive=False)
    def interpreted(x):
        return x.sin(), x.cos()

    waves, x = torch.compile(lambda x: interpreted(x + 0), backend="eager"), torch.linspace(0, 1, 4)
    with tensortrace.trace():
        sine, cosine = waves(x)
    assert torch.equal(sine, x.sin())
    assert torch.equal(cosine, x.cos())


def test_results_stay_right_when_the_mode_cannot_step_aside(monkeypatch):
    """Without Dynamo's hook the handler runs under the compiler, which must not reuse it."""
    monkeypatch.setattr("tensortrace.capture.mode.compile_bypass._HOOK", "a_hook_that_was_removed")
    test_each_operator_keeps_its_own_result_after_a_graph_break()


class Tagged(torch.Tensor):
    pass


class Initialised(torch.Tensor):
    def __new__(cls, x):
        return torch.Tensor.as_subclass(x, cls)

    def __init__(self, *data):
        super().__init__()


class Scaled:
    def __init__(self, *data):
        self.scale = 3


class Mixed(torch.Tensor, Scaled):
    pass


ARRAY = np.arange(6, dtype=np.float32).reshape(2, 3)
WHOLE_GRAPHS = {
    "unflatten": lambda x: x.flatten().unflatten(0, (3, 2)).softmax(-1),
    "from_numpy": lambda x: x + torch.from_numpy(ARRAY),
    "legacy type": lambda x: x.type(torch.DoubleTensor) + isinstance(x, torch.FloatTensor),
    "legacy constructor": lambda x: x + torch.LongTensor([1, 2, 3]),
    "Tensor": lambda x: x + torch.Tensor([1, 2, 3]),
    "as_subclass": lambda x: (x * 2).as_subclass(Tagged),
    "Tensor.as_subclass": lambda x: torch.Tensor.as_subclass(x * 2, Tagged),
    "super().__init__": lambda x: Initialised(x) + 1,
    "a mixin's __init__": lambda x: x * Mixed(x).scale,
    "set_ of a subclass": lambda x: Tagged(x + 1).set_(x * 3) + 1,
    "cond": lambda x: torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,)),
    "vmap": lambda x: torch.vmap(torch.sum)(x),
}


@pytest.mark.parametrize("function", WHOLE_GRAPHS.values(), ids=WHOLE_GRAPHS)
@pytest.mark.parametrize("first", ["untraced", "traced"])
def test_one_whole_graph_serves_before_during_and_after_a_trace(function, first):
    if function is WHOLE_GRAPHS["a mixin's __init__"] and torch.__version__ < "2.12":
        pytest.skip("Dynamo itself fails on this program")
    counter, x = CompileCounter(), torch.rand(2, 3)
    compiled = torch.compile(function, backend=counter, fullgraph=True)
    results = [compiled(x)] if first == "untraced" else []
    for _ in range(2):
        with tensortrace.trace():
            results.append(compiled(x))
        results.append(compiled(x))
    assert describe(results) == describe([function(x)] * len(results))
    assert counter.frame_count == 1


@pytest.mark.parametrize("training", [False, True])
def test_a_compiled_transformer_layer_is_compiled_once(training):
    layer = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0, batch_first=True).train(training)
    counter, x = CompileCounter(), torch.rand(2, 3, 8)
    compiled = torch.compile(layer, backend=counter, fullgraph=True)
    with torch.set_grad_enabled(training):
        with tensortrace.trace():
            traced = compiled(x)
        assert torch.equal(traced, compiled(x))
    assert counter.frame_count == 1


def test_training_through_aot_autograd():
    def train():
        model = nn.Sequential(nn.Linear(4, 4), nn.Dropout(), nn.Linear(4, 1))
        torch.compile(model, backend="aot_eager")(torch.rand(3, 4)).sum().backward()
        return [parameter.grad for parameter in model.parameters()]

    assert_unchanged(train)


@pytest.mark.skipif(torch.__version__ < "2.9", reason="Dynamo itself fails on this program")
def test_an_error_in_a_compiled_call_is_unchanged_and_recording_goes_on():
    def fail():
        torch.compile(lambda x: x.sin() + int("x"), backend="eager")(torch.ones(2))

    assert_unchanged(fail, raises=ValueError)
    with tensortrace.trace() as trace:
        with pytest.raises(ValueError, match="invalid literal"):
            fail()
        torch.ones(2).cos()
    assert names(trace.graph)[-1] == "cos"


def test_a_compiled_call_is_opaque_and_lineage_continues():
    inner = torch.compile(torch.sin, backend="eager")
    outer = torch.compile(lambda x, scale: {"out": torch.compiler.disable(inner)(x) * scale}, backend="eager")
    with tensortrace.trace() as trace:
        result = outer(torch.ones(2).double(), scale=torch.tensor(2))["out"].exp()
    assert names(trace.lineage(result)) == ["ones", "double", "tensor", "torch.compile", "exp"]
    assert operations(trace.lineage(result))[3]["role"] == "opaque"
    assert operations(trace.lineage(result))[3]["source"].startswith("result = outer(")


def test_constructors_are_recorded_again_after_a_compilation():
    with tensortrace.trace() as trace:
        torch.compile(lambda x: Initialised(x) + 1, backend="eager")(torch.ones(2))
        made = torch.Tensor([1, 2]).as_subclass(torch.Tensor)
    assert names(trace.lineage(made)) == ["Tensor", "as_subclass"]
    assert not {"__init__", "as_subclass", "set_"} & vars(torch.Tensor).keys()


def test_a_compiled_call_in_backward_leaves_the_mode_stack_alone():
    x = torch.ones(2, requires_grad=True)
    x.register_hook(torch.compile(lambda gradient: gradient * 3, backend="eager"))
    with tensortrace.trace():
        x.sum().backward()
        assert torch._C._len_torch_function_stack() == 1
    assert x.grad.tolist() == [3, 3]


def test_a_trace_may_start_and_stop_inside_compiled_calls():
    trace = tensortrace.trace()

    def through(action):
        return torch.compile(lambda x: torch.compiler.disable(action)() and x + 1, backend="eager")

    through(trace.start)(torch.ones(1))
    torch.ones(1).cos()
    through(trace.stop)(torch.ones(1))
    assert "cos" in names(trace.graph)
    assert torch._C._len_torch_function_stack() == 0


def test_the_users_own_mode_still_applies_to_compiled_code():
    def program():
        with torch.device("meta"):
            return torch.compile(lambda: torch.ones(2), backend="eager", fullgraph=True)()

    assert_unchanged(program)


def test_dynamo_may_be_imported_during_a_trace(tmp_path):
    run_python(
        tmp_path,
        """
        import sys, numpy, torch, tensortrace
        def function(x):
            return (x + torch.from_numpy(numpy.ones(4))).unflatten(0, (2, 2)).set_(x.double())
        with tensortrace.trace() as trace:
            assert "torch._dynamo" not in sys.modules
            from torch._dynamo.testing import CompileCounter
            counter = CompileCounter()
            compiled = torch.compile(function, backend=counter)
            during = compiled(torch.ones(4))
        graphs = counter.frame_count
        assert torch.equal(during, compiled(torch.ones(4))) and counter.frame_count == graphs
        assert "opaque" in dict(trace.lineage(during).nodes(data="role")).values()
        torch._dynamo.reset()
        counter = CompileCounter()
        torch.compile(function, backend=counter)(torch.ones(4))
        assert counter.frame_count == graphs
        left = [
            (name, key)
            for name, module in list(sys.modules.items()) if name.startswith("torch")
            for key, value in list(vars(module).items())
            if type(value) is type(function) and str(value.__module__).startswith("tensortrace")
        ]
        assert not left, left
        assert torch._dynamo.variables.tensor.all_tensor_attrs["set_"] is torch.Tensor.set_
        """,
    )


def test_a_rehearsal_leaves_dynamo_as_it_was():
    before = dict(vars(torch._dynamo.eval_frame))
    with tensortrace.rehearse_cuda():
        pass
    assert vars(torch._dynamo.eval_frame) == before


def test_from_numpy_under_a_name_from_inside_a_trace_compiles_whole():
    with tensortrace.trace():
        convert = torch.from_numpy
        compiled = torch.compile(lambda x: x + convert(ARRAY), backend="eager", fullgraph=True)
        assert compiled(torch.zeros(2, 3)).tolist() == ARRAY.tolist()
