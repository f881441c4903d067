import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import vit
from tests.deploy.helpers import FOREIGN, balanced_model, with_decisions
from tests.helpers import photo
from tests.web.serving import encode_image, run_server

MARKUP = "<img src=x onerror=document.title='run'>" + "W" * 60
expect.set_options(timeout=60_000)


def create_upload(name, data):
    return {"name": name, "mimeType": "image/png", "buffer": data}


def test_the_page_on_a_phone_and_by_keyboard(tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no Chromium on the path")
    with_decisions(balanced_model(labels=(MARKUP, "bee", "cat"))).save(tmp_path / "model")
    classifier = vit.load(tmp_path / "model", precision="fp32")
    with run_server(classifier, api_key="secret") as server, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 360, "height": 700})
        page_errors, requests = [], []
        page.on("pageerror", lambda error: page_errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.on("filechooser", lambda _: None)  # Playwright needs a moment to start catching them
        page.goto(server.url)

        page.keyboard.press("Tab")
        expect(page.get_by_role("button", name="Choose photos")).to_be_focused()
        with page.expect_file_chooser() as chooser:
            page.keyboard.press("Enter")
        files = [
            create_upload(MARKUP, encode_image(photo())),
            create_upload("bad.png", b"text"),
            create_upload("b.png", encode_image(FOREIGN[0])),
        ]
        chooser.value.set_files(files)
        expect(page.get_by_label("API key")).to_be_focused()
        page.keyboard.type("secret\n")
        known, bad, foreign = page.locator("article").all()
        expect(foreign.get_by_alt_text("Attention map")).to_be_visible()

        predictions = classifier.predict(photo())
        assert (known.locator("h2").inner_text(), known.locator(".name").inner_text()) == (
            *predictions.decision,
            MARKUP,
        )
        assert known.locator(".label").all_inner_texts() == [entry.label for entry in predictions]
        assert known.locator(".score").all_inner_texts() == [f"{entry.score:.1%}" for entry in predictions]
        assert "not an image" in bad.inner_text()
        assert foreign.locator("h2").inner_text() == "Unknown"
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

        dropped = page.evaluate_handle(
            "(bytes) => { const data = new DataTransfer();"
            "data.items.add(new File([Uint8Array.from(bytes)], 'dropped.png')); return data; }",
            list(encode_image(photo())),
        )
        page.dispatch_event("body", "drop", {"dataTransfer": dropped})
        expect(page.locator("article").first).to_contain_text("dropped.png")
        expect(page.locator("article").first.locator("li")).to_have_count(3)
        assert page.title() == "Classify photos"

        page.get_by_role("link", name="API reference").click()
        expect(page.get_by_text("/predict", exact=False).first).to_be_visible()
        assert page_errors == []
        assert [url for url in requests if not url.removeprefix("blob:").startswith(server.url)] == []
