#!/bin/sh
# Runs a program as one test, and reports it as the Catch2 programs do. Status 77 is a skip, whose
# reason is the program's output.
output=$("$@" 2>&1)
status=$?
case $status in
  0) printf '%s\ntally 1 0 0\n' "$output" ;;
  77) printf 'skipped 1 %s\ntally 0 0 1\n' "$output" ;;
  *) printf '%s\ntally 0 1 0\n' "$output" ;;
esac
exit $status
