"""A scratch folder on the host's disk."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skill_shell.launcher import system_program


@contextmanager
def scratch_folder() -> Iterator[str]:
    # The outer folder stays private whatever mode the command gives to the inner one.
    outer = Path(tempfile.mkdtemp(prefix="skill-shell-")).resolve()
    try:
        (outer / "scratch").mkdir()
        yield str(outer / "scratch")
    finally:
        try:
            shutil.rmtree(outer)
        except (OSError, RecursionError):
            # Locked or very deep folders. TemporaryDirectory fails on the deep ones, and before Python 3.11.8 it
            # unlocks through symbolic links.
            subprocess.run([system_program("chmod"), "-R", "u+rwX", outer], capture_output=True, check=False)
            subprocess.run([system_program("rm"), "-rf", outer], capture_output=True, check=False)
