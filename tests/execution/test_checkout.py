"""The checkout that tests and outside agents work in."""

import os
import pickle
from pathlib import Path

import pytest

from runner.corpora import pypi
from runner.corpora.git import Git
from runner.corpora.local import Local
from runner.corpora.snapshot import changed_paths, trees_digest, without_file
from runner.execution.agent.checkout import agent_checkout, checked_out
from runner.execution.agent.workspace import Workspace
from runner.launcher.cluster.serialization import _pickle
from support import commit, git, snapshot_of, tarball, write

FILES = {
    "app.py": "x = 1\n",
    "dos.py": b"a = 1\r\nb = 2\r\n",
    "Makefile": "test:\n",
    "AGENTS.md": "Be brief.\n",
    "data/logo.bin": b"\x00\xff\x01",
    'data/a "b".txt': "quoted\n",
    "run": "true\n",
    ".gitignore": "build/\n.env\n",
    ".gitattributes": "*.txt text eol=crlf export-ignore\n",
}


@pytest.fixture
def clone(tmp_path):
    folder = write(tmp_path / "clone", FILES)
    (folder / "run").chmod(0o755)
    (folder / "link").symlink_to("data")
    commit(folder, "Start", {})
    write(folder, {".env": "KEY=1\n", "notes.txt": "private\n", ".venv/pyvenv.cfg": "", "build/x.py": ""})
    return folder


def listing(root):
    paths = (path.relative_to(root) for path in root.rglob("*") if path.is_file() or path.is_symlink())
    return {path.as_posix() for path in paths if path.parts[0] != ".git"}


def editable(snapshot):
    return Workspace(snapshot, lambda path: False)


@pytest.mark.parametrize("source", [Local, Git])
def test_a_checkout_has_every_tracked_file_and_no_other(clone, source):
    with agent_checkout(editable(source(str(clone)).load())) as checkout:
        root = checkout.root
        assert listing(root) == {*FILES, "link"}
        assert (root / "data/logo.bin").read_bytes() == FILES["data/logo.bin"]
        assert (root / "dos.py").read_bytes() == FILES["dos.py"]
        assert os.readlink(root / "link") == "data"
        assert os.access(root / "run", os.X_OK)
        assert not os.access(root / "Makefile", os.X_OK)
        assert git(root, "status", "--porcelain") == ""
        assert (checkout.changes(), checkout.patch()) == ({}, "")


def test_a_package_gives_its_whole_archive_but_no_repository_in_it(tmp_path, monkeypatch):
    files = {"p-1/a.py": "x = 1\n", "p-1/Makefile": "all:\n", "p-1/.git/HEAD": "x", "p-1/big.csv": "1\n"}
    archive = write(tmp_path, {"p.tgz": tarball(files, [("p-1/link", "a.py")])}) / "p.tgz"
    monkeypatch.setattr(pypi, "package_file", lambda *arguments: (archive, "whole archive"))
    with checked_out(pypi.Pypi("p", "1", exclude="*.csv").load()) as checkout:
        assert sorted(os.listdir(checkout.root)) == ["Makefile", "a.py", "link"]
        assert os.readlink(checkout.root / "link") == "a.py"


def test_a_plain_folder_gives_all_but_its_secrets_and_a_corpus_without_files_its_documents(tmp_path):
    folder = write(tmp_path / "plain", {"a.py": "", "Makefile": "", ".env": "K=1", "__pycache__/a.pyc": "x"})
    with checked_out(Local(str(folder)).load()) as checkout:
        assert listing(checkout.root) == {"a.py", "Makefile"}
    with agent_checkout(editable(snapshot_of({"a.py": "x\n"}))) as checkout:
        assert git(checkout.root, "ls-files") == "a.py"


