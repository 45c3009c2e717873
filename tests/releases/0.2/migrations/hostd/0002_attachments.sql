-- A delivery with attachments has `files`: `awaited` until they are on this host, and then `fetched`.
ALTER TABLE inbox ADD files TEXT;
CREATE INDEX inbox_files ON inbox (files, session) WHERE files IS NOT NULL;
