"""Wrong actions and false stops of compiled flows, when the app has drifted. Every case is seeded."""

import os
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchmarks.drifts.outcome import Outcome
from benchmarks.drifts.phone import phone_cases
from benchmarks.drifts.records import INDISTINGUISHABLE, record_cases
from benchmarks.drifts.trees import Refusals, tree_cases
from benchmarks.support import report, shared
from recorder.store import Store

PHONE_CASES, TREE_CASES, CASES_OF_A_KIND = 400, 2000, 6
MOST_FALSE_STOPS = 0.02


def summarise(where: str, outcomes: Sequence[Outcome]) -> None:
    wrong, stops = sum(each.wrong for each in outcomes), sum(each.false_stop for each in outcomes)
    harmless = sum(each.harmless for each in outcomes)
    report(f"Wrong actions, {where}", f"{wrong} of {len(outcomes)} cases", "0", wrong == 0)
    figure = f"{stops} of {harmless} harmless cases ({stops / harmless:.1%})"
    report(f"False stops, {where}", figure, "at most 2%", stops <= MOST_FALSE_STOPS * harmless)
    print("  Cases:", ", ".join(f"{kind} {n}" for kind, n in Counter(e.kind for e in outcomes).most_common()))
    for each in outcomes:
        if each.wrong or each.false_stop:
            print(f"  {'Wrong' if each.wrong else 'Stopped'} ({each.kind}): {each.detail!r:.500}")


def main() -> None:
    refusals = Refusals()
    summarise("mutated real trees", list(tree_cases(shared("data/trees"), TREE_CASES, refusals)))
    print(f"  No flow is compiled for {refusals.refused} of {refusals.tried} controls drawn: no identity.")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SIMLAB_HOME"] = folder
        with Store.open(Path(folder) / "drift.db", create=True) as store:
            summarise("virtual phone", list(phone_cases(store, PHONE_CASES)))
            cases = list(record_cases(store, CASES_OF_A_KIND))
    summarise("changed records", [each for each in cases if each.kind not in INDISTINGUISHABLE])
    blind = [each.wrong for each in cases if each.kind in INDISTINGUISHABLE]
    figure = f"{sum(blind)} of {len(blind)} cases"
    report("Wrong actions, where the screens are those of harmless drift", figure, "0", not any(blind))


if __name__ == "__main__":
    main()
