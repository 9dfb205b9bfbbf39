"""What the three OTLP signals share on the wire."""

import os
from contextlib import suppress
from typing import Any

from google.protobuf.message import DecodeError

from fleetglass.core.delivery.endpoint import Endpoint
from fleetglass.core.delivery.http import HttpTransport
from fleetglass.core.delivery.receipt import Receipt
from fleetglass.core.delivery.sender import Transport


def otlp_transport(endpoint: Endpoint, service: str) -> Transport:
    if not endpoint.grpc:
        return HttpTransport(endpoint)
    # gRPC would log every failed handshake, which we report once ourselves.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    from fleetglass.core.delivery.grpc import GrpcTransport

    return GrpcTransport(endpoint, service)


def with_partial_success(receipt: Receipt, response: Any, rejected: str) -> Receipt:
    """Count what the answer's field `rejected` says was refused."""
    with suppress(DecodeError):
        partial = response.FromString(receipt.body).partial_success
        if (refused := min(getattr(partial, rejected), receipt.items)) > 0:
            return receipt._replace(refused=refused, message=partial.error_message)
    return receipt
