"""What examples/ shows a newcomer works."""

import pytest

from e2e.contraction import Contraction
from e2e.harness import check_calls


@pytest.mark.parametrize(
    ("name", "sizes"),
    [("matmul", [(1024, 1024, 1024)]), ("matmul_dynamic", [(2, 4, 3), (1000, 999, 1001)])],
)
def test_program(stepwell, root, tmp_path, name, sizes):
    case = Contraction("matmul", "mk,kn->mn", sizes).case()
    check_calls(stepwell, root / "examples" / f"{name}.mlir", case, tmp_path, threads=(1, 2))


def test_c_program(harness, command, root, tmp_path):
    module = harness.compile(root / "examples" / "matmul_dynamic.mlir", tmp_path / "matmul.swm")
    assert ": 0 of 1961 elements wrong" in command("call_matmul")(module).stdout
