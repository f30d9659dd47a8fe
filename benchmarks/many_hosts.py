"""2,000 hosts on as many addresses at default politeness, 100 ms away, a tenth failing or hanging."""

import argparse
import asyncio
import multiprocessing
import resource
import socket
import sys
import time
from collections import defaultdict

from tools import web, workplace

PAGES = 60


def address_of(number: int) -> str:
    return f"127.77.{number // 250}.{number % 250 + 1}"


async def serve(hosts: int, ports, stop, logs) -> None:
    log = defaultdict(list)
    home = web.page("Home", *(f"/p{number}" for number in range(PAGES)))
    bodies = {"/": home} | {
        f"/p{n}": web.page(f"Page {n}", "/", text=web.prose(n, 400)) for n in range(PAGES)
    }
    replies = {path: (200, body.encode()) for path, body in bodies.items()}
    loop = asyncio.get_running_loop()

    class Host(asyncio.Protocol):
        def __init__(self, number: int) -> None:
            self.number = number

        def connection_made(self, transport) -> None:
            self.transport = transport

        def data_received(self, data: bytes) -> None:
            status, body = (
                (503, b"") if self.number % 20 == 0 else replies.get(data.split()[1].decode(), (404, b""))
            )
            hangs = self.number % 20 == 10
            log[self.number].append((time.time(), 0 if hangs else status))
            head = f"HTTP/1.1 {status} X\r\nContent-Type: text/html\r\nContent-Length: {len(body)}\r\n\r\n"
            if not hangs:
                loop.call_later(0.1, self.transport.write, head.encode() + body)

    sockets = [socket.create_server((address_of(number), 0)) for number in range(hosts)]
    for number, listener in enumerate(sockets):
        await loop.create_server(lambda number=number: Host(number), sock=listener)
    ports.put([listener.getsockname()[1] for listener in sockets])
    await asyncio.to_thread(stop.wait)
    logs.put(dict(log))


def run_server(*arguments) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    asyncio.run(serve(*arguments))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=2000)
    parser.add_argument("--seconds", type=int, default=60)
    args = parser.parse_args()
    ports, stop, logs = multiprocessing.Queue(), multiprocessing.Event(), multiprocessing.Queue()
    multiprocessing.Process(target=run_server, args=(args.hosts, ports, stop, logs), daemon=True).start()
    with workplace() as work:
        seeds = (f"http://{address_of(number)}:{port}/\n" for number, port in enumerate(ports.get()))
        (work.folder / "seeds.txt").write_text("".join(seeds))
        run = work.start("-a", "seeds=seeds.txt", max_rate=5, CLOSESPIDER_TIMEOUT=args.seconds)
        pages = len(run.wait(timeout=args.seconds + 120).items)
    stop.set()
    log = logs.get()
    began = min(hits[0][0] for hits in log.values())
    second_half = sum(
        status == 200 and args.seconds / 2 <= at - began < args.seconds - 1
        for hits in log.values()
        for at, status in hits
    )
    busiest = max(
        sum(start <= at < start + 1 for at, _ in hits) for hits in log.values() for start, _ in hits
    )
    print(
        f"{pages / args.seconds:.0f} pages a second over the whole run, with robots.txt, probes and sitemaps"
    )
    print(f"{second_half / (args.seconds / 2 - 1):.0f} pages a second in its second half")
    print(f"at most {busiest} requests reached one server within a second (MAX_RATE is 5)")
    return int(busiest > 6)


if __name__ == "__main__":
    sys.exit(main())
