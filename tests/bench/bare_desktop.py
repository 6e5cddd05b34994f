"""Starts Xvfb and openbox with nothing around them, and exits once the window manager is up.

It prints how many seconds that took.
"""

import os
import subprocess
import time

quiet = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "stdout": subprocess.PIPE}
screen = ["-screen", "0", "1280x800x24", "-extension", "GLX", "-nolisten", "tcp"]

start = time.perf_counter()
display = subprocess.Popen(["Xvfb", ":50", "-displayfd", "1", *screen], **quiet)
display.stdout.readline()
environment = {"DISPLAY": ":50", "PATH": os.environ["PATH"], "HOME": os.environ["HOME"]}
manager = subprocess.Popen(["openbox", "--startup", "echo up"], env=environment, **quiet)
manager.stdout.readline()
print(time.perf_counter() - start)

# Now and then one of them misses a request to end that comes so soon.
for process in (manager, display):
    process.terminate()
    try:
        process.wait(2)
    except subprocess.TimeoutExpired:
        process.kill()
