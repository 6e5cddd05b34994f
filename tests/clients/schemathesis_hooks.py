"""Keeps generated requests quick, on a real box, and away from the host's files and the shared images."""

import os
import re

import schemathesis

# `plan_box` still gets these, and checks them as a creation does.
SLOW_OR_OUTSIDE = {
    "packages",
    "apps",
    "locale",
    "audio",
    "minimal",
    "image_dir",
    "mounts",
    "setup",
    "refresh",
    "count",
    "screens",
    "approve",
}
MAKES_BOXES = {"create_box", "build_image", "set_pool"}
CHANGES_THE_BOX = {
    "remove_box",
    "pause_box",
    "stop_box",
    "resume_box",
    "touch_box",
    "kill",
    "takeover",
    "lease_screen",
    "save_checkpoint",
    "reset_box",
}


schemathesis.serializer.alias("application/x-tar", "application/octet-stream")


def tamed(value, dropped):
    if isinstance(value, dict):
        return {key: tamed(inner, dropped) for key, inner in value.items() if key not in dropped}
    if isinstance(value, list):
        return [tamed(item, dropped) for item in value]
    return (
        "20ms"
        if isinstance(value, str) and re.fullmatch(r"[0-9.]{1,3} ?[sm] ?|[0-9.]{3,6} ?ms ?", value)
        else value
    )


@schemathesis.hook
def before_call(context, case, kwargs):
    definition = case.operation.definition.raw
    name = definition["operationId"]
    if case.path_parameters.get("box"):
        case.path_parameters["box"] = "spare" if name in CHANGES_THE_BOX else os.environ["TEST_BOX"]
    # Values are also taken from earlier answers, so these could name an image or an engine that the user has.
    if case.path_parameters.get("image"):
        case.path_parameters["image"] = f"no-{case.path_parameters['image']}"
    # These would start boxes by the hundred, or follow a trace for ever.
    if name in {"fork_box", "replay_trace", "export_checkpoint"}:
        case.path_parameters = {key: "nothing" for key in case.path_parameters}
    if name == "read_trace" and case.query:
        case.query.pop("follow", None)
    if name == "add_runtime" and isinstance(case.body, dict):
        case.body["endpoint"] = f"unix://{os.getcwd()}/nothing.sock"
    # Without a body, it would follow the events for ever.
    if name == "events" and not isinstance(case.body, dict):
        case.body, case.media_type = {}, "application/json"
    if isinstance(case.body, dict):
        case.body = tamed(case.body, SLOW_OR_OUTSIDE if name in MAKES_BOXES else ())
        fields = definition["requestBody"]["content"]["application/json"]["schema"]["properties"]
        if "timeout" in fields and not case.body.get("timeout"):
            case.body["timeout"] = "100ms"
        if "no_follow" in fields:
            case.body["no_follow"] = True
        if name in MAKES_BOXES:
            placement = case.body.get("placement") or {}
            ours = {"runtime": "local", "ttl": "1s" if name == "create_box" else None}
            case.body["placement"] = placement | ours if isinstance(placement, dict) else placement
