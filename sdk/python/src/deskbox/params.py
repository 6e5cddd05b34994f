"""What requests hold. Generated from the .proto files by `make generate`. Do not edit."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Literal, Required, TypedDict

Network = Literal["internet", "none", "unrestricted"]
Approve = Literal["input", "commands", "changes", "all"]
RuntimeKind = Literal["local", "docker", "podman", "microvm", "kubernetes", "cloud"]
TokenScope = Literal["read", "operate", "admin"]
ImageFormat = Literal["png", "jpeg"]
Button = Literal["left", "middle", "right", "back", "forward"]
Motion = Literal["instant", "smooth", "human"]
Direction = Literal["up", "down", "left", "right"]
TextFormat = Literal["markdown", "text", "html"]
WindowChange = Literal["focus", "close", "maximize", "minimize", "restore"]
Dialect = Literal["anthropic", "anthropic_20251124", "anthropic_20250124", "anthropic_20241022", "openai", "openai_preview", "gemini", "gemini_browser"]
VideoFormat = Literal["mp4", "gif"]
TraceFormat = Literal["jsonl", "html"]


class SizeParam(TypedDict, total=False):
    """A size in pixels. JSON also accepts the form "1280x800"."""
    width: int
    height: int


class SpecFileParam(TypedDict, total=False):
    path: Required[str]
    """A relative path starts at the user's home. Missing folders are made."""
    text: str
    data: bytes
    executable: bool
    root: bool
    """Writes it as the box's root, and not as the desktop user."""


class SetupStepParam(TypedDict, total=False):
    run: Required[str]
    """A script for `sh -e`. If it fails, so does the box."""
    root: bool
    """Runs it as the box's root, and not as the desktop user."""
    timeout: str | timedelta
    """10m by default."""


class BoxSpecParam(TypedDict, total=False):
    """What a desktop is, wherever it runs."""
    size: SizeParam | str
    """The screen's size: 1280x800 by default, from 320x200 to 8192x8192."""
    minimal: bool
    """Keeps only the browser and the terminal."""
    url: str
    """A page to open at the start."""
    env: Mapping[str, str]
    """Environment variables for every program."""
    network: Network
    packages: Sequence[str]
    """Debian packages to add to the image."""
    apps: Sequence[str]
    """Apps of the catalog to add to the image, such as `gimp`."""
    audio: bool
    """Adds a sound server."""
    screens: int
    """How many screens start with the box. The rest of the eight start on first use."""
    allow_domains: Sequence[str]
    """The only names that it may connect to: `example.com`, or `*.example.com` for its subdomains."""
    image: str
    """An image of your own, by its name in a container engine or a registry."""
    image_dir: str
    """An image of your own, as a folder on the server's host: a root filesystem, or one with a Dockerfile."""
    locale: str
    """Such as `de_DE`."""
    timezone: str
    """Such as `Europe/Berlin`."""
    keyboard: str
    """An XKB layout, such as `de` or `us(dvorak)`."""
    proxy: str
    """An HTTP proxy for every program, such as `http://proxy.example.com:3128`."""
    ca_certificates: Sequence[str]
    """More certificate authorities to trust, each in PEM form."""
    files: Sequence[SpecFileParam | str]
    """Files to write before the set-up commands run. A box's record keeps only their paths."""
    setup: Sequence[SetupStepParam | str]
    """Commands that run once, in order, before the box is ready."""
    approve: Sequence[Approve]
    """The calls that wait for a person's consent."""
    approval_timeout: str | timedelta
    """How long such a call waits before it is refused: 2m by default, and at most 24h."""
    checkpoint: str
    """A checkpoint to start from. What else the request gives is laid over that checkpoint's spec and placement."""
    wayland: bool
    """Runs sway, with Xwayland, in place of an X server."""


class MountParam(TypedDict, total=False):
    source: Required[str]
    """An absolute path on the server's host."""
    target: Required[str]
    """An absolute path in the box."""
    read_only: bool


class PlacementParam(TypedDict, total=False):
    """Where a box runs, within which limits, and for how long."""
    runtime: str
    """By default, the least loaded one that can run the box."""
    memory_bytes: int | str
    """4 GiB by default, and at least 128 MiB. JSON also accepts the form "2g"."""
    cpus: float
    """How many cores' worth of time it may use. Unlimited by default."""
    disk_bytes: int | str
    """How much it may write. Unlimited by default, and at least 128 MiB."""
    runtime_labels: Mapping[str, str]
    """Labels that its runtime must have."""
    ttl: str | timedelta
    """It is removed this long after its creation. The server may have a default, and 0s means never."""
    idle: str | timedelta
    """It is removed after running this long without a call. The server may have a default, and 0s means never."""
    lease: str | timedelta
    """It is removed when it has not been touched for this long, so that it ends with the program that holds it."""
    mounts: Sequence[MountParam | str]
    """Folders of the server's host to show in the box."""
    host_ports: Sequence[int]
    """Ports of the server's loopback that the box finds on its own."""
    profile: str
    """A browser profile that outlives the box. It is made on first use, and one box holds it at a time."""
    idle_stop: str | timedelta
    """It is stopped after running this long without a call, and keeps its files. Any call resumes it."""
    no_trace: bool
    """Keeps no trace of it."""


