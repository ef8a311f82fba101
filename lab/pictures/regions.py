"""The parts of a screen that a task declares may differ between runs."""

from collections.abc import Iterable

from lab.screens.geometry import Rect
from lab.screens.matching import find_all
from lab.screens.screen import Screen
from lab.tasks.actions import Box, Region


def declared_areas(screen: Screen, regions: Iterable[Region]) -> list[Rect]:
    areas = []
    for region in regions:
        if isinstance(region, Box):
            areas.append(Rect(*region.box))
        else:
            areas += [element.rect for element in find_all(screen, region)]
    return areas
