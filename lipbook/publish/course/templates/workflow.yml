# Builds the book in this repository and publishes it.
# In the repository's settings, choose GitHub Actions as the source for Pages.
name: Book

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
          cache: pip
      - run: pip install -r requirements.txt
      - run: lipbook fetch pyodide
      # For real lips: lipbook fetch grid && lipbook build --corpus grid
      - run: lipbook build
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _site/html
      - uses: actions/upload-artifact@v7
        with:
          name: colab
          path: _site/colab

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
