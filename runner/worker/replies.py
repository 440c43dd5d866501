"""Holds what a retriever returns to the contract."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from operator import index
from typing import get_args

from runner.contract import Exchange, Hit, Reply, Status

# More related symbols than any definition has; it only stops an endless generator.
MAX_RELATED = 20_000


def first_hits(k: int, found: object) -> Reply:
    if isinstance(found, Reply):
        return replace(found, hits=list(islice(found.hits, k)))
    if isinstance(found, str) or not isinstance(found, Iterable):
        raise TypeError(f"search() must return hits or a Reply, not {type(found).__name__}")
    return Reply(list(islice(found, k)))


def plain_reply(reply: Reply) -> Reply:
    if reply.status not in get_args(Status):
        raise ValueError(f"unknown status {reply.status!r}")
    return Reply(
        [_plain(hit) for hit in reply.hits],
        plain_text(reply.text),
        reply.status,
        plain_text(reply.reason),
        [Exchange(plain_text(e.request) or "", plain_text(e.reply) or "") for e in reply.exchanges],
        None if reply.own_tokens is None else index(reply.own_tokens),
    )


def _plain(hit: object) -> Hit:
    """Built-in types only, so that reading a reply never imports the arm's code."""
    if not isinstance(hit, Hit):
        raise TypeError(f"search() must return runner.contract.Hit objects, not {type(hit).__name__}")
    start = None if hit.start is None else index(hit.start)
    end = None if hit.end is None else index(hit.end)
    first = 1 if start is None else start
    if not 1 <= first <= (first if end is None else end) < 1 << 31:
        raise ValueError(f"{hit.document}: lines {start} to {end} are no span; lines count from 1")
    return Hit(plain_text(hit.document) or "", start, end, plain_text(hit.symbol), plain_text(hit.via))


def plain_text(value: object) -> str | None:
    if value is None or (type(value) is str and value.isascii()):
        return value
    return str(value).encode(errors="replace").decode()
