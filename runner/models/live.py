"""What the live providers share: their settings, their key, and what their errors mean."""

import importlib.metadata
import json
import os
import random
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from runner.contract import Overflow, Refused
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
from runner.models.refusals import is_passing, refusal

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60
# Each would change what is metered, behind the meter's back.
_OURS = {"model", "messages", "system", "tools", "stream", "n", "max_tokens", "max_completion_tokens"}


@dataclass(kw_only=True)
class LiveModel:
    provider: ClassVar[str]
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
        if clash := _OURS & set(self.options or ()):
            raise InputError(f"model.options cannot set {min(clash)!r}, which ctxbench sets itself")
        if not isinstance(self.temperature, int | float | None):
            raise InputError(f"model.temperature must be a number, not {self.temperature!r}")
        # The SDK would read the variable itself, and the cell's key would not know.
        self.url = str(self.base_url or os.environ.get(f"{self.provider.upper()}_BASE_URL") or self.home)
        if not re.match(r"https?://[^/]", self.url):
            raise InputError(f"model.base_url must start with http:// or https://, not {self.url!r}")
        try:
            self.digest = value_digest(
                [without_credentials(self.url), importlib.metadata.version(self.provider)]
            )
        except importlib.metadata.PackageNotFoundError as error:
            raise InputError(f'model={self.provider} needs its SDK: pip install ".[live]"') from error

    @property
    def key(self) -> str:
        key = os.environ.get(self.key_env, "").strip()
        if not key and self.url == self.home:
            raise InputError(f"model={self.provider} needs a key in the variable that model.key_env names")
        # A local server wants none, but the SDKs insist on one.
        return key or "none"

    def _client_settings(self) -> dict[str, Any]:
        # The SDKs' own retries would repeat a request that timed out, which the cap would never hear of.
        return {"api_key": self.key, "base_url": self.url, "max_retries": 0, "timeout": self.timeout}

    def _extra_body(self) -> dict[str, Any]:
        return ({} if self.temperature is None else {"temperature": self.temperature}) | dict(
            self.options or {}
        )

    def _send(self, request: Callable[[], Any]) -> tuple[dict[str, Any], int]:
        """The reply as the server wrote it, and how many retries it took."""
        response, retries = self._retried(request)
        try:
            body = json.loads(response.http_response.content)
        except ValueError:
            body = None
        if not isinstance(body, dict) or body.keys().isdisjoint(("choices", "content", "data")):
            shown = one_line(response.http_response.text)[:200]
            raise CellFailed(
                f"{without_credentials(self.url)} sent no reply of {self.provider}'s API: {shown}"
            )
        return body, retries

    def _retried(self, request: Callable[[], Any]) -> tuple[Any, int]:
        sdk, where, retries = importlib.import_module(self.provider), without_credentials(self.url), 0
        while True:
            try:
                return request(), retries
            except sdk.APITimeoutError:
                raise NoReply(f"{where}: no reply in {self.timeout:g} s (model.timeout)") from None
            except sdk.APIError as error:
                status, said = getattr(error, "status_code", None), one_line(error)[:400]
                if kind := refusal(status, said):
                    raise (Overflow if kind == "overflow" else Refused)(f"{kind}: {said}") from None
                if retries == self.retries or not is_passing(status):
                    raise CellFailed(f"{where}: {said}") from None
                time.sleep(_pause(error.response.headers if status else {}, retries))
                retries += 1


def _pause(headers: Mapping[str, str], retries: int) -> float:
    """What the server asks for, or else twice as long each time, with jitter."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,9}(\.\d+)?", asked := headers.get(name, "")):
            return min(float(asked) * unit, _LONGEST_PAUSE)
    return min(_FIRST_PAUSE * 2.0 ** min(retries, 20), _LONGEST_PAUSE) * random.uniform(0.75, 1)


def parsed_arguments(arguments: str) -> dict[str, Any]:
    """Servers refuse a history that holds a malformed call, so it goes back wrapped."""
    try:
        value = json.loads(arguments or "{}")
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict) else {"malformed": arguments}
