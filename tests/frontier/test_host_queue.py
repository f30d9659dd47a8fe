import math

import pytest

from googlebotlike.frontier.host_queue import HostQueue


def refuse(queue, meanwhile=lambda queue: None):
    queue.begin_refill()
    meanwhile(queue)
    queue.end_refill(more=False, next_due=math.inf, refused=True, revisit_first=False)


@pytest.mark.parametrize("news", [HostQueue.reconsider_refused, lambda queue: queue.set_threshold(9, 0.5, 0)])
def test_a_refused_url_is_asked_for_once_more_if_its_chances_changed_while_the_store_was_read(news):
    queue = HostQueue("example.org")
    refuse(queue, meanwhile=news)
    assert queue.needs_refill
    refuse(queue)
    assert not queue.needs_refill