class KubernetesConfigParam(TypedDict, total=False):
    namespace: str
    """Where pods are made. By default the context's, or the server's own."""
    images: str
    """The repository from which the cluster pulls box images, each under its name as the tag."""
    agent_image: str
    """An image with the agent at `/.deskbox/deskbox-agent`, for every box. By default the agent comes from `images`."""
    pull_secrets: Sequence[str]
    """The names of the Secrets to pull with."""
    runtime_class: str
    """A RuntimeClass, such as one for Kata Containers or gVisor."""
    seccomp_profile: str
    """The path of `seccomp.json` within each kubelet's `seccomp` folder. Without it Chromium has no sandbox."""
    ephemeral: bool
    """Boxes get no volume. They cannot be stopped, and their files end with their pods."""
    storage_class: str
    """By default the cluster's."""
    volume_bytes: int | str
    """The size of each box's volume: 10 GiB by default."""
    memory_request_bytes: int | str
    """What a box asks of its node, unless its limit is lower: 1 GiB by default."""
    cpu_request: float
    """The same for cores: 0.25 by default."""
    node_selector: Mapping[str, str]
    """The labels that a box's node must have."""
    tolerate: Sequence[str]
    """The keys of the taints that boxes tolerate."""
    scheduling_timeout: str | timedelta
    """How long a box may wait for a node: 2m by default."""
    policy_only: bool
    """Boxes get no firewall of their own, and so no NET_ADMIN. Only NetworkPolicies then hold them."""


class CloudConfigParam(TypedDict, total=False):
    provider: str
    """`e2b`, `daytona`, `vercel` or `modal`. By default the runtime's name."""
    key: str
    """The vendor's key; for Modal, `ID:SECRET`. It is stored encrypted, and never returned."""
    settings: Mapping[str, str]
    """What else the provider takes, such as Vercel's `team` and `project`."""
    spill: bool
    """It gets the boxes that name no runtime, when the others are full."""
    lifetime: str | timedelta
    """How long your plan lets a sandbox run at a time. By default, as on the vendor's smallest plan."""
    keep_alive: str | timedelta
    """How long a sandbox runs on without a server: 30m by default."""


class RectParam(TypedDict, total=False):
    """A rectangle in pixels. JSON also accepts the form "X,Y,WxH"."""
    x: int
    y: int
    width: int
    height: int


class CaptureParam(TypedDict, total=False):
    """How to capture a screen. By default it is whole, at its own size, as PNG, without the pointer."""
    region: RectParam | str
    """Only this part of the screen."""
    window: int
    """Only the part of the screen that this window covers."""
    scale: float
    """A factor from 0.01 to 8."""
    max_size: int
    """The longest edge, in pixels."""
    max_bytes: int | str
    """The image loses quality, and then size, until it fits. Without a `format` it may become a JPEG."""
    format: ImageFormat
    quality: int
    """For JPEG, from 1 to 100. 80 by default."""
    pointer: bool
    """Draws the pointer."""
    marks: bool
    """Draws the references of the active window's controls."""
    max_pixels: int
    """The most pixels in all."""


class ObserveParam(TypedDict, total=False):
    """What an action does once its input is sent. By default it returns at once."""
    settle: bool
    """Waits until the desktop has finished reacting, and reports what changed."""
    timeout: str | timedelta
    """When to stop waiting: 3s by default, and at most 10m."""
    screenshot: CaptureParam
    """Then captures the screen."""
    delta: bool
    """The report lists up to 200 changes of elements, and those of a new page too."""


class PinParam(TypedDict, total=False):
    """Where to look for elements. By default it is the active window, and in the browser its page."""
    tab: str
    """A tab's id or label."""
    window: int
    """A window's id."""
    native: bool
    """The browser's own toolbar and menus, in place of its page."""


class PointParam(TypedDict, total=False):
    """Pixels from the top left corner."""
    x: int
    y: int


class ClickParam(TypedDict, total=False):
    target: Required[str]
    """A point such as `640,400`, a reference such as `@e12`, or a name."""
    button: Button
    """Left by default."""
    count: int
    """2 for a double click. At most 10."""
    hold: str
    """Keys to hold meanwhile, such as `ctrl+shift`."""
    timeout: str | timedelta
    """How long to wait for the element: 3s by default, and at most 10m."""
    pin: PinParam
    motion: Motion
    seed: int
    """Makes `human` motion repeatable."""
    transform: str
    """A screenshot's `transform`, if points are in that image's pixels."""


