"""The real command, against a DNS server on loopback. Every run names that server or a range file."""

import gzip
import json
import random
import socketserver
import subprocess
import sys
import threading
from collections import Counter
from ipaddress import ip_address, ip_network

import dns.message
import dns.rcode
import dns.rrset
import pytest

from googlebotlike.verification.reverse_dns import GIVE_UP_AFTER

GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
# Address: its name, whether that leads back, and the right result and class.
HOSTS = {
    "192.0.2.1": ("crawl-192-0-2-1.googlebot.com", True, "real", "common"),
    "2001:db8::1": ("Geo-Crawl-1.geo.GoogleBot.com", True, "real", "common"),
    "192.0.2.2": ("rate-limited-proxy-192-0-2-2.google.com", True, "real", "special"),
    "192.0.2.3": ("google-proxy-192-0-2-3.google.com", True, "real", "fetcher"),
    "192.0.2.4": ("192-0-2-4.gae.googleusercontent.com", True, "real", "fetcher"),
    "192.0.2.5": ("crawl-192-0-2-1.googlebot.com", False, "fake", None),
    "192.0.2.6": ("crawl.googlebot.com.evil.test", True, "fake", None),
    "192.0.2.7": ("crawl.evilgooglebot.com", True, "fake", None),
    "192.0.2.8": ("8.2.0.192.bc.googleusercontent.com", True, "fake", None),
    "192.0.2.9": (r"crawl\.googlebot.com", True, "fake", None),
    "192.0.2.10": ("gone.googlebot.com", False, "fake", None),
    "192.0.2.11": ("failing.googlebot.com", True, "unknown", None),
}
NAMELESS, FAILING, SILENT = "192.0.2.20", "192.0.2.21", "192.0.2.22"


class Answer(socketserver.BaseRequestHandler):
    def handle(self):
        data, socket = self.request
        query = dns.message.from_wire(data)
        question, reply = query.question[0], dns.message.make_response(query)
        name = question.name.to_text(omit_final_dot=True).lower()
        self.server.asked[name] += 1
        if name == ip_address(SILENT).reverse_pointer or name.endswith(".18.198.in-addr.arpa"):
            return
        records = [
            f"{host}." for address, (host, *_) in HOSTS.items() if name == ip_address(address).reverse_pointer
        ]
        records += [address for address, (host, back, *_) in HOSTS.items() if back and name == host.lower()]
        if name in ("failing.googlebot.com", ip_address(FAILING).reverse_pointer):
            reply.set_rcode(dns.rcode.SERVFAIL)
        elif records:
            reply.answer.append(dns.rrset.from_text(question.name, 60, "IN", question.rdtype, *records))
        else:
            reply.set_rcode(dns.rcode.NXDOMAIN)
        socket.sendto(reply.to_wire(), self.client_address)


@pytest.fixture
def server():
    with socketserver.UDPServer(("127.0.0.1", 0), Answer) as server:
        server.asked = Counter()
        server.option = f"--dns=127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def verify(method, *args, stdin=b""):
    command = [sys.executable, "-m", "googlebotlike", "verify", method, *map(str, args)]
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=60)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def report(method, *args, **options):
    code, out, err = verify(method, "--json", *args, **options)
    assert not err
    found = json.loads(out)
    assert code == (0 if found["all_real"] else 1)
    return found


def results(found):
    return {
        visitor["address"]: (visitor["result"], visitor["crawler_class"]) for visitor in found["visitors"]
    }


def hit(address, page="/", agent=GOOGLEBOT):
    common = f'{address} - - [09/May/2026:07:15:00 +0000] "GET {page} HTTP/1.1" 200 512'
    return (f'{common} "-" "{agent}"\n' if agent else f"{common}\n").encode()


def range_file(path, *networks):
    prefixes = [{f"ipv{ip_network(network).version}Prefix": str(network)} for network in networks]
    path.write_text(json.dumps({"prefixes": prefixes}))
    return f"--ranges={path}"


def test_addresses(server):
    found = report(server.option, "--timeout=2", *HOSTS, NAMELESS, FAILING, SILENT)
    failures = {NAMELESS: ("fake", None), FAILING: ("unknown", None), SILENT: ("unknown", None)}
    assert results(found) == {address: tuple(rest) for address, (_, _, *rest) in HOSTS.items()} | failures


def test_exit_codes_and_wording(server):
    code, out, _ = verify(server.option, "::ffff:192.0.2.1")
    assert code == 0
    assert out.startswith("192.0.2.1 is real (common crawler): its name, crawl-192-0-2-1.googlebot.com,")
    assert verify(server.option, "192.0.2.1", FAILING)[0] == 1


