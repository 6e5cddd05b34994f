import math
import time
import typing

import pytest
from anthropic import types
from anthropic.types import beta
from vendor_types import checked, png_size

import deskbox

SEEN = (1436, 807)
# The model's pixel, and the screen's under it.
HERE, THERE = [500, 600], [900, 650]
AT_HERE, AT_THERE = "at 669,803", "at 1204,870"


def member(name, **arguments):
    kind = getattr(types, f"Computer{name.title().replace('_', '')}ToolUseBlock")
    block = {
        "type": "tool_use",
        "id": "toolu_1",
        "name": name,
        "toolset_name": "computer",
        "input": arguments,
    }
    return checked(kind, {**block, "caller": {"type": "direct"}})


def tool(name, **arguments):
    return checked(
        beta.BetaToolUseBlock, {"type": "tool_use", "id": "toolu_1", "name": name, "input": arguments}
    )


def older(name, **arguments):
    return tool("computer", action=name, **arguments)


def run(box, block, fails=False, **options):
    answer = box.call_tool(block, **options)
    result = checked(types.ToolResultBlockParam, answer.result)
    assert (result["tool_use_id"], result.get("toolset_name")) == ("toolu_1", block.toolset_name)
    assert result.get("is_error", False) == fails == (answer.error is not None), result
    return result["content"]


def said(*arguments, **options):
    return run(*arguments, **options)[0]["text"]


def clicks(button, count, at=AT_HERE):
    return [f"{kind} {button} {at}" for _ in range(count) for kind in ["mousedown", "mouseup"]]


INPUT = [
    ("left_click", {"coordinate": HERE}, clicks(0, 1)),
    ("left_click", {}, clicks(0, 1, "at 700,700")),
    ("left_click", {"coordinate": HERE, "text": "ctrl+shift"}, clicks(0, 1, f"{AT_HERE} with ctrl+shift")),
    ("right_click", {"coordinate": HERE}, clicks(2, 1)),
    ("middle_click", {"coordinate": HERE}, clicks(1, 1)),
    ("double_click", {"coordinate": HERE}, clicks(0, 2)),
    ("triple_click", {"coordinate": HERE}, clicks(0, 3)),
    (
        "left_click_drag",
        {"start_coordinate": HERE, "coordinate": THERE},
        [f"mousedown 0 {AT_HERE}", f"mouseup 0 {AT_THERE}"],
    ),
]
both_forms = pytest.mark.parametrize("form", [member, older])


@both_forms
@pytest.mark.parametrize(("name", "arguments", "expected"), INPUT)
def test_the_pointer(page, form, name, arguments, expected):
    content = run(page.box, form(name, **arguments))
    assert page.received("mouse") == expected
    assert [block["type"] for block in content] == (["text"] if form is member else ["text", "image"])


@both_forms
def test_a_button_stays_down_across_calls(page, form):
    run(page.box, form("mouse_move", coordinate=HERE))
    run(page.box, form("left_mouse_down"))
    run(page.box, form("mouse_move", coordinate=THERE))
    assert said(page.box, form("cursor_position")) == "X=900,Y=650"
    assert page.received() == [f"mousedown 0 {AT_HERE}"]
    run(page.box, form("left_mouse_up"))
    assert page.received()[1:] == [f"mouseup 0 {AT_THERE}"]


@both_forms
def test_the_wheel(page, form):
    run(page.box, form("scroll", scroll_direction="down", scroll_amount=0, coordinate=HERE))
    run(page.box, form("scroll", scroll_direction="down", scroll_amount=4))
    run(page.box, form("scroll", scroll_direction="left", scroll_amount=2, coordinate=THERE))
    assert page.ask("[wheel, path.at(-1)]") == [[-2, 4], [1204, 870]]


@both_forms
def test_the_keyboard(page, form):
    run(page.box, form("key", text="CTRL+S"))
    run(page.box, form("key", text="Page_Down", repeat=2))
    assert page.received("keydown")[1:] == ["keydown s with ctrl", "keydown PageDown", "keydown PageDown"]
    page.ask("times = []; onkeydown = onkeyup = (event) => { times.push(event.timeStamp) }; 0")
    run(page.box, form("hold_key", text="shift", duration=1))
    down, up = page.ask("times")
    assert up - down > 950
    page.focus_field()
    run(page.box, form("type", text="Жук\n東京"))
    assert page.ask("field.value") == "Жук\n東京"


@both_forms
def test_looking_and_waiting(page, form):
    def size(block, **options):
        return png_size(run(page.box, block, **options)[0]["source"]["data"])

    assert size(form("screenshot")) == SEEN
    assert math.ceil(SEEN[0] / 28) * math.ceil(SEEN[1] / 28) <= 1568
    assert size(form("screenshot"), max_size=2576) == (1920, 1080)
    # The screen's own 134x67 pixels, at the largest scale.
    assert size(form("zoom", region=[100, 100, 200, 150])) == (1064, 536)
    began = time.monotonic()
    run(page.box, form("wait", duration=1))
    assert time.monotonic() - began >= 1


def test_every_member_has_a_test():
    tested = {name for name, _, _ in INPUT} | {
        "mouse_move",
        "left_mouse_down",
        "left_mouse_up",
        "cursor_position",
    }
    tested |= {"scroll", "key", "hold_key", "type", "screenshot", "zoom", "wait"}
    assert tested == set(typing.get_args(types.ComputerMemberName))


def test_the_forms_of_older_versions(page):
    run(page.box, older("left_click", coordinate=HERE, key="alt"))
    run(page.box, older("left_click_drag", coordinate=THERE))
    assert page.received("mouse") == [
        *clicks(0, 1, f"{AT_HERE} with alt"),
        f"mousedown 0 {AT_HERE}",
        f"mouseup 0 {AT_THERE}",
    ]


