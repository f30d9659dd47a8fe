import asyncio

from workers import CRAWLER

from googlebotlike.frontier.outbox import Outbox

PAGE = "a.test 1"


class Feed:
    safe_before_close = intact = True

    async def secure(self):
        return self.intact


def outbox_of(worker):
    feed = Feed()
    return Outbox(worker.client, worker.frontier, worker.writes, feed), feed


async def marks(worker, outbox):
    await outbox.checkpoint()
    await worker.frontier.sync()
    return set(dict(worker.store.scan(f"{CRAWLER}/undelivered")))


async def test_no_item_leaves_before_its_commit_or_before_an_earlier_one(worker):
    one = worker()
    outbox, _ = outbox_of(one)
    for delivery in ("new", "gone"):
        outbox.mark(delivery, PAGE)
    first, second = (asyncio.create_task(outbox.cleared_to_send(delivery)) for delivery in ("new", "gone"))
    await asyncio.sleep(0.01)
    assert not first.done()
    await one.frontier.sync()
    assert await first and not second.done()
    outbox.finish("new")
    assert await second and await marks(one, outbox) == {PAGE}
    outbox.finish("gone")
    assert not await marks(one, outbox)


async def test_a_failed_item_is_left_for_the_next_worker_and_not_tried_again_by_this_one(worker):
    one = worker()
    outbox, _ = outbox_of(one)
    outbox.mark("job", PAGE)
    outbox.fail("job", "ValueError")
    outbox.finish("job")
    assert await marks(one, outbox) == {PAGE} and outbox.failed == {PAGE: "ValueError"}
    assert not await outbox.orphans({one.frontier.worker}, bool)
    assert await outbox.orphans({"another"}, bool) == {PAGE}


async def test_what_a_deleted_feed_held_is_replayed_even_if_it_was_still_on_its_way(worker):
    one = worker()
    outbox, feed = outbox_of(one)
    outbox.mark("done", PAGE)
    outbox.mark("under way", "a.test 2")
    outbox.finish("done")
    feed.intact = False
    await outbox.checkpoint()
    outbox.finish("under way")
    assert outbox.take_lost() == await marks(one, outbox) == {PAGE, "a.test 2"}


async def test_a_worker_that_lost_its_lease_sends_nothing(worker):
    one = worker()
    outbox, _ = outbox_of(one)
    outbox.mark("job", PAGE)
    cleared = asyncio.create_task(outbox.cleared_to_send("job"))
    one.be_taken_for_dead()
    await one.frontier.sync()
    assert not await cleared
