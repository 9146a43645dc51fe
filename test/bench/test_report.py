"""Tables, and rewriting the generated part of the page."""

import pytest

from harness import report
from harness.errors import BenchError
from harness.results import IREE, OPENBLAS, STEPWELL, WITH_TRANSFERS, Entry, Race, Results


def test_a_table_aligns_numbers_and_drops_empty_columns():
    rows = [["first", "", "10.5"], ["b", "", "2.0"]]
    assert report.table(["Name", "Unused", "Rate"], rows).splitlines() == [
        "| Name  | Rate |",
        "| ----- | ---: |",
        "| first | 10.5 |",
        "| b     |  2.0 |",
    ]


def test_a_near_miss_does_not_print_as_the_limit():
    entries = {STEPWELL: Entry("", [1.0]), OPENBLAS: Entry("sgemm", [1.149])}
    results = Results(facts={"CPU": "any"}, races={"f32": [Race("a", 1, 10**9, entries=entries)]})
    line = next(line for line in report.render(results).splitlines() if "geomean" in line)
    assert [cell.strip() for cell in line.split("|")[2:5]] == ["1.14", "at least 1.15", "NOT MET"]


def test_splicing_replaces_only_the_generated_part():
    page = f"before\n{report.BEGIN}\nold\n{report.END}\nafter\n"
    rewritten = report.splice(report.splice(page, "first"), r"\1 second")
    assert rewritten == f"before\n{report.BEGIN}\n\n\\1 second\n\n{report.END}\nafter\n"


@pytest.mark.parametrize("page", ["", report.BEGIN, report.END + report.BEGIN])
def test_a_page_without_its_markers_is_refused(page):
    with pytest.raises(BenchError, match="the page needs the line"):
        report.splice(page, "new")


def test_the_real_page_has_its_markers(root):
    assert "new figures" in report.splice(
        (root / "docs/performance.md").read_text("utf-8"), "new figures"
    )


def test_vulkan_is_labelled_as_software_and_judged_without_transfers():
    times = {STEPWELL: 0.010, WITH_TRANSFERS: 0.025, IREE: 0.020}
    race = Race("a", 2, 10**9, entries={name: Entry("", [time]) for name, time in times.items()})
    results = Results({"CPU": "any"}, {"vulkan": [race]}, vulkan_device="pipe")
    assert "software" not in report.render(results)
    results.is_vulkan_software = True
    rows = [[c.strip() for c in x.split("|")[1:-1]] for x in report.render(results).splitlines()]
    assert ["a", "10.00", "25.00", "20.00", "2.00", "0.80"] in rows
    assert "on a software driver" in rows[-1][0]
    assert rows[-1][1:] == ["2.00", "at least 1.00", "met"]
