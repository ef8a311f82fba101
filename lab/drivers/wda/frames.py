"""Where WDA's frames and points are not the screen's: in a hosted view, and in an app that has a window."""

import math
import struct

from lab.drivers.driver import Declined, same_rect
from lab.screens.geometry import Rect
from lab.screens.hosted import in_screen_points
from lab.screens.tree import Tree

_SHAPE_TOLERANCE = 0.02  # Display Zoom and rounding change the ratio of the sides by far less.


def require_full_screen(app: Rect, png: bytes | None) -> None:
    """Raises unless the app's frame is at the screen's corner and has the shape of the screenshot, if any.

    WDA adds a touch's coordinates to the app's corner, and does not scale them as iOS may scale the window.
    A page source tells neither that scale nor which corner its frames are measured from.
    """
    if not app.area:  # A failed snapshot says nothing of the window.
        return
    sides = struct.unpack_from(">II", png, 16) if png else app[2:]
    if app.x or app.y or not math.isclose(_shape(*sides), _shape(*app[2:]), rel_tol=_SHAPE_TOLERANCE):
        raise Declined(
            f"The app does not fill the screen: it is {app.width:g} by {app.height:g} points at "
            f"({app.x:g}, {app.y:g}). WDA could touch the wrong place there, so nothing was touched. "
            "Make the app full screen, or run an iPhone-only app on an iPhone.",
            code="unsupported",
        )


def _shape(width: float, height: float) -> float:
    """Is the same either way up, since a screenshot need not turn with the app."""
    return min(width, height) / max(width, height)


def on_screen(frame: Rect, source: Tree | None) -> Rect:
    """Moves an element's frame as far as its node moves when the source's hosted views are put in place."""
    if source is None:
        return frame
    shifts = {
        (placed.rect.x - given.rect.x, placed.rect.y - given.rect.y)
        for given, placed in zip(source.nodes, in_screen_points(source).nodes, strict=True)
        if same_rect(given.rect, frame)
    }
    if len(shifts) > 1:
        raise Declined(
            "WDA gives one frame to an element of a system sheet and to one outside it. "
            "They cannot be told apart, so neither was used."
        )
    across, down = shifts.pop() if shifts else (0, 0)
    return frame._replace(x=frame.x + across, y=frame.y + down)
