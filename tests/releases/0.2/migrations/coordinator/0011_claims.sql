-- Records what the file system says about a key, where a claim goes after its task, and each project's workspace.

ALTER TABLE claims
    ADD COLUMN is_file boolean NOT NULL DEFAULT false,
    ADD COLUMN folding text,
    ADD COLUMN earlier_tasks uuid[] NOT NULL DEFAULT '{}',
    ADD COLUMN was_free boolean NOT NULL DEFAULT false,
    ADD COLUMN made_on text,
    ADD COLUMN stop uuid;
COMMENT ON COLUMN claims.folding IS 'what its claimant''s file system ignores in a name';
COMMENT ON COLUMN claims.earlier_tasks IS 'the tasks that it was handed over with before that one, oldest first';
COMMENT ON COLUMN claims.was_free IS 'nobody held it before the first of those tasks';
COMMENT ON COLUMN claims.made_on IS 'the host on which a person made it. They may be running scripts on several';
COMMENT ON COLUMN claims.stop IS 'the message that tells its holder to stop. It goes back once they have seen that';
CREATE INDEX claims_stop_idx ON claims (stop) WHERE stop IS NOT NULL;

-- A claim whose task has closed stays with its holder, who may be relying on it.
UPDATE claims SET task = NULL WHERE task NOT IN (SELECT id FROM open_tasks);

DROP VIEW claim_states;
CREATE VIEW claim_states AS
SELECT c.*, s.host, s.folder, s.alias || '@' || s.workspace AS owner_alias,
       coalesce(c.renewed_at + c.ttl * interval '1 second',
                clock() + (greatest(p.live_until_up, c.renewed_up) + c.grace - (SELECT uptime()))
                          * interval '1 second') AS expires_at
FROM claims c JOIN sessions s ON s.id = c.owner JOIN presence p ON p.session = c.owner;
COMMENT ON VIEW claim_states IS 'Claims, with their expiry.';

CREATE TABLE projects (
    mark      text PRIMARY KEY,
    workspace text NOT NULL
);
CREATE INDEX projects_workspace_idx ON projects (workspace);
COMMENT ON TABLE projects IS 'Which workspace a repository belongs to.';
COMMENT ON COLUMN projects.mark IS 'the hash of an origin, or a root commit';
