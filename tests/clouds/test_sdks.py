"""Each vendor's own SDK makes its adapter's calls, so that no stand-in can drift from its vendor."""

import asyncio
import os
import time
from datetime import timedelta

import httpx
import pytest

SERVE = ["python3", "-m", "http.server", "8000", "--directory", "/srv"]
LABELS = {"made-by": "sdk"}


def fetch(url, headers=None):
    deadline = time.monotonic() + 30
    while (response := httpx.get(f"{url.rstrip('/')}/proof", headers=headers)).status_code == 502:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return response.text if response.is_success else response.status_code


@pytest.fixture
def context(tmp_path):
    (tmp_path / "proof").write_text("built")
    (tmp_path / "Dockerfile").write_text("FROM debian:trixie-slim\nCOPY proof /\nRUN mv /proof /srv\n")
    return tmp_path


def test_e2b(context):
    import e2b

    template = e2b.Template(file_context_path=context).from_image("debian:trixie-slim")
    e2b.Template.build(template.copy("proof", "/proof").run_cmd("mv /proof /srv", user="root"), "mine")
    assert e2b.Template.get_info("mine").default_build
    options = {"metadata": LABELS, "timeout": 60, "network": {"allow_public_traffic": False}}
    sandbox, *others = [e2b.Sandbox.create("mine", **options) for _ in range(3)]
    pages, listed = e2b.Sandbox.list(e2b.SandboxQuery(metadata=LABELS)), []
    while pages.has_next:
        listed += pages.next_items()
    assert len(listed) == 3
    assert sandbox.commands.run(f"{' '.join(SERVE)} >/dev/null 2>&1 & id -u", user="root").stdout == "0\n"
    url = f"https://{sandbox.get_host(8000)}"
    assert fetch(url) == 403
    sandbox.set_timeout(120)
    sandbox.pause()
    assert sandbox.get_info().state == "paused"
    sandbox.connect()
    assert fetch(url, {"e2b-traffic-access-token": sandbox.traffic_access_token}) == "built"
    assert all(one.kill() for one in [sandbox, *others]) and not sandbox.kill()
    with pytest.raises(e2b.AuthenticationException):
        e2b.Sandbox.create("mine", api_key="e2b_00")


def test_daytona(context):
    from daytona import Daytona, v2

    with Daytona() as root:
        client = root.v2
        image = client.images.build_from_context(context, name="mine")
        assert client.images.get(image.id, wait="ready").status == "ready"
        options = {
            "labels": LABELS,
            "persistent": True,
            "lifecycle_policy": {"timeout_seconds": 60, "on_timeout": "pause"},
        }
        sandbox, *others = [client.create("mine", name=f"box{number}", **options) for number in range(3)]
        assert sandbox.create_access_token(
            operations=["toolbox:exec"], ports=[], ttl_seconds=300
        ).access_token
        sandbox.process.start(argv=SERVE, user="root")
        link = sandbox.ports.preview_link(8000)
        assert fetch(link.url) == 401
        sandbox.update_lifecycle_policy(timeout_seconds=120)
        sandbox.pause()
        sandbox.resume()
        assert fetch(link.url, {"x-daytona-preview-token": link.token}) == "built"
        sandbox.stop()
        assert client.get(sandbox.id).state == "stopped"
        sandbox.start()
        assert len(list(client.search_iter(labels=LABELS))) == 3
        for one in [sandbox, *others]:
            one.delete()
        with pytest.raises(v2.NotFoundError):
            client.get(sandbox.id)


def test_vercel():
    from vercel import api, sandbox

    async def check():
        options = {
            "tags": LABELS,
            "ports": [8000],
            "execution_time_limit": timedelta(minutes=1),
            "persistent": True,
        }
        first, *others = [await sandbox.create_sandbox(name=f"box{number}", **options) for number in range(3)]
        query = sandbox.SandboxQueryByCreatedAt(tag=sandbox.TagFilter(key="made-by", value="sdk"))
        assert len([one async for one in sandbox.query_sandboxes(query=query)]) == 3
        await first.create_process("sh", ["-c", f"printf kept > /srv/proof; {' '.join(SERVE)}"])
        assert fetch(first.routes[0].url) == "kept"
        await first.extend_execution_time_limit(timedelta(minutes=1))
        await first.stop()
        assert (await sandbox.get_sandbox(name="box0")).status == "stopped"
        first = await sandbox.resume_sandbox(name="box0")
        await first.create_process(SERVE[0], SERVE[1:])
        assert fetch(first.routes[0].url) == "kept"
        for one in [first, *others]:
            await one.destroy()
        with pytest.raises(sandbox.SandboxApiError):
            await sandbox.get_sandbox(name="box0")

    async def in_session():
        async with api.session(
            service_options=[sandbox.SandboxServiceOptions(base_url=os.environ["STAND_IN"])]
        ):
            await check()

    asyncio.run(in_session())


def test_modal(context):
    os.environ["MODAL_SERVER_URL"] = "http://127.0.0.1:8445"
    import modal

    app = modal.App.lookup("mine", create_if_missing=True)
    image = modal.Image.from_registry("debian:trixie-slim").add_local_file(
        context / "proof", "/srv/proof", copy=True
    )
    policy = modal.OutboundPolicy(routes=[modal.OutboundRoute.any().block()])
    options = {"app": app, "image": image, "tags": LABELS, "timeout": 60, "outbound_policy": policy}
    sandbox, *others = [modal.Sandbox.create(*SERVE, name=f"box{number}", **options) for number in range(3)]
    assert len(list(modal.Sandbox.list(app_id=app.app_id, tags=LABELS))) == 3
    way = sandbox.create_connect_token(port=8000)
    assert (fetch(way.url), fetch(way.url, {"Authorization": f"Bearer {way.token}"})) == (401, "built")
    assert sandbox.poll() is None
    with pytest.raises(modal.exception.AlreadyExistsError):
        modal.Sandbox.create(*SERVE, name="box0", **options)
    for one in [sandbox, *others]:
        one.terminate()
    assert sandbox.poll() is not None

    options["experimental_options"] = {"enable_exit_snapshot": True}
    ended = modal.Sandbox.create("sh", "-c", "printf left > /srv/proof", **options)
    options["image"] = ended._experimental_get_exit_snapshot(timeout=60)
    heir = modal.Sandbox.create(*SERVE, **options)
    way = heir.create_connect_token(port=8000)
    assert fetch(way.url, {"Authorization": f"Bearer {way.token}"}) == "left"
    heir.terminate()
    modal.Image.objects.delete(options["image"].object_id)
    with pytest.raises(modal.exception.NotFoundError):
        modal.Sandbox.create(*SERVE, **options)
