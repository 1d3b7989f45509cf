-- name: reserve
-- Lock a key and return what it holds. An expired key starts afresh. Updating on conflict, unlike doing nothing,
-- returns the row to the loser of a race.
insert into replay as held (tenant_id, key, arguments_digest, expires_at)
values (:tenant, :key, :arguments_digest, now() + :lifetime::interval)
on conflict (tenant_id, key) do update set
    arguments_digest = case when held.expires_at > now() then held.arguments_digest else excluded.arguments_digest end,
    result = case when held.expires_at > now() then held.result end,
    expires_at = case when held.expires_at > now() then held.expires_at else excluded.expires_at end
returning arguments_digest, result;

-- name: keep
-- Store the result under a reserved key.
update replay set result = :result, task_ref = :task_ref where tenant_id = :tenant and key = :key;
