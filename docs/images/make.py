"""Makes the pictures in this folder: python -m docs.images.make

It runs real batches on virtual phones and photographs the real dashboard. The two "models" are scripts
behind a local server, one of which sometimes claims success a step early.
"""

import io
import os
import random
import tempfile
from collections.abc import Callable
from contextlib import chdir
from itertools import repeat
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page

from dashboards.app import serving_dashboard
from lab.agents.model.spec import LOCAL
from lab.batches.matrix import Matrix
from lab.batches.run import run_batch
from lab.batches.settings import Settings
from lab.tasks.loading import load_task
from recorder.store import Store
from tests.agents.stub_models import DONE, Says, calls, stub_model
from tests.studio.hands import Hands, open_studio
from tests.support.browser import chromium, watched_page
from tests.support.needs import ROOT
from tests.support.phones import SETTINGS

HERE = Path(__file__).resolve().parent
DB = Path("simlab.db")
PLANS = {
    "bold-text": [
        calls("tap", target="Accessibility"),
        calls("tap", target="Display & Text Size"),
        calls("set_value", target="Bold Text", value="on"),
    ],
    "controls": [
        calls("tap", target="Controls"),
        calls("set_value", target="Volume", value="75%"),
        calls("set_value", target="Quantity", value="3"),
    ],
    "delete-contact": [
        calls("type", target="Search", text="Phil"),
        calls("tap", target="Phil Chen"),
        calls("tap", target="Delete Contact"),
        calls("tap", target="Delete Contact"),
    ],
    "rebuild-index": [
        calls("tap", target="Advanced"),
        calls("tap", target="Storage"),
        calls("set_value", target="Compress Index", value="on"),
        calls("tap", target="Rebuild"),
    ],
    "send-message": [
        calls("tap", target="Ada Park"),
        calls("type", target="Message", text="See you at noon"),
        calls("tap", target="Send"),
    ],
}
TASKS = [load_task(ROOT / "simlab" / "demo" / f"{name}.yaml") for name in PLANS]


def scripted_model() -> Callable[[dict], Says]:
    dice = random.Random(4)

    def answer(request: dict) -> Says:
        briefing = next(message["content"] for message in request["messages"] if message["role"] == "user")
        plan = next(PLANS[task.name] for task in TASKS if task.bound().goal in briefing)
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        hasty = request["model"].endswith("hasty") and turn == len(plan) - 1 and dice.random() < 0.5
        return DONE if hasty or turn >= len(plan) else plan[turn]

    return answer


def record() -> None:
    with stub_model(repeat(scripted_model())) as server:
        agents = [f"{LOCAL}:scripted-{name},url={server.url},price=3/15" for name in ("careful", "hasty")]
        run_batch(TASKS, DB, Matrix(), Settings(workers=2), name="smoke")
        run_batch(
            TASKS, DB, Matrix(agents=["script", *agents], repeat=3), Settings(workers=2), name="nightly"
        )


def photograph(page: Page, name: str) -> None:
    page.wait_for_load_state("networkidle")
    picture = Image.open(io.BytesIO(page.screenshot()))
    picture.save(HERE / f"{name}.webp", quality=82, method=6)


def studio(page: Page) -> None:
    with Store.open(DB) as store, open_studio(store, "virtual", SETTINGS, "tasks/low-power.yaml") as opened:
        hands = Hands(page, opened)
        hands.click("Battery", role="button")
        hands.click("Low Power Mode", role="switch")
        hands.check("Low Power Mode")
        photograph(page, "studio")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["SIMLAB_HOME"] = folder
        record()
        with Store.open(DB) as store:
            batch = store.batch("last").id
            failed = store.database.value("SELECT id FROM sessions WHERE code = 'app_crashed' AND tokens")
            hasty = next(
                each for each in store.sessions(verdict="failed") if each.start.name != "rebuild-index"
            )
        with serving_dashboard(DB) as url, chromium() as browser:
            with watched_page(browser, device_scale_factor=1.5) as page:
                page.goto(f"{url}/sessions/{failed}")
                photograph(page, "session")
                page.set_viewport_size({"width": 1440, "height": 1260})
                page.goto(f"{url}/batches/{batch}")
                photograph(page, "batch")
            with watched_page(browser, device_scale_factor=1.5, color_scheme="dark") as page:
                page.goto(f"{url}/sessions/{hasty.start.id}")
                page.get_by_text("Compare with a pass").click()
                photograph(page, "compare")
            with watched_page(browser, device_scale_factor=1.5) as page:
                studio(page)


if __name__ == "__main__":
    main()