class MoveParam(TypedDict, total=False):
    target: Required[str]
    """A point such as `640,400`, a reference such as `@e12`, or a name."""
    timeout: str | timedelta
    """How long to wait for the element: 3s by default, and at most 10m."""
    pin: PinParam
    motion: Motion
    seed: int
    """Makes `human` motion repeatable."""
    transform: str
    """A screenshot's `transform`, if points are in that image's pixels."""


class DragParam(TypedDict, total=False):
    path: Required[Sequence[str]]
    """From 2 to 1000 targets, such as `640,400` or `@e12`."""
    button: Button
    """Left by default."""
    hold: str
    """Keys to hold meanwhile."""
    timeout: str | timedelta
    """How long to wait for the element: 3s by default, and at most 10m."""
    pin: PinParam
    motion: Motion
    seed: int
    """Makes `human` motion repeatable."""
    transform: str
    """A screenshot's `transform`, if points are in that image's pixels."""


class ScrollParam(TypedDict, total=False):
    direction: Required[Direction]
    notches: int
    """Wheel notches: 3 by default, and at most 1000."""
    target: str
    """A target to move to first."""
    hold: str
    """Keys to hold meanwhile."""
    pixels: int
    """A distance in place of `notches`. 120 pixels make a notch."""
    timeout: str | timedelta
    """How long to wait for the element: 3s by default, and at most 10m."""
    pin: PinParam
    transform: str
    """A screenshot's `transform`, if points are in that image's pixels."""


class TypeParam(TypedDict, total=False):
    text: str
    """Up to 100,000 characters. A line break presses Enter."""
    delay: str | timedelta
    """A pause between characters."""
    paste: bool
    """Pastes the text, which may then be longer. It replaces the clipboard and the primary selection."""
    secret: str
    """The name of a stored secret, in place of `text`."""


class KeyParam(TypedDict, total=False):
    keys: Required[Sequence[str]]
    """Keys or chords, such as `Enter` or `ctrl+shift+t`."""
    hold: str
    """Keys to hold through the whole sequence, such as `alt`."""


class HoldParam(TypedDict, total=False):
    key: Required[str]
    """A key or a chord, or a button such as `button:left`."""
    duration: str | timedelta
    """When it is let go by itself: after 10s by default, and 60s at most."""


class ReleaseParam(TypedDict, total=False):
    key: str
    """A key, a chord or a button. Everything by default."""


WaitParam = TypedDict("WaitParam", {
    "duration": str | timedelta,
    "class": str,
    "active": bool,
    "gone": bool,
    "still": str | timedelta,
    "timeout": str | timedelta,
    "target": str,
    "or": Sequence[str],
    "pin": PinParam,
    "enabled": bool,
    "load": bool,
    "js": str,
    "quiet": str | timedelta,
}, total=False)


class OpenParam(TypedDict, total=False):
    url: Required[str]
    """An address, a bare host name, or the absolute path of a file in the box."""
    new_tab: bool
    """Keeps the current tab's page."""
    timeout: str | timedelta
    """30s by default, and at most 10m."""
    label: str
    """A name for the tab, which is then known by it. A tab that has this label is used again."""
    context: str
    """The context to open it in, or `default`. By default, that of the tab in front."""
    tab: str
    """A tab's id or label. The tab in front by default."""


class LaunchParam(TypedDict, total=False):
    app: Required[str]
    """An app of the catalog, such as `terminal`, `editor` or `files`, or any program."""
    arguments: Sequence[str]
    timeout: str | timedelta
    """60s by default, and at most 10m."""


class ChangeWindowParam(TypedDict, total=False):
    window: Required[int]
    """The window's id."""
    change: WindowChange
    """Give this, or else `position`, `size` or both."""
    position: PointParam | str
    """Of the frame's top left corner."""
    size: SizeParam | str
    """Of the frame."""


class SetClipboardParam(TypedDict, total=False):
    text: str
    data: bytes
    """In place of `text`."""
    mime_type: str
    """`text/plain` by default."""
    primary: bool
    """The primary selection, which the middle button pastes."""


class ResizeParam(TypedDict, total=False):
    size: Required[SizeParam | str]
    """Up to 3840x2160, or the box's first size where that is larger."""


class WallpaperParam(TypedDict, total=False):
    data: Required[bytes]
    """A PNG or JPEG file, which is scaled to cover the screen."""


class FillParam(TypedDict, total=False):
    target: Required[str]
    """A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`."""
    value: str
    """Empty clears the field. A date is `2030-12-31`, and a colour `#ff8800`."""
    secret: str
    """The name of a stored secret, in place of `value`."""
    timeout: str | timedelta
    """How long to wait for the element: 3s by default, and at most 10m."""
    pin: PinParam


