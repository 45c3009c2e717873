"""Sizes and intervals that every part agrees on. Those that are policy are in `settings.Policy`."""

KIB = 1024
MIB = 1024 * KIB
MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR

BODY_BYTES = 64 * KIB
DATA_BYTES = 64 * KIB
DATA_NESTING = 32
SUBJECT_CHARS = 80
TYPE_CHARS = 16
NAME_CHARS = 200  # a display name, an entity's label, an idempotency key
NOTE_CHARS = 1000
CLAIM_KEY_BYTES = 1024  # well inside what one Postgres index entry holds
DEPENDENCIES = 100  # of one task
LISTED_TASKS = 20_000
JOB_ATTEMPTS = 3
CLAIM_KEYS = 100  # in one request, with their braces expanded
ATTACHMENTS = 16  # with one message
ATTACHMENT_BYTES = 64 * MIB
ATTACHMENT_NAME_BYTES = 255
LISTED_FILES = 5  # that a result names of its changes, and as many again outside its claims
LISTED_FILE_CHARS = 80
GLOB_WILDCARDS = 16
GLOB_STEPS = 300_000  # for all the comparisons of one request: a fraction of a second
GLOB_CHARACTERS = 20_000_000  # of paths that one request may have matched against globs
WORKERS_AT_ONCE = 50  # in one `spawn`

LINE_BYTES = MIB  # a socket request: the largest body and data, with every byte escaped to six
REQUEST_BYTES = 4 * MIB  # an HTTP request: a full batch, which may end with the largest send
BATCH_ITEMS = 500
BATCH_BYTES = MIB
MAIL_BYTES = 16 * MIB  # the largest budget of a `receive`, and its default: a backlog must not fill the memory
PAGE_ITEMS = 200

HEAD_BYTES = 32 * KIB  # an HTTP request's path and headers
HEADERS = 100
REQUEST_SECONDS = 10  # for a request to arrive, once it has begun
SLOWEST_BYTES_PER_SECOND = 16 * KIB  # each such stretch of an HTTP body earns it one second more
TRANSFER_SECONDS = 30  # in which a file that is on its way does not move
UNREAD_SECONDS = 30  # in which a client takes nothing of its answers
UNREAD_BYTES = 64 * MIB  # of answers on one connection to the socket: more than two of the largest pages
CONNECTIONS = 4096  # to a replica or a daemon. Requests that block may take half of a daemon's

LONGEST_WAIT = DAY
LONGEST_SPAN = 366 * DAY  # of an expiry, a deadline or a time to live

HEARTBEAT_SECONDS = 30
PING_SECONDS = 15
BACKOFF_SECONDS = 10
FORMERS = 32  # of a role's earlier holders, that its successor's host keeps for a restore
GONE_SECONDS = 20  # for which a task's owner may be away, as in a restart, before a wait gives up on it
OUT_OF_REACH_SECONDS = 10 * MINUTE  # after which a job returns to its queue, and a former owner's claims pass on
CUT_OFF_SECONDS = 8 * MINUTE  # after which a daemon stops its jobs' edits. It may notice a dead link a minute late

LATENCY_BUCKETS = (0.005, 0.01, 0.025, 0.1, 0.25, 1, 5, 30, 5 * MINUTE, HOUR)

LEASE_SECONDS = 5 * MINUTE
GIVE_UP_SECONDS = DAY
HOST_RETENTION_SECONDS = 7 * DAY
HOST_SESSION_SECONDS = 100 * DAY  # longer than the coordinator keeps an expired session, by default
BASELINE_SECONDS = 30 * DAY  # for which a result can name the files that have changed since its task came
JOURNAL_BYTES = 256 * MIB
HOST_ATTACHMENT_BYTES = 4096 * MIB  # queued sends may take half, and so may pending mail
ATTACHMENT_SECONDS = 14 * DAY
SERVED_LINES = 5000  # that `roger serve` will not print again when the daemon restarts: more than a full inbox
