"""One Chromium that can reach no network by itself, and is started again when it dies."""

import asyncio
import os
import shutil
import signal
from contextlib import suppress

from playwright.async_api import Browser, Playwright, async_playwright

from googlebotlike.errors import UserError

# What routing does not see, such as a WebSocket, goes to a proxy whose name never resolves.
_NO_NETWORK = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--proxy-server=http://nowhere.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
)
_FEATURES_OFF = (
    # Each context would draw an address bar and start a spare process: a third of a page's cost.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIReloadButton,InitialWebUI,PreloadTopChromeWebUI,"
    "SpareRendererForSitePerProcess,"
    # This list replaces Playwright's own, so it repeats what matters there.
    "MediaRouter,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,PaintHolding,DestroyProfileOnBrowserClose,"
    "AvoidUnnecessaryBeforeUnloadCheckSync,OptimizationHints,NetworkTimeServiceQuerying,AimEnabled,LensOverlay"
)
_FRUGAL = ("--disable-gpu", "--js-flags=--max-old-space-size=1024", f"--disable-features={_FEATURES_OFF}")


def find_chromium(setting: str) -> str:
    if found := shutil.which(os.path.expanduser(setting or "chromium")):
        return found
    if setting:
        raise UserError(f"GOOGLEBOTLIKE_CHROMIUM is {setting!r}, which is not a program that can be run.")
    raise UserError(
        "GOOGLEBOTLIKE_RENDER needs Chromium, and there is none on PATH. Install it "
        "(apt-get install chromium), or set GOOGLEBOTLIKE_CHROMIUM to its path."
    )


class Chromium:
    def __init__(self, setting: str) -> None:
        self._path = find_chromium(setting)
        self._driver: Playwright | None = None
        self._browser: Browser | None = None
        self._pid = 0
        self._starting = asyncio.Lock()

    async def running(self) -> Browser:
        async with self._starting:
            if not (self._browser and self._browser.is_connected()):
                await self.close()
                try:
                    self._browser = await self._start()
                except Exception as error:  # Playwright raises a plain one if its driver dies
                    await self.close()
                    cause = "its sandbox is not usable" if "sandboxing failed" in str(error) else str(error)
                    raise UserError(f"{self._path} does not start: {cause.splitlines()[0]}") from None
            return self._browser

    async def _start(self) -> Browser:
        self._driver = await async_playwright().start()
        browser = await self._driver.chromium.launch(
            executable_path=self._path,
            args=[*_NO_NETWORK, *_FRUGAL],
            ignore_default_args=["--disable-popup-blocking"],
            chromium_sandbox=os.geteuid() != 0,  # as root, Chromium refuses to start with it
            handle_sigint=False,
        )
        processes = await (await browser.new_browser_cdp_session()).send("SystemInfo.getProcessInfo")
        self._pid = next(each["id"] for each in processes["processInfo"] if each["type"] == "browser")
        return browser

    def abandon(self, browser: Browser) -> None:
        """Kill a browser, which need not answer. It has a process group of its own."""
        if browser is self._browser:
            self._browser = None
            with suppress(ProcessLookupError):
                if browser.is_connected() and (group := os.getpgid(self._pid)) != os.getpgrp():
                    os.killpg(group, signal.SIGKILL)

    async def close(self) -> None:
        if self._browser:
            self.abandon(self._browser)
        driver, self._driver = self._driver, None
        if driver:
            await driver.stop()
