"""The parts of a screen that a task declares may differ between runs."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Discriminator, Field, FiniteFloat, Tag

from lab.screens.geometry import Rect
from lab.screens.matching import find_all, resolve
from lab.screens.screen import Screen
from lab.screens.selecting import select_nodes
from lab.screens.targets import Target


class Box(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] = Field(
        description="x, y, width and height, in points."
    )


def _region_kind(region: object) -> str:
    return "box" if isinstance(region, Box) or (isinstance(region, dict) and "box" in region) else "target"


Region = Annotated[Annotated[Box, Tag("box")] | Annotated[Target, Tag("target")], Discriminator(_region_kind)]


def frame_of(screen: Screen, target: Target) -> Rect:
    """Returns the part of the target that is on the screen. Raises StepFailed if it is not there."""
    nodes = select_nodes(screen, target.maestro) if target.maestro else []
    frame = nodes[0].rect if nodes else resolve(screen, target).rect
    return frame.intersect(screen.size) or frame


def declared_areas(screen: Screen, regions: Iterable[Region]) -> list[Rect]:
    areas = []
    for region in regions:
        if isinstance(region, Box):
            areas.append(Rect(*region.box))
        else:
            areas += [element.rect for element in find_all(screen, region)]
    return areas
