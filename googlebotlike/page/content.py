"""The main content of a parsed page, as text."""

from selectolax.lexbor import LexborNode

_BLOCKS = (
    "p,div,li,td,th,dt,dd,br,h1,h2,h3,h4,h5,h6,pre,ul,ol,dl,table,caption,blockquote,section,article,main,"
    "header,footer,nav,aside,figure,figcaption,address,hr,form,fieldset,legend,details,summary,center,option,button"
)
_BREAK = "\0"  # the parser lets no NUL into a text node


def text_of(root: LexborNode) -> str:
    for block in root.css(_BLOCKS):
        block.insert_before(_BREAK)
        block.insert_after(_BREAK)
    lines = " ".join(root.text().split()).split(_BREAK)
    return "\n".join(filter(None, map(str.strip, lines)))
