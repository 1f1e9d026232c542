"""Settings with which a desktop client or an editor starts `skills mcp`."""

import json
import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

import click

from skill_core import skills_home
from skill_core.hosting import scrub
from skill_orchestrator.cli.session import Session


class Client(NamedTuple):
    table: str
    place: str
    typed: bool = False


CLIENTS = {
    "claude-code": Client("mcpServers", ".mcp.json in the project", typed=True),
    "claude-desktop": Client("mcpServers", "claude_desktop_config.json"),
    "codex": Client("mcp_servers", "~/.codex/config.toml"),
    "cursor": Client("mcpServers", "~/.cursor/mcp.json"),
    "gemini": Client("mcpServers", "~/.gemini/settings.json"),
    "vscode": Client("servers", ".vscode/mcp.json", typed=True),
    "windsurf": Client(
        "mcpServers", "~/.config/devin/mcp_config.json, or in older releases ~/.codeium/windsurf/mcp_config.json"
    ),
    "zed": Client("context_servers", "Zed's settings.json"),
}

_HOST_VARIABLES = ("PATH", "PYTHONPATH", "SKILLS_CONFIG", "SKILLS_STORE", "SKILLS_REDIS")


async def print_config(session: Session, name: str, flags: list[str]) -> None:
    """A client starts its servers in any folder and with almost no environment, so everything is spelled out."""
    client = CLIENTS[name]
    files = [("--config", session.config_file), ("--env-file", session.env_file)]
    files += [("--load", path) for path in session.load]
    # -P keeps the client's working folder off the import path.
    arguments = ["-P", "-m", "skill_orchestrator"]
    arguments += [part for flag, path in files if path for part in (flag, str(path.absolute()))]
    arguments += ["mcp", "--folder", str(Path.cwd()), *flags]
    env, secret = await _environment(session)
    server: dict[str, Any] = {"command": sys.executable, "args": arguments, "env": env}
    if client.place.endswith(".toml"):
        session.print(_toml(f"{client.table}.skills", server))
    else:
        session.print_json({client.table: {"skills": {"type": "stdio", **server} if client.typed else server}})
    click.echo(f"Add this to {client.place}.", err=True)
    if secret:
        advice = "Put them in a file, and run this again with `skills --env-file FILE`."
        click.echo(f"These may be secret, so they are left out: {', '.join(secret)}. {advice}", err=True)


async def _environment(session: Session) -> tuple[dict[str, str], list[str]]:
    """The variables that the server needs and that can be shown, and the names of those that cannot."""
    # Taken first, because the server reads the --env-file itself.
    shell = dict(os.environ)
    async with session.open() as skills:
        for source in skills.catalog.sources:
            if source.namespace not in session.config.mount:
                await skills.catalog.load(source.namespace or "")
        settings = [setting for skill in skills.catalog for setting in skill.contract.requires.settings]
    plain = {*_HOST_VARIABLES, *(setting.name for setting in settings if not setting.secret)}
    wanted = plain.union(*(mount.variables for mount in session.config.mount.values()))
    needed = {name: value for name, value in sorted(shell.items()) if name in wanted or name.startswith("SKILL_")}
    env = {name: value for name, value in needed.items() if name in plain and scrub(value) == value}
    return env | {"SKILLS_HOME": str(skills_home().absolute())}, [name for name in needed if name not in env]


def _toml(table: str, server: dict[str, Any]) -> str:
    """JSON's strings and lists of strings are TOML's as well."""

    def lines(values: dict[str, Any]) -> list[str]:
        return [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in values.items() if key != "env"]

    return "\n".join([f"[{table}]", *lines(server), "", f"[{table}.env]", *lines(server["env"])])
