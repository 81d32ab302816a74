"""Ports for servers that do not report an ephemeral port, or that must start after their client."""

import contextlib
import socket
from collections.abc import Iterator


@contextlib.contextmanager
def reserve_port() -> Iterator[int]:
    """Yields a loopback port that refuses connections until a server listens on it with SO_REUSEADDR."""
    with socket.socket() as reservation:
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind(("127.0.0.1", 0))
        yield reservation.getsockname()[1]


def find_free_port() -> int:
    with reserve_port() as port:
        return port
