name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # The runner has no GPU, so the tests that need one are skipped.
  checks:
    runs-on: ubuntu-24.04
    container: nvidia/cuda:13.0.1-devel-ubuntu24.04
    timeout-minutes: 45
    env:
      CMAKE_CXX_COMPILER_LAUNCHER: ccache
      CMAKE_CUDA_COMPILER_LAUNCHER: ccache
      CCACHE_DIR: /tmp/ccache
      CCACHE_MAXSIZE: 1G
      # What ccache needs in order to cache objects that use a precompiled header.
      CCACHE_SLOPPINESS: pch_defines,time_macros,include_file_mtime,include_file_ctime
    steps:
      - name: Install what .ci/run expects
        run: |
          apt-get update -qq
          DEBIAN_FRONTEND=noninteractive apt-get install -qq -y bzip2 ca-certificates ccache cmake curl g++ git zstd
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # The newest CUDA headers aren't pinned, so the tools are fetched again each month.
      - id: date
        run: echo "month=$(date +%Y-%m)" >>"$GITHUB_OUTPUT"
      - name: Cache the tools
        uses: actions/cache@v4
        with:
          path: .deps
          key: tools-${{ steps.date.outputs.month }}-${{ hashFiles('.ci/install', 'python/build_wheel', 'cmake/Dependencies.cmake') }}
      - name: Cache the objects
        uses: actions/cache@v4
        with:
          path: ${{ env.CCACHE_DIR }}
          key: objects-${{ github.sha }}
          restore-keys: objects-
      - name: Run every check
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          .ci/run
