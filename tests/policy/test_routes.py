from googlebotlike.policy.pace import Limits, Observation, Pace, Result, observe

LIMITS, NOW = Limits(1.0, 5.0), 1000.0


def see(pace, result, route, url=0, at=NOW, **more):
    observe(pace, Observation(result, url, "trouble", route=route, **more), LIMITS, at)


def test_retry_after_binds_only_the_proxy_that_was_told():
    see(pace := Pace(), Result.RATE_LIMITED, "a", retry_after=600)
    see(pace, Result.GOOD, "a")  # it was under way
    assert pace.routes["a"].paused_until == NOW + 600 and pace.paused_until <= NOW + 1


def test_a_dead_proxy_is_tried_ever_less_often_while_the_host_goes_on():
    pace, waits, at = Pace(), [], NOW
    for url in range(1, 9):
        see(pace, Result.SILENT, "dead", url, at)
        see(pace, Result.GOOD, "sound", at=at)
        waits.append(max(0, pace.routes["dead"].paused_until - at))
        at += waits[-1] + 1
    assert waits == [0, 0, 1, 2, 4, 8, 16, 32] and not pace.paused_until
    see(pace, Result.GOOD, "dead", at=at)
    assert not pace.routes


def test_a_host_that_fails_by_every_proxy_is_paused():
    pace = Pace()
    for url in range(1, 4):
        see(pace, Result.OVERLOADED, f"proxy{url}", url)
    assert pace.paused_until > NOW
