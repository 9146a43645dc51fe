#!/usr/bin/env bash
# Installs what is missing for the named groups: build, run, test, long, models, peers, lint, kit, package.
#
# Debian 12 gets its packages from apt. Any other system gets a list of what is needed, and goes on
# if the tools are there. Python packages go into build/venv, from requirements/GROUP.txt, and a
# recent lavapipe into build/lavapipe where there is micromamba.

set -euo pipefail
cd "$(dirname "$0")/.."

# The group, the Debian package, and the command or folder that shows it on another system. A dash
# leaves the check to CMake, which knows where a system keeps its libraries.
NEEDS='
build cmake cmake
build ninja-build ninja
build ccache -
build clang-22 clang++-22
build lld-22 -
build liblld-22-dev -
build llvm-22-dev -
build libmlir-22-dev -
build mlir-22-tools -
build libonnx-dev -
build libprotobuf-dev -
build libvulkan-dev -
build libxxhash-dev -
build libzstd-dev -
build zlib1g-dev -
run python3-venv python3
test python3-venv python3
test python3-dev -
test pkgconf pkg-config
test llvm-22-tools -
test libclang-rt-22-dev -
test clang-tidy-22 clang-tidy-22
test libgtest-dev -
test libgmock-dev -
test qemu-user qemu-aarch64
test libstdc++-12-dev-arm64-cross /usr/aarch64-linux-gnu/lib
test libvulkan1 -
test mesa-vulkan-drivers -
test vulkan-validationlayers -
test glslang-tools glslangValidator
test spirv-tools spirv-val
test chromium-common -
test chromium-headless-shell -
test fonts-dejavu-core -
kit python3-venv python3
kit libvulkan1 -
long python3-venv python3
models python3-venv python3
peers python3-venv python3
package dpkg-dev dpkg-shlibdeps
package file file
lint python3-venv python3
lint git git
lint clang-format-22 clang-format-22
lint clang-tidy-22 clang-tidy-22
lint clang-tools-22 clang-scan-deps-22
'
VENV=build/venv
LAVAPIPE=build/lavapipe

die() {
  echo "error: $*" >&2
  exit 1
}

# Prints "package probe" for each need of the given groups.
needs() {
  local group package probe
  while read -r group package probe; do
    if [[ -n $group && " $* " == *" $group "* ]]; then echo "$package $probe"; fi
  done <<<"$NEEDS" | sort -u
}

is_debian_12() {
  grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release
}

install_debian_packages() {
  local package missing=() sudo=()
  while read -r package _; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done < <(needs "$@")
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    command -v sudo >/dev/null ||
      die "there is no sudo; as root, run: apt-get update && apt-get install ${missing[*]}"
    sudo=(sudo)
  fi
  echo "Installing with ${sudo[*]:+sudo }apt-get: ${missing[*]}"
  # One unreachable third-party source fails the update, though Debian's own lists arrived.
  "${sudo[@]}" apt-get -q update || echo "warning: apt-get update failed; trying the lists at hand" >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -q -y -o DPkg::Lock::Timeout=300 install --no-install-recommends "${missing[@]}" ||
    die "apt-get failed. LLVM 22 comes from bookworm-security, which must be among apt's sources"
}

check_other_system() {
  local package probe packages=() absent=()
  while read -r package probe; do
    packages+=("$package")
    if [[ $probe != - && ! -e $probe ]] && ! command -v "$probe" >/dev/null; then
      absent+=("$probe")
    fi
  done < <(needs "$@")
  echo "This is not Debian 12, so no system package is installed. By their Debian names, this needs:"
  echo "${packages[*]}" | fold -s -w 96 | sed 's/^/  /'
  ((${#absent[@]} == 0)) || die "not found: ${absent[*]}"
}

install_python_packages() {
  local python=$1 group=$2
  local list=requirements/$group.txt stamp=$VENV/installed-$group wanted
  [[ -f $list ]] || return 0

  # A venv holds its own path, so it does not survive a move of the checkout.
  if [[ ! -x $VENV/bin/python || $(cat $VENV/made-in 2>/dev/null) != "$PWD" ]]; then
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
      die "Python 3.11 or later is needed, but $python is $("$python" --version)"
    "$python" -m venv --clear $VENV
    echo "$PWD" >$VENV/made-in
  fi
  # The lists include one another, so a change to any of them counts.
  wanted=$(cat requirements/*.txt)
  [[ $(cat "$stamp" 2>/dev/null) != "$wanted" ]] || return 0
  echo "Installing with pip into $VENV: the packages in $list"
  $VENV/bin/python -m pip install --quiet --disable-pip-version-check --requirement "$list"
  echo "$wanted" >"$stamp"
}

# Debian's lavapipe is from 2022. The tests also use a recent one, with a validation layer that knows
# its cooperative matrices, and do without if it is absent.
install_new_lavapipe() {
  command -v micromamba >/dev/null || return 0
  local packages=(mesa-lavapipe vulkan-validation-layers)
  # Like a venv, it holds its own path.
  local stamp="$PWD ${packages[*]}"
  [[ $(cat $LAVAPIPE/made-in 2>/dev/null) != "$stamp" ]] || return 0
  echo "Installing with micromamba into $LAVAPIPE: ${packages[*]}"
  rm -rf $LAVAPIPE
  if micromamba create --yes --quiet --prefix "$PWD/$LAVAPIPE" --override-channels \
    --channel conda-forge "${packages[@]}"; then
    # By its bare name, the loader would find Debian's.
    sed -i 's|"libVkLayer|"../../../lib/libVkLayer|' $LAVAPIPE/share/vulkan/explicit_layer.d/*.json
    echo "$stamp" >$LAVAPIPE/made-in
  else
    rm -rf $LAVAPIPE
    echo "warning: micromamba failed; the tests go on without the newer lavapipe" >&2
  fi
}

for group in "${@:-}"; do
  [[ -n $(needs "$group") ]] || die "usage: $0 {build|run|test|long|models|peers|lint|kit|package}..."
done
if is_debian_12; then
  install_debian_packages "$@"
  python=/usr/bin/python3
else
  check_other_system "$@"
  python=python3
fi
for group in "$@"; do install_python_packages $python "$group"; done
if [[ " $* " == *" test "* ]]; then install_new_lavapipe; fi
