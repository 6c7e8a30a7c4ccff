"""Reading a request's body, up to a limit on its size and one on its slowness."""

import asyncio

from starlette.requests import Request

from hashroot.errors import BadInputError, TooLargeError

GRACE_SECONDS = 20
LEAST_BYTES_PER_SECOND = 2000


async def read_body(request: Request, limit: int) -> bytes:
    if int(dict(request.scope["headers"]).get(b"content-length", 0)) > limit:
        raise _too_large(limit)
    body, more = bytearray(), True
    deadline = asyncio.get_running_loop().time() + GRACE_SECONDS
    try:
        async with asyncio.timeout_at(deadline) as timeout:
            while more:
                message = await request.receive()
                if message["type"] == "http.disconnect":
                    raise BadInputError("invalid_request", "the body is cut off")
                body += message.get("body", b"")
                more = message.get("more_body", False)
                if len(body) > limit:
                    raise _too_large(limit)
                # Ahead of the least rate counts for a while only.
                earned = deadline + len(body) / LEAST_BYTES_PER_SECOND
                if more and len(body) > GRACE_SECONDS * LEAST_BYTES_PER_SECOND / 2:
                    timeout.reschedule(
                        min(earned, asyncio.get_running_loop().time() + GRACE_SECONDS)
                    )
    except TimeoutError:
        raise BadInputError(
            "body_too_slow", f"the body stalled, or came at under {LEAST_BYTES_PER_SECOND} bytes/s"
        ) from None
    return bytes(body)


def _too_large(limit: int) -> TooLargeError:
    return TooLargeError("body_too_large", f"the body is larger than {limit} bytes")
