-- Run steps and keys.

-- A run with unfinished steps never expires.
create function has_unfinished_steps(tenant uuid, ref text) returns boolean
language sql stable
return exists (
    select from manifest_item
    where tenant_id = tenant and task_ref = ref and until_version is null and section = 'steps'
);
