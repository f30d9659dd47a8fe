"""The bytes that a crawled page takes in each store, and what they hold."""

import argparse
from collections import Counter
from contextlib import closing

from docsites import DOC_SITES, serve_doc_sites
from tools import workplace

from redis_server import RedisServer  # isort: skip
from googlebotlike.store.location import open_store


def parts_of(store) -> Counter:
    sizes = Counter()
    for space in store.spaces():
        sizes[space.rpartition("/")[2]] += sum(len(key) + len(value) for key, value in store.scan(space))
    return sizes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, choices=range(1, len(DOC_SITES) + 1), default=len(DOC_SITES))
    args = parser.parse_args()
    with serve_doc_sites(args.sites) as sites, workplace() as work:
        pages = len(work.crawl(*sites).items)
        folder = work.folder / ".googlebotlike"
        on_disk = sum(path.stat().st_size for path in folder.glob("store.sqlite3*"))
        with RedisServer(work.folder / "redis") as redis:
            work.command("copy", redis.url)
            in_memory = sum(redis.client.memory_usage(key, samples=0) for key in redis.client.scan_iter())
        print(f"{pages:,} pages. Bytes for each: SQLite {on_disk // pages:,}, Redis {in_memory // pages:,}")
        with closing(open_store(str(folder), create=False)) as store:
            for part, size in parts_of(store).most_common():
                if size >= 10 * pages:
                    print(f"  {part}: {size // pages:,}")
        work.crawl(*sites, "--store", "uncached", cache_size=1)
        uncached = sum(path.stat().st_size for path in work.folder.glob("uncached/store.sqlite3*"))
        print(
            f"Without the cache, whose copies a lone crawler keeps for an hour: SQLite {uncached // pages:,}"
        )


if __name__ == "__main__":
    main()
