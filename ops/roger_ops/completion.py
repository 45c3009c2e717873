"""`roger completion`. The script is made from each command's own help, so the two cannot drift apart."""

import io
import re
from contextlib import redirect_stdout, suppress

from roger_ops.main import PROGRAMS, dispatch
from roger_wilco.commands import terminal
from roger_wilco.commands.arguments import Parser
from roger_wilco.commands.table import COMMANDS

Words = dict[tuple[str, ...], list[str]]

_BASH = """\
_roger() {{
    local words
    case "${{COMP_WORDS[*]:1:$((COMP_CWORD - 1))}} " in
{cases}
    esac
    COMPREPLY=($(compgen -W "$words" -- "${{COMP_WORDS[COMP_CWORD]}}"))
}}
complete -o default -F _roger roger"""


def main(argv: list[str]) -> int:
    examples = (
        "completion bash > ~/.local/share/bash-completion/completions/roger",
        "completion zsh > ~/.roger.zsh     # and source that from ~/.zshrc",
        "completion fish > ~/.config/fish/completions/roger.fish",
    )
    parser = Parser("completion", "Print the script that completes commands, actions and options.", examples)
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))
    shell, words = parser.parse_args(argv).shell, _words()
    if shell == "zsh":
        terminal.say("autoload -Uz compinit bashcompinit", "(( $+functions[compdef] )) || compinit", "bashcompinit")
    terminal.say(*(_fish(words) if shell == "fish" else [_bash(words)]))
    return 0


def _words() -> Words:
    """What may follow each command, the longest commands first."""
    names = [name for name in (*PROGRAMS, *COMMANDS) if name != "hook"]
    words: Words = {}
    for name in names:
        text = _help(name)
        has_actions = "options:" not in text
        actions = re.findall(r"^  ([a-z]+)  ", text, re.MULTILINE) if has_actions else []
        words |= {(name, action): _options(_help(name, action)) for action in actions}
        words[name,] = actions or _options(text)
    return words | {(): names}


def _help(*command: str) -> str:
    with redirect_stdout(io.TextIOWrapper(raw := io.BytesIO(), "utf-8", write_through=True)), suppress(SystemExit):
        try:
            dispatch([*command, "--help"])
        finally:
            text = raw.getvalue().decode()
    return text


def _options(text: str) -> list[str]:
    choices = [word for found in re.findall(r"^  \{([\w,]+)\}", text, re.MULTILINE) for word in found.split(",")]
    return sorted({*re.findall(r"(?:^  |, )(--[a-z-]+)", text, re.MULTILINE), *choices})


def _bash(words: Words) -> str:
    patterns = {path: f'"{" ".join(path)} "' + "*" * bool(path) for path in words}
    return _BASH.format(cases="\n".join(f'        {patterns[p]}) words="{" ".join(w)}" ;;' for p, w in words.items()))


def _fish(words: Words) -> list[str]:
    lines = []
    for path, following in words.items():
        pattern = " ".join((r"^\S+", *path)) + (r"( |\$)" if path and following[0].startswith("-") else r"\$")
        condition = f"string match -qr -- '{pattern}' (commandline -opc | string join ' ')"
        options = [f"-l {word[2:]}" for word in following if word.startswith("--")]
        if plain := [word for word in following if not word.startswith("--")]:
            options.append(f"-f -a '{' '.join(plain)}'")
        lines.append(f'complete -c roger -n "{condition}" {" ".join(options)}')
    return lines
