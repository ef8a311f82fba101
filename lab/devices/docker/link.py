"""The lab's end of the stream to a relay. Nothing that comes over it is trusted."""

import socket
from contextlib import suppress
from typing import IO

import msgspec

from lab.devices.docker.relay import Answer, Order, line_of
from lab.devices.docker.tunnel import CHUNK, Tunnel
from lab.errors import DeviceError

START_SECONDS = 60


class Busy(DeviceError):
    code = "device_busy"


class Declined(DeviceError):
    """The relay answered, and could not do what it was asked."""


class Link:
    """Gives the relay its order. `incoming` is what the relay writes, read from `stream`."""

    def __init__(self, stream: socket.socket, incoming: IO[bytes], order: Order) -> None:
        self._stream = stream
        stream.settimeout(START_SECONDS)
        try:
            stream.sendall(line_of(order))
            self.answer = msgspec.json.decode(incoming.readline(CHUNK), type=Answer)
        except TimeoutError:
            raise DeviceError(f"It gave no answer in {START_SECONDS} s.") from None
        except (OSError, ValueError, msgspec.DecodeError):
            raise DeviceError("It did not answer as simlab's relay does.") from None
        if self.answer.busy:
            raise Busy("Another session is using it.")
        if self.answer.error or self.answer.ports.keys() != order.listen.keys():
            raise Declined(self.answer.error or "It did not open the ports that it was asked to.")
        stream.settimeout(None)
        self.tunnel = Tunnel(incoming, stream.sendall, first=0)
        self.tunnel.start()

    def close(self) -> None:
        self.tunnel.close()
        with suppress(OSError):
            self._stream.shutdown(socket.SHUT_RDWR)
