"""From a commit to a call, on a temporary copy of this workspace and a loopback index."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from testbed.index import PackageIndex
from testbed.weather import OpenMeteo

ROOT = Path(__file__).parents[1]
MONOREPO = Path(sys.executable).with_name("monorepo")
CALL = """
import importlib.metadata, json, skill_weather
weather = skill_weather.forecast.blocking(city="Cambridge").unwrap()
ours = {d.name: d.version for d in importlib.metadata.distributions() if d.name.startswith("skill")}
print(json.dumps([weather.place.country, skill_weather._FIXED, ours]))
"""


def copy_workspace(target):
    """Copy the packages as they are on disk, without the changelogs that would ask for tags. Return their manifests."""
    leave_out = shutil.ignore_patterns(".*", "__pycache__", "CHANGELOG.md", "node_modules")
    for folder in ("packages", "tools"):
        shutil.copytree(ROOT / folder, target / folder, ignore=leave_out)
    for file in ("pyproject.toml", "release.config.toml", ".gitignore"):
        shutil.copy(ROOT / file, target)
    return {file.parent.name: tomllib.loads(file.read_text()) for file in target.glob("packages/*/pyproject.toml")}


def test_a_fix_is_released_published_installed_alone_and_called(tmp_path):
    clone = tmp_path / "clone"
    manifests = copy_workspace(clone)
    versions = {name: manifest["project"]["version"] for name, manifest in manifests.items()}

    with PackageIndex() as index, OpenMeteo() as sky:
        index.stock("skill-weather", *manifests["skill-weather"]["dependency-groups"]["test"])
        variables = index.environment | sky.environment | {"GIT_CONFIG_GLOBAL": os.devnull}
        variables |= {"UV_PUBLISH_URL": index.url, "UV_PUBLISH_CHECK_URL": index.simple_url}
        variables |= {"SKILLS_HOME": str(tmp_path / "home")}

        def run(*command, cwd=clone):
            done = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
            return done

        run("git", "init", "--initial-branch=main")
        run("git", "config", "user.name", "Test")
        run("git", "config", "user.email", "test@example.com")
        run("git", "add", "--all")
        run("git", "commit", "--message=chore: start")
        for name, version in versions.items():
            run("git", "tag", f"{name}-v{version}")
        run(MONOREPO, "publish", f"skill-core-v{versions['skill-core']}")

        with (clone / "packages/skill-weather/src/skill_weather/__init__.py").open("a") as file:
            file.write("_FIXED = True\n")
        run("git", "commit", "--all", "--message=fix(weather): mend it")
        released = run(MONOREPO, "release", "--publish", "--json")
        [(name, version)] = json.loads(released.stdout).items()
        assert f"skill-weather {version} passes beside skill-core {versions['skill-core']}" in released.stderr
        assert run("git", "tag", "--points-at=HEAD").stdout == f"{name}-v{version}\n"

        python = tmp_path / "env/bin/python"
        run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
        run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", "skill-weather", cwd=tmp_path)
        country, fixed, installed = json.loads(run(python, "-I", "-c", CALL, cwd=tmp_path).stdout)

    assert (country, fixed) == ("United Kingdom", True)
    assert installed == {"skill-core": versions["skill-core"], "skill-weather": version}
    assert version != versions["skill-weather"]
