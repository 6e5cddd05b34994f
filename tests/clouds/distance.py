"""A relay that makes a port on loopback seem far away. It limits no bandwidth."""

import asyncio


async def pour(reader, writer, delay):
    loop, on_the_way = asyncio.get_running_loop(), asyncio.Queue()

    async def deliver():
        while (piece := await on_the_way.get())[1]:
            await asyncio.sleep(piece[0] - loop.time())
            writer.write(piece[1])
        writer.close()

    delivery = asyncio.ensure_future(deliver())
    try:
        while data := await reader.read(1 << 20):
            on_the_way.put_nowait((loop.time() + delay, data))
    finally:
        on_the_way.put_nowait((0, b""))
        await delivery


async def relay(port, target, round_trip):
    async def join(near_reader, near_writer):
        # TCP's own handshake.
        await asyncio.sleep(round_trip)
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", target)
        flows = [pour(near_reader, far_writer, round_trip / 2), pour(far_reader, near_writer, round_trip / 2)]
        await asyncio.gather(*flows, return_exceptions=True)

    return await asyncio.start_server(join, "127.0.0.1", port)
