import time
import typing

import pytest
from openai.types import responses
from openai.types.responses.response_input_param import ComputerCallOutput
from vendor_types import checked, png_size

import deskbox

HERE, THERE = {"x": 500, "y": 600}, {"x": 900, "y": 650}
AT_HERE, AT_THERE = "at 600,720", "at 1080,780"


def call(checks=(), **actions):
    item = {"type": "computer_call", "id": "cu_1", "call_id": "call_1", "status": "completed"}
    return checked(responses.ResponseComputerToolCall, {**item, "pending_safety_checks": checks, **actions})


def run(box, item, **options):
    answer = box.call_tool(item, **options)
    result = checked(ComputerCallOutput, answer.result)
    assert (result["call_id"], answer.error) == ("call_1", None)
    assert png_size(result["output"]["image_url"].removeprefix("data:image/png;base64,")) == (1600, 900)
    return result


def clicked(button, count=1, at=AT_HERE):
    return "only('mouse')", [
        f"{kind} {button} {at}" for _ in range(count) for kind in ["mousedown", "mouseup"]
    ]


CASES = [
    *[
        ({"type": "click", "button": name, **HERE}, *clicked(number))
        for number, name in enumerate(["left", "wheel", "right", "back", "forward"])
    ],
    ({"type": "click", "button": "left", "keys": ["CTRL"], **HERE}, *clicked(0, at=f"{AT_HERE} with ctrl")),
    ({"type": "double_click", **HERE}, *clicked(0, 2)),
    ({"type": "move", **THERE}, "path", [[1080, 780]]),
    (
        {"type": "move", "keys": ["SHIFT"], **THERE},
        "[received, path]",
        [["keydown Shift with shift", "keyup Shift"], [[1080, 780]]],
    ),
    (
        {"type": "drag", "path": [HERE, {"x": 700, "y": 500}, THERE]},
        "[received, path.some(([x, y]) => x === 840 && y === 600)]",
        [[f"mousedown 0 {AT_HERE}", f"mouseup 0 {AT_THERE}"], True],
    ),
    # 500 of the model's pixels are 600 of the screen's, or five notches.
    ({"type": "scroll", "scroll_x": -10, "scroll_y": 500, **HERE}, "[wheel, path[0]]", [[-1, 5], [600, 720]]),
    ({"type": "scroll", "scroll_x": 0, "scroll_y": 0, **HERE}, "wheel", [0, 0]),
    (
        {"type": "keypress", "keys": ["CTRL", "SHIFT", "K"]},
        "only('keydown').at(-1)",
        "keydown K with ctrl+shift",
    ),
    ({"type": "keypress", "keys": ["A"]}, "received", ["keydown a", "keyup a"]),
    ({"type": "keypress", "keys": ["ARROWLEFT"]}, "only('keydown')", ["keydown ArrowLeft"]),
    ({"type": "type", "text": "hé"}, "only('keydown')", ["keydown h", "keydown é"]),
    ({"type": "screenshot"}, "received", []),
]


@pytest.mark.parametrize("is_preview", [False, True])
@pytest.mark.parametrize(("action", "question", "expected"), CASES)
def test_an_action(page, is_preview, action, question, expected):
    run(page.box, call(action=action) if is_preview else call(actions=[action]))
    assert page.ask(question) == expected


def test_every_action_has_a_test():
    kinds = typing.get_args(typing.get_args(responses.ComputerAction)[0])
    names = {typing.get_args(kind.model_fields["type"].annotation)[0] for kind in kinds}
    assert names == {action["type"] for action, _, _ in CASES} | {"wait"}


def test_a_batch_runs_in_order_and_tells_the_model_where_it_stopped(page):
    field = {"type": "click", "button": "left", "x": 500, "y": 200}
    actions = [
        field,
        {"type": "wait"},
        {"type": "type", "text": "a"},
        {**field, "x": 1600},
        {"type": "type", "text": "b"},
    ]
    began = time.monotonic()
    answer = page.box.call_tool([{"type": "reasoning", "id": "rs_1", "summary": []}, call(actions=actions)])
    assert time.monotonic() - began >= 1
    output, remark = answer.result
    checked(ComputerCallOutput, output)
    assert "action 4 of 5: 1600,200 is outside" in checked(responses.EasyInputMessageParam, remark)["content"]
    assert (answer.error.code, page.ask("field.value")) == ("invalid_argument", "a")


def test_a_safety_check_needs_a_person(page):
    checks = [{"id": "sc_1", "code": "malicious_instructions", "message": "The page gives orders."}]
    click = [{"type": "click", "button": "left", **HERE}]
    with pytest.raises(deskbox.DeskboxError, match="The page gives orders") as refusal:
        page.box.call_tool([call(actions=click), call(checks, actions=click)])
    assert (refusal.value.code, page.received()) == ("permission_denied", [])
    assert run(page.box, call(checks, actions=click), confirmed=True)["acknowledged_safety_checks"] == checks
    assert len(page.received()) == 2


def test_declarations(large_box):
    checked(responses.ComputerToolParam, *large_box.declare_tools("openai").tools)
    preview = checked(responses.ComputerUsePreviewToolParam, *large_box.declare_tools("openai_preview").tools)
    assert (preview["display_width"], preview["display_height"]) == (1600, 900)
