"""The device tools that every kind of agent gets."""

from lab.agents.tools import acting, granted, looking
from lab.agents.tools.console import DeviceTool

DEVICE_TOOLS: tuple[type[DeviceTool], ...] = (
    looking.Observe,
    looking.Find,
    looking.ReadText,
    looking.WaitFor,
    looking.Screenshot,
    acting.Tap,
    acting.Type,
    acting.TypeSecret,
    acting.SetValue,
    acting.Scroll,
    acting.Swipe,
    acting.Drag,
    acting.Wait,
    acting.PressButton,
    acting.HandleAlert,
    acting.LaunchApp,
    acting.OpenUrl,
    granted.TerminateApp,
    granted.InstallApp,
    granted.SetPermission,
    granted.SetDeviceState,
    granted.Clipboard,
)
