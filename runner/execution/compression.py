"""Passes tool results through an arm's compressor, and counts what it removes."""

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from runner.contract import ToolCall, ToolOutput
from runner.errors import CallFailed, InputError, unknown
from runner.models.metering.prompts import TokenCounter
from runner.trajectories.kinds.classifier import KINDS, ClassifiedCall, built_in_classifier

COMPRESSOR_FAILED = "the compressor failed, so the original was sent"
UNKNOWN_CALL = ToolCall("", "", "{}")


@dataclass(frozen=True)
class Compressed:
    text: str
    elapsed_ms: float = 0.0
    # Why the compressor failed, in which case `text` is the original.
    failure: str | None = None


def read_kinds(config: Mapping[str, Any]) -> list[str]:
    """Returns the kinds of result that `compress.kinds` limits a compressor to."""
    kinds = config.get("kinds")
    if kinds is None:
        return list(KINDS)
    kinds = kinds if isinstance(kinds, list) else [kinds]
    for kind in kinds:
        if kind not in KINDS:
            raise InputError(f"compress.kinds: {unknown('kind', str(kind), KINDS)}")
    return kinds


def classify_call(call: ToolCall) -> ClassifiedCall:
    return _classify(call.name, call.arguments)


@lru_cache(1 << 12)
def _classify(name: str, arguments: str) -> ClassifiedCall:
    return built_in_classifier().classify(ToolCall("", name, arguments))


class SharedClassifier:
    """Any cell's thread may use it."""

    def classify(self, call: ToolCall) -> ClassifiedCall:
        return classify_call(call)


class ResultCompressor:
    def __init__(
        self,
        config: Mapping[str, Any],
        compress: Callable[[ToolOutput], tuple[str, float]],
        count: TokenCounter,
        known: dict[bytes, Compressed] | None = None,
    ) -> None:
        """`compress` returns the text and its milliseconds, or raises CallFailed."""
        self._kinds = read_kinds(config)
        self._compress = compress
        self._count = count
        self._known = {} if known is None else known

    def apply(self, call: ToolCall, text: str, scores: Counter[str]) -> Compressed:
        """Returns what the agent sees, and adds the result's figures to an item's scores."""
        classified = classify_call(call)
        result = Compressed(text)
        is_given = bool(text) and classified.kind in self._kinds
        if is_given:
            # A call's id differs in every request, so the compressor is not shown it.
            call = ToolCall("", call.name, call.arguments)
            result = self._compress_once(ToolOutput(call, text, classified.kind, classified.command))
        scores["compress_calls"] += is_given
        tokens = self._count(text)
        scores["result_tokens"] += tokens
        scores["compressed_tokens"] += tokens if result.text == text else self._count(result.text)
        scores["compress_failures"] += result.failure is not None
        scores["compress_ms"] += result.elapsed_ms  # type: ignore[assignment]
        return result

    def _compress_once(self, output: ToolOutput) -> Compressed:
        content = repr((output.call.name, output.call.arguments, output.text))
        key = hashlib.sha256(content.encode()).digest()
        if key not in self._known:
            try:
                self._known[key] = Compressed(*self._compress(output))
            except CallFailed as failure:
                self._known[key] = Compressed(output.text, failure.elapsed_ms, str(failure))
        return self._known[key]
