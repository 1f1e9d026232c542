import os
import shutil
import tempfile
from pathlib import Path

import pytest
from machine import ORDINARY_USER, Box, start_host

SANDBOXES = ["bubblewrap", "landlock"]
# Only root can become someone else; anyone else is the ordinary user already.
USERS = ["root", ORDINARY_USER] if os.geteuid() == 0 else ["self"]


@pytest.fixture(scope="session", autouse=True)
def host_environment():
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("SKILL_SHELL_")]:
            patch.delenv(name)
        Path(home).chmod(0o755)
        patch.setenv("SKILLS_HOME", home)
        patch.setenv("HOST_SECRET", "CANARY")
        yield


@pytest.fixture(scope="session")
def ordinary_host():
    with start_host(ORDINARY_USER) as process:
        yield process


@pytest.fixture
def folder():
    """Unlike `tmp_path`, a folder that another user can be given."""
    with tempfile.TemporaryDirectory() as name:
        yield Path(name).resolve()


@pytest.fixture(params=SANDBOXES)
def sandbox(request):
    if request.param == "bubblewrap" and not shutil.which("bwrap"):
        pytest.skip("Install bubblewrap 0.8 or later.")
    return request.param


@pytest.fixture(params=USERS)
def box(request, sandbox, folder):
    return Box(sandbox, folder, request.getfixturevalue("ordinary_host") if request.param == ORDINARY_USER else None)


@pytest.fixture
def own_box(sandbox, folder):
    """For what does not depend on the user."""
    return Box(sandbox, folder)


@pytest.fixture
def landlock(folder):
    return Box("landlock", folder)
