"""It runs beside the stubs that `test_grpcio.py` generates."""

import os

import grpc
from deskbox.v1 import (
    desktop_pb2,
    desktop_pb2_grpc,
    error_pb2,
    files_pb2,
    files_pb2_grpc,
    fleet_pb2,
    fleet_pb2_grpc,
    processes_pb2,
    processes_pb2_grpc,
    spec_pb2,
)
from grpc_status import rpc_status

channel = grpc.insecure_channel(os.environ["TEST_URL"].removeprefix("http://"))
token = {"metadata": [("authorization", "Bearer " + os.environ["TEST_TOKEN"])], "timeout": 60}
fleet, desktop = fleet_pb2_grpc.FleetStub(channel), desktop_pb2_grpc.DesktopStub(channel)
box = fleet.CreateBox(spec_pb2.CreateBoxRequest(spec={"size": {"width": 800, "height": 600}}), **token).id
image = desktop.Screenshot(desktop_pb2.ScreenshotRequest(box=box), **token).image
print(image.data[1:4].decode(), image.size.width)
print(
    desktop.Click(
        desktop_pb2.ClickRequest(box=box, target="5,6", observe={"settle": True}), **token
    ).pointer.y
)

parts = [{"box": box, "path": "note", "text": "one "}, {"data": b"two", "end": True}]
files_pb2_grpc.FilesStub(channel).WriteFile((files_pb2.WriteFileRequest(**part) for part in parts), **token)
requests = [{"box": box, "start": {"argv": ["cat", "note", "-"]}}, {"stdin": b" three"}]
run = processes_pb2_grpc.ProcessesStub(channel).ExecStream
print(
    b"".join(
        event.stdout for event in run((processes_pb2.ExecStreamRequest(**one) for one in requests), **token)
    )
)

try:
    desktop.Key(desktop_pb2.KeyRequest(box=box, keys=["Entr"]), **token)
except grpc.RpcError as failure:
    error = error_pb2.Error()
    rpc_status.from_call(failure).details[0].Unpack(error)
    print(failure.code().name, error.hint)
fleet.RemoveBox(fleet_pb2.RemoveBoxRequest(box=box), **token)

# The user's own server needs no token.
socket = grpc.insecure_channel(
    f"unix:{os.environ['DESKBOX_HOME']}/server.sock", [("grpc.default_authority", "localhost")]
)
print(len(fleet_pb2_grpc.FleetStub(socket).ListBoxes(fleet_pb2.ListBoxesRequest(), timeout=60).boxes))
