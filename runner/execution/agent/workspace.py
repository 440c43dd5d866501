"""The files that an agent can read and edit. They are a corpus in memory, so no path can escape to disk."""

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

# The corpus's location, as outside tools see it.
ROOT = "/repo"
_FILE_PATH = re.compile(r"(?<![\w./@+-])[\w./@+-]+\.\w+")
_MAX_FILE_CHARACTERS = 32 << 20
_MAX_NAME_BYTES = 255
_MAX_PATH_BYTES = 1024


@dataclass
class Workspace:
    snapshot: Snapshot
    is_protected: Callable[[str], bool] = lambda path: True

    @property
    def corpus(self) -> Corpus:
        return self.snapshot.corpus

    def document(self, path: str) -> Document:
        """Returns the document at a path, or raises `ToolError` with a suggestion."""
        if name := self.find(path):
            return self.corpus[name]
        file_name = PurePosixPath(workspace_path(path)).name
        candidates = [document.id for document in self.corpus if document.id.rpartition("/")[2] == file_name]
        message = f"no such file: {path[:200]}"
        if suggestion := nearest(path, candidates[:50]):
            message += f"; did you mean {suggestion}?"
        raise ToolError(message)

    def text(self, name: str) -> str | None:
        """Returns the text of a document or of another file in the tree, or None if there is none."""
        if name in self.corpus:
            return self.corpus[name].text
        return None if name in self.snapshot.deleted else self._text_outside_corpus(name)

    def _text_outside_corpus(self, name: str) -> str | None:
        tree = self.snapshot.tree
        if tree is None or name in tree.corpus or name not in tree.files:
            return None
        return tree.files[name].text

    def find(self, path: str) -> str | None:
        """Returns the id of the document at a path, or None."""
        if path in self.corpus:
            return path
        return document_id(workspace_path(path), replace(self.snapshot, root=None))

    def mentioned_documents(self, text: str) -> list[Hit]:
        """Returns a hit for each document whose path appears in an outside program's text."""
        paths = _FILE_PATH.findall(text.replace("file://", " ").replace("\\n", " "))
        names = [self.find(path) for path in dict.fromkeys(paths)]
        return [Hit(name) for name in dict.fromkeys(names) if name]

    def edit(self, path: str, old: str, new: str) -> Observation:
        """The agent's `edit` tool. It replaces `old` with `new`, or creates the file if `old` is empty."""
        name = self.find(path) or workspace_path(path)
        if self.is_protected(name):
            raise ToolError(f"{name} cannot be edited: it is a test, or decides how tests are run")
        text = self.text(name)
        if old:
            text = self.document(name).text if text is None else text
            count = text.count(old)
            if count != 1:
                raise ToolError(f"old occurs {count} times in {name}, and must occur once")
            self.put({name: text.replace(old, new)})
        elif text:
            raise ToolError(f"{name} exists; give the text to replace as old")
        else:
            self._check_new_path(name)
            self.put({name: new})
        return Observation(f"edited {name}")

    def put(self, texts: dict[str, str | None]) -> None:
        """Writes each file, or removes it if its text is None."""
        if any(len(text or "") > _MAX_FILE_CHARACTERS for text in texts.values()):
            raise ToolError("the file would be too large")
        documents = [document for document in self.corpus if document.id not in texts]
        for name, text in texts.items():
            # A file outside the corpus is a document only while it differs from the tree's.
            if text is not None and text != self._text_outside_corpus(name):
                documents.append(Document(name, text, language_of(name)))
        tree = self.snapshot.tree
        deleted = self.snapshot.deleted - texts.keys()
        deleted |= {name for name, text in texts.items() if text is None and tree and name in tree.files}
        self.snapshot = replace(self.snapshot, corpus=Corpus(documents), deleted=frozenset(deleted))

    def _check_new_path(self, name: str) -> None:
        if not is_plain_path(name):
            raise ToolError(f"{name[:200]!r} is no path inside the workspace")
        # The workspace may be written to a file system that ignores case.
        folded = name.casefold()
        in_tree = self.snapshot.tree.files.keys() - self.snapshot.deleted if self.snapshot.tree else ()
        for path in (*(document.id for document in self.corpus), *sorted(in_tree)):
            if path == name:
                continue
            other = path.casefold()
            if f"{other}/".startswith(f"{folded}/") or folded.startswith(f"{other}/"):
                raise ToolError(f"{name} clashes with {other}")


def workspace_path(path: str) -> str:
    """Normalises a path, and makes it relative if it is under `ROOT`."""
    normalised = normalise(path)
    return "." if normalised == ROOT else normalised.removeprefix(f"{ROOT}/")


def is_plain_path(name: str) -> bool:
    """Whether this is a relative path that stays inside its folder, and that a file system accepts."""
    parts = name.split("/")
    if len(name.encode()) > _MAX_PATH_BYTES or any(len(part.encode()) > _MAX_NAME_BYTES for part in parts):
        return False
    if is_absolute(name) or "\0" in name:
        return False
    return not any(part in ("", ".", "..") for part in parts)
