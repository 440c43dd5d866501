"""The base class of the live model providers: settings, API key, retries and error handling."""

import importlib.metadata
import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from runner.contract import Completion, Message, Overflow, Refused, Unavailable
from runner.errors import (
    CellFailed,
    InputError,
    NoReply,
    one_line,
    seconds,
    whole_number,
    without_credentials,
)
from runner.io.digests import value_digest
from runner.models.refusals import error_in, implied_status, is_retryable, refusal, tool_limit
from runner.models.stops import read_stop
from runner.models.tiers import served_tier
from runner.models.usage import usage_or_none
from runner.models.wire import content_text

if TYPE_CHECKING:
    from tenacity import RetryCallState

_MAX_WAIT_SECONDS = 60
# Setting one of these in model.options would change a request without the meter knowing.
_RESERVED_OPTIONS = {
    "model",
    "messages",
    "system",
    "tools",
    "stream",
    "n",
    "max_tokens",
    "max_completion_tokens",
}


@dataclass(kw_only=True)
class LiveModel:
    provider: ClassVar[str]
    # The URL of the provider's own API.
    home: ClassVar[str]
    is_paid: ClassVar[bool] = True

    name: str
    key_env: str
    base_url: str | None = None
    max_output: int = 4096
    temperature: float | None = None
    options: Mapping[str, Any] | None = None
    concurrency: int = 4
    retries: int = 5
    timeout: float = 300

    def __post_init__(self) -> None:
        whole_number("model.retries", self.retries, 0)
        seconds("model.timeout", self.timeout)
        if not isinstance(self.options, dict | None):
            raise InputError(f"model.options must be a mapping, not {self.options!r}")
        self._refuse_options(_RESERVED_OPTIONS)
        if not isinstance(self.temperature, int | float | None):
            raise InputError(f"model.temperature must be a number, not {self.temperature!r}")
        # Read the variable here rather than in the SDK, so that the URL is part of the cell's key.
        self.url = str(self.base_url or os.environ.get(f"{self.provider.upper()}_BASE_URL") or self.home)
        if not re.match(r"https?://[^/]", self.url):
            raise InputError(f"model.base_url must start with http:// or https://, not {self.url!r}")
        try:
            sdk_version = importlib.metadata.version(self.provider)
        except importlib.metadata.PackageNotFoundError as error:
            raise InputError(f'model={self.provider} needs its SDK: pip install ".[live]"') from error
        self.digest = value_digest([without_credentials(self.url), sdk_version])

    def _refuse_options(self, names: set[str]) -> None:
        if reserved := names & set(self.options or ()):
            raise InputError(f"model.options cannot set {min(reserved)!r}, which ctxbench sets itself")

    @property
    def key(self) -> str:
        key = os.environ.get(self.key_env, "").strip()
        if not key and self.url == self.home:
            raise InputError(f"model={self.provider} needs a key in the variable that model.key_env names")
        # A local server needs no key, but the SDKs require one.
        return key or "none"

    def _client_settings(self) -> dict[str, Any]:
        # The SDKs would retry a request that timed out, and the spending cap would not count the repeat.
        return {"api_key": self.key, "base_url": self.url, "max_retries": 0, "timeout": self.timeout}

    def _extra_body(self) -> dict[str, Any]:
        body: dict[str, Any] = {}
        if self.temperature is not None:
            body["temperature"] = self.temperature
        body.update(self.options or {})
        return body

    def _completion(self, body: dict[str, Any], message: Message, retries: int) -> Completion:
        return Completion(
            message=message,
            usage=usage_or_none(body.get("usage")),
            served_model=content_text(body.get("model")) or None,
            stop=read_stop(body),
            retries=retries,
            tier=served_tier(self.options or {}, body, body.get("usage")),
        )

    def _send(self, request: Callable[[], Any]) -> tuple[dict[str, Any], int]:
        """Returns the response's JSON body and the number of retries that it took."""
        response, retries = self._call_with_retries(request)
        try:
            body = json.loads(response.http_response.content)
        except ValueError:
            body = None
        if error := error_in(body):
            message = json.dumps(error)
            usage = usage_or_none(body.get("usage"))
            if usage and usage.prompt:
                raise NoReply(f"{without_credentials(self.url)} failed during its reply: {message[:400]}")
            raise self._failure(implied_status(message), message)
        if not isinstance(body, dict) or body.keys().isdisjoint(("choices", "content", "output", "data")):
            excerpt = one_line(response.http_response.text)[:200]
            raise CellFailed(
                f"{without_credentials(self.url)} sent no reply of {self.provider}'s API: {excerpt}"
            )
        return body, retries

    def _call_with_retries(self, request: Callable[[], Any]) -> tuple[Any, int]:
        from tenacity import Retrying, retry_if_exception, stop_after_attempt

        sdk = importlib.import_module(self.provider)
        url = without_credentials(self.url)

        def should_retry(error: BaseException) -> bool:
            # A request that timed out may have been billed, so it is never repeated.
            if not isinstance(error, sdk.APIError) or isinstance(error, sdk.APITimeoutError):
                return False
            return is_retryable(getattr(error, "status_code", None))

        retrying = Retrying(
            retry=retry_if_exception(should_retry),
            stop=stop_after_attempt(self.retries + 1),
            wait=_seconds_before_retry,
            reraise=True,
        )
        try:
            response = retrying(request)
        except sdk.APITimeoutError:
            raise NoReply(f"{url}: no reply in {self.timeout:g} s (model.timeout)") from None
        except sdk.APIError as error:
            raise self._failure(getattr(error, "status_code", None), one_line(error)) from None
        return response, retrying.statistics["attempt_number"] - 1

    def _failure(self, status: int | None, message: str) -> Exception:
        if reason := tool_limit(status, message):
            return Unavailable(reason)
        if kind := refusal(status, message):
            return (Overflow if kind == "overflow" else Refused)(f"{kind}: {message[:400]}")
        advice = "; set model.api=responses" if "v1/responses" in message and "chat" in message else ""
        return CellFailed(f"{without_credentials(self.url)}: {message[:400]}{advice}")


def _seconds_before_retry(state: "RetryCallState") -> float:
    """Follows the server's Retry-After header, or else backs off exponentially, with jitter."""
    from tenacity import wait_exponential_jitter

    assert state.outcome
    # A failed connection has no response.
    response = getattr(state.outcome.exception(), "response", None)
    headers = {} if response is None else response.headers
    for header, seconds_per_unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        value = headers.get(header, "")
        if re.fullmatch(r"\d{1,9}(\.\d+)?", value):
            return min(float(value) * seconds_per_unit, _MAX_WAIT_SECONDS)
    return wait_exponential_jitter(multiplier=0.5, max=_MAX_WAIT_SECONDS, jitter=0.25)(state)


def parsed_arguments(arguments: str) -> dict[str, Any]:
    """Parses a tool call's arguments. Malformed ones are wrapped, since servers reject them in a history."""
    try:
        value = json.loads(arguments or "{}")
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict) else {"malformed": arguments}


def valid_arguments(arguments: str) -> str:
    """Valid arguments are sent back verbatim, since reformatting them would break the cached prefix."""
    parsed = parsed_arguments(arguments)
    return json.dumps(parsed) if parsed in ({}, {"malformed": arguments}) else arguments
