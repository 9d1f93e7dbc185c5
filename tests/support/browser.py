"""Chromium and Firefox, at the width of a desk and of a phone, driven by mouse or by keyboard."""

import shutil
from contextlib import contextmanager
from importlib.resources import files

import pytest
from playwright.sync_api import expect, sync_playwright

DESK, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 740}
HOSTILE = (
    "<img id=hit src=x onerror=document.title='hit'><script>document.title='hit'</script>"
    " [hit](javascript:alert(1)) \"'>&amp;"
)
USES = [
    ("chromium", "mouse", "desk"),
    ("chromium", "keyboard", "phone"),
    ("firefox", "keyboard", "desk"),
    ("firefox", "mouse", "phone"),
]
"""Each browser with each hand and each width."""

_AXE = (files("axe_playwright_python") / "axe.min.js").read_text(encoding="utf-8")
_LAUNCH = {
    "chromium": {"args": ["--disable-gpu", "--disable-background-networking"]},
    # The machine's own Firefox, over WebDriver BiDi.
    "firefox": {"channel": "moz-firefox"},
}
_MOST_TABS = 150

expect.set_options(timeout=30_000)


@contextmanager
def browsers():
    """Gives a function that starts each browser once."""
    with sync_playwright() as playwright:
        started = {}

        def browser(name):
            if not (path := shutil.which(name) or shutil.which(f"{name}-esr")):
                pytest.skip(f"needs a browser: install {name}")
            if name not in started:
                started[name] = getattr(playwright, name).launch(
                    executable_path=path, **_LAUNCH[name]
                )
            return started[name]

        yield browser


@contextmanager
def visitor(browser, name="chromium", hand="mouse", width="desk", **options):
    context = browser(name).new_context(viewport=DESK if width == "desk" else PHONE, **options)
    page, errors = context.new_page(), []
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda said: "Content Security" in said.text and errors.append(said.text))
    try:
        yield Visitor(page, hand)
    finally:
        context.close()
    assert not errors


class Visitor:
    def __init__(self, page, hand):
        self.page, self._by_keys = page, hand == "keyboard"

    def reach(self, target):
        """By Tab or Shift+Tab alone, so a trap or an element that takes no focus fails the test."""
        expect(target).to_be_visible()
        for _ in range(_MOST_TABS):
            place = target.evaluate(
                "node => node === document.activeElement ? 0"
                " : node.compareDocumentPosition(document.activeElement)"
            )
            if not place:
                return
            self.page.keyboard.press("Shift+Tab" if place & 4 else "Tab")
        raise AssertionError(f"the keyboard does not reach {target}")

    def press(self, target, key="Enter"):
        if not self._by_keys:
            return target.click()
        self.reach(target)
        return self.page.keyboard.press(key)

    def button(self, name):
        self.press(self.page.get_by_role("button", name=name, exact=True))

    def type(self, target, text):
        self.reach(target) if self._by_keys else target.click()
        target.fill(text)

    def back(self):
        self.page.evaluate("history.back()")

    def check(self):
        """Nothing serious for axe-core, nothing cut off at the side, and no markup that ran."""
        self.page.evaluate(f"() => {{ if (!window.axe) {{ {_AXE} }} }}")
        found = self.page.evaluate("axe.run({resultTypes: ['violations']}).then(r => r.violations)")
        assert [
            (fault["id"], [node["html"][:200] for node in fault["nodes"][:3]])
            for fault in found
            if fault["impact"] in ("serious", "critical")
        ] == []
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert self.page.locator("#hit, a[href^=javascript]").count() == 0
        assert self.page.title() != "hit"
