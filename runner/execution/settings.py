"""Reads and validates the top-level settings."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AliasPath, BeforeValidator, Field, StrictBool, TypeAdapter, ValidateAs, ValidationError

from runner.errors import InputError

# These settings affect how a run is carried out, not what it measures, so no key or label includes them.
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

_PositiveInt = Annotated[int, Field(strict=True, ge=1, lt=1 << 63)]
_NonNegativeInt = Annotated[int, Field(strict=True, ge=0, lt=1 << 63)]
_Seconds = Annotated[float, Field(strict=True, gt=0)]
_Dollars = Annotated[float, Field(strict=True, gt=0, allow_inf_nan=False)]

# By pydantic's error type, worded like the checks in runner.errors.
_MESSAGES = {
    "int_type": "must be a whole number, not {value!r}",
    "float_type": "must be a number, not {value!r}",
    "finite_number": "must be a finite number, not {value!r}",
    "greater_than": "must be a number above {gt:g}, not {value!r}",
    "greater_than_equal": "must be a whole number, {ge} or more, not {value!r}",
    "less_than": "is too large: {value}",
    "literal_error": "must be {expected}, not {value!r}",
    "missing": "is missing; give it a value",
}


def _from_setting(name: str) -> Any:
    """Marks a field as read from the setting with this dotted name."""
    return Field(validation_alias=AliasPath(*name.split(".")))


def _cluster_settings(launcher: dict[str, Any] | None) -> dict[str, Any] | None:
    """Only a cluster's launcher has an address setting, even if its value is null."""
    return launcher if launcher and "address" in launcher else None


@dataclass(frozen=True)
class Cluster:
    address: Annotated[str | None, Field(coerce_numbers_to_str=True)]
    workers: _PositiveInt | None = None
    wait: Annotated[float, ValidateAs(_Seconds | None, lambda wait: wait or math.inf)] = math.inf


@dataclass(frozen=True)
class Settings:
    k: _PositiveInt
    budget: _PositiveInt | None
    limit: _PositiveInt | None
    seed: _NonNegativeInt
    trials: _PositiveInt
    jobs: _PositiveInt
    force: StrictBool
    query_timeout: Annotated[_Seconds | None, _from_setting("timeout.query")]
    cell_timeout: Annotated[_Seconds | None, _from_setting("timeout.cell")]
    warm: Annotated[
        bool, ValidateAs(Literal["cold", "warm"], lambda index: index == "warm"), _from_setting("cache.index")
    ]
    warm_up: Annotated[_NonNegativeInt, _from_setting("cache.warm_up")] = 0
    prompt_cache: Annotated[Literal["conversation", "none"], _from_setting("cache.prompt")] = "conversation"
    cap_usd: Annotated[_Dollars | None, _from_setting("cap.usd")] = None
    cap_tokens: Annotated[_PositiveInt | None, _from_setting("cap.tokens")] = None
    run_code: StrictBool = False
    cluster: Annotated[Cluster | None, BeforeValidator(_cluster_settings), _from_setting("launcher")] = None


_VALIDATOR = TypeAdapter(Settings)


def read_settings(config: dict[str, Any]) -> Settings:
    try:
        return _VALIDATOR.validate_python(config)
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join(map(str, problem["loc"]))
        template = _MESSAGES.get(problem["type"], "cannot be {value!r}: {reason}")
        message = template.format(value=problem["input"], reason=problem["msg"], **problem.get("ctx", {}))
        raise InputError(f"{name} {message}") from error
