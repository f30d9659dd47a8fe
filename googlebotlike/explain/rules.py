"""What a stored robots.txt says to this crawler, and what it would say to Googlebot."""

from functools import lru_cache
from typing import Any

from googlebotlike.explain.topics import Topic, when
from googlebotlike.inputs.robots import Rules
from googlebotlike.policy.robots import RobotsFile, Standing, expires_at, standing
from googlebotlike.store.records import RunSettings

_parse = lru_cache(maxsize=64)(Rules)


def rules_in_force(file: RobotsFile, settings: RunSettings, now: float) -> Rules | None:
    """None while the origin's URLs must wait."""
    verdict = standing(file, now)[0]
    if verdict is Standing.WAIT:
        return None
    text = file.text if verdict is Standing.OBEY else ""
    return _parse(text or "", settings.tokens, ignore_star=settings.crawler_class == "special")


def robots_topic(file: RobotsFile, url: str, settings: RunSettings, now: float) -> Topic:
    ours = _verdict(rules_in_force(file, settings, now), url)
    googles = _verdict(rules_in_force(file, RunSettings(tokens=("googlebot",)), now), url)
    state = standing(file, now)[1]
    if ours["allowed"] is None:
        sentences = [f"No verdict: {state}."]
    else:
        differs = "differs: it is" if googles["allowed"] != ours["allowed"] else "too is"
        sentences = [
            f"{settings.tokens[0]} is {_in_words(ours)}",
            f"Googlebot {differs} {_in_words(googles)}",
            f"{state}; read {when(file.fetched_at, now)}." if file.fetched_at else f"{state}.",
        ]
    if file.failing_since:
        sentences.append(f"It has failed since {when(file.failing_since, now)}.")
    elif file.text is not None and expires_at(file, settings.robots_ttl) <= now:
        sentences.append("That copy is old, so it will be read again before the next fetch.")
    obeyed = settings.obeys_robots and settings.crawler_class != "fetcher"
    if not obeyed:
        why = "a fetcher was given" if settings.obeys_robots else "of a crawler with ROBOTSTXT_OBEY = False"
        sentences.append(f"The rules are not applied to the URLs {why}.")
    facts = {**ours, "token": settings.tokens[0], "state": state, "obeyed": obeyed, "googlebot": googles}
    return Topic("robots.txt", sentences, {"robots": facts})


def _verdict(rules: Rules | None, url: str) -> dict[str, Any]:
    return {"allowed": rules and rules.allows(url), "line": rules and rules.deciding_line(url)}


def _in_words(verdict: dict[str, Any]) -> str:
    word = "allowed" if verdict["allowed"] else "disallowed"
    return f"{word} by {verdict['line']}" if verdict["line"] else f"{word}, as no rule matches."


def directives_topic(ours: str, googles: str) -> Topic:
    """Each is in the words of `Page.directives`."""
    sentences = [f"Meta tags and headers say {ours or 'nothing'} to us"]
    sentences[0] += (
        ", and the same to Googlebot." if ours == googles else f", but {googles or 'nothing'} to Googlebot."
    )
    return Topic("Directives", sentences, {"directives": ours, "googlebot_directives": googles})
