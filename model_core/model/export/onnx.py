"""A model as an ONNX graph of standard operators, in double precision."""

import json
from itertools import count
from typing import Any

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper, numpy_helper

from model_core.arrays import Floats
from model_core.errors import InputError
from model_core.model.export.plan import Plan
from model_core.spelling.words import listing
from model_core.terms.formula import Formula

_OPSETS = [helper.make_opsetid("", 20), helper.make_opsetid("ai.onnx.ml", 4)]
_OUTPUTS = ("prediction", "probabilities")
_OPERATORS = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "maximum": "Max",
    "minimum": "Min",
    "floor": "Floor",
    "isnan": "IsNaN",
    "equal": "Equal",
    "greater": "Greater",
    "less": "Less",
    "where": "Where",
}
_INPUTS = {
    "number": "A number. NaN is missing.",
    "boolean": "1 for true and 0 for false. NaN is missing.",
    "date": "Seconds since 1970 in UTC. NaN is missing.",
    "text": "A category. The empty string is missing.",
}
# Crosses are scored in groups of this many, which bounds the memory that a row takes.
_CROSSES_AT_ONCE = 32


class _Graph:
    """Nodes and constants. A formula is a tensor of shape [rows, 1]."""

    def __init__(self, prefix: str) -> None:
        self._names = (f"{prefix}{number}" for number in count())
        self.nodes: list[Any] = []
        self.constants: list[TensorProto] = []
        self._tensors: dict[Formula, str] = {}

    def add(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """The name of a new node's output. Its inputs are such names, formulas or constants."""
        names, output = list(map(self._tensor, inputs)), output or next(self._names)
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _tensor(self, value: Any) -> str:
        if isinstance(value, Formula):
            if value not in self._tensors:
                self._tensors[value] = self._translate(value.operation, *value.arguments)
            return self._tensors[value]
        if isinstance(value, str):
            return value
        array = value if isinstance(value, np.ndarray) else np.array(value, np.float64)
        self.constants.append(numpy_helper.from_array(array, name := next(self._names)))
        return name

    def _translate(self, operation: str, first: Any, *rest: Any) -> str:
        if operation in _INPUTS:
            return str(first)
        if operation == "fill":
            return self.add("Where", first.missing, *rest, first)
        if operation == "take":
            return self.add("Gather", first, self.index(*rest))
        if operation == "match":
            places, other = rest
            is_text = first.operation == "text"
            keys = numpy_helper.from_array(np.array(list(places), object if is_text else float))
            table: dict[str, Any] = {"keys_tensor": keys, "values_int64s": list(places.values())}
            found = self.add(
                "LabelEncoder", first, domain="ai.onnx.ml", default_int64=other, **table
            )
            return self.add("Cast", found, to=TensorProto.DOUBLE)
        return self.add(_OPERATORS[operation], first, *rest)

    def index(self, value: Formula | str) -> str:
        return self.add("Cast", value, to=TensorProto.INT32)

    def flat(self, value: Formula | str) -> str:
        return self.add("Reshape", value, np.array([-1]))


def to_onnx(plan: Plan) -> bytes:
    if taken := [name for name in _OUTPUTS if name in plan.schema.used]:
        detail = (
            f"An ONNX input cannot be named {listing(taken)}, as an output is. Rename the column."
        )
        raise InputError("not_exportable", detail)
    graph = _Graph(plan.prefix)
    labels = np.array(plan.labels, object if isinstance(plan.labels[0], str) else None)
    probabilities, chosen = _decide(graph, plan, _scores(graph, plan))
    graph.add("Gather", labels, graph.flat(chosen), output="prediction")
    graph.add("Identity", probabilities, output="probabilities")
    label_type = helper.np_dtype_to_tensor_dtype(labels.dtype)
    outputs = [
        helper.make_tensor_value_info("prediction", label_type, ["rows"]),
        helper.make_tensor_value_info("probabilities", TensorProto.DOUBLE, ["rows", len(labels)]),
    ]
    inputs = [_input(column) for column in plan.columns]
    whole = helper.make_graph(graph.nodes, "perceptron", inputs, outputs, graph.constants)
    model = helper.make_model_gen_version(whole, opset_imports=_OPSETS, producer_name="perceptron")
    helper.set_model_props(model, {"classes": json.dumps(plan.labels)})
    return bytes(model.SerializeToString())


def _input(column: Formula) -> ValueInfoProto:
    kind = TensorProto.STRING if column.operation == "text" else TensorProto.DOUBLE
    about = _INPUTS[column.operation]
    return helper.make_tensor_value_info(column.arguments[0], kind, ["rows", 1], about)


def _scores(graph: _Graph, plan: Plan) -> str:
    """Rows × units."""
    weights, bias, _, _ = plan.layer.folded
    parts = [graph.add("Gather", w.T, graph.flat(graph.index(term))) for term, w in plan.choices]
    if plan.dense:
        dense = graph.add("Concat", *plan.dense, axis=1)
        parts.append(graph.add("MatMul", dense, weights[:, : len(plan.dense)].T))
    scores: Any = bias
    for part in parts:
        scores = graph.add("Add", scores, part)
    return _add_crosses(graph, scores, *plan.crosses) if plan.crosses else str(scores)


def _add_crosses(graph: _Graph, scores: str, cells: Formula, weights: Floats) -> str:
    tested, cuts, *operands = cells.arguments
    values = graph.add("Transpose", graph.add("Concat", *operands, axis=1))
    tables = weights.T.reshape(len(tested), -1, len(weights))
    bits = 2 ** np.arange(tested.shape[1], dtype=np.float32)[None]
    for first in range(0, len(tested), _CROSSES_AT_ONCE):
        own = slice(first, first + _CROSSES_AT_ONCE)
        compared = graph.add("Gather", values, tested[own].astype(np.int32))
        answers = graph.add("Greater", compared, cuts[own, :, None])  # Crosses × tests × rows.
        cell = graph.add("MatMul", bits, graph.add("Cast", answers, to=TensorProto.FLOAT))
        starts = np.arange(len(cuts[own]), dtype=np.int32)[:, None, None] * tables.shape[1]
        terms = graph.add("Add", graph.index(cell), starts)
        picked = graph.add("Gather", tables[own].reshape(-1, len(weights)), terms)
        total = graph.add("ReduceSum", picked, np.array([0, 1]), keepdims=0)
        scores = graph.add("Add", scores, total)
    return scores


def _decide(graph: _Graph, plan: Plan, scores: str) -> tuple[str, str]:
    """The probabilities, and each row's class."""
    _, _, slope, intercept = plan.layer.folded
    positive = plan.layer.positive
    logits = graph.add("Add", graph.add("Mul", scores, slope), intercept)
    if positive is None:
        return graph.add("Softmax", logits, axis=1), graph.add("ArgMax", scores, axis=1)
    # The softmax of a logit beside a 0 is its sigmoid.
    probabilities = graph.add("Softmax", graph.add("Mul", logits, np.eye(2)[positive]), axis=1)
    chosen = graph.add("Where", graph.add("Greater", scores, 0), positive, 1 - positive)
    return probabilities, graph.index(chosen)
