"""Everyday loops that do little work in each call, or pass many tensors to one. Each returns what to time."""

import copy
import random
from collections import namedtuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import (
    ConcatDataset,
    DataLoader,
    Dataset,
    IterableDataset,
    Subset,
    TensorDataset,
    random_split,
)

LOOPS = {}
Example = namedtuple("Example", "features label")


def loop(make):
    LOOPS[make.__name__] = make
    return make


class Rows(Dataset):
    def __init__(self, count, sample):
        self.count, self.sample = count, sample

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return self.sample(index)


def epoch(dataset, **options):
    return lambda: [None for _ in DataLoader(dataset, **options)]


@loop
def empty_boxes():
    boxes = torch.zeros(0, 4)  # A picture with no detection.
    return lambda: [(boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1]) for _ in range(2000)]


@loop
def replay_buffer_sample():
    buffer = [
        (torch.randn(1, 4), torch.tensor([[1]]), torch.randn(1, 4), torch.ones(1)) for _ in range(10_000)
    ]
    return lambda: [
        [torch.cat(column) for column in zip(*random.sample(buffer, 128), strict=False)] for _ in range(100)
    ]


@loop
def confusion_matrix():
    labels, guesses = torch.randint(10, (2, 4000))

    def count():
        matrix = torch.zeros(10, 10, dtype=torch.long)
        for label, guess in zip(labels, guesses, strict=False):
            matrix[label, guess] += 1

    return count


@loop
def one_hot_by_assignment():
    def fill():
        table = torch.zeros(8000, 57)
        for row in range(8000):
            table[row][row % 57] = 1

    return fill


@loop
def iterate_and_item():
    values = torch.randn(20_000)
    return lambda: [value.item() for value in values]


@loop
def loader_of_a_list():
    return epoch([(torch.randn(10), torch.tensor(1)) for _ in range(8192)], batch_size=64, shuffle=True)


@loop
def loader_of_numpy_rows():
    x, y = np.ones((8192, 10), "float32"), np.arange(8192)
    return epoch(Rows(8192, lambda index: (x[index], y[index])), batch_size=64, shuffle=True)


@loop
def loader_of_dicts():
    columns = {
        key: torch.randint(99, (4096, 32)) for key in ("input_ids", "attention_mask", "types", "labels")
    }
    return epoch(Rows(4096, lambda index: {key: all_[index] for key, all_ in columns.items()}), batch_size=64)


@loop
def tensor_dataset_batches_of_one():
    return epoch(TensorDataset(torch.randn(1000, 10), torch.randn(1000)))


@loop
def tabular_epoch_from_a_list():
    data = [(torch.randn(10), torch.randn(1)) for _ in range(8192)]
    model = nn.Sequential(nn.Linear(10, 32), nn.ReLU(), nn.Linear(32, 1))
    optimizer = torch.optim.SGD(model.parameters(), 0.01)

    def train():
        for x, y in DataLoader(data, 256, shuffle=True):
            optimizer.zero_grad()
            F.mse_loss(model(x), y).backward()
            optimizer.step()

    return train


@loop
def accuracy_by_class():
    labels, guesses = torch.randint(10, (2, 2000))

    def count():
        right = [0] * 10
        for n in range(len(labels)):
            if guesses[n] == labels[n]:
                right[labels[n]] += 1

    return count


@loop
def q_table():
    table = torch.zeros(50, 4)

    def learn():
        for step in range(1000):
            state, action = step % 50, torch.argmax(table[step % 50]).item()
            table[state, action] += 0.1 * (1 + 0.9 * table[(state + 1) % 50].max() - table[state, action])

    return learn


@loop
def bigram_counts():
    pairs = [(random.randrange(27), random.randrange(27)) for _ in range(4000)]

    def count():
        counts = torch.zeros(27, 27, dtype=torch.int32)
        for first, second in pairs:
            counts[first, second] += 1

    return count


@loop
def padding_by_slices():
    sentences = [[random.randrange(99) for _ in range(random.randrange(3, 30))] for _ in range(2000)]

    def pad():
        padded = torch.zeros(len(sentences), 30, dtype=torch.long)
        for row, sentence in enumerate(sentences):
            padded[row, : len(sentence)] = torch.tensor(sentence)

    return pad


@loop
def rollout_storage():
    states, rewards, observation = torch.zeros(1000, 8), torch.zeros(1000), np.ones(8, "float32")

    def collect():
        for step in range(1000):
            states[step].copy_(torch.from_numpy(observation))
            rewards[step] = torch.tensor(1.0)
        for step in reversed(range(999)):
            rewards[step] += 0.99 * rewards[step + 1]

    return collect


@loop
def greedy_suppression():
    corners = torch.rand(300, 2)
    boxes, scores = torch.cat([corners, corners + 0.1], 1), torch.rand(300)

    def suppress():
        order = scores.argsort(descending=True)
        while order.numel():
            best, rest = boxes[order[0]], boxes[order[1:]]
            sides = (torch.min(best[2:], rest[:, 2:]) - torch.max(best[:2], rest[:, :2])).clamp(min=0)
            order = order[1:][sides.prod(1) < 0.003]

    return suppress


@loop
def cell_over_steps():
    cell, steps = nn.GRUCell(16, 32), torch.randn(300, 4, 16)

    def unroll():
        state, states = torch.zeros(4, 32), []
        for step in steps:
            states.append(state := cell(step, state))
        torch.stack(states).sum().backward()

    return unroll