def test_the_repository_holds_neither_a_later_fix_nor_the_code_from_before_a_planted_bug(clone):
    start = git(clone, "rev-parse", "HEAD")
    commit(clone, "Fix", {"app.py": "x = 'fixed'\n"})
    workspace = editable(Git(str(clone), start).load())
    workspace.edit("dos.py", "b = 2", "b = 3")
    with agent_checkout(workspace) as checkout:
        root = checkout.root
        assert (root / "dos.py").read_bytes() == b"a = 1\r\nb = 3\r\n"
        assert git(root, "rev-list", "--all", "--reflog", "--count") == "1"
        every_object = git(root, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split()
        reachable = git(root, "rev-list", "--objects", "--no-object-names", "HEAD").split()
        assert sorted(every_object) == sorted(reachable)
        assert git(root, "remote") == git(root, "reflog") == ""


@pytest.mark.parametrize("ending", ["true", "git add -A && git commit -qm work", "rm -rf .git"])
def test_changes_are_found_whatever_the_agent_does_with_git(clone, ending):
    before = Local(str(clone)).load()
    workspace = editable(before)
    script = (
        "echo 'x = 2' > app.py; echo all: > Makefile; rm AGENTS.md; echo new > NEW.txt;"
        "mkdir build __pycache__ env; touch build/out __pycache__/a.txt env/pyvenv.cfg env/b.py;"
    )
    with agent_checkout(workspace) as checkout:
        assert checkout.run(["sh", "-c", script + ending], 30, lambda: None).code == 0
        changes = checkout.changes()
        patch = checkout.patch()
    assert changes == {"app.py": "x = 2\n", "Makefile": "all:\n", "AGENTS.md": None, "NEW.txt": "new\n"}
    workspace.put(changes)
    assert changed_paths(before, workspace.snapshot) == sorted(changes)
    with checked_out(workspace.snapshot) as final:
        assert (final.root / "Makefile").read_text() == "all:\n"
        assert not (final.root / "AGENTS.md").exists()
    git(clone, "apply", str(write(clone.parent, {"patch": patch}) / "patch"))
    assert (clone / "NEW.txt").read_text() == "new\n"


def test_an_edit_that_a_later_turn_undoes_is_no_edit(clone):
    before = Local(str(clone)).load()
    workspace = editable(before)
    with agent_checkout(workspace) as checkout:
        for script in ("echo 1 > Makefile; rm app.py AGENTS.md; echo > new", "git checkout -q .; rm new"):
            checkout.run(["sh", "-c", script], 30, lambda: None)
            workspace.put(checkout.changes())
            assert len(changed_paths(before, workspace.snapshot)) == (4 if "echo" in script else 0)


def test_nothing_is_written_through_a_link(clone, tmp_path):
    outside = write(tmp_path / "outside", {"a.py": "mine\n"})
    (clone / "out").symlink_to(outside)
    commit(clone, "Link", {})
    with checked_out(Git(str(clone)).load(), {"out/a.py": "theirs\n"}) as checkout:
        assert (checkout.root / "out/a.py").read_text() == "theirs\n"
    assert (outside / "a.py").read_text() == "mine\n"


def test_the_digest_covers_files_outside_the_corpus_and_their_modes(clone):
    def digest():
        return trees_digest([Local(str(clone)).load()])

    first = digest()
    write(clone, {"notes.txt": "other\n"})
    assert digest() == first
    write(clone, {"data/logo.bin": b"\x00"})
    second = digest()
    (clone / "run").chmod(0o644)
    assert len({first, second, digest()}) == 3


def test_a_task_file_in_the_repository_is_hidden(clone):
    commit(clone, "Tasks", {"bugs.yaml": "answers\n", "copy.txt": "answers\n"})
    with checked_out(without_file(Local(str(clone)).load(), Path(clone, "bugs.yaml"))) as checkout:
        assert not {"bugs.yaml", "copy.txt"} & listing(checkout.root)


def test_a_tree_travels_to_a_cluster_only_if_a_cell_needs_it(clone):
    workspace = editable(Git(str(clone)).load())
    assert pickle.loads(_pickle(workspace.snapshot, {})).tree is None
    workspace.put({"Makefile": None})
    with checked_out(pickle.loads(_pickle(workspace.snapshot, {}))) as checkout:
        assert listing(checkout.root) == {*FILES, "link"} - {"Makefile"}
