-- name: unshare
-- Revoke a task's live shares, or one guest's.
update credential c set revoked_at = :now
from principal p
where c.tenant_id = :tenant and c.task_ref = :ref and c.revoked_at is null and c.expires_at > :now
    and p.tenant_id = c.tenant_id and p.id = c.principal_id and (:subject::text is null or p.subject = :subject);

-- name: live_shares
-- The guests who can open a task now.
select p.subject, c.scopes, c.read_only, c.expires_at
from credential c
join principal p on p.tenant_id = c.tenant_id and p.id = c.principal_id
where c.tenant_id = :tenant and c.task_ref = :ref and c.revoked_at is null and c.expires_at > :now
order by c.created_at;
