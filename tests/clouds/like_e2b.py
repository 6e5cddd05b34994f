"""E2B's API. Requests are read, and answers written, by the models of its own SDK."""

import asyncio
import base64
import io
import json
import tarfile
import uuid
from datetime import UTC, datetime
from urllib.parse import parse_qsl, unquote

import attrs
import machines
from aiohttp import web
from e2b.api.client import models
from e2b.envd.process import process_pb
from vendor import KEY, Refusal, Vendor, operation

FINALIZE = "chmod -R 777 /usr/local/bin /usr/local/share /home/user; chmod 777 /usr/local"
ENVD = {"client_id": "stand-in", "envd_version": "0.6.0"}


def unknown_fields(model):
    if isinstance(model, list):
        return [name for item in model for name in unknown_fields(item)]
    if not attrs.has(type(model)):
        return []
    inner = [getattr(model, field.name) for field in attrs.fields(type(model))]
    return [*getattr(model, "additional_properties", {}), *unknown_fields(inner)]


def answer(model, status=200):
    return web.json_response(model.to_dict(), status=status)


def moment(seconds):
    return datetime.fromtimestamp(seconds, UTC)


def envelope(flags, message):
    data = json.dumps(message).encode()
    return bytes([flags]) + len(data).to_bytes(4) + data


