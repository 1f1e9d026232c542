"""`monorepo affected` beside Nx with @nxlv/python inferring imports, as whole commands. Needs Node.js and npm.

Nx runs without its daemon, as in CI, and keeps its caches between runs. We have none. `-- COUNT...` sets the sizes.
"""

import json
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.race import US, race
from bench.workspaces import MODULES, MONOREPO, commit, generate, run, write

PEERS = {"nx": "24.2.1", "@nxlv/python": "23.1.1"}
QUIET = {"CI": "true", "NX_DAEMON": "false", "NX_NO_CLOUD": "true"}
NX = {
    "analytics": False,
    "neverConnectToCloud": True,
    "plugins": [{"plugin": "@nxlv/python", "options": {"inferDependencies": True, "packageManager": "uv"}}],
}


async def main() -> None:
    with TemporaryDirectory() as name:
        home = Path(name)
        write(home / "package.json", json.dumps({"private": True, "devDependencies": PEERS}))
        run(home, "npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier")
        for count in list(map(int, sys.argv[1:])) or [12, 42, 500]:
            await _compare(home, count)


async def _compare(home: Path, count: int) -> None:
    root = home / str(count)
    needs = generate(root, count)
    changed = f"pkg{count // 20 + 3}"
    # The answer holds an undeclared import, so that neither side can do without reading the code.
    hidden = next(name for name in reversed(needs) if name not in _reached(needs, changed))
    write(root / f"packages/{hidden}/src/{hidden}/hidden.py", f"import {changed}\n")
    needs[hidden].append(changed)
    for name in needs:
        write(root / f"packages/{name}/project.json", json.dumps({"name": name}))
    write(root / "nx.json", json.dumps(NX))
    write(root / "package.json", (home / "package.json").read_text())
    write(root / ".gitignore", "node_modules\n.nx\n")
    (root / "node_modules").symlink_to(home / "node_modules")
    run(root, "uv", "lock", "--offline", "--python", sys.executable)
    commit(root, "chore: start")
    run(root, "git", "switch", "--quiet", "--create", "work")
    write(root / f"packages/{changed}/src/{changed}/part1.py", "FIXED = True\n")
    commit(root, "fix: one package")

    expected = _reached(needs, changed)
    nx = ["node_modules/.bin/nx", "show", "projects", "--affected", "--base=main", "--json"]
    await race(
        f"{count} packages, {count * (MODULES + 2):,} Python files, {len(expected)} affected",
        {
            US: partial(run, root, MONOREPO, "affected", "--base=main", "--json"),
            f"Nx {PEERS['nx']}": partial(run, root, *nx, **QUIET),
        },
        lambda answer: set(json.loads(answer)) == expected,
        rounds=3 if count < 100 else 1,
    )


def _reached(needs: dict[str, list[str]], changed: str) -> set[str]:
    reached = {changed}
    while more := {name for name in needs.keys() - reached if reached.intersection(needs[name])}:
        reached |= more
    return reached
