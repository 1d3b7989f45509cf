-- name: page
-- The live keys in a range.
select key, version, updated_at, expires_at, statement_timestamp() as now
from key_value
where tenant_id = :tenant and space = :space and key >= :first and key < :end
    and value is not null and coalesce(expires_at > statement_timestamp(), true)
order by key
limit :limit;
