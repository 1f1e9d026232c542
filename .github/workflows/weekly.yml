name: Newest dependencies

on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  everything:
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      UV_EXCLUDE_NEWER: "false" # lifts the date in pyproject.toml
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - run: uv run --upgrade nox -s tests lint
        env:
          UV_PYTHON: ${{ matrix.python }}
