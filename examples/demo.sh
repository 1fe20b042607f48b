#!/bin/bash
# Runs the solver twice, moves a rank in the middle of the second run, and compares the answers.
#
#   examples/demo.sh POISSON [POINTS_PER_SIDE]
#
# mpiexec and shoal come from PATH. With `-launcher local`, each host name stands for a daemon on
# this machine, so this needs no ssh and no privileges. Between real hosts, leave that flag out.
set -euo pipefail
solver=("${1:?usage: demo.sh POISSON [POINTS_PER_SIDE]}" "${2:-700}")
launch=(mpiexec -launcher local -hosts 'here:4,there:4' -n 4)

show() { printf '\n$ %s\n' "$*"; }
fail() {
  echo "demo: $*" >&2
  exit 1
}

# Shows the job's output, and keeps it, up to a line that begins with $1, or else to its end.
output=
follow() {
  local line
  while IFS= read -r line <&3; do
    echo "$line"
    output+=$line$'\n'
    if [[ $# == 1 && $line == "$1"* ]]; then break; fi
  done
}

start() {
  show "${launch[*]} ${solver[*]} &"
  output=
  exec 3< <(exec "${launch[@]}" "${solver[@]}")
  job=$!
  trap 'kill "$job" 2>/dev/null || true' EXIT
}

finish() {
  follow
  trap - EXIT
  wait "$job" || fail "the solver failed"
  checksum=$(sed -n 's/^checksum *//p' <<<"$output")
}

start
finish
undisturbed=$checksum

start
follow residual
show "shoal move $job 3 --to there"
shoal move "$job" 3 --to there || fail "the move failed"
echo
finish

[[ $output == *"rank 3 went from process"* ]] || fail "rank 3 did not move while the solver ran"
[[ -n $checksum && $checksum == "$undisturbed" ]] ||
  fail "the answers differ: $undisturbed undisturbed, $checksum with the move"
printf '\nRank 3 moved while it ran, and the answer has the same bits: %s\n' "$checksum"
