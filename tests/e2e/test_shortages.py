from web import flat_site

SHORT_OF_FILES = """
    import errno, itertools, socket
    from googlebotlike.spiders.site import SiteSpider

    connect, calls = socket.socket.connect, itertools.count()

    def connect_now_and_then(self, address):
        if next(calls) in (0, 3):  # for robots.txt, and for a later request
            raise OSError(errno.EMFILE, "Too many open files")
        return connect(self, address)

    socket.socket.connect = connect_now_and_then

    class Short(SiteSpider):
        name = "short"
"""


def test_our_own_lack_of_files_is_waited_out_and_blamed_on_no_host(serve, work):
    site = serve({path: (200, {"Connection": "close"}, body) for path, body in flat_site(3).items()})
    work.project(SHORT_OF_FILES)
    run = work.spider("short", "-a", f"url={site.url}", RETRY_ENABLED=0, CONCURRENT_REQUESTS=10**9)
    assert len(run.items) == 4 and run.log.count("no fault of any host") == 1
    assert "googlebotlike/backoff/" not in run.log and "scheduler/dequeued" in run.log
    assert "CONCURRENT_REQUESTS is lowered" in run.log
