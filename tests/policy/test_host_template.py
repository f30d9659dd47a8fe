from web import prose

from googlebotlike.page.analysis import analyse
from googlebotlike.page.model import Options
from googlebotlike.policy.host_template import SAMPLE, HostTemplate, learn

SLOGAN = "Harbour Supplies has served boat owners since the wall was built"


def read(number, template):
    html = (
        f"<div><a href=/>Home</a></div><div><h1>Rope {number}</h1><h2>Details</h2><pre>a\nb</pre>"
        f"<p>{prose(number, 300)}<p>Every rope is cut to length and sealed at both of its ends.</div>"
        f"<div>In stock</div><div>Delivery to any harbour in the country costs $5</div><div>{SLOGAN}</div>"
    )
    options = Options(markdown=True, template=template.blocks)
    return analyse("http://a.test/p", html.encode(), "text/html", [], [], (), options)


def test_what_a_host_repeats_around_its_content_is_learned_and_changes_no_verdict():
    template = HostTemplate()
    before = read(0, template)
    for number in range(SAMPLE):
        learn(template, read(number, template).outskirts)
    after = read(0, template)
    assert [after.text.split("\n")[line] for line in after.template_lines] == ["Home", SLOGAN]
    assert SLOGAN in before.markdown and SLOGAN not in after.markdown
    assert (after.text, after.digest) == (before.text, before.digest)


def test_a_block_must_be_on_most_pages_and_is_then_kept():
    template = HostTemplate()
    for number in range(SAMPLE):
        learn(template, [1] * (number > 3) + [2, 2] * (number % 2) + [100 + number])
        assert len(template.counts) < 8
    for _ in range(SAMPLE):
        learn(template, [3])
    assert template.blocks == (1, 3)
