"""Vercel Sandbox's API. A request must be what the SDK's own model writes, and an answer what that reads.

Images go to a real registry, which the test starts.
"""

import asyncio
import base64
import hashlib
import json
import os
import time
from datetime import timedelta
from pathlib import Path

import aiohttp
import machines
import zstandard
from aiohttp import web
from vendor import KEY, Refusal, Vendor, operation
from vercel.sandbox._internal import api_client, models

TEAM, PROJECT = "team_1", "prj_1"
CODES = {400: "bad_request", 401: "forbidden", 404: "not_found", 409: "conflict", 429: "rate_limited"}
READERS = {
    "timeout": lambda value: timedelta(milliseconds=value),
    "duration": lambda value: timedelta(milliseconds=value),
    "snapshotExpiration": lambda value: models._parse_snapshot_expiration(timedelta(milliseconds=value)),
    "keepLastSnapshots": lambda value: models.SnapshotRetention(count=value["count"]),
    "networkPolicy": lambda value: models.NetworkPolicy(
        mode=value.get("mode", "custom"), allow=value.get("allow", {})
    ),
    "tags": lambda value: (
        value
        if isinstance(value, dict)
        else models.TagFilter(**dict(zip(["key", "value"], value.split(":"), strict=True)))
    ),
}


def answer(model, body):
    model.model_validate(body)
    return web.json_response(body)


def milliseconds(seconds):
    return int(seconds * 1000)


