"""Wraps contextweaver's Router, with its default settings. Ties keep its own order."""

import json
from pathlib import Path
from typing import Any

from runner.contract import Corpus, Hit, Unavailable

from ..tool_fields import tool_fields


class Contextweaver:
    def __init__(self, backend: str = "tfidf", beam_width: int = 2, top_k: int = 10) -> None:
        self._settings: dict[str, Any] = {"scorer_backend": backend, "beam_width": beam_width, "top_k": top_k}

    def index(self, corpus: Corpus, folder: Path) -> None:
        try:
            from contextweaver.routing.router import Router
            from contextweaver.routing.tree import TreeBuilder
            from contextweaver.types import SelectableItem
        except ImportError as error:
            raise Unavailable("contextweaver is not installed: pip install contextweaver") from error
        items = []
        for document in corpus:
            fields = tool_fields(document)
            schema = json.loads(document.schema)["inputSchema"] if document.schema else {}
            item = SelectableItem(
                document.id,
                "tool",
                fields.name,
                fields.description,
                fields.tags.split(),
                fields.namespace,
                schema,
            )
            items.append(item)
        self._router = Router(TreeBuilder().build(items), items, **self._settings)

    def search(self, query: str, k: int) -> list[Hit]:
        return [Hit(name, via="contextweaver") for name in self._router.route(query).candidate_ids[:k]]
