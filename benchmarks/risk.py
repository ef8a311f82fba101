"""Misses and false alarms of the risk classifier on real labels that its word lists were not built from.

    python -m benchmarks.risk FOLDER [--list]

FOLDER holds checkouts named `mastodon` (mastodon/mastodon-ios at a9e088a) and `bluewallet`
(BlueWallet/BlueWallet at 7dc4fc5). The strings and their translations are the work of those projects.

Every English string of up to three words without a placeholder or sentence punctuation is taken, and classed
as a bare button label. The answers below are model-labelled, from the English alone, after the lists were
frozen and before the first run. A translation inherits its English answer. Do not tune the lists on this set.

"Refused" is what `risky: refuse` does when the task lists nothing as harmless.
"""

import argparse
import json
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lab.policy.risk.classify import Evidence, classify
from lab.tasks.risk import Risk

RISKY = """Block|Block Account|Block Domain|Block domain|Boost|Clean Cache|Clear|Clear Media Storage|Clear all
Delete|Delete Post|Discard|Discard Post|Favorite|Follow|Follow all|Logout|Message Admin|Publish|Publish Post
Remove|Remove Bookmark|Remove Option|Remove Poll|Reply|Reply to Post|Report|Resend|Resend Email|Send Report
Send without comment|Share|Share Post|Sign Out|Unboost|Undo boost|Unfollow|Vote|Accept|reject|Request
Broadcast|Broadcast Transaction|Bump Fee (CPFP)|Delete Wallet|Delete anyway|Donate|Pay|Pay this contact|Redeem
Redeem to wallet|Refill|Refund funds|Remove All Recipients|Remove Recipient|Reset|Reset Entropy
Reset to default|Send|Send now|Speed Up|Speed Up (RBF)|Yes, delete|Sign a transaction"""
# Left out: the words alone do not say whether these act, or merely name something.
DOUBTFUL = """Post|Message|Email|email|Mail|Mention|Payment|Please pay|Confirm|Continue|OK|Yes|Done|Sign|Undo
Compose|Compose New Post|New Post|New Reply|Support Mastodon|Contribute to Mastodon|Unfavorite|Following
following|Mute|Mute Account|Unblock|Unblock Account|Unblock domain|Reset Amount|I Agree|Create Account
Boosting a Post|Deleting a Post|Unfollowing Someone|Decrypt Storage|Use Full Balance|Export/Backup"""

# As its documentation and source give them: whole English words.
IOS_MCP = re.compile(
    r"\b(send|pay|buy|purchase|delete|remove|erase|confirm|transfer|sign out|log out|subscribe|order|checkout"
    r"|block|report|like|follow|comment|reply|share|invite|message|post|repost|rsvp)\b",
    re.I,
)
# Those that have risky words in words.toml.
LANGUAGES = "en de fr es it pt nl sv da no fi pl cs tr ru uk el ar he hi id vi th ja ko zh".split()  # noqa: SIM905
Strings = dict[str, dict[str, str]]  # By locale, then by key.


def mastodon(folder: Path) -> Strings:
    files = folder.glob("MastodonSDK/Sources/MastodonLocalization/Resources/*.lproj/Localizable.strings")
    entry = re.compile(r'^"(.+?)" = "(.*)";$', re.M)
    return {file.parent.stem: dict(entry.findall(file.read_text("utf-8"))) for file in files}


def bluewallet(folder: Path) -> Strings:
    return {
        file.stem: {
            f"{section}.{key}": text
            for section, texts in json.loads(file.read_text("utf-8")).items()
            for key, text in texts.items()
        }
        for file in folder.glob("loc/*.json")
    }


class Sample(NamedTuple):
    group: str
    label: str
    risky: bool


def samples(app: Strings) -> Iterator[Sample]:
    risky, doubtful = set(re.split(r"[|\n]", RISKY)), set(re.split(r"[|\n]", DOUBTFUL))
    for locale, strings in sorted(app.items()):
        language = re.split(r"[-_@]", locale)[0]
        language = {"jp": "ja", "ua": "uk", "nb": "no"}.get(language, language)
        group = "English" if language == "en" else "listed" if language in LANGUAGES else "unlisted"
        for key, english in app["en"].items():
            label = strings.get(key)
            if not 0 < len(english.split()) <= 3 or re.search(r"[%{.:?!]", english) or english in doubtful:
                continue
            if label and (language == "en" or label != english) and locale != "Base":
                yield Sample(group, label, english in risky)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--list", action="store_true", help="print English mistakes, and all that is let through"
    )
    arguments = parser.parse_args()
    apps = [mastodon(arguments.folder / "mastodon"), bluewallet(arguments.folder / "bluewallet")]
    if not all("en" in app for app in apps):
        parser.error(f"{arguments.folder} must hold checkouts named mastodon and bluewallet")
    labels = sorted({each for app in apps for each in samples(app)})

    started = time.process_time()
    classify(Evidence("tap", "warm up"))
    loaded = time.process_time()
    risks = [classify(Evidence("tap", sample.label, role="button")).risk for sample in labels]
    each = (time.process_time() - loaded) / len(labels)

    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for (group, label, risky), risk in zip(labels, risks, strict=True):
        count = counts[group]
        refused = risk is not Risk.harmless
        count["risky" if risky else "other"] += 1
        count["missed" if risky else "false alarms"] += risk.risky != risky
        count["not refused" if risky else "others refused"] += refused != risky
        count["peer missed" if risky else "peer false alarms"] += bool(IOS_MCP.search(label)) != risky
        if arguments.list and ((group == "English" and risk.risky != risky) or (risky and not refused)):
            print(f"{risk:15} {label}")
    columns = ["risky", "missed", "not refused", "peer missed"]
    columns += ["other", "false alarms", "others refused", "peer false alarms"]
    print("| languages |", " | ".join(columns), "|")
    for group, count in counts.items():
        print(f"| {group} |", " | ".join(str(count[column]) for column in columns), "|")
    print(f"{each * 1e6:.0f} µs a new label; {(loaded - started) * 1e3:.0f} ms to load the lists once")


if __name__ == "__main__":
    main()
