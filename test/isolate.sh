#!/usr/bin/env bash
# usage: isolate.sh [NAME=VALUE...] COMMAND...
# Runs a test with only the variables that say where things are, and the given ones. Too many others
# change what capgraph, CUDA, the loader, the sanitizers or LibTorch do for a list of them to hold.
kept=()
for name in PATH HOME USER TMPDIR LD_LIBRARY_PATH CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER \
  CUDA_MPS_PIPE_DIRECTORY CUDA_CACHE_PATH CAPGRAPH_FUZZ_SEED CAPGRAPH_FUZZ_SECONDS; do
  [[ -v $name ]] && kept+=("$name=${!name}")
done
exec env -i "${kept[@]}" "$@"
