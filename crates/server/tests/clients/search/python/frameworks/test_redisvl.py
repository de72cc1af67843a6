from collections.abc import Iterable
from typing import Any

import pytest
from redis.commands.search import reducers
from redisvl.extensions.cache.llm import SemanticCache
from redisvl.extensions.message_history import MessageHistory, SemanticMessageHistory
from redisvl.extensions.router import Route, SemanticRouter
from redisvl.index import SearchIndex
from redisvl.query import (
    AggregateHybridQuery,
    AggregationQuery,
    CountQuery,
    FilterQuery,
    HybridQuery,
    TextQuery,
    VectorQuery,
    VectorRangeQuery,
)
from redisvl.query.filter import Geo, GeoRadius, Num, Tag, Text
from redisvl.redis.utils import array_to_buffer
from redisvl.utils.vectorize import CustomVectorizer

from . import DIMENSIONS, URL, embed

PEOPLE = [
    ("ada", 36, "high", "software engineer", "-122.41,37.77"),
    ("bo", 18, "low", "dentist", "-122.41,37.78"),
    ("cy", 94, "high", "retired doctor", "-110.08,37.38"),
    ("di", 52, "not-known", "bridge engineer", "-110.08,37.39"),
]


@pytest.fixture(params=[("hash", "flat"), ("json", "hnsw")], ids=["hash", "json"])
def index(request: pytest.FixtureRequest) -> SearchIndex:
    storage, algorithm = request.param
    vector = {"dims": DIMENSIONS, "distance_metric": "cosine", "algorithm": algorithm}
    schema = {
        "index": {"name": "people", "prefix": "person", "storage_type": storage},
        "fields": [
            {"name": "user", "type": "tag"},
            {"name": "age", "type": "numeric", "attrs": {"sortable": True}},
            {"name": "credit", "type": "tag"},
            {"name": "job", "type": "text"},
            {"name": "office", "type": "geo"},
            {"name": "embedding", "type": "vector", "attrs": vector},
        ],
    }
    index: SearchIndex = SearchIndex.from_dict(schema, redis_url=URL)
    index.create(overwrite=True)
    names = ["user", "age", "credit", "job", "office"]
    rows: list[dict[str, Any]] = [dict(zip(names, person, strict=True)) for person in PEOPLE]
    for row in rows:
        numbers = embed(row["job"])
        row["embedding"] = array_to_buffer(numbers, "float32") if storage == "hash" else numbers
    index.load(rows, id_field="user")
    return index


def users(results: Iterable[dict[str, Any]]) -> list[str]:
    return [result["user"] for result in results]


def test_filters(index: SearchIndex) -> None:
    for expression, expected in [
        (Tag("credit") == "high", ["ada", "cy"]),
        (Tag("credit") == ["low", "not-known"], ["bo", "di"]),
        (Tag("credit") != "high", ["bo", "di"]),
        ((Num("age") > 18) & (Num("age") <= 52), ["ada", "di"]),
        ((Num("age") < 20) | (Text("job") == "retired doctor"), ["bo", "cy"]),
        (Text("job") % "engine*", ["ada", "di"]),
        (Text("job") % "%dentis%", ["bo"]),
        (Geo("office") == GeoRadius(-122.41, 37.77, 10, "km"), ["ada", "bo"]),
    ]:
        found = index.query(FilterQuery(expression, return_fields=["user"]))
        assert sorted(users(found)) == expected
        count: object = index.query(CountQuery(expression))
        assert count == len(expected)


def test_vector_queries(index: SearchIndex) -> None:
    vector = embed("bridge engineer")
    nearest = index.query(VectorQuery(vector, "embedding", ["user"], num_results=2))
    assert users(nearest) == ["di", "ada"]
    assert float(nearest[0]["vector_distance"]) == pytest.approx(0, abs=1e-5)
    young = VectorQuery(vector, "embedding", ["user"], Num("age") < 40, num_results=1)
    assert users(index.query(young)) == ["ada"]
    within = VectorRangeQuery(vector, "embedding", ["user"], distance_threshold=0.6)
    assert users(index.query(within)) == ["di", "ada"]


def test_text_and_hybrid_queries(index: SearchIndex) -> None:
    text = TextQuery("software engineers", "job", return_fields=["user"], stopwords=None)
    assert users(index.query(text)) == ["ada", "di"]
    sides = ("doctor", "job", embed("retired doctor"), "embedding")
    older = AggregateHybridQuery(*sides, return_fields=["user"], stopwords=None)
    assert users(index.query(older))[0] == "cy"
    for method in ("RRF", "LINEAR"):
        query = HybridQuery(
            *sides, combination_method=method, return_fields=["user"], stopwords=None
        )
        assert users(index.query(query))[0] == "cy"


def test_aggregation_paging_and_upkeep(index: SearchIndex) -> None:
    query = AggregationQuery("@credit:{high}")
    query.group_by("@credit", reducers.avg("@age").alias("age"))
    assert index.aggregate(query).rows == [[b"credit", b"high", b"age", b"65"]]
    pages = index.paginate(FilterQuery(return_fields=["user"], sort_by="age"), page_size=3)
    assert [users(page) for page in pages] == [["bo", "ada", "di"], ["cy"]]
    found = SearchIndex.from_existing("people", redis_url=URL)
    assert found.schema.field_names == index.schema.field_names
    assert index.info()["num_docs"] == 4
    assert index.clear() == 4
    index.delete()
    assert not index.exists()


def test_semantic_cache() -> None:
    cache = SemanticCache(
        vectorizer=CustomVectorizer(embed),
        distance_threshold=0.2,
        ttl=600,
        filterable_fields=[{"name": "user", "type": "tag"}],
        redis_url=URL,
    )
    cache.store("What is the capital of France?", "Paris", filters={"user": "ada"})
    asked = "What really is the capital of France?"
    assert [hit["response"] for hit in cache.check(asked)] == ["Paris"]
    assert cache.check(asked, filter_expression=Tag("user") == "bo") == []
    assert cache.check("How do kites fly?") == []
    cache.clear()
    assert cache.check(asked) == []


def test_message_history() -> None:
    messages = [
        {"role": "user", "content": "how tall is Everest"},
        {"role": "llm", "content": "about nine kilometres"},
        {"role": "user", "content": "what do otters eat"},
    ]
    plain = MessageHistory("chat", redis_url=URL)
    plain.add_messages(messages)
    assert plain.get_recent(top_k=2) == messages[1:]
    semantic = SemanticMessageHistory("tutor", vectorizer=CustomVectorizer(embed), redis_url=URL)
    semantic.add_messages(messages)
    assert semantic.get_relevant("what do sea otters eat") == messages[2:]


def test_semantic_router() -> None:
    routes = [
        Route(name="sport", references=["who won the match", "football scores"]),
        Route(name="food", references=["recipe for soup", "baking bread"]),
    ]
    router = SemanticRouter("topics", routes, CustomVectorizer(embed), redis_url=URL)
    assert router("a recipe for onion soup").name == "food"
    assert router("quantum gravity").name is None
