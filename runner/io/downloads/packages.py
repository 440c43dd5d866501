"""Gets a package's file from the cache, the mirror folder or the package index, in that order."""

import re
from pathlib import Path

from runner.errors import InputError
from runner.io.downloads.cache import disk_cached, download_path, find_local

_SUFFIXES = (".tar.gz", ".zip", ".tar.bz2", "-py3-none-any.whl", "-py2.py3-none-any.whl")


def package_file(package: str, version: str, sha256: str | None) -> tuple[Path, str]:
    """Returns the file and its SHA-256. If no hash is given, the index's hash of the sdist is used."""
    if sha256 is None:
        sha256 = disk_cached("pins", [package.lower(), version], lambda: _published_hash(package, version))
    sha256 = sha256.lower()
    if not re.fullmatch(r"[0-9a-f]{64}", sha256):
        raise InputError(f"bad hash {sha256!r}: a SHA-256 is 64 hexadecimal digits")
    names = [f"{package}-{version}{suffix}" for suffix in _SUFFIXES]
    path = find_local(names, sha256) or _download(package, version, sha256)
    return path, sha256


def _published_hash(package: str, version: str) -> str:
    from runner.io.downloads.network import releases

    release = releases(package, version)[0]
    if release.sha256 is None:
        raise InputError(f"the index gives no SHA-256 for {release.filename}; set corpus.sha256")
    return release.sha256


def _download(package: str, version: str, sha256: str) -> Path:
    from runner.io.downloads.network import download, releases

    files = releases(package, version)
    candidates = [file for file in files if file.sha256 == sha256]
    if not candidates:
        # Some indexes publish no hashes. The download is still checked.
        candidates = [file for file in files if not file.sha256]
    if not candidates:
        raise InputError(f"{files[0].filename}: bad hash: expected SHA-256 {sha256}, got {files[0].sha256}")
    return download(candidates[0].url, candidates[0].filename, sha256, download_path(sha256))
