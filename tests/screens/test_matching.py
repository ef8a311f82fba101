import pydantic
import pytest

from lab.screens.matching import Ambiguous, NoMatch, find_all, identify, resolve
from lab.screens.screen import read_screen
from lab.screens.targets import Target
from lab.screens.tree import parse_source
from tests.screens.build import alert, button, nav_bar, node, row, screen_of, table, target, text


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("Delete", '"Delete"'),
        ({"label": "Delete", "row": "Ada"}, '"Delete" in row "Ada"'),
        ({"role": "switch", "row": ["Ada", "work"]}, 'switch in row "Ada", "work"'),
        ({"id": "total", "value": ""}, 'the element with id "total" with value ""'),
        ({"ref": "e3", "screen": "abc"}, "e3 of screen abc"),
        ({"at": [10.5, 0.0]}, "the point 10.5,0"),
    ],
)
def test_a_target_is_written_back_as_it_was_given(written, said):
    parsed = Target.model_validate(written)

    assert parsed.model_dump(mode="json") == written
    assert Target.model_validate_json(parsed.model_dump_json()) == parsed
    assert str(parsed) == said


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ({}, "needs a label"),
        (" ", "cannot be blank"),
        ({"label": "", "row": "Ada"}, "cannot be blank"),
        ({"label": "Delete", "row": ""}, "cannot be blank"),
        ({"role": "buton"}, "Use one of: backdrop, button"),
        ({"ref": "e3"}, "both ref and screen"),
        ({"lable": "Delete"}, "Extra inputs"),
        ({"at": [float("nan"), 1]}, "finite"),
    ],
)
def test_a_target_cannot_be_built_wrong(written, cause):
    with pytest.raises(pydantic.ValidationError, match=cause):
        Target.model_validate(written)


def test_the_schema_offers_a_bare_label():
    class Tap(pydantic.BaseModel):
        target: Target

    schema = Tap.model_json_schema()
    described = schema.get("$defs", {}).get("Target", {}) | schema["properties"]["target"]

    assert {"type": "string"} in described["anyOf"]


@pytest.mark.parametrize(
    ("shown", "typed"),
    [
        ("Don’t Allow", "Don't Allow"),
        ("Cafe\u0301", "Café"),
        ("\u200eWi-Fi\u00a0 on\n", "Wi-Fi on"),
        ("Wi\u2011Fi", "Wi-Fi"),
        ("Loading…", "Loading..."),
        ("Ein\xadstellungen\u200b", "Einstellungen"),
        ("\u200b", "\u200b"),
    ],
)
def test_differences_that_cannot_be_seen_do_not_matter(shown, typed):
    assert resolve(screen_of(button(shown)), target(typed)).label == shown


@pytest.mark.parametrize(
    ("shown", "typed"),
    [
        ("Unfollow", "Follow"),
        ("Disable backups", "Enable backups"),
        ("Philip", "Phil"),
        ("Save", "save"),
        ("D\u0435lete", "Delete"),
    ],
)
def test_a_near_miss_is_offered_and_never_taken(shown, typed):
    with pytest.raises(NoMatch) as miss:
        resolve(screen_of(button(shown), button("Other", 400)), target(typed))

    assert [candidate.element.label for candidate in miss.value.candidates] == [shown]
    assert f'button "{shown}": its label' in str(miss.value)


def test_a_letter_of_another_script_is_named():
    with pytest.raises(NoMatch, match="CYRILLIC SMALL LETTER IE"):
        resolve(screen_of(button("D\u0435lete")), target("Delete"))


def test_a_miss_in_a_row_says_why_each_candidate_was_rejected():
    screen = screen_of(table(row(200, "Philip", action="Follow"), row(250, "Phil", action="Unfollow")))

    with pytest.raises(NoMatch) as miss:
        resolve(screen, target("Follow", row="Phil"))

    assert 'button "Follow" in row "Philip": its row has no text "Phil"' in str(miss.value)
    assert 'button "Unfollow" in row "Phil": its label is different' in str(miss.value)


def test_a_label_means_the_control_not_the_title_and_prefer_picks_the_field():
    field = node("TextField", (0, 400, 400, 40), id="mail", value="Email", placeholderValue="Email")
    screen = screen_of(nav_bar("Sign In"), button("Sign In"), button("Email", 300), field)

    assert resolve(screen, target("Sign In")).role == "button"
    assert resolve(screen, target("Email"), prefer=["field"]) is resolve(screen, target("mail"))
    with pytest.raises(Ambiguous, match='role: "field"'):
        resolve(screen, target("Email"))


def test_setting_a_row_means_its_nameless_switch_and_tapping_it_does_not():
    switch = node("Switch", (330, 210, 51, 31), value="1")
    screen = screen_of(table([node("Cell", (0, 200, 400, 50), None, text("VPN", 210), switch)]))

    assert resolve(screen, target("VPN"), prefer=["switch"]).role == "switch"
    assert resolve(screen, target("VPN")).hit.x < 330


