"""The console, driven in Chromium. Set MANX_SCREENSHOTS to a folder to get a picture of each page as it is left."""

import base64
import os
import re
import shutil
from pathlib import Path

import pytest
from access_model import bulk, change, join, move
from assemblies import quadrants, saved
from decisions import decide
from feed_app import NOW, config, fill, like, logged, post, save_flag, shown, split
from harness import PATIENCE_SECONDS
from playwright.sync_api import expect, sync_playwright
from search_reads import grant

PAGES = ["Overview", "Features", "Search", "Experiments", "Media", "Feed"]
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
METRICS = {"experiments": {"metrics": {"likes": {"stream": "likes", "unit": "userId", "agg": "count"}}}}

expect.set_options(timeout=1000 * PATIENCE_SECONDS)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def visit(browser, request):
    """visit(server, address) gives a page. A script's error, a dialog or an outside request fails the test."""
    faults, pages = [], []

    def open_page(server, address="", **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda note: "Content Security Policy" in note.text and faults.append(note.text))
        page.on("request", lambda sent: sent.url.startswith(server.url) or faults.append(sent.url))
        page.goto(f"{server.url}/#/{address}")
        return page

    yield open_page
    for page in pages:
        for width in (1280, 390):
            page.set_viewport_size({"width": width, "height": 800})
            page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
            if folder := os.environ.get("MANX_SCREENSHOTS"):
                page.screenshot(path=Path(folder) / f"{request.node.name[5:45]}-{width}.png", full_page=True)
        page.context.close()
    assert faults == []


@pytest.fixture
def server(serve):
    return fill(serve(config(METRICS, ranker_flag="home-ranker", log="impressions"), now=NOW))


def row(page, table, name):
    return page.get_by_role("group", name=table, exact=True).get_by_role("row").filter(has_text=name)


def enter(page, fields):
    for label, text in fields.items():
        page.get_by_label(label, exact=True).last.fill(text)
    page.keyboard.press("Enter")


def test_an_empty_server_says_what_to_do_on_each_page(serve, visit):
    page = visit(serve())
    hints = ["No requests", "No views yet", "No indexes yet", "No experiments yet", "Nothing here yet", "No feeds yet"]
    for name, hint in zip(PAGES, hints, strict=True):
        page.get_by_role("link", name=name, exact=True).focus()
        page.keyboard.press("Enter")
        expect(page.get_by_text(hint).first).to_be_visible()
        expect(page.get_by_role("heading", level=1)).to_have_text(name)
        expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.get_by_role("heading", level=1)).to_be_focused()


def test_it_signs_in_with_a_key_by_keyboard(serve, visit):
    page = visit(serve("keys: {viewer: {secret: open-sesame, scopes: [read]}}"), "experiments")
    expect(page.get_by_label("Key")).to_be_focused()
    page.keyboard.type("wrong\n")
    expect(page.get_by_role("alert")).to_contain_text("key")
    enter(page, {"Key": "open-sesame"})
    expect(page.get_by_role("alert")).to_contain_text("admin")
    page.reload()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0


def test_the_theme_follows_the_system_until_it_is_switched(server, visit):
    page = visit(server, "search?user=7", color_scheme="dark")

    def is_dark():
        page.get_by_role("navigation").wait_for()
        return int(re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).color"))[0]) > 128

    assert is_dark()
    page.get_by_role("button", name="Switch theme").click()
    page.reload()
    assert not is_dark()


def test_overview_shows_rates_and_percentiles_by_service_and_stage(server, visit):
    page = visit(server)
    expect(row(page, "Services", "Feeds")).to_be_visible()
    for _ in range(50):
        shown(server)
    page.get_by_role("button", name="Feeds").click()
    three_times = re.compile(r"(\d\s?[µm]?s.*){3}")
    expect(row(page, "Services", "Feeds")).to_contain_text(three_times)
    for stage in ("permissions", "search", "lookup", "score", "fetch"):
        expect(row(page, "Stages", stage)).to_contain_text(three_times)
    expect(row(page, "Services", "Media")).not_to_contain_text(three_times)


def test_features_move_and_a_ranker_can_be_tried(server, visit):
    like(server, 1, 4, 4, 5)
    page = visit(server, "features")
    page.get_by_role("button", name="Rank").wait_for()
    page.get_by_label("postId").first.fill("4")
    page.keyboard.press("Enter")
    expect(row(page, "Windows", "likes").get_by_role("cell")).to_have_text(["likes", "2"])
    like(server, 2, 4)
    expect(row(page, "Windows", "likes").get_by_role("cell")).to_have_text(["likes", "3"])
    expect(page.get_by_role("img", name="likes by tile")).to_be_visible()
    page.get_by_label("Ranker", exact=True).select_option("popular")
    enter(page, {"postId": "5, 6, 4"})
    page.reload()
    expect(page.get_by_role("group", name="Ranking").get_by_role("cell")).to_have_text(list("433511600"))


def test_search_shows_a_users_hits_as_text_and_why(server, visit):
    bulk(server, "posts", [post(40, title=MARKUP, folder="drafts", picture="https://example.invalid/a.png")])
    change(server, join("user:änn", "group:design"), grant("group:design", "team"), move("drafts", "team"))
    page = visit(server, "search")
    enter(page, {"As user": "bob", "Words, or a query as JSON": "bold"})
    expect(page.get_by_text("Nothing found")).to_be_visible()
    enter(page, {"As user": "änn"})
    expect(page.get_by_text(MARKUP)).to_be_visible()
    page.get_by_role("button", name="Why visible?").click()
    expect(page.locator(".path code")).to_have_text(["user:änn", "group:design", "team", "drafts"])
    expect(row(page, "Fields", "title")).to_contain_text(re.compile(r"\d k?B"))


