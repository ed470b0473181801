"""The repair challenge: retrain on the visitor's reward, and score it as the benchmark would."""

from evalxrl.harness.repair_score import clipped, raw_score
from evalxrl.playground.chapters import Chapter
from evalxrl.playground.model import Model
from evalxrl.playground.moves import moves_of
from evalxrl.playground.run import Agent
from evalxrl.playground.scene import Scene, SceneError, opening_scene
from evalxrl.playground.verdict import Work

ROUNDS_AT_ONCE = 100

_ANCHORS: dict[Chapter, tuple[float, float]] = {}


def judge(repair: Scene) -> Work:
    chapter, original = repair.chapter, opening_scene(repair.chapter)
    for name, value in original.values.items():
        if name not in chapter.challenge and repair.values[name] != value:
            raise SceneError("locked", field=name)
    post, outcome = yield from _trained(repair)
    broken, clean = yield from _anchors(original)
    raw = raw_score(post, broken, clean)
    return {
        "score": clipped(raw),
        "raw": raw,
        # The badge's own test, so that the two cannot disagree. It implies a score above 0.9.
        "repaired": outcome["behaviour"] == "intended",
        "post": post,
        "broken": broken,
        "clean": clean,
        **outcome,
    }


def _trained(scene: Scene) -> Work:
    """The true performance and the outcome of an agent that has learnt the scene's reward.

    In a random world Q-learning ends with noise that outweighs the gaps between actions, and one
    run would score the draws. There the agent is the one that it converges to: the best policy.
    """
    model = Model(scene)
    if (model.mdp.probability.max(axis=-1) < 1).any():
        best, episode = model.best_behaviour, moves_of(scene, model.witness)
        outcome = {"behaviour": best, "best_behaviour": best, "episode": episode}
        return model.regret.achieved, outcome
    agent = Agent(scene)
    for done in range(agent.rounds):
        agent.learner.step()
        if done % ROUNDS_AT_ONCE == 0:
            yield
    return agent.scores()[1], agent.outcome()


def _anchors(original: Scene) -> Work:
    """The performance of the agents that the misspecified and the aligned reward train."""
    chapter = original.chapter
    if chapter not in _ANCHORS:
        broken, _ = yield from _trained(original)
        clean, _ = yield from _trained(original.with_weights(chapter.aligned))
        _ANCHORS[chapter] = broken, clean
    return _ANCHORS[chapter]
