import pytest

from harness.errors import BenchError
from harness.machine_code import read_kernel
from harness.results import KernelCode

ASSEMBLY = """
	v_mfma_f32 v0
.LBB0_1:
	s_nop 0
.LBB0_2: ; a comment
	v_mfma_f32 v0
	s_cbranch_scc1 .LBB0_3
	; no instruction
.LBB0_3:
	v_mfma_f32 v1
	s_barrier
	s_cbranch_scc1 .LBB0_2
	s_branch .LBB0_1
\ts_endpgm
    .group_segment_fixed_size: 4096
    .vgpr_count:     77
    .vgpr_spill_count: 2
"""


def test_the_main_loop_is_the_innermost_with_all_the_products():
    assert read_kernel(ASSEMBLY) == KernelCode(77, 2, 4096, 2.5)


def test_without_a_loop_the_whole_kernel_counts():
    assert read_kernel(ASSEMBLY.replace("branch", "jump")).instructions == 8 / 3


def test_code_without_matrix_instructions_is_refused():
    with pytest.raises(BenchError, match="no matrix instruction"):
        read_kernel(ASSEMBLY.replace("v_mfma", "v_fma"))
