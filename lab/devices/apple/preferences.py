"""The settings that a new simulator is given, as files, before it first boots."""

import plistlib
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from lab.devices.bundles import parse_plist
from lab.errors import BadInput

LOCALE = re.compile(r"([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|\d{3}))?", re.IGNORECASE | re.ASCII)
KEYBOARD_TUTORIALS = (
    "DidShowContinuousPathIntroduction",
    "DidShowGestureKeyboardIntroduction",
    "KeyboardDidShowProductivityTutorial",
    "UIKeyboardDidShowInternationalInfoIntroduction",
)


@dataclass(frozen=True, slots=True)
class Locale:
    language: str  # As in AppleLanguages: zh-Hans-CN.
    region: str  # As in AppleLocale: zh-Hans_CN.

    @classmethod
    def parse(cls, text: str | None) -> "Locale":
        match = LOCALE.fullmatch(text or "en_US")
        if not match:
            raise BadInput(f"{text!r} is not a locale. Write one such as de, pt_BR or zh-Hans-CN.")
        language = match[1].lower() + (f"-{match[2].title()}" if match[2] else "")
        if not match[3]:
            return cls(language, language)
        return cls(f"{language}-{match[3].upper()}", f"{language}_{match[3].upper()}")


def preferences_for(locale: Locale) -> dict[str, dict[str, object]]:
    return {
        ".GlobalPreferences": {
            "AppleLanguages": [locale.language],
            "AppleLocale": locale.region,
            "AppleKeyboards": ["en_US@sw=QWERTY"],
        },
        "com.apple.keyboard.preferences": dict.fromkeys(KEYBOARD_TUTORIALS, True),
        "com.apple.Accessibility": {"ReduceMotionEnabled": 1},
        "com.apple.WebUI": {"AutoFillPasswords": 0},  # Or "Save Password?" follows each first sign-in.
        # Or iOS 26 slides "Ready for Apple Intelligence" over the app at any moment, where it takes a tap.
        "com.apple.generativeexperiences.corefollowup": {
            "DateOfLastAppleIntelligenceReadinessCFU": datetime(2020, 1, 1)
        },
    }


def write_preferences(data_folder: Path, locale: Locale) -> None:
    folder = data_folder / "Library" / "Preferences"
    folder.mkdir(parents=True, exist_ok=True)
    for domain, values in preferences_for(locale).items():
        path = folder / f"{domain}.plist"
        shipped = parse_plist(path.read_bytes()) if path.exists() else None
        path.write_bytes(plistlib.dumps(shipped | values if isinstance(shipped, dict) else values))
