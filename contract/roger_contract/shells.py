"""Tells a shell from an agent by its command line. A doorbell is never registered for one, nor rung into one."""

_SHELLS = {"sh", "ash", "bash", "csh", "dash", "elvish", "fish", "ksh", "mksh", "nu", "pwsh", "tcsh", "xonsh", "zsh"}
_TAKE_A_VALUE = {"-o", "+o", "-O", "+O", "--rcfile", "--init-file", "--init-command"}


def is_shell(argv: list[str]) -> bool:
    return bool(argv) and argv[0].rpartition("/")[2].lstrip("-") in _SHELLS


def is_bare(argv: list[str]) -> bool:
    """Whether it is a shell that runs whatever it reads, having been given no script and no command."""
    if not is_shell(argv):
        return False
    words = iter(argv[1:])
    for word in words:
        if word in _TAKE_A_VALUE:
            next(words, None)
        elif word == "-s":
            break
        elif word and not word.startswith(("-", "+")):
            return False
    return True
