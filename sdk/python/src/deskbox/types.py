"""What the server answers. Generated from the .proto files by `make generate`. Do not edit."""

from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct, field

from ._duration import Duration

if TYPE_CHECKING:
    BoxState = Literal["unspecified", "starting", "ready", "paused", "stopped", "failed"]
    Network = Literal["unspecified", "internet", "none", "unrestricted"]
    Approve = Literal["unspecified", "input", "commands", "changes", "all"]
    Capability = Literal["unspecified", "pause", "memory_limit", "cpu_limit", "disk_limit", "mounts", "network", "engine_images", "memory_checkpoints", "stop"]
    CheckpointKind = Literal["unspecified", "files", "memory"]
    Feature = Literal["unspecified", "input", "any_text", "clipboard", "windows", "window_places", "browser", "commands", "files", "screens", "keyboard_layouts", "exclusive_input"]
    BoxChange = Literal["unspecified", "existing", "current", "created", "updated", "removed"]
    Verdict = Literal["unspecified", "ok", "warning", "failed"]
    RuntimeKind = Literal["unspecified", "local", "docker", "podman", "microvm", "kubernetes", "cloud"]
    TokenScope = Literal["unspecified", "read", "operate", "admin"]
    ErrorCode = Literal["unspecified", "invalid_argument", "not_found", "already_exists", "failed_precondition", "unsupported", "unauthenticated", "permission_denied", "resource_exhausted", "timeout", "unavailable", "internal"]
    Button = Literal["unspecified", "left", "middle", "right", "back", "forward"]
    Motion = Literal["unspecified", "instant", "smooth", "human"]
    ImageFormat = Literal["unspecified", "png", "jpeg"]
    Direction = Literal["unspecified", "up", "down", "left", "right"]
    WindowChange = Literal["unspecified", "focus", "close", "maximize", "minimize", "restore"]
    FileKind = Literal["unspecified", "file", "folder", "link", "other"]
    Limit = Literal["unspecified", "memory", "processes"]
    RecordingState = Literal["unspecified", "none", "recording", "ended", "stopped"]
    StepKind = Literal["unspecified", "call", "lifecycle", "custody", "gap"]
else:
    # A newer server may have more values.
    BoxState = Network = Approve = Capability = CheckpointKind = Feature = BoxChange = Verdict = RuntimeKind = TokenScope = ErrorCode = Button = Motion = ImageFormat = Direction = WindowChange = FileKind = Limit = RecordingState = StepKind = str


class Size(Struct, kw_only=True):
    """A size in pixels. JSON also accepts the form "1280x800"."""
    width: int = 0
    height: int = 0


class SpecFile(Struct, kw_only=True):
    path: str = ""
    """A relative path starts at the user's home. Missing folders are made."""
    text: str | None = None
    data: bytes | None = None
    executable: bool = False
    root: bool = False
    """Writes it as the box's root, and not as the desktop user."""


class SetupStep(Struct, kw_only=True):
    run: str = ""
    """A script for `sh -e`. If it fails, so does the box."""
    root: bool = False
    """Runs it as the box's root, and not as the desktop user."""
    timeout: Duration | None = None
    """10m by default."""


class BoxSpec(Struct, kw_only=True):
    """What a desktop is, wherever it runs."""
    size: Size | None = None
    """The screen's size: 1280x800 by default, from 320x200 to 8192x8192."""
    minimal: bool = False
    """Keeps only the browser and the terminal."""
    url: str = ""
    """A page to open at the start."""
    env: dict[str, str] = {}
    """Environment variables for every program."""
    network: Network = "unspecified"
    packages: list[str] = []
    """Debian packages to add to the image."""
    apps: list[str] = []
    """Apps of the catalog to add to the image, such as `gimp`."""
    audio: bool = False
    """Adds a sound server."""
    screens: int = 0
    """How many screens start with the box. The rest of the eight start on first use."""
    allow_domains: list[str] = []
    """The only names that it may connect to: `example.com`, or `*.example.com` for its subdomains."""
    image: str = ""
    """An image of your own, by its name in a container engine or a registry."""
    image_dir: str = ""
    """An image of your own, as a folder on the server's host: a root filesystem, or one with a Dockerfile."""
    locale: str = ""
    """Such as `de_DE`."""
    timezone: str = ""
    """Such as `Europe/Berlin`."""
    keyboard: str = ""
    """An XKB layout, such as `de` or `us(dvorak)`."""
    proxy: str = ""
    """An HTTP proxy for every program, such as `http://proxy.example.com:3128`."""
    ca_certificates: list[str] = []
    """More certificate authorities to trust, each in PEM form."""
    files: list[SpecFile] = []
    """Files to write before the set-up commands run. A box's record keeps only their paths."""
    setup: list[SetupStep] = []
    """Commands that run once, in order, before the box is ready."""
    approve: list[Approve] = []
    """The calls that wait for a person's consent."""
    approval_timeout: Duration | None = None
    """How long such a call waits before it is refused: 2m by default, and at most 24h."""
    checkpoint: str = ""
    """A checkpoint to start from. What else the request gives is laid over that checkpoint's spec and placement."""
    wayland: bool = False
    """Runs sway, with Xwayland, in place of an X server."""


class Mount(Struct, kw_only=True):
    source: str = ""
    """An absolute path on the server's host."""
    target: str = ""
    """An absolute path in the box."""
    read_only: bool = False


