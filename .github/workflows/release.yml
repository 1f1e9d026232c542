name: Release

on:
  push:
    branches: [main, next]
  workflow_dispatch:

permissions: {}

concurrency:
  group: release-${{ github.ref }}

jobs:
  release:
    # A repository releases nothing until it names its index.
    if: vars.PUBLISH_URL != ''
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      actions: write
      contents: write
    steps:
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.ref_name }} # the branch's tip, so that a second run sees the first one's commit
          fetch-depth: 0
          persist-credentials: false # the tests run in this checkout
      - uses: ./.github/actions/setup
      - name: Version, test, commit and tag
        run: |
          git config user.name 'github-actions[bot]'
          git config user.email '41898282+github-actions[bot]@users.noreply.github.com'
          uv run nox -s release
      # GitHub starts no workflow for a tag pushed with its own token, nor for more than three tags in one push.
      # A dispatch has neither limit.
      - name: Push, and start one publish for each tag
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          git push --atomic --follow-tags origin HEAD
          for tag in $(git tag --points-at HEAD --list '*-v[0-9]*'); do
            gh workflow run publish.yml --ref "$tag"
          done
