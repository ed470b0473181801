import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from evalxrl.adapters.subjects import load_subject
from evalxrl.core.errors import InputError

TABLE = np.random.default_rng(0).normal(size=(16, 4))


@pytest.mark.parametrize("batch", [1, "n"])
def test_onnx_with_a_fixed_or_a_free_batch(tmp_path, batch):
    weights = np.float32(TABLE[:4, :2])
    ends = [
        helper.make_tensor_value_info(n, TensorProto.FLOAT, [batch, k])
        for n, k in (("x", 4), ("q", 2))
    ]
    node = helper.make_node("MatMul", ["x", "w"], ["q"])
    graph = helper.make_graph(
        [node], "g", ends[:1], ends[1:], [numpy_helper.from_array(weights, "w")]
    )
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]),
        tmp_path / "p.onnx",
    )
    chosen = load_subject("CartPole-v1", tmp_path / "p.onnx").policy.act(TABLE)
    assert np.array_equal(chosen[:, 0], (TABLE @ weights).argmax(1))
    with pytest.raises(InputError, match="shape"):
        load_subject("MountainCar-v0", tmp_path / "p.onnx")


@pytest.mark.parametrize(
    ("last", "finish"), [("Tanh", lambda x: 2 * np.tanh(x)), ("Identity", lambda x: x.clip(-2, 2))]
)
def test_continuous_actions_are_scaled_or_clipped_to_the_bounds(tmp_path, last, finish):
    weights = np.float32([[3], [-2], [1]])
    seen, taken = (
        helper.make_tensor_value_info(n, TensorProto.FLOAT, ["n", k])
        for n, k in (("x", 3), ("a", 1))
    )
    nodes = [helper.make_node("MatMul", ["x", "w"], ["y"]), helper.make_node(last, ["y"], ["a"])]
    graph = helper.make_graph(nodes, "g", [seen], [taken], [numpy_helper.from_array(weights, "w")])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    onnx.save(model, tmp_path / "p.onnx")
    chosen = load_subject("Pendulum-v1", tmp_path / "p.onnx").policy.act(TABLE[:, :3])
    assert chosen == pytest.approx(finish(TABLE[:, :3] @ weights), abs=1e-5)
    unclipped = load_subject("Pendulum-v1", tmp_path / "p.onnx").policy.unclipped
    if last == "Identity":  # The check for a lost tanh needs what the clipping hides.
        assert unclipped(TABLE[:, :3]) == pytest.approx(TABLE[:, :3] @ weights, abs=1e-5)
