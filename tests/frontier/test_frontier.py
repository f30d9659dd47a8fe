import pytest
from workers import HOST, entry

from googlebotlike.frontier import host_queue, job
from googlebotlike.frontier.host_queue import QueueStatus
from googlebotlike.frontier.job import Job, JobState
from googlebotlike.policy.verdict import PageState
from googlebotlike.store.base import Batch
from googlebotlike.store.records import Lane


def keys(jobs):
    return [job.entry.key for job in jobs]


async def test_new_urls_go_by_priority_and_take_turns_with_those_that_are_due(worker, clock):
    one = worker()
    for key, priority in ((1, 1), (2, 3), (3, 2)):
        one.frontier.offer(entry(key, priority))
    for key, due in ((7, -5), (8, -9), (9, 60)):
        one.writes.offer(entry(key, lane=Lane.REFRESH, rank=clock() + due))
    await one.turn()
    assert keys(one.jobs()) == [2, 8, 3, 7, 1]


@pytest.mark.parametrize(("continuous", "expected"), [(True, [9]), (False, [])])
async def test_only_a_continuous_crawl_takes_what_falls_due_after_its_start(
    worker, clock, continuous, expected
):
    one = worker(continuous=continuous)
    one.writes.offer(entry(9, lane=Lane.REFRESH, rank=clock() + 60))
    await one.turn()
    assert not one.jobs()
    clock.time += 61
    await one.turn()
    assert keys(one.jobs()) == expected


async def test_a_url_under_the_floor_is_admitted_only_once_it_gains_priority(worker):
    one = worker(min_priority=0.5)
    for key, priority in ((1, 0.9), (2, 0.4), (3, 0.1)):
        one.frontier.offer(entry(key, priority))
    await one.turn()
    assert keys(one.jobs()) == [1] and not one.frontier.queue(HOST).has_work
    one.frontier.credit((HOST, 3), 0.6)
    await one.turn()
    assert keys(one.jobs()) == [3] and one.stored(2).lane is Lane.DISCOVERY


async def test_the_threshold_is_the_last_url_that_the_budget_can_serve(worker):
    one = worker(daily_budget=3)
    for key in range(1, 10):
        one.frontier.offer(entry(key, key))
    await one.turn()
    assert one.frontier.queue(HOST).state.budget.threshold in (6, 7) and keys(one.jobs()) == [9]


async def test_reads_see_pending_writes_until_the_lease_is_lost(worker):
    one = worker()
    one.frontier.offer(entry(1))
    await one.turn()
    [taken] = one.jobs()
    taken.entry.page.state = PageState.INDEXED
    one.frontier.record(taken, Lane.REFRESH, 2e9)
    one.frontier.offer(entry(2))
    one.writes.write("shop/documents", "1", b"text")
    assert await one.writes.read("shop/documents", ["1"]) == {"1": b"text"}
    assert (await one.frontier.find([(HOST, 1)]))[HOST, 1].page.is_indexed and not one.stored(
        1
    ).page.is_indexed

    one.be_taken_for_dead()
    await one.frontier.sync()
    assert not await one.frontier.commit() and not await one.writes.read("shop/documents", ["1"])
    assert not (await one.frontier.find([(HOST, 1)]))[HOST, 1].page.is_indexed
    await one.turn()
    assert sorted(keys(one.jobs())) == [1, 2], "its job is done again, and the URL that it found is kept"


async def test_an_edit_of_another_workers_page_does_not_overwrite_its_result(worker):
    holder = worker()
    holder.frontier.offer(entry(1))
    await holder.turn()
    other = worker()
    seen = (await other.frontier.find([(HOST, 1)]))[HOST, 1]
    [taken] = holder.jobs()
    taken.entry.page.state = PageState.INDEXED
    holder.frontier.record(taken, Lane.REFRESH, 2e9)
    await holder.frontier.sync()
    other.frontier.update(seen, in_sitemap=True)
    await other.frontier.sync()
    stored = holder.stored(1)
    assert (stored.page.state, stored.page.in_sitemap, stored.lane) == ("indexed", True, Lane.REFRESH)


async def test_a_page_that_is_forgotten_while_it_is_fetched_stays_forgotten(worker):
    one = worker()
    one.frontier.offer(entry(1))
    await one.turn()
    one.store.commit(one.frontier.crawler, None, Batch(removals=[(HOST, 1)]))
    await one.frontier.drop_removed()
    assert not one.frontier.record(one.jobs()[0], Lane.REFRESH, 2e9)


async def test_a_stop_puts_back_what_still_waits(worker):
    one = worker()
    one.frontier.offer(entry(1))
    await one.turn()
    assert one.stored(1).lane is Lane.TAKEN
    one.frontier.stop_taking()
    await one.frontier.sync()
    assert one.stored(1).lane is Lane.DISCOVERY


@pytest.mark.parametrize(
    ("table", "start"), [(job.TRANSITIONS, JobState.QUEUED), (host_queue.TRANSITIONS, QueueStatus.UNLEASED)]
)
def test_every_state_can_be_reached_and_only_one_is_final(table, start):
    reached = {start}
    for _ in table:
        reached |= {after for state in reached for after in table[state]}
    assert reached == set(type(start)) and sum(not onward for onward in table.values()) == 1


def test_a_job_refuses_a_transition_that_is_not_in_the_table():
    with pytest.raises(RuntimeError, match="cannot go from"):
        Job(entry(1)).send_back(None)
