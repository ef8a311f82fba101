"""From a model's name to pydantic-ai's client for it. Nothing is sent."""

import inspect
import os
from typing import Any
from urllib.parse import urlsplit

from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.providers import Provider, infer_provider_class

from lab.agents.model.spec import LOCAL, ModelSpec
from lab.agents.readiness import without_keys
from lab.errors import BadInput
from lab.loopback import is_loopback

ALIASES = {"gemini": "google", "google-gla": "google"}
PLAIN_HEADERS = {"accept", "accept-encoding", "content-length", "content-type", "host", "user-agent"}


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
    import httpx2
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    assert spec.url is not None
    key = os.environ.get("SIMLAB_LOCAL_API_KEY")

    async def drop_what_is_meant_for_openai(request: httpx2.Request) -> None:
        """Removes the headers that the SDK takes from the environment, which may hold credentials."""
        for name in set(request.headers) - PLAIN_HEADERS:
            del request.headers[name]
        if key:
            request.headers["authorization"] = f"Bearer {key}"

    client = httpx2.AsyncClient(
        event_hooks={"request": [drop_what_is_meant_for_openai]},
        trust_env=not is_loopback(urlsplit(spec.url).hostname or ""),  # No proxy can reach it there.
        timeout=httpx2.Timeout(None, connect=5),  # A model on a laptop may need all of the session's time.
        limits=httpx2.Limits(max_keepalive_connections=0),  # Then there is nothing to close.
    )
    provider = OpenAICompatibleProvider(
        LOCAL,
        base_url=spec.url,
        http_client=client,
        # Ollama and llama-cpp-python ignore the newer name, and would reply at any length.
        profile=OpenAIModelProfile(openai_chat_supports_max_completion_tokens=False),
    )
    return OpenAIChatModel(spec.model, provider=provider)
