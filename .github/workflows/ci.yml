name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      SISR_DATA: ${{ github.workspace }}/runs/data
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - uses: actions/cache@v5
        with:
          path: runs/data
          key: data-${{ hashFiles('bench/data/registry.txt') }}
      - run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends texlive-latex-base texlive-latex-recommended
      - run: pip install nox
      - run: nox -s lint regression wheel
      - run: .nox/environment/bin/sisr data
      - run: nox -s tests
