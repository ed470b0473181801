"""Conditions such as `queue >= 3 and action == hold`, worked out on arrays without `eval`."""

import ast
import re
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from evalxrl.core.errors import ParameterError, unknown

MAX_LENGTH, MAX_DEPTH = 2000, 40
GRAMMAR = (
    "Compare names with numbers or action labels (== != < <= > >=), join with and, or, not, "
    "and use + - * / or abs(). Put an unusual name or label in `backticks`."
)
_COUNTED_LABEL = re.compile(r"(?<==) ?(\d+ (?!and\b|or\b)[^\W\d]+)\b(?!['\"])")
"""Such as `3 crates`, which methods print with no backticks."""
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Not: np.logical_not,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
Columns = Mapping[str, Any]
"""Arrays by name. A column of labels lists those that it may hold under `NAME.labels`."""


def choice_values(labels: Sequence[str]) -> list[int] | list[str]:
    """What a discrete action is in a condition: a number if its labels are counts, such as
    `3 crates`, and otherwise its label."""
    counts = [int(match[1]) for label in labels if (match := re.fullmatch(r"(-?\d+)( .+)?", label))]
    return counts if len(set(counts)) == len(labels) else list(labels)


class Condition:
    """`=` means `==` and a comma means `and`, so a state that a method printed can be pasted."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise ParameterError(f"A condition may have {MAX_LENGTH} characters, not {len(text)}.")
        self.text = text
        self._quoted: dict[str, str] = {}
        self.names: list[str] = []
        """The columns that the condition has read."""
        source = re.sub(r"`([^`]*)`", self._stand_in, " ".join(text.split()))
        source = _COUNTED_LABEL.sub(self._stand_in, source)
        try:
            self._tree = ast.parse(re.sub(r"(?<![<>=!])=(?!=)", "==", source), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):  # The last two: by nesting.
            raise self._unreadable() from None

    def holds(self, columns: Columns, shape: tuple[int, ...]) -> np.ndarray:
        """A column on its own counts as true where it is not zero."""
        try:
            with np.errstate(all="ignore"):
                return np.broadcast_to(np.not_equal(self._value(self._tree, columns, 0), 0), shape)
        except (TypeError, OverflowError):
            raise ParameterError(
                f"The condition {self.text!r} mixes labels and numbers, or a number is too large. "
                "Compare a discrete action with one of its labels, and all else with numbers."
            ) from None

    def _value(self, node: ast.expr, columns: Columns, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise ParameterError(f"A condition may nest {MAX_DEPTH} deep. Simplify {self.text!r}.")

        def of(child: ast.expr) -> Any:
            return self._value(child, columns, depth + 1)

        match node:
            case ast.Constant(value=int() | float() | str() as value):
                return value
            case ast.Name() | ast.Attribute(value=ast.Name()):
                return self._column(self._word(node), columns)
            case ast.Call(func=ast.Name(id="abs"), args=[argument], keywords=[]):
                return np.abs(of(argument))
            case ast.UnaryOp(op=op, operand=operand):
                return self._operator(op)(of(operand))
            case ast.BinOp(left=left, op=op, right=right):
                return self._operator(op)(of(left), of(right))
            case ast.BoolOp(op=op, values=parts):
                return reduce(self._operator(op), map(of, parts))
            case ast.Tuple(elts=[_, *_] as parts):
                return reduce(np.logical_and, map(of, parts))
            case ast.Compare(left=left, ops=ops, comparators=rest):
                sides = [of(side) for side in self._with_labels([left, *rest], ops, columns)]
                links = (self._operator(op)(*sides[i : i + 2]) for i, op in enumerate(ops))
                return reduce(np.logical_and, links)
        raise self._unreadable()

    def _word(self, node: ast.expr) -> Any:
        """A constant's value, or else the text as it was written, without its backticks."""
        if isinstance(node, ast.Constant):
            return node.value
        return ".".join(self._quoted.get(part, part) for part in ast.unparse(node).split("."))

    def _with_labels(
        self, sides: list[ast.expr], ops: list[ast.cmpop], columns: Columns
    ) -> list[ast.expr]:
        """Beside a discrete action, a bare word is a label, even if a column has the same name.
        A choice may also be given by its number, as in a repair."""
        name, *words = map(self._word, sides)
        labels = [str(label) for label in columns.get(f"{name}.labels", ())]
        if not labels:
            return sides
        values = dict(zip(labels, choice_values(labels), strict=True))
        pairs = zip(words, sides[1:], strict=True)
        if isinstance(values[labels[0]], int):
            return [sides[0], *(ast.Constant(values[w]) if w in values else s for w, s in pairs)]  # type: ignore[arg-type]
        if all(isinstance(op, ast.Eq | ast.NotEq) for op in ops):
            words = [dict(enumerate(labels)).get(word, word) for word in words]
        for word in words:
            if word not in labels and word not in columns:
                raise unknown("action", str(word), labels)
        pairs = zip(words, sides[1:], strict=True)
        return [sides[0], *(ast.Constant(word) if word in labels else side for word, side in pairs)]

    def _column(self, name: str, columns: Columns) -> Any:
        if name not in columns or name.endswith(".labels"):
            raise unknown("name", name, [known for known in columns if "." not in known][:200])
        if name not in self.names:
            self.names.append(name)
        return columns[name]

    def _operator(self, op: ast.AST) -> Callable[..., Any]:
        if type(op) not in _OPERATORS:
            raise self._unreadable()
        return _OPERATORS[type(op)]

    def _stand_in(self, quoted: re.Match[str]) -> str:
        name = f"_quoted_{len(self._quoted)}"
        self._quoted[name] = quoted[1]
        return name

    def _unreadable(self) -> ParameterError:
        return ParameterError(f"Cannot read the condition {self.text!r}. {GRAMMAR}")
