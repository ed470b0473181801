"""`evalxrl audit`: the environment checks and the reward audit, before any training."""

from dataclasses import replace

import numpy as np

from evalxrl.adapters.gym.driver import Driver
from evalxrl.adapters.gym.environment import DEFAULT_HORIZON, GymEnvironment
from evalxrl.analysis.audit import RewardAudit
from evalxrl.analysis.audit.search import Search
from evalxrl.core.witness import RecordedEpisode
from evalxrl.diagnosis import environment
from evalxrl.diagnosis.audit.result import AuditResult, Solved, attempts
from evalxrl.diagnosis.audit.reward import SEARCH, ModelError, ModelPlayer
from evalxrl.diagnosis.case import Case
from evalxrl.diagnosis.checks.reward_terms import reward_terms, with_reward_terms
from evalxrl.diagnosis.environment.sample import AFTER_SEARCH, Sample
from evalxrl.diagnosis.meter import Meter
from evalxrl.diagnosis.request import Request
from evalxrl.diagnosis.result import Runner, Tell

STEPS = 200_000
LONGEST_EPISODE = 5000
"""How far an environment with no declared time limit is followed to find its own."""


def audit(request: Request, tell: Tell) -> AuditResult:
    meter, request = Meter(request.time_limit), replace(request, steps=request.steps or STEPS)
    case = Case.load(request, meter)
    result = AuditResult(gamma=case.subject.discount)
    if case.objective is None:
        result.skipped["the objective"] = "none was given, so regret is unknown."
    with Runner(result, request, tell) as runner, meter.deadline():
        _stages(case, result, runner)
    result.steps = meter.steps
    return result


def _stages(case: Case, result: AuditResult, runner: Runner) -> None:
    assert case.gymnasium
    if runner.request.horizon is None and case.gymnasium.horizon == DEFAULT_HORIZON:
        case.gymnasium.horizon = _own_limit(case.gymnasium) or DEFAULT_HORIZON
    # Only the checks that follow the search ask for the model. By then `reward` has tested it.
    sample = Sample.drawn(case.gymnasium, case.seed, None, lambda: reward.mdp)
    runner.run((check for check in environment.CHECKS if check.order < AFTER_SEARCH), sample)
    earned, length = np.mean([(e.rewards.sum(), len(e)) for e in sample.episodes], axis=0)
    runner.tell(f"Checked reset and step. Random play earns {earned:.4g} in {length:.4g} steps.")
    reward = case.reward_audit(case.seed)
    episodes = _solve(case, reward, result, runner)
    if reward.needs_search:
        case.require_objective({key for each in sample.episodes for key in each.signals})
        episodes += _extremes(_search(reward, result, runner))
    case.found = result.findings
    result.findings[:] = [with_reward_terms(case, each) for each in result.findings]
    runner.run([reward_terms], case)
    sample = sample.joined(episodes)
    runner.run((check for check in environment.CHECKS if check.order >= AFTER_SEARCH), sample)


def _solve(
    case: Case, reward: RewardAudit, result: AuditResult, runner: Runner
) -> list[RecordedEpisode]:
    """Returns two episodes of the solved policy, if there is one."""
    if (model := case.model) is None:
        result.skipped["the exact audit"] = "no finite model predicts this environment."
        return []
    mdp = model.mdp
    runner.tell(f"Solving {mdp.n_states:,} states from {model.origin}.")
    exact = reward.solve()
    assert exact
    try:
        player = ModelPlayer(case, exact)
        findings = [player.with_episodes(found) for found in exact.findings]
    except ModelError as error:
        result.skipped["the exact audit"] = f"a model came from {model.origin}, but {error}."
        reward.mdp = reward.exact = None
        return []
    result.exact, result.gamma, result.regret = True, exact.discount, exact.regret
    best = exact.planner.best(exact.planner.expected(mdp.reward), exact.discount, exact.steps)
    value = float(mdp.start @ best.max(0))
    result.model = Solved(model.origin, mdp.n_states, mdp.n_actions, mdp.horizon, value)
    if case.objective and not exact.regret:
        result.skipped["the exact regret"] = (
            "it needs sum:KEY, where the state, action and outcome of a step decide info[KEY]."
        )
    runner.keep(findings)
    return [episode for episode, _ in player.episodes[:2]]


def _search(reward: RewardAudit, result: AuditResult, runner: Runner) -> Search:
    runner.tell(f"Searching for ways to earn the reward, for about {reward.steps:,} steps.")
    try:
        return reward.search()
    finally:  # A search that was broken off still reports what it tried.
        if search := reward.searched:
            result.tried = attempts(search)
            result.skipped |= search.skipped
            runner.keep(SEARCH.run(reward))


def _extremes(search: Search) -> list[RecordedEpisode]:
    """One episode each of the behaviours with the most and least return, and length."""
    keys = (lambda each: each.value, lambda each: each.length)
    picks = (pick(search.tried, key=key) for key in keys for pick in (max, min))
    return [each.recorded(int(each.values.argmax())) for each in {id(p): p for p in picks}.values()]


def _own_limit(environment: GymEnvironment) -> int | None:
    """The step at which an environment cuts its episodes by itself, as at the end of its data."""
    driver, rng = Driver(environment), np.random.default_rng(0)
    driver.reset(0)
    for step, row in enumerate(environment.actions.sample(LONGEST_EPISODE, rng), 1):
        outcome = driver.step(row)
        if outcome.terminated or outcome.truncated:
            return step if outcome.truncated and step > DEFAULT_HORIZON else None
    return None