class Placement(Struct, kw_only=True):
    """Where a box runs, within which limits, and for how long."""
    runtime: str = ""
    """By default, the least loaded one that can run the box."""
    memory_bytes: int = 0
    """4 GiB by default, and at least 128 MiB. JSON also accepts the form "2g"."""
    cpus: float = 0
    """How many cores' worth of time it may use. Unlimited by default."""
    disk_bytes: int = 0
    """How much it may write. Unlimited by default, and at least 128 MiB."""
    runtime_labels: dict[str, str] = {}
    """Labels that its runtime must have."""
    ttl: Duration | None = None
    """It is removed this long after its creation. The server may have a default, and 0s means never."""
    idle: Duration | None = None
    """It is removed after running this long without a call. The server may have a default, and 0s means never."""
    lease: Duration | None = None
    """It is removed when it has not been touched for this long, so that it ends with the program that holds it."""
    mounts: list[Mount] = []
    """Folders of the server's host to show in the box."""
    host_ports: list[int] = []
    """Ports of the server's loopback that the box finds on its own."""
    profile: str = ""
    """A browser profile that outlives the box. It is made on first use, and one box holds it at a time."""
    idle_stop: Duration | None = None
    """It is stopped after running this long without a call, and keeps its files. Any call resumes it."""
    no_trace: bool = False
    """Keeps no trace of it."""


class Takeover(Struct, kw_only=True):
    id: str = ""
    shared: bool = False
    """Whether programs may act as well."""
    started_at: datetime
    expires_at: datetime
    """It ends by itself then."""
    away_since: datetime | None = None
    """Since when its link has been open nowhere. Absent while the person is there."""


class HelpWanted(Struct, kw_only=True):
    id: str = ""
    reason: str = ""
    screen: int = 0
    asked_at: datetime


class Approval(Struct, kw_only=True):
    """A call that waits for a person's consent."""
    id: str = ""
    operation: str = ""
    """Such as `click`."""
    arguments: str = ""
    """Its arguments, with typed values masked."""
    expires_at: datetime
    """It is refused then."""


class ScreenLease(Struct, kw_only=True):
    holder: str = ""
    screen: int = 0


class Custody(Struct, kw_only=True):
    """Who has a running box's screens, and what it waits for from a person."""
    takeover: Takeover | None = None
    """Present while a person has taken over."""
    help: list[HelpWanted] = []
    """Oldest first."""
    approvals: list[Approval] = []
    """Oldest first."""
    leases: list[ScreenLease] = []
    recording: list[int] = []
    """The screens that are being recorded."""
    version: int = 0
    """It grows with each change."""


class BoxInfo(Struct, kw_only=True):
    id: str = ""
    name: str = ""
    state: BoxState = "unspecified"
    runtime: str = ""
    image: str = ""
    """The image's name, which holds the hash of its inputs."""
    created_at: datetime
    spec: BoxSpec
    """The spec, with defaults filled in."""
    placement: Placement
    labels: dict[str, str] = {}
    failure: str = ""
    """Why the box failed."""
    warnings: list[str] = []
    """Protections and limits that its runtime could not give it."""
    capabilities: list[Capability] = []
    """What its runtime can do for it."""
    expires_at: datetime | None = None
    """When its `ttl` ends."""
    pool: str = ""
    """The warm pool in which it waits to be handed out."""
    exposed_at: str = ""
    """The address of its own port."""
    custody: Custody | None = None
    """Absent until a person, a lease or a recording has had a part in this run of it."""
    view_url: str = ""
    """A link for watching it, good for at least 8 hours. Only the answers about one box have it."""
    restored: CheckpointKind = "unspecified"
    """What it has got from the checkpoint in its spec."""
    features: list[Feature] = []
    """What its desktop can do. A call that needs anything else is refused."""
    address: str = ""
    """Where the agent of an attached desktop listens."""
    runs_until: datetime | None = None
    """When it is paused or stopped, because its cloud vendor lets it run no longer at a time."""


class ListBoxesResponse(Struct, kw_only=True):
    boxes: list[BoxInfo] = []


class RemoveBoxResponse(Struct, kw_only=True):
    id: str = ""


class CreateBoxRequest(Struct, kw_only=True):
    name: str = ""
    """A name to use in place of the id: up to 63 letters, digits, `.`, `_` and `-`."""
    spec: BoxSpec | None = None
    placement: Placement | None = None
    labels: dict[str, str] = {}


class BoxEvent(Struct, kw_only=True):
    change: BoxChange = "unspecified"
    at: datetime | None = None
    box: BoxInfo | None = None
    reason: str = ""
    """Why a box was removed."""


class Check(Struct, kw_only=True):
    name: str = ""
    verdict: Verdict = "unspecified"
    detail: str = ""
    hint: str = ""


class DoctorResponse(Struct, kw_only=True):
    checks: list[Check] = []


class Log(Struct, kw_only=True):
    """The end of a log."""
    text: str = ""
    omitted_bytes: int = 0
    """How much came before `text` and was left out."""


class BuildProgress(Struct, kw_only=True):
    step: str = ""
    """What is being done now."""
    fraction: float = 0
    """How much of the whole is done, from 0 to 1."""
    image: str = ""
    """The image's name. Only the last message has it."""


class ExportImageResponse(Struct, kw_only=True):
    archive: bytes = b""
    """The next part of a tar archive."""


class App(Struct, kw_only=True):
    name: str = ""
    summary: str = ""
    packages: list[str] = []
    """The Debian packages that it adds."""
    in_base: bool = False
    """Whether every box but a minimal one has it."""


class ListAppsResponse(Struct, kw_only=True):
    apps: list[App] = []


class ImageInfo(Struct, kw_only=True):
    name: str = ""
    built_at: datetime | None = None
    """When its packages were fetched."""
    size_bytes: int = 0
    """Compressed."""
    packages: dict[str, str] = {}
    """The version of each Debian package."""
    runtime: str = ""
    """The runtime whose engine holds it. Without one, it is in the server's cache."""


class ListImagesResponse(Struct, kw_only=True):
    images: list[ImageInfo] = []


class RemoveImageResponse(Struct, kw_only=True):
    pass


class HealthResponse(Struct, kw_only=True):
    status: str = ""
    """Always `ok`."""
    version: str = ""


class ShutdownResponse(Struct, kw_only=True):
    pass


