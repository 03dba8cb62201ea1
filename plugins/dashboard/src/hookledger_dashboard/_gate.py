"""What every request must pass, and what every response tells the browser."""

import hmac

from starlette.datastructures import MutableHeaders
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hookledger_dashboard._address import LOOPBACK
from hookledger_dashboard._tickets import Tickets

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # The browser then refuses to parse any string as markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_NO_TOKEN = (
    "This address has no valid token. Run `hookledger web` and open the one that it prints.\n"
)


class Gate:
    """The token is the first part of every path.

    A cookie would not do: browsers send it to every server on this machine, whatever its port.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token
        self._tickets = Tickets(token)
        self._check_host = TrustedHostMiddleware(self._check_token, [LOOPBACK, "localhost"])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        else:
            await self._check_host(scope, receive, send_with_headers)

    async def _check_token(self, scope: Scope, receive: Receive, send: Send) -> None:
        key, slash, _ = scope["path"].removeprefix("/").partition("/")
        is_token = key.isascii() and hmac.compare_digest(key, self._token)
        answer: ASGIApp
        if is_token and slash:
            answer, scope = self._app, {**scope, "root_path": f"/{key}"}
        elif is_token or self._tickets.redeem(key):
            answer = RedirectResponse(f"/{self._token}/", 303)
        else:
            answer = PlainTextResponse(_NO_TOKEN, 403)
        await answer(scope, receive, send)
