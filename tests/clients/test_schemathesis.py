import os
import subprocess
import sys
from pathlib import Path

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]
# The first five answer without end. An exported image is 1 GB of JSON, and the last would end the run.
LEFT_OUT = "^(watch_boxes|frames|frames_raw|listen|cdp_stream|export_image|shutdown)$"
IS_FULL = "DESKBOX_TEST_FULL" in os.environ


def test_no_request_gets_a_server_error_or_an_answer_outside_the_schema(client, box, url, token, tmp_path):
    box.open("localhost:8000/form.html")
    client.new(name="spare")
    command = [
        Path(sys.executable).with_name("schemathesis"),
        *["run", f"{url}/v1/openapi.json", "--header", f"Authorization: Bearer {token}"],
        *["--checks", ",".join(CHECKS), "--exclude-operation-id-regex", LEFT_OUT, "--request-timeout", "120"],
        *["--phases", "examples,coverage,fuzzing" if IS_FULL else "examples,fuzzing"],
        *[
            "--max-examples",
            "100" if IS_FULL else "15",
            "--seed",
            "6",
            "--suppress-health-check",
            "all",
            "--warnings",
            "off",
        ],
    ]
    hooks = {"SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("schemathesis_hooks.py")), "TEST_BOX": box.id}
    assert subprocess.run(command, cwd=tmp_path, env=os.environ | hooks).returncode == 0
