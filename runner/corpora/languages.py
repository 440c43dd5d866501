"""Which files are source code, by their endings."""

import posixpath

_ENDINGS = {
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
_LANGUAGES = {ending: language for language, endings in _ENDINGS.items() for ending in endings.split()}


def language_of(path: str) -> str:
    """The language's name, or `text` for anything that is not source code."""
    return _LANGUAGES.get(posixpath.splitext(path)[1].lower(), "text")
