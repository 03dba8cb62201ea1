"""Stand-ins for the token that work once, and not for long."""

import hmac
import time

LIFE_SECONDS = 120


def _ticket(token: str, issued_ns: str) -> str:
    return f"{issued_ns}-{hmac.new(token.encode(), issued_ns.encode(), 'sha256').hexdigest()[:32]}"


def issue(token: str) -> str:
    return _ticket(token, str(time.time_ns()))


class Tickets:
    """Takes the tickets that any process which knows the token issues from now on."""

    def __init__(self, token: str) -> None:
        self._token, self._since_ns = token, time.time_ns()
        self._spent: set[str] = set()

    def redeem(self, ticket: str) -> bool:
        issued_ns = ticket.partition("-")[0]
        is_ours = ticket.isascii() and hmac.compare_digest(ticket, _ticket(self._token, issued_ns))
        if not is_ours or ticket in self._spent:
            return False
        self._spent.add(ticket)
        return int(issued_ns) >= max(self._since_ns, time.time_ns() - LIFE_SECONDS * 10**9)
