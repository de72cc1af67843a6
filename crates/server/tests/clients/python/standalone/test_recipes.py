import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from redis import Redis

from .recipes import cached, schedule, work_once

pytestmark = pytest.mark.skipif(
    os.environ["TEST_SERVER_NAME"] != "redkite", reason="the peers have no leases or claims"
)


def test_many_misses_read_the_database_once(client: Redis) -> None:
    reads: list[int] = []

    def load() -> str:
        reads.append(1)
        time.sleep(0.05)
        return "kite"

    with ThreadPoolExecutor(20) as pool:
        values = list(pool.map(lambda _: cached(client, "product:42", load), range(20)))
    assert (values, reads) == (["kite"] * 20, [1])


def test_a_value_read_before_a_change_is_not_cached(client: Redis) -> None:
    def load_during_a_change() -> str:
        client.delete("product:42")
        return "stale"

    cached(client, "product:42", load_during_a_change)
    assert cached(client, "product:42", lambda: "fresh") == "fresh"


def test_a_job_comes_back_when_its_worker_fails(client: Redis) -> None:
    def fail(job: str) -> None:
        raise RuntimeError(job)

    done: list[str] = []
    schedule(client, "next-week", 7 * 86400)
    schedule(client, "remind:7", 0.1)
    with pytest.raises(RuntimeError, match="remind:7"):
        work_once(client, fail, lease_ms=100)
    work_once(client, done.append)
    assert (done, client.zrange("jobs", 0, -1)) == (["remind:7"], ["next-week"])
