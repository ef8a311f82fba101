name: Apple simulators

on:
  workflow_dispatch:
  push:
    branches: [main]
  pull_request:
    paths: ["lab/**", "tests/apple/**", ".github/workflows/apple.yml"]

permissions:
  contents: read

concurrency:
  group: apple-${{ github.ref }}
  cancel-in-progress: true

jobs:
  real-simulators:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, macos-26]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      SIMLAB_APPLE_TIMEOUT: "900" # Hosted Macs are slow to boot a simulator.
      SIMLAB_WDA_TIMEOUT: "180" # And one tap on them has taken over 100 s.
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m pip install -e . pytest pytest-timeout hypothesis
      - run: python -m pytest -m macos -v tests/apple/test_real_mac.py
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: selftest-${{ matrix.os }}
          path: simlab-selftest.md
