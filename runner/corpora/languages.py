"""Detects a file's programming language from its extension."""

import posixpath

_EXTENSIONS = {
    "python": ".py .pyi .pyw",
    "javascript": ".js .jsx .mjs .cjs",
    "typescript": ".ts .tsx .mts .cts",
    "go": ".go",
    "rust": ".rs",
    "java": ".java",
    "c": ".c .h",
    "cpp": ".cc .cpp .cxx .hh .hpp .hxx",
    "csharp": ".cs",
    "kotlin": ".kt .kts",
    "scala": ".scala",
    "swift": ".swift",
    "objective-c": ".m .mm",
    "ruby": ".rb",
    "php": ".php",
    "perl": ".pl .pm",
    "lua": ".lua",
    "r": ".r",
    "julia": ".jl",
    "dart": ".dart",
    "elixir": ".ex .exs",
    "erlang": ".erl .hrl",
    "haskell": ".hs",
    "ocaml": ".ml .mli",
    "clojure": ".clj .cljs .cljc",
    "zig": ".zig",
    "cython": ".pyx .pxd",
    "vue": ".vue",
    "svelte": ".svelte",
    "shell": ".sh .bash .zsh",
    "sql": ".sql",
}
_LANGUAGE_BY_EXTENSION = {
    extension: language for language, extensions in _EXTENSIONS.items() for extension in extensions.split()
}


def language_of(path: str) -> str:
    """Returns the language's name, or `text` for anything that is not source code."""
    return _LANGUAGE_BY_EXTENSION.get(posixpath.splitext(path)[1].lower(), "text")
