import pytest

from runner.corpora.git import Git
from runner.errors import InputError
from support import git, texts, write


def commit(root, files):
    write(root, files)
    git(root, "add", "-A")
    git(root, "commit", "-qm", "change")
    return git(root, "rev-parse", "HEAD")


@pytest.fixture
def repository(tmp_path):
    root = write(tmp_path / "repo", {".gitattributes": "*.py export-ignore\n"})
    git(root, "init", "-qb", "main")
    (root / "link.py").symlink_to("../outside.py")
    commit(root, {"a b é.py": "def old(): ...\n"})
    git(root, "tag", "1.10")
    commit(root, {"a b é.py": "def new(): ...\n"})
    write(root, {"uncommitted.py": ""})
    return root


@pytest.mark.parametrize("scheme", ["", "file://"])
def test_reads_the_commit_and_not_the_work_tree(repository, scheme):
    snapshot = Git(f"{scheme}{repository}", "1.10").load()
    assert texts(snapshot) == {"a b é.py": "def old(): ...\n"}
    assert snapshot.origin == {"commit": git(repository, "rev-parse", "1.10")}


def test_a_cached_clone_follows_its_branch_and_serves_a_commit_offline(repository):
    url = f"file://{repository}"
    Git(url).load()
    newest = commit(repository, {"b.py": ""})
    assert Git(url).load().origin == {"commit": newest}
    repository.rename(repository.with_name("gone"))
    assert "b.py" in texts(Git(url, newest).load())


def test_a_revision_that_looks_like_a_number_stays_a_string(cli, repository):
    cli.sweep("corpus=git", f"corpus.url={repository}", "corpus.rev=1.10", "arm=grep")
    assert cli.column("SELECT query FROM results") == ["old"]


def test_bad_revisions_and_urls_give_clear_errors(repository):
    with pytest.raises(InputError, match="did you mean 'main'"):
        Git(str(repository), "mian").load()
    with pytest.raises(InputError, match=r"unknown corpus\.rev"):
        Git(str(repository), "--all").load()
    with pytest.raises(InputError, match="not a git repository"):
        Git(str(write("plain", {"a.py": ""}))).load()
