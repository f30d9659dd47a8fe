"""CPU for one URL of 2,000 characters under 20,000 wildcard rules, against Protego alone."""

import random
import string
import time
from functools import partial

from protego import Protego

from googlebotlike.inputs.robots import Rules

RULES, LENGTH = 20_000, 2000
chance = random.Random(1)


def letters(count, alphabet=string.ascii_lowercase):
    return "".join(chance.choices(alphabet, k=count))


CASES = {
    "parameters": (
        lambda n: f"/*?p{n}=*",
        lambda: "?" + "&".join(f"q{letters(4)}=12" for _ in range(LENGTH // 9)),
    ),
    "random words": (lambda n: f"/*{letters(4)}*{letters(4)}", lambda: letters(LENGTH)),
    "near misses": (lambda n: f"/*a*aa{n}*b", lambda: "a" * LENGTH),
    "only the order is wrong": (
        lambda n: "/*z*" + "*".join(letters(4, "abcdefghijkl")),
        lambda: letters(LENGTH, "abcdefghijkl") + "z",
    ),
}


def timed(work, items):
    started = time.process_time()
    results = [work(item) for item in items]
    return results, 1000 * (time.process_time() - started) / len(items)


if __name__ == "__main__":
    for name, (pattern, path) in CASES.items():
        text = "User-agent: *\n" + "".join(f"Disallow: {pattern(n)}\n" for n in range(RULES))
        urls = [f"http://example.test/{path()}" for _ in range(10)]
        (rules,), reading = timed(lambda text: Rules(text, ["gblike"]), [text])
        rules.allows(urls[0])
        ours, our_time = timed(rules.allows, urls)
        theirs, their_time = timed(partial(Protego.parse(text).can_fetch, user_agent="*"), urls)
        assert ours == theirs
        print(f"{name}: {our_time:.1f} ms a URL, Protego alone {their_time:.1f}; read in {reading:.0f} ms")