def test_a_log_is_summed_up_with_one_look_up_an_address(server, tmp_path):
    log = hit("192.0.2.1", "/a") * 3 + hit("192.0.2.1:4000", "/b") + b"a.test:443 " + hit("192.0.2.1", "/a")
    log += hit("192.0.2.6", "/admin", rf"\"quoted\" {GOOGLEBOT}") + hit(
        "192.0.2.6", "/admin", "AdsBot-Google"
    )
    for agent in "Firefox/130", "googlebotlike/1.0", "Feedly/1.0 (like FeedFetcher-Google)":
        log += hit(NAMELESS, "/Googlebot", agent)
    (tmp_path / "access.log.1").write_bytes(
        gzip.compress(log + b"\xff junk\n\n" + b"x" * 2**16 + hit(NAMELESS))
    )
    found = report(server.option, tmp_path / "access.log.1")
    pages = [{"page": "/a", "hits": 4}, {"page": "/b", "hits": 1}]
    assert found["totals"]["real"] == {"addresses": 1, "hits": 5, "pages": 2, "top_pages": pages}
    assert found["totals"]["fake"]["top_pages"] == [{"page": "/admin", "hits": 2}]
    assert found["lines"] == {"read": 12, "unreadable": 2, "without_user_agent": 0}
    assert list(server.asked.values()) == [1, 1, 1]


def test_without_user_agents_nobody_is_fake(server):
    found = report(server.option, "-", stdin=hit("192.0.2.1", agent=None) + hit(NAMELESS, agent=None))
    assert (found["all_real"], results(found)) == (True, {"192.0.2.1": ("real", "common")})


def test_a_customers_app_cannot_pass_as_googlebot(server):
    log = hit("192.0.2.4") * 2 + hit("192.0.2.4", agent="FeedFetcher-Google")
    totals = report(server.option, "-", stdin=log)["totals"]
    assert (totals["fake"]["hits"], totals["real"]["hits"]) == (2, 1)


def test_log_text_cannot_steer_a_terminal(server):
    log = hit(NAMELESS, "/\x1b[2J\x9b\x07\u202e\r") + hit("\x1b]0;title")
    code, out, _ = verify(server.option, "-", stdin=log)
    assert code == 1
    assert "Fake: 1 hit from 1 address on 1 page" in out
    assert r"/\x1b[2J\x9b\x07\u202e\r" in out
    assert out.replace("\n", "").isprintable()


def test_a_dead_dns_server_is_given_up(server):
    listed = "\n".join(map(str, ip_network("198.18.0.0/21"))).encode()
    found = report(server.option, "--timeout=0.1", "-", stdin=listed)
    assert found["totals"]["unknown"]["addresses"] == 2048
    assert len(server.asked) < 2 * GIVE_UP_AFTER


def test_range_files_give_the_class_and_do_not_condemn_other_classes(tmp_path):
    common = range_file(tmp_path / "googlebot.json", "192.0.2.0/27", "2001:db8::/64")
    fetchers = range_file(tmp_path / "user-triggered-fetchers-google.json", "192.0.2.32/27")
    log = hit("192.0.2.64") + hit("192.0.2.65", agent="AdsBot-Google")
    assert results(report(common, fetchers, "192.0.2.31", "192.0.2.32", "2001:db8::9", "-", stdin=log)) == {
        "192.0.2.31": ("real", "common"),
        "2001:db8::9": ("real", "common"),
        "192.0.2.32": ("real", "fetcher"),
        "192.0.2.64": ("fake", None),
        "192.0.2.65": ("unknown", None),
    }


def test_totals_of_a_random_log_match_a_plain_count(tmp_path):
    rng = random.Random(1)
    networks = [ip_network((f"192.0.2.{rng.randrange(256)}", rng.randint(27, 32)), False) for _ in range(12)]
    hits = [(ip_address("192.0.2.0") + rng.randrange(256), f"/{rng.randrange(40)}") for _ in range(25_000)]
    is_real = {address: any(address in network for network in networks) for address in dict(hits)}
    method = range_file(tmp_path / "common-crawlers.json", *networks)
    totals = report(method, "--top=40", "-", stdin=b"".join(hit(*pair) for pair in hits))["totals"]
    for result in "real", "fake":
        expected = Counter(page for address, page in hits if is_real[address] == (result == "real"))
        assert {row["page"]: row["hits"] for row in totals[result]["top_pages"]} == expected


def test_bad_input_gets_one_line_and_exit_code_2(server, tmp_path):
    (tmp_path / "googlebot.json").write_text("<html>")
    cases = [
        ([server.option, "192.0.2.256"], b"", "neither an IP address nor a file"),
        ([server.option, "-"], b'{"ip": 1}\n', "not an access log"),
        ([server.option, "-"], gzip.compress(hit(NAMELESS))[:-9], "cut short"),
        (["--dns=127.0.0.1:99999", NAMELESS], b"", "--dns takes an address"),
        ([f"--ranges={tmp_path}/googlebot.json", NAMELESS], b"", "not a list of ranges"),
        (
            [range_file(tmp_path / "cloud.json", "192.0.2.0/24"), NAMELESS],
            b"",
            "does not tell its crawler class",
        ),
    ]
    for args, stdin, message in cases:
        code, out, err = verify(*args, stdin=stdin)
        assert (code, out, err.count("\n")) == (2, "", 1)
        assert message in err
