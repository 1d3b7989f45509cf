-- Run steps and keys.

-- What has happened to a step. A step that nobody has claimed or marked has no row. The key is the fingerprint of the
-- step's name, not its item's number, so a step that is retired and added again is still done.
create table step_state (
    tenant_id uuid not null,
    task_ref text not null,
    fingerprint bytea not null,
    -- in_doubt is not stored: it is a claim whose lease has run out.
    status text not null check (status in ('claimed', 'done', 'skipped', 'failed', 'waiting')),
    -- 0 if it was marked without a claim.
    attempt integer not null check (attempt >= 0),
    downstream_key uuid not null default gen_random_uuid(),
    -- JSON, as text: jsonb would reorder it.
    result text,
    claimed_at timestamptz,
    lease_expires_at timestamptz,
    marked_at timestamptz,
    primary key (tenant_id, task_ref, fingerprint),
    foreign key (tenant_id, task_ref) references task,
    check ((attempt = 0) = (claimed_at is null)),
    check ((status = 'claimed') = (lease_expires_at is not null)),
    check ((status = 'claimed') = (marked_at is null))
);
create index step_state_by_lease on step_state (tenant_id, lease_expires_at) where lease_expires_at is not null;
call protect_tenant_table('step_state', 'select, insert, update, delete');

create index task_runs on task (tenant_id, created_at, ref) where run_digest is not null;

-- Every step that a task has or has had, with its state. The limit forces one lookup for each step: the planner takes a
-- new task for a small one, and would compare every step with every state.
create view step_view with (security_invoker) as
select
    i.tenant_id, i.task_ref, i.number, i.text as name, i.fingerprint, i.author_id, i.surface,
    i.until_version is not null as retired, coalesce(s.status, 'pending') as status, coalesce(s.attempt, 0) as attempt,
    coalesce(s.status in ('done', 'skipped'), false) as finished, s.result, s.claimed_at, s.lease_expires_at, s.marked_at
from manifest_item i
left join lateral (
    select * from step_state where tenant_id = i.tenant_id and task_ref = i.task_ref and fingerprint = i.fingerprint
    limit 1
) s on true
where i.section = 'steps' and i.number > 0;
grant select on step_view to taskworld_app, taskworld_system;

-- A run with unfinished steps never expires.
create function has_unfinished_steps(tenant uuid, ref text) returns boolean
language sql stable
return exists (select from step_view where tenant_id = tenant and task_ref = ref and not retired and not finished);

-- A deleted or expired key keeps its row, and so its last version, until it is swept.
create table key_value (
    tenant_id uuid not null,
    -- The scope that shares the key, or '@' and the id of the principal who owns it.
    space text collate "C" not null,
    key text collate "C" not null,
    -- Null once deleted.
    value text check (octet_length(value) <= 2048),
    version bigint not null,
    updated_at timestamptz not null,
    expires_at timestamptz,
    primary key (tenant_id, space, key),
    check (value is not null or expires_at is not null)
) with (fillfactor = 80);
create index key_value_by_expiry on key_value (tenant_id, expires_at) where expires_at is not null;
call protect_tenant_table('key_value', 'select, insert, update, delete');

-- The highest version that was swept out of a space. New keys begin above it, so no version repeats.
create table key_floor (
    tenant_id uuid not null,
    space text collate "C" not null,
    version bigint not null,
    primary key (tenant_id, space)
);
call protect_tenant_table('key_floor', 'select, insert, update');

-- A tenant's rows in key_value are the sum of its slots. With one counter, every new key would wait for the commit of
-- the one before.
create table key_tally (
    tenant_id uuid not null,
    slot smallint not null,
    keys bigint not null,
    primary key (tenant_id, slot)
) with (fillfactor = 50);
call protect_tenant_table('key_tally', 'select, insert, update');

create function tally_keys(tenant uuid, change bigint) returns void
language plpgsql as $$
begin
    insert into key_tally as held (tenant_id, slot, keys) values (tenant, pg_backend_pid() % 64, change)
    on conflict (tenant_id, slot) do update set keys = held.keys + change;
end
$$;

-- Writes a key if the conditions hold. `outcome` is created, replaced, unmet or full, and the other columns are what
-- stands afterwards. As a function it is one round trip, yet each step sees what it has waited for.
create function put_key(
    tenant uuid, in_space text, named text, new_value text, ttl interval, keep_expiry boolean, if_absent boolean,
    if_version bigint, most_keys bigint,
    out outcome text, out value text, out version bigint, out updated_at timestamptz, out expires_at timestamptz,
    out now timestamptz
)
language plpgsql as $$
declare
    held key_value;
    swept bigint;
begin
    loop
        select * into held from key_value k
        where k.tenant_id = tenant and k.space = in_space and k.key = named
        for no key update;
        now := clock_timestamp();
        if held.value is not null and coalesce(held.expires_at > now, true) then
            if if_absent or if_version <> held.version then
                select 'unmet', held.value, held.version, held.updated_at, held.expires_at
                into outcome, value, version, updated_at, expires_at;
                return;
            end if;
            outcome := 'replaced';
        elsif if_version is not null then
            outcome := 'unmet';
            return;
        else
            outcome := 'created';
        end if;
        value := new_value;
        updated_at := now;
        expires_at := case when keep_expiry and outcome = 'replaced' then held.expires_at else now + ttl end;

        if held.version is not null then
            version := held.version + 1;
            update key_value k
            set value = new_value, version = put_key.version, updated_at = now, expires_at = put_key.expires_at
            where k.tenant_id = tenant and k.space = in_space and k.key = named;
            return;
        end if;

        if (select sum(t.keys) from key_tally t where t.tenant_id = tenant) >= most_keys then
            outcome := 'full';
            return;
        end if;
        version := 1 + coalesce((select f.version from key_floor f where f.tenant_id = tenant and f.space = in_space), 0);
        insert into key_value values (tenant, in_space, named, new_value, put_key.version, now, put_key.expires_at)
        on conflict do nothing;
        exit when found;
    end loop;

    -- The key may have come, gone and been swept since the floor was read. Now that its row is ours, it cannot again.
    select f.version into swept from key_floor f where f.tenant_id = tenant and f.space = in_space;
    if swept >= version then
        version := swept + 1;
        update key_value k set version = put_key.version
        where k.tenant_id = tenant and k.space = in_space and k.key = named;
    end if;
    perform tally_keys(tenant, 1);
end
$$;
