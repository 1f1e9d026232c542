"""All that botocore decides: settings, the credential chain, each bucket's address, and signatures."""

import asyncio
import os
import ssl
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import botocore.session
from botocore.auth import UNSIGNED_PAYLOAD, S3SigV4Auth, S3SigV4QueryAuth
from botocore.awsrequest import AWSRequest, AWSResponse
from botocore.config import Config
from botocore.credentials import RefreshableCredentials
from botocore.exceptions import BotoCoreError, ClientError, HTTPClientError
from botocore.exceptions import ConnectionError as NoConnection
from botocore.httpsession import ProxyConfiguration, get_cert_path
from botocore.utils import get_environ_proxies

from skill_core import NotConfigured, add_secret
from skill_s3.errors import Unavailable
from skill_s3.settings import S3Settings

T = TypeVar("T")


@dataclass(frozen=True)
class Route:
    """Where one bucket's requests go, and for what they are signed."""

    url: str
    region: str
    service: str
    proxy: str | None
    tls: ssl.SSLContext | bool


class _Signer(S3SigV4Auth):  # type: ignore[misc]
    def payload(self, request: AWSRequest) -> str:
        # A body is bound by its signed Content-MD5, so it is not hashed a second time.
        return str(UNSIGNED_PAYLOAD if "Content-MD5" in request.headers else super().payload(request))


class Aws:
    """botocore sends no S3 request here, so none of its retries apply. Its slow calls run in a thread."""

    def __init__(self, settings: S3Settings) -> None:
        self._settings = settings
        self._session = botocore.session.Session(profile=settings.profile)
        self._lock = asyncio.Lock()
        self._routes: dict[str, Route] = {}
        self._source: Any = None
        self._keys: Any = None

    async def route(self, bucket: str, region: str | None = None) -> Route:
        """Find a bucket's route. Pass `region` once the service has said that the bucket is there."""
        return self._known(bucket, region) or await self._in_thread(lambda: self._resolve(bucket, region))

    async def sign(self, route: Route, method: str, url: str, headers: Mapping[str, str]) -> dict[str, str]:
        """Return the headers with a signature added."""
        request = AWSRequest(method, url, headers)
        _Signer(await self._credentials(), route.service, route.region).add_auth(request)
        return dict(request.headers.items())

    async def presign(self, route: Route, url: str, seconds: int) -> str:
        """Return a URL that carries its own signature."""
        request = AWSRequest("GET", url)
        S3SigV4QueryAuth(await self._credentials(), route.service, route.region, seconds).add_auth(request)
        return str(request.url)

    async def _credentials(self) -> Any:
        if self._keys is None or (isinstance(self._source, RefreshableCredentials) and self._source.refresh_needed()):
            await self._in_thread(self._load_credentials)
        return self._keys

    def _load_credentials(self) -> None:
        self._source = self._session.get_credentials()
        if self._source is None:
            raise NotConfigured(
                "No AWS credentials were found. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
            )
        self._keys = self._source.get_frozen_credentials()
        add_secret(self._keys.secret_key)

    def _known(self, bucket: str, region: str | None) -> Route | None:
        route = self._routes.get(bucket)
        return route if route and region in (None, route.region) else None

    def _resolve(self, bucket: str, region: str | None) -> Route:
        if known := self._known(bucket, region):  # Another call resolved it while this one waited.
            return known
        client = self._session.create_client(
            "s3",
            region_name=region or self._settings.region or os.environ.get("AWS_REGION") or None,
            endpoint_url=self._settings.endpoint_url and str(self._settings.endpoint_url),
            config=Config(signature_version="s3v4"),
        )
        # An answer from `before-call` ends the call once it is addressed and before anything is sent.
        client.meta.events.register("before-call", lambda params, **_: (AWSResponse("", 200, {}, None), params))
        request = client.head_bucket(Bucket=bucket)
        client.close()
        url, signing = request["url"].rstrip("/"), request["context"]["signing"]
        bundle = get_cert_path(
            self._session.get_config_variable("ca_bundle") or os.environ.get("REQUESTS_CA_BUNDLE") or True
        )
        self._routes[bucket] = Route(
            url=url,
            region=signing["region"],
            service=signing["signing_name"],
            proxy=ProxyConfiguration(get_environ_proxies(url)).proxy_url_for(url),
            tls=not url.startswith("https:") or ssl.create_default_context(cafile=bundle),
        )
        return self._routes[bucket]

    async def _in_thread(self, work: Callable[[], T]) -> T:
        try:
            async with self._lock:
                return await asyncio.to_thread(work)
        except (NoConnection, HTTPClientError) as error:
            raise Unavailable("The service that issues AWS credentials cannot be reached. Try again later.") from error
        except (BotoCoreError, ClientError, OSError, RuntimeError, ValueError) as error:
            raise NotConfigured(f"The AWS settings or credentials cannot be used: {error}") from error
