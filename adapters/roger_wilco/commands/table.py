"""Every session command, under the heading that `roger --help` gives it.

Each group is a function that imports its own commands, so that a run need not load them all.
"""

from functools import cache

from roger_wilco.commands.command import Command, CommandGroup


def _sending() -> dict[str, Command]:
    from roger_wilco.commands.sending import Cancel, Send, Wait

    return {
        "send": Send(
            "send",
            "send reviewer 'Please look at src/auth.py'",
            "send builder --task --claim 'path:src/**' --wait 'Fix the failing test'",
            "send tester 'It fails on line 212' --attach build.log fix.patch",
            "send +refactor --claim 'path:src/lexer/**' --after 3fa2b1c0 'Move the lexer to the new AST'",
            "send '*' 'main is green again'",
            "send '#release' '@tester 1.4 is on staging'",
            "send @me - < report.txt",
        ),
        "reply": Send("reply", "reply 3fa2b1c0 --ack", "reply 3fa2b1c0 --result 'Fixed in 9c1e7d2; tests pass'"),
        "status": Command("status"),
        "wait": Wait("wait", "wait 3fa2b1c0 77d0e4aa --any --timeout 60"),
        "cancel": Cancel("cancel"),
        "nudge": Command("nudge"),
        "ping": Command("ping"),
    }


def _sessions() -> dict[str, Command]:
    from roger_wilco.commands.board import Board

    return {
        "address": Command("address"),
        "whoami": Command("whoami"),
        "identity": Command("identity", "identity --alias reviewer", "identity --name '[[0:FLEET]] lead'"),
        "board": Board("board"),
        "peers": Command("peers"),
        "find": Command("find"),
        "rank": Command("rank", "rank 1", "rank 3 reviewer"),
        "archive": Command("archive"),
        "activity": Command("activity"),
        "leave": Command("leave"),
    }


def _tasks() -> dict[str, Command]:
    return {
        "tasks": Command("tasks", "tasks", "tasks --all --workspace web-app"),
        "reassign": Command("reassign", "reassign 3fa2b1c0 builder", "reassign 3fa2b1c0 +refactor"),
        "queue": CommandGroup(
            "Join, leave and list queues. To add a job, send to +NAME.",
            {"list": Command("queues"), "join": Command("queue_join"), "leave": Command("queue_leave")},
        ),
    }


def _receiving() -> dict[str, Command]:
    from roger_wilco.commands.attachment import Attachment
    from roger_wilco.commands.doorbell import Doorbell
    from roger_wilco.commands.receiving import File, Page, Read, Receive, Serve

    return {
        "receive": Receive(
            "receive", help="Print waiting mail, a JSON line each. It comes again until there is evidence."
        ),
        "serve": Serve("receive", help="Print each message once, as it arrives, and keep going."),
        "check": Command("check"),
        "read": Read("read"),
        "attachment": Attachment("attachment", "attachment 3fa2b1c0 build.log --out /tmp/build.log"),
        "file": File("file", "file 3fa2b1c0 77d0e4aa", "file --all", help="Put away messages that are not open tasks."),
        "dismiss": Command("dismiss", "dismiss 3fa2b1c0", "dismiss --all"),
        "inbox": Page("inbox"),
        "thread": Page("thread"),
        "fetch": Command("fetch"),
        "ack": Command("ack"),
        "doorbell": Doorbell("doorbell", "doorbell", "doorbell --prompt 'You:'", "doorbell --off"),
    }


def _rooms() -> dict[str, Command]:
    from roger_wilco.commands.rooms import Chat, Configure, History, Link, Topic

    return {
        "room": CommandGroup(
            "Create, join, list and configure rooms. To post, send to '#NAME'.",
            {
                "list": Command("rooms"),
                "create": Configure("room_create"),
                "join": Command("room_join"),
                "leave": Command("room_leave"),
                "members": Command("room_members"),
                "topic": Topic("room_set", help="Show or set a room's topic."),
                "set": Configure("room_set", "room set release allowBots=all echoSuppression=on"),
                "history": History("room_history"),
                "link": Link("room_link", "room link release wss://groups.example.com release-team"),
                "unlink": Command("room_unlink"),
            },
        ),
        "chat": Chat("room_join", help="Follow a room live, and post in it."),
        "react": Command("react", "react 3fa2b1c0 🎉"),
        "guard": CommandGroup(
            "Release what the guards hold, or cap a session's wakes. The board shows both.",
            {"release": Command("guard_release"), "cap": Command("guard_cap", "guard cap builder 30")},
        ),
    }


def _claims() -> dict[str, Command]:
    from roger_wilco.commands.claiming import Claim, Release
    from roger_wilco.commands.lock import Lock

    return {
        "claim": Claim(
            "claim",
            "claim deploy --ttl 600 --note 'rolling out 1.4'",
            "claim 'path:src/auth/**' path:README.md --wait",
            "claim --check $(git diff --cached --name-only)",
        ),
        "release": Release("release", "release deploy", "release --all"),
        "lock": Lock(
            "claim",
            "lock deploy -- ./deploy.sh staging",
            "lock migrations 'path:db/**' --wait -- make migrate",
            help="Run a command while holding claims, and exit as it does.",
        ),
        "entity": Command("entity", "entity 'Meteor Shower'"),
    }


def _workers() -> dict[str, Command]:
    from roger_wilco.commands.workers import Spawn, Stop

    return {
        "spawn": Spawn(
            "spawn",
            "spawn claude --alias worker --count 3 --worktree --queue refactor",
            "spawn codex --alias reviewer --task 'Review the last commit' -- --sandbox read-only",
            "spawn builder --alias nightly --host server",
        ),
        "peek": Command("peek", "peek worker-1"),
        "stop": Stop("stop", "stop worker-1", "stop worker-1 worker-2 worker-3"),
    }


def _watching() -> dict[str, Command]:
    from roger_wilco.commands.searching import Search
    from roger_wilco.commands.watching import Dead, Log

    return {
        "log": Log("log", "log --follow --from builder", "log --since yesterday --workspace web"),
        "search": Search("search", "search parse_expr", "search src/parser/ast.py slow --since 2d --from builder"),
        "dead": Dead("log", help="List dead letters."),
        "retry": Command("retry"),
    }


GROUPS = {
    "Sending": _sending,
    "Sessions": _sessions,
    "Tasks and queues": _tasks,
    "Receiving": _receiving,
    "Rooms": _rooms,
    "Claims and entities": _claims,
    "Workers": _workers,
    "Watching": _watching,
}


def find(name: str) -> Command | None:
    """Return the command of this name. The groups after its own are not loaded."""
    return next(filter(None, (group().get(name) for group in GROUPS.values())), None)


@cache
def commands() -> dict[str, Command]:
    return {name: command for group in GROUPS.values() for name, command in group().items()}
