"""Running the site."""

import contextlib
import os
import socket
import sys
from argparse import ArgumentParser

import uvicorn
from uvicorn.supervisors import Multiprocess

from evaluation.records import InputError
from webapp import embedded
from webapp.links import remember_address

OPEN_FILES = 24_576  # the most that macOS allows


def add_address_options(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="The address to listen on. Default: 127.0.0.1.")
    parser.add_argument("--port", type=int, default=8000, help="Default: 8000.")


def listen(host: str, port: int, processes: int = 1) -> tuple[socket.socket, str]:
    """Take the port before anything else, so that the links printed next are known to be ours."""
    if processes < 1:
        raise InputError("--processes must be at least 1.")
    embedded.claim_data_folder(processes)
    is_ipv6 = ":" in host
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET, backlog=2048
        )
    except (OSError, OverflowError) as error:
        raise InputError(f"Can't listen on {host}, port {port}: {error}. Choose another with --port.") from None
    # Inherited by connections. asyncio sets it only on sockets that it made, and without it answers lag by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    shown_host = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if is_ipv6 else host
    address = f"http://{shown_host}:{listener.getsockname()[1]}"
    remember_address(address)
    return listener, address


def serve(listener: socket.socket, processes: int = 1) -> None:
    config = uvicorn.Config(
        "webapp.asgi:application",
        workers=processes,
        lifespan="on",
        log_config=None,
        access_log=False,  # links carry participants' ids
        server_header=False,
        proxy_headers=False,  # webapp.proxy reads them
        ws_max_size=4096,
        ws_per_message_deflate=False,  # its buffers would be most of a socket's memory
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    allow_many_connections()
    sys.stdout.flush()
    server = uvicorn.Server(config)
    if processes > 1:
        Multiprocess(config, sockets=[listener]).run()
        return
    with contextlib.suppress(KeyboardInterrupt):
        server.run(sockets=[listener])
    leave(0 if server.started else 1)


def allow_many_connections() -> None:
    """The usual limit of 1,024 open files is reached by 500 participants."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 < soft < OPEN_FILES:
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 < hard < OPEN_FILES else OPEN_FILES, hard))


def leave(status: int) -> None:
    """Exit without waiting for a bot in mid-reply or mid-download. Its job is in the database, and will be redone."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
