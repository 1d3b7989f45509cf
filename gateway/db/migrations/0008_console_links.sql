-- One-time links into the console.

-- Null unless the credential began as a link. Opening the link turns it into a session, which stays marked.
alter table credential
    add column link text check (link in ('unopened', 'opened')),
    add check (link is null or kind = 'console');
