-- name: give_back_place
-- Undo what locking the task took. The lock is still held, so nobody has taken a later place.
update task set walk_seq = walk_seq - 1 where tenant_id = :tenant and ref = :ref;