def test_an_experiment_is_created_ramped_stopped_and_rolled_back(server, visit):
    def treated():
        return sum(value == "fresh" for value in decide(server, range(1, 201), "home-ranker").values())

    page = visit(server, "experiments")
    enter(page, {"Name": "ranker-test", "Flag": "home-ranker", "Variations": "popular, fresh"})
    expect(page.get_by_text("Running", exact=True)).to_be_visible()
    assert 0 < (at_first := treated()) < 30
    enter(page, {"Users (%)": "100"})
    expect(row(page, "History", "ramp to 100%")).to_be_visible()
    assert 70 < treated() < 130
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("Stopped", exact=True)).to_be_visible()
    assert treated() == 0
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_text("Running", exact=True)).to_be_visible()
    expect(row(page, "History", "revive")).to_be_visible()
    page.get_by_role("button", name="Roll back to revision 1").click()
    expect(page.get_by_label("Users (%)")).to_have_value("10")
    assert treated() == at_first


def test_an_experiment_that_could_not_run_or_would_spoil_another_is_refused(server, visit):
    save_flag(server, "home-ranker", "popular", split("popular", "fresh"))
    save_flag(server, "forced", "a", {"force": "b"})
    save_flag(server, "dead", "a")
    server.post("/experiments/admin/flags/dead/kill").ok()
    page = visit(server, "experiments")
    for name, flag, cause in [("ranker-test", "new", "already"), ("x", "forced", "one value"), ("x", "dead", "killed")]:
        enter(page, {"Name": name, "Flag": flag, "Variations": "a, b"})
        expect(page.get_by_role("alert")).to_contain_text(cause)
    assert server.get("/experiments/admin/flags").ok()["revision"] == 4


def test_results_give_a_verdict_and_warn_of_a_wrong_split(server, visit):
    save_flag(server, "home-ranker", "popular", split("popular", "fresh"))
    rankers = decide(server, range(1, 401), "home-ranker")
    server.move_clock("2025-06-01T01:00:00Z")
    counts = {user: int(user) % 3 + (2 if ranker == "fresh" else 1) for user, ranker in rankers.items()}
    server.post("/events/likes", [{"userId": user} for user, count in counts.items() for _ in range(count)]).ok()
    lift = server.get("/experiments/admin/results/ranker-test").ok()["metrics"]["likes"]["versus_control"]["fresh"]
    page = visit(server, "experiments")
    percent = f"{100 * lift['relative']['estimate']:.1f}%"
    expect(page.get_by_text(f"fresh is {percent} higher than popular. The evidence is enough")).to_be_visible()
    expect(page.get_by_role("img", name=f"Lift +{percent}")).to_be_visible()

    save_flag(server, "twin", "popular", split("popular", "fresh", key="twin-test", seed="ranker-test"))
    more = decide(server, range(1000, 1400), "twin")
    decide(server, (user for user, ranker in more.items() if ranker == "fresh"), "home-ranker")
    expect(page.get_by_role("alert")).to_contain_text("Sample ratio mismatch")
    expect(page.get_by_text("No verdict while the split is wrong")).to_be_visible()


def test_media_runs_a_dropped_file_and_shows_its_renditions(server, visit):
    page = visit(server, "media")
    script = """([name, text]) => {
        const data = new DataTransfer();
        data.items.add(new File([Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))], name));
        return data;
    }"""
    dropped = page.evaluate_handle(script, ["<b>.png", base64.b64encode(saved(quadrants())).decode()])
    page.dispatch_event(".drop", "drop", {"dataTransfer": dropped})
    square = page.get_by_role("img", name="from the step square")
    expect(square).to_have_js_property("naturalWidth", 240)
    expect(page.locator(".graph .state")).to_have_text(["done", "done", "done", "skipped", "done"])
    expect(page.get_by_role("link", name="<b>.webp")).to_be_visible()


def test_media_says_why_a_file_failed(server, visit):
    page = visit(server, "media")
    cut = {"name": "cut.png", "mimeType": "image/png", "buffer": saved(quadrants())[:200]}
    page.get_by_label("Choose files").set_input_files(cut)
    expect(page.get_by_role("alert")).to_contain_text("cut.png")


def test_feed_compares_users_and_rankers_and_logs_nothing(server, visit):
    like(server, 1, 20, 20, 4)
    bulk(server, "posts", [post(4, title=MARKUP)])
    page = visit(server, "feed")
    enter(page, {"User A": "7", "User B": "8"})
    first, second = (page.get_by_role("region", name=side).get_by_role("listitem").first for side in ("A:", "B:"))
    expect(first).to_contain_text("post 20")
    expect(second).to_contain_text(MARKUP)
    expect(second).to_contain_text("#2 in A")
    page.get_by_label("Ranker B").select_option("fresh")
    expect(second).to_contain_text("post 29")
    first.get_by_role("button").click()
    expect(row(page, "Inputs", "post.likes_1d")).to_contain_text("2")
    assert logged(server) == []
