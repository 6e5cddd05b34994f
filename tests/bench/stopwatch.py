"""Times peers inside a box, so that they work on the same display and pay nothing to get there.

Each line of input is a job, and each line of output its result:
{"run": ARGV} runs a command, and {"server": ARGV, "tool": NAME, "arguments": {...}} calls an MCP tool.
"""

import functools
import json
import subprocess
import sys
import time


class McpServer:
    def __init__(self, argv):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self.calls = 0
        about = {"name": "bench", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about}
        self.request("initialize", hello)
        self.send({"method": "notifications/initialized"})

    def send(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method, params):
        """Returns the seconds until the answer was read, which leaves out parsing it, and the answer."""
        self.calls += 1
        start = time.perf_counter()
        self.send({"id": self.calls, "method": method, "params": params})
        for line in self.process.stdout:
            seconds = time.perf_counter() - start
            answer = json.loads(line)
            if answer.get("id") == self.calls and "method" not in answer:
                return seconds, answer
        raise EOFError("the MCP server ended")


@functools.cache
def server(argv):
    return McpServer(argv)


def call_tool(job):
    params = {"name": job["tool"], "arguments": job["arguments"]}
    seconds, answer = server(tuple(job["server"])).request("tools/call", params)
    result = answer.get("result", {"isError": True})
    images = [block["data"] for block in result.get("content", []) if block["type"] == "image"]
    if result.get("isError"):
        return {"error": json.dumps(answer)[:2000]}
    size = sum(len(image) * 3 // 4 for image in images)
    return {"seconds": seconds, "bytes": size, "data": result.get("structuredContent")}


def run_command(job):
    start = time.perf_counter()
    done = subprocess.run(job["run"], capture_output=True, stdin=subprocess.DEVNULL, check=False)
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        return {"error": done.stderr.decode(errors="replace")}
    return {"seconds": seconds, "bytes": len(done.stdout)}


for job in map(json.loads, sys.stdin):
    print(json.dumps(run_command(job) if "run" in job else call_tool(job)), flush=True)
