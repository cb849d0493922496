"""The main job, as a user does it."""

import re
import sys

from playwright.sync_api import expect

import engine
from tests.browser import opened, served
from tests.conftest import ROOT
from tests.processes import PATIENCE_SECONDS, wait_for

expect.set_options(timeout=1000 * PATIENCE_SECONDS)
GROWING_CURVE = re.compile("Loss up to epoch [1-9]")


def picture(canvas):
    return canvas.evaluate("canvas => canvas.toDataURL()")


def test_train_reload_stop_and_play():
    with served() as address, opened(address) as page:
        page.goto(f"{address}/?cns_per_class=1&layers=8&epochs=100000&patience=0")
        page.get_by_role("button", name="Train", exact=True).click()
        expect(page.get_by_alt_text(GROWING_CURVE)).to_be_visible()
        run_id = re.search(r"run=(\w+)", page.url)[1]

        page.reload()
        expect(page.get_by_alt_text(GROWING_CURVE)).to_be_visible()
        expect(page.get_by_role("spinbutton", name="Depth")).to_have_value("8")
        wait_for(lambda: engine.get_history(run_id)[-1].val_accuracy > 0.9)
        page.get_by_role("button", name="Stop").first.click()
        wait_for(lambda: not any(run.active for run in engine.list_runs()))
        mlp, run = engine.list_runs()
        assert (run.config["dataset"], run.status, mlp.status) == ("digits", "stopped", "finished")
        for label, scored in (("Test accuracy", run), ("MLP", mlp)):
            expect(page.get_by_test_id("stMetric").filter(has_text=label)).to_contain_text(
                f"{scored.test_accuracy:.1%}"
            )

        page.get_by_role("link", name="Play its 8 layers").click()
        canvas = page.locator(".player canvas")
        expect(page.locator(".player .state")).to_contain_text("Layer 0 of 8")
        expect(page.locator(".player .legend")).to_contain_text("Collapsing node")
        first = picture(canvas)
        page.get_by_role("button", name="Play", exact=True).click()
        expect(page.locator(".player .state")).to_contain_text("Layer 8 of 8")
        assert picture(canvas) != first

        box, tip = canvas.bounding_box(), page.locator(".player .tip")
        for step in range(200):
            page.mouse.move(box["x"] + box["width"] * step / 200, box["y"] + box["height"] * (0.3 + step % 5 / 10))
            if tip.is_visible():
                break
        assert re.match(r"(Node|Added CN) \d+: Digit \d", tip.text_content())


def test_streamlit_run_serves_a_deep_link_to_each_page():
    first, second = (engine.train("karate", model, layers=4, epochs=3).run_id for model in ("gcn", "uygat"))
    command = (sys.executable, "-m", "streamlit", "run", "app.py", "--server.port")
    with served(command, cwd=ROOT) as address, opened(address, color_scheme="dark") as page:
        page.goto(f"{address}/depth?run={first}&beside={second}")
        page.get_by_role("slider", name="Layer", exact=True).fill("3")
        expect(page.locator(".player .state")).to_contain_text(["Layer 3 of 4"] * 2)
        page.get_by_role("radio", name="3D").click()
        expect(page.locator(".gl-container canvas")).to_have_count(2)

        page.goto(f"{address}/data?dataset=karate")
        expect(page.get_by_test_id("stMetric").filter(has_text="Edges")).to_contain_text("78")
        expect(page.locator(".js-plotly-plot")).to_have_count(2)
        expect(page.get_by_test_id("stException")).to_have_count(0)
