"""What a child process runs for `/inspect`, apart from the route so that it needs no FastAPI."""

from model_core.inspection import InspectOptions, inspect_table
from model_core.options import Limits
from service.api.bodies import Upload
from service.api.replies import Reply


def describe_rows(upload: Upload, limits: Limits) -> Reply:
    table, options = upload.read(InspectOptions, limits)
    return Reply(inspect_table(table, options, limits).model_dump_json().encode())
