import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from googlebotlike.report.buckets import SLOTS, WIDTHS, Bucket, save, traffic_space
from googlebotlike.report.charts import charts_of
from googlebotlike.report.figures import byte_size, period, readable, share
from googlebotlike.report.timeline import MOST_POINTS, read_traffic
from googlebotlike.store.location import open_store
from googlebotlike.store.sqlite import SqliteStore

START, DAY = 1_800_000_000, 86400


def second(at, requests=1, status="200"):
    return Bucket(at, at, requests, 100 * requests, requests, 0.25 * requests, statuses={status: requests})


@pytest.mark.parametrize(
    "span", [0, 5, 119, 399, 400, 3600, 7000, DAY, 2 * DAY, 16 * DAY, 17 * DAY, 150 * DAY, 398 * DAY]
)
def test_a_crawl_of_any_length_is_charted_whole(span):
    store, chance = SqliteStore(None), random.Random(span)
    times = sorted([START, START + span, *(START + chance.randint(0, span) for _ in range(60))])
    buckets = [second(at, chance.randint(1, 5000), chance.choice(["200", "304", "503"])) for at in times]
    for start in range(0, len(buckets), 7):
        save(store, "site", buckets[start : start + 7])

    traffic = read_traffic(store, ["site"])
    assert (traffic.first, traffic.last) == (START, START + span)
    assert sum(point.requests for point in traffic.points) == sum(bucket.requests for bucket in buckets)
    assert sum(point.failed for point in traffic.points) == traffic.by_status["503"]
    assert sum(point.requests for burst in traffic.bursts for point in burst) == traffic.requests
    assert min(span + 1, 16) <= len(traffic.points) <= MOST_POINTS
    assert {point.milliseconds for point in traffic.points} <= {250, None}
    for chart in charts_of(traffic):
        assert 45 <= max(mark.height for mark in chart.marks) <= 100.001
        assert all(0 < mark.x < 100 for mark in chart.marks)
        assert (3 if span > 5 else 1) <= len({label for _, label in chart.times}) == len(chart.times)


def test_crawls_a_day_apart_are_each_charted_and_the_peak_adds_up_over_processes():
    store = SqliteStore(None)
    for start in (START, START + DAY + 100):
        save(store, "site", [second(start + at, 5) for at in range(30)])
    save(store, "site", [second(START + DAY + 100, 4)])
    traffic = read_traffic(store, ["site"])
    assert (traffic.burst_step, [len(burst) for burst in traffic.bursts]) == (1, [30, 30])
    assert len(charts_of(traffic)[0].breaks) == 1
    save(store, "site", [second(START + 2 * DAY + at) for at in range(SLOTS)])
    assert read_traffic(store, ["site"]).peak_rate == 9


def test_old_traffic_makes_way_for_new():
    store = SqliteStore(None)
    for start in range(0, 1000, 50):
        save(store, "site", [second(START + day * (DAY + 1)) for day in range(start, start + 50)])
    assert len(list(store.scan(traffic_space("site")))) <= SLOTS * len(WIDTHS)
    traffic = read_traffic(store, ["site"])
    assert traffic.requests == sum(point.requests for point in traffic.points) == SLOTS


def test_writers_at_the_same_time_lose_nothing(tmp_path):
    def write(_):
        store = open_store(str(tmp_path))
        for _ in range(25):
            save(store, "site", [second(START)])
        store.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    assert read_traffic(open_store(str(tmp_path)), ["site"]).requests == 100


def test_sizes_shares_periods_and_urls_are_written_for_people():
    kept = "https://a.test/xn--e1afmkfd.html?%20%2F%E2%80%AE+%FF"
    assert (
        readable(f"https://me:pw@xn--e1afmkfd.test/%D1%87%D0%B0%D0%B9 {kept}")
        == f"https://пример.test/чай {kept}"
    )
    assert [byte_size(size) for size in (0, 1023, 1536, 15 * 2**20)] == ["0 B", "1,023 B", "1.5 KB", "15 MB"]
    assert [share(part, 1000) for part in (0, 1, 500, 999, 1000)] == ["0%", "<1%", "50%", ">99%", "100%"]
    assert [period(seconds) for seconds in (0.5, 900, DAY, 1.5 * DAY, 90 * DAY)] == [
        "0.5 seconds",
        "15 minutes",
        "day",
        "36 hours",
        "90 days",
    ]
