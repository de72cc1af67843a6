import pytest
from langchain_core.embeddings import Embeddings
from langchain_core.outputs import Generation
from langchain_redis import (
    RedisChatMessageHistory,
    RedisConfig,
    RedisSemanticCache,
    RedisVectorStore,
)
from redisvl.query.filter import Tag

from . import URL, embed, embed_all


class HashedWords(Embeddings):
    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return embed_all(texts)

    def embed_query(self, text: str) -> list[float]:
        return embed(text)


@pytest.mark.parametrize("storage", ["hash", "json"])
def test_vector_store(storage: str) -> None:
    config = RedisConfig(
        index_name="notes",
        redis_url=URL,
        storage_type=storage,
        metadata_schema=[{"name": "topic", "type": "tag"}],
    )
    store = RedisVectorStore(HashedWords(), config=config)
    texts = ["red kites soar", "otters swim upstream", "paper kites need string"]
    store.add_texts(
        texts, [{"topic": topic} for topic in ["birds", "mammals", "toys"]], ["a", "b", "c"]
    )
    best, distance = store.similarity_search_with_score("red kites soar", k=1)[0][:2]
    assert (best.page_content, best.metadata["topic"]) == (texts[0], "birds")
    assert distance == pytest.approx(0, abs=1e-5)
    toys = store.similarity_search("red kites", filter=Tag("topic") == "toys")
    assert [found.page_content for found in toys] == texts[2:]
    assert len(store.max_marginal_relevance_search("kites", k=2)) == 2
    store.delete(["a"])
    assert store.as_retriever().invoke("red kites soar")[0].page_content == texts[2]


def test_semantic_cache() -> None:
    cache = RedisSemanticCache(HashedWords(), redis_url=URL, distance_threshold=0.2)
    cache.update("what is the capital of France", "model", [Generation(text="Paris")])
    found = cache.lookup("so what is the capital of France", "model")
    assert [generation.text for generation in found or []] == ["Paris"]
    assert cache.lookup("how do kites fly", "model") is None


def test_chat_history() -> None:
    history = RedisChatMessageHistory("user-7", redis_url=URL)
    history.add_user_message("what do otters eat")
    history.add_ai_message("mostly fish")
    assert [message.content for message in history.messages] == [
        "what do otters eat",
        "mostly fish",
    ]
    assert [found["content"] for found in history.search_messages("fish")] == ["mostly fish"]
    history.clear()
    assert history.messages == []
