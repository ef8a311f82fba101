"""The parts of a chart that no other app has."""

from dataclasses import dataclass

from lab.virtual.elements import Box, Element
from lab.virtual.ui.canvas import Action, Canvas, Style, Zone
from lab.virtual.ui.theme import BLUE, GREY
from lab.virtual.ui.widget import MARGIN, Widget, cell


@dataclass
class Portrait(Widget):
    """A photo and a help button. What they are called is in the tree, and not in the picture."""

    description: str
    help_label: str

    def height(self, canvas: Canvas, width: int) -> int:
        return 64

    def build(self, canvas: Canvas, box: Box) -> Element:
        room = box.inset(MARGIN)
        photo, button = room.leading(44, 44), room.trailing(32, 32)
        canvas.badge(photo, "person", GREY)
        canvas.write(button, "?", Style(BLUE, 20, bold=True, align="centre"))
        return cell(
            box,
            Element("Image", photo, self.description, accessible=True, traits="Image"),
            canvas.text(room.trimmed(56, 40), self.label, Style(bold=True)),
            Element("Button", button, self.help_label, accessible=True, traits="Button"),
        )


@dataclass
class WebLink(Widget):
    """A link that the app follows itself."""

    follow: Action
    shown_url: str | None

    def build(self, canvas: Canvas, box: Box) -> Element:
        text = canvas.text(box.inset(MARGIN), self.label, Style(BLUE))
        link = Element(
            "Link",
            text.box,
            text.label,
            value=self.shown_url,
            accessible=True,
            traits="Link",
            children=[text],
        )
        return cell(box, canvas.listen(Zone(link, tap=self.follow)))