class KubernetesConfig(Struct, kw_only=True):
    namespace: str = ""
    """Where pods are made. By default the context's, or the server's own."""
    images: str = ""
    """The repository from which the cluster pulls box images, each under its name as the tag."""
    agent_image: str = ""
    """An image with the agent at `/.deskbox/deskbox-agent`, for every box. By default the agent comes from `images`."""
    pull_secrets: list[str] = []
    """The names of the Secrets to pull with."""
    runtime_class: str = ""
    """A RuntimeClass, such as one for Kata Containers or gVisor."""
    seccomp_profile: str = ""
    """The path of `seccomp.json` within each kubelet's `seccomp` folder. Without it Chromium has no sandbox."""
    ephemeral: bool = False
    """Boxes get no volume. They cannot be stopped, and their files end with their pods."""
    storage_class: str = ""
    """By default the cluster's."""
    volume_bytes: int = 0
    """The size of each box's volume: 10 GiB by default."""
    memory_request_bytes: int = 0
    """What a box asks of its node, unless its limit is lower: 1 GiB by default."""
    cpu_request: float = 0
    """The same for cores: 0.25 by default."""
    node_selector: dict[str, str] = {}
    """The labels that a box's node must have."""
    tolerate: list[str] = []
    """The keys of the taints that boxes tolerate."""
    scheduling_timeout: Duration | None = None
    """How long a box may wait for a node: 2m by default."""
    policy_only: bool = False
    """Boxes get no firewall of their own, and so no NET_ADMIN. Only NetworkPolicies then hold them."""


class CloudConfig(Struct, kw_only=True):
    provider: str = ""
    """`e2b`, `daytona`, `vercel` or `modal`. By default the runtime's name."""
    key: str = ""
    """The vendor's key; for Modal, `ID:SECRET`. It is stored encrypted, and never returned."""
    settings: dict[str, str] = {}
    """What else the provider takes, such as Vercel's `team` and `project`."""
    spill: bool = False
    """It gets the boxes that name no runtime, when the others are full."""
    lifetime: Duration | None = None
    """How long your plan lets a sandbox run at a time. By default, as on the vendor's smallest plan."""
    keep_alive: Duration | None = None
    """How long a sandbox runs on without a server: 30m by default."""


class RuntimeConfig(Struct, kw_only=True):
    name: str = ""
    kind: RuntimeKind = "unspecified"
    """It may be left out when the name is a kind's or a provider's, or `cloud` is given."""
    endpoint: str = ""
    """An engine's `unix://PATH` or `tcp://HOST:PORT`, the name of a kubeconfig's context, or a cloud vendor's API. By default, where their own clients look."""
    tls_dir: str = ""
    """A folder with `ca.pem`, `cert.pem` and `key.pem`, for an engine behind TLS."""
    labels: dict[str, str] = {}
    """What a placement's `runtime_labels` are matched against."""
    max_boxes: int | None = None
    """How many boxes may run on it at once: 256 by default. With 0 it gets no new ones."""
    max_memory_bytes: int = 0
    """The most that its running boxes' memory limits may add up to. Unlimited by default."""
    emulate: bool = False
    """A microVM's processor is emulated, which needs no KVM and is many times slower."""
    kubernetes: KubernetesConfig | None = None
    cloud: CloudConfig | None = None


class RuntimeInfo(Struct, kw_only=True):
    config: RuntimeConfig | None = None
    fallback: bool = False
    """It gets only boxes that name it, or that no other runtime can run. A cloud gets those only with `spill`."""
    boxes: int = 0
    """How many boxes take up its capacity."""
    capabilities: list[Capability] = []
    problem: str = ""
    """Why it cannot run boxes now."""


class ListRuntimesResponse(Struct, kw_only=True):
    runtimes: list[RuntimeInfo] = []
    queued: int = 0
    """How many requests wait for room."""


class Removed(Struct, kw_only=True):
    pass


class Pool(Struct, kw_only=True):
    """A request gets one of its boxes if it has the same spec and placement, apart from the URL and the lifetimes."""
    name: str = ""
    count: int = 0
    """How many boxes to keep ready: 1 by default."""
    spec: BoxSpec | None = None
    """With a `url`, the browser is running too, and only requests that have a `url` are served."""
    placement: Placement | None = None


class PoolInfo(Struct, kw_only=True):
    pool: Pool | None = None
    ready: int = 0
    """How many boxes wait in it."""
    problem: str = ""
    """Why its last box did not start."""


class ListPoolsResponse(Struct, kw_only=True):
    pools: list[PoolInfo] = []


class ProfileInfo(Struct, kw_only=True):
    name: str = ""
    size_bytes: int = 0
    """Compressed."""
    saved_at: datetime | None = None
    holder: str = ""
    """The id of the box that holds it."""


class ListProfilesResponse(Struct, kw_only=True):
    profiles: list[ProfileInfo] = []


class TokenInfo(Struct, kw_only=True):
    name: str = ""
    scope: TokenScope = "unspecified"
    box: str = ""
    """The id of the one box that it is for."""
    created_at: datetime | None = None
    expires_at: datetime | None = None


class IssuedToken(Struct, kw_only=True):
    info: TokenInfo | None = None
    token: str = ""


class ListTokensResponse(Struct, kw_only=True):
    tokens: list[TokenInfo] = []


class ExposeBoxResponse(Struct, kw_only=True):
    url: str = ""
    token: str = ""


class Point(Struct, kw_only=True):
    """Pixels from the top left corner."""
    x: int = 0
    y: int = 0


class Rect(Struct, kw_only=True):
    """A rectangle in pixels. JSON also accepts the form "X,Y,WxH"."""
    x: int = 0
    y: int = 0
    width: int = 0
    height: int = 0


class Window(Struct, kw_only=True):
    id: int = 0
    title: str = ""
    class_: str = field(name="class", default="")
    pid: int = 0
    """0 when the window does not say."""
    frame: Rect
    """With its title bar and borders."""
    client: Rect
    """What the program itself draws."""
    active: bool = False
    minimized: bool = False
    maximized: bool = False
    dialog: bool = False


