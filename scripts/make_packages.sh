#!/usr/bin/env bash
# `make package`: writes a .deb and a wheel of what has been built into the given folder.

set -euo pipefail
folder=$(realpath -m "$1")
cd "$(dirname "$0")/.."

cpack --config build/CPackConfig.cmake -B "$folder" | grep 'package:' ||
  { echo "error: cpack failed" >&2; exit 1; }
rm -rf "$folder/_CPack_Packages"

# The wheel takes the compiler that is there, and builds only the runtime.
mkdir -p build/wheel
llvm-strip-22 build/bin/stepwell -o build/wheel/stepwell
settings=(build-dir=build/wheel build.targets=_native cmake.define.STEPWELL_BUILD_COMPILER=OFF
  "cmake.define.STEPWELL_COMMAND=$PWD/build/wheel/stepwell")
build/venv/bin/python -m pip wheel . --quiet --disable-pip-version-check --no-deps \
  --no-build-isolation --wheel-dir "$folder" "${settings[@]/#/--config-settings=}"
ls "$folder"/*.whl
