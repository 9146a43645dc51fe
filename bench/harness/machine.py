"""Facts about this machine, from Linux."""

import os
import platform
import re
import subprocess
from collections import Counter
from pathlib import Path

SYSTEM = Path("/sys/devices/system/cpu")


def cpus() -> list[int]:
    """The CPUs that we may use, with one of every core before a second of any."""
    seen: Counter[str] = Counter()
    ranked = []
    for cpu in sorted(os.sched_getaffinity(0)):
        core = _read(SYSTEM / f"cpu{cpu}/topology/thread_siblings_list") or str(cpu)
        ranked.append((seen[core], cpu))
        seen[core] += 1
    return [cpu for _, cpu in sorted(ranked)]


def last_level_cache_bytes(used: list[int]) -> int:
    """The sum of the outermost caches that these CPUs reach, or 0 if Linux does not say."""
    caches = {}
    for cpu in used:
        levels = (SYSTEM / f"cpu{cpu}/cache").glob("index*")
        if outermost := max(levels, key=lambda level: _read(level / "level"), default=None):
            kibibytes = _read(outermost / "size").removesuffix("K")
            caches[_read(outermost / "shared_cpu_list")] = int(kibibytes or 0) << 10
    return sum(caches.values())


def facts() -> dict[str, str]:
    # Unlike /proc/cpuinfo, lscpu names Arm's cores too.
    listing = subprocess.check_output(["lscpu"], text=True, env={**os.environ, "LC_ALL": "C"})
    fields = dict(re.findall(r"^\s*([^:\n]+): +(.+)$", listing, re.MULTILINE))
    cpu = fields.get("Model name", platform.machine())
    if "CPU family" in fields:
        cpu += f" (family {fields['CPU family']}, model {fields['Model']})"
    if "Hypervisor vendor" in fields:
        cpu += f", under {fields['Hypervisor vendor']}"
    huge = re.search(r"\[(\w+)]", _read(Path("/sys/kernel/mm/transparent_hugepage/enabled")))
    return {
        "CPU": f"{cpu}, {len(cpus())} CPUs",
        "Last-level cache": f"{last_level_cache_bytes(cpus()) / 2**20:g} MiB",
        "Transparent huge pages": huge[1] if huge else "none",
    }


def _read(path: Path) -> str:
    return path.read_text().strip() if path.exists() else ""
