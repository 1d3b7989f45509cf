-- Tenants, who may call, and the one log.

-- A transaction-local setting reads as '' once its transaction has ended.
create function current_tenant() returns uuid
language sql stable parallel safe
return nullif(current_setting('taskworld.tenant', true), '')::uuid;

-- Confines a table to the transaction's tenant. Row security is not forced: requests never run as the owner, and
-- under FORCE the owner's backfills and dumps would see no rows.
create procedure protect_tenant_table(name regclass, privileges text)
language plpgsql as $$
begin
    execute format('alter table %s enable row level security', name);
    execute format('create policy own_tenant on %s using (tenant_id = (select current_tenant()))', name);
    execute format('grant %s on %s to taskworld_app, taskworld_system', privileges, name);
end
$$;
revoke all on procedure protect_tenant_table from public;

create function scope_covers(scope text, path text) returns boolean
language sql immutable parallel safe
return scope in ('*', path) or starts_with(path, scope || '/');

-- Authority.holds for each of `wanted`, for queries that filter before they page.
create function authority_holds(granted text[], withheld text[], wanted text[]) returns boolean
language plpgsql immutable parallel safe as $$
declare
    scope text;
    other text;
begin
    <<scopes>>
    foreach scope in array wanted loop
        foreach other in array withheld loop
            if scope_covers(other, scope) or scope_covers(scope, other) then
                return false;
            end if;
        end loop;
        foreach other in array granted loop
            continue scopes when scope_covers(other, scope);
        end loop;
        return false;
    end loop;
    return true;
end
$$;

create table tenant (
    tenant_id uuid primary key,
    name text not null unique,
    corpus_version integer not null default 0,
    created_at timestamptz not null default now()
);
call protect_tenant_table('tenant', 'select, update (corpus_version)');
grant insert on tenant to taskworld_system;
create policy directory on tenant for select to taskworld_system using (true);

create table principal (
    tenant_id uuid not null references tenant,
    id uuid not null default gen_random_uuid(),
    subject text not null,
    roles text[] not null,
    scopes text[] not null,
    -- Stands for whoever runs commands beside the database. It has no identity, so no token can name it.
    administrator boolean not null default false,
    created_at timestamptz not null default now(),
    disabled_at timestamptz,
    primary key (tenant_id, id),
    unique (tenant_id, subject)
);
create unique index principal_administrator on principal (tenant_id) where administrator;
call protect_tenant_table('principal', 'select, insert, update');

create table identity (
    tenant_id uuid not null,
    -- Our own issuer is 'local', so that the public URL can change.
    issuer text not null,
    subject text not null,
    principal_id uuid not null,
    primary key (tenant_id, issuer, subject),
    foreign key (tenant_id, principal_id) references principal
);
call protect_tenant_table('identity', 'select, insert, update, delete');

-- What a token stands for. The token itself is never stored.
create table credential (
    tenant_id uuid not null,
    id uuid not null default gen_random_uuid(),
    principal_id uuid not null,
    kind text not null check (kind in ('token', 'share', 'oauth', 'console')),
    -- Null: the principal's, as they are at each request.
    roles text[],
    scopes text[],
    -- Null: no consent narrows the scopes.
    consented text[],
    surface text,
    task_ref text,
    read_only boolean not null default false,
    created_at timestamptz not null default now(),
    expires_at timestamptz not null,
    revoked_at timestamptz,
    primary key (tenant_id, id),
    foreign key (tenant_id, principal_id) references principal,
    check ((kind = 'share') = (task_ref is not null))
);
create index credential_by_principal on credential (tenant_id, principal_id);
call protect_tenant_table('credential', 'select, insert, update, delete');

-- The envelope of an entry: immutable, and free of users' text. It has no foreign keys, because every request would
-- then lock the same few rows.
create table log_entry (
    tenant_id uuid not null,
    receipt uuid not null,
    at timestamptz not null,
    principal_id uuid not null,
    credential_id uuid,
    duration_us integer not null,
    corpus_version integer not null,
    -- Set once the request has passed its task's authorisation: 1, 2, 3... without gaps.
    walk_seq integer,
    format smallint not null,
    surface_verified boolean not null,
    replayed boolean not null,
    surface text not null,
    protocol text,
    operation text not null,
    kind text not null,
    outcome text not null,
    reason text,
    task_ref text,
    gateway_version text not null,
    policy_version text not null,
    trace_id text,
    content_digest bytea not null,
    primary key (tenant_id, receipt),
    check (walk_seq is null or task_ref is not null)
);
create unique index log_entry_walk on log_entry (tenant_id, task_ref, walk_seq) where task_ref is not null;
create index log_entry_walk_by_kind on log_entry (tenant_id, task_ref, kind, walk_seq) where walk_seq is not null;
call protect_tenant_table('log_entry', 'select, insert');

-- The erasable part of an entry. content_digest = sha256(salt || body), so the body is text: jsonb would rewrite it.
create table log_content (
    tenant_id uuid not null,
    receipt uuid not null,
    task_ref text,
    -- The scopes that an audit reader must hold to see the body.
    guard text[] not null,
    salt bytea not null,
    body text not null,
    primary key (tenant_id, receipt)
);
call protect_tenant_table('log_content', 'select, insert, delete');

-- Committed entries that the sealer has yet to chain. No sequence can stand in for this queue: its order is not the
-- order of commits.
create table log_unsealed (
    tenant_id uuid not null,
    at timestamptz not null,
    receipt uuid not null,
    primary key (tenant_id, at, receipt)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000, vacuum_truncate = false);
call protect_tenant_table('log_unsealed', 'select, insert');
grant delete on log_unsealed to taskworld_system;
create policy directory on log_unsealed for select to taskworld_system using (true);

create table log_chain (
    tenant_id uuid not null,
    position bigint not null check (position > 0),
    receipt uuid not null,
    hash bytea not null,
    primary key (tenant_id, position),
    unique (tenant_id, receipt)
);
call protect_tenant_table('log_chain', 'select');
grant insert on log_chain to taskworld_system;

-- The first result of a request that came with an idempotency key.
create table replay (
    tenant_id uuid not null,
    -- A digest of principal, operation, target and key.
    key bytea not null,
    arguments_digest bytea not null,
    task_ref text,
    -- Null only inside the transaction that reserved the key.
    result text,
    expires_at timestamptz not null,
    primary key (tenant_id, key)
);
create index replay_by_expiry on replay (tenant_id, expires_at);
create index replay_by_task on replay (tenant_id, task_ref) where task_ref is not null;
call protect_tenant_table('replay', 'select, insert, update, delete');
