"""Where each tier's pages go, and what the policy asks for it. Pure."""

from collections.abc import Sequence

from gateway.access.policy.files import Tier
from gateway.access.policy.rules import Policy
from gateway.access.scopes import MAX_PATH_BYTES, covers
from gateway.errors import Refusal

_FOLDER = "lessons"
_ROOM_FOR_A_NAME = 40


def reviewers_needed(policy: Policy, tier: Tier) -> int | None:
    """None for a tier that the policy forbids, or leaves out."""
    rule = policy.promotion.tiers.get(tier)
    return rule.reviewers if rule and rule.allowed else None


def require_allowed(policy: Policy, tier: Tier) -> int:
    if needed := reviewers_needed(policy, tier):
        return needed
    allowed = [name for name, rule in policy.promotion.tiers.items() if rule.allowed]
    hint = f"Use the tier {' or '.join(allowed)}." if allowed else "Do not retry: it allows no tier."
    raise Refusal("forbidden", f"The policy does not allow promotion to {tier}.", hint, reason="tier_forbidden")


def lesson_folder(tier: Tier, client_slug: str | None, access_scope: Sequence[str]) -> str:
    """A client's lesson stays inside its task's scope, even when that is only a part of the client."""
    if tier != "client":
        return f"{tier}/{_FOLDER}"
    client = f"client/{client_slug}" if client_slug else "client"
    if client_slug and any(covers(scope, client) for scope in access_scope):
        places = [client]
    else:
        places = [scope for scope in access_scope if covers(client, scope) and scope != "client"]
    if len(places) != 1 or len(places[0].encode()) > MAX_PATH_BYTES - _ROOM_FOR_A_NAME:
        raise Refusal(
            "invalid_argument",
            "The `tier` client needs a task with one client in its access_scope, to keep the page there.",
            "Use the tier kernel with de-identified text, or propose it from a task for that client.",
            reason="no_client",
        )
    return f"{places[0]}/{_FOLDER}"
