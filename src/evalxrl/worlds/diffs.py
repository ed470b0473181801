"""Unified diffs over trees.

A hunk applies where its old lines stand exactly once, whatever its line numbers say. That keeps it
exact, and lets variants and decoys move the code around it.
"""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass

from evalxrl.core.errors import InputError
from evalxrl.core.world import Tree

SIDES = ("project", "deployment")


class DiffError(InputError):
    """A diff is malformed, or does not fit the tree."""


@dataclass(frozen=True)
class Hunk:
    side: str
    path: str
    old: str
    new: str


def apply_diff(tree: Tree, diff: str, side: str = "project", reverse: bool = False) -> Tree:
    """Apply the hunks whose paths begin with `side`."""
    patched = dict(tree)
    for hunk in hunks(diff):
        if hunk.side != side:
            continue
        old, new = (hunk.new, hunk.old) if reverse else (hunk.old, hunk.new)
        # With a newline in front, a match can only begin at the start of a line.
        text = "\n" + patched.get(hunk.path, "")
        if (count := len(re.findall(f"\n(?={re.escape(old)})", text))) != 1:
            raise DiffError(
                f"A hunk fits {side}/{hunk.path} in {count} places, not in one. It expects:\n{old}"
            )
        patched[hunk.path] = text.replace("\n" + old, "\n" + new)[1:]
        if not patched[hunk.path]:
            del patched[hunk.path]
    return patched


def hunks(diff: str) -> Iterator[Hunk]:
    """Text before the first file header is a comment."""
    lines = diff.splitlines()
    headers = [
        i for i in range(len(lines) - 1) if (lines[i][:4], lines[i + 1][:4]) == ("--- ", "+++ ")
    ]
    if not headers:
        raise DiffError("A diff needs a file header, such as '--- a/project/reward.py'.")
    for start, end in zip(headers, [*headers[1:], len(lines)], strict=True):
        side, path = _target(lines[start : start + 2])
        body = lines[start + 2 : end]
        marks = [i for i, line in enumerate(body) if line.startswith("@@")]
        if not marks:
            raise DiffError(f"The diff of {side}/{path} has no hunk. Begin each with a line '@@'.")
        for first, last in zip(marks, [*marks[1:], len(body)], strict=True):
            # Editors strip the lone space from a blank line of context.
            rows = [line or " " for line in body[first + 1 : last]]
            old = "".join(row[1:] + "\n" for row in rows if row[0] in " -")
            new = "".join(row[1:] + "\n" for row in rows if row[0] in " +")
            yield Hunk(side, path, old, new)


def _target(header: list[str]) -> tuple[str, str]:
    names = [line[4:].split("\t")[0].strip() for line in header]
    name = names[0] if names[1] == "/dev/null" else names[1]
    side, _, path = name.removeprefix("a/").removeprefix("b/").partition("/")
    if side not in SIDES or not path or {"", ".."} & set(path.split("/")):
        raise DiffError(f"A diff's paths lie inside project/ or deployment/, unlike {name!r}.")
    return side, path


def make_diff(old: Tree, new: Tree, side: str = "project", context: int = 3) -> str:
    lines: list[str] = []
    for path in sorted({*old, *new}):
        before, after = (tree.get(path, "").splitlines() for tree in (old, new))
        names = (f"a/{side}/{path}", f"b/{side}/{path}")
        lines += difflib.unified_diff(before, after, *names, n=context, lineterm="")
    return "".join(line + "\n" for line in lines)