def test_a_turn_stops_acting_at_a_failure(page):
    turn = [
        types.TextBlock(type="text", text="Let me click."),
        member("left_click", coordinate=[SEEN[0], 5]),
        member("left_click", coordinate=HERE),
        tool("bash", command="echo still"),
        tool("get_weather"),
    ]
    answer = page.box.call_tool(turn)
    texts = [checked(types.ToolResultBlockParam, result)["content"][0]["text"] for result in answer.result]
    assert (
        texts[0] == "1436,5 is outside the 1436x807 image\nhint: x runs from 0 to 1435, and y from 0 to 806"
    )
    assert texts[1:3] == ["Not executed: an earlier computer action in this turn failed.", "still\n"]
    assert [result.get("is_error") for result in answer.result] == [True, True, None, True]
    assert (answer.error.code, page.received()) == ("invalid_argument", [])
    assert page.box.call_tool(turn[:1]).result == []
    assert "not within" in said(page.box, member("zoom", region=[200, 0, 100, 50]), fails=True)
    assert "did you mean `left_click`" in said(page.box, older("leftclick"), fails=True)
    assert "did you mean `coordinate`" in said(page.box, older("left_click", coordinates=HERE), fails=True)
    for mistake in [
        {"role": "assistant", "content": [turn[2]]},
        [{"role": "assistant", "content": []}],
        "click",
        ["x"],
    ]:
        with pytest.raises(deskbox.DeskboxError, match="no tool call"):
            page.box.call_tool(mistake)


@pytest.mark.parametrize("version", ["", "_20251124", "_20250124", "_20241022"])
def test_declarations(large_box, version):
    declared = large_box.declare_tools(f"anthropic{version}")
    computer, _bash, _editor = [checked(beta.BetaToolUnionParam, one) for one in declared.tools]
    assert set(declared.betas) <= set(typing.get_args(typing.get_args(types.AnthropicBetaParam)[1])) | {
        "computer-use-2025-11-24"
    }
    assert (declared.size.width, declared.size.height) == SEEN
    assert not version or (computer["display_width_px"], computer["display_height_px"]) == SEEN


def test_bash_is_one_shell(large_box):
    def bash(command):
        return said(large_box, tool("bash", command=command))

    assert bash("cd /tmp; export A='x y'; greet() { echo hi $1; }") == "Done."
    assert bash("echo $PWD $A $DISPLAY; greet you >&2; printf end") == "/tmp x y :0\nhi you\nend"
    assert bash("cat <<'END'\n$A\nEND\n(exit 3)") == "$A\n[exit status 3]"
    assert "unexpected EOF" in bash("echo 'open")
    for rude in ["cat", "break", "exec >/dev/null", "set -x", "set +x", "printf() { :; }", "IFS=x"]:
        bash(rude)
        assert bash("echo $A").endswith(" y\n"), rude
    long = bash("seq 1000000")
    assert long.startswith("1\n2\n") and long.endswith("1000000\n") and len(long) < 70_000
    # A job that prints more than a pipe holds must not stall between calls.
    bash("(seq 3000000; touch /tmp/printed) &")
    assert (
        large_box.exec(
            ["sh", "-c", "until [ -e /tmp/printed ]; do sleep 0.05; done"], timeout="30s"
        ).exit_code
        == 0
    )
    said(large_box, tool("bash", restart=True))
    assert bash("echo $PWD $A") == "/home/user\n"
    assert bash("echo bye; exit 4").startswith("bye\n[the shell ended with status 4")
    assert bash("echo again") == "again\n"


@pytest.mark.parametrize("name", ["str_replace_based_edit_tool", "str_replace_editor"])
def test_the_text_editor(large_box, name):
    path = f"/home/user/{name}/sub/notes.txt"

    def edit(command, fails=False, path=path, **arguments):
        return said(large_box, tool(name, command=command, path=path, **arguments), fails=fails)

    edit("create", file_text="one\ntwo\ntwo\n")
    assert "line 2, and again at line 3" in edit("str_replace", fails=True, old_str="two", new_str="2")
    assert "not in it" in edit("str_replace", fails=True, old_str="six", new_str="6")
    edit("str_replace", old_str="one", new_str="één")
    edit("insert", insert_line=2, **{"new_str" if name == "str_replace_editor" else "insert_text": "half"})
    assert large_box.exec(["cat", path]).stdout == "één\ntwo\nhalf\ntwo\n"
    assert edit("view", view_range=[3, -1]) == "     3\thalf\n     4\ttwo\n"
    assert "4 lines" in edit("view", fails=True, view_range=[9, 10])
    assert "did you mean `new_str`" in edit("str_replace", fails=True, old_str="half", new_string="1/2")
    large_box.exec(["sh", "-c", f"ln {path} /home/user/{name}.link; echo more >> {path}"])
    assert "has changed since" in edit("undo_edit", fails=True)
    large_box.write_file(path, "één\ntwo\nhalf\ntwo\n")
    edit("undo_edit")
    edit("undo_edit")
    assert large_box.read_bytes(path) == large_box.read_bytes(f"{name}.link") == b"one\ntwo\ntwo\n"
    edit("undo_edit", fails=True)
    assert edit("view", path=f"/home/user/{name}/").splitlines()[1:] == [f"/home/user/{name}/sub/", path]
    assert "No such file" in edit("view", fails=True, path="/nowhere")
    assert "denied" in edit("create", fails=True, path="/etc/passwd", file_text="")
