"""What the container tests share."""

import io
import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from lab.devices.docker.image import tar_of

VISITOR = Path(__file__).with_name("visitor.py")
BOLD_STEPS = """\
name: bold-text
app: com.apple.Preferences
steps: [{tap: Accessibility}, {tap: Display & Text Size}, {set: {target: Bold Text, to: on}}]
check: [{value: {of: Bold Text, is: on}}]
"""


def build_agent(client, base):
    recipe = f'FROM {base}\nUSER root\nCOPY visitor.py /\nENTRYPOINT ["python", "-u", "/visitor.py"]'.encode()
    context = io.BytesIO(tar_of({"Dockerfile": recipe, "visitor.py": VISITOR.read_bytes()}))
    client.images.build(fileobj=context, custom_context=True, tag="simlab-test-agent", rm=True)
    return "simlab-test-agent"


def reports_in(text):
    """What the visitor found, by move."""
    return dict(json.loads(line) for line in text.splitlines() if line.startswith('["'))


def visit(container, *moves):
    """Runs the visitor inside a running container, as its own user."""
    done = container.exec_run(["python", "-c", VISITOR.read_text(), *moves])
    assert done.exit_code == 0, done.output
    return reports_in(done.output.decode())


@contextmanager
def running(*arguments, **options):
    """A Python process that is killed when the block ends."""
    with subprocess.Popen([sys.executable, *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.kill()
