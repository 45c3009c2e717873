"""The real programs that tests drive, installed into `.tools/` on first use.

`python -m tests.rig.programs NAME...` installs each and prints its path.
"""

import asyncio
import fcntl
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

TOOLS = (Path(__file__).resolve().parents[2] / ".tools").resolve()  # checkouts may share one, through a link
# Runs a command in a new network namespace. Anybody but root needs a user namespace for that.
UNSHARE = ["unshare", "--net", *(["--map-current-user", "--keep-caps"] if os.getuid() else [])]


@dataclass(frozen=True)
class Program:
    folder: str  # Names the pin, so that a new pin is a new install.
    executable: str  # A glob, since native builds sit in a package that is named after the platform.
    conda: str | None = None
    npm: str | None = None
    pypi: str | None = None
    is_offline: bool = False  # It tries the network by itself, so it runs where only loopback can be reached.


def _conda(package, executable, version="*"):
    return Program(f"{package}-{version}".rstrip("-.*"), f"bin/{executable}", conda=f"{package} {version}")


def _npm(package, version, executable, *, is_offline=False):
    folder = f"{package.rpartition('/')[2]}-{version}"
    return Program(folder, f"node_modules/{executable}", npm=f"{package}@{version}", is_offline=is_offline)


PROGRAMS = {
    "node": _conda("nodejs", "node", "24.*"),
    "tmux": _conda("tmux", "tmux"),
    "fish": _conda("fish", "fish"),
    "zsh": _conda("zsh", "zsh"),
    "curl": _conda("curl", "curl"),
    "lsof": _conda("lsof", "lsof"),
    "sqlite": _conda("sqlite", "sqlite3"),
    "git": _conda("git", "git"),
    "redis": _conda("redis-server", "redis-server", "8.8.0.*"),
    "hcom": Program("hcom-0.7.31", "bin/hcom", pypi="hcom==0.7.31"),
    "cargo": _conda("rust", "cargo", "1.96.*"),
    "pi": _npm("@earendil-works/pi-coding-agent", "1.10.0", ".bin/pi"),
    # The first release in which an extension can add to the conversation at a tool boundary.
    "pi-oldest": _npm("@earendil-works/pi-coding-agent", "0.87.0", ".bin/pi"),
    # Without its install script, the package's own `claude` is a stub.
    "claude": _npm("@anthropic-ai/claude-code", "2.1.358", "@anthropic-ai/claude-code-*/claude"),
    # Its transcript holds what hooks add in another form.
    "claude-older": _npm("@anthropic-ai/claude-code", "2.1.240", "@anthropic-ai/claude-code-*/claude"),
    # It brings its own Claude Code. All else that it needs, we need too.
    "claude-agent-sdk": Program(
        "claude-agent-sdk-0.2.205", "claude_agent_sdk/__init__.py", pypi="claude-agent-sdk==0.2.205 sniffio==1.3.1"
    ),
    "codex": _npm("@openai/codex", "0.177.3", ".bin/codex"),
    # The first releases with all that the adapters use.
    "claude-oldest": _npm("@anthropic-ai/claude-code", "2.1.214", "@anthropic-ai/claude-code-*/claude"),
    "codex-oldest": _npm("@openai/codex", "0.150.0", ".bin/codex"),
    "qwen": _npm("@qwen-code/qwen-code", "0.24.4", ".bin/qwen", is_offline=True),
    "copilot": _npm("@github/copilot", "1.0.102", "@github/copilot-*/copilot", is_offline=True),
    "gemini": _npm("@google/gemini-cli", "0.72.0", ".bin/gemini", is_offline=True),
    "opencode": _npm("opencode-ai", "1.19.5", "opencode-*[46]/bin/opencode", is_offline=True),
    # OpenCode downloads this into its config folder before it loads any plugin. It has the types, too.
    "opencode-plugin": Program(
        "opencode-plugin-1.18.33", "node_modules/@opencode-ai/plugin/package.json", npm="@opencode-ai/plugin@1.18.33"
    ),
    # Two Nostr clients, which play a person. The second is the network layer of the group app Flotilla.
    "nostr-tools": Program("nostr-tools-2.26.1", "node_modules/nostr-tools/package.json", npm="nostr-tools@2.26.1"),
    "welshman": Program("welshman-net-0.8.15", "node_modules/@welshman/net/package.json", npm="@welshman/net@0.8.15"),
    "tsc": _npm("typescript", "7.1.2", ".bin/tsc"),
    "biome": _npm("@biomejs/biome", "2.6.11", ".bin/biome"),
}


@cache
def path(name):
    """The program's executable. Those from npm need `node` on the PATH: see `search_path`."""
    program = PROGRAMS[name]
    folder = TOOLS / program.folder
    # Conda writes the prefix into what it installs, so a folder cannot be built aside and renamed.
    # The marker comes last instead, and names the folder so that a moved checkout installs afresh.
    marker = folder / ".installed"
    if not _says(marker, str(folder)):
        if program.npm:
            path("node")  # Before the lock, which is one for all installs because they share caches.
        TOOLS.mkdir(exist_ok=True)
        with open(TOOLS / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not _says(marker, str(folder)):
                _install(program, folder)
                marker.write_text(str(folder))
    return _executable(program, folder)


def search_path(*names):
    """A PATH on which these programs come first, then this Python's, then the system's."""
    executables = [*map(path, names), Path(sys.executable)]
    return os.pathsep.join([*(str(executable.parent) for executable in executables), os.defpath])


def _says(marker, text):
    return marker.exists() and marker.read_text() == text


def _executable(program, folder):
    found = sorted(folder.glob(program.executable))
    if not found:
        raise RuntimeError(f"{folder} has no {program.executable}. Delete the folder to install it again.")
    return found[0]


def _install(program, folder):
    print(f"Installing {program.conda or program.npm or program.pypi} into {folder}", file=sys.stderr)
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir()
    # Each runs in a child: the caller may be inside an event loop, and rattler's threads outlive a call.
    if program.conda:
        _run([sys.executable, __file__, "--conda", program.conda, folder])
    elif program.pypi:
        _run([sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder, *program.pypi.split()])
    else:
        flags = ["--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund", "--no-update-notifier"]
        _run([path("node").with_name("npm"), "install", "--prefix", folder, *flags, program.npm], "node")
    # npm succeeds even when the platform's optional package failed to download, so try the program.
    executable = _executable(program, folder)
    if program.npm and executable.suffix != ".json":
        _run(
            [*(UNSHARE if program.is_offline else ()), executable, "--version"],
            "node",
            HOME=str(folder),
            PI_OFFLINE="1",
        )


def _run(command, *needs, **variables):
    # The user's environment is kept: it says how this machine reaches its registries.
    folders = [*(str(path(name).parent) for name in needs), os.environ.get("PATH", os.defpath)]
    env = {**os.environ, "PATH": os.pathsep.join(folders), "npm_config_cache": str(TOOLS / "cache/npm")}
    done = subprocess.run(command, env=env | variables, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")


async def _install_conda(spec, folder):
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=TOOLS / "cache/repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records, folder, cache_dir=TOOLS / "cache/conda", execute_link_scripts=False, show_progress=False
    )


def main(arguments):
    if arguments[:1] == ["--conda"]:
        asyncio.run(_install_conda(*arguments[1:]))
        os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
    elif not arguments or set(arguments) - set(PROGRAMS):
        sys.exit(f"Name one or more of: {', '.join(PROGRAMS)}")
    else:
        for name in arguments:
            print(path(name))


if __name__ == "__main__":
    main(sys.argv[1:])
