"""The top-level settings, checked."""

import math
from dataclasses import dataclass
from typing import Any

from runner.errors import InputError, unknown, whole_number

# Settings that say how a run goes, not what it measures. They are in no key and no label.
OPERATIONAL = (
    "force",
    "jobs",
    "trials",
    "launcher",
    "launcher.address",
    "launcher.workers",
    "launcher.wait",
    "timeout.cell",
    "run_code",
    "cap",
    "cap.usd",
    "cap.tokens",
    "model.concurrency",
    "model.retries",
    "model.timeout",
    "model.key_env",
)


@dataclass(frozen=True)
class Cluster:
    address: str | None
    workers: int | None
    wait: float


@dataclass(frozen=True)
class Settings:
    k: int
    budget: int | None
    limit: int | None
    seed: int
    trials: int
    jobs: int
    force: bool
    query_timeout: float | None
    cell_timeout: float | None
    warm: bool
    warm_up: int
    prompt_cache: str = "conversation"
    cap_usd: float | None = None
    cap_tokens: int | None = None
    run_code: bool = False
    cluster: Cluster | None = None


def read_settings(config: dict[str, Any]) -> Settings:
    cache = config["cache"]
    if cache.get("index") not in ("cold", "warm"):
        raise InputError(unknown("cache.index", str(cache.get("index")), ("cold", "warm")))
    prompt, usd, tokens = cache.get("prompt", "conversation"), config["cap"]["usd"], config["cap"]["tokens"]
    if prompt not in ("conversation", "none"):
        raise InputError(unknown("cache.prompt", str(prompt), ("conversation", "none")))
    if usd is not None and (type(usd) not in (int, float) or not 0 < usd < math.inf):
        raise InputError(f"cap.usd must be a number above 0, not {usd!r}")
    return Settings(
        k=whole_number("k", config["k"], 1),
        budget=None if config["budget"] is None else whole_number("budget", config["budget"], 1),
        limit=None if config["limit"] is None else whole_number("limit", config["limit"], 1),
        seed=whole_number("seed", config["seed"], 0),
        trials=whole_number("trials", config["trials"], 1),
        jobs=whole_number("jobs", config["jobs"], 1),
        force=bool(config["force"]),
        query_timeout=_seconds("timeout.query", config["timeout"]["query"]),
        cell_timeout=_seconds("timeout.cell", config["timeout"]["cell"]),
        warm=cache["index"] == "warm",
        warm_up=whole_number("cache.warm_up", cache.get("warm_up", 0), 0),
        prompt_cache=prompt,
        cap_usd=usd,
        cap_tokens=None if tokens is None else whole_number("cap.tokens", tokens, 1),
        run_code=config["run_code"] is True,
        cluster=_cluster(config.get("launcher") or {}),
    )


def _cluster(launcher: dict[str, Any]) -> Cluster | None:
    if "address" not in launcher:
        return None
    address, workers = launcher["address"], launcher.get("workers")
    return Cluster(
        None if address is None else str(address),
        None if workers is None else whole_number("launcher.workers", workers, 1),
        _seconds("launcher.wait", launcher.get("wait")) or math.inf,
    )


def _seconds(name: str, value: object) -> float | None:
    if value is not None and (not isinstance(value, int | float) or not value > 0):
        raise InputError(f"{name} must be a number of seconds above 0, or null, not {value!r}")
    return None if value is None else float(value)
