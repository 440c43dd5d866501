"""A scratch copy of a Python corpus in memory, and seeded edits to it."""

import ast
import posixpath
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from typing import TypeVar

from runner.contract import Corpus, Document, Hit
from runner.io.digests import seeded_number

T = TypeVar("T")

_CONSONANTS, _VOWELS = "bdfgklmnprstvz", "aeiou"
_NEW_FUNCTION = """\
def {name}(values, limit={limit}):
    kept = [value for value in values if value < limit]
    return sorted(kept)
"""


class CorpusEditor:
    """Each edit returns the function's place before and after it."""

    def __init__(self, corpus: Corpus, files: Sequence[str], seed: int) -> None:
        self.documents = {document.id: document for document in corpus}
        # The Python files that parse, which a function may be added or moved to.
        self._files = list(files)
        # Where each function that may be edited lives.
        self.homes: dict[str, str] = {}
        self._seed, self._draws = seed, count()

    def pick(self, choices: Sequence[T]) -> T:
        return choices[seeded_number(self._seed, "edit", next(self._draws)) % len(choices)]

    def adopt(self, name: str, document: str) -> None:
        """Give one of the corpus's functions a name that shares no word with anything else."""
        self.homes[name] = document
        self._rename(name)

    def add(self) -> tuple[Hit | None, Hit | None]:
        name, home = self._new_name(), self.pick(self._files)
        if self.pick((True, False)):
            home = posixpath.join(posixpath.dirname(home), f"{self._new_name()}.py")
            self.documents[home] = Document(home, "", "python")
            self._files.append(home)
        self._append(name, home, _NEW_FUNCTION.format(name=name, limit=self.pick(range(100))))
        return None, self._place(name)

    def rename(self) -> tuple[Hit | None, Hit | None]:
        name = self.pick(list(self.homes))
        return self._place(name), self._place(self._rename(name))

    def move(self) -> tuple[Hit | None, Hit | None]:
        name = self.pick(list(self.homes))
        old = self._place(name)
        others = [file for file in self._files if file != old.document]
        home = self.pick(others) if others else f"{self._new_name()}.py"
        if not others:
            self.documents[home] = Document(home, "", "python")
            self._files.append(home)
        self._append(name, home, self._cut(name))
        return old, self._place(name)

    def delete(self) -> tuple[Hit | None, Hit | None]:
        name = self.pick(list(self.homes))
        old = self._place(name)
        self._cut(name)
        return old, None

    def _new_name(self) -> str:
        words = ("".join(self.pick(_CONSONANTS) + self.pick(_VOWELS) for _ in range(4)) for _ in range(2))
        return "_".join(words)

    def _rename(self, name: str) -> str:
        """In every file that mentions it, as a refactoring tool would."""
        new, pattern = self._new_name(), re.compile(rf"\b{re.escape(name)}\b")
        for document in [d for d in self.documents.values() if d.language == "python" and name in d.text]:
            self._edit(document.id, lambda text: pattern.sub(new, text))
        self.homes[new] = self.homes.pop(name)
        return new

    def _append(self, name: str, home: str, code: str) -> None:
        self._edit(home, lambda text: (text.removesuffix("\n") + "\n\n\n" if text else "") + code)
        self.homes[name] = home

    def _cut(self, name: str) -> str:
        """A file that is left with nothing goes too."""
        node, home = self._function(name), self.homes.pop(name)
        lines = self.documents[home].lines
        first, end = min(part.lineno for part in (node, *node.decorator_list)) - 1, node.end_lineno or 0
        self._edit(home, lambda _: "".join(f"{line}\n" for line in lines[:first] + lines[end:]))
        if not self.documents[home].text.strip() and len(self._files) > 1:
            del self.documents[home]
            self._files.remove(home)
        return "".join(f"{line}\n" for line in lines[first:end])

    def _edit(self, name: str, change: Callable[[str], str]) -> None:
        self.documents[name] = replace(self.documents[name], text=change(self.documents[name].text))

    def _function(self, name: str) -> ast.FunctionDef | ast.AsyncFunctionDef:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(self.documents[self.homes[name]].text).body
        return next(
            n for n in body if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef) and n.name == name
        )

    def _place(self, name: str) -> Hit:
        node = self._function(name)
        return Hit(self.homes[name], node.lineno, node.end_lineno, name)
