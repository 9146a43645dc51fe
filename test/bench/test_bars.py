"""Ratios between contenders, and the verdicts drawn from them."""

import pytest

from harness.bars import Bar, judge
from harness.results import (
    BANDWIDTH,
    CONTRACTION,
    DYNAMIC,
    IREE,
    ONEDNN,
    OPENBLAS,
    OWN_F32,
    PEAK,
    SCALAR,
    STEPWELL,
    VECTOR,
    Entry,
    Footprint,
    Interpretation,
    Race,
    Results,
)
from zoo import report as zoo

MIB = 1 << 20


def race(name, rivals, threads=1):
    """A race in which Stepwell takes one second."""
    entries = {family: Entry("", [time]) for family, time in {STEPWELL: 1.0, **rivals}.items()}
    return Race(name, threads, operations=10**9, entries=entries)


def verdicts(results):
    return [(pytest.approx(bar.figure), bar.met, bar.worst) for bar in judge(results)]


def test_a_family_is_its_fastest_member_by_median():
    result = race("a", {})
    result.enter(ONEDNN, Entry("lucky once", [0.1, 5, 5]))
    result.enter(ONEDNN, Entry("steady", [4, 4, 9]))
    result.enter(ONEDNN, Entry("slow", [6, 6, 6]))
    assert result.entries[ONEDNN].variant == "steady"
    assert result.rate(ONEDNN) == 0.25


def test_ratios_are_taken_within_rounds():
    # The machine became three times as slow between the two turns of the third round.
    entries = {STEPWELL: Entry("", [1, 1, 1, 3, 3]), IREE: Entry("", [2, 2, 6, 6, 6])}
    assert Race("a", 1, 1, entries=entries).speedup(IREE) == 2


def test_libraries_are_judged_by_the_faster_on_each_shape_and_by_thread_count():
    races = [
        race("a", {OPENBLAS: 2.0, ONEDNN: 3.0}),
        race("b", {OPENBLAS: 5.0, ONEDNN: 0.72}),
        race("a", {OPENBLAS: 0.9}, threads=2),
    ]
    assert verdicts(Results(races={"f32": races})) == [
        (1.2, True, ""),
        (0.72, False, "b"),
        (0.9, False, ""),
        (0.9, False, "a"),
    ]


def test_iree_is_judged_on_all_types_without_the_rows_that_it_failed():
    races = {"f32": [race("a", {IREE: 0.5})], "types": [race("b", {IREE: 8.0}), race("c", {})]}
    assert judge(Results(races=races)) == [
        Bar("Against IREE, 1 thread: geomean of 2", pytest.approx(2.0), 1.1)
    ]


@pytest.mark.parametrize(
    ("section", "rival", "meets", "misses", "figure"),
    [
        ("f32", PEAK, 0.93, 0.91, 0.91),
        ("types", OWN_F32, 1.51, 1.49, 1.49),
        ("bandwidth", BANDWIDTH, 0.81, 0.79, 0.79),
        ("f32", DYNAMIC, 1.04, 1.06, 1.06),
        ("compile", IREE, 1.01, 0.8, 1.25),
    ],
)
def test_the_worst_workload_decides(section, rival, meets, misses, figure):
    good, bad = race("good", {rival: meets}), race("bad", {rival: misses})
    assert [bar.met for bar in judge(Results(races={section: [good]}))] == [True]
    assert verdicts(Results(races={section: [good, bad]})) == [(figure, False, "bad")]


def test_resident_memory_is_judged_only_on_large_operands():
    footprints = [
        Footprint("small", 1, operands=400, result=200, resident=MIB, allocated=1100),
        Footprint("large", 1, 8 * MIB, 4 * MIB, resident=15 * MIB, allocated=13 * MIB),
    ]
    assert verdicts(Results(footprints=footprints)) == [
        (1.1, False, "small"),
        (0.75, True, "large"),
    ]


def test_the_interpreter_is_judged_by_its_slowest_workload_of_each_kind():
    runs = [
        Interpretation(SCALAR, "a", 2.0, 10**7, scalar_ops=10**8),
        Interpretation(SCALAR, "b", 4.0, 10**7, scalar_ops=6 * 10**7),
        Interpretation(CONTRACTION, "c", 0.5, 10**9),
        Interpretation(VECTOR, "d", 0.5, 256**3),
        Interpretation(VECTOR, "e", 2.5, 256**3),
    ]
    assert verdicts(Results(interpretations=runs)) == [
        (15, False, "b"),
        (2, True, "c"),
        (2.5, False, "e"),
    ]


def test_quantised_models_are_judged_only_against_the_bandwidth():
    races = [
        race("plain", {zoo.ONNX_RUNTIME: 1.2, BANDWIDTH: 0.9}),
        race("4 bits", {zoo.ONNX_RUNTIME: 0.1, BANDWIDTH: 0.5}),
    ]
    costs = [zoo.Costs("plain", {STEPWELL: 3, IREE: 2}, weights=90, arena=10, peak=105)]
    bars = zoo.judge(zoo.Results(races, costs, {"4 bits"}))
    assert [(pytest.approx(bar.figure), bar.met, bar.worst) for bar in bars] == [
        (1.2, True, ""),
        (1.2, True, "plain"),
        (0.9, True, "plain"),
        (0.5, False, "4 bits"),
        (1.5, False, "plain"),
        (1.05, True, "plain"),
    ]
