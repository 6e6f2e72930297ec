"""A Python client of the service. It imports none of the server's code."""

from service.client.client import Client
from service.client.errors import ApiError, ClientError, NoAnswerError

__all__ = ["ApiError", "Client", "ClientError", "NoAnswerError"]
