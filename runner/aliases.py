"""Dotted names that earlier releases used, and where each is now. Standard library only.

Stored manifests and users' option files hold these names, so no entry is ever removed.
"""

import pkgutil
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

ALIASES = {
    "runner.adapters.history.recall.Recall": "runner.adapters.history.recall.RecallPolicy",
    "runner.agent.offer.Offer": "runner.execution.agent.toolset.Toolset",
    "runner.catalogs.public.Contextweaver": "runner.corpora.catalogs.public.ContextweaverCatalog",
    "runner.catalogs.public.LiveMcpBench": "runner.corpora.catalogs.public.LiveMcpBench",
    "runner.catalogs.tool_lists.Tools": "runner.corpora.catalogs.tool_lists.Tools",
    "runner.catalogs.toy.ToyTools": "runner.corpora.catalogs.toy.ToyTools",
    "runner.loops.oracle.Oracle": "runner.execution.oracle.Oracle",
    "runner.metering.huggingface.HuggingFace": "runner.models.tokenizers.huggingface.HuggingFace",
    "runner.metering.tiktoken_counter.Tiktoken": "runner.models.tokenizers.tiktoken_counter.Tiktoken",
    "runner.metering.tokenizer.Chars4": "runner.models.tokenizers.tokenizer.Chars4",
    "runner.tap.agent.OutsideAgent": "runner.execution.outside.agent.OutsideAgent",
    "runner.tasks.fuzzy.Fuzzy": "runner.tasks.fuzzy_symbol.FuzzySymbol",
    # What a user's own task had to import.
    "runner.tasks.items.Edit": "runner.evaluation.items.Edit",
    "runner.tasks.items.Gold": "runner.evaluation.items.Gold",
    "runner.tasks.items.Item": "runner.evaluation.items.Item",
    "runner.tasks.items.Questions": "runner.evaluation.items.Dataset",
    "runner.tasks.items.Related": "runner.evaluation.items.Related",
    "runner.tasks.items.Task": "runner.tasks.task.Task",
}


def current_name(dotted_name: str) -> str:
    return ALIASES.get(dotted_name, dotted_name)


class AliasImporter:
    """Makes the old modules importable. It is asked last, so only about modules that no longer exist."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.startswith("runner.") and any(old.rpartition(".")[0] == name for old in ALIASES):
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        if name.startswith("runner.") and any(old.rsplit(".", 2)[0] == name for old in ALIASES):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for old, new in ALIASES.items():
            module_name, _, attribute = old.rpartition(".")
            if module_name == module.__name__:
                setattr(module, attribute, pkgutil.resolve_name(new))
