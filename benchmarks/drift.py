"""Wrong actions and false stops of compiled flows, when the app has drifted. Every case is seeded."""

import os
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchmarks.drifts.outcome import Outcome
from benchmarks.drifts.phone import phone_cases
from benchmarks.drifts.records import record_cases
from benchmarks.drifts.trees import Refusals, tree_cases
from benchmarks.support import report, shared
from recorder.store import Store

PHONE_CASES, TREE_CASES, CASES_OF_A_KIND = 400, 2000, 8
MOST_FALSE_STOPS = 0.02


def summarise(where: str, outcomes: Sequence[Outcome]) -> None:
    """Only wrong actions on risky steps, and false stops on harmless ones, have a target."""
    for risky in (True, False):
        part = [each for each in outcomes if each.risky is risky]
        steps = f"{'risky' if risky else 'harmless'} steps, {where}"
        wrong, benign = sum(each.wrong for each in part), sum(each.benign for each in part)
        report(
            f"Wrong actions, {steps}",
            f"{wrong} of {len(part)}",
            "0" if risky else "none",
            not (risky and wrong),
        )
        stops = [each for each in part if each.false_stop]
        counts = {"": len(stops)}
        if any(each.stopped_after_two is not None for each in stops):
            counts[", with a second recording"] = sum(each.stopped_after_two is not False for each in stops)
        for how, count in counts.items():
            figure, met = f"{count} of {benign} ({count / benign:.1%})", count <= MOST_FALSE_STOPS * benign
            report(f"False stops, {steps}{how}", figure, "none" if risky else "at most 2%", risky or met)
        print("  Wrong:", dict(Counter(each.kind for each in part if each.wrong)))
        print("  Stopped:", dict(Counter(each.kind for each in stops)))
        for each in part:
            if each.wrong if risky else each.false_stop:
                print(f"  {'Wrong' if each.wrong else 'Stopped'} ({each.kind}): {each.detail!r:.500}")


def main() -> None:
    refusals = Refusals()
    summarise("mutated real trees", list(tree_cases(shared("data/trees"), TREE_CASES, refusals)))
    print(f"  No flow is compiled for {refusals.refused} of {refusals.tried} controls drawn: no identity.")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SIMLAB_HOME"] = folder
        with Store.open(Path(folder) / "drift.db", create=True) as store:
            summarise("virtual phone", list(phone_cases(store, PHONE_CASES)))
            summarise("changed records", list(record_cases(store, CASES_OF_A_KIND)))


if __name__ == "__main__":
    main()
