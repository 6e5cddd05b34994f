"""Lets an OpenAI model use a box. Usage: python openai_agent.py "TASK" [MODEL], with OPENAI_API_KEY set."""

import sys
from typing import Any

import openai

import deskbox

MOST_TURNS = 50
task, model = [*sys.argv[1:], "gpt-6-sol"][:2]
responses = openai.OpenAI().responses

with deskbox.Client() as client, client.lease(spec={"url": "/usr/share/deskbox/welcome.html"}) as box:
    tools = box.declare_tools("openai").tools
    items: Any = task
    previous = None
    for _ in range(MOST_TURNS):
        reply = responses.create(model=model, tools=tools, input=items, previous_response_id=previous)
        print(reply.output_text)
        # A call with a safety check is refused, until a person agrees and you pass confirmed=True.
        if not (items := box.call_tool(reply.output).result):
            break
        previous = reply.id
