"""A model, with what the runner assumes where its class does not say."""

from collections.abc import Sequence
from typing import Any

from runner.contract import Embedding, Model
from runner.errors import whole_number
from runner.models.completions import check_usage
from runner.models.recorded import ScriptedModel


class ModelHandle:
    def __init__(self, model: Any, option: str) -> None:
        self.model = model
        self.name = str(getattr(model, "name", None) or option)
        self.embedding_name = str(getattr(model, "embedding", None) or self.name)
        self.provider = str(getattr(model, "provider", "own"))
        self.is_paid = bool(getattr(model, "is_paid", False))
        self.is_simulated = bool(getattr(model, "is_simulated", False))
        self.max_output = whole_number("model.max_output", getattr(model, "max_output", 4096), 1)
        self.concurrency = whole_number("model.concurrency", getattr(model, "concurrency", 1), 1)
        # Whatever decides its replies and is not in its config.
        self.digest = str(getattr(model, "digest", ""))

    def model_for(self, item: str | None, replies: int) -> Model:
        """Only a recording is told which item it is, and how many replies that has had."""
        model: Model = self.model.at(item, replies) if isinstance(self.model, ScriptedModel) else self.model
        return model

    def embed(self, texts: Sequence[str]) -> Embedding:
        if not hasattr(self.model, "embed"):
            raise TypeError(f"{self.name} has no embeddings; model=openai does")
        done: Embedding = self.model.embed(texts)
        check_usage(done.usage)
        if len(done.vectors) != len(texts):
            raise ValueError(f"{len(done.vectors)} vectors came back for {len(texts)} texts")
        return done

    def describe(self) -> dict[str, Any]:
        return {"provider": self.provider, "model_name": self.name, "simulated": self.is_simulated}
