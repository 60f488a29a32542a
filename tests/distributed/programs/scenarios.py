"""Three ranks trace one scenario after another. gloo sees only bytes, so it lets all these faults pass."""

import atexit
import os

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.nn.parallel import DistributedDataParallel

import tensortrace

dist.init_process_group("gloo")
rank = dist.get_rank()
pair = dist.new_group([0, 1])


def correct():
    x = torch.ones(3)
    dist.all_reduce(x)
    dist.reduce(x, 0)
    dist.broadcast(torch.tensor(5.0) if rank == 0 else torch.zeros(1), 0)
    dist.all_gather([torch.empty(3) for _ in range(3)], x)
    dist.gather(x, [torch.empty(3) for _ in range(3)] if rank == 0 else None)
    dist.scatter(x, [torch.ones(3)] * 3 if rank == 0 else None)
    dist.all_to_all_single(torch.empty(6), torch.ones(3 * (rank + 1)), [1, 2, 3], [rank + 1] * 3)
    dist.all_gather_object([None] * 3, "x" * 100 * rank)
    if rank < 2:
        dist.all_reduce(torch.ones(7), group=pair)
        dist.recv(x, 0) if rank else dist.send(x, 1)
    dist.barrier()


def first_rank_is_odd():
    counts = torch.ones(4)
    if rank == 0:
        counts = counts.int()
    dist.broadcast(counts.clone(), 1)
    dist.broadcast(counts, 1)


def transposed():
    table = torch.ones(2, 3)
    if rank == 2:
        table = torch.ones(3, 2)
    dist.all_reduce(table * 2)


def tie():
    for step in range(3):
        value = torch.zeros(2, dtype=torch.float32 if (rank, step) == (0, 2) else torch.int32)
        if rank < 2:
            dist.broadcast(value, 1, group=pair)


def ddp():
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2)).half()
    if rank == 1:
        model[1].bfloat16()
    model[0].float()
    DistributedDataParallel(model)


def fsdp():
    policy = MixedPrecisionPolicy(torch.bfloat16 if rank == 1 else torch.float16)
    model = fully_shard(nn.Linear(3, 3), mesh=init_device_mesh("cpu", (3,)), mp_policy=policy)
    model(torch.ones(1, 3))


def out_of_step():
    if rank == 1:
        dist.all_reduce_coalesced([torch.ones(2)])
    else:
        dist.all_reduce(torch.ones(2))


def compiled():
    def step(x):
        dist.all_reduce(x)
        return x + 1

    assert torch.compile(step, backend="eager", fullgraph=True)(torch.ones(1)).item() == 4


def attributes():
    return [dict(vars(owner)) for owner in (dist.ProcessGroup, dist.Reducer)], dist._broadcast_coalesced


before = attributes()
for scenario in (correct, first_rank_is_odd, transposed, tie, ddp, fsdp, out_of_step, compiled):
    with tensortrace.trace() as trace:
        scenario()
    trace.export(f"{scenario.__name__}.{rank}.ttrace.json")
for name in ("late", "resumed"):  # Rank 1 misses one collective.
    trace = tensortrace.trace()
    if name == "resumed":
        with trace:
            dist.barrier()
    if rank != 1:
        trace.start()
    dist.all_reduce(torch.ones(2))
    if rank == 1:
        trace.start()
    dist.all_reduce(torch.ones(5))
    dist.all_reduce(torch.ones(9))
    trace.stop()
    trace.export(f"{name}.{rank}.ttrace.json")
assert attributes() == before
dist.barrier()
dist.destroy_process_group()
# FSDP keeps gloo's threads alive. One that frees a tensor while Python shuts down aborts the process.
atexit.register(os._exit, 0)
