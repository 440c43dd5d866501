"""Wraps a model, supplying defaults for the optional attributes that its class does not define."""

from collections.abc import Sequence
from typing import Any

from runner.contract import Embedding, Model
from runner.errors import whole_number
from runner.models.completions import validate_usage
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
        # More fields for each request, which may ask for a dearer tier.
        options = getattr(model, "options", None)
        self.options = options if isinstance(options, dict) else {}
        # Identifies anything outside the model's config that affects its replies.
        self.digest = str(getattr(model, "digest", ""))

    def model_for(self, item: str | None, reply_count: int) -> Model:
        """The model to call next. Only a scripted model is given the item and its replies so far."""
        if isinstance(self.model, ScriptedModel):
            return self.model.playback(item, reply_count)
        model: Model = self.model
        return model

    def embed(self, texts: Sequence[str]) -> Embedding:
        if not hasattr(self.model, "embed"):
            raise TypeError(f"{self.name} does not support embeddings; use one that does, like model=openai")
        embedding: Embedding = self.model.embed(texts)
        validate_usage(embedding.usage)
        if len(embedding.vectors) != len(texts):
            raise ValueError(f"embed() returned {len(embedding.vectors)} vectors for {len(texts)} texts")
        return embedding

    def describe(self) -> dict[str, Any]:
        return {"provider": self.provider, "model_name": self.name, "simulated": self.is_simulated}
