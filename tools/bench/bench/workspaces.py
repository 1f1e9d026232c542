"""Generated uv workspaces in real git repositories."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

MONOREPO = str(Path(sys.executable).with_name("monorepo"))
MODULES = 12
GIT = {
    "GIT_AUTHOR_EMAIL": "bench@example.com",
    "GIT_AUTHOR_NAME": "Bench",
    "GIT_COMMITTER_EMAIL": "bench@example.com",
    "GIT_COMMITTER_NAME": "Bench",
    "GIT_CONFIG_GLOBAL": os.devnull,
}
FUNCTION = '''

def step_{number}(rows: list[dict[str, int]], limit: int = {number}) -> str:
    """Take the totals from the rows that are important enough."""
    totals = [sum(row.values()) for row in rows if len(row) > limit]
    return json.dumps({{"count": len(totals), "largest": max(totals, default=0)}})
'''


def run(root: Path, *command: str, **variables: str) -> str:
    done = subprocess.run(command, cwd=root, env=os.environ | GIT | variables, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def commit(root: Path, message: str, *paths: str) -> None:
    run(root, "git", "add", "--", *(paths or ["."]))
    run(root, "git", "commit", "--quiet", "--message", message)


def generate(root: Path, count: int) -> dict[str, list[str]]:
    """Write packages that each need up to three earlier ones, and return those needs. Nothing is committed."""
    chance = random.Random(count)
    names = [f"pkg{number}" for number in range(count)]
    needs = {name: chance.sample(names[:place], min(place, chance.randint(1, 3))) for place, name in enumerate(names)}
    body = "".join(FUNCTION.format(number=number) for number in range(10))
    for name, siblings in needs.items():
        home = root / "packages" / name
        write(
            home / "pyproject.toml",
            f'[project]\nname = "{name}"\nversion = "1.0.0"\nrequires-python = ">=3.11"\n'
            f"dependencies = {json.dumps(siblings)}\n"
            '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n[tool.uv.sources]\n'
            + "".join(f"{sibling} = {{ workspace = true }}\n" for sibling in siblings),
        )
        imports = "import json\n" + "".join(f"from {sibling} import part0\n" for sibling in siblings)
        write(home / f"src/{name}/__init__.py", "")
        write(home / "tests/test_it.py", f"import {name}\n")
        for number in range(MODULES):
            write(home / f"src/{name}/part{number}.py", imports + body)
    write(root / "pyproject.toml", '[tool.uv.workspace]\nmembers = ["packages/*"]\n')
    run(root, "git", "init", "--quiet", "--initial-branch=main")
    run(root, "git", "config", "gc.auto", "0")
    return needs
