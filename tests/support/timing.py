"""Shortens the waits of the WDA driver, for stand-in phones that answer at once."""

from dataclasses import replace

from lab.drivers.wda.driver import WdaDriver


def set_timing(monkeypatch, **seconds):
    monkeypatch.setattr(WdaDriver, "timing", replace(WdaDriver.timing, **seconds))
