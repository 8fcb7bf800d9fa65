"""S3 and servers like it. Credentials, region and endpoint are boto3's standard ones."""

import errno
import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import boto3
import botocore
import botocore.config
import botocore.exceptions as boto
import botocore.session

from lexray.errors import StorageFault, UsageError
from lexray.storage.lease import hold
from lexray.storage.location import Changed, Entry, Location, PassingFault, patiently

_CONNECTIONS = 32
_MISSING = ("NoSuchKey", "404")
_FORBIDDEN = ("AccessDenied", "InvalidObjectState", "403")
_CONFLICT = ("PreconditionFailed", "ConditionalRequestConflict")
_BAD_KEYS = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken")
_NETWORK = (
    boto.ConnectionError,
    boto.HTTPClientError,
    boto.IncompleteReadError,
    boto.FlexibleChecksumError,
    botocore.parsers.ResponseParserError,
)
_STANDARD_SETTINGS = ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_PROFILE", "AWS_ACCESS_KEY_ID")
_making_client = threading.Lock()


@cache
def _client(anonymous: bool, *_settings: str | None) -> Any:
    core = botocore.session.get_session()
    # Parsing dates is most of the cost of a listing, and none is used.
    core.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=str)
    session = boto3.Session(botocore_session=core)
    unsigned = anonymous or session.get_credentials() is None
    config = botocore.config.Config(
        signature_version=botocore.UNSIGNED if unsigned else None,
        retries={"mode": "standard"},
        connect_timeout=10,
        read_timeout=30,
        max_pool_connections=_CONNECTIONS,
        request_checksum_calculation="when_required",
    )
    return session.client("s3", config=config)


@dataclass(frozen=True, slots=True)
class S3Location(Location):
    bucket: str
    key: str
    anonymous: bool = False
    is_remote = True

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.key}" if self.key else f"s3://{self.bucket}"

    def __truediv__(self, name: str) -> "S3Location":
        return S3Location(self.bucket, self._prefix + name, self.anonymous)

    @patiently
    def stat(self) -> Entry | None:
        if self.key:
            with suppress(FileNotFoundError, PermissionError), self._request() as client:
                head = client.head_object(Bucket=self.bucket, Key=self.key)
                # Some tools mark a folder with an empty object of the same name.
                if not head["ContentLength"]:
                    with suppress(PermissionError):
                        if self._page(MaxKeys=1).get("Contents"):
                            return Entry(self.name, "folder")
                return Entry(self.name, "file", head["ContentLength"], head["ETag"])
        is_folder = self._page(MaxKeys=1).get("Contents") or not self.key
        return Entry(self.name, "folder") if is_folder else None

    def children(self) -> Iterator[Entry]:
        return self._list(Delimiter="/")

    def walk(self, skip: Location | None = None) -> Iterator[Entry]:
        skipped = f"{skip}/"
        return (e for e in self._list() if not f"{self}/{e.name}".startswith(skipped))

    def read(self, start: int = 0, size: int | None = None, version: str | None = None) -> bytes:
        options = {"IfMatch": version} if version else {}
        if start or size is not None:
            options["Range"] = f"bytes={start}-{'' if size is None else start + size - 1}"
        return self.get(**options)[0]

    def publish(self, data: bytes, scratch: Location | None = None) -> None:
        self.put(data)

    @patiently
    def remove(self) -> None:
        with self._request() as client:
            client.delete_object(Bucket=self.bucket, Key=self.key)

    def lock(self) -> AbstractContextManager[None]:
        return hold(self)

    @patiently
    def get(self, **options: str) -> tuple[bytes, str]:
        """The object and its version."""
        with self._request() as client:
            response = client.get_object(Bucket=self.bucket, Key=self.key, **options)
            return response["Body"].read(), response["ETag"]

    @patiently
    def put(self, data: bytes, **conditions: str) -> str:
        """The new version. Raises `Changed` if a condition does not hold."""
        with self._request() as client:
            response = client.put_object(Bucket=self.bucket, Key=self.key, Body=data, **conditions)
            return str(response["ETag"])

    @property
    def _prefix(self) -> str:
        return f"{self.key}/" if self.key else ""

    def _page(self, **options: Any) -> Any:
        with self._request() as client:
            return client.list_objects_v2(Bucket=self.bucket, Prefix=self._prefix, **options)

    def _list(self, **options: str) -> Iterator[Entry]:
        while True:
            page = patiently(self._page)(**options)
            files = (
                Entry(o["Key"], "file", o["Size"], o["ETag"]) for o in page.get("Contents", ())
            )
            folders = (Entry(p["Prefix"][:-1], "folder") for p in page.get("CommonPrefixes", ()))
            for entry in (*files, *folders):
                # Consoles mark a folder with an empty object whose key ends in a slash.
                if not entry.name.endswith("/") or entry.size:
                    yield replace(entry, name=entry.name.removeprefix(self._prefix))
            if not page.get("IsTruncated"):
                return
            options["ContinuationToken"] = page["NextContinuationToken"]

    @contextmanager
    def _request(self) -> Iterator[Any]:
        try:
            with _making_client:
                client = _client(self.anonymous, *map(os.environ.get, _STANDARD_SETTINGS))
        except (boto.BotoCoreError, ValueError) as error:
            raise UsageError(f"{error}. Check the AWS settings and --s3-endpoint.") from None
        try:
            yield client
        except boto.ClientError as error:
            raise self._meaning(error.response) from None
        except _NETWORK as error:
            raise PassingFault(f"{self}: {error}") from None
        except boto.ParamValidationError:
            raise UsageError(f"{self} is not a valid S3 address. Check its bucket.") from None
        except boto.BotoCoreError as error:
            raise StorageFault(f"{self}: {error}") from None

    def _meaning(self, response: Any) -> Exception:
        code, message = (response["Error"].get(part, "") for part in ("Code", "Message"))
        status = response["ResponseMetadata"].get("HTTPStatusCode", 500)
        if code == "NoSuchBucket":
            return UsageError(f"There is no bucket {self.bucket}. Check its name and the endpoint.")
        if code in _MISSING:
            return FileNotFoundError(errno.ENOENT, "No such object", str(self))
        if code in _FORBIDDEN:
            cause = f"S3 refuses access ({code}). Check the AWS credentials and their rights"
            return PermissionError(errno.EACCES, cause, str(self))
        if code in _CONFLICT:
            return Changed(self)
        if code in _BAD_KEYS:
            return UsageError(
                f"S3 refuses the AWS credentials ({code}). Renew them, or for a public bucket "
                "add --s3-anonymous."
            )
        is_passing = status >= 500 or status in (408, 429) or code == "RequestTimeout"
        return (PassingFault if is_passing else StorageFault)(f"{self}: {code}, {message}")
