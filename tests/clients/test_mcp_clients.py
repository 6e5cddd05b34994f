"""The official MCP clients, in the old and the new revision of the protocol, on both transports."""

import asyncio
import os
import re
import subprocess
from contextlib import AsyncExitStack
from pathlib import Path

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from vendor_types import png_size

every_way = pytest.mark.parametrize(
    ("transport", "mode"),
    [(transport, mode) for transport in ["stdio", "http"] for mode in ["legacy", "2026-07-28"]],
)


def assert_filled(box):
    assert box.eval("['name', 'size', 'gift'].map(field)").value == ["Ada", "m", "on"]
    assert box.eval("clicks.at(-1)").value == "save"


@every_way
def test_the_python_client(box, url, token, transport, mode):
    async def fill_in():
        async with AsyncExitStack() as stack:
            server = StdioServerParameters(
                command=os.environ["DESKBOX_EXECUTABLE"], args=["mcp"], env=dict(os.environ)
            )
            if transport == "http":
                http = await stack.enter_async_context(
                    httpx2.AsyncClient(headers={"authorization": f"Bearer {token}"}, timeout=60)
                )
                server = streamable_http_client(f"{url}/mcp", http_client=http)
            client = await stack.enter_async_context(Client(server, mode=mode))

            async def call(tool, **arguments):
                result = await client.call_tool(tool, {"box": box.id, **arguments})
                assert not result.is_error and result.structured_content is None, result
                return result.content

            assert len((await client.list_tools()).tools) == 15
            await call("open", url="localhost:8000/form.html")
            name = re.search(r'(@e\d+) textbox "Name"', (await call("snapshot"))[0].text)[1]
            await call("fill", target=name, value="Ada")
            await call(
                "act", steps=[{"select": {"target": "Size", "options": ["Medium"]}}, {"check": "Gift"}]
            )
            image, text = await call("click", target="Save", screenshot=True)
            assert png_size(image.data) == (1280, 800) and "All saved" in text.text

    asyncio.run(fill_in())
    assert_filled(box)


@every_way
def test_the_typescript_client(box, transport, mode):
    script = Path(__file__).with_name("mcp_client.js")
    subprocess.run(["node", script, box.id, transport, mode], check=True, timeout=120)
    assert_filled(box)
