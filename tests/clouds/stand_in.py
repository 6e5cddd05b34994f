"""Serves one vendor's stand-in on loopback: `stand_in.py PROVIDER CERTIFICATES HOSTS_FILE`.

Run it only in a network namespace of a test's own, since its ports are fixed.
"""

import asyncio
import importlib
import itertools
import ssl
import sys

import grpclib.server
import machines
from aiohttp import web

PORT, GRPC_PORT, PLAIN_GRPC_PORT = 8443, 8444, 8445
CLASSES = {"e2b": "E2B", "daytona": "Daytona", "vercel": "Vercel", "modal": "Modal"}


def tls(certificates, protocol):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"{certificates}/cert.pem", f"{certificates}/key.pem")
    context.set_alpn_protocols([protocol])
    return context


async def serve(provider, certificates, hosts):
    vendor = getattr(importlib.import_module(f"like_{provider}"), CLASSES[provider])(PORT)
    with open(hosts, "a") as names:
        for number, port in itertools.product(range(machines.MOST), [7000, 8000, 49983]):
            print(f"127.0.0.1 {port}-i{number:04}.site.test", file=names)
    runner = web.AppRunner(vendor.application())
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", PORT, ssl_context=tls(certificates, "http/1.1")).start()
    if provider == "modal":
        from modal._utils.grpc_utils import custom_detail_codec

        # Modal's SDK trusts no authority but its own list, and so gets a port without TLS.
        for port, context in [(GRPC_PORT, tls(certificates, "h2")), (PLAIN_GRPC_PORT, None)]:
            server = grpclib.server.Server([vendor], status_details_codec=custom_detail_codec)
            await server.start("127.0.0.1", port, ssl=context)
    print("listening", flush=True)
    await asyncio.Event().wait()


asyncio.run(serve(*sys.argv[1:]))
