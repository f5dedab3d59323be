"""Imports wait until a fixture is used, so that the bots' tests run where the site's libraries are absent."""

import pytest


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """One running site for all the tests that leave it running."""
    from tests.running_site import Site

    with Site(tmp_path_factory.mktemp("site")) as running:
        yield running.start()


@pytest.fixture
def own_site(tmp_path):
    """An empty data folder, with nothing started."""
    from tests.running_site import Site

    with Site(tmp_path) as empty:
        yield empty


@pytest.fixture
def bot_server():
    from tests.openai_server import OpenAIServer

    with OpenAIServer() as server:
        yield server
