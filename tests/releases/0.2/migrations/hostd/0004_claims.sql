-- The path claims of this host's workspaces, as the stream last gave them.
CREATE TABLE claims (
    workspace TEXT NOT NULL,
    key       TEXT NOT NULL,
    claim     TEXT NOT NULL,
    PRIMARY KEY (workspace, key)
) WITHOUT ROWID;

INSERT INTO claims
SELECT json_extract(c.value, '$.workspace'), json_extract(c.value, '$.key'), c.value
FROM facts, json_each(facts.value, '$.claims') c WHERE name = 'claims';

UPDATE facts SET value = json_remove(value, '$.claims') WHERE name = 'claims'
