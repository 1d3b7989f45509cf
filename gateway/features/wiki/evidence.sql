-- name: opened
-- Which of these pages a task has opened, and the newest version that it read.
select target, page_version from task_source
where tenant_id = :tenant and task_ref = :ref and target = any (:ids::text[]);

-- name: rejections
-- The standing rejections that could be the name of a page.
select text, why from manifest_item
where tenant_id = :tenant and task_ref = :ref and until_version is null and section = 'rejected_alternatives'
    and octet_length(text) < case when strpos(text, '/') > 0 then 1500 else 100 end
order by number;

-- name: citing_items
-- The standing items that have evidence.
select section, number, evidence from manifest_item
where tenant_id = :tenant and task_ref = :ref and until_version is null and cardinality(evidence) > 0
order by section, number;
