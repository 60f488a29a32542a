"""Leaks between the samples of a batch, and from later positions."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch.utils.data import DataLoader

import tensortrace

from .marks import assert_marked, assert_sound, only_finding

INDEPENDENT = "No sample's output depends on the others"
CAUSAL = "No position depends on later ones"


class Net(nn.Module):
    def __init__(self, forward, **layers):
        super().__init__()
        self.run, self.layers = forward, nn.ModuleDict(layers)

    def forward(self, *inputs):
        return self.run(self.layers, *inputs)


def centred(net, x):
    h = net.fc(x)
    h = h - h.mean(dim=0)  # <- origin
    return h.relu()


def softmax_over_the_batch(net, x):
    return net.fc(x).softmax(dim=0)  # <- origin


def scaled_by_the_largest(net, x):
    x = x / x.abs().max()  # <- origin
    return net.fc(x)


def scaled_by_a_number(net, x):
    spread = x.std().item()
    x = x / spread  # <- origin
    return net.fc(x)


def viewed_as_time_first(net, x):
    batch, steps, width = x.shape
    x = x.view(steps, batch, width)  # <- origin
    return net.fc(net.rnn(x)[0][-1])


def recurrent_along_the_batch(net, x):
    out, _ = net.rnn(x)  # <- origin
    return net.fc(out[:, -1])


def tiled(net, x):
    summary = x.mean(1).repeat(x.shape[1], 1)  # <- origin
    return net.fc(summary * x.flatten(0, 1)).view(len(x), -1)


def positions_by_row(net, x):
    places = torch.arange(len(x))[:, None, None]  # <- origin
    return net.fc(x + places.sin())


def after_batch_norm(net, x):
    h = net.drop(net.norm(net.fc(x).transpose(1, 2))).mean(2)
    return h / h.norm()  # <- origin


def layers():
    return {"fc": nn.Linear(6, 6), "rnn": nn.GRU(6, 6), "norm": nn.BatchNorm1d(6), "drop": nn.Dropout()}


@pytest.mark.parametrize("shape", [(4, 5, 6), (2, 3, 6), (6, 6, 6)])
@pytest.mark.parametrize(
    "forward",
    [
        centred,
        softmax_over_the_batch,
        scaled_by_the_largest,
        scaled_by_a_number,
        recurrent_along_the_batch,
        tiled,
        positions_by_row,
        after_batch_norm,
    ],
)
def test_a_leak_is_named_with_its_line_and_axis(forward, shape):
    finding = only_finding(Net(forward, **layers()), torch.randn(shape))
    assert_marked(finding)
    assert finding.kind == "shape"
    assert "dimension 0" in finding.cause


def test_a_view_that_deals_the_batch_out_is_blamed_and_not_the_layer_after_it():
    assert_marked(only_finding(Net(viewed_as_time_first, **layers()), torch.randn(4, 8, 6)))


@pytest.mark.parametrize("make", [torch.zeros, torch.ones])
def test_a_leak_is_found_from_samples_that_are_all_alike(make):
    assert_marked(only_finding(Net(centred, **layers()), make(4, 6)))


def test_a_leak_is_found_in_a_deep_untrained_model_whose_output_hardly_moves():
    body = [layer for _ in range(9) for layer in (nn.Linear(16, 16), nn.ReLU())]
    assert (
        "LogSoftmax"
        in tensortrace.check(nn.Sequential(*body, nn.Linear(16, 3), nn.LogSoftmax(0)), torch.randn(8, 16))
        .findings[0]
        .cause
    )


def test_a_mask_tiled_over_heads_is_found_through_the_lengths():
    def forward(net, x, lengths):
        hidden = (torch.arange(5) >= lengths[:, None, None]).expand(-1, 5, -1)
        hidden = hidden.repeat(2, 1, 1)  # <- origin
        return net.attend(x, x, x, attn_mask=hidden)[0]

    model = Net(forward, attend=nn.MultiheadAttention(6, 2, batch_first=True))
    assert_marked(only_finding(model, torch.randn(3, 5, 6), torch.tensor([2, 5, 4])))


def test_a_function_whose_levels_land_on_the_features():
    def add_noise(pose, level):
        return pose * torch.linspace(1, 0, 50)[level]  # <- origin

    assert_marked(only_finding(add_noise, torch.randn(8, 8), torch.randint(50, (8,))))


def test_the_finding_has_lineage_from_the_leak_to_the_output():
    report = tensortrace.check(Net(centred, **layers()), torch.randn(4, 6))
    (finding,) = report.findings
    names = [report.graph.nodes[node]["name"] for node in finding.path[::2]]
    assert names == ["mean", "sub", "relu"]


class OwnBatchNorm(nn.Module):
    def forward(self, x):
        return (x - x.mean(0)) / x.std(0) if self.training else x


def packed(net, x, lengths):
    out, _ = net.rnn(pack_padded_sequence(net.drop(x), lengths, batch_first=True, enforce_sorted=False))
    return net.drop(pad_packed_sequence(out, batch_first=True, total_length=5)[0])


def with_shared_mask(net, x, mask):
    return net.block(x, src_mask=mask)


def with_state(net, x, state):
    return net.rnn(x, state)


def one_at_a_time(net, x):
    return torch.stack([net.fc(row).sum(0) for row in x])


def sampled(net, x):
    return net.fc(x + torch.randn_like(x))


def flattened(net, x):
    return net.fc(x.transpose(0, 1).flatten(0, 1))


def stabilised(net, x):
    scores = net.fc(x)
    weights = (scores - scores.max()).exp()
    return weights / weights.sum(-1, keepdim=True)


def experts(net, x):
    out, chosen = torch.zeros_like(x), x[..., 0] > 0
    out[chosen], out[~chosen] = net.drop(net.fc(x[chosen])), x[~chosen].tanh()
    return out


def block(**options):
    return nn.TransformerEncoderLayer(6, 2, 12, **options)


SOUND = {
    "batch norm and dropout": lambda: (
        nn.Sequential(
            nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Dropout(), nn.Flatten(), nn.Linear(288, 3)
        ),
        torch.randn(3, 3, 8, 8),
    ),
    "no running statistics": lambda: (nn.BatchNorm1d(6, track_running_stats=False).eval(), torch.randn(4, 6)),
    "packed": lambda: (
        Net(packed, rnn=nn.LSTM(6, 6, 2, dropout=0.5), drop=nn.Dropout()),
        torch.randn(4, 5, 6),
        torch.tensor([2, 5, 1, 3]),
    ),
    "a mask as large as the batch": lambda: (
        Net(with_shared_mask, block=block(batch_first=True)),
        torch.randn(5, 5, 6),
        nn.Transformer.generate_square_subsequent_mask(5),
    ),
    "as many layers as samples": lambda: (
        Net(with_state, rnn=nn.GRU(6, 6, 2, batch_first=True)),
        torch.randn(2, 5, 6),
        torch.randn(2, 2, 6),
    ),
    "half precision": lambda: (block(batch_first=True).bfloat16(), torch.randn(4, 5, 6).bfloat16()),
    **{
        forward.__name__: lambda forward=forward: (Net(forward, **layers()), torch.randn(4, 5, 6))
        for forward in (one_at_a_time, sampled, flattened, stabilised, experts)
    },
}


@pytest.mark.parametrize("name", SOUND)
def test_sound_models_pass(name):
    assert INDEPENDENT in assert_sound(*SOUND[name]())


def test_a_hand_written_batch_norm_is_only_noted():
    assert "in training mode only" in assert_sound(
        nn.Sequential(nn.Linear(6, 6), OwnBatchNorm()), torch.randn(4, 6)
    )


def test_a_time_first_model_is_checked_along_dimension_1():
    text = assert_sound(nn.LSTM(6, 6), torch.randn(5, 4, 6), causal=True)
    assert "Dimension 1" in text
    assert "one sequence" in assert_sound(nn.LSTM(6, 6), torch.randn(5, 1, 6))
    assert "batch_first=True" in text
    assert f"{CAUSAL}, along dimension 0" in text
    mask = nn.Transformer.generate_square_subsequent_mask(5)
    text = assert_sound(Net(with_shared_mask, block=block()), torch.randn(5, 4, 6), mask, causal=True)
    assert f"{CAUSAL}, along dimension 0" in text


def test_a_batch_from_a_loader_is_not_taken_for_time_first():
    with tensortrace.trace():
        batch = next(iter(DataLoader(torch.randn(8, 5, 6), batch_size=4)))
        assert only_finding(nn.LSTM(6, 6), batch).code == "shape/batch-leak"


def over_a_matrix(net, x, neighbours):
    return net.fc(neighbours @ x)


def over_edges(net, x, edges):
    return net.fc(x.index_add(0, edges[1], x[edges[0]]))


def test_what_is_meant_to_mix_samples_is_left_unchecked():
    x = torch.randn(7, 6)
    for inputs in (
        [over_a_matrix, torch.rand(7, 7)],
        [over_a_matrix, torch.eye(7).roll(1, 0).to_sparse()],
        [over_edges, torch.randint(7, (2, 20))],
    ):
        assert "as in a graph" in assert_sound(Net(inputs[0], **layers()), x, inputs[1])
    assert "one entry for each sample" in assert_sound(Net(lambda net, x: net.fc(x) @ x.T, **layers()), x)
    assert "no batch dimension" in assert_sound(nn.Conv2d(3, 3, 3), torch.randn(3, 8, 8))
    assert "at least two" in assert_sound(Net(centred, **layers()), x[:1])


def test_a_model_that_sorts_its_samples():
    def restored(net, x, lengths):
        order = lengths.argsort()
        return net.drop(net.fc(x[order]))[order.argsort()]

    def with_noise(net, x, lengths):
        order = lengths.argsort()
        return (net.fc(x[order]) + torch.randn_like(x))[order.argsort()]

    def with_order(net, x, lengths):
        order = lengths.argsort()
        return net.fc(x[order]), order

    def left_sorted(net, x, lengths):
        order = lengths.argsort()  # <- origin
        return net.fc(x[order])

    x, lengths = torch.randn(4, 6), torch.tensor([5, 2, 4, 1])
    assert INDEPENDENT in assert_sound(Net(restored, **layers()), x, lengths)
    assert "random numbers" in assert_sound(Net(with_noise, **layers()), x, lengths)
    assert "sorts them" in assert_sound(Net(with_order, **layers()), x, lengths)
    assert_marked(only_finding(Net(left_sorted, **layers()), x, lengths))


def test_the_batch_may_be_in_a_later_input():
    model = Net(lambda net, neighbours, x: net.fc(neighbours @ x), **layers())
    assert INDEPENDENT in assert_sound(model, torch.rand(7, 7), torch.randn(3, 7, 6))


def test_a_comment_silences_a_leak_that_is_meant():
    def forward(net, x):
        return net.fc(x - x.mean(0))  # tensortrace: ignore

    assert "Silenced" in assert_sound(Net(forward, **layers()), torch.randn(4, 6))


def attend(x, mask=None):
    scores = x @ x.mT / math.sqrt(6)
    return scores.masked_fill(torch.ones(x.shape[1], x.shape[1]).tril() == 0, -torch.inf).softmax(-1) @ x


def without_mask(net, x):
    x = attend(net.fc(x))
    scores = x @ x.mT
    weights = scores.softmax(-1)  # <- origin
    return weights @ x


def mask_off_by_one(net, x):
    visible = torch.ones(x.shape[1], x.shape[1]).tril(1)
    scores = net.fc(x) @ x.mT
    scores = scores.masked_fill(visible == 0, -torch.inf)  # <- origin
    return scores.softmax(-1) @ x


def masked_too_late(net, x):
    weights = (net.fc(x) @ x.mT).softmax(-1)  # <- origin
    return weights.tril() @ x


def fused_without_mask(net, x):
    return F.scaled_dot_product_attention(net.fc(x), x, x)  # <- origin


def padded_on_both_sides(net, x):
    x = attend(x).transpose(1, 2)
    x = F.conv1d(x, torch.ones(6, 6, 3), padding=1)  # <- origin
    return net.fc(x.transpose(1, 2))


def normalised_over_time(net, x):
    x = x - x.mean(1, keepdim=True)  # <- origin
    return attend(net.fc(x))


def shifted_the_wrong_way(net, x):
    x = x.roll(-1, 1)  # <- origin
    return attend(net.fc(x))


def heads_split_by_view(net, x):
    heads = net.fc(x).view(len(x), 2, -1, 3)  # <- origin
    return F.scaled_dot_product_attention(heads, heads, heads, is_causal=True).transpose(1, 2).flatten(2)


@pytest.mark.parametrize("shape", [(3, 8, 6), (1, 6, 6)])
@pytest.mark.parametrize(
    "forward",
    [
        without_mask,
        mask_off_by_one,
        masked_too_late,
        fused_without_mask,
        padded_on_both_sides,
        normalised_over_time,
        shifted_the_wrong_way,
        heads_split_by_view,
    ],
)
def test_a_look_ahead_is_named_with_its_line(forward, shape):
    model, x = Net(forward, **layers()), torch.randn(shape)
    finding = only_finding(model, x, causal=True)
    assert_marked(finding)
    assert "dimension" in finding.cause
    assert finding.code == "shape/causal-leak"
    assert "causal-leak" not in tensortrace.check(model, x).text


def test_the_line_that_makes_a_wrong_mask_is_shown():
    finding = only_finding(Net(mask_off_by_one, **layers()), torch.randn(2, 8, 6), causal=True)
    assert "tril(1)" in finding.others[-1].location.source


def translated(net, source, target):
    mask = nn.Transformer.generate_square_subsequent_mask(target.shape[1])
    return net.both(source, target, tgt_mask=mask)


def by_fourier(net, x):
    steps = x.shape[1]
    kernel = torch.fft.rfft(0.5 ** torch.arange(steps), 2 * steps)[:, None]
    return torch.fft.irfft(torch.fft.rfft(net.fc(x), 2 * steps, dim=1) * kernel, dim=1)[:, :steps]


CAUSAL_MODELS = {
    "attention": lambda: (Net(lambda net, x: net.drop(attend(net.fc(x))), **layers()), torch.randn(6, 6, 6)),
    "tokens": lambda: (
        nn.Sequential(nn.Embedding(9, 6), nn.LSTM(6, 6, batch_first=True)),
        torch.randint(9, (2, 7)),
    ),
    "flat logits": lambda: (
        Net(lambda net, x: net.fc(attend(x)).flatten(0, 1), **layers()),
        torch.randn(3, 7, 6),
    ),
    "channels first": lambda: (
        nn.Sequential(nn.ConstantPad1d((2, 0), 0), nn.Conv1d(4, 4, 3), nn.BatchNorm1d(4)),
        torch.randn(2, 4, 9),
    ),
    "no padding": lambda: (nn.Conv1d(4, 4, 3), torch.randn(2, 4, 12)),
    "source and target": lambda: (
        Net(translated, both=nn.Transformer(6, 2, 1, 1, 12, batch_first=True)),
        torch.randn(2, 5, 6),
        torch.randn(2, 5, 6),
    ),
    "rounding": lambda: (Net(by_fourier, **layers()), torch.randn(2, 16, 6)),
}


@pytest.mark.parametrize("name", CAUSAL_MODELS)
def test_causal_models_pass(name):
    assert CAUSAL in assert_sound(*CAUSAL_MODELS[name](), causal=True)


def test_a_bidirectional_layer_is_not_causal():
    model = nn.Sequential(nn.Embedding(9, 6), nn.GRU(6, 6, batch_first=True, bidirectional=True))
    assert "GRU" in only_finding(model, torch.randint(9, (2, 7)), causal=True).cause


def test_the_row_of_a_leak_says_whose_input_it_is():
    finding = only_finding(Net(lambda net, x: (x * 2).log_softmax(dim=0)), torch.randn(8, 6))
    assert [operand.name for operand in finding.operands] == ["the input of log_softmax"]
