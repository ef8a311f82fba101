"""A Python agent with no model: it touches whatever the goal names. Put your own policy in its place.

simlab run suite --agent python:examples/agents/words.py:act
"""

import simlab


def act(phone: simlab.Phone) -> str:
    phone.spent(tokens=0, cost=0)
    touched = set()
    while named := [
        element
        for element in phone.screen.elements
        if element.role in ("button", "cell", "switch")
        and element.label not in ("", "Settings", *touched)
        and element.label in phone.goal
    ]:
        element = max(named, key=lambda each: len(each.label))
        touched.add(element.label)
        phone.tap(element)
    if not touched:
        raise simlab.GaveUp("Nothing here is named in the goal.")
    return f"Touched {', '.join(sorted(touched))}"
