"""A client that grpcio generates from the .proto files alone."""

import subprocess
import sys
from pathlib import Path

PROTO = Path(__file__).parents[2] / "proto"
CLIENT = Path(__file__).with_name("grpcio_client.py").read_text()


def test_a_generated_client(tmp_path):
    outputs = [f"--python_out={tmp_path}", f"--grpc_python_out={tmp_path}"]
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", f"-I{PROTO}", *outputs, *PROTO.rglob("*.proto")],
        check=True,
    )
    # Without this, the SDK's package of the same name would win.
    (tmp_path / "deskbox/__init__.py").touch()
    done = subprocess.run([sys.executable, "-c", CLIENT], cwd=tmp_path, capture_output=True, text=True)
    expected = ["PNG 800", "6", "b'one two three'", "INVALID_ARGUMENT did you mean `Enter`?", "0"]
    assert done.stdout.splitlines() == expected, done.stderr
