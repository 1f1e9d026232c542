"""Pair the skills of two releases, and check each one's version against its changes."""

from collections.abc import Iterable

from skill_core._contract import Contract
from skill_core.compare._load import Unversioned
from skill_core.compare._report import Bump, Change, Report, SkillReport
from skill_core.compare._rules import Finding, findings


def diff(old: Iterable[Contract], new: Iterable[Contract]) -> Report:
    """What changed for callers of `old` who get `new`. Each major version of a skill is a promise of its own."""
    olds, news = _by_major(old), _by_major(new)
    changes: list[Change] = []
    skills = {}
    for name in sorted(olds.keys() | news.keys()):
        before, after = olds.get(name, {}), news.get(name, {})
        for major in sorted(before.keys() | after.keys()):
            skill = f"{name}@{major}"
            was, now = before.get(major), after.get(major)
            if was and now:
                found, ok = _kept(was, now)
            elif was:
                heir = min((other for other in after if other > major and other not in before), default=major)
                now = after.get(heir)
                found, ok = _removed(skill, was, now), True
            else:
                # A lower major may come back beside a higher one, but not take its place.
                found = [("skill-added", "", f"{skill} is new.", Bump.MINOR)]
                ok = max(after) >= max(before, default=0)
            changes += [Change(*finding, skill) for finding in found]
            skills[skill] = SkillReport(_bump(found), _shown(was), _shown(now), ok)
    return Report(tuple(changes), skills)


def _kept(was: Contract, now: Contract) -> tuple[list[Finding], bool]:
    found = list(findings(was, now))
    if isinstance(was, Unversioned) or isinstance(now, Unversioned):
        return found, True
    old, new = was.release, now.release
    enough = {Bump.NONE: new >= old, Bump.PATCH: new > old, Bump.MINOR: new[1] > old[1], Bump.MAJOR: False}
    ok = enough[_bump(found)]
    moved = f"The version went from {was.version} to {now.version}."
    if new < old:
        found.append(("version-lowered", "version", moved, Bump.MAJOR))
    elif new > old and not found:
        found.append(("version-raised", "version", moved, Bump.PATCH))
    return found, ok


def _removed(skill: str, was: Contract, heir: Contract | None) -> list[Finding]:
    if heir is None:
        return [("skill-removed", "", f"{skill} is gone.", Bump.MAJOR)]
    message = f"{skill} is replaced by version {heir.version}. Keep both to spare callers who pin it."
    return [("skill-replaced", "", message, Bump.MAJOR), *findings(was, heir)]


def _by_major(contracts: Iterable[Contract]) -> dict[str, dict[int, Contract]]:
    """The contract that each `name@major` resolves to: the highest."""
    names: dict[str, dict[int, Contract]] = {}
    for contract in sorted(contracts, key=lambda contract: contract.release):
        names.setdefault(contract.name, {})[contract.release[0]] = contract
    return names


def _shown(contract: Contract | None) -> str | None:
    return None if contract is None or isinstance(contract, Unversioned) else contract.version


def _bump(found: list[Finding]) -> Bump:
    return Bump.largest(finding[-1] for finding in found)
