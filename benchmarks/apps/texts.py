"""Made-up titles and paragraphs, the same on every run."""

import random
import re
from itertools import product
from pydoc_data.topics import topics

_PLACES = "Alder Birch Cedar Dune Elm Fern Glen Heath Iris Juniper".split()
_THINGS = "Bridge Canal Harbour Library Market Mill Orchard Quarry Station Tower".split()
# English words at their natural frequencies, from the manual that comes with Python.
_WORDS = re.findall(r"(?<= )[a-z]{2,12}(?= )", " ".join(topics.values()))


def titles(count: int) -> list[str]:
    return random.Random(0).sample([" ".join(pair) for pair in product(_PLACES, _THINGS)], count)


def paragraph(*seed: object, sentences: int = 4) -> str:
    chance = random.Random(repr(seed))
    made = (" ".join(chance.choices(_WORDS, k=chance.randint(8, 16))) for _ in range(sentences))
    return " ".join(f"{sentence.capitalize()}." for sentence in made)
