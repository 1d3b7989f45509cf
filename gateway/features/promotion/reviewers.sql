-- name: roles_of
-- A subject who is not disabled, with their own roles and those of their live tokens.
select
    p.id, p.roles || array(
        select distinct unnest(c.roles) from credential c
        where c.tenant_id = :tenant and c.principal_id = p.id and c.kind = 'token' and c.revoked_at is null
            and c.expires_at > :now
    ) as roles
from principal p
where p.tenant_id = :tenant and p.subject = :subject and p.disabled_at is null and not p.administrator;

-- name: approvals
-- Who has approved a proposal, and what they waived.
select a.reviewer_id, p.subject, a.at, a.waived, a.reasons
from proposal_approval a
join principal p on p.tenant_id = a.tenant_id and p.id = a.reviewer_id
where a.tenant_id = :tenant and a.proposal_id = :id
order by a.at;

-- name: add_approval
-- Record one reviewer's approval.
insert into proposal_approval (tenant_id, proposal_id, reviewer_id, at, waived, reasons)
values (:tenant, :id, :reviewer_id, :now, :waived, :reasons)
on conflict do nothing;
