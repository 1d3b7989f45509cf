-- Lessons that tasks propose for the wiki, and what reviewers made of them.

-- The application cannot change a proposal's text, so an id names one text. An edit is a new row.
create table proposal (
    tenant_id uuid not null,
    id text not null,
    task_ref text not null,
    tier text not null check (tier in ('client', 'kernel', 'doctrine')),
    -- The wiki folder that the page would go into.
    folder text not null,
    title text not null,
    text text not null,
    -- Pages in the task's scope, as id@version.
    pages text[] not null,
    -- Every other support, as given. It never reaches the wiki.
    pointers text[] not null,
    -- Stays the same through edits.
    proposer_id uuid not null,
    surface text not null,
    editor_id uuid,
    replaces text,
    created_at timestamptz not null,
    status text not null default 'pending' check (status in ('pending', 'approved', 'rejected', 'superseded')),
    decided_at timestamptz,
    decided_by uuid,
    reason text,
    page_id text,
    primary key (tenant_id, id),
    unique (tenant_id, replaces),
    foreign key (tenant_id, task_ref) references task,
    foreign key (tenant_id, proposer_id) references principal,
    foreign key (tenant_id, editor_id) references principal,
    foreign key (tenant_id, decided_by) references principal,
    foreign key (tenant_id, replaces) references proposal deferrable,
    check ((editor_id is null) = (replaces is null)),
    check ((status = 'pending') = (decided_at is null)),
    check ((status = 'pending') = (decided_by is null)),
    check ((status = 'approved') = (page_id is not null)),
    check (status = 'rejected' or reason is null)
);
create index proposal_by_task on proposal (tenant_id, task_ref);
create index proposal_queue on proposal (tenant_id, status, created_at, id);
call protect_tenant_table('proposal', 'select, insert, update (status, decided_at, decided_by, reason, page_id), delete');

create table proposal_approval (
    tenant_id uuid not null,
    proposal_id text not null,
    reviewer_id uuid not null,
    at timestamptz not null,
    -- The flags that this reviewer waived, and the reason for each.
    waived text[] not null,
    reasons text[] not null,
    primary key (tenant_id, proposal_id, reviewer_id),
    foreign key (tenant_id, proposal_id) references proposal on delete cascade,
    foreign key (tenant_id, reviewer_id) references principal,
    check (cardinality(waived) = cardinality(reasons))
);
call protect_tenant_table('proposal_approval', 'select, insert');

-- Proposals with people's names and their task's scope. security_invoker keeps row security in force.
create view proposal_view with (security_invoker) as
select
    p.*, t.access_scope, t.client_slug,
    (select subject from principal who where who.tenant_id = p.tenant_id and who.id = p.proposer_id) as proposer,
    (select subject from principal who where who.tenant_id = p.tenant_id and who.id = p.editor_id) as editor,
    (select subject from principal who where who.tenant_id = p.tenant_id and who.id = p.decided_by) as decider,
    (select id from proposal next where next.tenant_id = p.tenant_id and next.replaces = p.id) as replaced_by,
    (select count(*) from proposal_approval a where a.tenant_id = p.tenant_id and a.proposal_id = p.id) as approved
from proposal p
join task t on t.tenant_id = p.tenant_id and t.ref = p.task_ref;
grant select on proposal_view to taskworld_app, taskworld_system;
