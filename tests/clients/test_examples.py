"""Every SDK's examples. The model APIs are stand-ins on loopback, which script a click and some typing."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from anthropic import types as anthropic
from google.genai import types as gemini
from openai.types import responses as openai
from openai.types.responses.response_input_param import ComputerCallOutput
from vendor_types import checked, png_size

SDKS = Path(__file__).parents[2] / "sdk"
COMMANDS = {
    "python": lambda name: [sys.executable, SDKS / f"python/examples/{name}.py"],
    "typescript": lambda name: ["node", SDKS / f"typescript/examples/{name}.ts"],
    "rust": lambda name: [Path(os.environ["DESKBOX_EXECUTABLE"]).parent / "examples" / name],
}
WORD, FAREWELL = "from the model", "It is typed."
pytestmark = pytest.mark.parametrize("sdk", COMMANDS)


def run(client, sdk, name, *arguments, **options):
    done = subprocess.run(
        [*COMMANDS[sdk](name), *arguments], capture_output=True, text=True, timeout=180, **options
    )
    assert done.returncode == 0, done.stderr
    assert client.list_boxes().boxes == []
    return done.stdout


def test_the_quickstart(client, sdk, tmp_path):
    said = run(client, sdk, "quickstart", cwd=tmp_path)
    assert 'heading "Welcome to deskbox"' in said and said.replace('"', "").endswith("\nHello\nLinux\n")
    assert png_size((tmp_path / "box.png").read_bytes()) == (1280, 800)


def test_the_evaluation(client, sdk):
    assert run(client, sdk, "evaluation", "4") == "4 of 4 passed\n"


def answer_as_anthropic(request, is_first):
    for tool in request["tools"]:
        checked(anthropic.ToolUnionParam, tool)
    content = [{"type": "text", "text": FAREWELL}]
    if is_first:
        calls = {"left_click": {"coordinate": [640, 400]}, "type": {"text": WORD}, "screenshot": {}}
        block = {"type": "tool_use", "toolset_name": "computer"}
        content = [{**block, "id": name, "name": name, "input": given} for name, given in calls.items()]
    else:
        results = [checked(anthropic.ToolResultBlockParam, one) for one in request["messages"][2]["content"]]
        assert [one["tool_use_id"] for one in results] == [
            one["id"] for one in request["messages"][1]["content"]
        ]
    usage = {"input_tokens": 1, "output_tokens": 1}
    reply = {"id": "msg_1", "type": "message", "role": "assistant", "model": request["model"], "usage": usage}
    return anthropic.Message.model_validate({**reply, "content": content})


def answer_as_openai(request, is_first):
    checked(openai.ComputerToolParam, *request["tools"])
    text = {"type": "output_text", "text": FAREWELL, "annotations": []}
    item = {"type": "message", "role": "assistant", "content": [text]}
    if is_first:
        actions = [{"type": "click", "button": "left", "x": 640, "y": 400}, {"type": "type", "text": WORD}]
        item = {"type": "computer_call", "call_id": "call_1", "pending_safety_checks": [], "actions": actions}
    else:
        assert checked(ComputerCallOutput, *request["input"])["call_id"] == "call_1"
        assert request["previous_response_id"] == "resp_1"
    reply = {"id": "resp_1", "object": "response", "created_at": 1, "model": request["model"], "tools": []}
    output = [{**item, "id": "item_1", "status": "completed"}]
    return openai.Response.model_validate(
        {**reply, "output": output, "parallel_tool_calls": True, "tool_choice": "auto"}
    )


def answer_as_gemini(request, is_first):
    assert checked(gemini.Tool, *request["tools"]).computer_use
    parts = [gemini.Part(text=FAREWELL)]
    if is_first:
        calls = {"click": {"x": 500, "y": 500}, "type": {"text": WORD}}
        parts = [gemini.Part.from_function_call(name=name, args=given) for name, given in calls.items()]
    else:
        results = [part.function_response for part in checked(gemini.Content, request["contents"][2]).parts]
        assert [(one.name, png_size(one.parts[0].inline_data.data)) for one in results] == [
            ("click", (1280, 800)),
            ("type", (1280, 800)),
        ]
    return gemini.GenerateContentResponse(
        candidates=[gemini.Candidate(content=gemini.Content(role="model", parts=parts))]
    )


VENDORS = {
    "anthropic": ("/v1/messages", "authorization", answer_as_anthropic),
    "openai": ("/v1/responses", "authorization", answer_as_openai),
    "gemini": ("/v1/models/model-1:generateContent", "x-goog-api-key", answer_as_gemini),
}


@pytest.mark.parametrize("vendor", VENDORS)
def test_an_agent_loop(client, sdk, vendor):
    path, key_header, answer = VENDORS[vendor]
    fields = []

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            assert self.path == path and self.headers[key_header].endswith("key-1")
            (info,) = client.list_boxes().boxes
            fields.append(client.box(info.id).eval("message.value").value)
            reply = answer(json.loads(self.rfile.read(int(self.headers["content-length"]))), len(fields) == 1)
            body = reply.model_dump_json(by_alias=True, exclude_none=True).encode()
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        addresses = {"ANTHROPIC_BASE_URL": url, "OPENAI_BASE_URL": f"{url}/v1", "GOOGLE_GEMINI_BASE_URL": url}
        environment = {**os.environ, **addresses, f"{vendor.upper()}_API_KEY": "key-1"}
        said = run(client, sdk, f"{vendor}_agent", "Type something", "model-1", env=environment)
        server.shutdown()
    assert (fields, said.strip()) == (["", WORD], FAREWELL)
