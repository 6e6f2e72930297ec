"""What the API's tests share."""

import io

import numpy as np

SMALL = {"features": [[0, 0], [0, 1], [5, 5], [5, 6]], "labels": ["low", "low", "high", "high"]}


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def refused(response, status, code=None):
    """Check that `response` is a whole problem of this kind, and give its sentence."""
    assert response.status_code == status, response.text
    is_inference = f"{response.url.path}/".startswith("/v2/")
    media_type = "application/json" if is_inference else "application/problem+json"
    assert response.headers["content-type"] == media_type
    problem = response.json()
    assert problem["status"] == status
    assert problem["request_id"] == response.headers["x-request-id"]
    assert code in (None, problem["code"]), problem
    return problem["detail"]


def train(http, name, body=SMALL, **options):
    """Train on a JSON object, or on a file's bytes."""
    content = {"json": body} if isinstance(body, dict) else {"content": body}
    return ok(http.post("/train", params={"model": name, **options}, **content), 201)


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def spooled_files(server):
    return list(server.folder.rglob("*.spool"))
