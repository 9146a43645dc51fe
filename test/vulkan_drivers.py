"""The software Vulkan drivers that the tests run on, each under the Khronos validation layer.

`python3 test/vulkan_drivers.py [--no-layer] DRIVER COMMAND...` runs a command on one, and fails on
any message from the layer.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# scripts/install.sh puts the newer lavapipe beside the folder of the commands.
BUILD = Path(os.environ.get("STEPWELL_BIN", ROOT / "build" / "bin")).resolve().parent
LAVAPIPE = f"share/vulkan/icd.d/lvp_icd.{os.uname().machine}.json"

MANIFESTS = {
    "lavapipe": Path("/usr") / LAVAPIPE,
    "lavapipe-new": BUILD / "lavapipe" / LAVAPIPE,
    "swiftshader": Path("/usr/lib/chromium/vk_swiftshader_icd.json"),
}

LAYER = "share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json"
OLD_LAYER_SETTINGS = {
    "VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
}
NEW_LAYER_SETTINGS = {
    "VK_LAYER_VALIDATE_SYNC": "1",
    "VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC": "1",
    # The loader passes over the layer unless the layer's own C++ library comes first.
    "LD_PRELOAD": str(BUILD / "lavapipe/lib/libstdc++.so.6"),
}
MESSAGE = re.compile(r"Validation (Error|Warning|Performance Warning)|VUID-|SYNC-HAZARD")


def environment(driver, validate=True):
    """The variables to add so that `driver` is the only Vulkan device. None if it is absent."""
    manifest = MANIFESTS[driver]
    if not manifest.exists():
        return None
    layer = (BUILD / "lavapipe" if driver == "lavapipe-new" else Path("/usr")) / LAYER
    # The loader passes over a missing layer in silence, and every test would pass unchecked.
    if validate and not layer.exists():
        raise FileNotFoundError(f"{layer} is missing; `make test` installs it")
    validation = {
        "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
        "VK_LAYER_PATH": str(layer.parent),
        **(NEW_LAYER_SETTINGS if driver == "lavapipe-new" else OLD_LAYER_SETTINGS),
    }
    return {
        "VK_ICD_FILENAMES": str(manifest),
        # Mesa's layer for choosing among GPUs looks for a display, and complains if there is none.
        "NODEVICE_SELECT": "1",
        **(validation if validate else {}),
    }


def has_validation_message(*outputs):
    """Whether any of these texts holds one. The layer writes to standard output."""
    texts = (o.decode(errors="replace") if isinstance(o, bytes) else o or "" for o in outputs)
    return any(MESSAGE.search(text) for text in texts)


def main(words):
    validate = words[0] != "--no-layer"
    driver, *command = words if validate else words[1:]
    variables = environment(driver, validate)
    if variables is None:
        print(f"skipped: {MANIFESTS[driver]} is not installed")
        return 77
    done = subprocess.run(
        command, env=os.environ | variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    sys.stdout.buffer.write(done.stdout)
    if done.returncode < 0:
        print(f"killed by signal {-done.returncode}")
    return int(done.returncode != 0 or has_validation_message(done.stdout))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
