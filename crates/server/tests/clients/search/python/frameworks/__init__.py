"""Libraries that are built on search, against the server whose port is in TEST_SERVER_PORT."""

import math
import os
import re
import zlib
from collections.abc import Sequence

URL = f"redis://127.0.0.1:{os.environ['TEST_SERVER_PORT']}"
DIMENSIONS = 64

# Whatever is given no connection must not fall back on port 6379.
os.environ["REDIS_URL"] = os.environ["REDIS_OM_URL"] = URL


def embed(text: str) -> list[float]:
    """A unit vector of hashed words, so that texts which share words are near each other."""
    counts = [0.001] * DIMENSIONS
    for word in re.findall(r"\w+", text.lower()):
        counts[zlib.crc32(word.encode()) % DIMENSIONS] += 1
    length = math.hypot(*counts)
    return [count / length for count in counts]


def embed_all(texts: Sequence[str]) -> list[list[float]]:
    return [embed(text) for text in texts]
