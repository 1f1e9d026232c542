"""Find what a Python file imports, without running it."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress

DYNAMIC = {"import_module", "__import__", "importorskip"}
UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)

# Each of these starts with a literal, which is what makes a search fast.
AFTER_IMPORT = re.compile(rb"import(?:.*\\\r?\n)*.*")
AFTER_FROM = re.compile(rb"from[\s\\]+[^\s.]+")
SEPARATORS = bytes(byte if byte > 127 or byte == ord("_") or chr(byte).isalnum() else ord(" ") for byte in range(256))

STATEMENT = re.compile(rb"(?m)^[ \t]*((?:from[ \t]+[\w.]+[ \t]+)?import[ \t]+(?:\([^()]*\)|.*))")
CALL = re.compile(rb"""(?:%b)\(\s*["'][\w.]+["']""" % "|".join(sorted(DYNAMIC)).encode())


def mentions(source: bytes) -> set[bytes]:
    """Words among which is the first part of every imported name. Far cheaper than parsing."""
    words = _words(b" ".join(AFTER_IMPORT.findall(source) + AFTER_FROM.findall(source)))
    return words if words.isdisjoint((b"import_module", b"import__", b"importorskip")) else _words(source)


def _words(text: bytes) -> set[bytes]:
    return set(text.translate(SEPARATORS).split())


def imported(source: bytes, home: str = "") -> set[str]:
    """Every name imported: for types only, inside functions, or by `import_module` with a literal.

    Relative imports count if `home`, the dotted name of the file's folder, is given.
    """
    with warnings.catch_warnings(action="ignore"):
        try:
            return set(_names(ast.parse(source), home))
        except UNPARSABLE:
            # The file is broken, or newer than this Python. Its imports still stand, one by one.
            names: set[str] = set()
            for piece in STATEMENT.findall(source) + [call + b")" for call in CALL.findall(source)]:
                with suppress(*UNPARSABLE):
                    names.update(_names(ast.parse(piece), home))
            return names


def _names(tree: ast.AST, home: str) -> Iterator[str]:
    nodes = list(ast.walk(tree))
    loaders = DYNAMIC | {
        node.asname for node in nodes if isinstance(node, ast.alias) and node.name in DYNAMIC and node.asname
    }
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (home or not node.level):
            start = home.rsplit(".", node.level - 1)[0] if node.level else None
            yield from (".".join(filter(None, [start, node.module, alias.name])) for alias in node.names)
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", getattr(node.func, "id", "")) in loaders:
            given = [*node.args[:2], *(keyword.value for keyword in node.keywords)]
            literals = [item.value for item in given if isinstance(item, ast.Constant) and isinstance(item.value, str)]
            if literals:
                yield literals[-1] + literals[0] if literals[0].startswith(".") else literals[0]
