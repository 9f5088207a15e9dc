name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # The compiled YoWASP tools take minutes to make. Finished builds are not kept: CI must route.
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/YoWASP
            ~/.cache/wasmtime
            ~/.cache/ginisvm/tools
          key: tools-${{ runner.os }}-${{ hashFiles('requirements.lock') }}
      - run: .ci/run
