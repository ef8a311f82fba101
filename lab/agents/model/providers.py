"""From a model's name to pydantic-ai's client for it. Nothing is sent."""

import inspect
import os
from typing import Any

from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.providers import Provider, infer_provider_class

from lab.agents.model.spec import LOCAL, ModelSpec
from lab.agents.readiness import without_keys
from lab.errors import BadInput

ALIASES = {"gemini": "google", "google-gla": "google"}


def connect(spec: ModelSpec) -> Model:
    if spec.provider == LOCAL:
        return _local(spec)
    provider = ALIASES.get(spec.provider, spec.provider)
    try:
        kind: Any = infer_provider_class(provider)
    except ValueError:
        raise BadInput(
            f"--agent {spec.name!r}: {provider!r} is not a model provider or a kind of agent. Use anthropic, "
            "openai, google, local, or another of pydantic-ai's; or command:, docker: or recorded:."
        ) from None
    if spec.url and "base_url" not in inspect.signature(kind).parameters:
        raise BadInput(f"--agent {spec.name}: this provider takes no url. Use openai-chat or local.")

    def provider_for(_name: str) -> Provider[Any]:
        made: Provider[Any] = kind(base_url=spec.url) if spec.url else kind()
        return made

    try:
        return infer_model(f"{provider}:{spec.model}", provider_for)
    except UserError as error:
        # The rest of pydantic-ai's advice is about its Python API.
        cause = str(error).partition(" or pass ")[0].rstrip(".")
        raise BadInput(f"--agent {spec.name} is not ready. {without_keys(cause)}.") from None


def _local(spec: ModelSpec) -> Model:
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    # Given no key, the client would send OPENAI_API_KEY to whatever server this is.
    key = os.environ.get("SIMLAB_LOCAL_API_KEY") or "none"
    return OpenAIChatModel(spec.model, provider=OpenAIProvider(base_url=spec.url, api_key=key))