class Notice(Struct, kw_only=True):
    kind: str = ""
    """`navigated`, `tab_opened`, `tab_closed`, `tab_crashed`, `dialog` or `download`."""
    tab: str = ""
    """The tab's id, where there is one."""
    subject: str = ""
    """The page's address, the dialog's message, or the download's path or name."""
    text: str = ""
    """All of that in a line."""


class Element(Struct, kw_only=True):
    """A control or a piece of text, in a web page or in a native window."""
    ref: str = ""
    """Such as `@e12`. It is bound to this element, and never given to another."""
    role: str = ""
    """An ARIA role, or `text`, `clickable`, `file` or `frame`."""
    name: str = ""
    value: str = ""
    """A password's is always `********`."""
    states: list[str] = []
    """Such as `focused`, `disabled`, `checked`, `selected`, `expanded` and `hidden`."""
    rect: Rect | None = None
    """In the screen's pixels. It lies outside the screen when the element is scrolled away."""
    depth: int = 0
    """How many listed elements contain it."""
    url: str = ""
    """Where a link leads."""
    near: str = ""
    """The text beside a field that has no name."""
    id: str = ""
    """The id that its author gave it."""


class ElementChanges(Struct, kw_only=True):
    """How the elements of a page or a window differ from before."""
    appeared: list[Element] = []
    changed: list[Element] = []
    """Those whose name, value or states are new, as they are now."""
    left: list[Element] = []
    omitted: int = 0
    """How many more there are."""


class Report(Struct, kw_only=True):
    """What changed. Windows are compared with the screen's previous report, so that what happens between calls is not lost."""
    settled: bool = False
    """False when the timeout came first."""
    busy: list[str] = []
    """What was still going on then."""
    elapsed: Duration | None = None
    area: Rect | None = None
    """A rectangle around the pixels that the action changed. Absent when there are none. A caret, and what was already moving, do not count."""
    opened: list[Window] = []
    closed: list[Window] = []
    changed: list[Window] = []
    """Those whose title, place or state is new."""
    focused: Window | None = None
    """The window that has gained the focus."""
    summary: str = ""
    """All of that in a few lines of text."""
    notices: list[Notice] = []
    """What has happened in the browser since the previous report."""
    elements: ElementChanges | None = None
    """Up to 12, in the active page or window. A native window's are followed once an element of one was asked for."""


class Image(Struct, kw_only=True):
    data: bytes = b""
    mime_type: str = ""
    size: Size
    source: Rect
    """The part of the screen that it shows."""
    transform: str = ""
    """Both of those as `X,Y,WxH@WxH`. An action that is given it takes points in this image's pixels. Empty in the capture of a page, whose `source` is in the page's pixels."""
    marks: list[Element] = []
    """The elements that are marked in it."""


class Page(Struct, kw_only=True):
    """A page that was opened."""
    url: str = ""
    """The address after redirects."""
    title: str = ""
    loaded: bool = False
    note: str = ""
    """Why it has not loaded: it is still loading, shows a dialog, asks for a password or is a download."""
    tab: str = ""
    """The id of its tab."""


class ActionResult(Struct, kw_only=True):
    """What an action did."""
    pointer: Point | None = None
    """Where the pointer is now, in the screen's pixels. Of the actions on an element, only the pointer's give it."""
    report: Report | None = None
    """Present when the action settled."""
    screenshot: Image | None = None
    window: Window | None = None
    """The window that was changed, launched or waited for, as it is now. Absent once it has closed."""
    page: Page | None = None
    element: Element | None = None
    """The element that was acted on or waited for. After a change, it is as it was read back."""
    value: Any = None
    """A script's value, as JSON."""
    masked: bool | None = None
    """What was typed may have gone to a password's field, so no event or trace has it."""


class Tab(Struct, kw_only=True):
    id: str = ""
    """Such as `t2`."""
    label: str = ""
    title: str = ""
    url: str = ""
    active: bool = False
    """Commands go to it, unless they name another."""
    context: str = ""
    """Empty for the default context."""
    crashed: bool = False
    dialog: str = ""
    """The dialog that it shows, such as `confirm "Sure?"`."""


class ListTabsResponse(Struct, kw_only=True):
    tabs: list[Tab] = []


class ConsoleMessage(Struct, kw_only=True):
    at: datetime | None = None
    level: str = ""
    """`debug`, `log`, `info`, `warning` or `error`."""
    text: str = ""
    source: str = ""
    """An address and a line."""


class ConsoleResponse(Struct, kw_only=True):
    messages: list[ConsoleMessage] = []
    """Oldest first."""
    omitted: int = 0
    """How many earlier ones the limit left out."""


class PageRequest(Struct, kw_only=True):
    at: datetime | None = None
    method: str = ""
    url: str = ""
    kind: str = ""
    """Such as `document`, `script` or `fetch`."""
    status: int = 0
    """0 until there is an answer."""
    failure: str = ""
    """Why it failed."""
    duration: Duration | None = None
    """Absent while it is under way."""
    size_bytes: int = 0
    """As received, with headers."""


class RequestsResponse(Struct, kw_only=True):
    requests: list[PageRequest] = []
    """Oldest first."""
    omitted: int = 0
    """How many earlier ones the limit left out."""


class PageDownload(Struct, kw_only=True):
    url: str = ""
    name: str = ""
    """The name that the page suggested."""
    path: str = ""
    """Where it is in the box, once it is done."""
    state: str = ""
    """`running`, `done` or `failed`."""
    size_bytes: int = 0
    """So far."""


class DownloadsResponse(Struct, kw_only=True):
    downloads: list[PageDownload] = []


class PdfResponse(Struct, kw_only=True):
    data: bytes = b""
    """Up to 128 MiB."""


class ClipboardContents(Struct, kw_only=True):
    text: str = ""
    """When no type was asked for. Empty when no text is on offer."""
    data: bytes = b""
    """When a type was asked for."""
    types: list[str] = []
    """The MIME types on offer."""


class ScreenshotResponse(Struct, kw_only=True):
    image: Image
    """The screen, or a page's first tile."""
    more_tiles: list[Image] = []
    """The tiles below that one. One call gives 16384 pixels of a page, in at most 16 tiles."""
    next_tile: int = 0
    """The `first_tile` of the next call, or 0 when the page ends here."""


