"""nbgrader's Formgrader, on a gradebook that `loopbook class grade` wrote."""

import sys

from tests.classes import HALF_AGENT, loop
from tests.notebooks import insert


def test_an_instructor_reads_and_regrades_a_submission(lab, new_course, tmp_path):
    from playwright.sync_api import expect

    from tests.browser import TOKEN, server

    course = new_course.copy(tmp_path / "class")
    note = {"cell_type": "markdown", "source": "<img src=x onerror='window.ran = 1'>"}
    course.submit("ann", insert(loop(agent=HALF_AGENT), "check-run_agent", note))
    course("grade")
    (home := tmp_path / "home").mkdir()
    command = [sys.executable, "-m", "jupyterlab", "--allow-root"]
    with server(course.root, home, command, cwd=course.root) as address:
        page = lab[2].new_page()
        # Formgrader's pages would fetch MathJax from the internet.
        page.route(
            lambda url: not url.startswith((address, "file:", "blob:")), lambda route: route.abort()
        )
        page.goto(f"{address}/login?token={TOKEN}")
        page.goto(f"{address}/formgrader/gradebook/01_loop/01_loop")
        page.get_by_role("link", name="Submission #1").click()
        expect(page.get_by_text("run_agent: 2 of 3 points")).to_be_visible()
        expect(page.get_by_text("<img src=x onerror")).to_be_visible()
        assert page.evaluate("window.ran") is None
        score = page.locator("input#check_run_agent")
        expect(score).to_have_attribute("placeholder", "2")
        with page.expect_response(lambda response: response.request.method == "PUT"):
            score.fill("2.5")
            score.blur()
        course("grade", "--force")
        assert course.exported() == {"ann": "5.5"}

        course.submit("ann", loop())
        course("grade")
        assert course.exported() == {"ann": ""}
        page.reload()
        with page.expect_response(lambda response: response.request.method == "PUT"):
            page.get_by_role("button", name="Resolve").click()
        assert course.exported() == {"ann": "5.5"}

        course("report")
        page.goto(f"{address}/lab/tree/report.html")
        shown = page.frame_locator(".jp-HTMLViewer iframe")
        shown.locator(".students").get_by_role("link", name="ann").click()
        expect(shown.locator(".student:target")).to_contain_text("Marked by hand: 2.5")
        page.set_viewport_size({"width": 360, "height": 700})
        page.goto((course.root / "feedback/ann/01_loop/01_loop.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.close()
