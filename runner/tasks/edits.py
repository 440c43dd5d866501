"""Makes seeded edits to an in-memory copy of a Python corpus."""

import ast
import posixpath
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import TypeVar

from runner.contract import Corpus, Document, Hit
from runner.io.digests import seeded_number

T = TypeVar("T")

_CONSONANTS = "bdfgklmnprstvz"
_VOWELS = "aeiou"
_NEW_FUNCTION = """\
def {name}(values, limit={limit}):
    kept = [value for value in values if value < limit]
    return sorted(kept)
"""


class CorpusEditor:
    """`add`, `rename`, `move` and `delete` each return the function's location before and after the edit."""

    def __init__(self, corpus: Corpus, files: Sequence[str], seed: int) -> None:
        self.documents = {document.id: document for document in corpus}
        # The Python files that parse. Functions can be added or moved to these.
        self._files = list(files)
        # Maps each editable function to the file that defines it.
        self._function_paths: dict[str, str] = {}
        self._seed = seed
        self._draws = count()

    def make_editable(self, name: str, path: str) -> None:
        """Lets edits pick an existing function, and gives it a name that shares no word with the corpus."""
        self._function_paths[name] = path
        self._rename_everywhere(name)

    def add(self) -> tuple[Hit | None, Hit | None]:
        name = self._new_name()
        path = self._pick(self._files)
        use_new_file = self._pick((True, False))
        if use_new_file:
            path = self._create_file(posixpath.dirname(path))
        self._append_function(name, path, _NEW_FUNCTION.format(name=name, limit=self._pick(range(100))))
        return None, self._locate(name)

    def rename(self) -> tuple[Hit | None, Hit | None]:
        name = self._pick(list(self._function_paths))
        old = self._locate(name)
        new_name = self._rename_everywhere(name)
        return old, self._locate(new_name)

    def move(self) -> tuple[Hit | None, Hit | None]:
        name = self._pick(list(self._function_paths))
        old = self._locate(name)
        other_files = [path for path in self._files if path != old.document]
        destination = self._pick(other_files) if other_files else self._create_file("")
        code = self._remove_function(name)
        self._append_function(name, destination, code)
        return old, self._locate(name)

    def delete(self) -> tuple[Hit | None, Hit | None]:
        name = self._pick(list(self._function_paths))
        old = self._locate(name)
        self._remove_function(name)
        return old, None

    def _pick(self, choices: Sequence[T]) -> T:
        return choices[seeded_number(self._seed, "edit", next(self._draws)) % len(choices)]

    def _new_name(self) -> str:
        return f"{self._new_word()}_{self._new_word()}"

    def _new_word(self) -> str:
        return "".join(self._pick(_CONSONANTS) + self._pick(_VOWELS) for _ in range(4))

    def _create_file(self, folder: str) -> str:
        path = posixpath.join(folder, f"{self._new_name()}.py")
        self.documents[path] = Document(path, "", "python")
        self._files.append(path)
        return path

    def _rename_everywhere(self, name: str) -> str:
        """Renames the function in every file that mentions it, like a refactoring tool. Returns the name."""
        new_name = self._new_name()
        pattern = re.compile(rf"\b{re.escape(name)}\b")
        for document in list(self.documents.values()):
            if document.language == "python" and name in document.text:
                self._set_text(document.id, pattern.sub(new_name, document.text))
        self._function_paths[new_name] = self._function_paths.pop(name)
        return new_name

    def _append_function(self, name: str, path: str, code: str) -> None:
        text = self.documents[path].text
        if text:
            text = text.removesuffix("\n") + "\n\n\n"
        self._set_text(path, text + code)
        self._function_paths[name] = path

    def _remove_function(self, name: str) -> str:
        """Removes the function and returns its code. A file that is left empty is removed too."""
        node = self._function_node(name)
        path = self._function_paths.pop(name)
        lines = self.documents[path].lines
        start = min(part.lineno for part in (node, *node.decorator_list)) - 1
        end = node.end_lineno or 0
        self._set_text(path, "".join(f"{line}\n" for line in lines[:start] + lines[end:]))
        if not self.documents[path].text.strip() and len(self._files) > 1:
            del self.documents[path]
            self._files.remove(path)
        return "".join(f"{line}\n" for line in lines[start:end])

    def _set_text(self, path: str, text: str) -> None:
        self.documents[path] = replace(self.documents[path], text=text)

    def _function_node(self, name: str) -> ast.FunctionDef | ast.AsyncFunctionDef:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(self.documents[self._function_paths[name]].text).body
        functions = (node for node in body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
        return next(function for function in functions if function.name == name)

    def _locate(self, name: str) -> Hit:
        node = self._function_node(name)
        return Hit(self._function_paths[name], node.lineno, node.end_lineno, name)
