"""Writes an export, and imports only what its format needs."""

from model_core.errors import InputError
from model_core.model.contents import Contents
from model_core.model.export.options import ExportOptions
from model_core.model.export.plan import Plan


def export_model(contents: Contents, options: ExportOptions) -> bytes:
    plan = Plan.of(contents)
    if options.format == "sql":
        from model_core.model.export.sql import to_sql

        return to_sql(plan, options).encode()
    try:
        from model_core.model.export.onnx import to_onnx
    except ModuleNotFoundError as error:
        detail = "An ONNX export needs the `onnx` extra: pip install 'perceptron-service[onnx]'."
        raise InputError("not_exportable", detail) from error
    return to_onnx(plan)
