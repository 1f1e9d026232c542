"""Which packages a change can reach, and why."""

from collections import defaultdict
from typing import NamedTuple

from monorepo.documents import parse
from monorepo.graph import Edge, Graph
from monorepo.lock import Lock
from monorepo.package import Package, is_shipped
from monorepo.workspace import LOCK, MANIFEST, Workspace, innermost

Reasons = dict[str, list[str]]


class Affected(NamedTuple):
    """`reasons` has a key for each affected package. `fork` is the merge base."""

    reasons: Reasons
    fork: str
    graph: Graph


def find_affected(workspace: Workspace, base: str | None) -> Affected:
    fork = workspace.git.merge_base(base)
    changes = workspace.changes(fork)
    removed = _removed_packages(workspace, fork, changes)
    touched: dict[Package, list[str]] = defaultdict(list)
    shared = []
    for path in changes:
        owners = [owner for owner in (workspace.owner(path), innermost(removed, path)) if owner]
        for owner in owners:
            touched[owner].append(path.removeprefix(owner.prefix))
        if not owners and workspace.is_shared(path):
            shared.append(path)

    reasons: Reasons = defaultdict(list)
    former: dict[str, set[str]] = defaultdict(set)
    for package, files in touched.items():
        reasons[package.name].append(f"changed: {_some([package.prefix + file for file in files])}")
        former[package.name].update(package.modules_in([*package.files, *files]))
    graph = Graph(workspace, former)
    _add_dependents(reasons, graph, {package.name for package, files in touched.items() if any(map(is_shipped, files))})
    if shared:
        for name in workspace.packages:
            reasons[name].append(f"shared configuration changed: {_some(shared)}")
    if LOCK in changes:
        _add_lock_moves(reasons, workspace, fork)
    return Affected({name: reasons[name] for name in workspace.packages if name in reasons}, fork, graph)


def _removed_packages(workspace: Workspace, fork: str, changes: list[str]) -> dict[str, Package]:
    """Packages that were deleted, moved or renamed, by their old folder."""
    manifests = [path for path in changes if path.endswith(f"/{MANIFEST}")]
    removed = {}
    for path, content in zip(manifests, workspace.git.read((fork, path) for path in manifests), strict=True):
        folder, owner = path.rpartition("/")[0], workspace.owner(path)
        if content is None or (owner and owner.path != folder):
            continue
        if "project" in (manifest := parse(content, f"{path} at the base")):
            old = Package(folder, {"project": {"name": manifest["project"].get("name")}})
            if old.name != owner.name if owner else not workspace.read(path):
                removed[folder] = old
    return removed


def _add_dependents(reasons: Reasons, graph: Graph, changed: set[str]) -> None:
    dependents: dict[str, list[tuple[str, Edge]]] = defaultdict(list)
    for name, edges in graph.edges.items():
        for edge in edges:
            dependents[edge.needs].append((name, edge))
    queue = sorted(changed)
    for sibling in queue:
        for name, edge in dependents[sibling]:
            if edge.undeclared_in:
                reasons[name].append(f"imports {sibling} without declaring it: {edge.undeclared_in}")
            else:
                reasons[name].append(f"depends on {sibling}" if edge.shipped else f"is tested with {sibling}")
            if edge.shipped and name not in changed:
                changed.add(name)
                queue.append(name)


def _add_lock_moves(reasons: Reasons, workspace: Workspace, fork: str) -> None:
    [before] = workspace.git.read([(fork, LOCK)])
    if before is None and not workspace.tracks_lock:
        return  # uv wrote a lock that the project does not keep.
    old, new = Lock(before or b""), Lock(workspace.read(LOCK))
    for name in workspace.packages:
        if moved := {dependency for dependency, _ in old.resolved(name) ^ new.resolved(name)}:
            reasons[name].append(f"{LOCK} moved: {_some(sorted(moved))}")


def _some(items: list[str]) -> str:
    return ", ".join(items[:3]) + (f" and {len(items) - 3} more" if len(items) > 3 else "")
