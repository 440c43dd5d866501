import hashlib
import io
import shutil
import zipfile
from pathlib import Path

import pytest

from runner.corpora import archive
from runner.corpora.pypi import Pypi
from runner.errors import InputError
from runner.io.folders import cache_folder
from support import tarball, texts, write

FILES = {"setup.py": "open('RAN', 'w')\n", "demo/a.py": "def alpha(): ...\n"}
SDIST = tarball({f"demo-3.10/{name}": text for name, text in FILES.items()})


def test_an_sdist_is_read_without_running_it_and_then_serves_offline(index):
    index.publish("demo", "Demo-3.10.tar.gz", SDIST)
    assert texts(Pypi("demo", "3.10").load()) == FILES
    shutil.rmtree(index.folder)
    assert texts(Pypi("demo", "3.10").load()) == FILES
    assert not Path("RAN").exists()


def test_a_version_arrives_as_typed(cli, index):
    index.publish("demo", "demo-3.10.tar.gz", SDIST)
    assert (
        "corpus pypi: 2 documents"
        in cli("fetch", "corpus=pypi", "corpus.package=demo", "corpus.version=3.10", "chars4").out
    )


def test_a_wheel_stands_in_for_a_missing_sdist(index):
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as zipped:
        zipped.writestr("demo/a.py", "pass\n")
        zipped.writestr("demo-1.dist-info/METADATA", "")
    index.publish("demo", "demo-1-py3-none-any.whl", wheel.getvalue())
    assert list(texts(Pypi("demo", "1").load())) == ["demo/a.py"]


@pytest.mark.parametrize(
    ("pin", "served"), [("0" * 64, None), (None, SDIST[:-20]), ("abc", None)], ids=range(3)
)
def test_a_bad_hash_is_refused_and_nothing_is_kept(index, pin, served):
    index.publish("demo", "demo-3.10.tar.gz", SDIST, served)
    with pytest.raises(InputError, match="bad hash"):
        Pypi("demo", "3.10", pin).load()
    assert list(cache_folder().glob("downloads/*")) == []


def test_a_damaged_cache_is_not_believed(index):
    sha256 = index.publish("demo", "demo-3.10.tar.gz", SDIST)
    Pypi("demo", "3.10", sha256).load()
    for path in cache_folder().glob("*/*"):
        path.write_bytes(path.read_bytes().replace(b"alpha", b"omega") + b" ")
    assert texts(Pypi("demo", "3.10", sha256).load()) == FILES


def test_the_mirror_is_searched_by_name_and_hash(monkeypatch):
    write("mirror", {"a/demo-3.10.tar.gz": "wrong", "b/c/Demo-3.10.tar.gz": SDIST})
    monkeypatch.setenv("CTXBENCH_MIRROR", "mirror")
    assert texts(Pypi("demo", "3.10", hashlib.sha256(SDIST).hexdigest()).load()) == FILES


def test_the_index_in_pips_config_file_is_used(index, monkeypatch):
    index.publish("demo", "demo-3.10.tar.gz", SDIST)
    write(".", {"pip.conf": f"[global]\nindex-url = {index.url}/simple\n"})
    monkeypatch.delenv("PIP_INDEX_URL")
    monkeypatch.setenv("PIP_CONFIG_FILE", "pip.conf")
    assert texts(Pypi("demo", "3.10").load()) == FILES


def test_an_index_password_is_not_shown(cli, closed_port, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", closed_port.replace("://", "://me:hunter2@"))
    done = cli("corpus=django")
    assert done.code == 2
    assert "no connection" in done.err
    assert "hunter2" not in done.err


def test_unknown_packages_and_versions_are_named(index):
    index.publish("demo", "demo-3.10.tar.gz", SDIST)
    with pytest.raises(InputError, match=r"did you mean '3\.10'"):
        Pypi("demo", "3.1").load()
    with pytest.raises(InputError, match="no package named 'other'"):
        Pypi("other", "1").load()


def test_members_that_point_outside_are_skipped(index, tmp_path):
    files = {"d-1/a.py": "", "d-1/../../up.py": "", f"{tmp_path}/absolute.py": ""}
    index.publish("d", "d-1.tar.gz", tarball(files, links=[("d-1/link.py", "a.py")]))
    snapshot = Pypi("d", "1").load()
    assert list(texts(snapshot)) == ["a.py"]
    assert snapshot.skipped == {"path outside the archive": 2, "link or special file": 1}
    assert list(tmp_path.rglob("*.py")) == []


def test_broken_and_oversized_archives_are_refused(index, monkeypatch):
    index.publish("junk", "junk-1.tar.gz", b"not an archive")
    with pytest.raises(InputError, match="not a readable archive"):
        Pypi("junk", "1").load()
    index.publish("demo", "demo-3.10.tar.gz", SDIST)
    monkeypatch.setattr(archive, "MAX_EXPANDED_BYTES", 20)
    with pytest.raises(InputError, match="expands past"):
        Pypi("demo", "3.10").load()
