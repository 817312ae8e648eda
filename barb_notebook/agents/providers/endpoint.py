"""Which model to call, where, and with which key."""

import os
from dataclasses import dataclass, field
from math import inf
from numbers import Real
from typing import Literal
from urllib.parse import urlsplit

from barb_notebook.agents.errors import ModelError

Family = Literal["claude", "gemini"]

DEFAULT_MODELS: dict[Family, str] = {"claude": "claude-sonnet-5-5", "gemini": "gemini-4-hydrogen"}
KEY_NAMES: dict[Family, tuple[str, ...]] = {
    "claude": ("ANTHROPIC_API_KEY",),
    "gemini": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
}
_URL_NAMES: dict[Family, str] = {"claude": "ANTHROPIC_BASE_URL", "gemini": "GOOGLE_GEMINI_BASE_URL"}
LOCAL_MODEL = "local"
RETRIES = 2
_HOSTED_TIMEOUT_SECONDS = 120.0
_LOCAL_TIMEOUT_SECONDS = 900.0  # a CPU may read a prompt for minutes before its first word
_SHORTEST_REAL_KEY = 12  # hiding a placeholder such as "x" would garble ordinary text


@dataclass(frozen=True)
class Endpoint:
    family: Family
    model: str
    timeout: float
    base_url: str | None = field(default=None, repr=False)
    key: str | None = field(default=None, repr=False)

    @property
    def is_local(self) -> bool:
        return not _is_hosted(self.model)

    @property
    def label(self) -> str:
        """The other side, for messages. A URL may hold a password, so only its host is shown."""
        if self.base_url:
            return f"the server at {urlsplit(self.base_url).netloc.rpartition('@')[2]}"
        return "Anthropic" if self.family == "claude" else "Google"

    def check_usable(self) -> None:
        if self.base_url:
            if not _is_address(self.base_url):
                raise ModelError("base_url must be an address that starts with http:// or https://.")
        elif self.is_local:
            raise ModelError(
                f"Unknown model '{self.model[:60]}'. Name a Claude or Gemini model, such as "
                f"{' or '.join(DEFAULT_MODELS.values())}, or set base_url for a local server."
            )
        elif not self.key:
            raise ModelError(
                f"There is no API key for {self.model}, and no saved answer to replay. Set ANTHROPIC_API_KEY "
                "for Claude or GEMINI_API_KEY for Gemini, in the environment or in a .env file beside the "
                "notebook. `%ask --dry-run` shows the prompts without a key."
            )
        if self.key and not (self.key.isascii() and self.key.isprintable()):
            raise ModelError("The API key holds a character that no key has. Copy it again.")


@dataclass(frozen=True)
class Access:
    """The user's own choices. Whatever is left open comes from the environment when a question is asked."""

    model: str | None = None
    base_url: str | None = field(default=None, repr=False)
    api_key: str | None = field(default=None, repr=False)
    timeout: float | None = None
    key_model: str | None = None  # the model that `api_key` was given with, since `model` may change later

    def __post_init__(self) -> None:
        for name in ("model", "base_url", "api_key"):
            if not isinstance(value := getattr(self, name), str | None):
                raise ModelError(f"{name} is text, not a {type(value).__name__}.")
        if self.timeout is not None and not (isinstance(self.timeout, Real) and 0 < self.timeout < inf):
            raise ModelError("timeout is a number of seconds above zero.")

    def endpoint(self, model: str | None = None, prefer: Family | None = None) -> Endpoint:
        """`prefer` counts only where the user has named neither a model nor a server."""
        own_model = self.model or self._default_model()
        if prefer and not (model or self.model or self._url(_family(own_model))) and _stored_key(prefer):
            model = DEFAULT_MODELS[prefer]
        model = model or own_model
        family = _family(model)
        # A key given for one company is never sent to the other.
        key_family = _family(self.key_model or self._default_model())
        given_key = self.api_key if self.base_url or family == key_family else None
        timeout = self.timeout or (_HOSTED_TIMEOUT_SECONDS if _is_hosted(model) else _LOCAL_TIMEOUT_SECONDS)
        key = (given_key or "").strip() or _stored_key(family)
        return Endpoint(family, model, timeout, self._url(family), key)

    @property
    def has_key(self) -> bool:
        return bool(self.api_key or any(map(_stored_key, KEY_NAMES)))

    def without_keys(self, text: str) -> str:
        for key in (self.api_key, *map(_stored_key, KEY_NAMES)):
            if key and len(key.strip()) >= _SHORTEST_REAL_KEY:
                text = text.replace(key.strip(), "[key]")
        return text

    def _url(self, family: Family) -> str | None:
        return self.base_url or os.environ.get(_URL_NAMES[family]) or None

    def _default_model(self) -> str:
        if self.api_key:
            return DEFAULT_MODELS["gemini" if self.api_key.strip().startswith("AIza") else "claude"]
        if _stored_key("claude"):
            return DEFAULT_MODELS["claude"]
        if self._url("claude"):
            return LOCAL_MODEL
        return DEFAULT_MODELS["gemini" if _stored_key("gemini") else "claude"]


def _family(model: str) -> Family:
    return "gemini" if model.removeprefix("models/").startswith("gemini") else "claude"


def _is_address(url: str) -> bool:
    try:
        return url.startswith(("http://", "https://")) and bool(urlsplit(url).hostname)
    except ValueError:
        return False


def _is_hosted(model: str) -> bool:
    return "claude" in model or _family(model) == "gemini"


def _stored_key(family: Family) -> str | None:
    """From the environment, else from the nearest .env, which is read but never put into the environment."""
    from dotenv import dotenv_values, find_dotenv

    names = KEY_NAMES[family]
    keys = [os.environ.get(name) for name in names]
    if not any(keys) and (path := find_dotenv(usecwd=True)):
        try:
            values = dotenv_values(path, encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise ModelError(f"Cannot read {path} ({type(error).__name__}). Save it as UTF-8 text.") from None
        keys = [values.get(name) for name in names]
    return next((key.strip() for key in keys if key and key.strip()), None)
