"""Daytona's API v2. Requests are read, and answers checked, by the models of its own SDK."""

import asyncio
import hashlib
import importlib
import io
import json
import re
import tarfile
import time
from datetime import UTC, datetime

import machines
import pydantic
from aiohttp import web
from vendor import KEY, Refusal, Vendor, operation

PART_BYTES = 5 << 20
# Its search is eventually consistent.
INDEX_LAG = 1
CODES = {
    400: "BAD_REQUEST",
    401: "UNAUTHORIZED",
    403: "FORBIDDEN",
    404: "NOT_FOUND",
    409: "CONFLICT",
    429: "RATE_LIMITED",
}


def model(name, api="api"):
    module = re.sub("(?<!^)([A-Z])", r"_\1", name).lower()
    return getattr(importlib.import_module(f"daytona.v2._gen.{api}.models.{module}"), name)


def unknown_fields(found):
    if not isinstance(found, pydantic.BaseModel):
        return []
    inner = [name for _, value in found for name in unknown_fields(value)]
    return [*getattr(found, "additional_properties", {}), *inner]


def answer(name, body, status=200, api="api"):
    model(name, api).from_dict(body)
    return web.json_response(body, status=status)


def moment(seconds=None):
    return datetime.fromtimestamp(seconds or time.time(), UTC).isoformat()


