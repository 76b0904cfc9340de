"""What import-linter cannot see: the names that an import takes."""

import ast

from support.shared import ROOT

FOLDERS = [
    "api",
    "backends",
    "cli",
    "common",
    "formats",
    "planning",
    "profiling",
    "report",
    "scheduler",
]


def private_imports(path):
    """Of another folder's names or modules. `api/` is `topscv_sim` itself."""
    here = ".".join(("topscv_sim", *path.relative_to(ROOT).parts[:-1])).removesuffix(".api")
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("topscv_sim"):
            for alias in node.names:
                parts = [*node.module.split("."), alias.name]
                private = any(p.startswith("_") and not p.endswith("__") for p in parts)
                if private and here not in (node.module, node.module.rpartition(".")[0]):
                    yield f"{path.relative_to(ROOT)} imports {'.'.join(parts)}"


def test_no_private_name_is_imported_across_folders():
    files = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py")]
    assert len(files) > 200
    assert [line for path in files for line in private_imports(path)] == []
