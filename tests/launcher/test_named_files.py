import json
from pathlib import Path

import pytest

from runner.launcher.fingerprint import build_fingerprint, has_changed, has_changed_data
from support import write


def fingerprint(config):
    return build_fingerprint(config, {}, "corpus", "items", "tokenizer")


@pytest.mark.parametrize(
    "settings",
    [
        {"env": {"SCRIPT": "{here}/my tools/tool.py"}},
        {"env": {"PYTHONPATH": "/nowhere:{here}/my tools"}},
        {"env": {"NODE_OPTIONS": "--require '{here}/my tools/tool.py' --trace"}},
        {"command": ["sh", "-c", 'cd /tmp && python "{here}/my tools/tool.py" | head']},
        {"command": ["server", "--plugin={here}/my tools/tool.py"]},
        {"command": ["agent", "--mcp-config", json.dumps({"args": ["{here}/my tools/tool.py"]})]},
        {"home": {"config.toml": 'hook = "{here}/my tools/tool.py"\nnote = "it\'s"'}},
        {"rules": "my tools/tool.py"},
        {"rules": "~/my tools/tool.py"},
        {"pass_env": ["TOOL"]},
    ],
)
@pytest.mark.parametrize("slot", ["retriever", "compress", "tools"])
def test_editing_a_script_that_a_setting_names_changes_the_key(slot, settings, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    monkeypatch.setenv("TOOL", str(Path("my tools/tool.py").absolute()))
    config = {slot: settings}
    write(".", {"my tools/tool.py": "print(1)", "other.py": ""})
    before = fingerprint(config)

    write(".", {"other.py": "print(2)", "my tools/index.db": "rows", "my tools/.cache/a.py": ""})
    assert fingerprint(config).key == before.key
    assert not has_changed(before, config)

    write(".", {"my tools/tool.py": "print(2)"})
    assert fingerprint(config).key != before.key
    assert has_changed(before, config)


def test_a_data_file_is_in_the_key_but_writing_it_does_not_fail_the_cell():
    config = {"retriever": {"env": {"WORDS": "{here}/words.txt"}}}
    write(".", {"words.txt": "a"})
    before = fingerprint(config)
    write(".", {"words.txt": "b"})
    assert fingerprint(config).key != before.key
    assert (has_changed(before, config), has_changed_data(before, config)) == (False, True)


def test_the_key_is_the_same_in_another_folder(monkeypatch):
    config = {"tools": {"env": {"PYTHONPATH": "{here}", "PATH": "/usr/bin:/tmp"}}}
    keys = set()
    write(".", {"first/tool.py": "1", "second/tool.py": "1", "second/outputs/agents/a/notes.md": ""})
    for folder in ("first", "../second"):
        monkeypatch.chdir(folder)
        keys.add(fingerprint(config).key)
    assert len(keys) == 1
    assert fingerprint(config).scripts


@pytest.mark.parametrize(
    ("script", "source", "module"),
    [
        ("server.py", "from helpers.text import cut", "helpers/text.py"),
        ("server.py", "import helpers.text", "helpers/deep.py"),
        ("server.js", "const cut = require('./helpers/text')", "helpers/text.js"),
    ],
)
def test_a_module_beside_a_script_is_in_the_key(script, source, module):
    config = {"retriever": {"command": [f"{{here}}/tool/{script}"]}}
    write("tool", {script: source, "helpers/text.py": "from . import deep", module: "# one"})
    before = fingerprint(config)
    write("tool", {module: "# two"})
    assert fingerprint(config).key != before.key
