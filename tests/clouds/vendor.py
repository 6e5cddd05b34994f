"""What the stand-ins share: their HTTP/1.1 proxy, paged lists, a quota, and the faults that a test orders."""

import asyncio
import contextlib
import functools
import random
import re

import aiohttp
import distance
from aiohttp import web
from machines import Machine

KEY = "key-0123456789abcdef"
PAGE = 2
# Modal's is the smallest that a vendor documents.
LARGEST_MESSAGE = 2 << 20


class Refusal(Exception):
    """An error by its HTTP status, which each stand-in words as its vendor does."""

    def __init__(self, status, message, code=None, wait=None):
        self.status, self.message, self.code, self.wait = status, message, code, wait


def operation(name):
    """Names what a handler does, so that one test can order faults of every vendor."""

    def decorate(handler):
        @functools.wraps(handler)
        async def handle(self, request):
            fault = self.next_fault(name)
            self.calls.append(name)
            if fault.get("status") and not fault.get("after"):
                raise self.injected(fault)
            # As at a vendor, the work goes on when its caller has left.
            answer = await asyncio.shield(self.perform(handler, request, fault))
            if fault.get("status"):
                raise self.injected(fault)
            return answer

        return handle

    return decorate


class Vendor:
    longest_run = 24 * 3600

    def __init__(self, port):
        self.port = port
        self.machines, self.calls, self.faults, self.complaints, self.tunnels = {}, [], [], [], set()
        self.settings = {"quota": 1000, "user": "root", "chaos": 0, "idempotent": True}
        self.random, self.tasks, self.builds, self.orders = random.Random(7), set(), 0, {}
        self.url = f"https://localhost:{port}"

    def background(self, work):
        self.tasks.add(task := asyncio.ensure_future(work))
        task.add_done_callback(self.tasks.discard)

    def next_fault(self, name):
        for fault in self.faults:
            if fault["count"] > 0 and re.fullmatch(fault["on"], name):
                fault["count"] -= 1
                return fault
        if self.random.random() < self.settings["chaos"]:
            status = self.random.choice([429, 500, 502, 503])
            return {"status": status, "after": status != 429 and self.random.random() < 0.5}
        return {}

    def injected(self, fault):
        return Refusal(fault["status"], fault.get("message", "an injected fault"), wait=fault.get("wait"))

    async def perform(self, handler, request, fault):
        if isinstance(request, web.Request):
            await request.read()
        await asyncio.sleep(fault.get("delay", 0))
        return await handler(self, request)

    def complain(self, problem):
        """For a request that the vendor's own models do not take."""
        self.complaints.append(problem)
        return Refusal(400, problem)

    def living(self):
        return [machine for machine in self.machines.values() if machine.state != "gone"]

    def machine(self, key):
        for machine in self.living():
            if key in (machine.id, machine.name):
                return machine
        raise Refusal(404, f"there is no sandbox {key}")

    def page(self, labels, cursor):
        found = [machine for machine in self.living() if labels.items() <= machine.labels.items()]
        end = int(cursor or 0) + PAGE
        return found[end - PAGE : end], str(end) if end < len(found) else None

    def repeated(self, key):
        return self.orders.get(key) if self.settings["idempotent"] else None

    def admit(self, image, key=None, **options):
        if (
            sum(machine.state in ("starting", "running") for machine in self.living())
            >= self.settings["quota"]
        ):
            raise self.over_quota()
        machine = Machine(image, user=self.settings["user"], **options)
        self.machines[machine.id] = machine
        if key:
            self.orders[key] = machine
        return machine

    def check_timeout(self, seconds):
        if seconds > self.longest_run:
            raise Refusal(400, f"the plan lets a sandbox run for at most {self.longest_run} seconds")
        return seconds

    def host(self, machine, port):
        return f"{port}-{machine.id}.site.test:{self.port}"

    def application(self):
        @web.middleware
        async def front(request, handler):
            try:
                if way := re.match(r"(\d+)-(\w+)\.site\.test", request.host):
                    return await self.ingress(request, way[2], int(way[1]))
                if not request.path.startswith(("/test/", "/storage/", "/toolbox/")):
                    self.authenticate(request)
                return await handler(request)
            except Refusal as refusal:
                response = self.worded(refusal)
                if refusal.wait:
                    response.headers["Retry-After"] = str(refusal.wait)
                return response

        application = web.Application(middlewares=[front], client_max_size=1 << 30)
        application.add_routes([*self.routes(), web.post("/test/{order}", self.obey)])
        return application

    def authenticate(self, request):
        if request.headers.get("Authorization") != f"Bearer {KEY}":
            raise Refusal(401, f"this is no key: {request.headers.get('Authorization')}")

    async def ingress(self, request, key, port):
        if any(KEY in value for value in request.headers.values()):
            raise self.complain("the account's key was sent to a sandbox")
        if (machine := self.machines.get(key)) is None or machine.state != "running":
            raise Refusal(502, "the sandbox does not run")
        self.admit_traffic(request, machine, port)
        return await self.forward(request, machine, port)

    @operation("ingress")
    async def pass_gate(self, _):
        pass

    async def forward(self, request, machine, port):
        await self.pass_gate(None)
        connector = aiohttp.TCPConnector(socket_factory=machine.socket)
        headers = {
            name: value for name, value in request.headers.items() if name.lower().startswith("deskbox")
        }
        url = f"http://127.0.0.1:{port}{request.path_qs}"
        try:
            async with aiohttp.ClientSession(connector=connector) as session:
                if request.headers.get("Upgrade") != "websocket":
                    async with session.request(request.method, url, headers=headers) as answer:
                        return web.Response(status=answer.status, body=await answer.read())
                async with session.ws_connect(url, headers=headers, max_msg_size=LARGEST_MESSAGE) as inner:
                    return await self.join(request, inner)
        except aiohttp.WSServerHandshakeError as refusal:
            return web.Response(status=refusal.status)
        except (aiohttp.ClientError, OSError):
            raise Refusal(502, "nothing listens on that port") from None

    async def join(self, request, inner):
        async def pour(source, target):
            with contextlib.suppress(OSError):
                async for message in source:
                    if message.type == aiohttp.WSMsgType.BINARY:
                        await target.send_bytes(message.data)
                    elif message.type == aiohttp.WSMsgType.TEXT:
                        await target.send_str(message.data)

        outer = web.WebSocketResponse(max_msg_size=LARGEST_MESSAGE)
        await outer.prepare(request)
        self.tunnels.add(transport := request.transport)
        flows = [asyncio.ensure_future(pour(*ends)) for ends in [(outer, inner), (inner, outer)]]
        await asyncio.wait(flows, return_when=asyncio.FIRST_COMPLETED)
        for flow in flows:
            flow.cancel()
        self.tunnels.discard(transport)
        return outer

    async def obey(self, request):
        order, details = request.match_info["order"], await request.json()
        if order == "fault":
            self.faults.append({"count": 1, **details})
        elif order == "calm":
            self.faults.clear()
            self.settings["chaos"] = 0
        elif order == "set":
            self.settings.update(details)
        elif order == "cut":
            for tunnel in list(self.tunnels):
                tunnel.abort()
        elif order == "expire":
            for machine in self.living():
                await machine.ending()
        elif order == "die":
            for machine in self.living():
                machine.reason = "died"
                await machine.stop()
        elif order == "lose":
            for machine in self.living():
                machine.leaves_files = False
                await machine.remove("its host has failed")
        elif order == "recede":
            self.relay = await distance.relay(details["port"], self.port, details["round_trip"])
            self.port = details["port"]
        elif order == "forget_images":
            self.images.clear()
        sandboxes = [
            {"id": one.id, "state": one.state, "commands": one.commands, "address": self.host(one, 7000)}
            for one in self.living()
        ]
        counts = {"builds": self.builds, "tunnels": len(self.tunnels), "made": len(self.machines)}
        counts["remains"] = sum(one.state == "gone" and one.leaves_files for one in self.machines.values())
        return web.json_response(
            {"sandboxes": sandboxes, "calls": self.calls, "complaints": self.complaints, **counts}
        )
