"""Plain names for a run's arms, settings and items, in place of their overrides."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from runner.aliases import current_name
from runner.launcher.options import SLOTS
from runner.report.arm_descriptions import describe_arm
from runner.report.charts import Series
from runner.targets import BRIDGES, ORACLE, OUTSIDE_AGENT

Kind = Literal["your own", "outside tool", "built-in", "control"]
# Where an arm's costs come from. They are `counted` if no model is involved.
_MADE_UP_CONVERSATIONS = ("generated", "development", "held_out")
Basis = Literal["billed", "estimated", "replayed", "simulated", "counted", "reported"]
# The overrides in a label, with the arm's name under the key `arm`.
Parts = dict[str, str]


@dataclass(frozen=True)
class TaskWords:
    title: str
    item: str
    # What the items are drawn from, which is what counts as the size of the sample.
    cluster: str


@dataclass(frozen=True, kw_only=True)
class Naming:
    # Tells the arm from the others in its setting, such as `bm25 with skills memory`.
    title: str
    # Its row in the grid of verdicts, which it shares with the same arm in other settings.
    series: Series
    kind: Kind
    # What a built-in arm does, in a few words.
    description: str
    basis: Basis
    # Such as `name lookups in django`.
    setting: str
    item: str
    cluster: str
    # How many items make one conversation, where a conversation has several. Money is shown for the whole.
    items_in_conversation: float | None

    @property
    def paid_for(self) -> str:
        return self.cluster if self.items_in_conversation else self.item


_TASK_WORDS = {
    "symbol": TaskWords("name lookups", "lookup", "name"),
    "fuzzy": TaskWords("inexact name lookups", "lookup", "name"),
    "issues": TaskWords("issues", "issue", "issue"),
    "commits": TaskWords("commit messages", "commit", "commit"),
    "calls": TaskWords("call lookups", "lookup", "symbol"),
    "freshness": TaskWords("lookups after edits", "edit", "edit"),
    "labelled": TaskWords("labelled questions", "question", "question"),
    "routing": TaskWords("tool routing", "query", "query"),
    "explore": TaskWords("an agent's questions", "question", "question"),
    "swe": TaskWords("bug fixes", "task", "task"),
    "scenario": TaskWords("scenarios", "scenario", "scenario"),
    "tool_use": TaskWords("tool use", "conversation", "query"),
    "conversation": TaskWords("conversations", "item", "conversation"),
    "lookups": TaskWords("logged lookups", "lookup", "conversation"),
    "replay": TaskWords("logged conversations", "turn", "conversation"),
}
_CONTROLS = (
    ORACLE,
    "runner.adapters.retrievers.blind.Blind",
    "runner.adapters.memory.shuffled.Shuffled",
    "runner.adapters.cheats.",
    "runner.adapters.compress.controls.",
)
_OUTSIDE = (
    f"{BRIDGES}.",
    OUTSIDE_AGENT,
    "runner.adapters.retrievers.contextweaver_router.",
    "runner.adapters.compress.outside.",
    "runner.adapters.compress.command.",
)
_ASSIGNMENT = re.compile(r" (?=[\w.]+=)")


def name_arms(cells: Sequence[Mapping[str, Any]], arms: Sequence[Mapping[str, Any]]) -> dict[int, Naming]:
    """Takes the rows of `cells` and of `arms`, and returns each point's names."""
    cell_by_point = {cell["point"]: cell for cell in reversed(cells)}
    rows = [{**arm, "cell": cell_by_point[arm["point"]]} for arm in arms]
    settings = _setting_titles(cells)
    without_corpus = {cell["setting"] for cell in cells if cell["corpus_documents"] == 0}
    parts = [_arm_parts(row["cell"], row["setting"] not in without_corpus) for row in rows]
    titles = _arm_titles(parts, [row["setting"] for row in rows])
    series = _series(parts, titles, [row["setting"] for row in rows])
    namings = {}
    for row, title, arm_series in zip(rows, titles, series, strict=True):
        cell = row["cell"]
        words = _TASK_WORDS.get(cell["task"], TaskWords(cell["task"], "item", "item"))
        has_parts = words.cluster == "conversation" and words.item != "lookup" and bool(row["clusters"])
        namings[row["point"]] = Naming(
            title=title,
            series=arm_series,
            description=describe_arm(cell, has_corpus=row["setting"] not in without_corpus),
            kind=_kind(cell["config"] or {}),
            basis=_basis(row, cell),
            setting=settings[row["setting"]],
            item=words.item,
            cluster=words.cluster,
            items_in_conversation=row["items"] / row["clusters"] if has_parts else None,
        )
    return namings


def name_real_runs(cells: Sequence[Mapping[str, Any]]) -> dict[int, Naming]:
    """The arms of `compare` keep the names that the user gave them."""
    numbers = {name: number for number, name in enumerate(dict.fromkeys(cell["arm"] for cell in cells))}
    return {
        cell["point"]: Naming(
            title=cell["arm"],
            series=Series(cell["arm"], numbers[cell["arm"]]),
            kind="your own",
            description="",
            basis=(cell["config"] or {}).get("basis", "reported"),
            setting=cell["setting"] or "real runs",
            item="task",
            cluster="task",
            items_in_conversation=None,
        )
        for cell in cells
    }


def _parse(assignments: str) -> Parts:
    pairs = (text.partition("=") for text in _ASSIGNMENT.split(assignments) if text)
    return {key: value for key, _, value in pairs}


