"""The programs of docs/recipes.md."""

import time
from collections.abc import Callable

from redis import Redis


def cached(client: Redis, key: str, load: Callable[[], str]) -> str:
    verdict, detail = client.execute_command("GETLEASE", key, 5000, "WAIT", 2000)
    if verdict == "hit":
        return str(detail)
    value = load()
    if verdict == "fill":
        client.execute_command("SETLEASE", key, detail, value, "EX", 3600)
    return value


def schedule(client: Redis, job: str, delay_seconds: float) -> None:
    client.zadd("jobs", {job: round((time.time() + delay_seconds) * 1000)})


def work_once(client: Redis, handle: Callable[[str], None], lease_ms: int = 30_000) -> None:
    for job in client.execute_command("BZCLAIM", "jobs", 2, "LEASE", lease_ms) or []:
        handle(job)
        client.zrem("jobs", job)
