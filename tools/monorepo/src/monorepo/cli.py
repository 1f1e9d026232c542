"""The `monorepo` command. Each subcommand imports what it needs, so that `affected` starts fast."""

import atexit
import gc
import json
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from io import TextIOWrapper
from pathlib import Path

from monorepo.affected import Affected, find_affected
from monorepo.errors import Stop
from monorepo.graph import Graph
from monorepo.workspace import Workspace


def affected(workspace: Workspace, options: Namespace) -> None:
    """List the packages that the changes since the base can reach, and why."""
    reasons = _affected(workspace, options).reasons
    if options.json:
        print(json.dumps(reasons, indent=2))
    else:
        _show(reasons)


def check(workspace: Workspace, options: Namespace) -> None:
    """Check the affected packages' imports and next versions, then lint, test and build them."""
    from monorepo.tasks import read_tasks, run_tasks

    tasks = read_tasks(workspace, options.task)
    reasons, fork, graph = _affected(workspace, options)
    _show(reasons)
    if not reasons:
        return
    from monorepo.release.config import read_config
    from monorepo.release.plan import preview

    plan = preview(workspace, read_config(workspace.root), fork)
    print("\nNext versions:", *(f"  {plan.describe(name)}" for name in reasons), "", sep="\n", flush=True)
    if problems := [problem for name in reasons for problem in [*graph.undeclared(name), *plan.problems[name]]]:
        raise Stop("\n".join(problems))
    if failed := run_tasks(workspace, [*reasons], tasks, jobs=options.jobs, use_cache=not options.no_cache):
        raise Stop(f"Failed: {', '.join(failed)}")


def graph(workspace: Workspace, options: Namespace) -> None:
    """Draw the packages and their dependencies as Mermaid."""
    print(Graph(workspace).mermaid(workspace.tagged(options.tag)))


def release(workspace: Workspace, options: Namespace) -> None:
    """Version, build and test each package that is due, then commit and tag. Nothing is pushed."""
    from monorepo.release.commit import commit_release, require_clean
    from monorepo.release.config import read_config
    from monorepo.release.plan import plan_release
    from monorepo.release.publish import find_index, publish_tags

    config = read_config(workspace.root)
    index = find_index(config, options.publish_url, options.check_url) if options.publish else None
    if not options.dry_run:
        require_clean(workspace)
    plan = plan_release(workspace, config, dry_run=options.dry_run)
    lines = [plan.describe(name) for name in plan.releases] or ["Nothing to release."]
    print(*lines, sep="\n", file=sys.stderr if options.json else sys.stdout, flush=True)
    undeclared = map(Graph(workspace).undeclared, plan.releases)
    if problems := [problem for found in [*plan.problems.values(), *undeclared] for problem in found]:
        raise Stop("\n".join(problems))
    if plan.releases and not options.dry_run:
        commit_release(workspace, config, plan)
    if index and not options.dry_run:
        publish_tags(workspace, config, index, [])
    if options.json:
        print(json.dumps({name: str(due.version) for name, due in plan.releases.items()}, indent=2))


def publish(workspace: Workspace, options: Namespace) -> None:
    """Build packages from their tags, and upload what the index lacks."""
    from monorepo.release.config import read_config
    from monorepo.release.publish import find_index, publish_tags

    config = read_config(workspace.root)
    publish_tags(workspace, config, find_index(config, options.publish_url, options.check_url), options.tags)


def _affected(workspace: Workspace, options: Namespace) -> Affected:
    wanted = workspace.tagged(options.tag)
    found = find_affected(workspace, options.base)
    return found._replace(reasons={name: why for name, why in found.reasons.items() if name in wanted})


def _show(reasons: dict[str, list[str]]) -> None:
    print("\n".join("\n  ".join([name, *why]) for name, why in reasons.items()) or "No package is affected.")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError("give a whole number, 1 or more")
    return int(text)


def _parser() -> ArgumentParser:
    parser = ArgumentParser("monorepo", description="Find the affected packages of a uv workspace, and release each.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    commands: dict[Callable[[Workspace, Namespace], None], ArgumentParser] = {}
    for command in (affected, check, graph, release, publish):
        commands[command] = subparsers.add_parser(command.__name__, help=command.__doc__, description=command.__doc__)
        commands[command].set_defaults(command=command)

    for command in (affected, check):
        commands[command].add_argument("--base", metavar="REF", help="what to compare with (the default branch)")
    for command in (affected, check, graph):
        commands[command].add_argument("--tag", action="append", default=[], help="only packages with this tag")
    for command in (affected, release):
        commands[command].add_argument("--json", action="store_true", help="print JSON")
    for command in (release, publish):
        commands[command].add_argument("--publish-url", metavar="URL", help="where the index takes uploads")
        commands[command].add_argument("--check-url", metavar="URL", help="the index's list of packages (its /simple/)")
    commands[check].add_argument("--task", action="append", default=[], help="only this task")
    commands[check].add_argument("--jobs", type=_count, metavar="N", help="tasks at once (one a core)")
    commands[check].add_argument("--no-cache", action="store_true", help="also run tasks that passed before")
    commands[release].add_argument("--dry-run", action="store_true", help="show the next versions; change nothing")
    commands[release].add_argument("--publish", action="store_true", help="also upload the release to the index")
    commands[publish].add_argument("tags", nargs="*", metavar="TAG", help="what to publish (the latest release)")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    # Collecting among freshly imported modules, and again at exit, is a quarter of a small release plan's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A file's name need not be valid text.
    try:
        options.command(Workspace(Path.cwd()), options)
    except Stop as stop:
        print(stop, file=sys.stderr)
        return stop.exit_code
    except KeyboardInterrupt:
        return 130
    return 0
