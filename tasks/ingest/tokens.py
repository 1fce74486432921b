"""Who may send events."""

from collections.abc import Mapping

from tasks.db.threads import in_thread
from tasks.ingest.refusals import Refusal
from tasks.rules.access import Principal
from tasks.services.tokens import bearer, principal_of_token


async def authenticate(headers: Mapping[str, str]) -> Principal:
    """A push notification may carry two tokens, of which one can be meant for a gateway."""
    offered = [bearer(headers.get("authorization", "")), headers.get("x-a2a-notification-token")]
    refusal = Refusal(401, "Send an agent's token as 'Authorization: Bearer TOKEN'.", {"WWW-Authenticate": "Bearer"})
    for token in filter(None, offered):
        principal = await in_thread(principal_of_token, token)
        if principal and principal.can("ingest"):
            return principal
        if principal:
            refusal = Refusal(403, f"A token with the role {principal.role} cannot send events. Use an agent's token.")
        elif refusal.status == 401:
            refusal = Refusal(401, "The token is not known, or was revoked.", refusal.headers)
    raise refusal
