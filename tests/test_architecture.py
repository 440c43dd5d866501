"""The layers of docs/contributing.md. Lazy and type-only imports count like any other."""

import ast
import re
import subprocess
import sys
from collections import defaultdict
from functools import cache
from graphlib import CycleError, TopologicalSorter

import pytest

from support import ROOT

# Each may import only itself and those before it.
LAYERS = (
    *("contract", "errors", "aliases", "targets", "worker", "io", "models", "corpora", "conformance"),
    *("trajectories", "evaluation", "store", "execution", "tasks", "api", "launcher", "analysis", "report"),
    *("cli", "__main__"),
)
STANDARD_LIBRARY_ONLY = ("contract", "errors", "aliases", "targets", "worker")


@cache
def modules():
    """The path of each module, by its name in the wheel."""
    paths = {}
    for folder, package in (("runner", "runner"), ("adapters", "runner.adapters")):
        for path in (ROOT / folder).rglob("*.py"):
            parts = path.relative_to(ROOT / folder).with_suffix("").parts
            paths[".".join([package, *parts]).removesuffix(".__init__")] = path
    return paths


@cache
def imports(module):
    path = modules()[module]
    package = module.split(".") if path.name == "__init__.py" else module.split(".")[:-1]
    names = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = package[: len(package) - node.level + 1] if node.level else []
            source = ".".join([*parent, node.module] if node.module else parent)
            for alias in node.names:
                names.add(f"{source}.{alias.name}" if f"{source}.{alias.name}" in modules() else source)
    return names


def layer(module):
    return module.split(".")[1]


def ours(names):
    return {name for name in names if name.startswith(("runner.", "adapters"))}


def runner_modules():
    return [module for module in ours(modules()) if layer(module) != "adapters"]


def test_every_module_is_in_a_layer():
    assert {layer(module) for module in runner_modules()} == set(LAYERS)


def test_no_module_imports_a_later_layer_or_an_adapter():
    upward = [
        (module, imported)
        for module in runner_modules()
        for imported in ours(imports(module))
        if imported not in modules() or layer(imported) not in LAYERS[: LAYERS.index(layer(module)) + 1]
    ]
    assert upward == []


def test_no_files_import_each_other_in_a_circle():
    graph = {module: ours(imports(module)) for module in modules()}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        pytest.fail(" is imported by ".join(error.args[1]))


def test_adapters_import_only_the_contract_and_each_other():
    adapters = [module for module in ours(modules()) if layer(module) == "adapters"]
    assert {layer(name) for module in adapters for name in ours(imports(module))} == {"adapters", "contract"}


def test_no_possessive_group_is_compiled_by_the_standard_library():
    """Before Python 3.11.5, `re` matches them wrongly. Debian 12 has 3.11.2."""
    possessive = [m for m, path in modules().items() if re.search(r"\)[*+?]\+|\d}\+", path.read_text())]
    assert possessive
    assert [module for module in possessive if "re" in imports(module)] == []


def test_gold_never_comes_from_the_parser_that_the_graph_arm_uses():
    parsing = [m for m in runner_modules() if any(name.startswith("tree_sitter") for name in imports(m))]
    assert parsing == ["runner.trajectories.kinds.shell_parser"]


@pytest.mark.parametrize("name", STANDARD_LIBRARY_ONLY)
def test_what_an_arms_process_imports_needs_only_the_standard_library(name):
    imported = {found for module in runner_modules() if layer(module) == name for found in imports(module)}
    assert {found.partition(".")[0] for found in imported - ours(imported)} <= sys.stdlib_module_names


def test_a_worker_loads_no_other_layer():
    script = "import sys, runner.worker.main; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True
    )
    assert {layer(module) for module in ours(loaded.stdout.split())} <= set(STANDARD_LIBRARY_ONLY)


def test_no_two_public_classes_share_a_name():
    homes = defaultdict(list)
    for module, path in modules().items():
        for node in ast.parse(path.read_text()).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(module)
    assert {name: found for name, found in homes.items() if len(found) > 1} == {}


def test_the_manual_and_the_tests_have_the_same_packages():
    packages = [name for name in LAYERS if (ROOT / "runner" / name).is_dir()]
    assert (
        re.findall(r"^\| `(\w+)/` \|", (ROOT / "docs/contributing.md").read_text(), re.MULTILINE) == packages
    )
    folders = {path.relative_to(ROOT / "tests").parts[0] for path in (ROOT / "tests").glob("*/**/test_*.py")}
    assert folders == {*packages, "adapters"}
