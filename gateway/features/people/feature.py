from gateway.arguments.model import Arguments
from gateway.features.admin.feature import administrative
from gateway.features.people import connections, issuers, users
from gateway.operation import TENANT, Feature, Operation

FEATURE = Feature(
    operations=(
        administrative("user/invite", users.Invite, users.invite, writes=True),
        administrative("user/list", Arguments, users.list_users),
        administrative("user/update", users.Update, users.update, writes=True),
        administrative("user/disable", users.OneUser, users.disable, writes=True),
        administrative("issuer/provider", issuers.SetProvider, issuers.set_provider, writes=True),
        administrative("issuer/trust", issuers.Trust, issuers.trust, writes=True),
        administrative("issuer/list", Arguments, issuers.list_issuers),
        administrative("issuer/remove", issuers.OneIssuer, issuers.remove, writes=True),
        Operation(
            name="connection/list",
            action="connect",
            target=TENANT,
            arguments=connections.ListConnections,
            handler=connections.list_connections,
            in_person=True,
        ),
        Operation(
            name="connection/revoke",
            action="connect",
            target=TENANT,
            arguments=connections.OneConnection,
            handler=connections.revoke_connection,
            writes=True,
            in_person=True,
            kind="sign_in",
        ),
    ),
    sweeps=(connections.sweep_credentials, connections.sweep_visits),
)
