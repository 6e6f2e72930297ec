"""The OpenAPI document. `python -m service.openapi` writes it to `openapi/openapi.json`."""
