"""What an agent can see and change: a corpus in memory. No path can lead out of it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from runner.contract import Corpus, Document, Hit
from runner.corpora.languages import language_of
from runner.corpora.paths import document_id, is_absolute, normalise
from runner.corpora.snapshot import Snapshot
from runner.errors import nearest
from runner.execution.agent.tools import Observation, ToolError

# Where outside tools are told that the corpus lies.
ROOT = "/repo"
_PATH = re.compile(r"(?<![\w./@+-])[\w./@+-]+\.\w+")
_MAX_FILE_CHARACTERS = 32 << 20
_MAX_NAME_BYTES, _MAX_PATH_BYTES = 255, 1024


@dataclass
class Workspace:
    snapshot: Snapshot
    is_protected: Callable[[str], bool] = lambda path: True

    @property
    def corpus(self) -> Corpus:
        return self.snapshot.corpus

    def document(self, path: str) -> Document:
        if name := self.find(path):
            return self.corpus[name]
        ending = PurePosixPath(inside(path)).name
        close = nearest(path, [d.id for d in self.corpus if d.id.rpartition("/")[2] == ending][:50])
        raise ToolError(f"no such file: {path[:200]}" + (f"; did you mean {close}?" if close else ""))

    def find(self, path: str) -> str | None:
        return path if path in self.corpus else document_id(inside(path), replace(self.snapshot, root=None))

    def mentioned(self, text: str) -> list[Hit]:
        """The documents that an outside program's text names."""
        paths = map(self.find, dict.fromkeys(_PATH.findall(text.replace("file://", " ").replace("\\n", " "))))
        return [Hit(path) for path in dict.fromkeys(paths) if path]

    def edit(self, path: str, old: str, new: str) -> Observation:
        name = self.find(path) or inside(path)
        if self.is_protected(name):
            raise ToolError(f"{name} cannot be edited: it is a test, or decides how tests are run")
        if old:
            text = self.document(name).text
            if (count := text.count(old)) != 1:
                raise ToolError(f"old occurs {count} times in {name}, and must occur once")
            self.put({name: text.replace(old, new)})
        elif name in self.corpus and self.corpus[name].text:
            raise ToolError(f"{name} exists; give the text to replace as old")
        else:
            self._check_new(name)
            self.put({name: new})
        return Observation(f"edited {name}")

    def put(self, texts: dict[str, str | None]) -> None:
        """None removes a file."""
        if any(len(text or "") > _MAX_FILE_CHARACTERS for text in texts.values()):
            raise ToolError("the file would be too large")
        kept = (document for document in self.corpus if document.id not in texts)
        written = (
            Document(name, text, language_of(name)) for name, text in texts.items() if text is not None
        )
        self.snapshot = replace(self.snapshot, corpus=Corpus([*kept, *written]))

    def _check_new(self, name: str) -> None:
        if not is_plain_path(name):
            raise ToolError(f"{name[:200]!r} is no path inside the workspace")
        # A disk may not tell two cases apart.
        folded = name.casefold()
        for other in (document.id.casefold() for document in self.corpus if document.id != name):
            if f"{other}/".startswith(f"{folded}/") or folded.startswith(f"{other}/"):
                raise ToolError(f"{name} clashes with {other}")


def inside(path: str) -> str:
    plain = normalise(path)
    return "." if plain == ROOT else plain.removeprefix(f"{ROOT}/")


def is_plain_path(name: str) -> bool:
    parts = name.split("/")
    fits = len(name.encode()) <= _MAX_PATH_BYTES and all(
        len(part.encode()) <= _MAX_NAME_BYTES for part in parts
    )
    return fits and not is_absolute(name) and "\0" not in name and not {"", ".", ".."} & set(parts)