class SnapshotResponse(Struct, kw_only=True):
    text: str = ""
    """One element to a line. It ends by saying what was left out."""
    elements: list[Element] = []
    """The same elements. With `delta`, they are in `changes`."""
    total: int = 0
    """How many there are without the limit and the offset."""
    next_offset: int = 0
    """The offset of the next part, or 0 when this is the last."""
    gaps: list[str] = []
    """Why the list is partial, such as a program that does not answer."""
    changes: ElementChanges | None = None
    """Present with `delta`, unless there was no earlier snapshot to compare with."""


class ElementList(Struct, kw_only=True):
    elements: list[Element] = []
    total: int = 0
    """How many there are without the limit."""
    gaps: list[str] = []
    """Why the list may be partial."""


class ReadResponse(Struct, kw_only=True):
    text: str = ""
    total: int = 0
    """How many characters there are in all."""
    next_offset: int = 0
    """The offset of the next part, or 0 when this is the last."""
    gaps: list[str] = []
    """Why the text may be partial."""


class ListWindowsResponse(Struct, kw_only=True):
    windows: list[Window] = []


class ErrorInfo(Struct, kw_only=True):
    """The one error shape. gRPC carries it in the status details, and HTTP as the body."""
    code: ErrorCode = "unspecified"
    message: str = ""
    """The cause."""
    hint: str = ""
    """What to do about it. Empty when there is nothing to add."""
    retryable: bool = False
    """Whether sending the same request again is safe and may succeed."""


class StepResult(Struct, kw_only=True):
    result: ActionResult | None = None
    error: ErrorInfo | None = None
    skipped: bool | None = None
    """An earlier step failed."""


class ActResponse(Struct, kw_only=True):
    ok: bool = False
    """Whether every step succeeded."""
    steps: list[StepResult] = []
    """One for each step."""
    observation: ActionResult | None = None
    """What the whole batch changed, and the screen at its end."""


class Pin(Struct, kw_only=True):
    """Where to look for elements. By default it is the active window, and in the browser its page."""
    tab: str = ""
    """A tab's id or label."""
    window: int = 0
    """A window's id."""
    native: bool = False
    """The browser's own toolbar and menus, in place of its page."""


class Capture(Struct, kw_only=True):
    """How to capture a screen. By default it is whole, at its own size, as PNG, without the pointer."""
    region: Rect | None = None
    """Only this part of the screen."""
    window: int = 0
    """Only the part of the screen that this window covers."""
    scale: float = 0
    """A factor from 0.01 to 8."""
    max_size: int = 0
    """The longest edge, in pixels."""
    max_bytes: int = 0
    """The image loses quality, and then size, until it fits. Without a `format` it may become a JPEG."""
    format: ImageFormat = "unspecified"
    quality: int = 0
    """For JPEG, from 1 to 100. 80 by default."""
    pointer: bool = False
    """Draws the pointer."""
    marks: bool = False
    """Draws the references of the active window's controls."""
    max_pixels: int = 0
    """The most pixels in all."""


class Observe(Struct, kw_only=True):
    """What an action does once its input is sent. By default it returns at once."""
    settle: bool = False
    """Waits until the desktop has finished reacting, and reports what changed."""
    timeout: Duration | None = None
    """When to stop waiting: 3s by default, and at most 10m."""
    screenshot: Capture | None = None
    """Then captures the screen."""
    delta: bool = False
    """The report lists up to 200 changes of elements, and those of a new page too."""


class ClickRequest(Struct, kw_only=True):
    box: str = ""
    """The box's id or name."""
    target: str = ""
    """A point such as `640,400`, a reference such as `@e12`, or a name."""
    button: Button = "unspecified"
    """Left by default."""
    count: int = 0
    """2 for a double click. At most 10."""
    hold: str = ""
    """Keys to hold meanwhile, such as `ctrl+shift`."""
    timeout: Duration | None = None
    """How long to wait for the element: 3s by default, and at most 10m."""
    pin: Pin | None = None
    motion: Motion = "unspecified"
    seed: int | None = None
    """Makes `human` motion repeatable."""
    transform: str = ""
    """A screenshot's `transform`, if points are in that image's pixels."""
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None


class MoveRequest(Struct, kw_only=True):
    box: str = ""
    """The box's id or name."""
    target: str = ""
    """A point such as `640,400`, a reference such as `@e12`, or a name."""
    timeout: Duration | None = None
    """How long to wait for the element: 3s by default, and at most 10m."""
    pin: Pin | None = None
    motion: Motion = "unspecified"
    seed: int | None = None
    """Makes `human` motion repeatable."""
    transform: str = ""
    """A screenshot's `transform`, if points are in that image's pixels."""
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None


class DragRequest(Struct, kw_only=True):
    box: str = ""
    """The box's id or name."""
    path: list[str] = []
    """From 2 to 1000 targets, such as `640,400` or `@e12`."""
    button: Button = "unspecified"
    """Left by default."""
    hold: str = ""
    """Keys to hold meanwhile."""
    timeout: Duration | None = None
    """How long to wait for the element: 3s by default, and at most 10m."""
    pin: Pin | None = None
    motion: Motion = "unspecified"
    seed: int | None = None
    """Makes `human` motion repeatable."""
    transform: str = ""
    """A screenshot's `transform`, if points are in that image's pixels."""
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None


class ScrollRequest(Struct, kw_only=True):
    box: str = ""
    """The box's id or name."""
    direction: Direction = "unspecified"
    notches: int = 0
    """Wheel notches: 3 by default, and at most 1000."""
    target: str = ""
    """A target to move to first."""
    hold: str = ""
    """Keys to hold meanwhile."""
    pixels: int = 0
    """A distance in place of `notches`. 120 pixels make a notch."""
    timeout: Duration | None = None
    """How long to wait for the element: 3s by default, and at most 10m."""
    pin: Pin | None = None
    transform: str = ""
    """A screenshot's `transform`, if points are in that image's pixels."""
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None


