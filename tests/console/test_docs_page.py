"""The API's interactive page, which the console links to."""

from playwright.sync_api import expect

from tests.service.servers import IRIS


def test_its_forms_are_short_and_run_as_they_stand(browser, server, name):
    page = browser.new_page()
    page.goto(f"{server.url}/docs")

    def opened(name):
        operation = page.locator(f"#operations-{name}")
        operation.locator(".opblock-summary-control").click()
        return operation, operation.get_by_role("button", name="Execute")

    operation, execute = opened("Rows-train")
    operation.get_by_label("Request content type").select_option("multipart/form-data")
    assert execute.bounding_box()["y"] - operation.bounding_box()["y"] < 1200
    operation.locator("input[type=file]").set_input_files(IRIS)
    operation.get_by_placeholder("model", exact=True).fill(name)
    expect(operation.get_by_placeholder("target", exact=True)).to_have_value("species")
    operation.locator("[data-param-name=options] textarea").fill('{"ignore": "sepal_width"}')
    with page.expect_response("**/train*") as answer:
        execute.click()
    assert answer.value.json()["feature_names"] == ["sepal_length", "petal_length", "petal_width"]

    with page.expect_request("**/models/example/versions/1"):
        opened("Models-getVersion")[1].click()
    page.close()