class Daytona(Vendor):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.images, self.uploads = {}, {}

    def routes(self):
        return [
            web.post("/build-contexts", self.open_upload),
            web.put("/storage/{id}/{part}", self.store),
            web.post("/build-contexts/{id}/complete", self.complete_upload),
            web.post("/images", self.start_build),
            web.get("/images/{name}", self.image),
            web.delete("/images/{name}", self.delete_image),
            web.post("/sandboxes", self.create),
            web.get("/sandboxes/search", self.find),
            web.get("/sandboxes/batch-wait", self.states),
            web.get("/sandboxes/{id}", self.state),
            web.delete("/sandboxes/{id}", self.remove),
            web.patch("/sandboxes/{id}/lifecycle-policy", self.extend),
            web.post("/sandboxes/{id}/{verb:pause|stop}", self.rest),
            web.post("/sandboxes/{id}/{verb:resume|start}", self.wake),
            web.post("/sandboxes/{id}/access-token", self.mint),
            web.put("/sandboxes/{id}/ports/{port}", self.expose),
            web.get("/sandboxes/{id}/ports/{port}", self.exposure),
            web.post("/sandboxes/{id}/ports/{port}/preview-url", self.reach),
            web.post("/toolbox/{id}/processes", self.launch),
        ]

    def worded(self, refusal):
        code = refusal.code or CODES.get(refusal.status, "SERVICE_UNAVAILABLE")
        body = {
            "code": code,
            "message": refusal.message,
            "source": "DAYTONA_API",
            "retry_after_seconds": refusal.wait,
        }
        return answer("ErrorBody", body, refusal.status)

    def over_quota(self):
        return Refusal(429, "the organization is at its limit of concurrent sandboxes", "LIMIT_EXCEEDED")

    async def read(self, request, name, api="api"):
        try:
            found = model(name, api).from_dict(await request.json() if await request.read() else {})
        except pydantic.ValidationError as error:
            raise self.complain(str(error)) from None
        if unknown := unknown_fields(found):
            raise self.complain(f"{name} has no {unknown}")
        return found

    def upload(self, key, state):
        asked = self.uploads[key]["asked"]
        parts = [
            {
                "part_number": number + 1,
                "bytes": min(PART_BYTES, asked.bytes - start),
                "url": f"{self.url}/storage/{key}/{number}",
            }
            for number, start in enumerate(range(0, asked.bytes, PART_BYTES))
        ]
        body = {
            "id": key,
            "bytes": asked.bytes,
            "sha256": asked.sha256,
            "dockerfile": "Dockerfile",
            "region_id": "us",
        }
        return answer(
            "BuildContextUpload", {**body, "state": state, "parts": parts if state == "uploading" else []}
        )

    @operation("build")
    async def open_upload(self, request):
        key = f"upload{len(self.uploads)}"
        self.uploads[key] = {
            "asked": await self.read(request, "CreateBuildContextUploadRequest"),
            "parts": {},
        }
        return self.upload(key, "uploading")

    @operation("build")
    async def store(self, request):
        self.uploads[request.match_info["id"]]["parts"][
            int(request.match_info["part"])
        ] = await request.read()
        return web.Response()

    @operation("build")
    async def complete_upload(self, request):
        await self.read(request, "CompleteBuildContextUploadRequest")
        upload = self.uploads[request.match_info["id"]]
        upload["archive"] = b"".join(part for _, part in sorted(upload["parts"].items()))
        if hashlib.sha256(upload["archive"]).hexdigest() != upload["asked"].sha256:
            raise self.complain("the upload does not match its hash")
        return self.upload(request.match_info["id"], "ready")

    @operation("build")
    async def start_build(self, request):
        asked = await self.read(request, "CreateImageRequest")
        if asked.name in self.images:
            raise Refusal(409, "that name is taken", "IMAGE_NAME_TAKEN")
        image = self.images[asked.name] = {"status": "building"}

        async def build():
            with tarfile.open(
                fileobj=io.BytesIO(self.uploads[asked.context_upload_id]["archive"])
            ) as context:
                files = {
                    member.name: context.extractfile(member).read() for member in context if member.isfile()
                }
            (_, base), *lines = [line.split(" ", 1) for line in files["Dockerfile"].decode().splitlines()]
            steps = [
                (rest, b"") if verb == "RUN" else machines.copy(f"/{rest.split()[0]}", files[rest.split()[0]])
                for verb, rest in lines
            ]
            try:
                self.builds += 1
                image.update(
                    checkpoint=await machines.build(machines.debian(base), steps, len), status="ready"
                )
            except Exception as error:
                image.update(status="failed", error=str(error))

        self.background(build())
        return answer("AsyncOperation", {"id": asked.name, "status": "queued"}, 202)

    @operation("build")
    async def image(self, request):
        if (image := self.images.get(name := request.match_info["name"])) is None:
            raise Refusal(404, f"there is no image {name}", "IMAGE_NOT_FOUND")
        while "wait" in request.query and image["status"] == "building":
            await asyncio.sleep(0.1)
        flags = dict.fromkeys(["anonymous", "default", "deprecated", "format_outdated", "platform"], False)
        kinds = {"class": "linux", "origin": "dockerfile", "retention": "permanent", "format_version": 1}
        times = {"created_at": moment(), "updated_at": moment()}
        return answer(
            "Image",
            {
                "id": name,
                "name": name,
                "status": image["status"],
                "error": image.get("error"),
                **flags,
                **kinds,
                **times,
            },
        )

    @operation("build")
    async def delete_image(self, request):
        del self.images[request.match_info["name"]]
        return web.Response(status=204)

    def policy(self, machine):
        return {"wake_on_request": False, "on_timeout": "pause", "timeout_at": moment(machine.ends_at)}

    def describe(self, machine):
        status = "booting" if machine.state == "starting" else machine.change or machine.state
        return {
            **{
                "id": machine.id,
                "name": machine.name,
                "status": status,
                "labels": machine.labels,
                "class": "linux",
            },
            **{"cpu": 1, "cores_max": 1, "memory_mib": machine.memory_mib, "disk_mib": 10240, "port_map": []},
            **{
                "region_id": "us",
                "toolbox_proxy_url": f"{self.url}/toolbox",
                "persistent": machine.is_persistent,
            },
            **{"lifecycle_policy": self.policy(machine), "cursor": machine.id},
        }

    def change(self, machine, status, work):
        """Daytona answers at once, and does the work afterwards."""

        async def finish():
            await work()
            machine.change = None

        machine.change = status
        self.background(finish())
        return answer("AsyncOperation", {"id": machine.id, "status": status}, 202)

    def steady(self, request, state=None):
        machine = self.machine(request.match_info["id"])
        if machine.change:
            raise Refusal(409, "the sandbox is changing", "SANDBOX_TRANSITION_IN_PROGRESS", 1)
        if state and (machine.state != state or not machine.is_persistent):
            raise Refusal(409, f"the sandbox is not persistent and {state}")
        return machine

    @operation("create")
    async def create(self, request):
        asked = await self.read(request, "CreateSandboxRequest")
        if not (machine := self.repeated(asked.idempotency_key)):
            if self.images.get(asked.image, {}).get("status") != "ready":
                raise Refusal(404, f"there is no image {asked.image}", "IMAGE_NOT_FOUND")
            rules, policy = asked.network_policy, asked.lifecycle_policy
            machine = self.admit(
                self.images[asked.image]["checkpoint"],
                asked.idempotency_key,
                name=asked.name or "unnamed",
                labels=asked.labels,
                domains=rules and (rules.allow_domains or []),
                memory_mib=asked.memory_max_mib or 4096,
            )
            machine.is_persistent, machine.ports = bool(asked.persistent), set()
            machine.timeout = policy.timeout_seconds if policy else 300
            machine.end_in(
                machine.timeout, machine.pause if policy and policy.on_timeout == "pause" else machine.remove
            )
            self.change(machine, "booting", machine.start)
        deadline = time.time() + (3 if asked.wait_seconds is None else asked.wait_seconds)
        while machine.change and time.time() < deadline:
            await asyncio.sleep(0.02)
        return answer("SandboxCreateOperation", {**self.describe(machine), "wait_cap_seconds": 60}, 202)

    @operation("find")
    async def find(self, request):
        page, cursor = self.page(json.loads(request.query.get("labels", "{}")), request.query.get("cursor"))
        listed = [self.describe(one) for one in page if one.created_at + INDEX_LAG < time.time()]
        return answer(
            "SandboxSearchPage",
            {"sandboxes": listed, "next_cursor": cursor, "total": len(listed), "total_relation": "gte"},
        )

    @operation("state")
    async def state(self, request):
        return answer("Sandbox", self.describe(self.machine(request.match_info["id"])))

    async def states(self, request):
        await asyncio.sleep(0.1)
        asked = ",".join(request.query.getall("ids"))
        return answer(
            "SandboxList", {"sandboxes": [self.describe(one) for one in self.living() if one.id in asked]}
        )

    @operation("remove")
    async def remove(self, request):
        await (machine := self.machine(request.match_info["id"])).remove()
        return answer("AsyncOperation", {"id": machine.id, "status": "deleting"}, 202)

    @operation("extend")
    async def extend(self, request):
        asked, machine = await self.read(request, "UpdateSandboxLifecyclePolicyRequest"), self.steady(request)
        machine.end_in(asked.timeout_seconds, machine.ending)
        return answer("SandboxLifecyclePolicy", {"id": machine.id, "lifecycle_policy": self.policy(machine)})

    @operation("rest")
    async def rest(self, request):
        machine, pauses = self.steady(request, "running"), request.match_info["verb"] == "pause"
        return self.change(machine, *(("pausing", machine.pause) if pauses else ("stopping", machine.stop)))

    @operation("wake")
    async def wake(self, request):
        resumes = request.match_info["verb"] == "resume"
        await self.read(request, "ResumeSandboxRequest" if resumes else "StartSandboxRequest")
        machine = self.steady(request, "paused" if resumes else "stopped")
        machine.end_in(machine.timeout, machine.ending)
        return self.change(machine, "booting", machine.wake)

    @operation("launch")
    async def mint(self, request):
        asked, machine = (
            await self.read(request, "MintSandboxAccessTokenRequest"),
            self.machine(request.match_info["id"]),
        )
        token = {
            "access_token": machine.token,
            "token_type": "Bearer",
            "expires_at": moment(time.time() + 300),
        }
        return answer(
            "SandboxAccessToken", {**token, "operations": asked.operations or [], "ports": asked.ports}
        )

    @operation("launch")
    async def expose(self, request):
        if (await self.read(request, "SetSandboxPortRequest")).public:
            raise self.complain("a port was made public")
        self.machine(request.match_info["id"]).ports.add(int(request.match_info["port"]))
        return await self.exposure(request)

    def preview(self, request):
        machine, port = self.machine(request.match_info["id"]), int(request.match_info["port"])
        if port not in machine.ports:
            raise Refusal(404, "that port is not exposed")
        return {"port": port, "url": f"https://{self.host(machine, port)}/", "token": machine.token}

    async def exposure(self, request):
        return answer("SandboxPort", {**self.preview(request), "public": False, "created_at": moment()})

    @operation("reach")
    async def reach(self, request):
        return answer("PreviewUrl", self.preview(request))

    def admit_traffic(self, request, machine, port):
        if port not in machine.ports or request.headers.get("x-daytona-preview-token") != machine.token:
            raise Refusal(401, "that is not the port's token")

    @operation("launch")
    async def launch(self, request):
        machine = self.machine(request.match_info["id"])
        if KEY in request.headers["Authorization"] and request.headers["User-Agent"].startswith("deskbox"):
            raise self.complain("the account's key was sent to a sandbox")
        if request.headers["Authorization"][7:] not in (machine.token, KEY) or machine.state != "running":
            raise Refusal(401, "that is not a running sandbox's token")
        asked = await self.read(request, "CreateProcessRequest", "toolbox")
        await machine.spawn(asked.argv, user=asked.user or "root", stdout=-3, stderr=-3)
        record = {
            "id": "p1",
            "kind": "exec",
            "state": "running",
            "stdin": "none",
            "keepLogs": "until_cleanup",
        }
        return answer(
            "ProcessDto",
            {**record, "truncatedHead": False, "cwd": "/", "createdAt": moment()},
            201,
            "toolbox",
        )
