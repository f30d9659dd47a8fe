"""Takes the secret parameters of the seeds out of the answers that repeat them."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from googlebotlike.policy.seed_secrets import SeedSecrets
from googlebotlike.services import Services


class SeedSecretsMiddleware:
    """Belongs just after decompression (590). The download handler is what puts them into requests."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        plan = Services.of(crawler).plan
        if not (plan and (plan.secrets or plan.sites_file)):
            raise NotConfigured
        return cls(plan.secrets)

    def __init__(self, secrets: SeedSecrets) -> None:
        self._secrets = secrets

    def process_response(self, request: Request, response: Response) -> Response:
        for values in dict.values(response.headers):
            values[:] = [self._secrets.hide_in_answer(request.url, value) for value in values]
        body = self._secrets.hide_in_answer(request.url, response.body)
        return response if body == response.body else response.replace(body=body)
