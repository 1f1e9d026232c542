"""Build packages from their tags and upload them. A file that the index already has is passed over."""

import os
import sys
from typing import NamedTuple

from monorepo.errors import BadInput, Stop
from monorepo.graph import Graph
from monorepo.process import run
from monorepo.release.commit import checked_out
from monorepo.release.config import FILE, Config
from monorepo.release.lowest import build
from monorepo.release.tags import Tag, read_tags, to_python
from monorepo.workspace import Workspace

# A ref below this stands for a tag whose upload began and has not ended.
UNFINISHED = "refs/monorepo/v1/publishing"


class Index(NamedTuple):
    url: str
    check_url: str


def find_index(config: Config, url: str | None, check_url: str | None) -> Index:
    """Both addresses come from one place, so that an upload is never checked against another index."""
    places = [
        (url, check_url),
        (os.environ.get("UV_PUBLISH_URL"), os.environ.get("UV_PUBLISH_CHECK_URL")),
        (config.publish.url, config.publish.check_url),
    ]
    url, check_url = next(filter(any, places), (None, None))
    if not (url and check_url):
        raise BadInput(
            "Name the index to publish to: --publish-url and --check-url, or UV_PUBLISH_URL and "
            f"UV_PUBLISH_CHECK_URL, or url and check_url under [publish] in {FILE}."
        )
    return Index(url, check_url)


def publish_tags(workspace: Workspace, config: Config, index: Index, names: list[str]) -> None:
    """Publish these tags. With none: those of the latest release, and any left unfinished."""
    git = workspace.git
    tags = {tag.name: tag for found in read_tags(git, config.semantic_release.tag_format).values() for tag in found}
    if unknown := set(names) - tags.keys():
        raise BadInput(f"{min(unknown)!r} is not the tag of a release. See `git tag`.")
    if not names:
        unfinished = git("for-each-ref", "--format=%(refname:strip=4)", UNFINISHED).splitlines()
        released = {tag.commit for tag in tags.values()}
        latest = next(
            (commit for commit in git("rev-list", "--topo-order", "HEAD").split() if commit in released), None
        )
        names = [name for name, tag in tags.items() if name in unfinished or tag.commit == latest]
    if not names:
        raise Stop("There is no release to publish. Run `monorepo release` first.")

    git("update-ref", "--stdin", feed="".join(f"update {UNFINISHED}/{name} {tags[name].commit}\n" for name in {*names}))
    for commit in dict.fromkeys(tags[name].commit for name in names):
        with checked_out(git, commit) as (root, temp):
            then = Workspace(root)
            graph = Graph(then)
            due = [tags[name] for name in dict.fromkeys(names) if tags[name].commit == commit]
            if faults := [(tag, fault) for tag in due if (fault := _fault(then, tag))]:
                git("update-ref", "--stdin", feed="".join(f"delete {UNFINISHED}/{tag.name}\n" for tag, _ in faults))
                raise Stop("\n".join(fault for _, fault in faults))
            # A package reaches more siblings than any that it needs, so it goes up after them.
            for tag in sorted(due, key=lambda tag: len(graph.closure(tag.package, tests=False))):
                out = build(root / then.packages[tag.package].path, temp / tag.package, root).parent
                # The addresses may hold a password, and a command line is public.
                env = {"UV_PUBLISH_URL": index.url, "UV_PUBLISH_CHECK_URL": index.check_url}
                try:
                    run(["uv", "publish", *sorted(out.glob("[!.]*"))], root, env=env)
                except Stop as failure:
                    raise Stop(f"{failure}\n{tag.name} is not published. Run `monorepo publish` to go on.") from failure
                git("update-ref", "-d", f"{UNFINISHED}/{tag.name}")
                print(f"{tag.name} is published", file=sys.stderr, flush=True)


def _fault(workspace: Workspace, tag: Tag) -> str | None:
    package = workspace.packages.get(tag.package)
    if package is None or package.private:
        return f"{tag.name} names no package that can be published."
    if package.version not in (str(tag.version), str(to_python(tag.version))):
        return f"{tag.name} is on a commit where {package.source} has version {package.version}."
    return None
