"""The rendering stage: pages are run in Chromium, and judged as they then stand."""

from googlebotlike.errors import UserError

try:
    import playwright.async_api  # noqa: F401
except ImportError:
    raise UserError(
        'GOOGLEBOTLIKE_RENDER needs Playwright. Install it with: pip install "googlebotlike[render]"'
    ) from None
