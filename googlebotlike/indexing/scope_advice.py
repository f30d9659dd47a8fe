"""Notices a crawl that went further, or less far, than its user is likely to have meant."""

from collections import Counter
from collections.abc import Iterator

from msgspec import structs

from googlebotlike.indexing.scope import SitePlan
from googlebotlike.indexing.visit import Visit
from googlebotlike.inputs.sites import Site
from googlebotlike.policy.verdict import PageState
from googlebotlike.wording import counted

MOST_REMARKS = 5


class ScopeAdvice:
    """It counts first visits only, so each remark comes in the run that met its cause."""

    def __init__(self, plan: SitePlan) -> None:
        self._plan = plan
        self._counts: dict[str, Counter[str]] = {}  # by host, without www.
        self._folders: dict[str, set[str]] = {}  # of its seeds
        self._moved: dict[str, str] = {}

    def note(self, visit: Visit) -> None:
        page, host = visit.page, visit.entry.host.removeprefix("www.")
        if not visit.is_first or page.is_sitemap:
            return
        scope, counts = self._plan.scope, self._counts.setdefault(host, Counter())
        if page.depth == 0:
            self._folders.setdefault(host, set()).add(_folder_of(scope.site_of(page.url), page.url))
            if page.via and scope.site_of(page.url).scope == "path" and scope.refusal_by_site(page.url):
                self._moved[page.via[0]] = page.url
        if not visit.analysis:
            return
        counts["read"] += 1
        counts["indexed"] += page.is_indexed
        counts["noindex"] += page.state is PageState.NOINDEX
        if visit.analysis.directives.nofollow:
            counts["nofollow"] += 1
            counts["seed nofollow"] += page.depth == 0
        if page.is_indexed and 0 < len(folders := self._folders.get(host, ())) < 100:
            path = "/" + page.url.partition("?")[0].split("/", 3)[3] + "/"
            counts["outside"] += not path.startswith(tuple(folders))

    def remarks(self) -> list[str]:
        found = [remark for host in self._folders for remark in self._about(host, self._counts[host])]
        found += [
            f'{seed} leads to {url}, which is outside its scope = "path". Give that URL instead.'
            for seed, url in self._moved.items()
        ]
        more = len(found) - MOST_REMARKS
        return found[:MOST_REMARKS] + [f"{counted(more, 'more such remark')} left out."] * (more > 0)

    def _about(self, host: str, counts: Counter[str]) -> Iterator[str]:
        if counts["outside"] and not any(site.scope for site in self._plan.scope.sites_on(host)):
            yield (
                f"The crawl of {host} left {', '.join(sorted(self._folders[host])[:3])} for "
                f'{counted(counts["outside"], "page")}. scope = "path" (--scope path) keeps it there.'
            )
        if counts["seed nofollow"] or counts["nofollow"] > max(counts["read"] / 2, counts["noindex"]):
            yield _ignoring("nofollow", host, counts, "their links were not followed")
        if counts["noindex"] > counts["indexed"] <= 1:
            yield _ignoring("noindex", host, counts, "they were not delivered")


def _folder_of(site: Site, url: str) -> str:
    return structs.replace(site, url=url, scope="path").folder


def _ignoring(word: str, host: str, counts: Counter[str], result: str) -> str:
    return (
        f"{host} says {word} on {counts[word]:,} of {counted(counts['read'], 'page')}, so {result}. "
        f'If the site is yours, ignore = ["{word}"] (--ignore {word}) overrules that.'
    )
