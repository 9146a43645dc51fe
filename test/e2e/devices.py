"""Every way of running a case. A new target or simulator is a new row of `DEVICES`."""

import functools
import platform
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

HOST = platform.machine()
ALL_KERNELS = frozenset({"float", "bf16", "i8"})

# By their names in /proc/cpuinfo.
V3 = frozenset({"avx2", "bmi1", "bmi2", "f16c", "fma", "movbe"})
V4 = V3 | {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}


@functools.cache
def host_flags():
    found = re.search(r"^(?:flags|Features)\s*:(.*)", Path("/proc/cpuinfo").read_text(), re.M)
    return frozenset(found[1].split())


@dataclass(frozen=True)
class Device:
    target: str
    architecture: str = HOST
    flags: frozenset = frozenset()
    # Every call runs at each of these, and must give the same bytes.
    threads: tuple = (3,)
    # The kinds of microkernel that set this device apart. `make test` runs only the groups that
    # are aimed at those, or every group if this is None; `make test-long` runs every group.
    kernels: frozenset | None = None
    # For a GPU or an NPU: a software driver of `vulkan_drivers.py`, or "sim".
    driver: str | None = None
    has_f64: bool = True

    @property
    def mode(self):
        """Only `native` and `emulated` execute the chip's own instructions. No GPU is real."""
        if self.target == "reference":
            return "interpreted"
        if self.driver:
            return self.driver
        if self.architecture == HOST and self.flags <= host_flags():
            return "native"
        return "emulated" if self.architecture == "aarch64" else "lowered"

    @property
    def name(self):
        return f"{self.target.removeprefix('cpu:')}-{self.mode}"

    @property
    def flags_to_interpret(self):
        """Empty for a device that runs modules."""
        if self.driver == "sim":
            return ["--device=sim", f"--target={self.target}"]
        return ["--device=reference"] if self.target == "reference" else []

    def is_quick_for(self, group):
        return not group.long and (self.kernels is None or group.kernel in self.kernels)


def x86(chip, flags, kernels):
    return Device(f"cpu:{chip}", "x86_64", frozenset(flags), kernels=frozenset(kernels))


def arm(chip, flags, kernels):
    return Device(f"cpu:{chip}", "aarch64", frozenset(flags), kernels=frozenset(kernels))


def gpu(target, driver, kernels, has_f64=True):
    return Device(target, threads=(1,), kernels=frozenset(kernels), driver=driver, has_f64=has_f64)


THIS_CPU = Device("cpu", threads=(1, 2, 3, 8))
REFERENCE = Device("reference", threads=(1,), kernels=frozenset({"plain"}))
CPUS = [
    THIS_CPU,
    x86("x86-64", (), ALL_KERNELS),
    x86("x86-64-v3", V3, ALL_KERNELS),
    x86("x86-64-v3+avxvnni", V3 | {"avx_vnni"}, {"i8"}),
    x86("x86-64-v4", V4, ALL_KERNELS),
    x86("x86-64-v4+avx512vnni+avx512bf16", V4 | {"avx512_vnni", "avx512_bf16"}, {"i8", "bf16"}),
    arm("aarch64", (), ALL_KERNELS | {"plain"}),
    arm("aarch64+dotprod", {"asimddp"}, {"i8"}),
    arm("aarch64+dotprod+i8mm", {"asimddp", "i8mm"}, {"i8"}),
    REFERENCE,
]
VULKAN = gpu("vulkan", "lavapipe", {"plain", "float"})
# Those with matrix instructions. Of chips that differ only in their tables, one is quick.
MATRIX_GPUS = [
    gpu("amdgpu:gfx942", "sim", {"matrix"}),
    gpu("cuda:sm_90", "sim", {"matrix"}),
    gpu("amdgpu:gfx1100", "sim", {"matrix"}),
    *(gpu(f"amdgpu:{chip}", "sim", ()) for chip in ("gfx90a", "gfx950", "gfx1201")),
    *(gpu(f"cuda:{chip}", "sim", ()) for chip in ("sm_80", "sm_89")),
    *(gpu(f"vulkan:{chip}", "sim", ()) for chip in ("rdna3+i8-16x16x16", "ampere+i8-16x16x32")),
    # A desktop's schedules, with the subgroups and the matrices that this driver has.
    gpu("vulkan:ampere+subgroup=8+f16-8x8x8+i8-8x8x8", "lavapipe-new", ()),
]
GPUS = [
    VULKAN,
    gpu("vulkan:baseline", "swiftshader", {"plain"}, has_f64=False),
    # Those schedules without the matrices.
    gpu("vulkan:ampere+subgroup=8", "lavapipe-new", {"i8"}),
    gpu("vulkan", "lavapipe-new", ()),
    gpu("vulkan:valhall", "sim", {"plain"}, has_f64=False),
    *MATRIX_GPUS,
]
NPUS = [gpu("npu:npu1", "sim", ()), gpu("npu:npu2", "sim", ())]
DEVICES = CPUS + GPUS + NPUS


def qemu(cpu="max"):
    """The words that run an AArch64 program."""
    if not shutil.which("qemu-aarch64"):
        pytest.fail("qemu-aarch64 is not installed; `make test` installs it", pytrace=False)
    return ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", cpu)