class TypeRequest(Struct, kw_only=True):
    box: str = ""
    """The box's id or name."""
    text: str = ""
    """Up to 100,000 characters. A line break presses Enter."""
    delay: Duration | None = None
    """A pause between characters."""
    paste: bool = False
    """Pastes the text, which may then be longer. It replaces the clipboard and the primary selection."""
    secret: str = ""
    """The name of a stored secret, in place of `text`."""
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None


class KeyRequest(Struct, kw_only=True):
    box: str = ""
    """The box's id or name."""
    keys: list[str] = []
    """Keys or chords, such as `Enter` or `ctrl+shift+t`."""
    hold: str = ""
    """Keys to hold through the whole sequence, such as `alt`."""
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None


class HoldRequest(Struct, kw_only=True):
    box: str = ""
    """The box's id or name."""
    key: str = ""
    """A key or a chord, or a button such as `button:left`."""
    duration: Duration | None = None
    """When it is let go by itself: after 10s by default, and 60s at most."""
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None


class ReleaseRequest(Struct, kw_only=True):
    box: str = ""
    """The box's id or name."""
    key: str = ""
    """A key, a chord or a button. Everything by default."""
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None


class WaitRequest(Struct, kw_only=True):
    """Conditions are awaited in this order: duration, class, load, target, js, quiet, still. Without any, it waits for 300ms of stillness."""
    box: str = ""
    """The box's id or name."""
    duration: Duration | None = None
    """Lets this much time pass."""
    class_: str = field(name="class", default="")
    """Waits for a window of this class, in any letter case."""
    active: bool = False
    """That window must have the focus."""
    gone: bool = False
    """Waits until no target is shown, or without targets until no window has that class."""
    still: Duration | None = None
    """How long the screen must stay unchanged, apart from a caret."""
    timeout: Duration | None = None
    """10s by default, and at most 10m."""
    target: str = ""
    """Waits until this element is shown. Whole words of a longer text match too."""
    or_: list[str] = field(name="or", default=[])
    """Or until one of these is: up to 20."""
    pin: Pin | None = None
    enabled: bool = False
    """That element must be enabled."""
    load: bool = False
    """Waits until the page has loaded."""
    js: str = ""
    """Waits until this JavaScript expression is truthy."""
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None
    quiet: Duration | None = None
    """How long the page must go without a request or a change of its content."""


class OpenRequest(Struct, kw_only=True):
    box: str = ""
    """The box's id or name."""
    url: str = ""
    """An address, a bare host name, or the absolute path of a file in the box."""
    new_tab: bool = False
    """Keeps the current tab's page."""
    timeout: Duration | None = None
    """30s by default, and at most 10m."""
    label: str = ""
    """A name for the tab, which is then known by it. A tab that has this label is used again."""
    context: str = ""
    """The context to open it in, or `default`. By default, that of the tab in front."""
    tab: str = ""
    """A tab's id or label. The tab in front by default."""
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None


class LaunchRequest(Struct, kw_only=True):
    box: str = ""
    """The box's id or name."""
    app: str = ""
    """An app of the catalog, such as `terminal`, `editor` or `files`, or any program."""
    arguments: list[str] = []
    timeout: Duration | None = None
    """60s by default, and at most 10m."""
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None


class ChangeWindowRequest(Struct, kw_only=True):
    box: str = ""
    """The box's id or name."""
    window: int = 0
    """The window's id."""
    change: WindowChange = "unspecified"
    """Give this, or else `position`, `size` or both."""
    position: Point | None = None
    """Of the frame's top left corner."""
    size: Size | None = None
    """Of the frame."""
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None


class SetClipboardRequest(Struct, kw_only=True):
    box: str = ""
    """The box's id or name."""
    text: str = ""
    data: bytes = b""
    """In place of `text`."""
    mime_type: str = ""
    """`text/plain` by default."""
    primary: bool = False
    """The primary selection, which the middle button pastes."""
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None


class ResizeRequest(Struct, kw_only=True):
    box: str = ""
    """The box's id or name."""
    size: Size
    """Up to 3840x2160, or the box's first size where that is larger."""
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None


class WallpaperRequest(Struct, kw_only=True):
    box: str = ""
    """The box's id or name."""
    data: bytes = b""
    """A PNG or JPEG file, which is scaled to cover the screen."""
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None


class FillRequest(Struct, kw_only=True):
    box: str = ""
    """The box's id or name."""
    target: str = ""
    """A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`."""
    value: str = ""
    """Empty clears the field. A date is `2030-12-31`, and a colour `#ff8800`."""
    secret: str = ""
    """The name of a stored secret, in place of `value`."""
    timeout: Duration | None = None
    """How long to wait for the element: 3s by default, and at most 10m."""
    pin: Pin | None = None
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None


class ElementRequest(Struct, kw_only=True):
    box: str = ""
    """The box's id or name."""
    target: str = ""
    """A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`."""
    timeout: Duration | None = None
    """How long to wait for the element: 3s by default, and at most 10m."""
    pin: Pin | None = None
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None


class InvokeRequest(Struct, kw_only=True):
    box: str = ""
    """The box's id or name."""
    target: str = ""
    """A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`."""
    action: str = ""
    """Its first action by default. An unknown one is refused with those that it has."""
    timeout: Duration | None = None
    """How long to wait for the element: 3s by default, and at most 10m."""
    pin: Pin | None = None
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None


class SelectRequest(Struct, kw_only=True):
    box: str = ""
    """The box's id or name."""
    target: str = ""
    """A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`."""
    options: list[str] = []
    """Their names or values. In a list that takes several, the others stay as they are."""
    timeout: Duration | None = None
    """How long to wait for the element: 3s by default, and at most 10m."""
    pin: Pin | None = None
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None


class AttachRequest(Struct, kw_only=True):
    box: str = ""
    """The box's id or name."""
    target: str = ""
    """A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`."""
    paths: list[str] = []
    """Up to 100 files in the box."""
    timeout: Duration | None = None
    """How long to wait for the element: 3s by default, and at most 10m."""
    pin: Pin | None = None
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None


