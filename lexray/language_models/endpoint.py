"""JSON over HTTP to the one server that the user named, with its key kept out of sight."""

import os
import re
from typing import Any

import urllib3
from urllib3.exceptions import HTTPError, LocationParseError, ProtocolError, ReadTimeoutError

from lexray.errors import JobFailed, UsageError

# Not OPENAI_API_KEY: a key that is set for one provider must not go to whichever server is named.
KEY_VARIABLE = "LEXRAY_API_KEY"
_PASSING = (408, 429, 500, 502, 503, 504, 529)
_RETRY = urllib3.Retry(
    total=7,
    connect=2,
    read=2,
    other=0,
    allowed_methods=None,
    status_forcelist=_PASSING,
    backoff_factor=0.5,
    backoff_jitter=0.5,
    retry_after_max=120,
    raise_on_status=False,
)


class Rejected(UsageError):
    """The server will not take this request. `detail` is its whole reply, less the key."""

    def __init__(self, message: str, status: int = 0, detail: str = "", summary: str = "") -> None:
        super().__init__(message)
        self.status, self.detail, self.summary = status, detail, summary


class Endpoint:
    """It follows no redirect and uses no proxy. The key is read for each call and never kept."""

    def __init__(self, url: str, connections: int, timeout: float) -> None:
        self.url, self._limits = _checked(url), (connections, timeout)
        self._pool = urllib3.PoolManager(
            maxsize=connections, retries=_RETRY, timeout=urllib3.Timeout(connect=10, read=timeout)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Endpoint, (self.url, *self._limits)

    def post(self, path: str, body: dict[str, Any]) -> Any:
        key = _key()
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        try:
            response = self._pool.request(
                "POST", f"{self.url}/{path}", json=body, headers=headers, redirect=False
            )
        except HTTPError as error:
            cause = getattr(error, "reason", error)
            if isinstance(cause, ReadTimeoutError | ProtocolError):
                raise JobFailed(f"{self.url} stopped answering. Check the server.") from None
            why = getattr(cause.__cause__, "strerror", None) or type(cause).__name__
            raise UsageError(
                f"{self.url} cannot be reached ({why}). Start the server, or correct --server."
            ) from None
        if response.status != 200:
            raise self._fault(response, key)
        try:
            return response.json()
        except ValueError:
            raise self.not_the_api() from None

    def not_the_api(self) -> UsageError:
        return UsageError(
            f"{self.url} does not answer as an OpenAI-compatible API. Check --server."
        )

    def _fault(self, response: urllib3.BaseHTTPResponse, key: str) -> Exception:
        # Some servers quote the key, or a part of it, when they refuse it.
        if response.status in (401, 403):
            problem = "refused the key" if key else "wants a key"
            return UsageError(f"{self.url} {problem}. Set {KEY_VARIABLE} to one that it accepts.")
        if 300 <= response.status < 400:
            return UsageError(
                f"{self.url} redirects elsewhere, and text goes only to a server that you name. "
                "Give --server the final address."
            )
        detail = response.data.decode(errors="replace").replace("\\/", "/")
        detail = detail.replace(key, "[key]") if key else detail
        message = re.search(r'"(?:message|error|detail)":\s*"((?:[^"\\]|\\.)*)', detail)
        words = " ".join((message[1] if message else "").split())[:200].rstrip(".")
        summary = f"HTTP {response.status}" + (f": {words}" if words else "")
        if response.status in _PASSING:
            return JobFailed(f"{self.url} keeps failing ({summary}). Try again later.")
        refusal = f"{self.url} refused the request ({summary}). Check --llm and --server."
        return Rejected(refusal, response.status, detail, summary)


def _key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    # The HTTP library would quote a malformed header in its own error.
    if not re.fullmatch(r"[!#-\[\]-~]*", key):
        raise UsageError(f"{KEY_VARIABLE} holds a space, a quote or the like. Set it to the key.")
    return key


def _checked(url: str) -> str:
    """The messages do not repeat the URL, since a key may have been put in it."""
    try:
        parts = urllib3.util.parse_url(url.strip())
    except LocationParseError:
        parts = urllib3.util.Url()
    if parts.scheme not in ("http", "https") or not parts.host:
        raise UsageError("--server is not a URL. Give one such as http://localhost:8000/v1.")
    if parts.auth or parts.query or parts.fragment:
        raise UsageError(f"--server must have no password or query. Put a key in {KEY_VARIABLE}.")
    path = (parts.path or "").rstrip("/").removesuffix("/chat/completions")
    return parts._replace(path=path if (parts.path or "").strip("/") else "/v1").url