class E2B(Vendor):
    longest_run = 3600

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.images, self.plans, self.files = {}, {}, {}

    def routes(self):
        return [
            web.post("/v3/templates", self.open_build),
            web.get("/v2/templates/{name}", self.template),
            web.get("/templates/{name}/files/{hash}", self.file_link),
            web.put("/storage/{hash}", self.store),
            web.post("/v2/templates/{name}/builds/{build}", self.start_build),
            web.get("/templates/{name}/builds/{build}/status", self.build_status),
            web.post("/v2/sandboxes", self.create),
            web.get("/v2/sandboxes", self.find),
            web.get("/sandboxes/{id}", self.state),
            web.delete("/sandboxes/{id}", self.remove),
            web.post("/sandboxes/{id}/timeout", self.extend),
            web.post("/sandboxes/{id}/pause", self.rest),
            web.post("/v2/sandboxes/{id}/connect", self.connect),
        ]

    def authenticate(self, request):
        if request.headers.get("X-API-KEY") != KEY:
            raise Refusal(401, f"this is no key: {request.headers.get('X-API-KEY')}")

    def worded(self, refusal):
        error = models.Error(refusal.status, refusal.message, refusal.code or models.error.UNSET)
        response = answer(error, refusal.status)
        if refusal.code == "quota":
            response.headers["Should-Retry"] = "false"
        return response

    def over_quota(self):
        return Refusal(429, "you have reached the maximum number of concurrent sandboxes", "quota")

    async def read(self, request, model):
        found = model.from_dict(await request.json() if await request.read() else {})
        if unknown := unknown_fields(found):
            raise self.complain(f"{model.__name__} has no {unknown}")
        return found

    @operation("build")
    async def template(self, request):
        if (name := request.match_info["name"]) not in self.images:
            raise Refusal(404, f"template '{name}' not found")
        now, ready, (_, cpus, memory) = moment(0), models.TemplateBuildStatus.READY, self.images[name]
        build = models.TemplateBuild(uuid.uuid4(), ready, now, now, cpus, memory)
        return answer(
            models.TemplateV2(
                name, [name], False, now, now, None, None, 0, 1, False, ready, default_build=build
            )
        )

    @operation("build")
    async def open_build(self, request):
        asked, build = await self.read(request, models.TemplateBuildRequestV3), str(uuid.uuid4())
        self.plans[build] = {
            "size": (asked.cpu_count or 2, asked.memory_mb or 1024),
            "status": "waiting",
            "log": [],
        }
        return answer(models.TemplateRequestResponseV3(asked.name, build, False, [asked.name], [], []), 202)

    @operation("build")
    async def file_link(self, request):
        name = request.match_info["hash"]
        return answer(models.TemplateBuildFileUpload(name in self.files, f"{self.url}/storage/{name}"), 201)

    @operation("build")
    async def store(self, request):
        self.files[request.match_info["hash"]] = await request.read()
        return web.Response()

    def step(self, step):
        if step.type_ == "RUN":
            return step.args[0], b""
        with tarfile.open(fileobj=io.BytesIO(self.files[step.files_hash]), mode="r:gz") as archive:
            return machines.copy(step.args[1], archive.extractfile(step.args[0]).read())

    @operation("build")
    async def start_build(self, request):
        asked, plan = (
            await self.read(request, models.TemplateBuildStartV2),
            self.plans[request.match_info["build"]],
        )

        async def build():
            try:
                image = (
                    self.images[asked.from_template][0]
                    if asked.from_template
                    else machines.debian(asked.from_image)
                )
                if asked.steps:
                    self.builds += 1
                    steps = [*map(self.step, asked.steps), (FINALIZE, b"")]
                    image = await machines.build(image, steps, plan["log"].append)
                self.images[request.match_info["name"]], plan["status"] = (image, *plan["size"]), "ready"
            except Exception as error:
                plan.update(status="error", reason=models.BuildStatusReason(str(error)))

        plan["status"] = "building"
        self.background(build())
        return web.Response(status=202)

    @operation("build")
    async def build_status(self, request):
        name, build = request.match_info.values()
        plan = self.plans[build]
        lines = plan["log"][int(request.query.get("logsOffset", 0)) :]
        entries = [models.BuildLogEntry(moment(0), line, models.LogLevel.INFO) for line in lines]
        status, reason = models.TemplateBuildStatus(plan["status"]), plan.get("reason", models.error.UNSET)
        return answer(models.TemplateBuildInfo([], entries, name, build, status, reason))

    def handle(self, machine, status):
        tokens = {"envd_access_token": machine.token[::-1], "traffic_access_token": machine.token}
        return answer(
            models.Sandbox(machine.template, machine.id, **ENVD, **tokens, domain=f"site.test:{self.port}"),
            status,
        )

    def describe(self, machine):
        return {
            "template_id": machine.template,
            "sandbox_id": machine.id,
            "started_at": moment(machine.started_at),
            "end_at": moment(machine.ends_at),
            "cpu_count": 2,
            "memory_mb": machine.memory_mib,
            "disk_size_mb": 10240,
            "state": models.SandboxState("paused" if machine.state in ("paused", "stopped") else "running"),
            "paused_retention_seconds": None,
            "expires_at": None,
            "metadata": machine.labels,
            **ENVD,
        }

    @operation("create")
    async def create(self, request):
        asked, key = await self.read(request, models.NewSandboxV2), request.headers.get("Idempotency-Key")
        if machine := self.repeated(key):
            if machine.state == "starting":
                raise Refusal(409, "that request is under way", "idempotency_in_progress")
            return self.handle(machine, 201)
        if asked.template_id not in self.images:
            raise Refusal(404, f"template '{asked.template_id}' not found")
        (image, _, memory), network = (
            self.images[asked.template_id],
            asked.network or models.SandboxNetworkConfig(),
        )
        timeout = self.check_timeout(asked.timeout or 300)
        domains = (network.allow_out or []) if network.deny_out == ["0.0.0.0/0"] else None
        machine = self.admit(image, key, labels=asked.metadata or {}, domains=domains, memory_mib=memory)
        machine.template, machine.is_public = asked.template_id, network.allow_public_traffic is not False
        await machine.start()
        machine.end_in(timeout, machine.pause if asked.auto_pause else machine.remove)
        return self.handle(machine, 201)

    @operation("find")
    async def find(self, request):
        labels = {
            unquote(name): unquote(value) for name, value in parse_qsl(request.query.get("metadata", ""))
        }
        page, cursor = self.page(labels, request.query.get("nextToken"))
        listed = [
            models.ListedSandbox(**self.describe(one)).to_dict() for one in page if one.state != "starting"
        ]
        return web.json_response(listed, headers={"X-Next-Token": cursor} if cursor else {})

    @operation("state")
    async def state(self, request):
        machine = self.machine(request.match_info["id"])
        detail = models.SandboxDetail(**self.describe(machine))
        if mode := {"paused": "full", "stopped": "filesystem"}.get(machine.state):
            detail.pause_mode = models.SandboxPauseMode(mode)
        return answer(detail)

    @operation("remove")
    async def remove(self, request):
        await self.machine(request.match_info["id"]).remove()
        return web.Response(status=204)

    @operation("extend")
    async def extend(self, request):
        asked, machine = (
            await self.read(request, models.SandboxTimeoutRequest),
            self.machine(request.match_info["id"]),
        )
        if machine.state != "running":
            raise Refusal(404, "the sandbox does not run")
        machine.end_in(self.check_timeout(asked.timeout), machine.ending)
        return web.Response(status=204)

    @operation("rest")
    async def rest(self, request):
        asked, machine = (
            await self.read(request, models.SandboxPauseRequest),
            self.machine(request.match_info["id"]),
        )
        if machine.state != "running":
            raise Refusal(409, "the sandbox is paused already")
        await (machine.stop() if asked.memory is False else machine.pause())
        return web.Response(status=204)

    @operation("reach")
    async def connect(self, request):
        asked, machine = (
            await self.read(request, models.ConnectSandboxV2),
            self.machine(request.match_info["id"]),
        )
        timeout, is_resumed = self.check_timeout(asked.timeout or 300), machine.state != "running"
        await machine.wake()
        if is_resumed or datetime.now().timestamp() + timeout > machine.ends_at:
            machine.end_in(timeout, machine.ending)
        return self.handle(machine, 201 if is_resumed else 200)

    def admit_traffic(self, request, machine, port):
        if port == 49983:
            if request.headers.get("X-Access-Token") != machine.token[::-1]:
                raise Refusal(401, "that is not the sandbox's token")
        elif not machine.is_public and request.headers.get("e2b-traffic-access-token") != machine.token:
            raise Refusal(403, "the sandbox is not public")

    async def forward(self, request, machine, port):
        request["machine"] = machine
        return await (self.launch(request) if port == 49983 else super().forward(request, machine, port))

    @operation("launch")
    async def launch(self, request):
        body = await request.read()
        is_connect = (
            request.content_type == "application/connect+json" and int.from_bytes(body[:5]) == len(body) - 5
        )
        if request.path != "/process.Process/Start" or not is_connect:
            raise self.complain(f"{request.path} is no call of envd's")
        process = process_pb.StartRequest.from_json(body[5:]).process
        user = (
            base64.b64decode(request.headers.get("Authorization", "Basic dXNlcjo=")[6:]).decode().rstrip(":")
        )
        status, output = await asyncio.wait_for(
            request["machine"].run([process.cmd, *process.args], user=user), 30
        )
        events = [
            {"start": {"pid": 2}},
            *([{"data": {"stdout": base64.b64encode(output).decode()}}] if output else []),
            {"end": {"exitCode": status, "exited": True}},
        ]
        stream = b"".join(envelope(0, {"event": event}) for event in events) + envelope(2, {})
        return web.Response(body=stream, content_type="application/connect+json")
