"""`tests/e2e/clients.rs` runs these, with a server of their own and no way out to a network."""

import io
import os
import tarfile
from pathlib import Path

import pytest

import deskbox

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="session")
def client():
    with deskbox.Client() as client:
        yield client


@pytest.fixture(scope="session")
def url():
    return os.environ["TEST_URL"]


@pytest.fixture(scope="session")
def token():
    return os.environ["TEST_TOKEN"]


@pytest.fixture(scope="session")
def serve_fixtures():
    def serve(box):
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            tar.add(FIXTURES, "fixtures")
        box.upload("/tmp/fixtures", archive.getvalue())
        # The server prints a line once it listens.
        box.exec(["bash", "-c", "read -r _ < <(python3 /tmp/fixtures/server.py 2>/tmp/server.log)"])

    return serve


@pytest.fixture(scope="module")
def box(client, serve_fixtures):
    with client.lease() as box:
        serve_fixtures(box)
        yield box


class Page:
    """The input page on a screen that is too large for every vendor."""

    def __init__(self, box):
        self.box = box

    def ask(self, script):
        return self.box.eval(script).value

    def received(self, *kinds):
        return [line for line in self.ask("received") if line.startswith(kinds or "")]

    def focus_field(self):
        self.ask("field.focus()")


@pytest.fixture(scope="module")
def large_box(client, serve_fixtures):
    with client.lease(spec={"size": "1920x1080"}) as box:
        serve_fixtures(box)
        yield box


@pytest.fixture
def page(large_box):
    large_box.release()
    large_box.open("localhost:8000/input.html")
    large_box.move("700,700")
    large_box.eval("field.blur(); path.length = 0")
    return Page(large_box)
