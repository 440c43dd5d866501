import ast
import sys

from support import ROOT


def imports(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_adapters_import_only_the_contract():
    ours = {name for name in imports("adapters") if name.startswith(("runner", "adapters"))}
    assert ours
    assert all(name.startswith("runner.contract.") for name in ours)


def test_the_runner_imports_no_adapter_and_no_tree_sitter():
    assert [
        n for n in imports("runner") if n.startswith(("runner.adapters", "adapters", "tree_sitter"))
    ] == []


def test_the_contract_needs_only_the_standard_library():
    tree = ast.parse((ROOT / "runner/contract.py").read_text())
    modules = {n.module for n in ast.walk(tree) if isinstance(n, ast.ImportFrom)}
    modules |= {alias.name for n in ast.walk(tree) if isinstance(n, ast.Import) for alias in n.names}
    assert {name.partition(".")[0] for name in modules} <= sys.stdlib_module_names
