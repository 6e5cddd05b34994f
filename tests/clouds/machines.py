"""What is behind every stand-in: sandboxes that are real `local` boxes, and image builds in such boxes.

A sandbox's processes get namespaces of their own inside the box, under a PID 1 that is not deskbox's.
They see neither the box's own agent nor its desktop, and so must bring their own.
"""

import asyncio
import contextlib
import ctypes
import json
import os
import secrets
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# A box has no `mount`.
MOUNTING = """
import ctypes, os, subprocess
libc = ctypes.CDLL(None)
def script(path, text): open(path, "w").write("#!/bin/bash\\n" + text); os.chmod(path, 0o755)
"""
# The box's own display would take the abstract socket that the sandbox's needs.
SILENCE_DESKTOP = """
script("/run/no-display", "exec sleep infinity")
assert libc.mount(b"/run/no-display", b"/usr/bin/Xvfb", None, 4096, None) == 0
os.system("pkill -KILL -x Xvfb; while pgrep -x 'Xvfb|openbox|tint2' > /dev/null; do sleep 0.01; done")
os.system("rm -rf /tmp/.X11-unix /tmp/.X0-lock")
"""
# Tests have no network, and the box has the packages and their fonts' cache.
FIRST_PROCESS = """
for path in b"/usr/bin/Xvfb", b"/.deskbox/deskbox-agent", b"/.deskbox": libc.umount2(path, 2)
for path in b"/run", b"/usr/local/sbin": assert libc.mount(b"fresh", path, b"tmpfs", 0, b"mode=755") == 0
script("/usr/local/sbin/apt-get", '[ "$1" != install ] || dpkg -s "${@:4}" > /dev/null')
script("/usr/local/sbin/fc-cache", "")
os.execv("/bin/bash", ["vendor-daemon", "-c", "echo; while :; do sleep infinity & wait; done"])
"""
# What is left is Debian with the packages, and with a user `user` as some vendors make one.
UNDO_DESKBOX = (
    "rm -r /etc/deskbox /usr/share/deskbox /usr/share/icons/Deskbox /usr/local/bin/*; rm -f /.deskbox/*"
)
MOST = 500
NUMBERS = iter(range(MOST))
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class BuildError(Exception):
    pass


async def deskbox(*arguments):
    process = await asyncio.create_subprocess_exec(
        os.environ["DESKBOX_EXECUTABLE"], *arguments, stdin=-3, stdout=-1, stderr=-1
    )
    output, errors = await process.communicate()
    assert process.returncode == 0, (arguments, errors)
    return output.decode().strip()


def find_init(mark):
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (folder / "cmdline").read_bytes().endswith(b"deskbox-agent\0init\0") and mark.encode() in (
                folder / "environ"
            ).read_bytes():
                return int(folder.name)
    raise LookupError(mark)


def cgroups_of(pid):
    for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        members = Path("/sys/fs/cgroup", controllers.removeprefix("name="), path[1:], "cgroup.procs")
        if members.exists():
            yield str(members)


