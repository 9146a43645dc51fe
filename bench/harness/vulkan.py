"""The Vulkan device that Stepwell and IREE are both measured on."""

import os
import platform
from dataclasses import dataclass
from pathlib import Path

from . import processes

ROOT = Path(__file__).resolve().parents[2]
NEW_LAVAPIPE = ROOT / f"build/lavapipe/share/vulkan/icd.d/lvp_icd.{platform.machine()}.json"
DRIVER_VARIABLES = ("VK_DRIVER_FILES", "VK_ICD_FILENAMES")


@dataclass(frozen=True)
class VulkanDevice:
    # As `stepwell devices` gives it, without the features.
    description: str
    # What makes it the first device of every process.
    env: dict[str, str]

    @property
    def is_software(self) -> bool:
        return "in software" in self.description


def find(stepwell: Path) -> VulkanDevice | None:
    """The first device, but a recent lavapipe in place of the system's software driver."""

    def first(env: dict[str, str]) -> VulkanDevice | None:
        for line in processes.run([stepwell, "devices"], env).splitlines():
            name, description = line.split(maxsplit=1)
            if name == "vulkan://0":
                return VulkanDevice(description.partition(", +")[0], env)
        return None

    found = first({})
    is_chosen = any(name in os.environ for name in DRIVER_VARIABLES)
    if is_chosen or (found and not found.is_software) or not NEW_LAVAPIPE.exists():
        return found
    return first({"VK_ICD_FILENAMES": str(NEW_LAVAPIPE)}) or found
