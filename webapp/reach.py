"""What a bot that was made on the web may reach. The operator's own bots may reach anything."""

import ipaddress
import re
import socket
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

from bots.specs import KINDS, LocalSpec
from evaluation.records import InputError

HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)


def confined(entry: dict[str, Any]) -> dict[str, Any]:
    """The entry with its models resolved on this machine. Checked when a bot is saved, and before each call."""
    entry = dict(entry)
    if issubclass(KINDS[entry["kind"]], LocalSpec):
        entry["model"] = confined_model(entry["model"])
        if entry.get("safety"):
            entry["safety"] = {**entry["safety"], "model": confined_model(entry["safety"]["model"])}
    elif entry["kind"] == "openai":
        if entry.get("key_env"):
            raise InputError("key_env is read only by the create command; send the key as key")
        _check_host(urlsplit(entry["url"]).hostname or "")
    return entry


def confined_model(name: str) -> str:
    if HUB_NAME.fullmatch(name):
        if (registered := settings.MODELS_FOLDER / name).is_dir():
            return str(registered)
        # transformers prefers a folder beside the process to the hub model of the same name.
        if not Path(name).exists():
            return name
    raise InputError("model: should be a hub name, or the name of a folder that the operator put in TURNMARK_MODELS")


def _check_host(host: str) -> None:
    if host in settings.PRIVATE_BOT_HOSTS:
        return
    try:
        addresses = [ipaddress.ip_address(found[4][0]) for found in socket.getaddrinfo(host, None)]
    except (OSError, UnicodeError):
        raise InputError(f"url: the host {host} can't be found") from None
    if not all(address.is_global for address in addresses):
        raise InputError(f"url: {host} is a private address; the operator can allow it in TURNMARK_PRIVATE_BOT_HOSTS")
