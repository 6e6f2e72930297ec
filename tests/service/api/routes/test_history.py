"""The audit trail, as the API and the client show it."""

from service.client import Client
from tests.service.api.checks import SMALL, ok, refused


def test_each_change_names_its_request_and_note(http, name):
    path, body = f"/models/{name}", SMALL | {"model": name, "note": "0"}
    answers = [http.post("/train", json=body)]
    file = http.get(f"{path}/versions/1/artifact").content
    answers += [
        http.post(f"{path}/versions?note=1&promote=false", content=file),
        http.put(f"{path}/aliases/canary", json={"version": 2, "note": "2"}),
        http.delete(f"{path}/aliases/canary?note=3"),
        http.delete(f"{path}/versions/2?note=4"),
        http.delete(f"{path}?note=5"),
    ]
    events = ok(http.get(f"{path}/history"))["items"][::-1]
    assert [(event["request_id"], event["note"]) for event in events] == [
        (answer.headers["x-request-id"], str(place)) for place, answer in enumerate(answers)
    ]
    assert [event["action"] for event in events[:2]] == ["train", "import"]
    assert "`note`" in refused(http.post("/train", json=body | {"note": "x" * 1001}), 422)
    refused(http.get("/models/never-trained/history"), 404, "model_not_found")


def test_the_client_writes_and_reads_notes(server, name):
    with Client(server.url) as client:
        assert client.train(SMALL["features"], SMALL["labels"], model=name, note="a").promoted
        client.models.upload(name, client.models.download(name), note="b")
        client.models.promote(name, 1, note="c & d")
        client.models.delete_version(name, 2, note="e")
        assert [each.note for each in client.models.history(name).items] == ["e", "c & d", "b", "a"]
