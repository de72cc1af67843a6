# The models' fields turn into query expressions at run time, which no annotation can say.
from typing import Any

from redis_om import EmbeddedJsonModel, Field, HashModel, JsonModel, Migrator


class Customer(HashModel, index=True):
    name: str = Field(index=True)
    email: str = Field(index=True)
    age: int = Field(index=True, sortable=True)
    bio: str = Field(index=True, full_text_search=True, default="")


class Address(EmbeddedJsonModel, index=True):
    city: str = Field(index=True)


class Shop(JsonModel, index=True):
    name: str = Field(index=True)
    address: Address
    goods: list[str] = Field(index=True)
    is_open: bool = Field(index=True)


def names(query: Any) -> list[str]:  # noqa: ANN401
    return [found.name for found in query.all()]


def test_hash_models() -> None:
    Migrator().run()
    model: Any = Customer
    for name, age, bio in [("Ada", 36, "builds bridges"), ("Bo", 18, ""), ("Cy Li", 94, "bridge")]:
        model(name=name, email=f"{age}@example.com", age=age, bio=bio).save()
    assert names(model.find(model.email == "18@example.com")) == ["Bo"]
    assert names(model.find(model.name == "Cy Li")) == ["Cy Li"]
    assert names(model.find(model.age > 18).sort_by("-age")) == ["Cy Li", "Ada"]
    assert names(model.find(~(model.name == "Ada") & (model.age < 50))) == ["Bo"]
    assert names(model.find((model.name == "Ada") | (model.age == 18)).sort_by("age")) == [
        "Bo",
        "Ada",
    ]
    assert names(model.find(model.bio % "bridge").sort_by("age")) == ["Ada", "Cy Li"]
    model.find(model.name == "Bo").update(age=19)
    assert model.find(model.age == 19).count() == 1
    model.find(model.age > 30).delete()
    assert names(model.find()) == ["Bo"]


def test_json_models() -> None:
    Migrator().run()
    model: Any = Shop
    model(name="Kites", address=dict(city="Bath"), goods=["kite", "string"], is_open=True).save()
    model(name="Knots", address=dict(city="New York"), goods=["string"], is_open=False).save()
    assert names(model.find(model.address.city == "New York")) == ["Knots"]
    assert names(model.find(model.goods << "kite")) == ["Kites"]
    assert names(model.find(model.is_open == False)) == ["Knots"]  # noqa: E712
