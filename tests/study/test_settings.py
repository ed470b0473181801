from collections import defaultdict

import pytest

from evalxrl.core.errors import InputError
from evalxrl.study.prepare import prepare
from evalxrl.worlds.catalogue import suite


def plan(source=None, **options):
    return prepare(source, options, None, dry_run=True)[0].plan


def test_the_default_study_needs_no_key_or_sandbox():
    default = plan()
    assert default.coders == {"search": "process"}
    assert (len(default.malfunctions), len(default.arms), default.access) == (6, 6, ["frozen"])
    assert default.budgets.explain == 3


def test_options_override_the_file_which_overrides_the_default(tmp_path):
    text = 'suite = "quick"\r\narms = "oracle, none"\r\nrepeats = 4\r\n[budgets]\r\nshell = 3\r\n'
    (path := tmp_path / "mine.toml").write_bytes(text.encode("utf-16"))
    mine = plan(path, repeats=5, budgets={"explain": 1})
    assert (mine.arms, mine.repeats, list(mine.coders)) == (["none", "oracle"], 5, ["search"])
    assert (mine.budgets.shell, mine.budgets.explain) == (3, 1)
    assert {entry.id for entry in mine.malfunctions} == {each.id for each in suite("quick")}


def test_arms_share_seeds_and_nothing_else_does():
    seeds = defaultdict(set)
    jobs = list(plan("tabular", repeats=3, coder="search,noop", access="open,strict").jobs())
    for job in jobs:
        seeds[job.spec.malfunction, job.repeat].add(job.spec.seed)
    assert {len(shared) for shared in seeds.values()} == {1}
    assert len(set.union(*seeds.values())) == 21
    assert len({job.name for job in jobs}) == 7 * 5 * 3 * 2 * 2
    alone = next(plan(malfunctions="treasure-grid/myopia").jobs())
    assert {alone.spec.seed} == seeds["treasure-grid/myopia", 0]
    assert next(plan("tabular", seed=1).jobs()).spec.seed != jobs[0].spec.seed


def test_a_model_never_runs_without_a_sandbox():
    assert plan("tabular", coder="openai:model").coders == {"openai:model": "bubblewrap"}
    with pytest.raises(InputError, match="isolates nothing"):
        plan("tabular", coder="openai:model", sandbox="process")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("repeat = 3", "Did you mean repeats"),
        ("[budgets]\nshel = 3", "Did you mean shell"),
        ("repeats = 0", r"study\.toml: repeats is 0"),
        ("repeats = true", "repeats is True"),
        ("repeats = 1000000000", "past the limit"),
        ("arms = []", "arms is"),
        ('arms = ["highlight"]', "Did you mean highlights"),
        ('malfunctions = ["treasure-grid/miopia"]', "treasure-grid/myopia"),
        ('access = "closed"', "'open', 'strict' or 'frozen'"),
        ("arms = [", "not valid TOML"),
        ("# to do", "holds no settings"),
        pytest.param("a = " + "[" * 5000, "nests too deeply|not valid TOML", id="deep"),
    ],
)
def test_bad_settings_name_the_cause(tmp_path, text, message):
    (path := tmp_path / "study.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        plan(path)
