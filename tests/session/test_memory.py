"""Screens that a store has seen. A task runs twice on the reference phone, which changes between."""

import base64
import io
import itertools
import threading

import pytest
import zstandard
from PIL import Image

from lab.screens.hosted import in_screen_points
from lab.screens.light import agree, completed, layout_of
from lab.screens.tree import parse_source
from recorder.prune import prune
from recorder.verify import verify
from tests.support.phones import reference_module, run_task, serving_reference
from tests.support.timing import set_timing

OPEN = "steps: [tap: Open]\n"


class App:
    """A home screen, and behind its button a page of the nodes that `page` returns."""

    def __init__(self, store, page, **latency):
        module, app = reference_module(), self

        class Phone(module.Phone):
            def serve(self, method, url, body):
                app.full_reads += "/source" in url and "excluded" not in url
                return super().serve(method, url, body)

            def answer(self, route, path, body):
                if route != "screenshot":
                    return super().answer(route, path, body)
                image = Image.new("L", (201, 437))  # Small, and so quick: each text is a shade.
                for node, (x, y, w, h) in self.layout().items():
                    if node.label and node not in app.undrawn and self.visible(node, (x, y, w, h)):
                        shade = sum(f"{node.label}{node.shown}".encode()) % 255
                        image.paste(shade, (x // 2, y // 2, (x + w) // 2, (y + h) // 2))
                image.paste(next(app.clock), (20, 4, 50, 14))
                image.save(png := io.BytesIO(), "PNG")
                return base64.b64encode(png.getvalue()).decode()

            def visible(self, node, box):
                return node.label not in app.covered and super().visible(node, box)

            def press(self, button):
                super().press(button)
                app.on_press(button.label)

        def screens():
            button = module.Node("Button", (16, 200, 370, 50), "Open", opens="Page")
            return {"Home": module.page("Home", [button]), "Page": module.page("Page", self.page(), "Home")}

        self.store, self.page, self.undrawn, self.covered = store, page, [], ()
        self.clock, self.on_press = itertools.repeat(0), lambda label: None
        self.phone = Phone(screens, latency)

    def run(self, text, **options):
        self.full_reads, self.phone.touched = 0, []
        with serving_reference(self.phone):
            session = run_task(f"timeout: 0\n{text}", self.phone.url, self.store, **options)
        self.steps = self.store.steps(session.start.id)
        self.known_by = [step.known_by for step in self.steps]
        self.touched = [node.label for node in self.phone.touched]
        return session


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    set_timing(monkeypatch, quiet=0.1, first_response=0.05)


def node(kind, label, y=200, **more):
    return reference_module().Node(kind, (16, y, 370, 50), label, **more)


def rows(*labels):
    return lambda: [node("Button", label, 200 + 60 * at) for at, label in enumerate(labels)]


def test_a_second_run_reads_nothing_in_full_and_records_the_same(store):
    app, task = App(store, rows("Tea", "Milk")), OPEN + "check: [visible: Milk]"
    first, how_first = app.run(task), app.known_by
    app.clock = itertools.count(1)
    second = app.run(task)

    assert (how_first, app.known_by, app.full_reads) == (["tree"] * 3, ["memory"] * 3, 0)
    assert (second.judgement.verdict, second.transcript) == ("passed", first.transcript)
    assert [step.after.fingerprint for step in app.steps][1:] == [app.steps[-1].after.fingerprint] * 2
    assert not verify(store).problems


def test_a_screen_that_slides_in_is_known_by_where_it_ends(store):
    app, task = App(store, rows("Tea", "Milk"), transition=0.3), "steps: [tap: Open, tap: Home]"
    first = app.run(task)

    assert app.run(task).transcript == first.transcript
    assert (app.known_by, app.touched) == (["memory"] * 3, ["Open", "Home"])


CHANGES = {
    "id": (lambda: node("Button", "Tea", name="green"), "tap: {id: black}", "no_match"),
    "label": (lambda: node("Button", "Chai", name="black"), "tap: Tea", "no_match"),
    "value": (
        lambda: node("Button", "Tea", name="black", value="2"),
        "value: {of: Tea, is: 3}",
        "wrong_value",
    ),
}


@pytest.mark.parametrize("transition", [0, 0.2])
@pytest.mark.parametrize("what", CHANGES)
def test_a_change_that_no_pixel_shows_is_noticed(store, what, transition):
    changed, step, code = CHANGES[what]
    app, task = App(store, list, transition=transition), f"steps: [tap: Open, {step}]"
    app.undrawn = [node("Button", "Tea", name="black", value="3")]
    app.page = lambda: app.undrawn
    assert app.run(task).judgement.code == ""
    app.undrawn = [changed()]

    assert app.run(task).judgement.code == code
    assert app.steps[1].after.frame == store.steps(store.sessions()[-1].start.id)[1].after.frame
    assert (app.known_by[:2], app.touched) == (["memory", "tree"], ["Open"])


def test_a_new_row_below_the_screen_is_noticed(store):
    def page(*below):
        return lambda: [reference_module().table([node("Button", "Tea"), *below])]

    app, task = App(store, page(node("Button", "Milk", 2000))), "steps: [tap: Open, tap: Tea]"
    app.run(task)
    app.page = page(node("Button", "Tea", 2000))

    assert (app.run(task).judgement.code, app.touched) == ("ambiguous", ["Open"])


def test_controls_that_swap_places_unseen_are_touched_where_they_now_are(store):
    app, task = App(store, list), "steps: [tap: Open, tap: Tea]"
    app.undrawn, app.page = rows("Tea", "Milk")(), lambda: app.undrawn
    app.run(task)
    app.undrawn = [node("Button", "Tea", 260), node("Button", "Milk", 200)]
    app.run(task)

    assert app.touched == ["Open", "Tea"]


def test_a_control_that_only_the_pixels_show_to_be_covered_is_not_seen(store):
    app, task = App(store, rows("Tea", "Milk")), OPEN + "check: [visible: Milk]"
    app.run(task)
    app.covered = ("Milk",)

    assert app.run(task).judgement.verdict == "failed"


def test_no_step_fails_on_a_memory_and_a_wrong_one_is_replaced(store):
    app, task = App(store, list), OPEN + "check: [visible: Milk]"
    app.undrawn, app.page, app.covered = rows("Milk")(), lambda: app.undrawn, ("Milk",)
    assert app.run(task).judgement.verdict == "failed"
    app.covered = ()

    assert (app.run(task).judgement.verdict, app.known_by) == ("passed", ["memory", "memory", "tree"])
    assert (app.run(task).judgement.verdict, app.full_reads) == ("passed", 0)


@pytest.mark.parametrize(("label", "full_reads"), [("Delete Account", 1), ("About", 0)])
def test_a_risky_step_reads_its_screen_in_full(store, label, full_reads):
    app = App(store, lambda: [node("Button", label, opens="Home")])
    for _ in range(2):
        app.run(f"steps: [tap: Open, tap: {label}]")

    assert (app.full_reads, app.touched) == (full_reads, ["Open", label])


def test_a_known_screen_that_a_new_route_only_passes_through_is_not_acted_on(store, monkeypatch):
    def reload(label):
        if label == "Home":
            threading.Timer(0.3, app.phone.screens["Home"].children[0].children.append, [late]).start()

    set_timing(monkeypatch, quiet=1.0)
    app, late = App(store, rows("Tea"), source=1.0, light=0), node("Button", "News", 400)
    app.on_press = reload
    app.run("steps: [tap: Open, tap: Home]")

    assert "News" in app.steps[-1].after.digest


@pytest.mark.parametrize("how", ["thorough", "setting", "other key", "pruned", "expired", "damaged"])
def test_when_everything_is_read_in_full(store, monkeypatch, how):
    app = App(store, rows("Tea"))
    app.run(OPEN)
    match how:
        case "setting":
            monkeypatch.setenv("SIMLAB_READS", "full")
        case "other key":
            monkeypatch.setenv("SIMLAB_REDACTION_KEY", "another key, of some length")
        case "pruned":
            prune(store, older_than=0)
        case "expired":
            store.database.run("UPDATE known_screens SET read_at = read_at - 8 * 86400")
        case "damaged":
            store.database.run("UPDATE known_screens SET layout = x'00'")
    app.run(OPEN, thorough=how == "thorough")

    assert app.known_by == ["tree", "tree"]


def test_no_text_is_kept_and_a_screen_with_a_secret_leaves_nothing(store, monkeypatch):
    monkeypatch.setenv("SIMLAB_SECRET_PIN", "quartz-lantern")
    app = App(store, rows("ada@example.org"))
    for _ in range(2):
        app.run(OPEN)
    kept = b"".join(map(zstandard.decompress, store.database.column("SELECT layout FROM known_screens")))

    assert app.known_by[1] == "memory" and "[email:" in app.steps[1].after.digest
    assert set(kept) <= set(b"[],.-0123456789truefalse")

    app.page, before = rows("quartz-lantern"), store.database.rows("SELECT * FROM known_screens")
    app.run(OPEN + "secrets: [PIN]")

    assert "[secret:PIN]" in app.steps[1].after.digest
    assert store.database.rows("SELECT * FROM known_screens") == before


@pytest.mark.parametrize(
    ("steps", "waits"),
    [
        ("tap: Add, value: {of: Count, is: 1}, tap: Home", False),
        ("tap: Add, value: {of: Count, is: 1}", True),  # Nothing else would see it taken back.
        ("tap: Add, value: {of: Price, is: 9}, tap: Home", True),  # It held already.
        ("tap: Add, value: {of: Add, is: Added}, tap: Home", True),  # The touch itself may have done that.
    ],
)
def test_only_a_value_that_the_app_has_just_changed_is_taken_at_once(store, monkeypatch, steps, waits):
    def add(label):
        if label == "Add":
            nodes[0].value, nodes[1].value = "Added", "1"

    given = []
    monkeypatch.setattr("lab.session.resolving.give_time", lambda context, seconds: given.append(seconds))
    nodes = [node("Button", "Add"), node("TextField", "Count", 300, value="0")]
    app = App(store, lambda: [*nodes, node("TextField", "Price", 400, value="9")])
    app.on_press = add

    assert app.run(f"steps: [tap: Open, {steps}]").judgement.verdict == "passed"
    assert bool(given) == waits


def test_a_light_read_of_each_real_screen_is_completed_exactly(shared):
    files = [*(shared / "data/trees").iterdir(), *(shared / "data/captures").glob("*.[jx]*")]
    trees = []
    for file in files:
        raw = parse_source(file.read_bytes())
        light = parse_source(raw.to_json().replace('"isVisible":"0"', '"isVisible":"1"'))
        full = in_screen_points(raw)
        trees.append((light, full))

        assert completed(light, layout_of(full)).to_json() == full.to_json(), file.name

    for (light, one), (_, other) in itertools.product(trees, repeat=2):
        assert agree(light, other) == (layout_of(one) == layout_of(other) and one.texts() == other.texts())
