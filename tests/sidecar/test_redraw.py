# ruff: noqa: F811 - the `browser` fixture is imported
"""What a reader has done to a page outlasts new HTML for it."""

import pytest
from playwright.sync_api import expect

from tests.browser import browser, visiting  # noqa: F401
from tests.machine import Machine

REDRAW = """async (html) => {
  const { redraw } = await import("/static/redraw.js");
  redraw(document.querySelector("#signed-out"), html);
}"""


@pytest.fixture
def page(browser, tmp_path):
    machine = Machine(tmp_path)
    # A page that is not signed in refreshes nothing by itself.
    with machine.serving(), visiting(browser, machine) as page:
        page.goto("/")
        expect(page.locator("#signed-out")).to_be_visible()
        yield page


def rows(names):
    each = '<li data-key="{0}">{0} <button data-key="Cancel" value="{0}">Cancel</button></li>\n'
    return f"<ul>\n{''.join(map(each.format, names))}</ul>"


def test_the_focus_stays_with_its_row(page):
    page.evaluate(REDRAW, rows("abc"))
    page.locator("[value=b]").focus()
    for names in ("nabc", "cban", "bnn", "xyb", "b"):
        page.evaluate(REDRAW, rows(names))
        assert page.locator("li").all_inner_texts() == [f"{name} Cancel" for name in names]
        assert page.evaluate("document.activeElement.value") == "b"


def test_what_was_typed_chosen_or_opened_stays_and_the_rest_follows_the_server(page):
    def form(n, before=""):
        options = "".join(f'<option data-key="{o}">{o}</option>' for o in "cba"[2 - n :] + "z")
        return f"""{before}<details><summary>More {n}</summary><form>
          <input name="typed" value="{n}"><input name="left" value="{n}">
          <textarea name="text">{n}</textarea><select name="choice">{options}</select>
          <input name="ticked" type="checkbox"></form></details>
          <p>Last</p><div data-keep{" hidden" * (n == 2)}>Kept {n}</div>"""

    page.evaluate(REDRAW, form(1))
    page.get_by_text("More").click()
    page.locator("[name=typed]").fill("mine")
    page.locator("[name=text]").fill("also mine")
    page.locator("[name=choice]").select_option("z")
    page.locator("[name=ticked]").check()
    page.evaluate("document.activeElement.blur()")
    page.evaluate(REDRAW, form(2, before="<p>New</p>"))
    fields = page.evaluate(
        "Object.fromEntries(new FormData(document.querySelector('details form')))"
    )
    assert fields == {
        "typed": "mine",
        "left": "2",
        "text": "also mine",
        "choice": "z",
        "ticked": "on",
    }
    assert page.locator("details[open] summary").inner_text() == "More 2"
    expect(page.get_by_text("Kept 1")).to_be_attached()
    expect(page.get_by_text("Kept 1")).to_be_hidden()
