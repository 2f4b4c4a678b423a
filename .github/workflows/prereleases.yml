# Finds out what the libraries' next releases will break, before readers do.
name: Pre-releases

on:
  schedule:
    - cron: "17 5 * * 1" # on Mondays
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        python: ["3.13", "3.15"] # the last with hmmlearn, and the newest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: 'pip install --pre --only-binary=:all: --editable ".[dev]"'
      - run: pip list
      - run: pytest -n auto --maxprocesses 4 --dist loadfile
        env:
          LIPBOOK_CHROMIUM: google-chrome
