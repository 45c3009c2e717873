-- Mail is written by plain statements that stand beside their code, and every commit is announced.
DROP FUNCTION express, survey, write_mail, write_guards, decided, advance, listeners_lock;
DROP TYPE new_counts, new_guard;
DROP TABLE listeners;

-- Descriptions, for schema.sql and for psql's \d+.
COMMENT ON FUNCTION clock IS 'The one source of time, for every replica. Tests replace it.';
COMMENT ON FUNCTION uptime IS
    'Seconds during which some replica ran, so an outage expires nobody. Columns that end in _up use this scale.';
COMMENT ON FUNCTION next_after IS 'A counter that also follows the clock, and so is not reused after a restore.';
COMMENT ON FUNCTION run IS 'Tells one run of Postgres from the next, and from a restore into the same run.';
COMMENT ON TABLE coordinator IS 'One row, about the whole fleet.';
COMMENT ON COLUMN coordinator.fleet IS 'the fleet''s ID, which ties a host''s journal to it';
COMMENT ON COLUMN coordinator.run IS 'the run() of the last tick';
COMMENT ON COLUMN coordinator.run_up IS 'when that run began. Null during the first run';
COMMENT ON TABLE hosts IS 'Machines, and tokens.';
COMMENT ON COLUMN hosts.send_only IS 'true for a token';
COMMENT ON TABLE credentials IS 'The hashes of hosts'' and tokens'' secrets. During a rotation a host has several.';
COMMENT ON TABLE sessions IS 'Agents, people and scripts.';
COMMENT ON COLUMN sessions.former_hosts IS 'hosts that it has left, whose earlier sends and evidence still count';
COMMENT ON COLUMN sessions.launch_alias IS
    'the alias that it was started with. Applied once, so a resume undoes no later choice';
COMMENT ON COLUMN sessions.successor IS 'who took over when its conversation was cleared';
COMMENT ON TABLE presence IS
    'What heartbeats write about each session. It is a table of its own, so that they wait for no lock on mail.';
COMMENT ON TABLE aliases IS
    'Present and former aliases alike. The present one is that which its session''s row names.';
COMMENT ON TABLE inboxes IS
    'Each session''s delivery numbers and counts. A lock on a row guards all of that session''s deliveries.';
COMMENT ON COLUMN inboxes.epoch IS 'grows when the session moves to another host';
COMMENT ON COLUMN inboxes.cursor IS 'its host has received the deliveries up to this number';
COMMENT ON COLUMN inboxes.windows IS 'the rate limit. For each recent sender: [start of its minute, sends]';
COMMENT ON TABLE messages IS 'Every accepted message. A post may have no deliveries at all.';
COMMENT ON COLUMN messages.thread IS 'the first message of its thread. Null in that message itself';
COMMENT ON COLUMN messages.review_at IS 'when retention next looks at it';
COMMENT ON COLUMN messages.tail IS
    'the part of the envelope that all recipients share. Not jsonb, which would respell it';
COMMENT ON TABLE deliveries IS 'One for each message and recipient.';
COMMENT ON COLUMN deliveries.seq IS 'its number in the inbox. Null while it is held';
COMMENT ON COLUMN deliveries.state IS 'received is not stored: see delivery_states';
COMMENT ON COLUMN deliveries.head IS 'the part of the envelope that is this recipient''s own';
COMMENT ON TABLE sends IS
    'The outcome of each send, by its ID and key. A row outlives its message, so that a late retry is recognised.';
COMMENT ON COLUMN sends.message_id IS 'differs from id if it repeated an earlier send';
COMMENT ON COLUMN sends.refused IS 'the recipients that a broadcast did not reach';
COMMENT ON COLUMN sends.final_state IS 'set when the message is dropped';
COMMENT ON TABLE directives IS
    'What a host must do about deliveries that it may already hold. It acknowledges each by number.';
COMMENT ON TABLE tasks IS 'Messages that need a result.';
COMMENT ON COLUMN tasks.last_move IS 'the reply that brought this state';
COMMENT ON COLUMN tasks.last_content IS 'that reply''s fingerprint';
COMMENT ON TABLE waits IS 'Who is blocked on whose answer, so that any replica can see a deadlock.';
COMMENT ON TABLE claim_scopes IS
    'A workspace for path claims, and the empty string for all other keys. Each grant locks its row.';
COMMENT ON COLUMN claim_scopes.ahead IS 'how many microseconds fences are ahead of the clock, since that was set back';
COMMENT ON TABLE claims IS 'Who holds which work or files.';
COMMENT ON COLUMN claims.grace IS 'with no ttl: how long it outlasts its holder''s presence';
COMMENT ON COLUMN claims.task IS 'the task that it was handed over with';
COMMENT ON TABLE entities IS 'Labels that were written in double brackets.';
COMMENT ON TABLE mentions IS 'The messages, names and claims that refer to an entity.';
COMMENT ON TABLE rooms IS 'Rooms. Their settings hold only what has been set.';
COMMENT ON TABLE members IS 'Who is in which room.';
COMMENT ON TABLE reactions IS 'Emoji on posts.';
COMMENT ON COLUMN reactions.told_by IS 'the quiet message that carried it';
COMMENT ON TABLE task_flows IS 'The rooms in which a task shows its moves.';
COMMENT ON TABLE guard_states IS 'What the guards remember. Locks on the inboxes of a and b guard a row.';
COMMENT ON COLUMN guard_states.b IS
    'the second session of a pair, greater than a. Empty if the row is about one session';
COMMENT ON COLUMN guard_states.due_at IS 'when it stops holding by itself';
COMMENT ON TABLE invitations IS 'Invitations to join, one for each host name. A new one withdraws the last.';
COMMENT ON COLUMN invitations.used_for IS 'the credential that it was exchanged for';
COMMENT ON TABLE authority IS 'The private CA. It is here so that every replica and every backup has it.';
COMMENT ON TABLE daemons IS 'Each run of a daemon. Two of one host whose lives overlap are clones.';
COMMENT ON TABLE sign_ins IS 'A link to the web board, and then the sign-in that it became.';
COMMENT ON TABLE journals IS
    'How far each host''s batches have come. A restore takes that back, which is how the host finds out.';
COMMENT ON COLUMN journals.earlier IS 'the last few positions, latest first';
COMMENT ON VIEW session_states IS 'Sessions, with their presence and their count of undelivered mail.';
COMMENT ON VIEW delivery_states IS
    'Deliveries, with the state received worked out. A receipt moves one cursor, and rewrites none.';
COMMENT ON VIEW open_tasks IS 'Tasks that still need their owner.';
COMMENT ON VIEW claim_states IS 'Claims, with their expiry.';
COMMENT ON VIEW callers IS
    'Sessions, with the name and standing of whoever acts for each: itself, or its successor.';
COMMENT ON VIEW alias_holders IS 'Whom each alias leads to.';
COMMENT ON VIEW heirs IS 'For each session: itself, or its successor.';
COMMENT ON TYPE new_message IS 'What the coordinator inserts in messages, many rows at a time.';
COMMENT ON TYPE new_delivery IS 'What the coordinator inserts in deliveries, many rows at a time.';
COMMENT ON TYPE new_send IS 'What the coordinator inserts in sends, many rows at a time.';
