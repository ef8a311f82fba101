import pytest

from lab.screens.privacy.redaction import Redactor
from lab.screens.privacy.secrets import Secrets
from lab.screens.privacy.trees import redact_tree
from lab.screens.tree import parse_source

CARD = "4242424242424242"


def node(kind="StaticText", x=0, y=100, width=20, height=20, **more):
    return {"type": kind, "rect": {"x": x, "y": y, "width": width, "height": height}, **more}


def screen(*children):
    return parse_source(node("Application", 0, 0, 400, 800, children=list(children)))


def grid(texts, columns, kind="StaticText"):
    return [
        node(kind, 24 * (n % columns), 100 + 30 * (n // columns), label=t, name=t)
        for n, t in enumerate(texts)
    ]


def test_hidden_text_is_replaced_and_its_rectangle_reported(redactor):
    raw = screen(
        node(label="Inbox"),
        node(y=200, label="ada@example.com", isVisible="0"),
        node(y=900, value=CARD),
        node("Cell", y=300, children=[node(width=0, placeholderValue="bob@example.com")]),
    )
    tree, rects = redact_tree(raw, redactor)

    assert "example" not in tree.to_json() and CARD not in tree.to_json()
    assert rects == [(0, 200, 20, 20), (0, 300, 20, 20)]
    assert raw.nodes[2].label == "ada@example.com"
    assert redact_tree(tree, redactor) == (tree, [])


@pytest.mark.parametrize(
    ("parts", "columns"), [(["4242"] * 4, 4), (["4242"] * 4, 1), (list(CARD), 16), (list(CARD), 8)]
)
def test_a_card_split_over_nodes_gets_the_cards_token_in_each(redactor, parts, columns):
    raw = screen(
        node(label="Number"), *grid(parts, columns), node(y=400, label="Ends in"), node(y=430, label="4242")
    )
    tree, rects = redact_tree(raw, redactor)

    assert [child.label for child in tree.nodes[1:]] == [
        "Number",
        *[redactor.text(CARD)] * len(parts),
        "Ends in",
        "4242",
    ]
    assert tree.to_json().count('"4242"') == 1
    assert rects == [box.rect for box in raw.nodes[2:-2]]


def test_wrappers_dashes_and_field_labels_do_not_hide_a_split_card(redactor):
    boxes = []
    for n in range(4):
        field = node("TextField", 60 * n, label=f"Group {n}", value="4242")
        boxes += node("Other", 60 * n, label="4242", children=[field]), node(x=60 * n + 30, label="-")
    tree, _ = redact_tree(screen(*boxes), redactor)

    assert "4242" not in tree.to_json()
    assert "Group 3" in tree.to_json()


@pytest.mark.parametrize(
    ("secret", "parts"),
    [("482913", "482913"), ("1234", "1234"), ("oak fig elm yew", ["oak", "fig", "elm", "yew"])],
)
def test_a_secret_split_over_nodes_is_hidden(secret, parts):
    tree, rects = redact_tree(screen(*grid(parts, 6)), Redactor(b"key", Secrets({"pin": secret})))
    assert [child.label for child in tree.nodes[1:]] == ["[secret:pin]"] * len(parts)
    assert len(rects) == len(parts)


@pytest.mark.parametrize(
    "nodes",
    [
        grid("1234567890", 3, "Button"),
        grid("1234567890", 10, "Key"),
        grid(map(str, range(1, 32)), 7),
        grid(map(str, range(4001, 4100, 7)), 1),
        grid(["42.42"] * 4, 4),
    ],
    ids=["keypad", "keyboard", "calendar", "column", "prices"],
)
def test_ordinary_grids_of_numbers_stay(redactor, nodes):
    raw = screen(*nodes)
    assert redact_tree(raw, redactor) == (raw, [])


def test_a_keypad_is_not_taken_for_the_pin_it_happens_to_spell():
    raw = screen(*grid("1234567890", 3, "Button"))
    assert redact_tree(raw, Redactor(b"key", Secrets({"pin": "123456"}))) == (raw, [])


def test_real_screens_lose_nothing_but_addresses(shared):
    redactor = Redactor(b"key", Secrets({"pw": "Welcome2027!"}))
    for path in (shared / "data/trees").iterdir():
        raw = parse_source(path.read_bytes())
        for before, after in zip(raw.nodes, redact_tree(raw, redactor)[0].nodes, strict=True):
            for field in ("name", "label", "value"):
                assert getattr(after, field) == getattr(before, field) or "@" in getattr(before, field)


def test_a_code_that_its_row_names_is_hidden_where_it_stands_alone(redactor):
    row = node("Cell", label="Verification code, 482913", children=[node(label="482 913")])
    tree, rects = redact_tree(
        screen(row, node("Button", y=500, label="482913"), node(y=600, label="482")), redactor
    )

    token = tree.nodes[1].label.removeprefix("Verification code, ")
    assert [each.label for each in tree.nodes[2:]] == [token, token, "482"]
    assert (0, 500, 20, 20) in rects


@pytest.mark.parametrize("parts", [["ada", "@example.com"], ["ada@ex", "amp", "le.com"]])
def test_an_address_cut_by_a_highlight_is_hidden_in_each_part(redactor, parts):
    tree, _ = redact_tree(screen(*(node(x=20 * n, label=part) for n, part in enumerate(parts))), redactor)

    assert {each.label for each in tree.nodes[1:]} == {redactor.text("ada@example.com")}


def test_the_word_beside_an_address_or_a_mention_stays(redactor):
    line = node(label="Mail"), node(x=20, label="ada@example.com")
    mention = node(y=200, label="Follow"), node("Link", 20, 200, label="@ada.example.com")

    assert {"Mail", "Follow"} < redact_tree(screen(*line, *mention), redactor)[0].texts()


@pytest.mark.parametrize(
    "nodes",
    [
        [node(label="Your verification code:"), node(y=130, label="482913")],
        [node(label="Enter the 6-digit code that we sent you"), node(y=130, label="482 913")],
        [node(label="Bestätigungscode"), node(x=200, label="482913")],
        [node(label="验证码"), node(y=130, label="４８２９１３")],
        [node(y=130, label="482913"), node(y=300, label="Done"), node(label="Security code")],
        [
            node(label="SSN"),
            node(x=200, label="Name"),
            node(y=130, label="078 05 1120"),
            node(x=200, y=130, label="Ada"),
        ],
        [
            node(label="Social Security number"),
            node(y=115, label="Keep it safe"),
            node(x=200, label="078051120"),
        ],
        [node("TextField", label="One-time password", value="482913")],
        [node("TextField", placeholderValue="SSN", value="078051120")],
        [node(y=70, label="Login code"), *grid("482913", 6, "TextField")],
        [node(label="OTP"), node(y=130, label="482913"), node("Button", y=300, label="Copy", name="482913")],
    ],
)
def test_a_number_is_hidden_by_a_caption_in_another_element(redactor, nodes):
    raw = screen(*nodes)
    tree, rects = redact_tree(raw, redactor)

    numbers = [each for each in raw.nodes if any(text.replace(" ", "").isdigit() for text in each.texts)]
    assert not any(text.replace(" ", "").isdigit() for text in tree.texts())
    assert rects == [each.rect for each in numbers]
    assert {redactor.text("OTP 482913")[4:], redactor.text("SSN 078051120")[4:]} & tree.texts()
    assert redact_tree(tree, redactor) == (tree, [])


@pytest.mark.parametrize(
    "texts",
    [
        ["Postal code", "94103"],
        ["Error code", "40412"],
        ["Verification code", "Order", "482913"],
        ["Security code", "1249.99"],
        ["SSN", "2024"],
        ["Enter the verification code", *"123"],
    ],
)
def test_a_number_that_no_caption_names_stays(redactor, texts):
    raw = screen(*grid(texts, 1))

    assert redact_tree(raw, redactor) == (raw, [])
