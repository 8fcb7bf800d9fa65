"""Ray's Jobs API, spoken to one address and no other.

Ray's own client is not used: it follows redirects and proxy variables, sends ~/.netrc's passwords,
waits without limit, and imports a module named by the address's scheme.
"""

import hashlib
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

import urllib3
from urllib3.exceptions import HTTPError, LocationParseError

from jobs.terminal import note
from lexray.errors import JobFailed, UsageError

RAY_SERIES = "2.61"
OLDEST_PYTHON = (3, 11)
_EXAMPLE = "http://127.0.0.1:8265"


class NoAnswer(JobFailed):
    """The connection or the server failed. Asking again may work."""


class JobsClient:
    def __init__(self, address: str) -> None:
        self._url = _checked(address)
        self.address = self._url.url
        self._headers: dict[str, str] = {}
        self._token_source = ""
        self._pool = urllib3.PoolManager(retries=False)

    def connect(self) -> None:
        """The token is read only if the server asks for one. A Ray without tokens refuses it."""
        try:
            if self._send("GET", "/api/version", wait=15).status == 401:
                self._authenticate()
            else:
                self._field("/api/version", "ray_version")
                note(f"lexray: {self.address} asks for no token, so anyone can run code on it.")
            self._field("/api/version", "ray_version")
        except NoAnswer as error:
            raise UsageError(
                f"{error}\nCheck --address, and that `ray dashboard` or your tunnel is running."
            ) from None

    def check_versions(self) -> None:
        """Only source is sent, so the cluster's Python need not be the one here."""
        ray = str(self._field("/api/version", "ray_version"))
        if not ray.startswith(f"{RAY_SERIES}."):
            raise UsageError(
                f"The cluster runs Ray {ray}, and this Lexray needs {RAY_SERIES}. "
                "Install Lexray on its nodes, and restart Ray."
            )
        answer = self._send("GET", "/api/v0/cluster_metadata")
        found = re.search(rb'"pythonVersion": *"(\d+)\.(\d+)', answer.data)
        if found and (python := (int(found[1]), int(found[2]))) < OLDEST_PYTHON:
            raise UsageError(
                "The cluster runs Python {}.{}, and Lexray needs {}.{} or later. "
                "Start its Ray from a newer Python.".format(*python, *OLDEST_PYTHON)
            )

    def upload(self, bundle: bytes) -> str:
        """Gives its URI. The cluster keeps a bundle for a while, so most calls send nothing."""
        name = f"_ray_pkg_{hashlib.sha256(bundle).hexdigest()[:32]}.zip"
        path = f"/api/packages/gcs/{name}"
        if self._send("GET", path).status != 200:
            self._ok(self._send("PUT", path, wait=600, body=bundle))
        return f"gcs://{name}"

    def submit(self, request: dict[str, Any]) -> None:
        self._ok(self._send("POST", "/api/jobs/", json=request))

    def jobs(self) -> list[dict[str, Any]]:
        found = self._json(self._send("GET", "/api/jobs/"))
        return sorted(
            (job for job in found if job["submission_id"]), key=lambda job: job["start_time"]
        )

    def info(self, job: str) -> dict[str, Any]:
        return dict(self._about("GET", job))

    def logs(self, job: str) -> str:
        return str(self._about("GET", job, "/logs")["logs"])

    def stop(self, job: str) -> bool:
        """False if it had already ended."""
        return bool(self._about("POST", job, "/stop")["stopped"])

    def _about(self, method: str, job: str, part: str = "") -> Any:
        answer = self._send(method, f"/api/jobs/{quote(job, safe='')}{part}")
        if answer.status == 404:
            raise UsageError(f"{self.address} has no job {job}. --list shows those it has.")
        return self._json(answer)

    def _authenticate(self) -> None:
        token, self._token_source = read_token()
        if not token:
            raise UsageError(
                f"{self.address} wants a token. Put the head's ~/.ray/auth_token in "
                "RAY_AUTH_TOKEN, or in the same file here."
            )
        # The HTTP library would quote a malformed header in its own error.
        if not re.fullmatch("[!-~]+", token):
            raise UsageError(f"{self._token_source} holds more than a token. Correct it.")
        is_local = re.fullmatch(r"localhost|127(\.\d+){3}|\[::1\]", self._url.host or "")
        if self._url.scheme == "http" and not is_local:
            note(f"lexray: the token goes to {self.address} unencrypted. A tunnel is safer.")
        self._headers = {"Authorization": f"Bearer {token}"}

    def _field(self, path: str, name: str) -> Any:
        found = self._json(self._send("GET", path))
        if not isinstance(found, dict) or name not in found:
            raise self._not_the_api()
        return found[name]

    def _send(self, method: str, path: str, wait: float = 60, **body: Any) -> Any:
        try:
            answer = self._pool.request(
                method,
                self.address + path,
                headers=self._headers,
                redirect=False,
                # The first limit also holds while a body is sent.
                timeout=urllib3.Timeout(connect=wait if "body" in body else 10, read=wait),
                **body,
            )
        except HTTPError as error:
            why = getattr(error.__cause__, "strerror", None) or type(error).__name__
            raise NoAnswer(f"{self.address} cannot be reached ({why}).") from None
        if 300 <= answer.status < 400:
            raise UsageError(f"{self.address} redirects elsewhere. Give --address the final one.")
        if answer.status in (401, 403) and self._headers:
            raise UsageError(
                f"{self.address} refused the token in {self._token_source}. "
                "Use the one in the head's ~/.ray/auth_token."
            )
        return answer

    def _ok(self, answer: Any) -> None:
        if answer.status in (401, 403, 404):
            raise self._not_the_api()
        if answer.status != 200:
            # Ray answers with a traceback, whose last line is the cause.
            cause = answer.data.decode(errors="replace").strip().rpartition("\n")[2][:200]
            raise NoAnswer(f"{self.address} answered HTTP {answer.status}: {cause}")

    def _json(self, answer: Any) -> Any:
        self._ok(answer)
        try:
            return answer.json()
        except ValueError:
            raise self._not_the_api() from None

    def _not_the_api(self) -> UsageError:
        return UsageError(
            f"{self.address} is not Ray's Jobs API. Give --address the dashboard's, as {_EXAMPLE}."
        )


def read_token() -> tuple[str, str]:
    """The token, or "", and where it is. The order is Ray's."""
    if token := os.environ.get("RAY_AUTH_TOKEN", "").strip():
        return token, "RAY_AUTH_TOKEN"
    named = os.environ.get("RAY_AUTH_TOKEN_PATH")
    file = Path(named or "~/.ray/auth_token").expanduser()
    try:
        return file.read_text("utf-8-sig", "replace").strip(), str(file)
    except OSError as error:
        if named:
            raise UsageError(
                f"{file} cannot be read ({error.strerror}). Correct RAY_AUTH_TOKEN_PATH."
            ) from None
        return "", str(file)


def _checked(address: str) -> urllib3.util.Url:
    """The messages do not repeat the address, since a token may have been put in it."""
    address = address.strip()
    try:
        url = urllib3.util.parse_url(address if "://" in address else f"http://{address}")
    except LocationParseError:
        url = urllib3.util.Url()
    if url.scheme not in ("http", "https") or not url.host or address in ("auto", "local"):
        raise UsageError(f"--address must be the URL of Ray's dashboard, such as {_EXAMPLE}.")
    if url.auth or url.query:
        raise UsageError("--address must have no password or query. Put a token in RAY_AUTH_TOKEN.")
    # An address copied from the browser ends in `/#/jobs`.
    return url._replace(path=(url.path or "").rstrip("/") or None, fragment=None)
