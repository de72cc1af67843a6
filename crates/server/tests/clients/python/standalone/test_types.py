"""redis-py's helpers for JSON, time series and the sketches."""

import pytest
from redis import Redis


@pytest.fixture(autouse=True)
def needs_modules(client: Redis) -> None:
    if not {"ReJSON", "bf", "timeseries"} <= {module["name"] for module in client.module_list()}:
        pytest.skip("the server lacks these modules")


def test_json(client: Redis) -> None:
    json = client.json()
    assert json.set("user", "$", {"name": "Ada", "tags": ["a"], "age": 36})
    assert json.arrappend("user", "$.tags", "b") == [2]
    assert json.numincrby("user", "$.age", 1) == [37]
    assert json.merge("user", "$", {"name": None})
    assert json.get("user") == {"tags": ["a", "b"], "age": 37}
    assert json.mget(["user", "absent"], "$.tags[1]") == [["b"], None]


def test_time_series(client: Redis) -> None:
    series = client.ts()
    assert series.create("heat", retention_msecs=60_000, labels={"room": "hall"})
    assert series.create("heat:max")
    assert series.createrule("heat", "heat:max", "max", 10)
    assert series.madd([("heat", 1, 0.25), ("heat", 2, 0.75), ("heat", 11, 20)]) == [1, 2, 11]
    assert series.add("heat", 11, 1, on_duplicate="sum") == 11
    means = series.range("heat", "-", "+", aggregation_type="avg", bucket_size_msec=10)
    assert [tuple(row) for row in means] == [(0, 0.5), (10, 21)]
    assert tuple(series.get("heat:max") or ()) == (0, 0.75)
    assert list(series.queryindex(["room=hall"])) == ["heat"]
    assert len(series.mrange("-", "+", ["room=hall"], groupby="room", reduce="sum")) == 1
    assert len(series.mget(["room=hall"], with_labels=True)) == 1
    assert series.info("heat")["labels"] == {"room": "hall"}


def test_filters(client: Redis) -> None:
    bloom, cuckoo = client.bf(), client.cf()
    assert bloom.create("seen", 0.001, 1000)
    assert bloom.madd("seen", "a", "b", "a") == [1, 1, 0]
    iterator, chunk = bloom.scandump("seen", 0)
    while iterator:
        assert bloom.loadchunk("copy", iterator, chunk)
        iterator, chunk = bloom.scandump("seen", iterator)
    assert bloom.mexists("copy", "a", "z") == [1, 0]
    assert cuckoo.create("held", 1000, bucket_size=4)
    assert cuckoo.insert("held", ["a", "a"]) == [1, 1]
    assert cuckoo.delete("held", "a")
    assert cuckoo.count("held", "a") == 1
    assert bloom.info("copy")
    assert cuckoo.info("held")


def test_counts_and_quantiles(client: Redis) -> None:
    counts, top, digest = client.cms(), client.topk(), client.tdigest()
    assert counts.initbyprob("views", 0.001, 0.01)
    assert counts.incrby("views", ["a", "b"], [5, 2]) == [5, 2]
    assert counts.merge("views", 1, ["views"], [3])
    assert counts.query("views", "a") == [15]
    assert top.reserve("best", 2, 50, 4, 0.9)
    assert top.incrby("best", ["a", "b", "c"], [5, 1, 9]) == [None, None, "b"]
    assert top.list("best", withcount=True) == ["c", 9, "a", 5]
    assert digest.create("waits")
    assert digest.add("waits", [1, 2, 3, 4, 100])
    assert digest.quantile("waits", 0.5, 1) == [3, 100]
    assert counts.info("views")
    assert top.info("best")
    assert digest.info("waits")
