"""Maps each operation that a host may ask for to the function that carries it out."""

from typing import Any

from roger_contract import operations as op
from roger_contract.operations import Operation
from roger_coordinator.api import monitoring
from roger_coordinator.attachments import store
from roger_coordinator.attention import channels, dismissing
from roger_coordinator.db.blocking import Handler
from roger_coordinator.directory import entities, profiles
from roger_coordinator.guards import oversight
from roger_coordinator.mail import reports, sending
from roger_coordinator.nostr import bridges, guests, inbound, links, outbound
from roger_coordinator.queues import membership as queue_membership
from roger_coordinator.queues import reassignment
from roger_coordinator.rooms import history, membership, reactions
from roger_coordinator.sessions import identity, projects, registration, roles
from roger_coordinator.tracking import agenda, board, claim_waits, follow_ups, log, messages, search, task_list, waits
from roger_coordinator.trust import sign_ins
from roger_coordinator.work import claims
from roger_coordinator.workers import lifecycle, requests

HANDLERS: dict[Operation[..., Any], Handler[Any]] = {
    op.ABOUT: monitoring.about,
    op.REGISTER: registration.register,
    op.ROLL_CALL: roles.roll_call,
    op.WORKSPACE: projects.place,
    op.HEARTBEAT: registration.heartbeat,
    op.SENDS: sending.sends,
    op.MISSING_UPLOADS: store.missing_uploads,
    op.REPORT: reports.report,
    op.NOTIFICATIONS: channels.take_for_host,
    op.NOTIFIED: channels.record_for_host,
    op.WHOAMI: profiles.whoami,
    op.IDENTITY: identity.change,
    op.RANK: identity.rank,
    op.ARCHIVE: identity.archive,
    op.BOARD: board.watch,
    op.BOARD_LINK: sign_ins.link,
    op.PEERS: profiles.peers,
    op.FIND: profiles.find,
    op.SEND: sending.send,
    op.REPLY: sending.send,
    op.PING: sending.ping,
    op.CANCEL: follow_ups.cancel,
    op.NUDGE: follow_ups.nudge,
    op.FILE: follow_ups.file,
    op.FILE_ALL: follow_ups.file_all,
    op.MARK_READ: dismissing.mark_read,
    op.DISMISS: dismissing.dismiss,
    op.RETRY: follow_ups.retry,
    op.STATUS: messages.status,
    op.READ: messages.read,
    op.INBOX: messages.inbox,
    op.THREAD: messages.thread,
    op.WAIT: waits.wait,
    op.TASKS: task_list.tasks,
    op.REASSIGN: reassignment.reassign,
    op.QUEUES: task_list.queues,
    op.QUEUE_JOIN: queue_membership.join,
    op.QUEUE_LEAVE: queue_membership.leave,
    op.CHECK: agenda.check,
    op.LOG: log.log,
    op.SEARCH: search.search,
    op.CLAIM: claim_waits.claim,
    op.RELEASE: claims.release,
    op.CONFLICTS: claims.conflicts,
    op.PATH_CLAIMS: claims.of_others,
    op.ENTITY: entities.look_up,
    op.ROOMS: membership.listed,
    op.ROOM_CREATE: membership.create,
    op.ROOM_JOIN: membership.join,
    op.ROOM_LEAVE: membership.leave,
    op.ROOM_SET: membership.change,
    op.ROOM_MEMBERS: membership.members,
    op.ROOM_HISTORY: history.history,
    op.REACT: reactions.react,
    op.GUARD_RELEASE: oversight.release,
    op.GUARD_CAP: oversight.cap,
    op.ROOM_LINK: links.link,
    op.ROOM_UNLINK: links.unlink,
    op.NOSTR_ALLOW: guests.allow,
    op.NOSTR_DENY: guests.deny,
    op.NOSTR_LINKS: bridges.rooms,
    op.NOSTR_REPORT: bridges.report,
    op.NOSTR_NEXT: outbound.next_post,
    op.NOSTR_SENT: outbound.record,
    op.NOSTR_RECEIVE: inbound.receive,
    op.SPAWN: requests.spawn,
    op.PEEK: requests.peek,
    op.STOP: requests.stop,
    op.WORKER_REQUESTS: requests.take,
    op.WORKER_ANSWER: requests.answer,
    op.WORKER_TASK: lifecycle.send_first_task,
    op.WORKER_STOPPED: lifecycle.release_stopped,
}
