"""A slip may be on a line that runs no operation: one that renames a tensor, or shapes an array."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset, TensorDataset

from tensortrace.lineage.findings import blamed_lines


def blamed(failing, program):
    with failing(RuntimeError) as recording:
        program()
    return [line.source for line in blamed_lines(recording.findings[0])]


def halves(scores):
    means = scores
    spreads = scores[:, 4:]
    return means, spreads


def renamed_in_a_helper():
    means, spreads = halves(torch.ones(5, 8))
    return means + spreads.exp()


def renamed_in_a_pair():
    scores, labels = torch.ones(5, 8), torch.ones(5, 4)
    guesses, wanted = scores, labels * 2
    return guesses - wanted


@pytest.mark.parametrize(
    ("program", "line"),
    [
        (renamed_in_a_helper, "means = scores"),
        (renamed_in_a_pair, "guesses, wanted = scores, labels * 2"),
    ],
)
def test_a_line_that_only_renames_the_tensor_is_named(failing, program, line):
    assert line in blamed(failing, program)


def test_a_line_that_renames_another_tensor_is_not(failing):
    def program():
        scores, other = torch.ones(5, 8), torch.ones(5, 3)
        kept = other
        return scores + torch.ones(5, 4), kept

    assert "kept = other" not in blamed(failing, program)


class Memory:
    def sample(self):
        states = np.ones((5, 7), "float32").reshape(-1)
        rewards = np.ones(5, "float32").reshape(5, 1)
        return states, rewards


def test_the_line_that_shaped_an_array_is_a_suspect_and_not_that_of_its_neighbour(failing):
    def program(memory):
        states, rewards = memory.sample()
        return torch.from_numpy(states) * torch.ones(5, 1, 8), rewards

    lines = blamed(failing, lambda: program(Memory()))
    assert any("reshape(-1)" in line for line in lines) and not any("reshape(5, 1)" in line for line in lines)


class Windows(Dataset):
    def __init__(self):
        self.rows = np.ones((6, 9), "float32")[:, 2:]

    def __len__(self):
        return 6

    def __getitem__(self, index):
        return self.rows[index]


def test_the_array_behind_a_sample_is_followed_into_its_dataset(failing):
    lines = blamed(failing, lambda: next(iter(DataLoader(Windows(), 3))) * torch.ones(3, 8))
    assert any("[:, 2:]" in line for line in lines)


def test_tensors_that_are_crossed_in_a_dataset_are_blamed_there(failing):
    def program():
        train_x, train_y = torch.ones(6, 7), torch.ones(6, 2)
        data = TensorDataset(train_y, train_x)
        for x, _ in DataLoader(data, 3):
            nn.Linear(7, 2)(x)

    assert blamed(failing, program) == ["data = TensorDataset(train_y, train_x)"]


def test_a_layer_whose_weights_are_drawn_anew_keeps_the_line_that_built_it(failing):
    def program():
        width = 6
        first = nn.Linear(3, width)
        second = nn.Linear(width * 2, 2)
        second.weight.data = torch.rand(second.weight.shape)
        second(first(torch.ones(5, 3)))

    assert blamed(failing, program)[0] == "second = nn.Linear(width * 2, 2)"
