"""The checks that every request passes, and the headers that every response carries.

The Host check stops a site that points its own name at this machine. The Origin check stops other
sites' forms and scripts. The token stops this machine's other users.
"""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from evlog.cli.web import rendering

HOST = "127.0.0.1"
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Cache-Control": "no-store",
}
_ADVICE = (
    "Open the address that `evlog ui` printed in your terminal. It holds a token, which changes "
    "each time that the command starts. After that, your bookmarks work again."
)


class Guard:
    """ASGI middleware. The token comes once in the address, and from then on in a cookie."""

    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self.app, self.token = app, token
        self.hosts = {f"{name}:{port}" if port != 80 else name for name in (HOST, "localhost")}
        self.cookie = f"evlog-{port}"  # Browsers do not keep the cookies of two ports apart.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        refusal = self._refusal(request)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if not refusal and self._is_token(request.query_params.get("token", "")):
                    cookie = f"{self.cookie}={self.token}; Path=/; HttpOnly; SameSite=Strict"
                    headers.append("Set-Cookie", cookie)
            await send(message)

        answer = self.app
        if refusal:
            page = rendering.render("message.html", heading=refusal, advice=_ADVICE)
            answer = HTMLResponse(page, 403)
        await answer(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> str:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if host not in self.hosts:
            return "evlog does not answer to this host name"
        reads = request.method in ("GET", "HEAD")
        if origin != f"http://{host}" and not (reads and origin is None):
            return "This request did not come from evlog's own page"
        if reads and request.scope["path"].startswith("/static/"):
            return ""  # The page that refuses needs its style sheet.
        given = (request.query_params.get("token", ""), request.cookies.get(self.cookie, ""))
        return "" if any(map(self._is_token, given)) else "This page needs its token"

    def _is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(errors="replace"), self.token.encode())
