#!/usr/bin/env bash
# Runs iu-run compiled, with threads, on the simulated GPU and as the reference evaluator.
# If all agree, prints their output, their messages and the exit status.
run() {
  iu-run "$@" 2>&1
  echo "status $?"
}

compiled=$(run "$@" --threads=1)
if [ -n "${IU_EMULATED:-}" ]; then
  diff <(echo "$compiled") <($IU_EMULATED "$@" --threads=3 --grain=1 2>&1; echo "status $?") >&2 &&
    echo "$compiled"
  exit
fi
diff <(echo "$compiled") <(run "$@" --threads=3 --grain=1) >&2 &&
  { [ -n "${CPU_ONLY:-}" ] ||
    diff <(echo "$compiled") <(LD_LIBRARY_PATH=$IU_SIMULATOR run "$@" --target=cuda) >&2; } &&
  diff <(echo "$compiled") <(run "$@" --reference) >&2 &&
  echo "$compiled"
