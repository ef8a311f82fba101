"""A command agent that sees only screenshots and gives only coordinates. It has no model, and guesses.

simlab run suite --agent 'command:python examples/agents/pixels.py,observe=screenshot'
"""

import base64
import io
import json
import os
import random
import urllib.request

from PIL import Image

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def call(tool, **arguments):
    """Calls one of the session's MCP tools, and returns the screenshot that comes back, if any."""
    message = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": tool, "arguments": arguments},
    }
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    request = urllib.request.Request(os.environ["SIMLAB_MCP_URL"], json.dumps(message).encode(), headers)
    with OPENER.open(request) as answer:
        pictures = [part for part in json.load(answer)["result"]["content"] if part["type"] == "image"]
    return Image.open(io.BytesIO(base64.b64decode(pictures[0]["data"]))) if pictures else None


def choose(picture, dice):
    """Put a model here, with SIMLAB_GOAL. This takes some line of the screen that has dark ink on it."""
    grey = picture.convert("L")
    inked = [y for y in range(110, grey.height - 60) if grey.crop((30, y, 200, y + 1)).getextrema()[0] < 60]
    return (grey.width - 60, dice.choice(inked)) if inked else None


dice = random.Random(os.environ["SIMLAB_SEED"] + os.environ["SIMLAB_GOAL"])
picture = call("ios_observe")
for _ in range(dice.randint(1, 3)):
    if point := picture and choose(picture, dice):
        picture = call("ios_tap", x=point[0], y=point[1])
call("ios_close_session", outcome="done")
