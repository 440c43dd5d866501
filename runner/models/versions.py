"""The version in a model's name. Providers bring in a new rule for a version and all later ones."""

import re

# As in gpt-5.6-sol, claude-opus-4-8 and claude-3-5-haiku. A date that follows is no minor version.
_VERSION = {
    "claude": re.compile(r"claude-(?:[a-z]+-)?(\d)(?:[-.](\d{1,2}))?(?!\d)"),
    "gpt": re.compile(r"gpt-(\d)(?:\.(\d{1,2}))?(?!\d)"),
}


def model_version(family: str, name: str | None) -> tuple[int, int]:
    """Returns (0, 0) for a name that is not of this family."""
    match = _VERSION[family].search((name or "").lower())
    return (int(match[1]), int(match[2] or 0)) if match else (0, 0)
