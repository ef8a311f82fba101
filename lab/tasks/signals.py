"""Steps that reach an app from outside its screen: a push notification, and a face."""

import json
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from lab.tasks.actions import BundleId, Privileged, Text, quoted
from lab.tasks.keeping import as_json


class Push(Privileged):
    """Send the app a push notification."""

    verb, main = "push", "body"
    most_bytes: ClassVar[int] = 4096  # Apple's limit.
    body: Text | None = None
    title: Text | None = None
    payload: Annotated[dict[str, Any], BeforeValidator(as_json)] = Field(
        {}, alias="json", description="The payload, as a server would send it. `title` and `body` are added."
    )
    app: BundleId | None = Field(None, description="By default, the task's app.")

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        aps = self.payload.get("aps", {})
        if not isinstance(aps, dict) or not (aps or self.body or self.title):
            raise ValueError("give a `body`, a `title`, or `json` with keys under `aps`")
        if "alert" in aps and (self.body or self.title):
            raise ValueError("give either `body` and `title`, or `alert` under `aps`")
        return self

    def encoded(self) -> str:
        alert = {name: text for name, text in (("title", self.title), ("body", self.body)) if text}
        aps = self.payload.get("aps", {}) | ({"alert": alert} if alert else {})
        return json.dumps(
            self.payload | {"aps": aps}, ensure_ascii=False, separators=(",", ":"), sort_keys=True
        )

    def _details(self) -> str:
        return quoted(text) if (text := self.body or self.title) else ""


class FaceId(Privileged):
    """Enrol a face or remove it, or show a waiting prompt a face. A Touch ID model takes it as a finger."""

    verb, main = "face_id", "event"
    event: Literal["enrolled", "unenrolled", "match", "mismatch"]

    @property
    def answers(self) -> bool:
        return self.event in ("match", "mismatch")
