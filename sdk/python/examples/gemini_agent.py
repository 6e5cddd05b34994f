"""Lets Gemini use a box. Usage: python gemini_agent.py "TASK" [MODEL], with GEMINI_API_KEY set."""

import sys
from typing import Any

from google import genai

import deskbox

MOST_TURNS = 50
task, model = [*sys.argv[1:], "gemini-3.5-flash"][:2]
gemini = genai.Client()

with deskbox.Client() as client, client.lease(spec={"url": "/usr/share/deskbox/welcome.html"}) as box:
    tools = box.declare_tools("gemini").tools
    contents: list[Any] = [{"role": "user", "parts": [{"text": task}]}]
    for _ in range(MOST_TURNS):
        reply = gemini.models.generate_content(model=model, contents=contents, config={"tools": tools})
        parts = reply.parts or []
        print("".join(part.text or "" for part in parts))
        # A call with a safety decision is refused, until a person agrees and you pass confirmed=True.
        if not (results := box.call_tool(parts).result):
            break
        contents += [{"role": "model", "parts": parts}, {"role": "user", "parts": results}]
