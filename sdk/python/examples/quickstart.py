"""Starts a box, fills in a page, runs a program and saves a screenshot."""

from pathlib import Path

import deskbox

with deskbox.Client() as client, client.lease() as box:
    box.open("/usr/share/deskbox/welcome.html")
    print(box.snapshot().text)
    box.fill("role:textbox", "Hello")
    print(box.eval("document.title").value)
    for event in box.exec_stream(["uname", "-s"]):
        print((event.stdout or b"").decode(), end="")
    Path("box.png").write_bytes(box.screenshot().image.data)
