# ruff: noqa: F811 - the `browser` fixture is imported
"""The board in a real browser, and its API."""

from playwright.sync_api import expect

from tests.browser import NARROW, api, browser, signed_in  # noqa: F401
from tests.features.tasks.desk import OPUS, Desk

MARKUP = "Fix <img src=x onerror=alert(1)>\"'&"


def press(within, label):
    within.get_by_role("button", name=label, exact=True).click()


def test_tasks_are_added_planned_found_run_cancelled_and_retried(tmp_path, browser):
    desk = Desk(tmp_path)
    with desk.serving(), signed_in(browser, desk, "/tasks") as page:
        add, plan, backlog = page.locator("#add"), page.locator("#plan"), "#backlog [data-row]"
        add.get_by_label("Title").fill(MARKUP)
        add.get_by_label("Project").fill("shop")
        add.locator("[name=criticality]").select_option("high")
        press(add, "Add")
        expect(page.locator(backlog)).to_contain_text([f"{MARKUP} shop · {OPUS}"])

        plan.locator("textarea").fill("Update the README. Test the cart. Add a wish list.")
        plan.get_by_label("Project").fill("web")
        press(plan, "Plan offline")
        page.locator("#proposal").get_by_label("Add a wish list").uncheck()
        press(page, "Add the ticked tasks")
        expect(page.locator(f"{backlog} a")).to_have_text(
            [MARKUP, "Test the cart", "Update the README"]
        )

        page.get_by_label("Filter by project").select_option("web")
        expect(page.locator(backlog)).to_have_count(2)
        page.get_by_label("Search tasks").fill("readme")
        expect(page.locator(backlog)).to_have_count(1)
        page.reload()
        press(page.locator(backlog), "Cancel")
        press(page.locator("#failed"), "Retry")
        expect(page.locator("#done [data-row]")).to_contain_text("simulated")

        press(page.locator("#projects li", has_text="web"), "Edit")
        page.get_by_label("Budget in dollars").fill("0")
        press(page, "Save")
        expect(page.locator("main .callout")).to_contain_text("web is paused")

        page.set_viewport_size(NARROW)
        assert page.evaluate("document.documentElement.scrollWidth") <= NARROW["width"]
        page.locator("#done a").click()
        expect(page.locator("#trail li").last).to_contain_text("task.finish")


def test_the_api_refuses_with_a_status_and_moves_a_board(tmp_path):
    desk, other = Desk(tmp_path), Desk(tmp_path / "other")
    task = other.add("Add a cart")
    with desk.serving(), api(desk) as client:

        def post(path, **body):
            return client.post(f"/api/tasks/{path}", json=body).status_code

        assert post("add", title="", project="shop") == 422
        assert post("assign", id=task["id"]) == 404
        assert post("import", version=1) == 422
        document, headers = other.run("task", "export").stdout, {"Content-Type": "application/json"}
        halved = document.replace("Add a cart", r"\ud800")
        assert client.post("/api/tasks/import", content=halved, headers=headers).status_code == 422
        client.post("/api/tasks/import", content=document, headers=headers).raise_for_status()
        assert client.get("/api/tasks").json()["tasks"] == [task]
        assert client.get("/api/tasks/export").text == document
        assert [post("cancel", id=task["id"]) for _ in range(2)] == [200, 409]
