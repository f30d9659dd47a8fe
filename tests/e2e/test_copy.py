from web import flat_site


def test_a_crawl_goes_on_from_a_copy_of_its_store(serve, work):
    site = serve(flat_site(3))
    work.crawl(site.url)
    assert "urls: " in work.command("copy", "backup").stdout
    assert work.export("--since", 0, "--store", "backup") == work.export("--since", 0) != []
    fetched = site.pages
    assert work.crawl(site.url, "--store", "backup").items == [] and site.pages == fetched
