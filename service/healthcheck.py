"""The container's health check, which finds the port by the same settings as the server."""

from http.client import HTTPConnection

from service.settings import Settings

if __name__ == "__main__":
    connection = HTTPConnection("127.0.0.1", Settings().port)
    connection.request("GET", "/health")
    raise SystemExit(connection.getresponse().status != 200)
