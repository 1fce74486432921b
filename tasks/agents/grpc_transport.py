"""gRPC, through the SDK's own transport. It needs the `grpc` extra."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from typing import Any

import grpc
import msgspec
from a2a.client import ClientCallContext
from a2a.client.transports.grpc import GrpcTransport as SdkTransport
from a2a.types import AgentCard
from a2a.utils.errors import A2AError, ExtensionSupportRequiredError, TaskNotFoundError, UnsupportedOperationError
from django.conf import settings
from google.protobuf.json_format import MessageToDict

from tasks.agents import failures, tracing
from tasks.agents.auth import Auth
from tasks.agents.card import Interface
from tasks.agents.http import USER_AGENT

Code = grpc.StatusCode


class GrpcTransport:
    def __init__(self, card: AgentCard, interface: Interface, auth: Auth, tls: bool) -> None:
        options = [
            ("grpc.max_receive_message_length", settings.LIMITS.bytes),
            ("grpc.primary_user_agent", USER_AGENT),
            ("grpc.enable_http_proxy", 0),
            ("grpc.max_reconnect_backoff_ms", 5_000),
        ]
        target = f"dns:///{interface.url}"  # never another of gRPC's schemes, such as unix:
        if tls:
            self._channel = grpc.aio.secure_channel(target, grpc.ssl_channel_credentials(), options)
        else:
            self._channel = grpc.aio.insecure_channel(target, options)
        self._auth, self._headers = auth, interface.headers
        self._sdk: Any = SdkTransport(self._channel, card)
        if interface.legacy:  # The SDK's code for 0.3 is slow to import.
            from a2a.compat.v0_3.grpc_transport import CompatGrpcTransport

            self._sdk = CompatGrpcTransport(self._channel, card)

    async def call(self, method: str, params: object, seconds: float, own_connection: bool) -> bytes:
        headers = await self._auth.headers() | self._headers | tracing.headers_for(method)
        context = ClientCallContext(timeout=seconds, service_parameters=headers)
        with self._translate_errors():
            return msgspec.json.encode(MessageToDict(await getattr(self._sdk, method)(params, context=context)))

    async def subscribe(self, params: object) -> AsyncGenerator[list[bytes], None]:
        context = ClientCallContext(service_parameters=await self._auth.headers() | self._headers | tracing.unsampled())
        with self._translate_errors():
            async for event in self._sdk.subscribe(params, context=context):
                yield [msgspec.json.encode(MessageToDict(event))]

    async def close(self) -> None:
        await self._channel.close()

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except A2AError as error:
            cause = error.__cause__
            code = cause.code() if isinstance(cause, grpc.aio.AioRpcError) else None
            said = failures.quoted(self._auth.redact(str(error).encode(errors="replace")).decode())
            if isinstance(error, TaskNotFoundError) or code == Code.NOT_FOUND:
                raise failures.NotFound from None
            if isinstance(error, UnsupportedOperationError) or code == Code.UNIMPLEMENTED:
                raise failures.Unsupported(f"The agent does not take this call: {said}") from None
            if isinstance(error, ExtensionSupportRequiredError):
                raise failures.ExtensionNeeded(f"The agent requires an extension: {said}") from None
            if code in (Code.UNAUTHENTICATED, Code.PERMISSION_DENIED):
                raise failures.Denied("The agent turned down the dashboard's credentials.") from None
            if code == Code.UNAVAILABLE and "failed to connect" in said.lower():
                raise failures.Unreachable(f"No gRPC connection could be made: {said}") from None
            if code == Code.RESOURCE_EXHAUSTED and "larger than max" in said:
                limit = settings.LIMITS.bytes
                raise failures.TooLarge(f"The agent's answer is larger than the limit of {limit:,} bytes.") from None
            if code in (Code.UNAVAILABLE, Code.DEADLINE_EXCEEDED, Code.CANCELLED):
                raise failures.NoAnswer(f"The agent did not answer: {said}") from None
            crashed = code in (Code.INTERNAL, Code.UNKNOWN, Code.ABORTED, Code.DATA_LOSS)
            kind = failures.Crashed if crashed else failures.ErrorResponse
            raise kind(f"The agent answered with an error: {said}") from None
