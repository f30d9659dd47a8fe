"""Builds the frontier and the indexer of one run, and hands each part what it needs."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.dupefilters import BaseDupeFilter
from scrapy.signals import response_downloaded

from googlebotlike import signals
from googlebotlike.compat import engine
from googlebotlike.errors import UserError
from googlebotlike.frontier.commands import CommandWatcher
from googlebotlike.frontier.dispatcher import Dispatcher
from googlebotlike.frontier.feeds import Feeds
from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.leases import Leases
from googlebotlike.frontier.outbox import Outbox
from googlebotlike.frontier.requeue import Requeuer
from googlebotlike.frontier.run import Run
from googlebotlike.frontier.supervisor import Supervisor
from googlebotlike.frontier.termination import Termination
from googlebotlike.frontier.write_buffer import WriteBuffer
from googlebotlike.indexing.audit_records import AuditRecords
from googlebotlike.indexing.brake import Brake
from googlebotlike.indexing.canaries import Canaries
from googlebotlike.indexing.changes import ChangeDetector
from googlebotlike.indexing.discovery import Discovery
from googlebotlike.indexing.documents import Documents
from googlebotlike.indexing.duplicates import Duplicates
from googlebotlike.indexing.handler import PageHandler
from googlebotlike.indexing.indexer import Indexer
from googlebotlike.indexing.known_requests import KnownRequests
from googlebotlike.indexing.link_graph import LinkGraph
from googlebotlike.indexing.link_requests import LinkRequests
from googlebotlike.indexing.page_limits import RunLimit, SiteQuotas
from googlebotlike.indexing.pruning import Pruner
from googlebotlike.indexing.publisher import Publisher
from googlebotlike.indexing.recorder import Recorder
from googlebotlike.indexing.redirects import Redirects
from googlebotlike.indexing.scope import Scope
from googlebotlike.indexing.seeds import Seeds
from googlebotlike.indexing.sitemaps import Sitemaps
from googlebotlike.indexing.spider_answers import SpiderAnswers
from googlebotlike.indexing.spider_cookies import CookieSources
from googlebotlike.indexing.spider_requests import SpiderRequests
from googlebotlike.indexing.upkeep import Upkeep
from googlebotlike.services import Services
from googlebotlike.store.records import Document
from googlebotlike.urls import digest, locate

FIRST_CONTACT = 15.0  # the wait for hosts that fail, in a run that has fetched no page yet


@dataclass(frozen=True)
class Crawl:
    """The parts that the scheduler drives."""

    frontier: Frontier
    writes: WriteBuffer
    leases: Leases
    dispatcher: Dispatcher
    termination: Termination
    supervisor: Supervisor
    outbox: Outbox
    handler: PageHandler
    requests: SpiderRequests
    upkeep: Upkeep
    links: LinkRequests | None
    seeds: Seeds | None
    render_worker: Any
    run_limit: RunLimit


def assemble(
    crawler: Crawler,
    services: Services,
    run: Run,
    worker: str,
    feeds: Feeds,
    own_filter: BaseDupeFilter | None,
) -> Crawl:
    config, store, lifecycle, plan = services.config, services.own_store, services.lifecycle, services.plan
    rates, now, count, spider = services.rates, services.store.now, lifecycle.count, crawler.spider
    assert spider

    writes = WriteBuffer(store, run.name)
    frontier = Frontier(
        config, store, writes, services.queues, rates, services.ready.notify, crawler=run.name, worker=worker
    )
    outbox, requeuer = Outbox(store, frontier, writes, feeds), Requeuer(store, frontier, lifecycle.spawn)
    scope = plan.scope if plan else Scope(())
    quotas, run_limit = SiteQuotas(scope, requeuer), RunLimit(config.max_pages)
    documents = Documents(
        writes, frontier.spaces, outbox, lambda: now() - store.skew, count, quotas.note_event
    )
    changes = ChangeDetector(
        documents, frontier, lifecycle, now, lambda url: scope.site_of(url).changes or config.changes
    )
    graph = LinkGraph(frontier, writes)
    pruner = Pruner(frontier, requeuer, count, enabled=config.prune)

    # Only a spider with a plan leaves links, redirects and rendering to us.
    discovery = seeds = redirects = render = links = render_worker = None
    if plan:
        depth_limit, follows = crawler.settings.getint("DEPTH_LIMIT"), config.crawler_class != "fetcher"
        discovery = Discovery(
            plan.scope,
            frontier,
            graph,
            pruner,
            run.score,
            count,
            depth_limit=depth_limit,
            follows_links=follows,
        )
        seeds = Seeds(plan, store, frontier, discovery)

    def key_of(url: str) -> int:
        return locate(url).key if plan else digest(crawler.request_fingerprinter.fingerprint(Request(url)))

    in_scope = plan.scope.has_host if plan else lambda host: True
    is_crawled = plan.scope.has_host if plan else lambda host: frontier.existing_queue(host) is not None
    canaries = Canaries(
        store, frontier, services.fetcher, services.robots, services.analyser, changes, is_crawled, config.max_bytes, key_of
    )  # fmt: skip
    if discovery and seeds:
        redirects = Redirects(frontier, discovery, seeds.widen_scope, canaries.has_moved)
    brake = Brake(config, frontier, canaries, requeuer, lifecycle, now)
    most_waiting = crawler.settings.getint("CONCURRENT_REQUESTS") // 2
    duplicates = Duplicates(
        frontier, writes, documents, discovery, rates, lifecycle, now, by_content=config.prune, most_waiting=most_waiting
    )  # fmt: skip
    audits = AuditRecords(writes, frontier.spaces)
    recorder = Recorder(
        config, frontier, documents, duplicates, graph, audits, discovery, pruner, lifecycle, now
    )
    if (
        plan
        and discovery
        and redirects
        and (config.render != "off" or plan.renders)
        and _can_render(services)
    ):
        from googlebotlike.render.stage import RenderTriage

        render = RenderTriage(config, store, frontier, writes, rates, discovery, graph, redirects)
    indexer = Indexer(
        config, frontier, services.analyser, services.resolver, rates, changes, brake, duplicates, recorder, now,
        quotas=quotas, run_limit=run_limit,
        discovery=discovery, redirects=redirects, render=render, page_version=getattr(spider, "page_version", None),
    )  # fmt: skip
    if plan and discovery and seeds and redirects:
        sitemaps = Sitemaps(config, frontier, discovery, audits, services.robots, services.pool, now)
        links = LinkRequests(
            plan, store, frontier, writes, discovery, seeds, sitemaps, redirects, pruner, requeuer, indexer, quotas, render,
            lifecycle, spider.request_for_link,  # type: ignore[attr-defined]
        )  # fmt: skip

    one_pass = config.tiers[0] if config.continuous else math.inf
    known = KnownRequests(spider, frontier, lifecycle, now, one_pass)
    cookies = CookieSources(spider, frontier, services.in_flight, services.fetcher, lifecycle, now, one_pass)
    if config.incremental and not plan and crawler.settings.getbool("COOKIES_ENABLED"):
        crawler.signals.connect(cookies.note_response, response_downloaded)
    requests = SpiderRequests(
        spider, config, run, frontier, writes, graph, pruner, known, cookies, crawler.stats,
        crawler.request_fingerprinter.fingerprint, own_filter, now,
    )  # fmt: skip
    answers = SpiderAnswers(
        config, frontier, writes, outbox, indexer, recorder, now, resumable=run.resumable, indexes=not plan
    )
    publisher = Publisher(
        frontier, documents, outbox, count, partial(_signal_gone, crawler),
        partial(engine.process_item, crawler) if plan else None, run_limit, replays_by_fetching=not plan or plan.is_extended,
        markdown=config.markdown,
    )  # fmt: skip
    handler = PageHandler(
        frontier, outbox, publisher, recorder, requeuer, requests, answers, links, render, lifecycle,
        resumable=run.resumable, incremental=run.indexes,
    )  # fmt: skip
    if render:
        render_worker = _render_worker(crawler, services, frontier, render, indexer, handler)

    def patience(cause: str) -> float:
        """Seeds that are all dead should be reported soon, unless a server or the user has named a time."""
        chosen = crawler.settings["GOOGLEBOTLIKE_MAX_WAIT"] is not None or "Retry-After" in cause
        return config.max_wait if chosen or not links or links.answering_hosts else FIRST_CONTACT

    dispatcher = Dispatcher(
        config, frontier, services.throttle, services.ready, services.in_flight, handler, now
    )
    termination = Termination(frontier, dispatcher, services.in_flight, services.throttle, patience, now)
    leases = Leases(store, frontier, writes, rates, plan.scope.signature if plan else "", in_scope)
    supervisor = Supervisor(
        config, lifecycle, frontier, leases, dispatcher, termination, outbox, handler, in_scope=in_scope,
        poll_commands=CommandWatcher(store, frontier, rates, services.robots, lifecycle.announce).poll,
        poll_spider=getattr(spider, "schedule_next_requests", None), resumable=run.resumable, hurried=bool(plan),
    )  # fmt: skip
    upkeep = Upkeep(config, store, run.name, graph, services.store_worker)
    return Crawl(
        frontier, writes, leases, dispatcher, termination, supervisor, outbox, handler, requests, upkeep, links, seeds,
        render_worker, run_limit,
    )  # fmt: skip


def _can_render(services: Services) -> bool:
    try:
        from googlebotlike.render.browser import find_chromium

        return bool(find_chromium(services.config.chromium))
    except UserError as error:
        # Raised from here, it would leave Scrapy half open, with tracebacks to say so.
        services.lifecycle.fail(error)
        return False


def _render_worker(
    crawler: Crawler,
    services: Services,
    frontier: Frontier,
    triage: Any,
    indexer: Indexer,
    handler: PageHandler,
) -> Any:
    """Playwright is imported only by a crawl that renders."""
    from googlebotlike.render.probes import RenderedProbes
    from googlebotlike.render.renderer import Renderer
    from googlebotlike.render.resources import Resources
    from googlebotlike.render.worker import RenderWorker

    assert services.plan
    config, store, lifecycle, resolver = (
        services.config,
        services.store,
        services.lifecycle,
        services.resolver,
    )
    resources = Resources(
        crawler, config, frontier, services.rates, services.robots, resolver, lifecycle, store.now
    )  # fmt: skip
    agent = getattr(crawler.spider, "user_agent", crawler.settings["USER_AGENT"])
    renderer = Renderer(config, agent, resources, services.analyser, resolver, lifecycle)
    probes = RenderedProbes(store, services.robots, services.fetcher, renderer, resources, lifecycle)
    return RenderWorker(
        crawler, config, frontier, triage, renderer, probes, services.analyser, indexer, handler,
        services.in_flight, services.plan.scope.has_host, lifecycle, store.now,
    )  # fmt: skip


async def _signal_gone(crawler: Crawler, document: Document) -> BaseException | None:
    results = await crawler.signals.send_catch_log_async(
        signals.page_gone, url=document.url, reason=document.reason, spider=crawler.spider
    )
    return next((result for _, result in results if isinstance(result, BaseException)), None)
