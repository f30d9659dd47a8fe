"""What an element's tag, role, class and id say about its part in a page."""

import re
from enum import IntEnum, auto
from functools import lru_cache


class Part(IntEnum):
    """In order of precedence."""

    NONE = 0
    MAIN = auto()
    LINE_NUMBERS = auto()
    CONTROL = auto()  # a comment form, or a link to edit a section
    FURNITURE = auto()  # navigation, cookie notices and dialogs
    AD = auto()
    COUNTER = auto()  # a clock, or a count of views or comments
    TEASERS = auto()  # related or popular pages
    SIDEBAR = auto()
    MARGIN = auto()  # a header, footer or aside: the site's outside an article, the author's inside one
    MENU = auto()  # boilerplate if it is mostly links; a restaurant's menu is not


_BY_ROLE = {
    "@main": Part.MAIN,
    **dict.fromkeys(("@navigation", "@search", "@dialog", "@alertdialog", "@menubar"), Part.FURNITURE),
    **dict.fromkeys(("@banner", "@contentinfo", "@complementary"), Part.MARGIN),
    "@timer": Part.COUNTER,
}
_BY_TAG = {
    "main": Part.MAIN,
    **dict.fromkeys(("nav", "dialog", "search"), Part.FURNITURE),
    **dict.fromkeys(("header", "footer", "aside"), Part.MARGIN),
}
# Matched against one class or id at a time, as lower-case words with spaces between.
_BY_NAME = {
    Part.LINE_NUMBERS: r"line\ ?(?:nos?|num(?:ber)?s?)(?:div)? | ^lnt?$ | ln\ numbers | ^gutter$",
    Part.CONTROL: r"""comments?\ ?(?:form|respond)$ | ^respond$ | edit\ ?section | sec\ ?edit | print\ ?footer
        | copy\ ?(?:button|btn)""",
    Part.FURNITURE: r"""(?: cookies? | consent | gdpr ) \ ? (?: banner | notice | notification | consent | bar
          | law | popup | message | warning | modal | dialog | overlay | alert | box | info | disclaimer )
        | onetrust | cookiebot | cc\ window | nav\ ?(?: bar | header | footer ) | breadcrumbs?
        | skip\ ?(?: links? | nav | to ) | newsletter\ (?: signup | form | popup | box )""",
    Part.AD: r"""(?: ads? | adverts? | advertis(?:ing|ements?) | ad(?:slot|unit|box|sense|sbygoogle) | dfp
          | sponsored | sponsor$ | promo$ | promo\ (?:box|banner) | ^banner$ | werbung | publicidade?
          | reklama ) (?! .* \b(?: price | description | title | details? )\b )""",
    Part.COUNTER: r"""(?: view | comment | like | share | visit | visitor | hit | read )s? \ ?count(?:er)?
        | (?:page)?views$ | ^counter$ | clock$ | time\ ?ago | countdown | csrf | nonce | ^today$
        | (?: current | server | local | render | relative ) \ (?: time | date )""",
    Part.TEASERS: r"""related | trending | popular | most\ (?:read|viewed) | recommendations | recommended
        | recirc\w* | outbrain | taboola | also\ (?:like|bought|viewed) | recently\ viewed
        | (?:up|cross)\ ?sells?""",
    Part.SIDEBAR: r"\w*side\ ?bar | right\ rail | widget\ area | ^(?:(?:site|page|main|global)\ )?footer",
    Part.MARGIN: r"^(?:(?:site|global)\ )?header$ | masthead | ^cookies?$",
    Part.MENU: r"\w*menu | nav(?:igation)? | footer | share | sharing | social | pagination | pager",
}
_PATTERNS = [(part, re.compile(rf"\b(?:{words})\b", re.VERBOSE)) for part, words in _BY_NAME.items()]
_ANY_PATTERN = re.compile(rf"(?:^|\ )(?:{'|'.join(_BY_NAME.values())})\b", re.VERBOSE)
_DESCRIBES_STATE = re.compile(r"(?:tag|category|is)\ |.*\b(?:has|with|without|no|non|not|free)\b")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_AUTHORED = re.compile(
    r"\b(?:footnotes?|footnote-list|admonition|note|callout|warning|infobox|section|sect\d)(?![^\s])"
)
_HASH = re.compile(
    r"\d[a-zA-Z]+\d|\d[aA][dD]|[aA][dD]\d+[a-zA-Z]|[A-Z]{2}[a-z][A-Z]"
)  # generated names spell "ad" by chance
_NAMED_BY_ID = frozenset({"div", "ul", "span", "table", "td", "p", "aside", "form"})
_TELLING = frozenset({"id", "role", "itemprop", "hidden", "aria-hidden", "style"})
_NOT_DISPLAYED = re.compile(r"display:\s*none")
_LONGEST_NAME, _LONGEST_CLASSES = 60, 240

