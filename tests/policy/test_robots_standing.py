from googlebotlike.policy.robots import RobotsFile, Standing, after_answer, after_outage, expires_at, standing

NOW, HOUR, DAY = 1e9, 3600, 86400


def test_max_age_may_only_shorten_the_day_and_not_below_an_hour():
    lives = [
        expires_at(after_answer(200, "", header, NOW), DAY) - NOW
        for header in ("", "max-age=5", "public, max-age=7200", "max-age=9999999", "s-max-age=5")
    ]
    assert lives == [DAY, HOUR, 2 * HOUR, DAY, DAY]


def test_an_outage_stops_the_crawl_and_then_the_last_copy_serves():
    with_copy = after_outage(after_answer(200, "Disallow: /x", "", NOW - DAY), "HTTP 503", False, NOW)
    without = after_outage(RobotsFile(), "HTTP 503", False, NOW)
    moments = (NOW, NOW + 11 * HOUR, NOW + 13 * HOUR, NOW + 29 * DAY, NOW + 31 * DAY)
    wait, obey, allow = Standing.WAIT, Standing.OBEY, Standing.ALLOW_ALL
    assert [standing(with_copy, at)[0] for at in moments] == [wait, wait, obey, obey, allow]
    assert [standing(without, at)[0] for at in moments] == [wait, wait, wait, wait, allow]


def test_retries_spread_out_to_an_hour():
    file, now = RobotsFile(), NOW
    for _ in range(2000):
        file = after_outage(file, "timed out", False, now)
        wait, now = expires_at(file, DAY) - now, expires_at(file, DAY)
    assert (wait, file.failing_since) == (HOUR, NOW)
