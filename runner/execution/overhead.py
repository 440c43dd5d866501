"""Counts an outside tool's fixed costs, which do not depend on the queries."""

from runner.contract import Overhead
from runner.models.tokenizers.tokenizer import Tokenizer


def overhead_costs(overhead: Overhead | None, tokenizer: Tokenizer) -> dict[str, int | None]:
    if overhead is None:
        return {}
    count = tokenizer.count
    return {
        "schema_tokens": count(overhead.schemas),
        "instruction_tokens": count(overhead.instructions),
        "opening_tokens": sum(count(call.request) + count(call.reply) for call in overhead.opening),
        "files_written": len(overhead.footprint),
        "disk_bytes": sum(overhead.footprint.values()),
        "own_nodes": overhead.nodes,
    }
