"""The path and query parameters that several resources share."""

from typing import Annotated

from fastapi import Path, Query

ModelName = Annotated[str, Path(description="The model's name.", examples=["example"])]
VersionOrAlias = Annotated[str, Path(description="A version number, or an alias.", examples=["1"])]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most items to give.")]
Offset = Annotated[int, Query(ge=0, lt=2**31, description="The items to pass over.")]
