"""What an element's tag, role, class and id say about its part in a page."""

import re
from enum import Enum, auto
from functools import lru_cache


class Part(Enum):
    MAIN = auto()
    FURNITURE = auto()  # navigation, cookie notices and dialogs
    AD = auto()
    COUNTER = auto()  # a clock, or a count of views or comments
    TEASERS = auto()  # related or popular pages
    SIDEBAR = auto()
    MARGIN = auto()  # a header, footer or aside: the site's outside an article, the author's inside one
    MENU = auto()  # boilerplate if it is mostly links; a restaurant's menu is not
    LIST = auto()


_BY_ROLE = {
    "main": Part.MAIN,
    **dict.fromkeys(("navigation", "search", "dialog", "alertdialog", "menubar"), Part.FURNITURE),
    **dict.fromkeys(("banner", "contentinfo", "complementary"), Part.MARGIN),
    "timer": Part.COUNTER,
}
BY_TAG = {
    "main": Part.MAIN,
    **dict.fromkeys(("nav", "dialog", "search"), Part.FURNITURE),
    **dict.fromkeys(("header", "footer", "aside"), Part.MARGIN),
    **dict.fromkeys(("ul", "ol"), Part.LIST),
}
# Matched against one class or id at a time, spelled as lower-case words with spaces between.
_BY_NAME = {
    Part.FURNITURE: r"""(?: cookies? | consent | gdpr ) \ ? (?: banner | notice | notification | consent | bar
    | law
        | popup | message | warning | modal | dialog | overlay | alert | box | info | disclaimer )
        | onetrust | cookiebot | cc\ window | nav\ ?(?: bar | header | footer ) | breadcrumbs?
        | skip\ ?(?: links? | nav | to )
        | newsletter\ (?: signup | form | popup | box )""",
    Part.AD: r"""^(?! .* \b(?: price | description | title | details? )\b ) .*? \b
        (?: ads? | adverts? | advertis(?:ing|ements?) | ad(?:slot|unit|box|sense|sbygoogle) | dfp | sponsored
          | sponsor$ | promo$ | promo\ (?:box|banner) | ^banner$ | werbung | publicidade? | reklama )""",
    Part.COUNTER: r"""(?: views? | comments? | likes? | shares? | visit(?:or)?s? | hits?
    | reads? ) \ ?count(?:er)?
        | (?:page)?views$ | ^counter$ | clock$ | time\ ?ago | countdown | csrf | nonce | ^today$
        | (?: current | server | local | render | relative ) \ (?: time | date )""",
    Part.TEASERS: r"""related | trending | popular | most\ (?:read|viewed) | recommendations | recommended
        | recirc\w* | outbrain | taboola | also\ (?:like|bought|viewed) | recently\ viewed
        | (?:up|cross)\ ?sells?""",
    Part.SIDEBAR: r"\w*side\ ?bar | right\ rail | widget\ area | ^(?:(?:site|page|main|global)\ )?footer",
    Part.MARGIN: r"^(?:(?:site|global)\ )?header$ | masthead | ^cookies?$",
    Part.MENU: r"\w*menu | nav | navigation | footer | share | sharing | social | pagination | pager | toolbar",
}
_PATTERNS = [(part, re.compile(rf"\b(?:{words})\b", re.VERBOSE)) for part, words in _BY_NAME.items()]
_ANY_PATTERN = re.compile("|".join(pattern.pattern for _, pattern in _PATTERNS), re.VERBOSE)
_DESCRIBES_STATE = re.compile(r"(?:tag|category|is)\ |.*\b(?:has|with|without|no|non|not|free)\b")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_AUTHORED = re.compile(
    r"\b(?:footnotes?|footnote-list|admonition|note|callout|warning|infobox|section|sect\d)(?![^\s])"
)
_HASH = re.compile(
    r"\d[a-zA-Z]+\d|\d[aA][dD]|[aA][dD]\d+[a-zA-Z]|[A-Z]{2}[a-z][A-Z]"
)  # generated names spell "ad" by chance
_LONGEST_NAME = 60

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


def part_of(tag: str, attributes: dict[str, str | None]) -> Part | None:
    classes, name, role = attributes.get("class"), attributes.get("id"), attributes.get("role")
    if role in _BY_ROLE:
        return _BY_ROLE[role]
    if tag in ("main", "nav"):
        return BY_TAG[tag]
    part, authored = _read_names(classes[: 4 * _LONGEST_NAME]) if classes else (None, False)
    if authored:
        return part
    # Elsewhere, an id is often made from a heading: "related-work", "cookies".
    if not part and name and tag in ("div", "ul", "span", "table", "td", "p", "aside"):
        part = _read_name(name[:_LONGEST_NAME])
    return (
        BY_TAG.get(tag, part)
        if part in (None, Part.MENU) and tag not in ("ul", "ol")
        else part or BY_TAG.get(tag)
    )


@lru_cache(maxsize=1 << 13)
def _read_names(classes: str) -> tuple[Part | None, bool]:
    """The most telling part among the classes, and whether one marks the author's own text."""
    parts = filter(None, map(_read_name, classes.split()))
    return min(parts, key=lambda part: part.value, default=None), bool(_AUTHORED.search(classes))


@lru_cache(maxsize=1 << 14)
def _read_name(name: str) -> Part | None:
    words = " ".join(_WORD.findall(name)).lower()
    if not _ANY_PATTERN.search(words) or _DESCRIBES_STATE.match(words) or _HASH.search(name):
        return None
    return next(part for part, pattern in _PATTERNS if pattern.search(words))
