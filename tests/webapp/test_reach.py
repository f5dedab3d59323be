"""Private addresses, behind a fake resolver. Nothing here connects to anything but the test's own server."""

import socket

import pytest

import bots
from evaluation.records import InputError
from tests.openai_server import Answer
from tests.running_site import hosted
from tests.webapp.in_process import open_chats
from webapp import reach
from webapp.queries.bots import located

PUBLIC = "93.184.215.14"
PRIVATE = """127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.0.1 169.254.1.1 100.64.0.1 224.0.0.1 :: ::1 fd00::1 fe80::1
fec0::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:100.64.0.1 64:ff9b::10.0.0.1 2002:7f00:1::"""


@pytest.fixture
def names(monkeypatch):
    known = {}

    def resolve(host, *arguments, **options):
        if host not in known:
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, 0)) for address in known[host]]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return known


@pytest.mark.parametrize("address", PRIVATE.split())
def test_one_private_address_in_any_spelling_refuses_the_host(names, address):
    names["bot.test"] = [PUBLIC, address]
    with pytest.raises(InputError, match="is a private address"):
        reach.public_addresses("https://bot.test/v1")


def test_public_and_allowed_hosts_pass(names, settings):
    names["bot.test"] = [PUBLIC, "2606:2800::1", f"64:ff9b::{PUBLIC}"]
    settings.PRIVATE_BOT_HOSTS = ["lab.test"]
    assert reach.public_addresses("https://BOT.test/v1") == names["bot.test"]
    assert reach.public_addresses("http://lab.test:8080") == []


@pytest.mark.django_db
def test_a_name_that_turns_private_after_the_bot_was_saved_is_refused_at_the_call(names):
    names["bot.test"] = [PUBLIC]
    bot = open_chats([{"kind": "openai", "url": "http://bot.test/v1", "model": "any"}]).bots.get()
    assert located(bot, bot.entry())[1] == [PUBLIC]
    names["bot.test"] = ["127.0.0.1"]
    with pytest.raises(bots.BotError, match="is a private address"):
        located(bot, bot.entry())


def test_a_call_goes_to_the_addresses_that_were_checked_without_another_look_up(names, bot_server):
    host = f"bot.test:{bot_server.server_port}"
    bot = bots.load(hosted(bot_server, url=f"http://{host}/v1"), addresses=["::1", "127.0.0.1"])
    assert bot.reply([{"role": "user", "content": "Hi!"}]).text == Answer().text
    assert [request.headers["host"] for request in bot_server.requests] == [host]


def test_a_redirect_is_not_followed(bot_server):
    bot_server.script.append(Answer(status=307, headers={"Location": f"{bot_server.url}/elsewhere"}))
    with pytest.raises(bots.BotError, match="redirected"):
        bots.load(hosted(bot_server), addresses=["127.0.0.1"]).reply([{"role": "user", "content": "Hi!"}])
    assert len(bot_server.requests) == 1
