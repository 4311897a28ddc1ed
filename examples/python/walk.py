"""A client on stock protobuf: it logs in, walks for three seconds, and prints who comes into sight.

From the repository's root:

    pip install grpcio-tools
    python -m grpc_tools.protoc -I proto --python_out=examples/python sightgrid.proto
    python examples/python/walk.py 127.0.0.1:7777 Ada
"""

import argparse
import math
import socket
import sys
import time
from io import BytesIO
from typing import cast

import sightgrid_pb2 as wire
from google.protobuf import proto
from google.protobuf.message import DecodeError


def send(stream: BytesIO, message: wire.ClientMessage) -> None:
    proto.serialize_length_prefixed(message, stream)
    stream.flush()


def receive(stream: BytesIO) -> wire.ServerMessage:
    message = proto.parse_length_prefixed(wire.ServerMessage, stream)
    if message is None:
        sys.exit("the server closed the connection")
    if message.HasField("error") or message.HasField("disconnect"):
        sys.exit(f"the server said: {message.error.detail or message.disconnect.detail}")
    return message


def walk(stream: BytesIO, name: str) -> None:
    send(stream, wire.ClientMessage(login=wire.Login(protocol_version=1, name=name)))
    receive(stream)
    send(stream, wire.ClientMessage(join=wire.Join()))
    joined = receive(stream).joined
    print(f"joined {joined.zone.name}")

    pose, epoch = joined.avatar.pose, joined.epoch
    # Lengths on the wire are whole steps. This is 10 cm toward x = 0.
    stride = int(math.copysign(joined.zone.steps_per_metre / 10, -pose.x))
    for _ in range(30):
        time.sleep(0.1)
        pose.x += stride
        send(stream, wire.ClientMessage(move=wire.Move(pose=pose, epoch=epoch)))
        # A quiet zone sends nothing, so a pong marks the end of what there is to read.
        send(stream, wire.ClientMessage(ping=wire.Ping()))
        while not (message := receive(stream)).HasField("pong"):
            for entity in message.update.enter_sight:
                print(f"saw {entity.name or entity.kind}")
            if message.HasField("correction"):
                pose, epoch = message.correction.pose, message.correction.epoch


def main() -> None:
    parser = argparse.ArgumentParser(description="Walks in a sightgrid zone.")
    parser.add_argument("server", help="host:port")
    parser.add_argument("name")
    arguments = parser.parse_args()
    host, _, port = arguments.server.rpartition(":")
    try:
        with socket.create_connection((host.strip("[]"), int(port)), timeout=10) as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            # Protobuf takes any buffered stream, though its type hints name only this one.
            walk(cast(BytesIO, connection.makefile("rwb")), arguments.name)
    except (OSError, ValueError, DecodeError) as error:
        sys.exit(f"{arguments.server}: {error}")


if __name__ == "__main__":
    main()
