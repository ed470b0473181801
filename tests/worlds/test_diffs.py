import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalxrl.worlds.catalogue import malfunctions
from evalxrl.worlds.diffs import DiffError, apply_diff, make_diff
from evalxrl.worlds.tree import read_tree, write_tree

files = st.lists(st.integers(0, 30), unique=True, min_size=1).map(
    lambda numbers: {"a.py": "".join(f"x = {number}\n" for number in numbers)}
)


@given(files, files)
def test_a_diff_turns_one_tree_into_the_other(old, new):
    if old != new:
        assert apply_diff(old, make_diff(old, new, context=30)) == new


def test_git_reads_our_diffs_as_we_do(tmp_path):
    malfunction = malfunctions()["checkpoints/repeat-credit"]
    write_tree(malfunction.world.healthy.broken, tmp_path / "project")
    subprocess.run(["git", "apply", malfunction.folder / "fault.diff"], cwd=tmp_path, check=True)
    assert read_tree(tmp_path / "project") == malfunction.variant().broken


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        ("project/a.py", "x = 1\nx = 1\n", "in 2 places"),
        ("project/a.py", "max = 1\n", "in 0 places"),
        ("project/../a.py", "x = 1\n", "inside project/"),
    ],
)
def test_a_diff_that_does_not_fit_exactly_is_refused(path, text, message):
    with pytest.raises(DiffError, match=message):
        apply_diff({"a.py": text}, f"--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-x = 1\n+x = 2\n")


def test_a_diff_with_no_hunk_is_refused():
    with pytest.raises(DiffError, match="has no hunk"):
        apply_diff({"a.py": "x = 1\n"}, "--- a/project/a.py\n+++ b/project/a.py\n-x = 1\n+x = 2\n")
