#!/bin/sh
# Checks and times Stepwell's GPU code on this machine, and prints a report.
#
#   sh run.sh [--check | --race] [--device=D] [--row=R]
#
#   --check     Only check the answers; time nothing.
#   --race      Only time CUDA and HIP devices beside PyTorch and Triton.
#   --device=D  Only that device, such as cuda://1. By default, every GPU that has a driver.
#   --row=R     Only the code for that chip: a folder of modules/, such as cuda-sm_90. No race.
#
# Exits with 1 if an answer is wrong, a run fails, or nothing could run. The checks need no program but
# stepwell-run, which needs the system's C and C++ libraries. The race needs python3 with PyTorch.

set -u
case $0 in */*) cd "${0%/*}" || exit 1 ;; esac

checked=true timed=true wanted_device='' wanted_row='*'
for flag in "$@"; do
  case $flag in
  --check) timed=false ;;
  --race) checked=false ;;
  --device=?*) wanted_device=${flag#*=} ;;
  --row=?*) wanted_row=${flag#*=} ;;
  *)
    echo "usage: sh run.sh [--check | --race] [--device=D] [--row=R]" >&2
    exit 1
    ;;
  esac
done

newline='
'
passed=0 failed=0 skipped=0
# A shader that hangs must not stop the rest.
limit=''
if command -v timeout >/dev/null; then limit='timeout 60'; fi

report() { printf '  %-44s %s\n' "$title" "$1"; }

# Sets `output`. Standard input is the list of cases, which no command may take.
stepwell() {
  output=$($limit ./stepwell-run "$@" "$module" "--device=$device" 2>&1 </dev/null) && return
  [ $? != 124 ] || output="it took over ${limit#* } s"
  return 1
}

fail() {
  failed=$((failed + 1))
  report FAILED
  printf '%s\n' "$output" | while read -r line; do printf '      %.200s\n' "$line"; done
}

# The rest of the line of `output` that starts with a label.
figure() {
  case $output in *"$newline$1  "*) ;; *) return ;; esac
  rest=${output#*"$newline$1  "}
  # shellcheck disable=SC2086 # Splitting it drops the padding.
  echo ${rest%%"$newline"*}
}

run_case() {
  # shellcheck disable=SC2086 # The flags are several words.
  if ! stepwell run $flags; then
    case $output in
    *"no variant of the module can run here"*" needs "*)
      skipped=$((skipped + 1))
      report "skipped: needs ${output##* needs }"
      ;;
    *) fail ;;
    esac
  elif [ "$kind" = check ] || ! $timed; then
    passed=$((passed + 1))
    report ok
  elif stepwell bench; then
    passed=$((passed + 1))
    report "ok  call $(figure median); on the device $(figure 'on device')"
  else
    fail
  fi
}

run_device() {
  case $device in hip*) family=amdgpu ;; *) family=${device%%:*} ;; esac
  for folder in modules/"$family"-*; do
    [ -d "$folder" ] || continue
    # shellcheck disable=SC2254 # It is a pattern.
    case ${folder#*/} in $wanted_row) ;; *) continue ;; esac
    printf '\n%s on %s\n' "${folder#*/}" "$device"
    while IFS='|' read -r name kind title flags; do
      module=$folder/$name.swm
      case $kind/$description in
      large/*"in software"*) ;;
      *) run_case ;;
      esac
    done <cases.txt
  done
}

race_device() {
  case $device in vulkan*) return ;; esac
  [ -d races ] || return
  printf '\nthe race on %s\n' "$device"
  if command -v python3 >/dev/null; then
    python3 -m gpu_race "$device" </dev/null
  else
    echo "not raced: there is no python3"
    (exit 77)
  fi
  case $? in
  0) passed=$((passed + 1)) ;;
  77) skipped=$((skipped + 1)) ;;
  *) failed=$((failed + 1)) ;;
  esac
}

# Runs a command with `device` and `description` set, for each GPU that is wanted.
for_each_device() {
  remaining=$devices$newline
  while [ -n "$remaining" ]; do
    description=${remaining%%"$newline"*}
    remaining=${remaining#*"$newline"}
    device=${description%% *}
    case $device in cpu) continue ;; esac
    case $wanted_device in '' | "$device" | "${device%://0}") "$1" ;; esac
  done
}

read -r origin <origin.txt
echo "$origin"
if ! devices=$(./stepwell-run devices); then
  echo "error: stepwell-run does not start on this machine" >&2
  exit 1
fi
# A container often has a GPU's driver, but not the loader that finds it.
case $(./stepwell-run check --device=vulkan origin.txt 2>&1) in
*"loader is missing or broken"*)
  export LD_LIBRARY_PATH="$PWD/loader${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
  devices=$(./stepwell-run devices)
  ;;
esac
echo "$devices"

if $checked; then for_each_device run_device; fi
if $timed && [ "$wanted_row" = '*' ]; then for_each_device race_device; fi

echo
for device in ${wanted_device:-vulkan cuda hip}; do
  output=$(./stepwell-run check "--device=$device" origin.txt 2>&1)
  case $output in *"there is no"*)
    output=${output#*"there is no"}
    echo "not checked: there is no${output%%"; 'stepwell'"*}"
    ;;
  esac
done
if [ $((passed + failed)) = 0 ]; then
  echo "error: nothing ran: no GPU above is the one asked for, or can run what was asked for" >&2
fi
echo "$passed passed, $failed failed, $skipped skipped"
[ "$failed" = 0 ] && [ "$passed" != 0 ]
