"""Colours and type sizes."""

from dataclasses import dataclass

WHITE, BLACK, GREY = "#ffffff", "#000000", "#8e8e93"
BLUE, GREEN, RED, ORANGE, INDIGO = "#007aff", "#34c759", "#ff3b30", "#ff9500", "#5856d6"
BODY, SMALL, LINE = 16, 13, 21


@dataclass(frozen=True, slots=True)
class Theme:
    text: str
    faint: str
    rule: str
    page: str
    plain_page: str
    card: str
    fill: str
    dialog: str
    keyboard: str
    key: str
    special_key: str


THEMES = {
    "light": Theme(
        text=BLACK,
        faint="#b8b8bd",
        rule="#c6c6c8",
        page="#f2f2f7",
        plain_page=WHITE,
        card=WHITE,
        fill="#e5e5ea",
        dialog="#f4f4f6",
        keyboard="#d1d4db",
        key=WHITE,
        special_key="#abb0bc",
    ),
    "dark": Theme(
        text=WHITE,
        faint="#5a5a5f",
        rule="#3d3d41",
        page=BLACK,
        plain_page=BLACK,
        card="#1c1c1e",
        fill="#323236",
        dialog="#2c2c2e",
        keyboard="#2b2b2d",
        key="#6b6b6d",
        special_key="#464648",
    ),
}