def _arm_parts(cell: Mapping[str, Any], has_corpus: bool) -> Parts:
    parts = _parse(f"arm={cell['arm_label']}")
    if parts["arm"] == "recorded":
        parts["arm"] = "recorded search"
    if "arm" not in cell["overrides"]:
        # The default arm is a retriever, which the user did not choose and may have replaced.
        if not has_corpus:
            parts.pop("history", None)
            parts.pop("compress", None)
            slots = [f"{cell['history']} history"] if cell["history"] != "full" else []
            slots += [cell["compress"]] if cell["compress"] != "none" else []
            parts["arm"] = " with ".join(slots) or "full history"
        elif "retriever" in cell["overrides"]:
            parts["arm"] = parts.pop("retriever", cell["retriever"])
    return parts


def _arm_titles(all_parts: Sequence[Parts], settings: Sequence[str]) -> list[str]:
    """Leaves out a detailed setting, such as a number of decoys, unless it tells two arms apart."""
    groups = defaultdict(list)
    for parts, setting in zip(all_parts, settings, strict=True):
        groups[setting, _describe_arm(parts, ())].append(parts)
    return [
        _describe_arm(parts, _differing_keys(groups[setting, _describe_arm(parts, ())]))
        for parts, setting in zip(all_parts, settings, strict=True)
    ]


def _differing_keys(group: Sequence[Parts]) -> list[str]:
    keys = dict.fromkeys(key for parts in group for key in parts)
    return [key for key in keys if len({parts.get(key) for parts in group}) > 1]


def _describe_arm(parts: Parts, detail_keys: Iterable[str]) -> str:
    text = parts["arm"]
    slots = [
        f"{'no' if parts[slot] == 'none' else parts[slot]} {'compressor' if slot == 'compress' else slot}"
        for slot in SLOTS
        if slot in parts and slot != "render"
    ]
    if slots:
        text += f" with {' and '.join(slots)}"
    if "render" in parts:
        text += f" as {parts['render']}"
    return _with_details(text, parts, detail_keys)


def _with_details(text: str, parts: Parts, keys: Iterable[str]) -> str:
    keys = [key for key in keys if key in parts]
    last_words = Counter(key.rpartition(".")[2] for key in keys)
    details = []
    for key in keys:
        last_word = key.rpartition(".")[2]
        name = re.sub("[._]", " ", last_word if last_words[last_word] == 1 else key)
        if parts[key] != "null":
            details.append(f"{name} {parts[key]}")
        else:
            details.append(f"no {name}" if key in ("budget", "limit") else f"default {name}")
    return f"{text} ({', '.join(details)})" if details else text


def _series(all_parts: Sequence[Parts], titles: Sequence[str], settings: Sequence[str]) -> list[Series]:
    """An arm that no setting has twice is one series, even if a task gives it another renderer."""
    counts = Counter((parts["arm"], setting) for parts, setting in zip(all_parts, settings, strict=True))
    repeated = {arm for (arm, _), count in counts.items() if count > 1}
    titles_by_arm = defaultdict(set)
    for parts, title in zip(all_parts, titles, strict=True):
        titles_by_arm[parts["arm"]].add(title)
    names = [
        title if parts["arm"] in repeated or len(titles_by_arm[parts["arm"]]) == 1 else parts["arm"]
        for parts, title in zip(all_parts, titles, strict=True)
    ]
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    return [Series(name, numbers[name]) for name in names]


def _setting_titles(cells: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    subjects: dict[str, str] = {}
    # A cell that did not run cannot say whether its task has a corpus.
    for cell in sorted(cells, key=lambda cell: cell["corpus_documents"] is None):
        task = _TASK_WORDS[cell["task"]].title if cell["task"] in _TASK_WORDS else cell["task"]
        subject = task if cell["corpus_documents"] == 0 else f"{task} in {_corpus_name(cell)}"
        subjects.setdefault(cell["setting"], subject)
    titles = {}
    for setting, subject in subjects.items():
        alike = [_parse(other) for other in subjects if subjects[other] == subject]
        titles[setting] = _with_details(subject, _parse(setting), _differing_keys(alike))
    return titles


def _corpus_name(cell: Mapping[str, Any]) -> str:
    if cell["corpus"] == "logged":
        return "their own folders"
    if cell["corpus"] not in ("local", "git"):
        return str(cell["corpus"])
    location = cell["overrides"].get("corpus.path") or cell["overrides"].get("corpus.url") or ""
    folder = location.rstrip("/").rpartition("/")[2].removesuffix(".git")
    return str(folder if folder.strip(".") else "the repository")


def _kind(config: Mapping[str, Any]) -> Kind:
    targets = [current_name((config.get(slot) or {}).get("_target_") or "runner.") for slot in SLOTS]
    if any(target.startswith(_CONTROLS) for target in targets):
        return "control"
    if any(not target.startswith("runner.") for target in targets):
        return "your own"
    return "outside tool" if any(target.startswith(_OUTSIDE) for target in targets) else "built-in"


def _basis(arm: Mapping[str, Any], cell: Mapping[str, Any]) -> Basis:
    if cell["task"] == "lookups":
        return "replayed"
    if not arm["provider"]:
        return "counted"
    if cell["task"] in ("replay", "conversation"):
        path = cell["overrides"].get("task.path")
        is_logged = path not in _MADE_UP_CONVERSATIONS and (cell["task"] == "replay" or path is not None)
        return "replayed" if is_logged else "simulated"
    if arm["simulated"]:
        return "simulated"
    return "estimated" if arm["billed_tokens"] is None else "billed"