class HistoryRequest(Struct, kw_only=True):
    box: str = ""
    """The box's id or name."""
    timeout: Duration | None = None
    """30s by default, and at most 10m."""
    tab: str = ""
    """A tab's id or label. The tab in front by default."""
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None


class TabRequest(Struct, kw_only=True):
    box: str = ""
    """The box's id or name."""
    tab: str = ""
    """A tab's id or label. Empty stands for the tab in front."""
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None


class EvalRequest(Struct, kw_only=True):
    box: str = ""
    """The box's id or name."""
    script: str = ""
    """An expression, or statements that end in one. It may use `await`."""
    timeout: Duration | None = None
    """30s by default, and at most 10m."""
    tab: str = ""
    """A tab's id or label. The tab in front by default."""
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None


class AnswerDialogRequest(Struct, kw_only=True):
    box: str = ""
    """The box's id or name."""
    accept: bool = False
    """False dismisses it."""
    text: str | None = None
    """The answer to a prompt. Its own suggestion by default."""
    tab: str = ""
    """A tab's id or label. By default, the tab that shows a dialog."""
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None


class ViewportRequest(Struct, kw_only=True):
    box: str = ""
    """The box's id or name."""
    size: Size | None = None
    """In CSS pixels, up to 8192 each way. A page that is larger than the window is shown smaller. Without it, the page follows the window again."""
    tab: str = ""
    """A tab's id or label. The tab in front by default."""
    screen: int = 0
    """From 0 to 7."""
    observe: Observe | None = None


class Step(Struct, kw_only=True):
    """One action, such as {"click": {"target": "640,400"}}, or in short {"click": "640,400"}. Its box, screen and observation are the batch's."""
    click: ClickRequest | None = None
    move: MoveRequest | None = None
    drag: DragRequest | None = None
    scroll: ScrollRequest | None = None
    type: TypeRequest | None = None
    key: KeyRequest | None = None
    hold: HoldRequest | None = None
    release: ReleaseRequest | None = None
    wait: WaitRequest | None = None
    open: OpenRequest | None = None
    launch: LaunchRequest | None = None
    change_window: ChangeWindowRequest | None = None
    set_clipboard: SetClipboardRequest | None = None
    resize: ResizeRequest | None = None
    wallpaper: WallpaperRequest | None = None
    fill: FillRequest | None = None
    check: ElementRequest | None = None
    uncheck: ElementRequest | None = None
    focus: ElementRequest | None = None
    highlight: ElementRequest | None = None
    invoke: InvokeRequest | None = None
    select: SelectRequest | None = None
    deselect: SelectRequest | None = None
    attach: AttachRequest | None = None
    back: HistoryRequest | None = None
    forward: HistoryRequest | None = None
    reload: HistoryRequest | None = None
    switch_tab: TabRequest | None = None
    close_tab: TabRequest | None = None
    eval: EvalRequest | None = None
    answer_dialog: AnswerDialogRequest | None = None
    viewport: ViewportRequest | None = None


class ActionEvent(Struct, kw_only=True):
    """An action and its result, without images, and with long texts cut."""
    sequence: int = 0
    """It grows from event to event, also across restarts of the agent."""
    started_at: datetime | None = None
    duration: Duration | None = None
    screen: int = 0
    step: Step | None = None
    outcome: StepResult | None = None


class CheckpointInfo(Struct, kw_only=True):
    name: str = ""
    kind: CheckpointKind = "unspecified"
    saved_at: datetime
    box: str = ""
    """The id of the box that it was saved from."""
    runtime: str = ""
    """Where its boxes run unless they name another runtime. An imported one has none."""
    image: str = ""
    size_bytes: int = 0
    """What it adds to its image."""
    spec: BoxSpec
    placement: Placement
    temporary: bool = False
    """A fork has made it, and it goes with the last box that needs it."""
    needed_by: list[str] = []
    """The ids of the boxes that need it."""
    warnings: list[str] = []
    """What it has had to leave out."""


class ListCheckpointsResponse(Struct, kw_only=True):
    checkpoints: list[CheckpointInfo] = []


class ExportPart(Struct, kw_only=True):
    data: bytes = b""
    """The next part of the file."""


class CdpCallResponse(Struct, kw_only=True):
    result: Any = None
    """A JSON object."""


class UploadResponse(Struct, kw_only=True):
    path: str = ""
    """Where it went."""
    size_bytes: int = 0


class DownloadResponse(Struct, kw_only=True):
    archive: bytes = b""
    """The next part of an archive like an upload's. Treat it as untrusted."""
    expected_bytes: int = 0
    """About how long the archive will be, in the first message."""


class FilePart(Struct, kw_only=True):
    data: bytes = b""
    size_bytes: int = 0
    """The whole file's size, in the first message."""


class FileInfo(Struct, kw_only=True):
    path: str = ""
    kind: FileKind = "unspecified"
    size_bytes: int = 0
    mode: str = ""
    """Its permissions, in octal."""
    modified_at: datetime | None = None


class FileList(Struct, kw_only=True):
    files: list[FileInfo] = []
    truncated: bool = False
    """There may be more: the limit was reached, or 10s passed."""


class GrepMatch(Struct, kw_only=True):
    path: str = ""
    line: int = 0
    text: str = ""
    """Cut at 500 characters."""


class GrepResponse(Struct, kw_only=True):
    matches: list[GrepMatch] = []
    truncated: bool = False
    """There may be more: the limit was reached, or 10s passed."""


class DeclareToolsResponse(Struct, kw_only=True):
    tools: Any = None
    """A list."""
    betas: list[str] = []
    """The beta features that Anthropic's API needs for them."""
    size: Size
    """The size at which the model sees the screen."""


