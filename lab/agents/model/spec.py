"""A model as `--agent` names it: `PROVIDER:MODEL`, then options after commas."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from lab.errors import BadInput

LOCAL = "local"
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_FORMS = {
    "url": "url=http://127.0.0.1:8080/v1",
    "price": "price=IN/OUT, in dollars for a million tokens",
    "temperature": "temperature=0",
    "images": "images=yes or images=no",
}


class ModelSpec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    provider: str
    model: str
    url: str | None = None
    price: Annotated[tuple[Dollars, Dollars], BeforeValidator(lambda text: text.split("/"))] | None = None
    temperature: float | None = Field(None, ge=0, le=2)
    images: bool | None = None

    @classmethod
    def read(cls, agent: str) -> Self:
        name, *options = (part.strip() for part in agent.split(","))
        provider, _, model = name.partition(":")
        if not model:
            raise BadInput(f"--agent {name!r} names no model. Write it as {provider}:MODEL.")
        given = {key: value for key, _, value in (option.partition("=") for option in options)}
        try:
            spec = cls.model_validate(given | {"provider": provider, "model": model})
            wrong = next((key for key in given if key not in _FORMS), None)
        except ValidationError as error:
            wrong = str(error.errors()[0]["loc"][0])
        if wrong is not None:
            forms = _FORMS.get(wrong) or "one of: " + "; ".join(_FORMS.values())
            raise BadInput(f"--agent {name!r} cannot use its option {wrong[:20]!r}. Write {forms}.")
        spec._check_url()
        return spec

    @property
    def name(self) -> str:
        return f"{self.provider}:{self.model}"

    @property
    def sees_images(self) -> bool:
        """Most small local models take only text, and their servers refuse a picture."""
        return self.provider != LOCAL if self.images is None else self.images

    def _check_url(self) -> None:
        if self.url is None:
            if self.provider == LOCAL:
                raise BadInput(f"--agent {self.name} needs its server. Add ,{_FORMS['url']}")
            return
        try:
            parts = urlsplit(self.url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        # The agent's name is stored, so it must not carry a credential.
        if not (usable and self.url.isprintable()) or parts.username or parts.password or parts.query:
            raise BadInput(f"--agent {self.name}: write {_FORMS['url']}, with no user, password or query.")
