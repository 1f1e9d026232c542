name: Publish

on:
  push:
    tags: ["*-v[0-9]*"]
  workflow_dispatch: # release.yml starts it this way, on the tag

permissions: {}

concurrency:
  group: publish-${{ github.ref }}

jobs:
  publish:
    if: github.ref_type == 'tag'
    runs-on: ubuntu-latest
    timeout-minutes: 15
    environment: publish
    permissions:
      contents: read
      id-token: write # trusted publishing
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
        with:
          enable-cache: false
      - run: uv run --package monorepo --no-default-groups monorepo publish "$GITHUB_REF_NAME"
        env:
          UV_PUBLISH_URL: ${{ vars.PUBLISH_URL }}
          UV_PUBLISH_CHECK_URL: ${{ vars.PUBLISH_CHECK_URL }}