PRICE = re.compile(r"[$€£¥₹]\s?\d|\d\s?(?:[$€£¥₹円]|zł|kr\b)")
TEASER_HEADING = re.compile(
    r"""\W* (?: related
    (?:\ (?:articles?|stories|posts?|news|content|products?|items|links|reading|coverage))?
      | trending (?:\ \w+)? | (?:most\ )?popular (?:\ (?:now|posts|stories|articles|today))?
      | most\ (?:read|viewed|shared) | recommended\ (?:for\ you|articles|stories|posts)
      | you\ (?:may|might)\ (?:also\ )?(?:like|enjoy) | (?:also\ read | read\ (?:also|next|more))
      | more\ (?:stories|like\ this|from\ .{1,30}) | (?:customers|people|readers)\ also\ \w+
      | ähnliche\ \w+ | mehr\ zum\ thema | meistgelesen | (?:à\ )?lire\ aussi | articles\ similaires
      | \w+\ relacionad[oa]s | te\ puede\ interesar | lo\ más\ leído | leia\ (?:também|mais) | leggi\ anche
      | \w+\ correlati | lees\ ook | zobacz\ także | читайте\ также | похожие\ \w+ | baca\ juga
      | 関連記事 | 人気記事 | おすすめ記事 | 相[关關](?:文章|阅读|閱讀|新闻|新聞|推荐) | 猜你喜欢
      | 관련\ ?기사
    ) \W*""",
    re.VERBOSE | re.IGNORECASE,
)


def names_of(tag: str, attributes: dict[str, str | None]) -> str:
    """An element's tag and classes, then `#id`, `@role` and the like, with spaces between."""
    names = f"{tag} {(attributes.get('class') or '')[:_LONGEST_CLASSES]}"
    if _TELLING.isdisjoint(attributes):
        return names
    # Elsewhere, an id is often made from a heading: "related-work", "cookies".
    if tag in _NAMED_BY_ID and (name := attributes.get("id")):
        names += f" #{name[:_LONGEST_NAME]}"
    if role := attributes.get("role") or attributes.get("itemprop"):
        names += f" @{role[:_LONGEST_NAME]}"
    if (
        "hidden" in attributes
        or attributes.get("aria-hidden") == "true"
        or _NOT_DISPLAYED.search(attributes.get("style") or "")
    ):
        names += " @hidden"
    return names


@lru_cache(maxsize=1 << 15)
def words_of(name: str) -> str:
    """In lower case, with spaces between."""
    return " ".join(_WORD.findall(name)).lower()


@lru_cache(maxsize=1 << 15)
def part_of(names: str) -> Part:
    """The most telling part among an element's names, or else its tag's."""
    tag, *rest = names.split()
    for name in rest if "@" in names else ():
        if name in _BY_ROLE:
            return _BY_ROLE[name]
    if tag in ("main", "nav"):
        return _BY_TAG[tag]
    if tag in ("body", "article", "h1"):
        return Part.NONE
    if tag not in _BY_TAG and not any(map(_read_name, rest)):
        return Part.NONE
    authored = _AUTHORED.search(names, len(tag))
    parts = [_read_name(name) for name in rest if name[0] not in ("#@" if authored else "@")]
    return min(filter(None, [*parts, None if authored else _BY_TAG.get(tag)]), default=Part.NONE)


@lru_cache(maxsize=1 << 12)
def inline_part(classes: str | None) -> Part:
    return part_of(names_of("span", {"class": classes}))


@lru_cache(maxsize=1 << 15)
def _read_name(name: str) -> Part | None:
    part = _read_words(words_of(name))
    return part if part and not _HASH.search(name) else None


@lru_cache(maxsize=1 << 14)
def _read_words(words: str) -> Part | None:
    """Many names differ only in their digits and signs."""
    if not _ANY_PATTERN.search(words) or _DESCRIBES_STATE.match(words):
        return None
    return next(part for part, pattern in _PATTERNS if pattern.search(words))
