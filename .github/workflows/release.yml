# Builds the wheel and the archive on each system, and tries the wheel there. It publishes nothing.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, windows-2025, macos-15, macos-15-intel]
    runs-on: ${{ matrix.system }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      - name: Install the oldest Rust that kernscope supports
        run: rustup default "$(sed -n 's/^rust-version = "\(.*\)".*/\1/p' Cargo.toml)"
      - run: app/python/dist
      - name: Try the wheel
        run: |
          python -m pip install target/dist/*.whl
          run=assets/recordings/careless_loop.kscope
          kernscope explain $run
          python -m kernscope --version
          python -c "import kernscope; assert kernscope.open('$run').explain()['findings']"
      - if: runner.os == 'Linux'
        run: kernscope demo
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: target/dist/*
          if-no-files-found: error
