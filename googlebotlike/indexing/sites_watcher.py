"""Notices that the sites file has been edited."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from googlebotlike.errors import UserError
from googlebotlike.indexing.scope import SitePlan, file_version

logger = logging.getLogger(__name__)

LOOK_INTERVAL = 1.0


async def keep_watching(plan: SitePlan, apply: Callable[[], Awaitable[None]]) -> None:
    read = seen = plan.file_version
    while True:
        await asyncio.sleep(LOOK_INTERVAL)
        # Half a file would be a narrower scope, so it must stand still first.
        before, seen = seen, file_version(plan.sites_file)
        if seen != before or seen == read:
            continue
        read = seen
        try:
            plan.read_sites()
        except UserError as error:
            logger.error("The crawl keeps its sites as they were: %s", error)
            continue
        logger.info("%s has changed, and now has %d sites", plan.sites_file, len(plan.scope.sites))
        await apply()
