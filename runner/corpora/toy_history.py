"""The toy corpus with a generated git history.

It demonstrates how memory is measured. Its scores are no evidence of how much memory helps.
"""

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

_COMMIT_COUNT = 600
_START_TIMESTAMP = 1_700_000_000
_SECONDS_PER_DAY = 86_400


@dataclass(frozen=True)
class ToyHistory:
    def load(self) -> Snapshot:
        if shutil.which("git") is None:
            raise InputError("corpus=toy_history needs git on the PATH; install git")
        stream = "".join(_fast_import_commits())
        path = download_path(f"toy-history-{value_digest(stream)}")
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
                git(Path(scratch), "init", "--quiet", "--bare", "--object-format=sha1", "repository")
                git(Path(scratch, "repository"), "fast-import", "--quiet", stdin=stream)
                if not path.exists():
                    Path(scratch, "repository").rename(path)
        return Git(str(path), "refs/heads/toy").load()


def _fast_import_commits() -> Iterator[str]:
    """Yields commits for git fast-import. Half of the subjects name a definition, and half only a topic."""
    vocabulary = read_yaml(Path(__file__).with_name("toy_history.yaml"), is_ours=True).value
    topics_by_path = vocabulary["topics"]
    texts = {document.id: document.text for document in Toy().load().corpus}
    yield _commit_command(0, "Start", texts)
    for number in range(1, _COMMIT_COUNT + 1):
        file_count = 2 if number % 7 == 0 else 1
        paths = [_seeded_choice(list(topics_by_path), number, index) for index in range(file_count)]
        function_names = re.findall(r"def ([a-z]\w+)", texts[paths[0]])
        topics = function_names if number % 2 == 1 and function_names else topics_by_path[paths[0]]
        verb = _seeded_choice(vocabulary["verbs"], number, "verb")
        topic = _seeded_choice(topics, number, "about")
        occasion = _seeded_choice(vocabulary["occasions"], number, "when")
        edited_files = {path: f"{texts[path]}# {number}\n" for path in paths}
        yield _commit_command(number, f"{verb} {topic} {occasion}", edited_files)


def _seeded_choice(choices: Sequence[str], *key: object) -> str:
    return choices[seeded_number(0, *key) % len(choices)]


def _commit_command(number: int, subject: str, files: dict[str, str]) -> str:
    timestamp = _START_TIMESTAMP + number * _SECONDS_PER_DAY
    header = f"commit refs/heads/toy\ncommitter toy <toy@example.invalid> {timestamp} +0000\n"
    changes = "".join(f"M 100644 inline {path}\n{_data_command(text)}" for path, text in files.items())
    return header + _data_command(subject) + changes


def _data_command(text: str) -> str:
    return f"data {len(text.encode())}\n{text}\n"
