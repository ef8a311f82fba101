"""On real iOS trees, the target that a touch is recorded with leads back to what was touched."""

from lab.agents.proxy.translate.spots import element_for, nodes_in, spot_at
from lab.screens.matching import resolve
from lab.screens.screen import read_screen
from lab.screens.tree import parse_source


def test_points_and_frames_lead_back_to_the_element(shared):
    files = [path for path in (shared / "data" / "trees").rglob("*") if path.suffix in (".xml", ".json")]
    touches = by_identity = 0
    for path in files:
        screen = read_screen(parse_source(path.read_bytes()))
        for element in [element for element in screen.elements if element.is_control][:25]:
            spot = spot_at(screen, element.area.center)
            if spot.element:
                assert resolve(screen, spot.target).index == spot.element.index, (path, spot.target)
                touches, by_identity = touches + 1, by_identity + (not spot.target.at and not spot.target.ref)
            if element.is_input:
                frame = screen.tree.nodes[element.index].rect
                assert element_for(screen, nodes_in(screen, frame)).is_input, (path, element)
    assert touches > 100 and by_identity > 0.85 * touches