class CallToolResponse(Struct, kw_only=True):
    result: Any = None
    """The result, or for a list the list of results. It is empty once the model has made no call."""
    error: ErrorInfo | None = None
    """The first call that failed. The result tells the model as well, where its vendor has a place for that."""
    masked: bool | None = None
    """What was typed may have gone to a password's field, so no event or trace has it."""


class ExecResponse(Struct, kw_only=True):
    """Of each stream, the first and last 32 KiB are kept. Bytes that are not UTF-8 become U+FFFD."""
    exit_code: int = 0
    """The program's status, 128 plus the signal that killed it, or 124 after a timeout."""
    timed_out: bool = False
    stdout: str = ""
    stderr: str = ""
    stdout_omitted_bytes: int = 0
    stderr_omitted_bytes: int = 0
    limit: Limit | None = None
    """The limit of the box that it ran into, if it failed."""


class Exit(Struct, kw_only=True):
    exit_code: int = 0
    """The program's status, 128 plus the signal that killed it, or 124 after a timeout."""
    timed_out: bool = False
    limit: Limit | None = None
    """The limit of the box that it ran into, if it failed."""


class ExecStreamResponse(Struct, kw_only=True):
    stdout: bytes | None = None
    stderr: bytes | None = None
    exit: Exit | None = None
    """The last message."""


class ProcessInfo(Struct, kw_only=True):
    pid: int = 0
    name: str = ""
    """Only what was spawned or launched has one."""
    command: str = ""
    """Cut at 200 characters."""
    root: bool = False
    running: bool = False
    exit_code: int | None = None
    """The status of a named process that has ended, or 128 plus the signal that killed it."""


class ListProcessesResponse(Struct, kw_only=True):
    processes: list[ProcessInfo] = []


class Recording(Struct, kw_only=True):
    state: RecordingState = "unspecified"
    started_at: datetime | None = None
    duration: Duration | None = None
    size_bytes: int = 0
    has_sound: bool = False
    ending: str = ""
    """Why it ended by itself."""
    path: str = ""
    """The file that `stop_recording` has made, in the box."""


class SecretInfo(Struct, kw_only=True):
    name: str = ""
    origins: list[str] = []
    apps: list[str] = []
    set_at: datetime


class ListSecretsResponse(Struct, kw_only=True):
    secrets: list[SecretInfo] = []


class AskForHelpResponse(Struct, kw_only=True):
    note: str = ""
    """What the person wrote as they handed back."""
    observation: ActionResult
    """What has changed since the call began."""


class ReleaseScreenResponse(Struct, kw_only=True):
    pass


class Cookie(Struct, kw_only=True):
    name: str = ""
    value: str = ""
    domain: str = ""
    """With a leading dot, it also goes to subdomains. By default it is the address's host."""
    path: str = ""
    """`/` by default."""
    expires: float = 0
    """Seconds since 1970. 0 ends it with the browser."""
    http_only: bool = False
    secure: bool = False
    same_site: str = ""
    """`Strict`, `Lax`, `None` or empty."""


class CookieList(Struct, kw_only=True):
    cookies: list[Cookie] = []


class LoginSummary(Struct, kw_only=True):
    """What a login holds, without its secrets."""
    name: str = ""
    """Empty unless the server keeps it."""
    origins: list[str] = []
    cookies: int = 0
    entries: int = 0
    """Entries of local and session storage, and records of IndexedDB."""
    saved_at: datetime | None = None


class LoginState(Struct, kw_only=True):
    state: str = ""
    """JSON in Playwright's storage-state format, of up to 30 MiB."""
    summary: LoginSummary | None = None


class ContextList(Struct, kw_only=True):
    contexts: list[str] = []


class ListLoginsResponse(Struct, kw_only=True):
    logins: list[LoginSummary] = []


class RemoveLoginResponse(Struct, kw_only=True):
    pass


class CdpAddressResponse(Struct, kw_only=True):
    url: str = ""
    """For clients that ask `/json/version` for the WebSocket's address."""
    websocket_url: str = ""
    expires_at: datetime | None = None


class Link(Struct, kw_only=True):
    url: str = ""
    expires_at: datetime


class LinkOriginResponse(Struct, kw_only=True):
    origin: str = ""
    """Such as `http://127.0.0.1:7070`."""


class TraceInfo(Struct, kw_only=True):
    id: str = ""
    """The id of its box."""
    name: str = ""
    """The name of its box."""
    labels: dict[str, str] = {}
    started_at: datetime
    updated_at: datetime
    """When its last step ended."""
    ended: bool = False
    """Whether its box has been removed."""
    pinned: bool = False
    steps: int = 0
    """The number of its last step."""
    failures: int = 0
    """How many of them failed."""
    size_bytes: int = 0
    """With its frames, also those that it shares with other traces."""
    restricted: bool = False
    """Only an admin may read it, because its box needed approval for reading."""


class ListTracesResponse(Struct, kw_only=True):
    traces: list[TraceInfo] = []
    omitted: int = 0
    """How many more there are."""


class TraceStep(Struct, kw_only=True):
    number: int = 0
    """They count from 1."""
    kind: StepKind = "unspecified"
    name: str = ""
    """The operation, or what has happened."""
    started_at: datetime
    duration: Duration | None = None
    caller: str = ""
    """The name of the caller's token, if they have one."""
    arguments: Any = None
    """With long texts cut, sizes in place of bytes, and what is confidential masked."""
    result: Any = None
    """In the same way."""
    error: ErrorInfo | None = None
    frames: list[str] = []
    """The ids of the images that it has observed."""
    subject: str = ""
    """Its main argument, in a line."""
    outcome: str = ""
    """What it has brought about, in a few lines."""
    video: str = ""
    """The id of the video that a `recorded` step has kept. It ends in `.mp4` or `.gif`."""


class TraceFrame(Struct, kw_only=True):
    data: bytes = b""
    mime_type: str = ""


class ReplayedStep(Struct, kw_only=True):
    box: str = ""
    """The id of the new box."""
    step: TraceStep
    """As it was recorded."""
    difference: str = ""
    """How its outcome differs now, or why it cannot be repeated. Empty when it is the same."""
