name: Book

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13", "3.14", "3.15"]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: make lint
        if: matrix.python == '3.11' # the oldest, whose libraries the code must also fit
      - run: make .venv/dev-installed
      - run: .venv/bin/lipbook fetch pyodide
      - run: make test
        env:
          LIPBOOK_CHROMIUM: google-chrome

  # The commands that need no make. The site is published whether or not these pass.
  other-systems:
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: macos-latest, python: "3.14" }
          - { system: macos-15-intel, python: "3.13" }
          - { system: windows-latest, python: "3.14" }
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: 'pip install --only-binary=:all: --editable ".[dev]"'
      - run: lipbook build
      - run: pytest -n auto --maxprocesses 4 --dist loadfile
        env:
          LIPBOOK_SITE: _site

  # The tests that skip without real recordings, such as those that recompute the records.
  real-corpora:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      LIPBOOK_DATA: ${{ github.workspace }}/.corpora
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
          cache: pip
      - run: make .venv/dev-installed
      - id: corpora
        uses: actions/cache@v6
        with:
          path: .corpora
          key: corpora-${{ hashFiles('lipbook/corpus/sources.py') }}
      - if: steps.corpora.outputs.cache-hit != 'true'
        run: for name in avletters grid miracl; do .venv/bin/lipbook fetch "$name"; done
      - run: make test ARGS="-m 'not book'"

  # GRID is the one corpus whose licence lets us show its speakers. Every page credits it.
  build:
    if: github.event_name != 'pull_request'
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      LIPBOOK_CHROMIUM: google-chrome
      LIPBOOK_DATA: ${{ github.workspace }}/.corpora
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
          cache: pip
      - run: 'pip install --only-binary=:all: --editable ".[dev]"'
      - run: lipbook fetch grid
      - run: lipbook fetch pyodide
      - run: lipbook build --corpus grid --pdf
      - run: pytest -m book
        env:
          LIPBOOK_SITE: _site
      - run: cp -r _site/lipbook.pdf _site/figures _site/html/
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _site/html
      - uses: actions/upload-artifact@v7
        with:
          name: colab
          path: _site/colab

  # Colab and Binder open only what is in a repository. This branch is replaced at each build.
  notebooks:
    if: github.ref == 'refs/heads/main'
    needs: build
    runs-on: ubuntu-latest
    concurrency: notebooks
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
      - run: git switch --orphan notebooks
      - uses: actions/download-artifact@v8
        with:
          name: colab
      - run: |
          git add --all
          git -c user.name=lipbook -c user.email=lipbook@localhost commit -m "Notebooks of $GITHUB_SHA"
          git push --force origin notebooks

  deploy:
    if: github.ref == 'refs/heads/main'
    needs: build
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