class ElementParam(TypedDict, total=False):
    target: Required[str]
    """A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`."""
    timeout: str | timedelta
    """How long to wait for the element: 3s by default, and at most 10m."""
    pin: PinParam


class InvokeParam(TypedDict, total=False):
    target: Required[str]
    """A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`."""
    action: str
    """Its first action by default. An unknown one is refused with those that it has."""
    timeout: str | timedelta
    """How long to wait for the element: 3s by default, and at most 10m."""
    pin: PinParam


class SelectParam(TypedDict, total=False):
    target: Required[str]
    """A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`."""
    options: Required[Sequence[str]]
    """Their names or values. In a list that takes several, the others stay as they are."""
    timeout: str | timedelta
    """How long to wait for the element: 3s by default, and at most 10m."""
    pin: PinParam


class AttachParam(TypedDict, total=False):
    target: Required[str]
    """A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`."""
    paths: Required[Sequence[str]]
    """Up to 100 files in the box."""
    timeout: str | timedelta
    """How long to wait for the element: 3s by default, and at most 10m."""
    pin: PinParam


class HistoryParam(TypedDict, total=False):
    timeout: str | timedelta
    """30s by default, and at most 10m."""
    tab: str
    """A tab's id or label. The tab in front by default."""


class TabParam(TypedDict, total=False):
    tab: Required[str]
    """A tab's id or label. Empty stands for the tab in front."""


class EvalParam(TypedDict, total=False):
    script: Required[str]
    """An expression, or statements that end in one. It may use `await`."""
    timeout: str | timedelta
    """30s by default, and at most 10m."""
    tab: str
    """A tab's id or label. The tab in front by default."""


class AnswerDialogParam(TypedDict, total=False):
    accept: Required[bool]
    """False dismisses it."""
    text: str
    """The answer to a prompt. Its own suggestion by default."""
    tab: str
    """A tab's id or label. By default, the tab that shows a dialog."""


class ViewportParam(TypedDict, total=False):
    size: SizeParam | str
    """In CSS pixels, up to 8192 each way. A page that is larger than the window is shown smaller. Without it, the page follows the window again."""
    tab: str
    """A tab's id or label. The tab in front by default."""


class StepParam(TypedDict, total=False):
    """One action, such as {"click": {"target": "640,400"}}, or in short {"click": "640,400"}. Its box, screen and observation are the batch's."""
    click: ClickParam | str
    move: MoveParam | str
    drag: DragParam | str | Sequence[str]
    scroll: ScrollParam | Direction
    type: TypeParam | str
    key: KeyParam | str | Sequence[str]
    hold: HoldParam | str
    release: ReleaseParam
    wait: WaitParam
    open: OpenParam | str
    launch: LaunchParam | str
    change_window: ChangeWindowParam | int
    set_clipboard: SetClipboardParam
    resize: ResizeParam | SizeParam | str
    wallpaper: WallpaperParam | bytes
    fill: FillParam
    check: ElementParam | str
    uncheck: ElementParam | str
    focus: ElementParam | str
    highlight: ElementParam | str
    invoke: InvokeParam | str
    select: SelectParam
    deselect: SelectParam
    attach: AttachParam
    back: HistoryParam
    forward: HistoryParam
    reload: HistoryParam
    switch_tab: TabParam | str
    close_tab: TabParam | str
    eval: EvalParam | str
    answer_dialog: AnswerDialogParam | bool
    viewport: ViewportParam


class ExecParam(TypedDict, total=False):
    argv: Required[Sequence[str]]
    """The program and its arguments. For a shell, use ["sh", "-c", "..."]."""
    env: Mapping[str, str]
    cwd: str
    """The working directory. The user's home by default."""
    root: bool
    """Runs it as the box's root in place of the desktop user."""
    timeout: str | timedelta
    """When its whole process group is killed: 2m by default, and never for 0s."""
    stdin: str
    """Its standard input."""
    screen: int
    """The screen that its windows open on, from 0 to 7."""


class CookieParam(TypedDict, total=False):
    name: Required[str]
    value: str
    domain: str
    """With a leading dot, it also goes to subdomains. By default it is the address's host."""
    path: str
    """`/` by default."""
    expires: float
    """Seconds since 1970. 0 ends it with the browser."""
    http_only: bool
    secure: bool
    same_site: str
    """`Strict`, `Lax`, `None` or empty."""


class CreateBoxParam(TypedDict, total=False):
    name: str
    """A name to use in place of the id: up to 63 letters, digits, `.`, `_` and `-`."""
    spec: BoxSpecParam
    placement: PlacementParam
    labels: Mapping[str, str]
