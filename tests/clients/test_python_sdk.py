import asyncio
import os
import pickle
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, closing
from datetime import UTC, datetime, timedelta

import pytest
from vendor_types import png_size

import deskbox


def eventually(ask):
    deadline = time.monotonic() + 30
    while not ask():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_actions_settle_unless_told_not_to(box):
    box.open("localhost:8000/form.html")
    box.fill("Name", "Ada\u2028L", timeout=timedelta(seconds=2))
    box.select("Size", "Medium")
    saved = box.click("Save", observe={"screenshot": {"scale": 0.5}})
    assert "All saved" in saved.report.summary and saved.report.elapsed > timedelta(0)
    assert png_size(saved.screenshot.data) == (640, 400)
    assert box.click("Gift", observe={"settle": False}).report is None
    assert box.act([{"wait": {"target": "Nothing", "or": ["All saved"]}}, {"key": "Tab"}]).ok
    assert box.eval("['name', 'size', 'gift'].map(field)").value == ["Ada\u2028L", "m", "on"]
    assert box.wait(class_="chromium-browser").window.class_ == "Chromium-browser"
    assert any(event.step.fill for event in box.events(no_follow=True))
    assert abs(box.inspect().created_at - datetime.now(UTC)) < timedelta(hours=1)


def test_a_client_holds_its_lease_and_types_secrets_by_name(client, box):
    box.open("localhost:8000/form.html")
    client.set_secret("pin", "4711-0815")
    box.lease_screen()
    with deskbox.Client() as other, pytest.raises(deskbox.DeskboxError, match="is leased to"):
        other.box(box.id).key("a")
    box.fill("Name", secret="pin")
    box.release_screen()
    assert box.eval("[field('name'), field('name').length]").value == ["[secret:pin]", 9]


def test_checkpoints_forks_and_traces(client):
    with client.lease() as box:
        box.exec(["touch", "kept"])
        saved = box.save_checkpoint("from-python")
        box.exec(["rm", "kept"])
        [fork] = box.fork().boxes
        box.reset()
        assert saved.kind == "files" and box.exec(["ls", "kept"]).exit_code == 0
        assert client.box(fork.id).exec(["ls", "kept"]).exit_code == 2
        client.box(fork.id).remove()
    with closing(client.export_checkpoint("from-python")) as archive:
        start = next(archive)
    with pytest.raises(deskbox.DeskboxError, match="damaged or cut off"):
        client.import_checkpoint(start, name="part")
    assert [step.name for step in client.read_trace(box.id)].count("exec") == 3
    client.remove_checkpoint("from-python")


def test_errors_have_the_one_shape(client, box):
    with pytest.raises(deskbox.DeskboxError) as caught:
        box.key("Entr")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.code, error.hint, error.retryable) == ("invalid_argument", "did you mean `Enter`?", False)
    with pytest.raises(deskbox.DeskboxError, match="step 2: "):
        box.act([{"key": "Shift"}, {"click": "@e99999"}])
    assert not box.act([{"click": "@e99999"}], keep_going=True).ok
    with pytest.raises(deskbox.DeskboxError, match="takes text"):
        box.exec(["cat"], stdin=b"test")
    assert next(box.exec_stream(["cat"], stdin="test")).stdout == b"test"
    for name in ["", ".", "..", "../health", "a b?c#d"]:
        with pytest.raises(deskbox.DeskboxError) as caught:
            client.box(name).inspect()
        assert caught.value.code in ("not_found", "invalid_argument") and "route" not in caught.value.message
    with pytest.raises(deskbox.DeskboxError, match="No such file"):
        box.read_bytes("nothing")
    with pytest.raises(deskbox.DeskboxError, match="cannot reach") as caught:
        deskbox.Client("127.0.0.1:1").health()
    assert caught.value.retryable


def test_files_of_any_size_go_both_ways(box):
    chunk = os.urandom(1 << 20)
    assert box.write_file("a b/é&.bin", (chunk for _ in range(40))).size_bytes == 40 << 20
    assert box.read_bytes("a b/é&.bin") == chunk * 40
    assert b"".join(box.read_file("a b/é&.bin", offset=5, limit=3)) == chunk[5:8]

    with pytest.raises(deskbox.DeskboxError, match="denied"):
        box.write_file("/etc/denied", chunk * 40)
    with open(__file__, "rb") as file:
        assert box.write_file("copy.py", file, root=True).size_bytes == file.tell()

    def broken():
        yield chunk
        raise OSError("the disk went away")

    with pytest.raises(OSError, match="went away"):
        box.write_file("a b/é&.bin", broken())
    eventually(lambda: [file.size_bytes for file in box.list_files(path="a b").files] == [40 << 20])


def test_streams_arrive_as_they_happen_and_end_with_their_reader(box):
    with closing(box.exec_stream(["sh", "-c", "echo first; exec sleep 4321"])) as events:
        assert next(events).stdout == b"first\n"
    eventually(lambda: box.exec(["pgrep", "-f", "sleep 432[1]"]).exit_code == 1)
    *output, last = box.exec_stream({"argv": ["cat"]}, stdin=b"\xff\x00")
    assert (b"".join(event.stdout for event in output), last.exit.exit_code) == (b"\xff\x00", 0)
    with closing(box.frames(capture={"max_size": 320})) as frames:
        assert png_size(next(frames).image.data) == (320, 200)


