"""Compare a package's contracts and Python API with its baseline."""

from pathlib import Path
from tempfile import TemporaryDirectory

from semantic_release import LevelBump

from monorepo.package import Package, is_within
from monorepo.release.config import Contracts
from monorepo.release.contracts import Finding, compare_contracts
from monorepo.workspace import Workspace


def compare_interface(
    workspace: Workspace, settings: Contracts, commit: str, old: Package, new: Package, changes: list[str]
) -> list[Finding]:
    """`changes` are the files that differ from `commit`, relative to the package."""
    code = [file for file in changes if file.endswith((".py", ".pyi"))]
    if not code and not any(file.endswith(settings.file) for file in changes):
        return []
    home = workspace.root / new.path
    findings = []
    with TemporaryDirectory() as temp:
        past = workspace.git.export(commit, old.path, Path(temp, "baseline"))
        before = old.modules_in(file.relative_to(past).as_posix() for file in past.rglob("*.py"))
        for module in sorted({*before, *new.modules}):
            places = (before.get(module) or new.modules[module], new.modules.get(module) or before[module])
            was, now = past / places[0], home / places[1]
            findings += compare_contracts(settings, was / settings.file, now / settings.file)
            changed = [file for file in code if is_within(file, places)]
            if changed and not any(part.startswith("_") for part in module.split(".")):
                from monorepo.release.api import compare_api, unreadable

                present = [file for file in changed if (home / file).is_file()]
                broken = [finding for file in present for finding in unreadable(home / file, new.prefix + file)]
                findings += broken or compare_api(module, was, now, new.api)
    return [finding for finding in findings if finding.blocks or finding.level > LevelBump.NO_RELEASE]
