"""Times the Python SDK. It answers each line of [BOX, METHOD, ARGUMENTS, OPTIONS] with the seconds."""

import asyncio
import json
import sys
import time

import deskbox


async def main(is_async):
    client = deskbox.AsyncClient() if is_async else deskbox.Client()
    for box, method, arguments, options in map(json.loads, sys.stdin):
        start = time.perf_counter()
        result = getattr(client.box(box), method)(*arguments, **options)
        if is_async:
            await result
        print(time.perf_counter() - start, flush=True)


asyncio.run(main(sys.argv[1] == "async"))
