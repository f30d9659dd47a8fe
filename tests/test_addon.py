import pytest
from scrapy import Spider
from scrapy.crawler import Crawler

from googlebotlike import Addon


@pytest.mark.parametrize(("addons", "is_ours"), [({}, True), ({"scrapy_zyte_api.Addon": 500}, False)])
def test_a_service_that_chooses_the_user_agent_is_not_sent_ours(addons, is_ours):
    crawler = Crawler(Spider, {"ADDONS": addons})
    Addon(crawler).update_settings(crawler.settings)
    assert bool(crawler.settings.getpriority("USER_AGENT")) == is_ours
