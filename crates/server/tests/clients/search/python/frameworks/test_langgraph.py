import operator
from typing import Annotated, Any, TypedDict

import pytest
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.redis import RedisSaver
from langgraph.checkpoint.redis.shallow import ShallowRedisSaver
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.store.base import IndexConfig
from langgraph.store.redis import RedisStore
from langgraph.types import Command, interrupt

from . import DIMENSIONS, URL, embed_all

THREAD: RunnableConfig = {"configurable": {"thread_id": "user-7:chat.1"}}


class State(TypedDict):
    lines: Annotated[list[str], operator.add]


def graph(saver: BaseCheckpointSaver[Any]) -> CompiledStateGraph[State, None, State, State]:
    def draft(state: State) -> State:
        return {"lines": [f"draft {len(state['lines'])}"]}

    def approve(state: State) -> State:
        return {"lines": [interrupt(state["lines"][-1])]}

    builder = StateGraph(State).add_sequence([draft, approve])
    return builder.add_edge(START, "draft").compile(checkpointer=saver)


@pytest.mark.parametrize("kind", [RedisSaver, ShallowRedisSaver])
def test_a_thread_resumes_on_another_connection(kind: type[RedisSaver]) -> None:
    with kind.from_conn_string(URL) as saver:
        saver.setup()
        graph(saver).invoke({"lines": ["hello"]}, THREAD)
    with kind.from_conn_string(URL) as saver:
        saver.setup()
        assert graph(saver).get_state(THREAD).next == ("approve",)
        resume: Command[Any] = Command(resume="yes")
        assert graph(saver).invoke(resume, THREAD) == {"lines": ["hello", "draft 1", "yes"]}
        saver.delete_thread("user-7:chat.1")
        assert saver.get_tuple(THREAD) is None


def test_history_is_listed_newest_first() -> None:
    with RedisSaver.from_conn_string(URL, ttl={"default_ttl": 60}) as saver:
        saver.setup()
        graph(saver).invoke({"lines": ["hello"]}, THREAD)
        assert [found.metadata["step"] for found in saver.list(THREAD)] == [1, 0, -1]
        assert [found.metadata["step"] for found in saver.list(None, filter={"step": 0})] == [0]


def test_store() -> None:
    index: IndexConfig = {"dims": DIMENSIONS, "embed": embed_all, "fields": ["text"]}
    with RedisStore.from_conn_string(URL, index=index) as store:
        store.setup()
        store.put(("memories", "ada"), "food", {"text": "likes onion soup", "kind": "taste"})
        store.put(("memories", "ada"), "work", {"text": "builds long bridges", "kind": "fact"})
        store.put(("memories", "bo"), "food", {"text": "hates onion soup", "kind": "taste"})
        item = store.get(("memories", "bo"), "food")
        assert item is not None
        assert item.value["text"] == "hates onion soup"
        assert store.search(("memories", "ada"), query="long bridges", limit=1)[0].key == "work"
        assert len(store.search(("memories",), filter={"kind": "taste"})) == 2
        assert store.list_namespaces() == [("memories", "ada"), ("memories", "bo")]
        store.delete(("memories", "bo"), "food")
        assert store.get(("memories", "bo"), "food") is None
