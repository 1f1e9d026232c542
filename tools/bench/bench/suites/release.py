"""Plan every package's next version: `monorepo release --dry-run` beside python-semantic-release as shipped.

PSR knows one package a run, so it runs once for each, one run a core, with its monorepo parser. We also compare each
changed package's Python API with its tag, which it does not. `-- PACKAGES COMMITS` sets one size.
On 60 packages PSR takes minutes, so there it runs only when that size is asked for.
"""

import json
import os
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.race import US, race
from bench.workspaces import MONOREPO, commit, generate, run, write

PSR = str(Path(sys.executable).with_name("semantic-release"))
SETTINGS = """
[semantic_release]
commit_parser = "conventional-monorepo"
tag_format = "{name}-v{{version}}"
commit_parser_options = {{ path_filters = ["."], scope_prefix = "{name}-" }}
"""


async def main() -> None:
    sizes = [(int(sys.argv[1]), int(sys.argv[2]))] if sys.argv[1:] else [(3, 5), (6, 50), (6, 500), (60, 500)]
    for packages, commits in sizes:
        with TemporaryDirectory() as name:
            await _compare(Path(name), packages, commits)


async def _compare(root: Path, packages: int, commits: int) -> None:
    names = list(generate(root, packages))
    for name in names:
        write(root / f"packages/{name}/psr.toml", SETTINGS.format(name=name))
    commit(root, "chore: start")
    run(root, "git", "remote", "add", "origin", "http://127.0.0.1/bench/bench.git")  # PSR wants one, and never calls it
    for name in names:
        run(root, "git", "tag", f"{name}-v1.0.0")
    chance = random.Random(commits)
    expected: dict[str, str] = {}
    for number in range(commits):
        name, kind = chance.choice(names), chance.choice(["feat", "fix", "fix", "fix", "docs", "refactor"])
        path = f"packages/{name}/src/{name}/part{chance.randrange(4)}.py"
        text = (root / path).read_text()
        if kind == "feat":
            write(root / path, f"{text}\n\ndef feature_{number}() -> None: ...\n")
        else:
            write(root / path, text.replace("    totals = ", f"    assert limit != {number}\n    totals = ", 1))
        commit(root, f"{kind}: make change {number}", path)
        if version := {"feat": "1.1.0", "fix": "1.0.1"}.get(kind):
            expected[name] = max(version, expected.get(name, version))

    def one(name: str) -> str:
        return run(root / "packages" / name, PSR, "--config=psr.toml", "--noop", "version", "--print").strip()

    def theirs() -> dict[str, str]:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return {name: found for name, found in zip(names, pool.map(one, names), strict=True) if found != "1.0.0"}

    def ours() -> object:
        return json.loads(run(root, MONOREPO, "release", "--dry-run", "--json"))

    await race(
        f"{packages} packages, {commits} commits since their tags",
        {US: ours, "python-semantic-release": theirs} if packages < 60 or sys.argv[1:] else {US: ours},
        lambda answer: answer == expected,
        rounds=3 if commits < 20 else 1,
    )