def test_threads_share_a_client_and_a_request_id_runs_once(box):
    with ThreadPoolExecutor(8) as threads:
        assert len(set(threads.map(lambda _: box.exec(["mktemp"], request_id="once").stdout, range(16)))) == 1


def test_a_stream_that_fails_midway_raises(client):
    with client.lease() as box, pytest.raises(deskbox.DeskboxError, match="removed"):
        for _ in box.exec_stream(["sh", "-c", "echo up; sleep 100"]):
            box.remove()


def test_asyncio_over_tcp(box, url, token):
    async def chunks():
        yield b"one "
        yield b"two"

    async def main():
        async with deskbox.AsyncClient(url, token) as client:
            same = client.box(box.id)
            await same.write_file("async.txt", chunks())
            assert await same.read_bytes("async.txt") == b"one two"
            await same.write_file("large", b"x" * (40 << 20))
            assert len(await same.read_bytes("large")) == 40 << 20
            with pytest.raises(deskbox.DeskboxError, match="denied"):
                await same.write_file("/etc/denied", (b"x" * (1 << 20) for _ in range(40)))
            # Neither ends unless both run at once.
            await same.exec(["mkfifo", "meet"])
            read, _ = await asyncio.gather(
                same.exec(["cat", "meet"]), same.exec(["sh", "-c", "echo hi >meet"])
            )
            assert read.stdout == "hi\n"
            async with aclosing(client.watch_boxes()) as events:
                assert (await anext(events)).box.id == box.id
            with pytest.raises(ZeroDivisionError):
                async with client.lease(name="brief", placement={"lease": "2s"}) as brief:
                    # A blocked loop must not lose the box.
                    time.sleep(3)
                    assert (await brief.inspect()).state == "ready"
                    raise ZeroDivisionError
            assert [info.id for info in (await client.list_boxes()).boxes] == [box.id]
        with pytest.raises(deskbox.DeskboxError, match="token"):
            await deskbox.AsyncClient(url, "wrong").list_boxes()

    asyncio.run(main())


def test_a_client_survives_a_fork_a_new_loop_and_its_own_timeout(box):
    with deskbox.Client(timeout=0.3) as client:
        same = client.box(box.id)
        with pytest.raises(deskbox.DeskboxError, match="client's timeout"):
            same.exec(["sleep", "5"])
        with pytest.raises(deskbox.DeskboxError, match="header"):
            same.exec(["true"], request_id="a\r\nhost: other")
    box.pointer()
    child = os.fork()
    are_own = all(box.exec(["echo", str(os.getpid())]).stdout == f"{os.getpid()}\n" for _ in range(20))
    if child == 0:
        os._exit(not are_own)
    assert are_own and os.waitpid(child, 0)[1] == 0
    client = deskbox.AsyncClient(timeout=1)
    assert [asyncio.run(client.health()).status for _ in range(2)] == ["ok", "ok"]
    with pytest.raises(deskbox.DeskboxError, match="client's timeout"):
        asyncio.run(client.box(box.id).exec(["sleep", "5"]))


def test_tls(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    subprocess.run(
        ["openssl", "req", "-x509", "-nodes", "-keyout", key, "-out", certificate, *subject],
        check=True,
        capture_output=True,
    )
    monkeypatch.setenv("DESKBOX_HOME", str(tmp_path))
    monkeypatch.setenv("DESKBOX_TOKEN", "secret")
    flags = ["--listen", "7443", "--tls-cert", certificate, "--tls-key", key, "--notify"]
    with subprocess.Popen(
        [os.environ["DESKBOX_EXECUTABLE"], "serve", *flags], stdout=subprocess.PIPE
    ) as server:
        try:
            assert server.stdout.readline() == b"ready\n"
            monkeypatch.setenv("DESKBOX_SERVER", "https://localhost:7443")
            with pytest.raises(deskbox.DeskboxError, match="certificate"):
                deskbox.Client().health()
            monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
            assert deskbox.Client().list_boxes() == asyncio.run(deskbox.AsyncClient().list_boxes())
            script = "import('../../sdk/typescript/lib/index.js').then(sdk => new sdk.Client().listBoxes())"
            subprocess.run(
                ["node", "-e", script],
                env=os.environ | {"NODE_EXTRA_CA_CERTS": str(certificate)},
                check=True,
            )
        finally:
            server.terminate()


def test_a_killed_program_leaves_no_box(client):
    script = """import deskbox
with deskbox.Client().lease(placement={'lease': '2s'}) as box: print(box.id); input()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", script], text=True, **pipes) as holder:
        id = holder.stdout.readline().strip()
        assert client.box(id).inspect().state == "ready"
        holder.kill()
    eventually(lambda: id not in [info.id for info in client.list_boxes().boxes])


def test_the_server_is_started_and_started_again(tmp_path, monkeypatch):
    home = tmp_path / ("long" * 30)
    monkeypatch.setenv("DESKBOX_HOME", str(home))
    with deskbox.Client() as client:
        for _ in range(2):
            assert client.list_boxes().boxes == []
            subprocess.run([os.environ["DESKBOX_EXECUTABLE"], "shutdown"], check=True)
        (home / "config.toml").write_text("[sever]")
        with pytest.raises(deskbox.DeskboxError, match="sever"):
            client.list_boxes()
