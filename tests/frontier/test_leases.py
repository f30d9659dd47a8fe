from workers import HOST, entry

from googlebotlike.store.records import Lane

HOSTS = [f"{name}.test" for name in "abcd"]


def leased(worker):
    return {queue.host for queue in worker.frontier.queues if queue.is_leased}


async def test_hosts_are_shared_with_a_newcomer_and_taken_back_when_it_dies(worker):
    first = worker()
    for host in HOSTS:
        first.frontier.offer(entry(1, host=host))
    await first.turn()
    assert leased(first) == set(HOSTS)
    second = worker()
    for each in (first, second):
        await each.turn()
    assert len(leased(first)) == 2 and leased(second) == set(HOSTS) - leased(first)
    assert all(len(second.jobs(host)) == 1 for host in leased(second))
    second.be_taken_for_dead()
    assert await first.turn(), "it is told to deliver what the other left"
    assert leased(first) == set(HOSTS)


async def test_an_idle_host_is_released_with_the_time_of_its_next_visit(worker, clock):
    one = worker()
    one.frontier.offer(entry(1))
    await one.turn()
    one.frontier.record(one.jobs()[0], Lane.REFRESH, due := clock() + 500)
    await one.turn()
    assert leased(one) == {HOST}
    clock.time += 3
    for _ in range(2):
        await one.turn(busy=False)
    assert not leased(one) and one.leases.next_wake == due and not one.leases.work_elsewhere


async def test_a_worker_waits_for_a_busy_peer(worker):
    idle, busy = worker(), worker()
    await idle.turn(busy=False)
    assert idle.leases.work_elsewhere
    await busy.turn(busy=False)
    await idle.turn(busy=False)
    assert not idle.leases.work_elsewhere


async def test_a_lost_lease_never_looks_like_the_end_of_the_work(worker):
    one = worker()
    one.frontier.offer(entry(1))
    for _ in range(2):
        await one.turn()
    assert not one.leases.work_elsewhere
    one.be_taken_for_dead()
    await one.leases.heartbeat(lambda: False)
    assert not one.frontier.queue(HOST).has_work and one.leases.work_elsewhere
    await one.turn(busy=False)
    assert len(one.jobs()) == 1
