"""Edits that would make a line run, where the run leaves another reading open. None may be sure."""

import numpy as np
import pytest
import torch
from torch import nn

import tensortrace
from tensortrace.lineage.findings import blamed_lines


def vector_into_table_of_pairs():
    costs, moves = torch.rand(5, 6), torch.rand(1, 6, 6)
    pairs = costs.unsqueeze(1) + moves
    return pairs + costs


def guesses_against_pictures():
    pictures = torch.ones(6, 4, 7)
    guesses = nn.Linear(7, 3)(pictures.mean(1)).argmax(1)
    return guesses.eq(pictures)


def factor_used_twice_in_a_line():
    new, old, keep = torch.rand(5, 6), torch.rand(5, 6), torch.rand(5)
    return new * keep + old * (1 - keep)


def softmax_with_no_dim():
    memories = torch.rand(6, 4, 12)
    weights = nn.Softmax()(torch.sum(memories, 2))
    return weights.expand_as(memories), weights.t()


def weights_drawn_for_each_feature():
    real, fake = torch.rand(5, 8), torch.rand(5, 8)
    alpha = torch.rand(real.size(1), 1)
    return real + alpha * (fake - real)


def kernel_as_wide_as_its_input():
    words = torch.rand(4, 1, 9, 7)
    scores = nn.Conv2d(1, 3, (5, 7))(words)
    return scores + torch.zeros(4, 3, 9, 1)


def ids_that_lend_their_dtype():
    ids = torch.tensor([1, 2, 3], dtype=torch.long)
    return ids.new_zeros(1, 7).requires_grad_()


def view_written_for_its_expand():
    _, best = nn.Linear(4, 9)(torch.rand(6, 4)).topk(3, 1)
    labels = torch.ones(6).long()
    return best.eq(labels.view(1, -1).expand_as(best))


def pictures_that_were_turned_once_already():
    pictures = torch.from_numpy(np.ones((5, 9, 7, 3), "float32")).transpose(1, 2).contiguous()
    return nn.Conv2d(3, 4, 3)(pictures / 255)


def gram_matrix_of_one_picture():
    maps = nn.Conv2d(3, 4, 1)(torch.rand(1, 3, 5, 6))
    rows = maps.view(-1)
    return torch.mm(rows, rows.t())


def loss_for_two_outputs():
    def loss(guess, gold):
        return nn.functional.binary_cross_entropy(guess, gold)

    x, gold = torch.arange(20.0).view(5, 4) * 9, torch.ones(5, 1)
    starts, ends = nn.Linear(4, 1)(x), nn.Linear(4, 1)(x).sigmoid()
    return loss(starts, gold) + loss(ends, gold)


def projections_of_two_widths():
    tokens = torch.rand(17, 8)
    queries, keys = nn.Linear(8, 12)(tokens), nn.Linear(8, 6)(tokens)
    return queries @ keys.T


def view_of_the_tensor_before_the_layer():
    frames = torch.rand(5, 2, 12, 14).transpose(2, 3)
    signal = nn.Linear(12, 4)(frames)  # noqa: F841
    return frames.view(5, 2, -1, 4)


def patch_into_a_row():
    image, rows = torch.rand(1, 28, 28), torch.zeros(16, 49)
    patch = image[:, :7, :7]
    rows[np.array(2)] = patch


def rows_joined_to_wider_ones():
    features = torch.rand(5, 4)
    known, guessed = nn.Linear(4, 3)(features), nn.Linear(4, 6)(features)
    return torch.cat([known, guessed], dim=0)


def vector_that_is_indexed_as_a_table():
    scores = nn.Linear(4, 3)(torch.rand(5, 4)).flatten()
    return scores.exp()[:, 0]


class Policy(nn.Module):
    def __init__(self, takes, gives):
        super().__init__()
        self.sense = nn.Linear(4, 14)
        self.memory = nn.LSTM(takes, gives)
        self.act = nn.Linear(10, 2)

    def forward(self, x, state):
        return self.act(self.memory(self.sense(x), state)[0])


def state_that_suits_the_next_layer():
    Policy(14, 5)(torch.rand(3, 1, 4), (torch.zeros(1, 1, 10), torch.zeros(1, 1, 10)))


