import runpy

import numpy as np
from running import CHECKOUT
from web import WORDS, prose


def test_the_vector_index_embeds_only_what_an_edit_touches():
    def embed(texts):
        counts = np.array([[text.lower().count(word) for word in WORDS] for text in texts], float)
        return counts / np.linalg.norm(counts, axis=1, keepdims=True)

    index = runpy.run_path(str(CHECKOUT / "examples/vector_index.py"))["VectorIndex"](":memory:", embed)
    lines = [prose(number, 30) for number in range(60)]
    assert index.apply({"url": "/a", "text": "\n".join(lines)}) > 15
    index.apply({"url": "/b", "text": prose("b")})
    lines.insert(3, prose("added", 30))
    assert 1 <= index.apply({"url": "/a", "text": "\n".join(lines)}) <= 3
    assert prose("added", 30) in index.search(prose("added", 30))[0][2]
    assert index.apply({"url": "/a", "event": "gone", "text": ""}) == 0
    assert [url for _, url, _ in index.search(prose("added", 30))] == ["/b"]
