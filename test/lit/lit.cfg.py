"""Configures the tests of single passes: lit test/lit --param bin=BUILD/bin --param out=DIR."""

import os
from pathlib import Path

import lit.formats

LLVM_TOOLS = "/usr/lib/llvm-22/bin"

for required in ("bin", "out"):
    if required not in lit_config.params:
        lit_config.fatal(f"missing --param {required}=DIRECTORY")

config.name = "Stepwell"
config.suffixes = [".mlir"]
config.test_format = lit.formats.ShTest()
config.test_source_root = str(Path(__file__).parent)
config.test_exec_root = str(Path(lit_config.params["out"]).resolve())
config.environment["STEPWELL_CACHE_MIB"] = "0"
config.environment["PATH"] = os.pathsep.join(
    [str(Path(lit_config.params["bin"]).resolve()), LLVM_TOOLS, config.environment["PATH"]]
)
