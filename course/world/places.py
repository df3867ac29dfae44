"""The tools that look things up, and the two tasks that recur through the course."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

OUTING = (
    "Is Suzhou good for a weekend outdoors? Give me the weather, two sights and some short advice."
)
SPREAD = (
    "Read cities.txt. Which of its cities is the coldest, which is the hottest, "
    "and how many degrees lie between them?"
)

_WORLD = tomllib.loads(Path(__file__).with_name("places.toml").read_text(encoding="utf-8"))
CITIES: tuple[str, ...] = tuple(_WORLD["cities"])
_SMALL_WORDS = frozenset({"a", "an", "and", "in", "is", "it", "of", "on", "the", "to", "was"})


def get_weather(city: Annotated[str, "A city's name in English"]) -> str:
    """Get this weekend's weather in one city. For several cities, call it once for each."""
    return str(_city(city)["weather"])


def find_sights(city: Annotated[str, "A city's name in English"]) -> list[str]:
    """List the best-known sights of a city."""
    return list(_city(city)["sights"])


def search(query: Annotated[str, "A few keywords"]) -> str:
    """Look something up in a small encyclopedia."""
    wanted = _words(query) - _SMALL_WORDS
    articles: dict[str, str] = _WORLD["articles"]

    def relevance(title: str) -> int:
        return 2 * len(wanted & _words(title)) + len(wanted & _words(articles[title]))

    best = max(articles, key=relevance)
    return articles[best] if relevance(best) else f"Nothing was found for {query!r}."


def _city(name: str) -> dict[str, Any]:
    cities: dict[str, dict[str, Any]] = _WORLD["cities"]
    # Models often add the country, or keep the quotes.
    key = name.partition(",")[0].strip(" \t\r\n\"'").title()
    if key not in cities:
        raise ValueError(f"there is no data for {name!r}. Known cities: {', '.join(cities)}")
    return cities[key]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