class Reader(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.first = nn.LSTM(3, 2 * width, bidirectional=True)
        self.second = nn.LSTM(2 * width, width, bidirectional=True)
        self.letters = nn.Linear(2 * width, 9)

    def forward(self, x):
        return self.letters(self.second(self.first(x)[0])[0])


def layer_that_counts_both_directions():
    Reader(5)(torch.rand(7, 2, 3))


def view_with_sizes_in_another_order():
    return torch.rand(5, 2, 9)[:, 0].view(9, -1)


def unsqueeze_written_for_its_expand():
    return torch.rand(3, 12, 10).unsqueeze(1).expand(-1, 12, -1)


def unsqueeze_of_one_number():
    return torch.rand(3).prod().unsqueeze(1)


def dropout_of_ids_beside_unread_vectors():
    ids = torch.ones(5, 9, dtype=torch.long)
    vectors = nn.Embedding(4, 8)(ids)  # noqa: F841
    return nn.Dropout()(ids)


def sizes_given_as_values():
    noise = torch.tensor(torch.rand(3, 9, 9).size())
    return noise.normal_()


def floats_that_may_be_a_mask():
    values = torch.rand(11)
    kept = torch.floor(torch.rand(11) + 0.5)
    return values[kept]


def condition_in_second_place():
    drawn, known = torch.randint(9, (6,)), torch.randint(9, (6,))
    is_head = torch.rand(6) > 0.5
    return torch.where(drawn, is_head, known)


def state_of_a_cell_with_another_width():
    cell = nn.LSTMCell(29, 28)
    return cell(torch.rand(5, 29), (nn.Linear(3, 14)(torch.rand(5, 3)),) * 2)


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.reader = nn.GRU(3, 9)
        self.tags = nn.Linear(18, 4)

    def forward(self, x):
        return self.tags(self.reader(x, torch.zeros(2, 7, 9))[0])


def state_for_two_directions():
    Tagger()(torch.rand(5, 7, 3))


class Shrinking(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.head = nn.Conv2d(1, 8, 7), nn.Linear(3 * 3 * 8, 5)

    def forward(self, x):
        return self.head(self.conv(x).flatten(1))


def maps_that_shrank_to_one_place():
    Shrinking()(torch.rand(4, 1, 7, 7))


class Block(nn.Module):
    def __init__(self, first, middle, last):
        super().__init__()
        self.one, self.two = nn.Conv2d(first, middle, 1), nn.Conv2d(middle, last, 1)

    def forward(self, x):
        return self.two(self.one(x))


class Blocks(nn.Module):
    def __init__(self):
        super().__init__()
        self.low = Block(1, 6, 6)
        self.high = Block(12, 6, 12)

    def forward(self, x):
        return self.high(self.low(x))


def block_with_two_sizes_swapped():
    Blocks()(torch.rand(4, 1, 5, 5))


def head_that_would_fit_the_unread_outputs():
    cell, head = nn.GRU(3, 9, 2), nn.Linear(9, 1)
    outputs, state = cell(torch.rand(1, 7, 3))  # noqa: RUF059
    joined = state.permute(1, 2, 0).reshape(7, -1)
    return head(joined)


def norm_with_too_few_channels():
    return nn.BatchNorm2d(1)(torch.rand(5, 4, 7, 7))


def vector_against_rewards_that_lost_their_index():
    rewards, values = torch.rand(7, 2), nn.Linear(3, 1)(torch.rand(7, 3)).flatten()
    return rewards + 0.9 * values


def one_state_into_a_layer_for_one_feature():
    return nn.Linear(1, 8)(torch.from_numpy(np.ones(3, "float32")))


def column_whose_index_is_missing():
    context, earlier = torch.rand(9, 8), torch.rand(9, 4)
    return torch.cat((context, earlier.unsqueeze(1)), dim=1)


class Unpacker(nn.Module):
    def forward(self, data):
        return data[:, 0, :].view(-1)


def view_that_loses_the_batch_in_a_model():
    Unpacker()(torch.rand(4, 2, 9))


def maps_that_are_also_returned():
    maps = nn.Conv2d(3, 6, 5)(torch.rand(4, 3, 5, 5))
    return nn.Linear(6, 2)(maps), nn.functional.normalize(maps, dim=-1)


class Unstrided(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Conv2d(3, 6, 5), nn.Conv2d(6, 16, 5)
        self.pool, self.head = nn.MaxPool2d(2, 1), nn.Linear(16 * 5 * 5, 10)

    def forward(self, x):
        return self.head(self.pool(self.second(self.pool(self.first(x)))).view(-1, 16 * 5 * 5))


def maps_that_no_usual_picture_would_shrink_to_fit():
    Unstrided()(torch.rand(4, 3, 32, 32))


class Joiner(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.sense = nn.Linear(3, width * 2)
        self.encode = nn.Linear(width + width, width)

    def forward(self, x, state):
        return self.encode(torch.cat([self.sense(x), state], 1))


def layer_that_counts_both_parts():
    Joiner(6)(torch.rand(5, 3), torch.zeros(5, 6))


class Stage(nn.Module):
    def __init__(self, takes, gives):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(takes, gives, 1), nn.BatchNorm2d(gives)

    def forward(self, x):
        return self.norm(self.conv(x))


def picture_without_a_batch_into_one_of_two_blocks():
    first = Stage(3, 4)
    second = Stage(4, 6)
    nn.Sequential(first, second)(torch.rand(3, 8, 8))


class Embedder(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.BatchNorm1d(4)

    def forward(self, x):
        return self.norm(x)


def test_eval_is_not_written_into_a_forward_that_is_called_by_name(failing):
    model = Embedder()
    with failing(ValueError) as recording, torch.no_grad():
        model.forward(torch.rand(1, 4))
    assert sure_edits(recording) == []
    assert "call .eval()" in recording.findings[0].fix


def spread_of_more_columns_than_were_scaled():
    table = torch.rand(11, 9)
    return (table[:, 4:] - table[:, 4:].mean(0, keepdim=True)) / table.std(dim=0, keepdim=True)


def table_in_the_place_of_the_ids():
    ids, table = torch.ones(5, 7, dtype=torch.long), torch.rand(9, 4).round()
    return nn.functional.embedding(table, ids)


def sure_edits(recording):
    return [edit.new.strip() for edit in recording.findings[0].edits if not edit.condition]


@pytest.mark.filterwarnings("ignore:Implicit dimension")
@pytest.mark.parametrize(
    "program",
    [
        vector_into_table_of_pairs,
        guesses_against_pictures,
        factor_used_twice_in_a_line,
        softmax_with_no_dim,
        projections_of_two_widths,
        view_written_for_its_expand,
        pictures_that_were_turned_once_already,
        gram_matrix_of_one_picture,
        loss_for_two_outputs,
        weights_drawn_for_each_feature,
        kernel_as_wide_as_its_input,
        view_of_the_tensor_before_the_layer,
        patch_into_a_row,
        state_that_suits_the_next_layer,
        layer_that_counts_both_directions,
        view_with_sizes_in_another_order,
        unsqueeze_written_for_its_expand,
        unsqueeze_of_one_number,
        maps_that_shrank_to_one_place,
        block_with_two_sizes_swapped,
        head_that_would_fit_the_unread_outputs,
        norm_with_too_few_channels,
        sizes_given_as_values,
        floats_that_may_be_a_mask,
        condition_in_second_place,
        state_of_a_cell_with_another_width,
        state_for_two_directions,
        dropout_of_ids_beside_unread_vectors,
        vector_against_rewards_that_lost_their_index,
        one_state_into_a_layer_for_one_feature,
        column_whose_index_is_missing,
        view_that_loses_the_batch_in_a_model,
        maps_that_are_also_returned,
        spread_of_more_columns_than_were_scaled,
        table_in_the_place_of_the_ids,
        maps_that_no_usual_picture_would_shrink_to_fit,
        layer_that_counts_both_parts,
        rows_joined_to_wider_ones,
        vector_that_is_indexed_as_a_table,
    ],
)
def test_no_edit_is_sure(failing, program):
    with failing((RuntimeError, IndexError)) as recording:
        program()
    assert not sure_edits(recording)


def test_a_recurrent_layer_with_swapped_sizes_is_not_resized(failing):
    with failing(RuntimeError) as recording:
        Policy(10, 14)(torch.rand(3, 1, 4), None)
    assert "swap its two sizes" in recording.findings[0].fix


def test_a_cast_that_cut_off_fractions_is_replaced_and_not_cast_back(failing):
    with failing(RuntimeError) as recording:
        losses = torch.rand(4)
        _loss = losses.long().mean()
    assert [edit.new.strip() for edit in recording.findings[0].edits] == ["_loss = losses.float().mean()"]


def test_a_slice_beyond_a_layers_width_leaves_both_as_suspects(failing):
    with failing(RuntimeError) as recording:
        head = nn.Linear(5, 3)
        both = head(torch.rand(4, 5))
        both[:, :3] / both[:, 3:]
    assert {each.source for each in recording.findings[0].suspects} >= {"head = nn.Linear(5, 3)"}


def test_ids_that_a_loop_fills_in_are_no_markers(failing):
    with failing(IndexError) as recording:
        ids = torch.zeros(4, dtype=torch.long)
        for place, word in enumerate([2, 5, 1, 16]):
            ids[place] = word
        nn.Embedding(10, 19)(ids)
    assert "clone" not in recording.findings[0].text


def test_a_line_that_only_moves_another_tensor_has_not_gone_past_an_unread_one(failing):
    with failing(RuntimeError) as recording:
        layer, sound, lengths = nn.Linear(9, 2), torch.rand(5, 9), torch.rand(5, 1)
        audio = sound.double().float()  # noqa: F841
        moved = lengths.to(torch.float32, copy=True)
        _longest = moved.max()
        layer(moved)
    assert "moved = " not in blamed_lines(recording.findings[0])[0].source


def test_a_step_that_follows_its_backward_is_not_told_to_move_below_it(failing):
    with failing(RuntimeError) as recording:
        cell, steps = nn.LSTM(3, 4), torch.rand(5, 1, 3)
        optimizer = torch.optim.SGD(cell.parameters(), 0.1)
        states = [cell(steps)[1]]
        for _ in range(2):
            optimizer.zero_grad()
            cell(steps, states[0])[0].sum().backward(retain_graph=True)
            optimizer.step()
    text = recording.findings[0].text
    assert "detach" in text
    assert "below the backward" not in text


def test_a_product_of_a_tensor_with_itself_has_gone_past_the_unread_one(failing):
    with failing(RuntimeError) as recording:
        states = torch.rand(4, 7, 12)
        energy = states.tanh().transpose(1, 2)  # noqa: F841
        query = torch.rand(12).repeat(states.size(0), 1).unsqueeze(1)
        torch.bmm(query, query)
    assert blamed_lines(recording.findings[0])[0].source == "torch.bmm(query, query)"
    assert not sure_edits(recording)


class Codebook(nn.Module):
    def __init__(self):
        super().__init__()
        self.codes = nn.Embedding(19, 10)

    def forward(self, z):
        return z.view(10, -1) @ self.codes.weight.t()


def test_a_layer_that_is_used_through_its_weight_is_not_left_out(failing):
    with failing(RuntimeError) as recording:
        Codebook()(torch.rand(5, 8, 10))
    assert "never called" not in recording.findings[0].text


class Features(nn.Module):
    def __init__(self):
        super().__init__()
        self.stack = nn.Sequential()
        self.stack.add_module("conv", nn.Conv2d(1, 3, 5))
        self.stack.add_module("first_pool", nn.MaxPool2d(2, stride=1))
        self.stack.add_module("second_pool", nn.MaxPool2d(2))

    def forward(self, x):
        return self.stack(x).view(-1, 3 * 6 * 6)


def test_a_pool_that_was_added_by_name_is_found_where_it_was_built(failing):
    with failing(RuntimeError) as recording:
        Features()(torch.rand(5, 1, 28, 28))
    assert "first_pool" in blamed_lines(recording.findings[0])[0].source


def test_a_softmax_that_also_weighs_values_is_not_to_be_left_out():
    layer, values = nn.Linear(3, 5), torch.rand(4, 5, 2)
    with tensortrace.trace() as recording:
        weights = layer(torch.rand(4, 3)).softmax(1)
        summary = torch.bmm(weights.unsqueeze(1), values)
        (nn.functional.cross_entropy(weights, torch.tensor([0, 1, 2, 3])) + summary.mean()).backward()
    (finding,) = recording.findings
    assert "from before the softmax" in finding.fix
    assert not finding.edits


@pytest.mark.parametrize("slip", ["unsqueeze", "unpacking", "noise"])
def test_a_line_that_fits_by_chance_is_no_origin(failing, slip):
    with failing(RuntimeError) as recording:
        maps = torch.rand(5, 9, 6)
        if slip == "unsqueeze":
            weights = nn.Linear(6, 1)(maps).softmax(1)
            maps * weights.unsqueeze(2), weights.argmax(1)
        elif slip == "unpacking":
            samples, _, tags = maps.shape
            torch.zeros(samples, tags) + torch.rand(1, 6, 6)
        else:
            noise = torch.randn(5, 9, 6)
            torch.gather(maps, 1, noise)
    assert recording.findings[0].origin is None
    assert recording.findings[0].suspects


def test_a_step_is_not_added_inside_a_block_that_the_model_has_twice(failing):
    with failing() as recording:
        picture_without_a_batch_into_one_of_two_blocks()
    assert not any("self.norm" in edit for edit in sure_edits(recording))


def test_a_tensor_that_only_lent_its_dtype_is_left_as_it_is(failing):
    with failing() as recording:
        ids_that_lend_their_dtype()
    assert sure_edits(recording) == ["return ids.new_zeros(1, 7, dtype=torch.float32).requires_grad_()"]