@loop
def descent_by_hand():
    x, y = torch.randn(64, 3), torch.randn(64)
    weight, bias = torch.randn(3, requires_grad=True), torch.zeros(1, requires_grad=True)

    def descend():
        for _ in range(200):
            ((x @ weight + bias - y) ** 2).mean().backward()
            with torch.no_grad():
                for each in (weight, bias):
                    each -= 0.01 * each.grad
                    each.grad.zero_()

    return descend


@loop
def one_sample_a_step():
    model, x, y = nn.Linear(4, 3), torch.randn(150, 1, 4), torch.randint(3, (150, 1))
    optimizer = torch.optim.SGD(model.parameters(), 0.01)

    def train():
        for row, label in zip(x, y, strict=False):
            optimizer.zero_grad()
            loss = F.cross_entropy(model(row), label)
            loss.backward()
            optimizer.step()
            loss.item()

    return train


@loop
def moving_average_of_weights():
    model = nn.Sequential(*[nn.Linear(8, 8) for _ in range(20)])
    target = copy.deepcopy(model)

    def update():
        for _ in range(40):
            for old, new in zip(target.parameters(), model.parameters(), strict=False):
                old.data.copy_(0.99 * old.data + 0.01 * new.data)

    return update


@loop
def saving_the_best_weights():
    model = nn.Sequential(*[nn.Linear(8, 8) for _ in range(20)])
    return lambda: [model.load_state_dict(copy.deepcopy(model.state_dict())) for _ in range(8)]


@loop
def building_models():
    return lambda: [nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.Linear(8, 2)) for _ in range(80)]


@loop
def sampling_actions():
    logits = torch.randn(4)

    def act():
        for _ in range(200):
            policy = torch.distributions.Categorical(logits=logits)
            policy.log_prob(policy.sample())

    return act


@loop
def validation_loss():
    guesses, targets = torch.randn(2, 1500, 16, 1)

    def score():
        total = 0.0
        for guess, target in zip(guesses, targets, strict=False):
            total += F.mse_loss(guess, target).item()

    return score


@loop
def masking_scores():
    scores, mask = torch.randn(4, 8, 8), torch.ones(8, 8).tril() == 0
    return lambda: [scores.masked_fill(mask, -1e9).softmax(-1) for _ in range(1500)]


@loop
def arithmetic_on_bytes():
    picture = torch.randint(100, (3, 8, 8), dtype=torch.uint8)
    return lambda: [(255 - picture) * 1 + picture for _ in range(1500)]


@loop
def converting_to_python():
    rows = torch.randn(3000, 5)
    return lambda: [(row.tolist(), row.numpy(), float(row[0]), f"{row[1]:.2f}") for row in rows]


@loop
def splitting_into_pieces():
    signal = torch.randn(16, 64)
    return lambda: [torch.stack(signal.split(4, dim=1)) for _ in range(400)]


@loop
def growing_by_cat():
    piece = torch.randn(1, 4)

    def grow():
        whole = torch.empty(0, 4)
        for _ in range(2000):
            whole = torch.cat([whole, piece * 2])

    return grow


@loop
def pairwise_distances():
    points = torch.randn(30, 2)
    return lambda: [(points[:, None] - points).norm(dim=-1).min() for _ in range(600)]


@loop
def loader_that_pads():
    data = [(torch.randint(99, (random.randrange(5, 40),)), n % 2) for n in range(4096)]

    def collate(samples):
        texts, labels = zip(*samples, strict=False)
        return pad_sequence(texts, batch_first=True), torch.tensor(labels)

    return epoch(data, batch_size=32, shuffle=True, collate_fn=collate)


@loop
def loader_that_converts():
    x, y = np.ones((4096, 10)), np.arange(4096)
    rows = Rows(4096, lambda index: (torch.tensor(x[index], dtype=torch.float32), torch.tensor(y[index])))
    return epoch(random_split(rows, [0.8, 0.2])[0], batch_size=32, shuffle=True)


@loop
def loader_of_a_stream():
    class Numbers(IterableDataset):
        def __iter__(self):
            return ((float(n), n % 3) for n in range(20_000))

    return epoch(Numbers(), batch_size=32)


@loop
def loader_of_joined_datasets():
    parts = [TensorDataset(torch.randn(2048, 10), torch.randn(2048)) for _ in range(2)]
    return epoch(ConcatDataset(parts), batch_size=32, shuffle=True)


@loop
def loader_of_named_tuples():
    return epoch([Example(torch.randn(4), 1) for _ in range(8192)], batch_size=64)


@loop
def loader_of_token_lists():
    data = [{"ids": list(range(20)), "text": "a"} for _ in range(4096)]
    return epoch(data, batch_size=32, collate_fn=lambda rows: torch.tensor([row["ids"] for row in rows]))


@loop
def loader_split_by_randperm():
    return epoch(Subset(TensorDataset(torch.randn(4096, 4)), torch.randperm(4096)), batch_size=64)


@loop
def loader_without_batches():
    return epoch([torch.randn(4) for _ in range(2000)], batch_size=None)


@loop
def writing_to_out():
    x, out = torch.randn(8, 8), torch.empty(8, 8)
    return lambda: [torch.add(x, x, out=out) for _ in range(6000)]


@loop
def arithmetic_on_a_subclass():
    x = torch.randn(8, 8).as_subclass(type("Picture", (torch.Tensor,), {}))
    return lambda: [x + x for _ in range(2000)]
