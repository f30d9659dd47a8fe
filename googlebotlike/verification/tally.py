"""Counts hits by visitor and page, checks each address once, and sums up.

The counts live in a temporary database, since a log can name more pages and addresses than fit in memory.
"""

import asyncio
import sqlite3
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import groupby, islice
from operator import itemgetter
from typing import NamedTuple

from googlebotlike.errors import UserError
from googlebotlike.verification.access_log import Hit
from googlebotlike.verification.verdict import (
    Address,
    Confirmation,
    CrawlerClass,
    Result,
    judge,
    parse_address,
)

CONCURRENCY = 50
RESULTS: tuple[Result, ...] = ("real", "fake", "unknown")

_BATCH = 20_000
_SCHEMA = """
    CREATE TABLE hits (address, claim, page, status, count);
    CREATE TABLE verdicts (address, claim, result, class, name, reason, count, PRIMARY KEY (address, claim));
"""

Check = Callable[[Address], Awaitable[Confirmation]]


class Visitor(NamedTuple):
    address: str
    result: Result
    crawler_class: CrawlerClass | None
    name: str | None
    reason: str
    hits: int


class Total(NamedTuple):
    addresses: int
    hits: int
    pages: int
    top_pages: list[tuple[str, int]]


class LogSummary(NamedTuple):
    all_real: bool  # of those that claim to be Google
    totals: dict[Result, Total]
    visitors: list[Visitor]


def summarise(hits: Iterable[Hit], check: Check, top: int) -> LogSummary:
    """Each total lists its `top` most visited pages."""
    with _checked(hits, check) as db:
        doubted = db.execute("SELECT 1 FROM verdicts WHERE result != 'real' AND claim != 'unstated'")
        totals = {result: _total(db, result, top) for result in RESULTS}
        return LogSummary(not doubted.fetchone(), totals, _visitors(db))


def googlebot_fetches(hits: Iterable[Hit], check: Check) -> tuple[list[tuple[str, str, int]], Counter[str]]:
    """How often Google's common crawlers really got each page with each status; and all hits by result."""
    with _checked(hits, check) as db:
        fetches = db.execute(
            """SELECT page, status, sum(hits.count) FROM hits CROSS JOIN verdicts USING (address, claim)
               WHERE result = 'real' AND page != '' AND (claim = 'common' OR claim = 'unstated' AND class = 'common')
               GROUP BY page, status"""
        ).fetchall()
        return fetches, Counter(dict(db.execute("SELECT result, sum(count) FROM verdicts GROUP BY result")))


@contextmanager
def _checked(hits: Iterable[Hit], check: Check) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect("")) as db:
            db.executescript(_SCHEMA)
            _count(db, iter(hits))
            asyncio.run(_check_all(db, check))
            yield db
    except sqlite3.OperationalError as error:
        raise UserError(f"cannot keep the counts in a temporary file ({error}); set TMPDIR") from None


def _count(db: sqlite3.Connection, hits: Iterator[Hit]) -> None:
    while batch := Counter(islice(hits, _BATCH)):
        db.executemany(
            "INSERT INTO hits VALUES (?, ?, ?, ?, ?)", ((*hit, count) for hit, count in batch.items())
        )


async def _check_all(db: sqlite3.Connection, check: Check) -> None:
    # The order mixes networks, so that one with broken DNS does not look like a dead DNS server.
    rows = db.execute(
        "SELECT address, claim, sum(count) FROM hits GROUP BY 1, 2 ORDER BY substr(address, -2), 1"
    )
    waiting = ((client, list(claims)) for client, claims in groupby(rows, itemgetter(0)))

    async def work() -> None:
        for client, claims in waiting:
            address = parse_address(client)
            evidence = (
                await check(address) if address else Confirmation(None, "the log gives no address for it")
            )
            for _, claim, count in claims:
                result, reason = judge(claim, evidence)
                kind = evidence.crawler_class if result == "real" else None
                if result != "other":
                    verdict = client, claim, result, kind, evidence.name, reason, count
                    db.execute("INSERT INTO verdicts VALUES (?, ?, ?, ?, ?, ?, ?)", verdict)

    await asyncio.gather(*(work() for _ in range(CONCURRENCY)))


def _total(db: sqlite3.Connection, result: Result, top: int) -> Total:
    addresses, hits = db.execute(
        "SELECT count(DISTINCT address), total(count) FROM verdicts WHERE result = ?", [result]
    ).fetchone()
    pages = db.execute(
        """SELECT page, sum(hits.count), count(*) OVER () FROM hits CROSS JOIN verdicts USING (address, claim)
           WHERE result = ? AND page != '' GROUP BY page ORDER BY 2 DESC, page LIMIT ?""",
        [result, top],
    ).fetchall()
    return Total(
        addresses, int(hits), pages[0][2] if pages else 0, [(page, count) for page, count, _ in pages]
    )


def _visitors(db: sqlite3.Connection) -> list[Visitor]:
    rows = db.execute(
        """SELECT address, result, class, name, min(reason), sum(count) FROM verdicts
           GROUP BY address, result ORDER BY 6 DESC, address"""
    )
    return [Visitor(*row) for row in rows]
