"""Reads an archive's files into memory. Nothing is extracted, so no path can escape onto the disk."""

import lzma
import os
import stat
import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from runner.corpora.collector import Collector, as_id, is_attributes_file
from runner.corpora.tree import LINK, Entry, File, mode_of
from runner.errors import InputError, one_line

MAX_EXPANDED_BYTES = 8 << 30
MAX_MEMBERS = 1_000_000


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    # One of git's modes, or None for a special file.
    mode: str | None
    read: Callable[[], bytes]

    @property
    def is_file(self) -> bool:
        return self.mode not in (None, LINK)

    def read_file(self) -> File:
        assert self.mode
        return File(self.read(), self.mode)


def collect_archive(path: Path, name: str, collector: Collector) -> None:
    with _open_members(path, name) as members:
        for member_path, member in _with_paths(members, collector.skipped):
            if member.is_file and is_attributes_file(member_path):
                collector.add_attributes(member_path, member.size, member.read)
            if not collector.wants(member_path):
                continue
            if member.is_file:
                collector.add(member_path, member.size, member.read)
            else:
                collector.skipped["link or special file"] += 1


def archive_entries(path: Path, name: str, collector: Collector) -> Iterator[Entry]:
    """Yields every file of the archive, for a `Tree`."""
    with _open_members(path, name) as members:
        for member_path, member in _with_paths(members, Counter()):
            if member.mode and not collector.excludes(member_path):
                yield as_id(member_path), member.size, member.read_file


@contextmanager
def _open_members(path: Path, name: str) -> Iterator[list[_Member]]:
    try:
        with path.open("rb") as file:
            is_zip = file.read(2) == b"PK"
        if is_zip:
            with zipfile.ZipFile(path) as zip_file:
                yield _list_within_limits(_zip_members(zip_file), name)
        else:
            with tarfile.open(path) as tar_file:
                yield _list_within_limits(_tar_members(tar_file), name)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError) as error:
        raise InputError(
            f"{name}: not a readable archive ({one_line(error)}); expected zip or tar"
        ) from error


def _zip_members(archive: zipfile.ZipFile) -> Iterator[_Member]:
    for info in archive.infolist():
        if not info.is_dir():
            permissions = info.external_attr >> 16
            mode = LINK if stat.S_ISLNK(permissions) else mode_of(permissions)
            yield _Member(info.filename, info.file_size, mode, partial(archive.read, info))


def _tar_members(archive: tarfile.TarFile) -> Iterator[_Member]:
    def read(info: tarfile.TarInfo) -> bytes:
        if info.issym():
            return os.fsencode(info.linkname)
        file = archive.extractfile(info)
        return file.read() if file else b""

    for info in archive:
        if not info.isdir():
            mode = mode_of(info.mode) if info.isfile() else LINK if info.issym() else None
            yield _Member(info.name, info.size, mode, partial(read, info))


def _list_within_limits(members: Iterator[_Member], name: str) -> list[_Member]:
    accepted = []
    total_bytes = 0
    for member in members:
        accepted.append(member)
        total_bytes += member.size
        if total_bytes > MAX_EXPANDED_BYTES or len(accepted) > MAX_MEMBERS:
            raise InputError(
                f"{name}: the archive expands past the limit of {MAX_EXPANDED_BYTES >> 30} GB"
                f" or {MAX_MEMBERS:,} files"
            )
    return accepted


def _with_paths(members: list[_Member], skipped: Counter[str]) -> Iterator[tuple[str, _Member]]:
    safe_members = []
    for member in members:
        path = PurePosixPath(member.name.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or not path.parts:
            skipped["path outside the archive"] += 1
        else:
            safe_members.append((path.parts, member))
    # An sdist wraps everything in one folder; a wheel does not.
    top_level_names = {parts[0] for parts, _ in safe_members}
    is_wrapped = len(top_level_names) == 1 and all(len(parts) > 1 for parts, _ in safe_members)
    for parts, member in safe_members:
        yield "/".join(parts[1:] if is_wrapped else parts), member
