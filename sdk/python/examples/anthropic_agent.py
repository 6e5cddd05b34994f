"""Lets Claude use a box. Usage: python anthropic_agent.py "TASK" [MODEL], with ANTHROPIC_API_KEY set."""

import sys
from typing import Any

import anthropic

import deskbox

MOST_TURNS = 50
task, model = [*sys.argv[1:], "claude-sonnet-5-5"][:2]
claude = anthropic.Anthropic()

with deskbox.Client() as client, client.lease(spec={"url": "/usr/share/deskbox/welcome.html"}) as box:
    tools = box.declare_tools("anthropic").tools
    messages: list[Any] = [{"role": "user", "content": task}]
    for _ in range(MOST_TURNS):
        reply = claude.messages.create(model=model, max_tokens=4096, tools=tools, messages=messages)
        print("".join(block.text for block in reply.content if block.type == "text"))
        if not (results := box.call_tool(reply.content).result):
            break
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
