-- Sign-in, OAuth connections and outside issuers. Codes, invitations and refresh tokens are signed, and never stored.

-- What a principal who is a person has besides. principal.roles and .scopes are `own` plus `provided`.
create table account (
    tenant_id uuid not null,
    principal_id uuid not null,
    password_hash text,
    -- The one invitation that can still be accepted.
    invitation_id uuid,
    own_roles text[] not null,
    own_scopes text[] not null,
    -- From the person's groups at their last sign-in through the provider. Null: they have had none.
    provided_roles text[],
    provided_scopes text[],
    signed_in_at timestamptz,
    primary key (tenant_id, principal_id),
    foreign key (tenant_id, principal_id) references principal,
    check ((provided_roles is null) = (provided_scopes is null))
);
call protect_tenant_table('account', 'select, insert, update');

-- A person's consent to one OAuth client. Its credential says what it may do, and whether it still may.
create table connection (
    tenant_id uuid not null,
    credential_id uuid not null,
    client_id text not null,
    client_name text not null,
    redirect_uri text not null,
    destination text not null,
    code_challenge text not null,
    -- 0 until the code is redeemed. Then the number of the one refresh token that is current.
    generation integer not null default 0 check (generation >= 0),
    rotated_at timestamptz,
    -- No refresh extends the credential past this.
    ends_at timestamptz not null,
    primary key (tenant_id, credential_id),
    foreign key (tenant_id, credential_id) references credential on delete cascade,
    check ((generation = 0) = (rotated_at is null))
);
call protect_tenant_table('connection', 'select, insert, update');

create index credential_by_expiry on credential (tenant_id, expires_at) where kind in ('oauth', 'console');

create table issuer (
    tenant_id uuid not null references tenant,
    name text not null,
    -- A provider signs people in. A trusted issuer's access tokens are accepted as they are.
    kind text not null check (kind in ('provider', 'trusted')),
    url text not null,
    settings text not null,
    -- Encrypted with a key that is derived from the signing keys.
    sealed_secret text,
    -- The last good set of public keys.
    keys text not null,
    -- Replaced whenever what was concluded from one of its tokens may no longer hold.
    revision uuid not null default gen_random_uuid(),
    primary key (tenant_id, name)
);
create unique index issuer_one_provider on issuer (tenant_id) where kind = 'provider';
call protect_tenant_table('issuer', 'select, insert, update, delete');
create policy directory on issuer for select to taskworld_system using (kind = 'trusted');

-- A browser that has been sent to the provider. The key depends on a secret of that browser's.
create table provider_visit (
    tenant_id uuid not null references tenant,
    key bytea not null,
    next_path text not null,
    expires_at timestamptz not null,
    primary key (tenant_id, key)
);
call protect_tenant_table('provider_visit', 'select, insert, delete');

-- Registered clients and copies of metadata documents. A client is known before any tenant is.
create table oauth_client (
    id text primary key,
    name text not null,
    redirect_uris text[] not null,
    secret_digest bytea,
    -- Whether it has ever been given a token.
    used boolean not null default false,
    stored_at timestamptz not null default now(),
    expires_at timestamptz not null
);
create index oauth_client_unused on oauth_client (stored_at) where not used;
create index oauth_client_by_expiry on oauth_client (expires_at);
grant select, insert, update, delete on oauth_client to taskworld_system;

-- Attempts by strangers in the current window, under a keyed digest of what they tried and from where.
create table throttle (
    key bytea primary key,
    attempts integer not null,
    expires_at timestamptz not null
);
create index throttle_by_expiry on throttle (expires_at);
grant select, insert, update, delete on throttle to taskworld_system;