def test_a_twin_further_down_the_list_is_doubt():
    screen = screen_of(table(row(200, "Ada", action="Delete"), row(900, "Bob", action="Delete")))

    assert len(find_all(screen, target("Delete"))) == 1
    with pytest.raises(Ambiguous, match=r'(?s)row: "Ada".*"Bob" \(off screen\)'):
        resolve(screen, target("Delete"))


def test_a_joined_label_is_matched_whole_or_by_a_text_it_really_holds():
    joined = node("Cell", (0, 300, 400, 50), "Park, Bob")
    screen = screen_of(table(row(200, "Ada", "work", action="Call", style="swiftui"), [joined]))

    assert resolve(screen, target("Ada")) is resolve(screen, target("Ada, work"))
    assert resolve(screen, target("Call", row=["Ada", "work"])).label == "Call"
    assert resolve(screen, target("Bob")).label == "Park, Bob"
    assert not find_all(screen, target("Bob", exact=True)) + find_all(screen, target("Bo"))


def test_a_button_revealed_by_a_swipe_belongs_to_the_row_beside_it():
    screen = screen_of(table(row(200, "Ada"), row(250, "Bob"), [button("Delete", 253, 300)]))

    assert identify(screen, resolve(screen, target("Delete"))) == target("Delete", row="Bob")


def test_a_ref_is_good_only_on_its_own_screen():
    before, after = screen_of(button("Keep draft")), screen_of(button("Discard draft"))
    ref = target(ref="e1", screen=before.fingerprint)

    assert resolve(before, ref).label == "Keep draft"
    with pytest.raises(NoMatch, match="out of date"):
        resolve(after, ref)


@pytest.mark.fault("coordinate-space")
@pytest.mark.parametrize(("size", "outside"), [((400, 800), (600, 210)), ((800, 400), (30, 600))])
def test_a_point_is_taken_exactly_and_refused_off_screen(size, outside):
    screen = read_screen(parse_source(node("Application", (0, 0, *size), "Demo", button("Pay"))))
    pay, blank = resolve(screen, target(at=(25, 205))), resolve(screen, target(at=(300, 300)))

    assert (pay.label, pay.hit, identify(screen, pay)) == ("Pay", (25, 205), target("Pay"))
    assert identify(screen, blank) == target(at=(300, 300))
    with pytest.raises(NoMatch, match="outside the screen"):
        resolve(screen, target(at=outside))


def identity(screen, label, **more):
    return identify(screen, resolve(screen, target(label, **more))).model_dump(mode="json")


def test_an_identity_is_as_short_as_is_safe():
    rows = (row(200, "General"), row(250, "Keyboards", "3"), row(300, "Ada", "5 min ago", action="Delete"))
    screen = screen_of(nav_bar("Keyboards"), table(*rows))

    assert identity(screen, "General") == "General"
    assert identity(screen, "Keyboards") == {"label": "Keyboards", "role": "cell"}
    assert identity(screen, "Delete") == {"label": "Delete", "row": "Ada"}


@pytest.mark.parametrize("detail", ["$5", "#101", "-5"])
def test_an_amount_or_a_number_is_part_of_a_rows_identity(detail):
    screen = screen_of(table(row(200, "Café Rouge", detail, "3", action="Delete")))

    assert identity(screen, "Delete") == {"label": "Delete", "row": ["Café Rouge", detail]}


def test_an_identity_outlives_the_time_in_a_label():
    def inbox(time):
        return screen_of(table([node("Cell", (0, 200, 400, 50), f"Ada, Hello, {time}")]))

    recorded = identify(inbox("9:41"), inbox("9:41").elements[0])

    assert recorded == target("Ada, Hello, <time>")
    assert resolve(inbox("Yesterday"), recorded).ref == "e1"


def test_an_alarm_is_known_by_its_time():
    def alarms(time):
        return screen_of(table(row(200, time, "Alarm", action="Delete")))

    with pytest.raises(NoMatch):
        resolve(alarms("8:00 AM"), Target.model_validate(identity(alarms("7:30 AM"), "Delete")))


def test_an_alert_button_belongs_to_its_question():
    recorded = identity(screen_of(alert("Save the draft?", "You can edit it later.", "OK")), "OK")

    with pytest.raises(NoMatch, match="An alert is in front"):
        resolve(
            screen_of(alert("Erase everything?", "This is final.", "OK")), Target.model_validate(recorded)
        )


@pytest.mark.fault("wrong-element")
def test_rows_that_differ_only_in_text_that_is_not_drawn_are_told_apart():
    def account(y, email):
        parts = (text("Sam", y), text(email, y + 25, visible=False), button("Delete", y, 290))
        return [node("Cell", (0, y, 400, 50), None, *parts)]

    recorded = Target.model_validate(identity(screen_of(table(account(200, "b@example.com"))), "Delete"))
    both = screen_of(table(account(200, "a@example.com"), account(250, "b@example.com")))

    assert resolve(both, recorded).rect.y == 250
    with pytest.raises(NoMatch):
        resolve(screen_of(table(account(200, "a@example.com"))), recorded)


def test_position_is_used_only_for_true_twins():
    screen = screen_of(table(row(200, "Ada", action="Delete"), row(250, "Ada", action="Delete")))

    assert identify(screen, screen.elements[3]) == target(ref="e4", screen=screen.fingerprint)
