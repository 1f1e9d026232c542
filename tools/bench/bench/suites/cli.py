"""A whole process that makes one call, beside `fastmcp call`."""

import compileall
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from pathlib import Path

import skill_core
import skill_orchestrator
from bench.race import US, race

FUNCTION = 'def add{n}(a: int, b: int) -> int:\n    """Add two numbers."""\n    return a + b\n'
OURS = "from skill_core import Effect, skill\n", '@skill("{namespace}.add{n}", effect=Effect.READ)\n' + FUNCTION
THEIRS = "from fastmcp import FastMCP\nmcp = FastMCP('bench')\n", "@mcp.tool\n" + FUNCTION


def source(parts: tuple[str, str], count: int, namespace: str = "bench") -> str:
    return parts[0] + "".join(parts[1].format(n=n, namespace=namespace) for n in range(count))


def process(folder: Path, *arguments: str) -> Callable[[], str]:
    return lambda: subprocess.run(arguments, cwd=folder, capture_output=True, text=True).stdout


def install(folder: Path, packages: int, skills: int) -> None:
    """Lay packages out as pip would, in the folder that `python -m` puts on the path."""
    for n in range(packages):
        (info := folder / f"pack{n}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: pack{n}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[skills]\npack{n} = pack{n}\n")
        (folder / f"pack{n}.py").write_text(source(OURS, skills, f"pack{n}"))


async def main() -> None:
    # pip compiles what it installs, and uv does not. Both sides get that start.
    for folder_name in (sysconfig.get_path("purelib"), *skill_core.__path__, *skill_orchestrator.__path__):
        compileall.compile_dir(folder_name, quiet=2, workers=0)
    ours = [sys.executable, "-m", "skill_orchestrator"]
    for title, count, packages in [
        ("One skill in a file", 1, 0),
        ("1,000 in a file", 1000, 0),
        ("1,000 in 100 packages", 1000, 100),
    ]:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "ours.py").write_text(source(OURS, count))
            (folder / "theirs.py").write_text(source(THEIRS, count))
            install(folder, packages, 10)
            call = ["call", "pack0.add0"] if packages else ["--load", "ours.py", "call", "bench.add0"]
            await race(
                title,
                {
                    US: process(folder, *ours, *call, "a=40000", "b=2"),
                    "fastmcp call": process(folder, "fastmcp", "call", "theirs.py", "add0", "a=40000", "b=2"),
                },
                lambda printed: "40002" in printed,
                rounds=7 if count == 1 else 3,
            )
