"""The subcommands of `roger` that are not session commands: the module of each, and its line in `roger --help`."""

# Each module has `main(argv) -> int`. All but `hook`, which cannot afford argparse, also have `build_parser()`.
PROGRAMS = {
    "up": ("roger_ops.up", "Run everything on this machine, in the foreground."),
    "down": ("roger_ops.down", "Stop what `up` started."),
    "demo": ("roger_ops.demo.command", "Watch a team on two hosts finish a refactor through two crashes."),
    "coordinator": ("roger_ops.coordinator", "Run the coordinator."),
    "hostd": ("roger_ops.hostd", "Run this host's daemon."),
    "host": ("roger_ops.hosts", "Invite, add, rotate, revoke and list hosts."),
    "join": ("roger_ops.join", "Make this machine a host of a fleet, with the code from `roger host invite`."),
    "token": ("roger_ops.tokens", "Add, rotate, revoke and list send-only credentials."),
    "nostr": ("roger_ops.nostr.command", "Carry linked rooms to their Nostr groups, and allow or deny keys."),
    "service": ("roger_ops.services.command", "Run the coordinator, the daemon or the Nostr bridge as a service."),
    "backup": ("roger_ops.backups.backup", "Save the coordinator's database to a file."),
    "restore": ("roger_ops.backups.restore", "Load a backup into the private Postgres, or into another."),
    "doctor": ("roger_ops.doctor.command", "Check this machine's setup, and say how to mend it."),
    "completion": ("roger_ops.completion", "Print the completion script for bash, zsh or fish."),
    "install": (
        "roger_ops.install.command",
        "Connect the coding agents that are here, or show how to connect another.",
    ),
    "uninstall": ("roger_ops.install.uninstall", "Take out what `install` put in."),
    "mcp": ("roger_wilco.mcp.server", "Serve the agent tools to an MCP client, over standard input and output."),
    "hook": ("roger_ops.hook", "Answer one event of a harness. `install` has the harness call this."),
}
