"""Runs tasks side by side, each in a fresh box, and scores them. Usage: python evaluation.py [TASKS]"""

import asyncio
import sys

import deskbox

BOXES_AT_ONCE = 8


async def attempt(box: deskbox.AsyncBox, word: str) -> None:
    """Your agent goes here."""
    await box.act([{"click": "role:textbox"}, {"type": word}])


async def score(client: deskbox.AsyncClient, room: asyncio.Semaphore, word: str) -> bool:
    async with room, client.lease(spec={"url": "/usr/share/deskbox/welcome.html"}) as box:
        try:
            await attempt(box, word)
        except deskbox.DeskboxError as error:
            print(f"{word}: {error}")
            return False
        return bool((await box.eval("document.title")).value == word)


async def main(count: int) -> None:
    room = asyncio.Semaphore(BOXES_AT_ONCE)
    async with deskbox.AsyncClient() as client:
        scores = await asyncio.gather(*(score(client, room, f"task {number}") for number in range(count)))
    print(f"{sum(scores)} of {count} passed")


asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 20))
