-- name: tables
-- Each tenant table, with the tables whose rows must be there before its own. A deferrable key asks for no order.
select
    n.nspname as schema, t.relname as name, c.columns, c.types,
    array(
        select p.relname::text from pg_constraint k join pg_class p on p.oid = k.confrelid
        where k.conrelid = t.oid and k.contype = 'f' and not k.condeferrable and p.oid <> t.oid
        order by 1
    ) as parents
from pg_class t
join pg_namespace n on n.oid = t.relnamespace
cross join lateral (
    select
        array_agg(attname::text order by attname) as columns,
        array_agg(format_type(atttypid, atttypmod) order by attname) as types
    from pg_attribute
    where attrelid = t.oid and attnum > 0 and not attisdropped and attgenerated = ''
) c
where t.relnamespace = (select relnamespace from pg_class where oid = to_regclass('tenant'))
    and t.relkind in ('r', 'p') and not t.relispartition and 'tenant_id' = any(c.columns)
    -- The schema may hold other programs' tables too.
    and has_table_privilege('taskworld_system', t.oid, 'select')
order by t.relname <> 'tenant', t.relname;
