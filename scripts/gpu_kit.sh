#!/bin/sh
# Checks and times Stepwell's GPU code on this machine, and prints a report.
#
#   sh run.sh [--check] [--device=D] [--row=R]
#
#   --check     Only check the answers; time nothing.
#   --device=D  Only that device, such as vulkan://1. By default, every GPU that has a driver.
#   --row=R     Only the code for that chip: a folder of modules/, such as vulkan-baseline.
#
# Exits with 1 if an answer is wrong, a run fails, or nothing could run. It calls no program but
# stepwell-run, which needs the system's C and C++ libraries.

set -u
case $0 in */*) cd "${0%/*}" || exit 1 ;; esac

timed=true wanted_device='' wanted_row='*'
for flag in "$@"; do
  case $flag in
  --check) timed=false ;;
  --device=?*) wanted_device=${flag#*=} ;;
  --row=?*) wanted_row=${flag#*=} ;;
  *)
    echo "usage: sh run.sh [--check] [--device=D] [--row=R]" >&2
    exit 1
    ;;
  esac
done

newline='
'
passed=0 failed=0 skipped=0

report() { printf '  %-44s %s\n' "$title" "$1"; }

# Sets `output`. Standard input is the list of cases, which no command may take.
stepwell() { output=$(./stepwell-run "$@" "$module" "--device=$device" 2>&1 </dev/null); }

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
  for folder in modules/"${device%%:*}"-*; do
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

remaining=$devices$newline
while [ -n "$remaining" ]; do
  description=${remaining%%"$newline"*}
  remaining=${remaining#*"$newline"}
  device=${description%% *}
  case $device in cpu) continue ;; esac
  case $wanted_device in '' | "$device") run_device ;; esac
done

echo
if [ $((passed + failed)) = 0 ]; then
  echo "error: nothing ran: no GPU above is the one asked for, or can run the row asked for" >&2
  ./stepwell-run check "--device=${wanted_device:-vulkan}" origin.txt 2>&1 | while read -r line; do
    case $line in *"there is no"*) echo "$line" >&2 ;; esac
  done
fi
echo "$passed passed, $failed failed, $skipped skipped"
[ "$failed" = 0 ] && [ "$passed" != 0 ]
