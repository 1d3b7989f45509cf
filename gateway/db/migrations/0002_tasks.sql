-- Clients, task worlds and their manifests.

create table client (
    tenant_id uuid not null references tenant,
    -- The segment after `client/`.
    slug text not null,
    name text not null,
    primary key (tenant_id, slug)
);
call protect_tenant_table('client', 'select, insert, update');

-- Every name of a client, its own included, so that one key keeps names and aliases from clashing.
create table client_alias (
    tenant_id uuid not null,
    slug text not null,
    name text not null,
    client_slug text not null,
    primary key (tenant_id, slug),
    foreign key (tenant_id, client_slug) references client
);
call protect_tenant_table('client_alias', 'select, insert, update');

create table task (
    tenant_id uuid not null,
    ref text not null,
    -- The task_world_id. Nothing else stores it, so rotation replaces one value.
    capability text,
    -- Expiry is not stored: it follows from updated_at and the policy.
    status text not null default 'open' check (status in ('open', 'closed', 'erased')),
    intent text not null,
    client text,
    client_slug text,
    role text,
    engagement_id text not null,
    access_scope text[] not null,
    -- Null once the run is unpublished. The digest stays, so that the run_id is never used for a second task.
    run_id text,
    run_digest bytea,
    ordered boolean not null,
    outcome text,
    -- Stemmed words by which list_tasks finds it.
    words text[] not null,
    version integer not null default 1,
    walk_seq integer not null default 0,
    checkpoint_seq integer not null default 0,
    notes_since_checkpoint integer not null default 0,
    rotated_seq integer not null default 0,
    -- Working-set sections for which another feature has something, so that a resume asks only those features.
    sections text[] not null default '{}',
    started_by uuid not null,
    created_at timestamptz not null,
    updated_at timestamptz not null,
    primary key (tenant_id, ref),
    unique (tenant_id, capability),
    unique (tenant_id, run_digest),
    foreign key (tenant_id, started_by) references principal,
    check ((status = 'erased') = (capability is null)),
    check (status = 'erased' or cardinality(access_scope) > 0)
) with (fillfactor = 70);
create index task_by_client on task (tenant_id, client_slug) where client_slug is not null;
call protect_tenant_table('task', 'select, insert, update');

alter table credential add foreign key (tenant_id, task_ref) references task;

-- Who has started or resumed a task. Whoever joined before its last rotation, its starter aside, no longer counts.
create table task_member (
    tenant_id uuid not null,
    principal_id uuid not null,
    task_ref text not null,
    joined_seq integer not null,
    primary key (tenant_id, principal_id, task_ref),
    foreign key (tenant_id, principal_id) references principal,
    foreign key (tenant_id, task_ref) references task
);
call protect_tenant_table('task_member', 'select, insert, update, delete');

create table manifest_version (
    tenant_id uuid not null,
    task_ref text not null,
    version integer not null,
    at timestamptz not null,
    author_id uuid not null,
    surface text not null,
    primary key (tenant_id, task_ref, version),
    foreign key (tenant_id, task_ref) references task
);
call protect_tenant_table('manifest_version', 'select, insert, delete');

-- One row for each state of an item (F3 is section accepted_findings, number 3) or of a replaceable field (number 0).
-- A row is part of the versions from from_version up to, but not including, until_version.
create table manifest_item (
    tenant_id uuid not null,
    task_ref text not null,
    from_version integer not null,
    section text not null,
    number integer not null,
    until_version integer,
    -- Set when the item was retired, and not when a later row took its place.
    retired_why text,
    text text not null,
    why text,
    evidence text[] not null,
    -- The same for texts that differ only in case, spacing or a final full stop.
    fingerprint bytea not null,
    author_id uuid not null,
    surface text not null,
    at timestamptz not null,
    primary key (tenant_id, task_ref, from_version, section, number),
    foreign key (tenant_id, task_ref, from_version) references manifest_version,
    check (until_version > from_version),
    check (retired_why is null or until_version is not null)
);
create index manifest_item_by_end on manifest_item (tenant_id, task_ref, until_version, section, number);
-- The planner takes every task to be small, and so finds any index that begins with the task as good as another. A query
-- that compares task_ref in this collation can use only this one, which skips the task's history.
create index manifest_item_live on manifest_item (tenant_id, task_ref collate "C", section, number)
where until_version is null;
create index manifest_item_listed on manifest_item (tenant_id, task_ref, section, number) where number > 0;
call protect_tenant_table('manifest_item', 'select, insert, update (until_version, retired_why), delete');

-- What the walk has opened, kept beside it so that reading the manifest never reads the walk.
create table task_source (
    tenant_id uuid not null,
    task_ref text not null,
    target text not null,
    -- For a wiki page, the version that the task read last.
    page_version integer,
    times integer not null default 1,
    from_version integer not null,
    first_seq integer not null,
    last_seq integer not null,
    primary key (tenant_id, task_ref, target),
    foreign key (tenant_id, task_ref) references task
);
call protect_tenant_table('task_source', 'select, insert, update, delete');

create function task_joined(t task, principal uuid) returns boolean
language plpgsql stable as $$
begin
    if t.started_by = principal then
        return true;
    end if;
    return exists (
        select from task_member
        where tenant_id = t.tenant_id and principal_id = principal and task_ref = t.ref and joined_seq > t.rotated_seq
    );
end
$$;

create function task_status(t task, expire_after interval) returns text
language plpgsql as $$
begin
    if t.status <> 'open' or t.updated_at + expire_after > clock_timestamp() then
        return t.status;
    end if;
    return case when t.run_digest is not null and has_unfinished_steps(t.tenant_id, t.ref) then 'open' else 'expired' end;
end
$$;

-- Items with their authors' names. security_invoker keeps row security in force.
create view manifest_item_view with (security_invoker) as
select
    i.section, i.number, i.text, i.why, i.evidence, i.fingerprint,
    (select subject from principal p where p.tenant_id = i.tenant_id and p.id = i.author_id) as author,
    i.author_id, i.surface, i.at, i.from_version, i.until_version, i.retired_why, i.tenant_id, i.task_ref
from manifest_item i;
grant select on manifest_item_view to taskworld_app, taskworld_system;

-- Subqueries, not joins, so that they are run only for the rows of a page.
create view walk_view with (security_invoker) as
select
    e.tenant_id, e.task_ref, e.walk_seq, e.at, e.receipt, e.surface, e.surface_verified, e.operation, e.kind, e.outcome,
    (select subject from principal p where p.tenant_id = e.tenant_id and p.id = e.principal_id) as subject,
    (select body from log_content c where c.tenant_id = e.tenant_id and c.receipt = e.receipt) as body
from log_entry e
where e.walk_seq is not null;
grant select on walk_view to taskworld_app, taskworld_system;
