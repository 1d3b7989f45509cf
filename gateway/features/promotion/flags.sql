-- name: client_names
-- Every name by which the firm knows a client: those added, those that tasks used, and those in scopes and page ids.
-- The recursive parts step from one client to the next, and so never read all of a client's tasks or pages.
with recursive of_tasks (slug, name) as (
    select '', ''
    union all
    select next.* from of_tasks, lateral (
        select client_slug, client from task where tenant_id = :tenant and client_slug > of_tasks.slug
        order by client_slug limit 1
    ) next
), of_pages (id) as (
    select 'client/' collate "C"
    union all
    select next.id from of_pages, lateral (
        select id from wiki_page
        where tenant_id = :tenant and id < 'client0' and id > case
            when of_pages.id like 'client/%/%' then 'client/' || split_part(of_pages.id, '/', 2) || '/' || chr(1114111)
            else of_pages.id
        end
        order by id limit 1
    ) next
), paths (path) as (
    -- `client/readme` is a page about clients, and `client/altis/…` a client.
    select id collate "default" from of_pages where id like 'client/%/%'
    union select unnest(scopes) from principal where tenant_id = :tenant
    union select unnest(scopes) from credential where tenant_id = :tenant and scopes is not null
    union select unnest(:access_scope::text[])
)
select name, client_slug as slug from client_alias where tenant_id = :tenant
union select name, slug from of_tasks where slug <> '' and name is not null
union select split_part(path, '/', 2), split_part(path, '/', 2) from paths where path like 'client/%';
