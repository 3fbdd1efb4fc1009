"""Running `atrophia serve` on loopback, and talking to it as its users do."""

import re
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx

PASSWORD = "a long test password"


@contextmanager
def served(model, data, *options):
    """The process, its address, and the one-time secrets that it printed."""
    command = [sys.executable, "-m", "atrophia", "serve", model, "--data", data, "--port", "0"]
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True) as process:
        try:
            printed = ""
            while "Serving on" not in printed:
                line = process.stdout.readline()
                assert line, printed
                printed += line
            secrets = dict(re.findall(r"password of (\w+), .*: (\S+)", printed))
            yield process, re.search(r"(http\S+)\. ", printed)[1], secrets
        finally:
            process.terminate()


class User:
    """`client` is an address, or anything that requests can be sent through."""

    def __init__(self, client):
        self.client = (
            httpx.Client(base_url=client, timeout=120, trust_env=False)
            if isinstance(client, str)
            else client
        )

    def send(self, method, path, body=None, **options):
        return self.client.request(method, f"/api/{path}", json=body, **options)

    def __call__(self, method, path, body=None, **options):
        response = self.send(method, path, body, **options)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def enter(self, username, secret=None):
        form = {"username": username, "password": PASSWORD} | ({"secret": secret} if secret else {})
        login = self("POST", "activation" if secret else "login", form)
        self.client.headers["X-CSRF-Token"] = login["csrf_token"]
        return self

    def add_patient(self, name="Simulated patient", age=75):
        form = {"name": name, "sex": "F", "birth_year": time.localtime().tm_year - int(age)}
        return self("POST", "patients", form)["id"]

    def add_row(self, row, patient=None):
        """A scan's number. `row` is one of `region_table`'s."""
        patient = patient or self.add_patient(row.participant_id, row.age)
        return self("POST", f"patients/{patient}/rows", {"measures": row.iloc[4:].to_dict()})["id"]

    def finished(self, scan):
        deadline = time.monotonic() + 300
        while (found := self("GET", f"scans/{scan}"))["stage"] not in ("done", "failed"):
            assert time.monotonic() < deadline
            time.sleep(0.03)
        return found

    def confirm(self, scan, diagnosis):
        return self("PUT", f"scans/{scan}/confirmation", {"diagnosis": diagnosis})["version"]
