"""`roger completion`. shtab writes the script from the commands' own parsers, so the two cannot drift apart."""

from argparse import ArgumentParser
from importlib import import_module

import shtab

from roger_ops.programs import PROGRAMS
from roger_wilco.commands import table, terminal
from roger_wilco.commands.arguments import Group, Parser

# Arguments that take a path, by their placeholder in the help.
_PATHS = dict.fromkeys(("CONFIG", "FILE", "FILE...", "HOST_JSON", "PATH", "PEM"), shtab.FILE) | {"DIR": shtab.DIRECTORY}
# shtab's script expects to be on $fpath. With this it can also be sourced, even before completion is set up.
_ZSH_PREAMBLE = """\
if [[ $zsh_eval_context[-1] == file ]]; then
  (( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
  compdef _shtab_roger roger
  return
fi"""


def build_parser() -> Parser:
    examples = (
        "completion bash > ~/.local/share/bash-completion/completions/roger",
        "completion zsh > ~/.roger.zsh     # and source that from ~/.zshrc",
        "completion fish > ~/.config/fish/completions/roger.fish",
    )
    parser = Parser("completion", "Print the script that completes commands, actions and options.", examples)
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))
    return parser


def main(argv: list[str]) -> int:
    shell, root = build_parser().parse_args(argv).shell, ArgumentParser("roger")
    _add_subcommands(root, parsers())
    terminal.say(shtab.complete(root, shell, preamble=_ZSH_PREAMBLE if shell == "zsh" else ""))
    return 0


def parsers() -> dict[str, Parser]:
    """Build the parser of every command that people type."""
    programs = {name: import_module(module).build_parser() for name, (module, _) in PROGRAMS.items() if name != "hook"}
    return programs | {name: command.build_parser(name) for name, command in table.commands().items()}


def _add_subcommands(parent: ArgumentParser, children: dict[str, Parser]) -> None:
    """Join the parsers into the one tree that shtab reads. `roger` itself builds only the parser that it needs."""
    subcommands = parent.add_subparsers()
    for name, parser in children.items():
        child = subcommands.add_parser(name, help=parser.description, parents=[parser], add_help=False)
        for argument in child._actions:
            if paths := _PATHS.get(str(argument.metavar or argument.dest).upper()):
                argument.complete = paths  # type: ignore[attr-defined]
        if isinstance(parser, Group):
            _add_subcommands(child, parser.actions)
