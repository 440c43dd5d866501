"""A public file with a pinned hash."""

from pathlib import Path

from runner.io.downloads.cache import download_path, find_local


def pinned_file(url: str, sha256: str) -> Path:
    """A public file: from the cache, the mirror folder or its own home, in that order."""
    name = url.rpartition("/")[2]
    if local := find_local([name], sha256):
        return local
    from runner.io.downloads.network import download

    return download(url, name, sha256, download_path(sha256))
