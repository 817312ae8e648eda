"""One short message for each way in which a call fails, whichever SDK raised it."""

import re
from typing import Any

from barb_notebook.agents.errors import ModelError
from barb_notebook.agents.providers.endpoint import DEFAULT_MODELS, KEY_NAMES, Endpoint

CONTEXT_FULL = (
    "The conversation no longer fits the model's context. Start a new one with `%ask --new`, "
    "or ask a narrower question."
)
REFUSED = "The model refused this question. Reword it, or try another model with --model."
_DETAIL_CHARACTERS = 300


class StreamFailure(Exception):
    """A reply that had begun ended early, with the provider's reason if it gave one."""


def explain(error: Exception, endpoint: Endpoint) -> ModelError:
    # The SDKs share no error class, and Gemini's are private, so errors are told apart by what they carry.
    status = getattr(error, "status_code", None) or 0
    kinds = " ".join(kind.__name__ for cause in (error, error.__cause__) for kind in type(cause).__mro__)
    detail = _detail(getattr(error, "body", None)) or str(error)
    if endpoint.key and len(endpoint.key) > 3:
        detail = detail.replace(endpoint.key, "[key]")
    detail = " ".join(detail.split())[:_DETAIL_CHARACTERS]
    unreached = bool(re.search("ConnectError|ConnectTimeout|ProxyError", kinds))
    message = _message(status, kinds, detail, unreached, endpoint)
    return ModelError(message[0].upper() + message[1:], maybe_billed=status < 400 and not unreached)


def _message(status: int, kinds: str, detail: str, unreached: bool, endpoint: Endpoint) -> str:
    who, midstream = endpoint.label, status < 400

    def says(pattern: str) -> bool:
        return bool(re.search(pattern, detail, re.IGNORECASE))

    if unreached:
        return f"Could not connect to {who}. Check the network, or that the server is running."
    if "Timeout" in kinds or status in (408, 504):
        return f"The call timed out: {who} sent nothing for {endpoint.timeout:g} seconds. Ask again."
    if status == 401 or (status in (400, 403) and says("api[ _-]key")):
        return f"{who} rejected the API key. Check {KEY_NAMES[endpoint.family][0]} or the api_key given."
    if status == 404:
        return (
            f"{who} has no model '{endpoint.model[:60]}': it is retired or misspelt. "
            f"Choose another with --model, such as {DEFAULT_MODELS[endpoint.family]}"
            f"{', or check base_url' if endpoint.base_url else ''}."
        )
    if status == 429 or (midstream and says("rate.limit|resource.exhausted")):
        return f"{who} reports a rate limit or a spent quota. Wait a minute and ask again. ({detail})"
    if status in (503, 529) or (midstream and says("overloaded|unavailable|high demand")):
        return f"{who} is overloaded. Ask again in a moment, or try another model with --model."
    if status == 413 or says("prompt is too long|context (size|window|length)|input token count"):
        return CONTEXT_FULL
    if says("safety|prohibited.content|blocklist|content.filter"):
        return REFUSED
    if status >= 500:
        return f"{who} had an internal error ({status}). Ask again in a moment. ({detail})"
    if status >= 400:
        return f"{who} rejected the request ({status}): {detail}"
    reason = f" ({detail})" if detail else ""
    return f"The reply from {who} was cut off before its end{reason}. Ask again."


def _detail(body: Any) -> str:
    if isinstance(body, list) and body:
        return _detail(body[0])
    if isinstance(body, dict):
        return _detail(body.get("error") or body.get("message"))
    return body if isinstance(body, str) else ""
