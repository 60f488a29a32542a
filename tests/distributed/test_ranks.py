"""What the ranks' files say together. One launch runs all of programs/scenarios.py."""

import pytest
from distributed.launch import PROGRAMS, line_of, torchrun

import tensortrace
from tensortrace.compare.rank_differences import compare_ranks, ranks_text
from tensortrace.lineage.file.format import read


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenarios")
    done = torchrun(folder, 3, PROGRAMS / "scenarios.py")
    assert done.returncode == 0, done.stderr
    return folder


def compared(folder, scenario):
    return compare_ranks({rank: read(folder / f"{scenario}.{rank}.ttrace.json") for rank in range(3)})


def test_uneven_splits_subgroups_and_scalars_raise_no_alarm(folder):
    agreement = compared(folder, "correct")
    assert agreement.finding is None
    assert agreement.remarks == ("The ranks agree in dtype and shape at 11 collectives.",)


def test_lineage_runs_through_collectives(folder):
    trace = tensortrace.load(folder / "correct.1.ttrace.json")
    graph = trace.graph
    (received,) = [node for node, name in graph.nodes(data="name") if name == "recv"]
    lineage = trace.lineage(next(graph.successors(received)))
    names = [node["name"] for _, node in lineage.nodes(data=True) if node["kind"] == "op"]
    assert names == ["ones", "all_reduce", "reduce", "scatter", "recv"]


@pytest.mark.parametrize(
    ("scenario", "kind", "rank", "collective", "origin"),
    [
        ("first_rank_is_odd", "dtype", 0, "broadcast", "counts.int()"),
        ("transposed", "shape", 2, "all_reduce", "torch.ones(3, 2)"),
        ("tie", "dtype", 0, "broadcast", "value = torch.zeros"),
        ("ddp", "dtype", 1, "ddp_verify_parameters", "model[1].bfloat16()"),
        ("fsdp", "dtype", 1, "all_gather_into_tensor", "model(torch.ones(1, 3))"),
    ],
)
def test_the_odd_rank_and_its_origin_are_named(folder, scenario, kind, rank, collective, origin):
    finding = compared(folder, scenario).finding
    assert (finding.kind, finding.rank, finding.severity) == (kind, rank, "warning")
    assert finding.title.endswith(f"across ranks in {collective}")
    assert finding.origin.line == line_of("scenarios.py", origin)
    assert [operand.name for operand in finding.operands if operand.odd] == [f"rank {rank}"]
    assert (finding.code == "shape/ranks-differ") == (kind == "shape")


def test_the_first_of_two_disagreements_is_the_one_named(folder):
    assert compared(folder, "first_rank_is_odd").finding.location.line == line_of(
        "scenarios.py", "counts.clone"
    )


def test_fsdp_s_own_cast_is_put_down_to_its_policy(folder):
    finding = compared(folder, "fsdp").finding
    assert "MixedPrecisionPolicy" in finding.fix
    assert finding.code == "dtype/fsdp-policy-differs"


def test_a_tie_says_so_and_shows_the_other_rank(folder):
    finding = compared(folder, "tie").finding
    assert "No majority says which rank is right." in finding.notes
    assert finding.others[-1].text.startswith("On rank 1: int32")


def test_ranks_that_call_different_collectives_are_told_so(folder):
    heading, most, odd = compared(folder, "out_of_step").remarks
    assert heading == "The ranks call different collectives at collective 1 of their group:"
    assert most.startswith("  ranks 0, 2: all_reduce  scenarios.py:")
    assert odd.startswith("  rank 1: all_reduce_coalesced  scenarios.py:")


@pytest.mark.parametrize(
    ("scenario", "summary"),
    [
        ("late", "The files have no collective in common."),
        ("resumed", "The ranks agree in dtype and shape at 1 collective."),
    ],
)
def test_ranks_that_start_apart_are_not_compared_from_there_on(folder, scenario, summary):
    agreement = compared(folder, scenario)
    first, heading, most, late, _ = agreement.remarks
    assert (agreement.finding, first) == (None, summary)
    assert heading.startswith("The ranks had made different numbers of calls before they recorded")
    assert most.startswith("  ranks 0, 2  scenarios.py:")
    assert late.endswith("dist.all_reduce(torch.ones(5))")


def test_long_lists_of_ranks_are_written_as_ranges():
    assert ranks_text([0, 2, 3, 4, 5, 8, 9]) == "ranks 0, 2-5, 8, 9"
