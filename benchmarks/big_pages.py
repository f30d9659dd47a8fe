"""Peak memory of all a crawl's processes while 200 hosts each send a page of 14 MB, slowly."""

import argparse
import sys
import time
import zlib

from tools import web, workplace
from usage import cpu_seconds, resident_megabytes

SIZE, PIECES = 14_000_000, 50


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=20, help="that a page takes to arrive")
    parser.add_argument("--gzip", action="store_true")
    parser.add_argument("--text", action="store_true", help="all of it is prose, and not mostly a script")
    args = parser.parse_args()
    filler = "".join(f"<p>{web.prose(number, 200)}</p>" for number in range(SIZE // PIECES // 1000))
    piece = (filler if args.text else f"<script>/*{filler}*/</script>").encode()

    def slowly(hit):
        packer = zlib.compressobj(1, wbits=31)
        for part in [
            f"<title>Big</title><p>{web.prose(hit.headers['Host'])}</p>".encode(),
            *[piece] * (SIZE // len(piece)),
        ]:
            yield packer.compress(part) if args.gzip else part
            time.sleep(args.seconds / PIECES)
        yield packer.flush() if args.gzip else b""

    headers = {"Content-Encoding": "gzip"} if args.gzip else {}
    site = web.Site({"/": lambda hit: (200, headers, slowly(hit))}, address=web.EVERY_LOOPBACK)
    with workplace() as work:
        (work.folder / "seeds.txt").write_text(
            "".join(f"http://127.61.{n // 250}.{n % 250 + 1}:{site.port}/\n" for n in range(args.hosts))
        )
        run, peak, cpu, started = work.start("-a", "seeds=seeds.txt", max_rate=5), 0.0, 0.0, time.time()
        while run.popen.poll() is None:
            peak, cpu = max(peak, resident_megabytes(run.popen.pid)), max(cpu, cpu_seconds(run.popen.pid))
            time.sleep(0.05)
        with run.wait().feed.open("rb") as feed:
            pages = sum(1 for _ in feed)
    print(
        f"{pages} pages from {site.pages['/']} requests in {time.time() - started:.0f} s and {cpu:.0f} s of CPU; {peak:.0f} MB at the peak"
    )
    return int(pages != args.hosts)


if __name__ == "__main__":
    sys.exit(main())
