"""The call that shows how rows are read."""

from model_core.inspection import InspectOptions
from service.api.call import Call
from service.api.inspection_task import describe_rows
from service.api.replies import Reply
from service.api.spool import discard
from service.api.uploads import receive_upload


async def inspect(call: Call) -> Reply:
    """Show each column as training would read it, and a sample of the rows. Nothing is saved."""
    service, upload = call.service, await receive_upload(call, InspectOptions)
    try:
        return await service.reply_from_child(describe_rows, upload, service.limits)
    finally:
        discard(upload.body)
