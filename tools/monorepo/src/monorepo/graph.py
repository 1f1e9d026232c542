"""Who needs whom: declared dependencies joined with real imports."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from monorepo.imports import imported, mentions
from monorepo.package import TEST_FILE, Package, is_within, name_in
from monorepo.workspace import Workspace


class Edge(NamedTuple):
    """A package's need of a sibling. One that is not `shipped` is for tests only, and stops at that package."""

    needs: str
    shipped: bool
    undeclared_in: str | None = None


class Graph:
    """`former` gives modules that packages no longer have, since their importers are affected too."""

    def __init__(self, workspace: Workspace, former: Mapping[str, Iterable[str]] | None = None) -> None:
        self.workspace = workspace
        provided = [(name, package.modules) for name, package in workspace.packages.items()]
        self._names = {*workspace.packages, *(former or {})}
        self._providers: dict[str, set[str]] = defaultdict(set)
        self._first_parts: dict[bytes, set[str]] = defaultdict(set)
        for name, modules in [*provided, *(former or {}).items()]:
            for module in modules:
                self._providers[module].add(name)
                self._first_parts[module.partition(".")[0].encode(errors="replace")].add(name)
        self.edges = {name: self._edges(package) for name, package in workspace.packages.items()}

    def _edges(self, package: Package) -> list[Edge]:
        shipped = self._names.intersection(map(name_in, package.requires)) | {package.name}
        built_with = self._names.intersection(map(name_in, package.build_requires))
        declared = shipped | built_with | self._names.intersection(map(name_in, package.dev_requires))
        edges = [Edge(name, name in shipped or name in built_with) for name in sorted(declared - {package.name})]
        namespaced = {module: place for module, place in package.modules.items() if "." in module}
        for file in package.files:
            if file.endswith((".py", ".pyi")):
                source = self.workspace.read(package.prefix + file)
                home = _namespace_of(file, namespaced) if namespaced else ""
                words = mentions(source)
                words.add(home.partition(".")[0].encode(errors="replace"))
                suspects = [self._first_parts[word] for word in self._first_parts.keys() & words]
                if all(names <= shipped for names in suspects):
                    continue
                is_code = is_within(file, package.modules.values()) and not TEST_FILE.search(file)
                allowed = shipped if is_code else declared
                if any(names - allowed for names in suspects):
                    found = sorted(set(self._undeclared(source, home, allowed)))
                    edges += [Edge(name, is_code, package.prefix + file) for name in found]
        return edges

    def _undeclared(self, source: bytes, home: str, allowed: set[str]) -> Iterator[str]:
        for module in imported(source, home):
            while module and module not in self._providers:
                module = module.rpartition(".")[0]
            if module and allowed.isdisjoint(self._providers[module]):
                yield from self._providers[module]

    def closure(self, name: str, *, tests: bool) -> set[str]:
        """The siblings that a package can reach, with or without its tests."""
        reached: set[str] = set()
        pending = [edge.needs for edge in self.edges[name] if tests or edge.shipped]
        while pending:
            if (sibling := pending.pop()) not in reached:
                reached.add(sibling)
                pending += [edge.needs for edge in self.edges[sibling] if edge.shipped]
        return reached - {name}

    def undeclared(self, name: str) -> list[str]:
        """A sentence for each import of a sibling that the package does not declare."""
        source = self.workspace.packages[name].source
        return [
            f"{edge.undeclared_in} imports {edge.needs}, which {name} does not declare. "
            f"Add it to {'the dependencies' if edge.shipped else 'a dependency group'} in {source}."
            for edge in self.edges[name]
            if edge.undeclared_in
        ]

    def mermaid(self, names: set[str]) -> str:
        """These packages, with an arrow to each sibling that they need."""
        shown = sorted(names.union(edge.needs for name in names for edge in self.edges[name]))
        # A name such as `end` or `a--b` would be read as Mermaid's own syntax.
        ids = {name: f"p{number}" for number, name in enumerate(shown)}
        lines = [f'{ids[name]}["{name}"]' for name in shown]
        for name in sorted(names):
            for edge in self.edges[name]:
                label = "|undeclared|" if edge.undeclared_in else ""
                lines.append(f"{ids[name]} {'-->' if edge.shipped else '-.->'}{label} {ids[edge.needs]}")
        return "\n    ".join(["graph TD", *dict.fromkeys(lines)])


def _namespace_of(file: str, modules: Mapping[str, str]) -> str:
    """The dotted name of a file's folder. Inside a namespace, a relative import can reach a sibling."""
    for module, place in modules.items():
        if is_within(file, [place]):
            return (module + file.removeprefix(place).removesuffix(".py").replace("/", ".")).rpartition(".")[0]
    return ""