class Vercel(Vendor):
    longest_run = 45 * 60

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.images = {}

    def routes(self):
        return [
            web.get(f"/v2/teams/{TEAM}", self.names),
            web.get(f"/v9/projects/{PROJECT}", self.names),
            web.post("/v3/sandboxes", self.create),
            web.get("/v2/sandboxes", self.find),
            web.get("/v2/sandboxes/{name}", self.state),
            web.delete("/v2/sandboxes/{name}", self.remove),
            web.post("/v2/sandboxes/sessions/{session}/cmd", self.launch),
            web.post("/v2/sandboxes/sessions/{session}/extend-timeout", self.extend),
            web.post("/v2/sandboxes/sessions/{session}/stop", self.rest),
        ]

    def authenticate(self, request):
        super().authenticate(request)
        if request.query.get("teamId") != TEAM:
            raise Refusal(403, "that is not the token's team")

    def worded(self, refusal):
        error = {
            "code": refusal.code or CODES.get(refusal.status, "internal_server_error"),
            "message": refusal.message,
        }
        return web.json_response({"error": error}, status=refusal.status)

    def over_quota(self):
        return Refusal(402, "the plan's limit of concurrent sandboxes is reached", "payment_required")

    def read(self, model, written):
        names = {field.serialization_alias or name: name for name, field in model.model_fields.items()}
        try:
            found = model(
                **{names[key]: READERS.get(key, lambda same: same)(value) for key, value in written.items()}
            )
        except (KeyError, TypeError, ValueError) as error:
            raise self.complain(f"{model.__name__}: {error!r}") from None
        if any(
            str(found.to_api_dict()[key]) != str(value) and found.to_api_dict()[key] != value
            for key, value in written.items()
        ):
            raise self.complain(f"the SDK writes {found.to_api_dict()}, and not {written}")
        if getattr(found, "project_id", PROJECT) != PROJECT:
            raise Refusal(404, "there is no such project")
        return found

    def query(self, request, model):
        return self.read(model, {key: value for key, value in request.query.items() if key != "teamId"})

    @operation("build")
    async def names(self, _):
        return web.json_response({"slug": "acme", "name": "desks"})

    async def prepare(self, reference):
        """The lowest layer must be the local image's own, and the others go on that."""
        login = base64.b64encode(f"{TEAM}:{KEY}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Accept": "application/vnd.oci.image.manifest.v1+json"}
        repository, _, tag = reference.partition(":")
        async with aiohttp.ClientSession(
            f"https://{os.environ['VERCEL_VCR_REGISTRY']}", headers=headers
        ) as registry:

            async def fetch(path):
                async with registry.get(f"/v2/acme/desks/{repository}/{path}") as response:
                    if response.status != 200:
                        raise Refusal(404, f"there is no image {reference}")
                    return await response.read()

            manifest = json.loads(await fetch(f"manifests/{tag}"))
            config = json.loads(await fetch(f"blobs/{manifest['config']['digest']}"))
            lowest, *others = [layer["digest"] for layer in manifest["layers"]]
            layers = [zstandard.decompress(await fetch(f"blobs/{digest}"), 1 << 30) for digest in others]
        assert (
            Path(os.environ["IMAGE_LAYERS"], f"{lowest[7:]}.tar.zst").exists()
            and config["architecture"] == "amd64"
        )
        assert config["rootfs"]["diff_ids"][1:] == [
            f"sha256:{hashlib.sha256(layer).hexdigest()}" for layer in layers
        ]
        self.builds += 1
        return await machines.build(None, [("tar -xC /", layer) for layer in layers], len)

    async def image(self, reference):
        if reference is None:
            return None
        preparing = self.images.setdefault(reference, None) or asyncio.ensure_future(self.prepare(reference))
        self.images[reference] = preparing
        if not (await asyncio.wait([preparing], timeout=0.5))[0]:
            raise Refusal(409, "the image is being prepared", "image_not_ready")
        if preparing.exception():
            del self.images[reference]
        return preparing.result()

    def describe(self, machine):
        status = {"starting": "pending", "gone": "stopped"}.get(machine.state, machine.state)
        status = "stopping" if machine.turn.locked() and status == "stopped" else status
        times = {"createdAt": milliseconds(machine.created_at), "updatedAt": milliseconds(time.time())}
        session = {
            **{"id": f"{machine.id}_{machine.runs}", "status": status, "cwd": "/", "region": "iad1", **times},
            **{
                "memory": machine.memory_mib,
                "vcpus": machine.memory_mib // 2048,
                "requestedAt": times["createdAt"],
            },
            **{
                "startedAt": milliseconds(machine.started_at),
                "timeout": milliseconds(machine.ends_at - machine.started_at),
            },
        }
        sandbox = {
            "name": machine.name,
            "persistent": True,
            "currentSessionId": session["id"],
            "status": status,
            "tags": machine.labels,
            **times,
        }
        if machine.runs > 1 or machine.state == "stopped":
            sandbox["currentSnapshotId"] = f"snap_{machine.runs}"
        if machine.reason == "died" and machine.state == "stopped":
            session.update(status="failed", sourceSnapshotId=sandbox["currentSnapshotId"])
        routes = [
            {"port": port, "subdomain": machine.id, "url": f"https://{self.host(machine, port)}"}
            for port in machine.ports
        ]
        return {"sandbox": sandbox, "session": session, "routes": routes}

    def session(self, request):
        key, run = request.match_info["session"].split("_")
        if (machine := self.machine(key)).state != "running" or machine.runs != int(run):
            raise Refusal(410, "the session has stopped", "sandbox_stopped")
        return machine

    @operation("create")
    async def create(self, request):
        asked = self.read(api_client._CreateSandboxRequest, await request.json())
        image, policy = await self.image(asked.image), asked.network_policy
        if any(machine.name == asked.name for machine in self.living()):
            raise Refusal(400, "that name is taken")
        timeout, cpus = (
            self.check_timeout(asked.timeout.total_seconds()),
            asked.resources.vcpus if asked.resources else 2,
        )
        domains = None if policy is None or policy.mode == "allow-all" else list(policy.allow)
        machine = self.admit(
            image, name=asked.name, labels=asked.tags, domains=domains, memory_mib=cpus * 2048
        )
        machine.ports, machine.timeout = asked.ports, timeout
        await machine.start()
        machine.end_in(timeout, machine.remove if asked.persistent is False else machine.stop)
        return answer(api_client._SandboxResponse, self.describe(machine))

    @operation("find")
    async def find(self, request):
        asked = self.query(request, api_client._QuerySandboxesRequest)
        page, cursor = self.page({asked.tag.key: asked.tag.value} if asked.tag else {}, asked.cursor)
        listed = [self.describe(machine)["sandbox"] for machine in page]
        return answer(
            api_client._SandboxesResponse,
            {"sandboxes": listed, "pagination": {"count": len(listed), "next": cursor}},
        )

    @operation("state")
    async def state(self, request):
        asked, machine = (
            self.query(request, api_client._GetSandboxRequest),
            self.machine(request.match_info["name"]),
        )
        if asked.resume and machine.state == "stopped":
            if machine.turn.locked():
                raise Refusal(422, "the sandbox is stopping", "sandbox_stopping")
            await machine.wake()
            machine.end_in(machine.timeout, machine.ending)
        return answer(api_client._SandboxResponse, self.describe(machine))

    @operation("remove")
    async def remove(self, request):
        await (machine := self.machine(request.match_info["name"])).remove()
        return answer(api_client._SandboxResponse, self.describe(machine))

    @operation("launch")
    async def launch(self, request):
        asked, machine = self.read(api_client._RunCommandRequest, await request.json()), self.session(request)
        if asked.sudo and (await machine.run(["which", "sudo"]))[0] != 0:
            raise Refusal(400, "executable file not found in $PATH: sudo")
        await machine.spawn([asked.command, *asked.args], stdout=-3, stderr=-3)
        command = {
            "id": "cmd_1",
            "name": asked.command,
            "args": asked.args,
            "cwd": "/",
            "exitCode": None,
            "startedAt": 0,
        }
        return answer(
            api_client._CommandResponse, {"command": {**command, "sessionId": request.match_info["session"]}}
        )

    @operation("extend")
    async def extend(self, request):
        asked, machine = (
            self.read(api_client._ExtendTimeoutRequest, await request.json()),
            self.session(request),
        )
        ends_at = machine.ends_at + asked.duration.total_seconds()
        self.check_timeout(ends_at - machine.started_at)
        machine.end_in(ends_at - time.time(), machine.ending)
        return answer(api_client._RuntimeSessionResponse, self.describe(machine))

    @operation("rest")
    async def rest(self, request):
        await (machine := self.session(request)).stop()
        return answer(api_client._RuntimeSessionResponse, self.describe(machine))

    def admit_traffic(self, _request, machine, port):
        if port not in machine.ports:
            raise Refusal(404, "that port has no route")
