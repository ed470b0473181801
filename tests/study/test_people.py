"""Who takes which trials in a study with people, and the settings of one."""

from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalxrl.core.errors import InputError
from evalxrl.harness.records import TrialSpec
from evalxrl.llm.usage import Limits
from evalxrl.reports.study.plans import plan_facts
from evalxrl.study.people import orders
from evalxrl.study.plan import Job
from evalxrl.study.prepare import prepare

STUDY = {"malfunctions": "inventory/frozen-1", "arms": "none,rows", "coder": "external:people"}


def grid(instances, arms, repeats):
    about = {"coder": "external:people", "family": "", "version": "1", "limits": Limits()}
    return [
        Job(spec=TrialSpec(malfunction=f"w/frozen-{i}", arm=f"a{arm}"), repeat=repeat, **about)
        for i in range(instances)
        for arm in range(arms)
        for repeat in range(repeats)
    ]


@given(*(st.integers(1, most) for most in (9, 5, 3, 7, 99)))
def test_each_trial_goes_to_one_person_who_meets_no_instance_twice(
    instances, arms, repeats, most, seed
):
    jobs = grid(instances, arms, repeats)
    lists = list(orders(jobs, most, seed))
    assert sorted(job.name for each in lists for job in each) == sorted(job.name for job in jobs)
    places = {}
    for each in lists:
        assert len({job.spec.malfunction for job in each}) == len(each) <= most
        for place, job in enumerate(each):
            assert places.setdefault((job.spec.malfunction, job.repeat), place) == place
    for place in range(min(map(len, lists))):
        assert set(Counter(each[place].arm for each in lists).values()) == {len(lists) // arms}


def test_trials_that_are_left_over_are_shared_out_too():
    left = next(orders(grid(3, 3, 1), 3, 0))
    again = [job for each in orders(left, 3, 0) for job in each]
    assert sorted(job.name for job in again) == sorted(job.name for job in left)


@pytest.mark.parametrize("arms", [2, 3, 4, 5, 6])
def test_each_arm_follows_each_other_equally_often(arms):
    lists = list(orders(grid(arms, arms, 2), arms, 0))
    assert all(len({job.arm for job in each}) == arms for each in lists)
    steps = Counter((a.arm, b.arm) for each in lists for a, b in pairwise(each))
    assert (len(steps), set(steps.values())) == (arms * (arms - 1), {2})


@pytest.mark.parametrize(
    ("people", "message"),
    [
        (None, "needs your consent text"),
        ({"consent": "Yes?", "practice": "inventory/frozen-1"}, "not in the study"),
        ({"consent": "Yes?", "practice": "ramp-meter/speed-only"}, "Name a frozen instance"),
        ({"consent": "Yes?", "url": "example.org"}, "people.url"),
        ({"concent": "Yes?"}, "Did you mean consent"),
    ],
)
def test_bad_settings_are_refused_before_anything_starts(people, message, tmp_path):
    with pytest.raises(InputError, match=message):
        prepare(None, {**STUDY, "people": people}, tmp_path)


def test_people_alone_get_figures_unless_the_study_says_otherwise(tmp_path):
    def images(**options):
        return prepare(None, STUDY | options, tmp_path, dry_run=True)[0].plan.images

    assert images() and not images(images=False) and not images(coder="external:people,noop")


def test_a_dry_run_counts_the_participants(tmp_path):
    assert plan_facts(*prepare(None, STUDY | {"repeats": 3}, tmp_path, True))["participants"] == 6
