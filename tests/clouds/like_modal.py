"""Modal's gRPC service, served from the descriptors of its own SDK."""

import asyncio
import hashlib

import grpclib
import machines
from aiohttp import web
from google.protobuf import unknown_fields
from google.protobuf.empty_pb2 import Empty
from grpclib import Status
from modal_proto import api_pb2 as api
from vendor import KEY, Refusal, Vendor, operation

TOKEN = "e30.eyJleHAiOiA0MDAwMDAwMDAwfQ.signed"
STATUSES = {
    400: Status.INVALID_ARGUMENT,
    401: Status.UNAUTHENTICATED,
    402: Status.RESOURCE_EXHAUSTED,
    404: Status.NOT_FOUND,
    409: Status.ALREADY_EXISTS,
    429: Status.RESOURCE_EXHAUSTED,
    500: Status.INTERNAL,
}
RESULT = api.GenericResult


def has_unknown_fields(message):
    inner = [
        item
        for field, value in message.ListFields()
        if field.message_type and not field.message_type.GetOptions().map_entry
        for item in (value if field.is_repeated else [value])
    ]
    return len(unknown_fields.UnknownFieldSet(message)) > 0 or any(map(has_unknown_fields, inner))


class Modal(Vendor):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.images, self.files, self.mounts, self.exits = {}, {}, {}, {}

    def routes(self):
        return []

    def worded(self, refusal):
        return web.Response(status=refusal.status, text=refusal.message)

    def over_quota(self):
        return Refusal(402, "the workspace is at its limit of concurrent containers")

    def __mapping__(self):
        def handler(method):
            async def handle(stream):
                request, given = await stream.recv_message(), stream.metadata
                try:
                    if (given.get("x-modal-token-id"), given.get("x-modal-token-secret")) != ("ak-1", KEY):
                        raise Refusal(401, f"this is no key: {given.get('x-modal-token-secret')}")
                    if method.name.startswith("Sandbox") and given.get("x-modal-auth-token") != TOKEN:
                        raise self.complain(f"{method.name} lacks its token")
                    if not hasattr(self, method.name):
                        raise self.complain(f"the stand-in lacks {method.name}")
                    if has_unknown_fields(request):
                        raise self.complain(f"{method.name} has fields that Modal does not know")
                    self.idempotency_key = given.get("x-idempotency-key")
                    await stream.send_message(await getattr(self, method.name)(request))
                except Refusal as refusal:
                    details = [api.RPCRetryPolicy(retry_after_secs=refusal.wait or 0.1)] * (
                        refusal.status == 429
                    )
                    status = STATUSES.get(refusal.status, Status.UNAVAILABLE)
                    raise grpclib.GRPCError(status, refusal.message, details) from None

            shape = (
                grpclib.const.Cardinality.UNARY_STREAM
                if method.server_streaming
                else grpclib.const.Cardinality.UNARY_UNARY
            )
            return grpclib.const.Handler(
                handle, shape, method.input_type._concrete_class, method.output_type._concrete_class
            )

        methods = api.DESCRIPTOR.services_by_name["ModalClient"].methods
        return {f"/modal.client.ModalClient/{one.name}": handler(one) for one in methods}

    async def ClientHello(self, _):
        return api.ClientHelloResponse()

    async def AuthTokenGet(self, _):
        return api.AuthTokenGetResponse(token=TOKEN)

    async def AppGetOrCreate(self, request):
        if request.object_creation_type != api.OBJECT_CREATION_TYPE_CREATE_IF_MISSING:
            raise Refusal(404, "there is no such app")
        return api.AppGetOrCreateResponse(app_id="ap-1")

    async def EnvironmentGetOrCreate(self, _):
        metadata = api.EnvironmentMetadata(
            name="main", settings=api.EnvironmentSettings(image_builder_version="2026.10")
        )
        return api.EnvironmentGetOrCreateResponse(environment_id="en-1", metadata=metadata)

    async def MountBatchedCheckExistence(self, request):
        missing = set(request.sha256_hex_hashes) - self.files.keys()
        return api.MountBatchedCheckExistenceResponse(missing_sha256_hex_hashes=missing)

    @operation("build")
    async def MountPutFile(self, request):
        if request.HasField("data"):
            if hashlib.sha256(request.data).hexdigest() != request.sha256_hex or len(request.data) >= 4 << 20:
                raise self.complain("the file is too large, or does not match its hash")
            self.files[request.sha256_hex] = request.data
        return api.MountPutFileResponse(exists=request.sha256_hex in self.files)

    @operation("build")
    async def MountGetOrCreate(self, request):
        files = {file.filename: self.files[file.sha256_hex] for file in request.files}
        key = "mo-" + hashlib.sha256("".join(file.sha256_hex for file in request.files).encode()).hexdigest()
        self.mounts[key] = files
        return api.MountGetOrCreateResponse(mount_id=key)

    async def build(self, image, log):
        (_, base), *lines = [line.split(" ", 1) for line in image.dockerfile_commands]
        bases, steps = {one.docker_tag: one.image_id for one in image.base_images}, []
        for verb, rest in lines:
            files = self.mounts.get(image.context_mount_id, {}).items()
            steps += (
                [(rest, b"")]
                if verb == "RUN"
                else [machines.copy(rest[2:] + name, data) for name, data in files]
            )
        self.builds += base not in bases
        return await machines.build(
            self.image(bases[base]) if base in bases else machines.debian(base), steps, log.append
        )

    def image(self, key):
        if key not in self.images:
            raise Refusal(404, f"there is no image {key}")
        return self.images[key][0].result()

    def remains(self, key):
        if key not in self.exits or not self.exits[key].leaves_files:
            raise Refusal(404, f"there is no image {key}")
        return self.exits[key]

    async def bootable(self, key):
        if key not in self.exits:
            return self.image(key)
        name = f"{key}-{len(self.machines)}"
        await machines.deskbox("checkpoint", "save", self.remains(key).box, name)
        return name

    @operation("remains")
    async def SandboxGetExitSnapshotV2(self, request):
        machine, answer = self.known(request.sandbox_id), api.SandboxGetExitSnapshotResponse
        if (key := f"im-exit-{machine.id}") not in self.exits:
            raise Refusal(400, "exit snapshots are not enabled for this sandbox")
        if machine.state != "gone" or machine.turn.locked():
            return answer(pending=answer.Pending())
        if machine.reason == "its host has failed":
            return answer(error=answer.Error(error_code=answer.ERROR_CODE_TIMEOUT))
        return answer(success=answer.Success(image_id=key))

    @operation("remove")
    async def ImageDelete(self, request):
        machine = self.remains(request.image_id)
        machine.leaves_files = False
        await machine.put_away("rm")
        return Empty()

    def result(self, key):
        if not (build := self.images[key][0]).done():
            return None
        if error := build.exception():
            return RESULT(status=RESULT.GENERIC_STATUS_FAILURE, exception=str(error))
        return RESULT(status=RESULT.GENERIC_STATUS_SUCCESS)

    @operation("build")
    async def ImageGetOrCreate(self, request):
        if (request.app_id, request.builder_version) != ("ap-1", "2026.10"):
            raise self.complain("the image lacks its app or its builder")
        key, log = "im-" + hashlib.sha256(request.image.SerializeToString()).hexdigest()[:22], []
        if key not in self.images:
            self.images[key] = asyncio.ensure_future(self.build(request.image, log)), log
        return api.ImageGetOrCreateResponse(image_id=key, result=self.result(key))

    @operation("build")
    async def ImageJoinStreaming(self, request):
        build, log = self.images[request.image_id]
        await asyncio.wait([build], timeout=1)
        lines = [api.TaskLogs(data=f"{line}\n") for line in log[int(request.last_entry_id or 0) :]]
        return api.ImageJoinStreamingResponse(
            task_logs=lines, entry_id=str(len(log)), result=self.result(request.image_id)
        )

    def known(self, key):
        if key[3:] not in self.machines:
            raise Refusal(404, f"there is no sandbox {key}")
        return self.machines[key[3:]]

    def domains(self, routes):
        if not routes:
            return None
        *named, last = routes
        if not last.any.redirect.HasField("block") or not all(route.tls.domains for route in named):
            raise self.complain("a policy has TLS routes with domains, and then one that blocks the rest")
        return [name for route in named for name in route.tls.domains]

    async def SandboxCreateV2(self, request):
        return await self.create((request, self.idempotency_key))

    @operation("create")
    async def create(self, order):
        (request, key), asked = order, order[0].definition
        if not (machine := self.repeated(key)):
            wants_snapshot = asked.experimental_options_v2.get("enable_exit_snapshot") == "True"
            if wants_snapshot and asked.runtime == "vm":
                raise Refusal(400, "VM Sandboxes do not support exit snapshots")
            image, routes = await self.bootable(asked.image_id), asked.outbound_policy.routes
            if (
                self.settings["idempotent"]
                and asked.name
                and any(one.name == asked.name for one in self.living())
            ):
                raise Refusal(409, "that name is taken")
            machine = self.admit(
                image,
                key,
                name=asked.name,
                labels={tag.tag_name: tag.tag_value for tag in request.tags},
                domains=self.domains(routes),
                memory_mib=asked.resources.memory_mb_max or 4096,
            )
            if wants_snapshot:
                self.exits[f"im-exit-{machine.id}"], machine.leaves_files = machine, True
            machine.end_in(self.check_timeout(asked.timeout_secs), lambda: machine.remove("timeout"))
            self.background(self.run(machine, list(asked.entrypoint_args), asked.runtime))
        return api.SandboxCreateV2Response(sandbox_id=f"sb-{machine.id}")

    async def run(self, machine, command, runtime):
        await machine.start()
        if runtime == "gvisor":
            command = await machine.under_gvisor(command)
        if machine.state == "running":
            await (
                await machine.spawn(
                    command,
                )
            ).wait()
            await machine.remove("its command has ended")

    @operation("find")
    async def SandboxListPage(self, request):
        page, cursor = self.page({tag.tag_name: tag.tag_value for tag in request.tags}, request.page_token)
        entries = [api.SandboxEntry(sandbox=api.SandboxInfo(id=f"sb-{one.id}")) for one in page]
        return api.SandboxListPageResponse(sandboxes=entries, next_page_token=cursor)

    @operation("state")
    async def SandboxWaitV2(self, request):
        if (machine := self.known(request.sandbox_id)).state != "gone":
            return api.SandboxWaitResponse()
        status = (
            RESULT.GENERIC_STATUS_TIMEOUT if machine.reason == "timeout" else RESULT.GENERIC_STATUS_TERMINATED
        )
        return api.SandboxWaitResponse(result=RESULT(status=status, exception=machine.reason))

    @operation("launch")
    async def SandboxGetTaskIdV2(self, request):
        return api.SandboxGetTaskIdResponse(
            task_id="ta-1" if self.known(request.sandbox_id).state == "running" else None
        )

    @operation("reach")
    async def SandboxCreateConnectTokenV2(self, request):
        machine = self.machine(request.sandbox_id[3:])
        url, token = f"https://{self.host(machine, request.port)}", f"{request.port}{machine.token}"
        return api.SandboxCreateConnectTokenResponse(url=url, token=token)

    @operation("remove")
    async def SandboxTerminateV2(self, request):
        await self.known(request.sandbox_id).remove()
        return api.SandboxTerminateResponse()

    def admit_traffic(self, request, machine, port):
        if request.headers.get("Authorization") != f"Bearer {port}{machine.token}":
            raise Refusal(401, "that is not the port's token")
