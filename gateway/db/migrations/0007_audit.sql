-- What reading and verifying the log need.

create index log_entry_by_time on log_entry (tenant_id, at);

-- The few entries that verification consults: erasures, retention, and the keys that an import vouched for.
create index log_entry_landmark on log_entry (tenant_id, operation, task_ref, at)
where kind = 'custody';
