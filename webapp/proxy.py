"""Who is calling, and how, when a proxy stands in front of the site."""

from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings


def behind_proxy(application: Any) -> Any:
    async def corrected(scope: Any, receive: Any, send: Any) -> None:
        await application(scope | _as_the_client_called(scope), receive, send)

    return corrected


def _as_the_client_called(scope: Any) -> dict[str, Any]:
    call: dict[str, Any] = {"scheme": "https" if settings.IS_HTTPS else "http"}
    peer = _address(scope["client"][0]) if scope["client"] else None
    # Turnmark speaks only plain HTTP, so under an https address a neighbour that calls it is the proxy.
    if peer and (peer.is_loopback or (settings.IS_HTTPS and not peer.is_global)):
        headers = dict(scope["headers"])
        # The proxy writes the last entry. The client may have made up any before it.
        if client := _address(_last_entry(headers.get(b"x-forwarded-for", b""))):
            call["client"] = (str(client), 0)
        if (scheme := _last_entry(headers.get(b"x-forwarded-proto", b""))) in ("http", "https"):
            call["scheme"] = scheme
    return call


def _last_entry(header: bytes) -> str:
    return header.decode("latin-1").rpartition(",")[2].strip().lower()


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def comes_from_this_site(scope: Any) -> bool:
    """Whether a socket was opened by one of the site's own pages, or by a program, which names no page."""
    headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
    origin = headers.get(b"origin")
    own = [urlsplit(settings.PUBLIC_URL).netloc, headers.get(b"host")]
    return origin is None or origin.partition("://")[2] in filter(None, own)
