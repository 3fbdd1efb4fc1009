"""The server as a process of its own: under load, killed, and in a phone's browser."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright
from serving import PASSWORD, User, served
from simulations import region_table

NEW = region_table(62, effect=2, seed=4)


def staff(address, secrets):
    admin = User(address).enter("admin", secrets["admin"])
    return admin, admin("POST", "accounts", {"username": "doctor", "role": "clinician"})


def test_fifty_at_once_give_the_batch_model_and_a_kill_loses_nothing(
    online_model, tmp_path, is_batch_model
):
    data, acknowledged = tmp_path / "data", []
    with served(online_model, data) as (process, address, secrets), ThreadPoolExecutor(50) as pool:
        assert address.startswith("http://127.0.0.1:")
        admin, secret = staff(address, secrets)
        doctor = User(address).enter(**secret)
        scans = [doctor.add_row(row) for _, row in NEW[:58].iterrows()]
        doctor.finished(scans[-1])
        assert sorted(pool.map(doctor.confirm, scans[:50], NEW.diagnosis)) == list(range(2, 52))
        assert is_batch_model(admin, NEW[:50])

        def confirm_and_kill(index):
            with suppress(httpx.TransportError):
                doctor.confirm(scans[index], NEW.diagnosis[index])
                acknowledged.append(index)
                process.kill()

        children = psutil.Process(process.pid).children()
        scans += [doctor.add_row(row) for _, row in NEW[58:].iterrows()]
        list(pool.map(confirm_and_kill, range(50, 58)))
    _, alive = psutil.wait_procs(children, 10)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
    with served(online_model, data) as (_, address, secrets):
        assert not secrets
        admin, doctor = (User(address).enter(name) for name in ("admin", "doctor"))
        found = [doctor.finished(scan) for scan in scans]
        assert {scan["stage"] for scan in found} == {"done"}
        confirmed = [index for index, scan in enumerate(found) if scan["diagnosis"]]
        assert {*range(50), *acknowledged} <= set(confirmed)
        assert is_batch_model(admin, NEW.iloc[confirmed])
        assert [doctor.confirm(*each) for each in zip(scans, NEW.diagnosis, strict=True)][-1] == 63
        assert is_batch_model(admin, NEW)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_a_phone_goes_from_sign_in_to_a_changed_model(online_model, tmp_path):
    NEW[1:2].to_csv(tmp_path / "row.csv", index=False)
    name, problems, hosts = "<img src=x onerror=alert(1)>", [], set()
    expect.set_options(timeout=120_000)
    with (
        served(online_model, tmp_path / "data") as (_, address, secrets),
        sync_playwright() as driver,
    ):
        User(address).enter(**staff(address, secrets)[1])
        flags = [
            "--enable-unsafe-swiftshader",
            "--disable-background-networking",
            "--disable-component-update",
        ]
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(
            viewport={"width": 390, "height": 844}, has_touch=True, is_mobile=True
        )
        page.on("pageerror", problems.append)
        page.on("dialog", problems.append)
        page.on("request", lambda request: hosts.add(httpx.URL(request.url).host))
        page.goto(address)

        def tap(text):
            page.get_by_role("button", name=text, exact=True).tap()

        page.get_by_label("Username").fill("doctor")
        page.get_by_label("Password").fill(PASSWORD)
        tap("Sign in")
        tap("Add patient")
        page.get_by_label("Name or study code").fill(name)
        page.get_by_label("Year of birth").fill("1950")
        tap("Save")
        expect(page.get_by_role("heading", name=name)).to_be_visible()
        tap("Upload a scan")
        page.get_by_label("Scan or row").set_input_files(tmp_path / "row.csv")
        tap("Upload")
        expect(page.get_by_role("status")).to_have_text("The result is ready.")
        page.get_by_role("link", name="Severity").tap()
        expect(page.get_by_role("heading", name="This scan")).to_be_visible()
        stage, pictures = page.locator(".stage"), set()
        for view in ("Left cortex", "Right cortex", "Left hippocampus", "Right hippocampus"):
            tap(view)
            expect(stage).to_have_attribute("data-view", view.lower().replace(" ", "-"))
            pictures.add(stage.screenshot())
        box, touch = stage.bounding_box(), page.context.new_cdp_session(page)
        for step, kind in enumerate(["touchStart", *["touchMove"] * 5, "touchEnd"]):
            points = [{"x": 150 + 15 * step, "y": box["y"] + 130}] * (kind != "touchEnd")
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
            page.wait_for_timeout(50)
        assert len({*pictures, stage.screenshot()}) == 5
        tap("AD")
        expect(page.get_by_role("status")).to_contain_text("version 2")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.get_by_role("link", name="Model").tap()
        expect(page.get_by_text("1 of this clinic’s patients")).to_be_visible()
        expect(page.get_by_text("date from before the updates")).to_be_visible()
        assert page.evaluate("navigator.serviceWorker.ready.then((ready) => !!ready.active)")
        assert not touch.send("Page.getAppManifest")["errors"]
        browser.close()
    assert (problems, hosts - {""}) == ([], {"127.0.0.1"})
