"""The toy corpus with a generated git history. It shows how memory is measured, not what memory is worth."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.corpora.git import Git
from runner.corpora.repository import git
from runner.corpora.snapshot import Snapshot
from runner.corpora.toy import Toy
from runner.errors import InputError
from runner.io.digests import seeded_number, value_digest
from runner.io.downloads.cache import download_path
from runner.io.yaml_file import read_yaml

_COMMITS, _START, _DAY = 600, 1_700_000_000, 86_400


@dataclass(frozen=True)
class ToyHistory:
    def load(self) -> Snapshot:
        if shutil.which("git") is None:
            raise InputError("corpus=toy_history needs git on the PATH")
        stream = "".join(_stream())
        path = download_path(f"toy-history-{value_digest(stream)}")
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
                git(Path(scratch), "init", "--quiet", "--bare", "--object-format=sha1", "made")
                git(Path(scratch, "made"), "fast-import", "--quiet", given=stream)
                if not path.exists():
                    Path(scratch, "made").rename(path)
        return Git(str(path), "refs/heads/toy").load()


def _stream() -> Iterator[str]:
    """In the format of git fast-import. Half of the subjects name a definition, and half only a topic."""
    words = read_yaml(Path(__file__).with_name("toy_history.yaml"), is_ours=True).value
    texts = {document.id: document.text for document in Toy().load().corpus}
    yield _commit(0, "Start", texts)
    for number in range(1, _COMMITS + 1):
        paths = [_pick([*words["topics"]], number, n) for n in range(1 + (number % 7 == 0))]
        names = re.findall(r"def ([a-z]\w+)", texts[paths[0]])
        about = _pick(names if number % 2 and names else words["topics"][paths[0]], number, "about")
        subject = (
            f"{_pick(words['verbs'], number, 'verb')} {about} {_pick(words['occasions'], number, 'when')}"
        )
        yield _commit(number, subject, {path: f"{texts[path]}# {number}\n" for path in paths})


def _pick(choices: Sequence[str], *key: object) -> str:
    return choices[seeded_number(0, *key) % len(choices)]


def _commit(number: int, subject: str, files: dict[str, str]) -> str:
    head = f"commit refs/heads/toy\ncommitter toy <toy@example.invalid> {_START + number * _DAY} +0000\n"
    return head + _data(subject) + "".join(f"M 100644 inline {p}\n{_data(text)}" for p, text in files.items())


def _data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}\n"
