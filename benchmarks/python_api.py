"""The Python API's overheads, and how much of the virtual phone's apps the explorer covers.

python -m benchmarks.python_api [SEEDS]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import simlab
from benchmarks.support import SETTINGS, report
from lab.virtual.apps.gallery import Gallery
from lab.virtual.apps.messages import RECEIVED
from lab.virtual.apps.settings import Settings
from recorder.store import Store

STEPS = 200


def real_screens() -> dict[str, list[Callable[[str], bool]]]:
    """For each screen that an app's source declares, whether a title is that screen's."""
    contacts = ["Contacts", "New Contact", "Edit Contact"]
    titled = {
        SETTINGS: ["Settings", *Settings().panes()],
        "dev.simlab.gallery": ["Gallery", *Gallery().screens(), "Storage", "Favourites", "Profile"],
        "com.apple.MobileAddressBook": contacts,
        "com.apple.mobilenotes": ["Notes", "Edit Note"],
        "com.apple.MobileSMS": ["Messages"],
        "dev.simlab.signin": ["Account", "Welcome"],
    }
    screens: dict[str, list[Callable[[str], bool]]] = {
        app: [title.__eq__ for title in titles] for app, titles in titled.items()
    }
    screens["com.apple.MobileAddressBook"].append(lambda title: title not in contacts and "?" not in title)
    screens["com.apple.MobileSMS"].append(RECEIVED.__contains__)
    return screens


def explorer_coverage(folder: Path, seeds: int) -> None:
    """Counted from the recorded screens, not from the explorer's own report."""
    db = folder / "explore.db"
    for app, screens in real_screens().items():
        task = folder / "task.yaml"
        task.write_text(f"{{name: explore, app: {app}, timeout: 2, limits: {{steps: {STEPS}}}}}")
        batch = simlab.run(task, agent="explore", repeat=seeds, vary_seed=True, db=db)
        covered, needed, crashes = [], [], []
        with Store.open(db, readonly=True) as store:
            for job in batch.jobs:
                assert job.recording
                steps = [step for step in store.steps(job.recording.id) if step.after]
                titles = [(s.number, s.after.title) for s in steps if s.after and s.after.app == app]
                firsts = [next((n for n, title in titles if fits(title)), None) for fits in screens]
                reached = [number for number in firsts if number is not None]
                covered.append(len(reached))
                needed.append(max(reached))
                crashes += [step.number for step in steps if step.code == "app_crashed"][:1]
        figure = f"{min(covered)}-{max(covered)} of {len(screens)}, by step {min(needed)}-{max(needed)}"
        report(f"explore {app}, {seeds} seeds", figure, "every screen", min(covered) == len(screens))
        print(f"  verdicts {[job.verdict for job in batch.jobs]}, first crashes at steps {crashes}")


def import_time() -> None:
    code = "import time; t = time.process_time(); import simlab; print(time.process_time() - t)"
    seconds = min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5))
    report("import simlab (CPU)", f"{seconds * 1000:.1f} ms", "under 20 ms", seconds < 0.02)


def session_overhead(folder: Path) -> None:
    """What the pytest fixture adds to each test: reset, launch, verdict."""
    sessions, taps = [], []
    with simlab.Lab(on="virtual", db=folder / "api.db") as lab:
        for _ in range(15):
            began = time.perf_counter()
            with lab.phone(SETTINGS) as phone:
                tapping = time.perf_counter()
                phone.tap("General")
                taps.append(time.perf_counter() - tapping)
            sessions.append(time.perf_counter() - began - taps[-1])
    for name, seconds, target in (
        ("a session on a kept phone", sessions, 150),
        ("a recorded tap", taps, 100),
    ):
        median = statistics.median(seconds) * 1000
        report(f"{name} (virtual phone)", f"{median:.0f} ms", f"under {target} ms", median < target)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        import_time()
        session_overhead(Path(scratch))
        explorer_coverage(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 5)
