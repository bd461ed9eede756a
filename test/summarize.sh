#!/usr/bin/env bash
# usage: summarize.sh BUILD_DIR [--gpu]
# Adds up the "tally" and "skipped" lines that each test program printed in CTest's last run, and
# names what the build left out. Fails if a test did, or with --gpu, if one was skipped.
set -euo pipefail
logs=$1/Testing/Temporary

sed 's/^/left out: /' "$1/left_out.txt"
awk -v strict="${2:-}" -v failures="$logs/LastTestsFailed.log" '
  /^[0-9]+\/[0-9]+ Testing: / { program = $3 }
  # Indented lines are those of child processes, which a failed check quotes.
  /^tally / { passed += $2; failed += $3; skipped += $4; failed_in[program] += $3 }
  /^skipped / { count = $2; sub(/^skipped [0-9]+ */, ""); reasons[$0] += count }
  END {
    for (reason in reasons) printf "%d skipped: %s\n", reasons[reason], reason
    while ((getline program <failures) > 0) {
      sub(/^[0-9]+:/, "", program)
      print "failed: " program
      # It did not start, ran out of time, or failed after its tally.
      if (!failed_in[program]) ++failed
    }
    if (strict && skipped) print "--gpu allows no skips"
    printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
    exit failed || (strict && skipped)
  }' "$logs/LastTest.log"
