"""The tools that only the server has: choosing a session, and reading recordings."""

from typing import Literal

from pydantic import Field

from lab.agents.tools.catalogue import DEVICE_TOOLS
from lab.agents.tools.ending import CloseSession, Halt, SessionStatus
from lab.agents.tools.tool import Tool
from lab.tasks.actions import App
from simlab.mcp.developing import CheckTool, ListApps, Logs, Requests, SaveTask


class OpenSession(Tool):
    """Start a session on a clean simulator, ending any earlier one, and return its screen. The first call
    of any other tool does this too."""

    tool_name = "ios_open_session"
    app: App | None = Field(None, description="Bundle id, such as com.apple.Preferences.")
    task: str = Field("", description="One of the operator's tasks, judged at close.")
    device: str = ""
    fresh: bool = Field(False, description="Start again even if this session is open.")
    apps: tuple[App, ...] = Field((), max_length=100, description="Allow only these other apps.")
    refuse_risky: bool = False


class ListDevices(Tool):
    """The simulators and tasks on offer."""

    tool_name, read_only = "ios_list_devices", True


class RecordingTool(Tool):
    read_only = True


class ListRecordings(RecordingTool):
    """Recorded sessions, newest first."""

    tool_name = "ios_list_recordings"
    task: str | None = None
    verdict: Literal["passed", "failed", "unchecked", "halted", "error"] | None = None
    limit: int = Field(20, ge=1, le=200)


class ShowRecording(RecordingTool):
    """A recording's verdict and steps or, with step, that step's screen."""

    tool_name = "ios_show_recording"
    id: str = Field(max_length=100)
    step: int | None = Field(None, ge=0)
    screenshot: bool = False


class DiffRecordings(RecordingTool):
    """Where two recordings differ."""

    tool_name = "ios_diff_recordings"
    a: str = Field(max_length=100)
    b: str = Field(max_length=100)


TOOLS: tuple[type[Tool], ...] = (
    OpenSession,
    *DEVICE_TOOLS,
    *(CheckTool, Logs, Requests, ListApps, SaveTask),
    SessionStatus,
    CloseSession,
    Halt,
    ListDevices,
    ListRecordings,
    ShowRecording,
    DiffRecordings,
)
