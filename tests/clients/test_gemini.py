"""Google's SDK has types for a call and its response, but none for each action's arguments."""

import json
import time

import pytest
from google.genai import interactions, types
from vendor_types import checked, png_size

import deskbox

HERE = {"x": 500, "y": 750}
FIELD = {"x": 500, "y": 200}
AT_HERE, AT_THERE = "at 960,810", "at 1918,864"


def part(name, **arguments):
    return types.Part(function_call=types.FunctionCall(id="1", name=name, args=arguments))


def run(box, name, confirmed=False, **arguments):
    result = checked(
        types.Part, box.call_tool(part(name, **arguments), confirmed=confirmed).result
    ).function_response
    assert (result.id, result.name, png_size(result.parts[0].inline_data.data)) == ("1", name, (1600, 900))
    return result.response


def clicked(button, count=1):
    return "only('mouse')", [
        f"{kind} {button} {AT_HERE}" for _ in range(count) for kind in ["mousedown", "mouseup"]
    ]


DRAGGED = "received", [f"mousedown 0 {AT_HERE}", f"mouseup 0 {AT_THERE}"]
CASES = [
    ("click", {**HERE, "intent": "Press it"}, *clicked(0)),
    ("click_at", {"x": 500.0, "y": 750.0}, *clicked(0)),
    ("double_click", HERE, *clicked(0, 2)),
    ("triple_click", HERE, *clicked(0, 3)),
    ("middle_click", HERE, *clicked(1)),
    ("right_click", HERE, *clicked(2)),
    ("move", HERE, "path", [[960, 810]]),
    ("hover_at", HERE, "path", [[960, 810]]),
    ("drag_and_drop", {"start_x": 500, "start_y": 750, "end_x": 999, "end_y": 800}, *DRAGGED),
    ("drag_and_drop", {**HERE, "destination_x": 999, "destination_y": 800}, *DRAGGED),
    ("type", {"text": "a"}, "only('keydown')", ["keydown a"]),
    ("type", {"text": "a", "press_enter": True}, "only('keydown')", ["keydown a", "keydown Enter"]),
    ("press_key", {"key": "Escape"}, "only('keydown')", ["keydown Escape"]),
    ("hotkey", {"keys": ["Control", "S"]}, "only('keydown').at(-1)", "keydown s with ctrl"),
    ("key_combination", {"keys": "Control+A"}, "only('keydown').at(-1)", "keydown a with ctrl"),
    ("scroll", {**HERE, "direction": "down"}, "[wheel, path[0]]", [[0, 3], [960, 810]]),
    ("scroll", {**HERE, "direction": "right", "magnitude_in_pixels": 500}, "wheel", [5, 0]),
    ("scroll", {**HERE, "direction": "up", "magnitude": 444}, "wheel", [0, -4]),
    ("scroll_at", {**HERE, "direction": "down"}, "wheel", [0, 7]),
    ("scroll_document", {"direction": "down"}, "wheel", [0, 6]),
    ("take_screenshot", {}, "received", []),
    ("open_web_browser", {}, "document.title", "Input"),
]


@pytest.mark.parametrize(("name", "arguments", "question", "expected"), CASES)
def test_an_action(page, name, arguments, question, expected):
    response = run(page.box, name, **arguments)
    assert (response["url"], response.get("error")) == ("http://localhost:8000/input.html", None)
    assert page.ask(question) == expected


def test_keys_and_buttons_stay_down_across_calls(page):
    run(page.box, "key_down", key="Shift")
    run(page.box, "mouse_down", **HERE)
    run(page.box, "mouse_up", x=999, y=800)
    run(page.box, "key_up", key="Shift")
    assert page.received() == [
        "keydown Shift with shift",
        f"mousedown 0 {AT_HERE} with shift",
        f"mouseup 0 {AT_THERE} with shift",
        "keyup Shift",
    ]


def test_typing_at_a_point(page):
    run(page.box, "type_text_at", text="old", **FIELD)
    assert page.ask("field.value") == "old\n"
    run(page.box, "type_text_at", text="new", press_enter=False, **FIELD)
    run(page.box, "type_text_at", text="er", press_enter=False, clear_before_typing=False, x=600, y=200)
    assert page.ask("field.value") == "newer"


def test_the_browser(box):
    assert run_small(box, "open_web_browser") == {"url": "about:blank"} and box.list_tabs().tabs
    run_small(box, "navigate", url="localhost:8000/input.html")
    assert run_small(box, "navigate", url="localhost:8000/form.html")["url"].endswith("form.html")
    assert run_small(box, "go_back")["url"].endswith("input.html")
    assert run_small(box, "go_forward")["url"].endswith("form.html")
    # No name resolves here, so this shows only where it went.
    assert "cannot open https://www.google.com" in run_small(box, "search")["error"]


def run_small(box, name, **arguments):
    """A bare call gets a bare response."""
    result = checked(
        types.FunctionResponse, box.call_tool(types.FunctionCall(name=name, args=arguments)).result
    )
    assert png_size(result.parts[0].inline_data.data) == (1280, 800)
    return {key: value for key, value in result.response.items() if key != "output"}


@pytest.mark.parametrize(
    ("name", "arguments", "least"), [("wait", {"seconds": 1.5}, 1.5), ("wait_5_seconds", {}, 5)]
)
def test_waiting(page, name, arguments, least):
    began = time.monotonic()
    run(page.box, name, **arguments)
    assert time.monotonic() - began >= least


def test_mistakes_go_back_to_the_model(page):
    first, second = page.box.call_tool(
        [types.Part(text="Now"), part("click", x=1000, y=5), part("click", **HERE)]
    ).result
    assert "from 0 to 999" in first["functionResponse"]["response"]["error"]
    assert second["functionResponse"]["response"]["error"].startswith("Not executed")
    assert "`y` is missing" in run(page.box, "click", x=1)["error"]
    assert page.received() == []


def test_a_safety_decision_needs_a_person(page):
    flagged = {
        **HERE,
        "safety_decision": {"decision": "require_confirmation", "explanation": "This buys it."},
    }
    with pytest.raises(deskbox.DeskboxError, match="This buys it"):
        run(page.box, "click", **flagged)
    assert page.received() == []
    assert run(page.box, "click", confirmed=True, **flagged)["safety_acknowledgement"] == "true"
    assert len(page.received()) == 2


def test_a_step_of_an_interaction(page):
    answer = page.box.call_tool(interactions.FunctionCallStep(id="7", name="click", arguments=HERE))
    step = interactions.FunctionResultStep.model_validate(answer.result)
    text, image = step.result
    assert (step.call_id, step.is_error, png_size(image.data)) == ("7", False, (1600, 900))
    assert json.loads(text.text)["url"].endswith("input.html")
    assert page.ask(clicked(0)[0]) == clicked(0)[1]


@pytest.mark.parametrize(("dialect", "environment"), [("gemini", "DESKTOP"), ("gemini_browser", "BROWSER")])
def test_declarations(large_box, dialect, environment):
    declared = checked(types.Tool, *large_box.declare_tools(dialect).tools)
    assert declared.computer_use.environment is types.Environment[f"ENVIRONMENT_{environment}"]
