"""How much is read of what an agent or a model answers."""

import httpx

from fleetglass.core.errors import Unavailable

# A whole answer, or one event of a stream. A model's longest reply is a tenth of it.
MAX_ANSWER_BYTES = 4 << 20


def within_limit(received: bytes, sender: str) -> bytes:
    if len(received) > MAX_ANSWER_BYTES:
        raise Unavailable(f"{sender} sent more than {MAX_ANSWER_BYTES >> 20} MiB. Ask for less.")
    return received


async def body_of(answer: httpx.Response, sender: str) -> bytes:
    body = b""
    async for chunk in answer.aiter_bytes(1 << 16):
        body = within_limit(body + chunk, sender)
    return body
