from googlebotlike.policy.seed_secrets import SeedSecrets


def test_a_key_goes_only_to_its_site_and_never_from_https_to_http():
    secrets = SeedSecrets(["https://a.test/?key=k1"])
    assert secrets.reveal("https://www.a.test/b?c=d&key=REDACTED") == "https://www.a.test/b?c=d&key=k1"
    for url in ("http://a.test/b?key=REDACTED", "https://b.test/?key=REDACTED"):
        assert secrets.reveal(url) == url
    assert secrets.hide_in_answer("https://a.test/", b"?key=k1& ?key=k10") == b"?key=REDACTED& ?key=k10"


def test_signed_urls_each_keep_their_own_signature():
    urls = ["https://a.test/1?sig=a", "https://a.test/2?sig=b"]
    secrets = SeedSecrets(urls)
    hidden = [secrets.hide(url) for url in urls]
    assert all(url.endswith("REDACTED") for url in hidden) and [*map(secrets.reveal, hidden)] == urls


def test_values_that_tell_seeds_apart_are_kept():
    assert not SeedSecrets(["https://a.test/?key=red", "https://a.test/?key=blue"])