class Machine:
    """Its state is starting, running, paused, stopped or gone."""

    def __init__(self, image, *, labels=None, domains=None, memory_mib=4096, name="", user="root"):
        self.id = f"i{next(NUMBERS):04}"
        self.image, self.labels, self.domains, self.memory_mib = image, labels or {}, domains, memory_mib
        self.name, self.user, self.token = name, user, secrets.token_hex(16)
        self.state, self.reason, self.box, self.first, self.timer = "starting", "", None, None, None
        self.created_at = self.started_at = self.ends_at = time.time()
        self.mark = secrets.token_hex(8)
        self.turn, self.commands, self.runs = asyncio.Lock(), [], 0
        self.leaves_files = False

    async def enter(self, pid, argv, **options):
        join = 'until [ "$1" = -- ]; do echo 0 > "$1"; shift; done; shift; exec "$@"'
        entry = ["nsenter", "--target", str(pid), "--all"]
        environment = {"PATH": PATH}
        return await asyncio.create_subprocess_exec(
            "sh", "-ec", join, "sh", *cgroups_of(pid), "--", *entry, *argv, env=environment, **options
        )

    async def boot(self):
        init = find_init(self.mark)
        assert await (await self.enter(init, ["python3", "-c", MOUNTING + SILENCE_DESKTOP])).wait() == 0
        isolate = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        process = await self.enter(
            init, [*isolate, "python3", "-c", MOUNTING + FIRST_PROCESS], stdin=-3, stdout=-1
        )
        assert await process.stdout.readline()
        self.first = process.pid
        while Path(f"/proc/{self.first}/comm").read_text() != "bash\n":
            self.first = int(Path(f"/proc/{self.first}/task/{self.first}/children").read_text())
        self.state, self.started_at, self.runs = "running", time.time(), self.runs + 1
        self.watcher = asyncio.create_task(self.watch(process, self.runs))

    async def watch(self, process, run):
        await process.wait()
        if self.state == "running" and self.runs == run:
            await self.remove("it has crashed")

    async def start(self):
        async with self.turn:
            flags = ["--from", self.image] if self.image else []
            flags += ["--network", "none" if self.domains == [] else "internet"]
            flags += [word for name in self.domains or [] for word in ("--allow-domain", name)]
            self.box = await deskbox(
                "new",
                "--no-trace",
                "--memory",
                f"{self.memory_mib}m",
                "--env",
                f"MACHINE={self.mark}",
                *flags,
            )
            await self.boot()
        return self

    def end_in(self, seconds, ending):
        if self.timer:
            self.timer.cancel()
        self.ends_at = time.time() + seconds
        self.ending = ending
        self.timer = asyncio.get_running_loop().call_later(seconds, lambda: asyncio.ensure_future(ending()))

    def pull_plug(self):
        with contextlib.suppress(ProcessLookupError):
            os.kill(self.first, signal.SIGKILL)

    async def pause(self):
        async with self.turn:
            if self.state == "running":
                await deskbox("pause", self.box)
                self.state = "paused"

    async def stop(self):
        async with self.turn:
            if self.state in ("running", "paused"):
                self.state = "stopped"
                self.pull_plug()
                await deskbox("stop", self.box)

    async def wake(self):
        async with self.turn:
            if self.state in ("paused", "stopped"):
                await deskbox("resume", self.box)
                if self.state == "stopped":
                    await self.boot()
                self.state, self.started_at = "running", time.time()

    async def remove(self, reason=""):
        async with self.turn:
            if self.state != "gone":
                self.state, self.reason = "gone", reason
                if self.leaves_files:
                    self.pull_plug()
                await self.put_away("stop" if self.leaves_files else "rm")

    async def put_away(self, verb):
        # Those who entered it hold its cgroup until they have seen it end.
        with contextlib.suppress(AssertionError):
            return await deskbox(verb, self.box)
        await asyncio.sleep(0.5)
        await deskbox(verb, self.box)

    async def spawn(self, argv, *, user="root", **options):
        assert self.state == "running"
        self.commands.append(argv)
        user = self.user if user == "root" else user
        as_user = ["setpriv", "--reuid", user, "--regid", user, "--clear-groups"] if user != "root" else []
        return await self.enter(self.first, [*as_user, *argv], **{"stdin": -3, **options})

    async def run(self, argv, *, user="root", data=b""):
        process = await self.spawn(argv, user=user, stdin=-1, stdout=-1, stderr=-2)
        output, _ = await process.communicate(data)
        return process.returncode, output

    async def under_gvisor(self, argv):
        """Gives a command that runs `argv` on gVisor, with the sandbox's files and network."""
        names = "CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_RAW SETGID SETPCAP SETUID SYS_CHROOT"
        rights = {
            key: [f"CAP_{name}" for name in names.split()] for key in ["bounding", "effective", "permitted"]
        }
        process = {"args": argv, "cwd": "/", "env": [f"PATH={PATH}"], "capabilities": rights}
        spec = {"ociVersion": "1.0.0", "root": {"path": "/"}, "process": process, "hostname": "deskbox"}
        spec["mounts"] = [{"destination": "/dev/shm", "type": "tmpfs", "options": ["mode=1777", "size=64m"]}]
        for name, data in (
            ("runsc", Path(os.environ["RUNSC"]).read_bytes()),
            ("config.json", json.dumps(spec).encode()),
        ):
            await self.run(["sh", "-c", f"cat > /run/{name}; chmod +x /run/{name}"], data=data)
        flags = ["--root=/run/gvisor", "--network=host", "--ignore-cgroups", "--overlay2=root:memory"]
        return ["/run/runsc", *flags, "run", "--bundle=/run", "sandbox"]

    def socket(self, _address):
        """A socket of the sandbox's network."""

        def make():
            with open(f"/proc/{self.first}/ns/net") as network:
                assert ctypes.CDLL(None).setns(network.fileno(), 0) == 0
            return socket.socket()

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(make).result()


async def build(base, steps, log):
    """Gives an image. A step is a shell command with its input, and a `base` of None is Debian."""
    machine = await Machine(base, domains=[]).start()
    try:
        for command, data in [*([] if base else [(UNDO_DESKBOX, b"")]), *steps]:
            log(f"RUN {command}")
            status, output = await machine.run(["sh", "-c", command], data=data)
            if status != 0:
                raise BuildError(f"`{command}` failed with status {status}: {output.decode()[-300:]}")
        # An image of packages alone must still boot as a box.
        if (await machine.run(["test", "-d", "/etc/deskbox"]))[0] != 0:
            command, data = copy("/etc/deskbox/programs/window-manager.toml", b"command = ['openbox']")
            await machine.run(["sh", "-c", command], data=data)
        await machine.stop()
        await deskbox("checkpoint", "save", machine.box, f"image-{machine.id}")
        return f"image-{machine.id}"
    finally:
        await machine.remove()


def copy(path, contents):
    return f"mkdir -p {os.path.dirname(path)}; cat > {path}", contents


def debian(name):
    if not name.startswith("debian:trixie"):
        raise BuildError(f"there is no image {name}")
