-- name: by_any_name
-- The client that has this name or alias, with all its names.
select c.slug, c.name, array(select name from client_alias where tenant_id = :tenant and client_slug = c.slug) as aliases
from client_alias a
join client c on c.tenant_id = a.tenant_id and c.slug = a.client_slug
where a.tenant_id = :tenant and a.slug = :slug;

-- name: has_tasks
-- Whether an earlier task named this client.
select exists (select from task where tenant_id = :tenant and client_slug = :slug);

-- name: all_names
-- Every name that tasks or the administrator have used, with its client. The administrator's come last, and so win.
select * from (
    select distinct on (client_slug) client_slug as slug, client_slug, client as name
    from task
    where tenant_id = :tenant and client_slug is not null
) named_by_tasks
union all
select a.slug, a.client_slug, c.name
from client_alias a
join client c on c.tenant_id = a.tenant_id and c.slug = a.client_slug
where a.tenant_id = :tenant;
