import pytest
from redis import Redis

from . import URL


@pytest.fixture(autouse=True)
def empty_server() -> None:
    with Redis.from_url(URL) as client:
        client.flushall()
