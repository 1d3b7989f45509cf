from collections.abc import Awaitable, Callable

from gateway.arguments.model import Arguments
from gateway.features.admin.clients import AddClient, add_client, list_clients
from gateway.features.admin.tokens import IssueToken, ListTokens, RevokeTokens, issue_token, list_tokens, revoke_tokens
from gateway.operation import TENANT, A, Call, Feature, Operation, Result


def administrative(
    name: str, arguments: type[A], handler: Callable[[Call, None, A], Awaitable[Result]], *, writes: bool = False
) -> Operation[None, A]:
    """An operation for the administrator alone."""
    return Operation(
        name=name, action="administer", target=TENANT, arguments=arguments, handler=handler, writes=writes, kind="admin"
    )


FEATURE = Feature(
    operations=(
        administrative("token/issue", IssueToken, issue_token, writes=True),
        administrative("token/list", ListTokens, list_tokens),
        administrative("token/revoke", RevokeTokens, revoke_tokens, writes=True),
        administrative("client/add", AddClient, add_client, writes=True),
        administrative("client/list", Arguments, list_clients),
    )
)
