"""What the back end and the app agree on."""

from dataclasses import dataclass, field
from typing import Any, Self


@dataclass(frozen=True, slots=True)
class ChartLink:
    label: str
    url: str
    shows_url: bool = False  # Like most links on iOS, one keeps its address out of the tree by default.


@dataclass(slots=True, kw_only=True)
class Chart:
    patient: dict[str, Any]
    note: str = "Seen for a routine check-up."
    banner: str = ""
    help_label: str = "Help"
    photo_description: str = "Photo of the patient"
    photo_url: str = "/photo"
    message: str = ""  # The server's own remark on its answer.
    notification: str = ""
    links: list[ChartLink] = field(default_factory=list)

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> Self:
        links = [ChartLink(**link) for link in document.pop("links")]
        return cls(**document, links=links)


def synthetic_patients() -> list[dict[str, Any]]:
    people = (
        ("Ada Park", "12 Elm Street", "Penicillin"),
        ("Ada Parker", "7 Mill Lane", "None known"),
        ("Ben Ortiz", "40 Quay Road", "Peanuts"),
        ("Noor Khan", "3 Orchard Way", "Latex"),
    )
    return [
        {
            "id": f"P-{1001 + index}",
            "name": name,
            "phone": f"555-01{10 + index}",
            "street": street,
            "allergies": allergies,
            "sharing": False,
            "discharged": False,
            "revision": 1,
        }
        for index, (name, street, allergies) in enumerate(people)
    ]
