// Generated from the .proto files by `make generate`. Do not edit.

/** A number with a unit, such as `400ms`, `10s` or `1h`. A response's is in seconds. */
export type Duration = `${number}${"ms" | "s" | "m" | "h" | "d"}`;

/** A size in pixels. JSON also accepts the form "1280x800". */
export interface SizeParam {
  width?: number;
  height?: number;
}

export interface SpecFileParam {
  /** A relative path starts at the user's home. Missing folders are made. */
  path: string;
  text?: string;
  data?: Uint8Array;
  executable?: boolean;
  /** Writes it as the box's root, and not as the desktop user. */
  root?: boolean;
}

export interface SetupStepParam {
  /** A script for `sh -e`. If it fails, so does the box. */
  run: string;
  /** Runs it as the box's root, and not as the desktop user. */
  root?: boolean;
  /** 10m by default. */
  timeout?: Duration;
}

/** What a desktop is, wherever it runs. */
export interface BoxSpecParam {
  /** The screen's size: 1280x800 by default, from 320x200 to 8192x8192. */
  size?: SizeParam | string;
  /** Keeps only the browser and the terminal. */
  minimal?: boolean;
  /** A page to open at the start. */
  url?: string;
  /** Environment variables for every program. */
  env?: Record<string, string>;
  network?: "internet" | "none" | "unrestricted";
  /** Debian packages to add to the image. */
  packages?: string | readonly string[];
  /** Apps of the catalog to add to the image, such as `gimp`. */
  apps?: string | readonly string[];
  /** Adds a sound server. */
  audio?: boolean;
  /** How many screens start with the box. The rest of the eight start on first use. */
  screens?: number;
  /** The only names that it may connect to: `example.com`, or `*.example.com` for its subdomains. */
  allow_domains?: string | readonly string[];
  /** An image of your own, by its name in a container engine or a registry. */
  image?: string;
  /** An image of your own, as a folder on the server's host: a root filesystem, or one with a Dockerfile. */
  image_dir?: string;
  /** Such as `de_DE`. */
  locale?: string;
  /** Such as `Europe/Berlin`. */
  timezone?: string;
  /** An XKB layout, such as `de` or `us(dvorak)`. */
  keyboard?: string;
  /** An HTTP proxy for every program, such as `http://proxy.example.com:3128`. */
  proxy?: string;
  /** More certificate authorities to trust, each in PEM form. */
  ca_certificates?: string | readonly string[];
  /** Files to write before the set-up commands run. A box's record keeps only their paths. */
  files?: ReadonlyArray<SpecFileParam | string>;
  /** Commands that run once, in order, before the box is ready. */
  setup?: ReadonlyArray<SetupStepParam | string>;
  /** The calls that wait for a person's consent. */
  approve?: ReadonlyArray<"input" | "commands" | "changes" | "all">;
  /** How long such a call waits before it is refused: 2m by default, and at most 24h. */
  approval_timeout?: Duration;
  /** A checkpoint to start from. What else the request gives is laid over that checkpoint's spec and placement. */
  checkpoint?: string;
  /** Runs sway, with Xwayland, in place of an X server. */
  wayland?: boolean;
}

export interface MountParam {
  /** An absolute path on the server's host. */
  source: string;
  /** An absolute path in the box. */
  target: string;
  read_only?: boolean;
}

/** Where a box runs, within which limits, and for how long. */
export interface PlacementParam {
  /** By default, the least loaded one that can run the box. */
  runtime?: string;
  /** 4 GiB by default, and at least 128 MiB. JSON also accepts the form "2g". */
  memory_bytes?: number | string;
  /** How many cores' worth of time it may use. Unlimited by default. */
  cpus?: number;
  /** How much it may write. Unlimited by default, and at least 128 MiB. */
  disk_bytes?: number | string;
  /** Labels that its runtime must have. */
  runtime_labels?: Record<string, string>;
  /** It is removed this long after its creation. The server may have a default, and 0s means never. */
  ttl?: Duration;
  /** It is removed after running this long without a call. The server may have a default, and 0s means never. */
  idle?: Duration;
  /** It is removed when it has not been touched for this long, so that it ends with the program that holds it. */
  lease?: Duration;
  /** Folders of the server's host to show in the box. */
  mounts?: ReadonlyArray<MountParam | string>;
  /** Ports of the server's loopback that the box finds on its own. */
  host_ports?: ReadonlyArray<number>;
  /** A browser profile that outlives the box. It is made on first use, and one box holds it at a time. */
  profile?: string;
  /** It is stopped after running this long without a call, and keeps its files. Any call resumes it. */
  idle_stop?: Duration;
  /** Keeps no trace of it. */
  no_trace?: boolean;
}

export interface KubernetesConfigParam {
  /** Where pods are made. By default the context's, or the server's own. */
  namespace?: string;
  /** The repository from which the cluster pulls box images, each under its name as the tag. */
  images?: string;
  /** An image with the agent at `/.deskbox/deskbox-agent`, for every box. By default the agent comes from `images`. */
  agent_image?: string;
  /** The names of the Secrets to pull with. */
  pull_secrets?: string | readonly string[];
  /** A RuntimeClass, such as one for Kata Containers or gVisor. */
  runtime_class?: string;
  /** The path of `seccomp.json` within each kubelet's `seccomp` folder. Without it Chromium has no sandbox. */
  seccomp_profile?: string;
  /** Boxes get no volume. They cannot be stopped, and their files end with their pods. */
  ephemeral?: boolean;
  /** By default the cluster's. */
  storage_class?: string;
  /** The size of each box's volume: 10 GiB by default. */
  volume_bytes?: number | string;
  /** What a box asks of its node, unless its limit is lower: 1 GiB by default. */
  memory_request_bytes?: number | string;
  /** The same for cores: 0.25 by default. */
  cpu_request?: number;
  /** The labels that a box's node must have. */
  node_selector?: Record<string, string>;
  /** The keys of the taints that boxes tolerate. */
  tolerate?: string | readonly string[];
  /** How long a box may wait for a node: 2m by default. */
  scheduling_timeout?: Duration;
  /** Boxes get no firewall of their own, and so no NET_ADMIN. Only NetworkPolicies then hold them. */
  policy_only?: boolean;
}

export interface CloudConfigParam {
  /** `e2b`, `daytona`, `vercel` or `modal`. By default the runtime's name. */
  provider?: string;
  /** The vendor's key; for Modal, `ID:SECRET`. It is stored encrypted, and never returned. */
  key?: string;
  /** What else the provider takes, such as Vercel's `team` and `project`. */
  settings?: Record<string, string>;
  /** It gets the boxes that name no runtime, when the others are full. */
  spill?: boolean;
  /** How long your plan lets a sandbox run at a time. By default, as on the vendor's smallest plan. */
  lifetime?: Duration;
  /** How long a sandbox runs on without a server: 30m by default. */
  keep_alive?: Duration;
}

/** A rectangle in pixels. JSON also accepts the form "X,Y,WxH". */
export interface RectParam {
  x?: number;
  y?: number;
  width?: number;
  height?: number;
}

/** How to capture a screen. By default it is whole, at its own size, as PNG, without the pointer. */
export interface CaptureParam {
  /** Only this part of the screen. */
  region?: RectParam | string;
  /** Only the part of the screen that this window covers. */
  window?: number;
  /** A factor from 0.01 to 8. */
  scale?: number;
  /** The longest edge, in pixels. */
  max_size?: number;
  /** The image loses quality, and then size, until it fits. Without a `format` it may become a JPEG. */
  max_bytes?: number | string;
  format?: "png" | "jpeg";
  /** For JPEG, from 1 to 100. 80 by default. */
  quality?: number;
  /** Draws the pointer. */
  pointer?: boolean;
  /** Draws the references of the active window's controls. */
  marks?: boolean;
  /** The most pixels in all. */
  max_pixels?: number;
}

/** What an action does once its input is sent. By default it returns at once. */
export interface ObserveParam {
  /** Waits until the desktop has finished reacting, and reports what changed. */
  settle?: boolean;
  /** When to stop waiting: 3s by default, and at most 10m. */
  timeout?: Duration;
  /** Then captures the screen. */
  screenshot?: CaptureParam;
  /** The report lists up to 200 changes of elements, and those of a new page too. */
  delta?: boolean;
}

/** Where to look for elements. By default it is the active window, and in the browser its page. */
export interface PinParam {
  /** A tab's id or label. */
  tab?: string;
  /** A window's id. */
  window?: number;
  /** The browser's own toolbar and menus, in place of its page. */
  native?: boolean;
}

/** Pixels from the top left corner. */
export interface PointParam {
  x?: number;
  y?: number;
}

export interface ClickParam {
  /** A point such as `640,400`, a reference such as `@e12`, or a name. */
  target: string;
  /** Left by default. */
  button?: "left" | "middle" | "right" | "back" | "forward";
  /** 2 for a double click. At most 10. */
  count?: number;
  /** Keys to hold meanwhile, such as `ctrl+shift`. */
  hold?: string;
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: Duration;
  pin?: PinParam;
  motion?: "instant" | "smooth" | "human";
  /** Makes `human` motion repeatable. */
  seed?: number;
  /** A screenshot's `transform`, if points are in that image's pixels. */
  transform?: string;
}

export interface MoveParam {
  /** A point such as `640,400`, a reference such as `@e12`, or a name. */
  target: string;
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: Duration;
  pin?: PinParam;
  motion?: "instant" | "smooth" | "human";
  /** Makes `human` motion repeatable. */
  seed?: number;
  /** A screenshot's `transform`, if points are in that image's pixels. */
  transform?: string;
}

export interface DragParam {
  /** From 2 to 1000 targets, such as `640,400` or `@e12`. */
  path: string | readonly string[];
  /** Left by default. */
  button?: "left" | "middle" | "right" | "back" | "forward";
  /** Keys to hold meanwhile. */
  hold?: string;
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: Duration;
  pin?: PinParam;
  motion?: "instant" | "smooth" | "human";
  /** Makes `human` motion repeatable. */
  seed?: number;
  /** A screenshot's `transform`, if points are in that image's pixels. */
  transform?: string;
}

export interface ScrollParam {
  direction: "up" | "down" | "left" | "right";
  /** Wheel notches: 3 by default, and at most 1000. */
  notches?: number;
  /** A target to move to first. */
  target?: string;
  /** Keys to hold meanwhile. */
  hold?: string;
  /** A distance in place of `notches`. 120 pixels make a notch. */
  pixels?: number;
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: Duration;
  pin?: PinParam;
  /** A screenshot's `transform`, if points are in that image's pixels. */
  transform?: string;
}

export interface TypeParam {
  /** Up to 100,000 characters. A line break presses Enter. */
  text?: string;
  /** A pause between characters. */
  delay?: Duration;
  /** Pastes the text, which may then be longer. It replaces the clipboard and the primary selection. */
  paste?: boolean;
  /** The name of a stored secret, in place of `text`. */
  secret?: string;
}

export interface KeyParam {
  /** Keys or chords, such as `Enter` or `ctrl+shift+t`. */
  keys: string | readonly string[];
  /** Keys to hold through the whole sequence, such as `alt`. */
  hold?: string;
}

export interface HoldParam {
  /** A key or a chord, or a button such as `button:left`. */
  key: string;
  /** When it is let go by itself: after 10s by default, and 60s at most. */
  duration?: Duration;
}

export interface ReleaseParam {
  /** A key, a chord or a button. Everything by default. */
  key?: string;
}

/** Conditions are awaited in this order: duration, class, load, target, js, quiet, still. Without any, it waits for 300ms of stillness. */
export interface WaitParam {
  /** Lets this much time pass. */
  duration?: Duration;
  /** Waits for a window of this class, in any letter case. */
  class?: string;
  /** That window must have the focus. */
  active?: boolean;
  /** Waits until no target is shown, or without targets until no window has that class. */
  gone?: boolean;
  /** How long the screen must stay unchanged, apart from a caret. */
  still?: Duration;
  /** 10s by default, and at most 10m. */
  timeout?: Duration;
  /** Waits until this element is shown. Whole words of a longer text match too. */
  target?: string;
  /** Or until one of these is: up to 20. */
  or?: string | readonly string[];
  pin?: PinParam;
  /** That element must be enabled. */
  enabled?: boolean;
  /** Waits until the page has loaded. */
  load?: boolean;
  /** Waits until this JavaScript expression is truthy. */
  js?: string;
  /** How long the page must go without a request or a change of its content. */
  quiet?: Duration;
}

export interface OpenParam {
  /** An address, a bare host name, or the absolute path of a file in the box. */
  url: string;
  /** Keeps the current tab's page. */
  new_tab?: boolean;
  /** 30s by default, and at most 10m. */
  timeout?: Duration;
  /** A name for the tab, which is then known by it. A tab that has this label is used again. */
  label?: string;
  /** The context to open it in, or `default`. By default, that of the tab in front. */
  context?: string;
  /** A tab's id or label. The tab in front by default. */
  tab?: string;
}

export interface LaunchParam {
  /** An app of the catalog, such as `terminal`, `editor` or `files`, or any program. */
  app: string;
  arguments?: string | readonly string[];
  /** 60s by default, and at most 10m. */
  timeout?: Duration;
}

export interface ChangeWindowParam {
  /** The window's id. */
  window: number;
  /** Give this, or else `position`, `size` or both. */
  change?: "focus" | "close" | "maximize" | "minimize" | "restore";
  /** Of the frame's top left corner. */
  position?: PointParam | string;
  /** Of the frame. */
  size?: SizeParam | string;
}

export interface SetClipboardParam {
  text?: string;
  /** In place of `text`. */
  data?: Uint8Array;
  /** `text/plain` by default. */
  mime_type?: string;
  /** The primary selection, which the middle button pastes. */
  primary?: boolean;
}

export interface ResizeParam {
  /** Up to 3840x2160, or the box's first size where that is larger. */
  size: SizeParam | string;
}

export interface WallpaperParam {
  /** A PNG or JPEG file, which is scaled to cover the screen. */
  data: Uint8Array;
}

export interface FillParam {
  /** A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`. */
  target: string;
  /** Empty clears the field. A date is `2030-12-31`, and a colour `#ff8800`. */
  value?: string;
  /** The name of a stored secret, in place of `value`. */
  secret?: string;
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: Duration;
  pin?: PinParam;
}

export interface ElementParam {
  /** A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`. */
  target: string;
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: Duration;
  pin?: PinParam;
}

export interface InvokeParam {
  /** A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`. */
  target: string;
  /** Its first action by default. An unknown one is refused with those that it has. */
  action?: string;
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: Duration;
  pin?: PinParam;
}

export interface SelectParam {
  /** A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`. */
  target: string;
  /** Their names or values. In a list that takes several, the others stay as they are. */
  options: string | readonly string[];
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: Duration;
  pin?: PinParam;
}

export interface AttachParam {
  /** A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`. */
  target: string;
  /** Up to 100 files in the box. */
  paths: string | readonly string[];
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: Duration;
  pin?: PinParam;
}

export interface HistoryParam {
  /** 30s by default, and at most 10m. */
  timeout?: Duration;
  /** A tab's id or label. The tab in front by default. */
  tab?: string;
}

export interface TabParam {
  /** A tab's id or label. Empty stands for the tab in front. */
  tab: string;
}

export interface EvalParam {
  /** An expression, or statements that end in one. It may use `await`. */
  script: string;
  /** 30s by default, and at most 10m. */
  timeout?: Duration;
  /** A tab's id or label. The tab in front by default. */
  tab?: string;
}

export interface AnswerDialogParam {
  /** False dismisses it. */
  accept: boolean;
  /** The answer to a prompt. Its own suggestion by default. */
  text?: string;
  /** A tab's id or label. By default, the tab that shows a dialog. */
  tab?: string;
}

export interface ViewportParam {
  /** In CSS pixels, up to 8192 each way. A page that is larger than the window is shown smaller. Without it, the page follows the window again. */
  size?: SizeParam | string;
  /** A tab's id or label. The tab in front by default. */
  tab?: string;
}

/** One action, such as {"click": {"target": "640,400"}}, or in short {"click": "640,400"}. Its box, screen and observation are the batch's. */
export interface StepParam {
  click?: ClickParam | string;
  move?: MoveParam | string;
  drag?: DragParam | string | readonly string[];
  scroll?: ScrollParam | "up" | "down" | "left" | "right";
  type?: TypeParam | string;
  key?: KeyParam | string | readonly string[];
  hold?: HoldParam | string;
  release?: ReleaseParam;
  wait?: WaitParam;
  open?: OpenParam | string;
  launch?: LaunchParam | string;
  change_window?: ChangeWindowParam | number;
  set_clipboard?: SetClipboardParam;
  resize?: ResizeParam | SizeParam | string;
  wallpaper?: WallpaperParam | Uint8Array;
  fill?: FillParam;
  check?: ElementParam | string;
  uncheck?: ElementParam | string;
  focus?: ElementParam | string;
  highlight?: ElementParam | string;
  invoke?: InvokeParam | string;
  select?: SelectParam;
  deselect?: SelectParam;
  attach?: AttachParam;
  back?: HistoryParam;
  forward?: HistoryParam;
  reload?: HistoryParam;
  switch_tab?: TabParam | string;
  close_tab?: TabParam | string;
  eval?: EvalParam | string;
  answer_dialog?: AnswerDialogParam | boolean;
  viewport?: ViewportParam;
}

export interface ExecParam {
  /** The program and its arguments. For a shell, use ["sh", "-c", "..."]. */
  argv: string | readonly string[];
  env?: Record<string, string>;
  /** The working directory. The user's home by default. */
  cwd?: string;
  /** Runs it as the box's root in place of the desktop user. */
  root?: boolean;
  /** When its whole process group is killed: 2m by default, and never for 0s. */
  timeout?: Duration;
  /** Its standard input. */
  stdin?: string;
  /** The screen that its windows open on, from 0 to 7. */
  screen?: number;
}

export interface CookieParam {
  name: string;
  value?: string;
  /** With a leading dot, it also goes to subdomains. By default it is the address's host. */
  domain?: string;
  /** `/` by default. */
  path?: string;
  /** Seconds since 1970. 0 ends it with the browser. */
  expires?: number;
  http_only?: boolean;
  secure?: boolean;
  /** `Strict`, `Lax`, `None` or empty. */
  same_site?: string;
}

export interface CreateBoxParam {
  /** A name to use in place of the id: up to 63 letters, digits, `.`, `_` and `-`. */
  name?: string;
  spec?: BoxSpecParam;
  placement?: PlacementParam;
  labels?: Record<string, string>;
}

/** A size in pixels. JSON also accepts the form "1280x800". */
export interface Size {
  width: number;
  height: number;
}

export interface SpecFile {
  /** A relative path starts at the user's home. Missing folders are made. */
  path: string;
  text?: string;
  data?: Uint8Array;
  executable: boolean;
  /** Writes it as the box's root, and not as the desktop user. */
  root: boolean;
}

export interface SetupStep {
  /** A script for `sh -e`. If it fails, so does the box. */
  run: string;
  /** Runs it as the box's root, and not as the desktop user. */
  root: boolean;
  /** 10m by default. */
  timeout?: Duration;
}

/** What a desktop is, wherever it runs. */
export interface BoxSpec {
  /** The screen's size: 1280x800 by default, from 320x200 to 8192x8192. */
  size?: Size;
  /** Keeps only the browser and the terminal. */
  minimal: boolean;
  /** A page to open at the start. */
  url: string;
  /** Environment variables for every program. */
  env: Record<string, string>;
  network: "unspecified" | "internet" | "none" | "unrestricted";
  /** Debian packages to add to the image. */
  packages: Array<string>;
  /** Apps of the catalog to add to the image, such as `gimp`. */
  apps: Array<string>;
  /** Adds a sound server. */
  audio: boolean;
  /** How many screens start with the box. The rest of the eight start on first use. */
  screens: number;
  /** The only names that it may connect to: `example.com`, or `*.example.com` for its subdomains. */
  allow_domains: Array<string>;
  /** An image of your own, by its name in a container engine or a registry. */
  image: string;
  /** An image of your own, as a folder on the server's host: a root filesystem, or one with a Dockerfile. */
  image_dir: string;
  /** Such as `de_DE`. */
  locale: string;
  /** Such as `Europe/Berlin`. */
  timezone: string;
  /** An XKB layout, such as `de` or `us(dvorak)`. */
  keyboard: string;
  /** An HTTP proxy for every program, such as `http://proxy.example.com:3128`. */
  proxy: string;
  /** More certificate authorities to trust, each in PEM form. */
  ca_certificates: Array<string>;
  /** Files to write before the set-up commands run. A box's record keeps only their paths. */
  files: Array<SpecFile>;
  /** Commands that run once, in order, before the box is ready. */
  setup: Array<SetupStep>;
  /** The calls that wait for a person's consent. */
  approve: Array<"unspecified" | "input" | "commands" | "changes" | "all">;
  /** How long such a call waits before it is refused: 2m by default, and at most 24h. */
  approval_timeout?: Duration;
  /** A checkpoint to start from. What else the request gives is laid over that checkpoint's spec and placement. */
  checkpoint: string;
  /** Runs sway, with Xwayland, in place of an X server. */
  wayland: boolean;
}

export interface Mount {
  /** An absolute path on the server's host. */
  source: string;
  /** An absolute path in the box. */
  target: string;
  read_only: boolean;
}

/** Where a box runs, within which limits, and for how long. */
export interface Placement {
  /** By default, the least loaded one that can run the box. */
  runtime: string;
  /** 4 GiB by default, and at least 128 MiB. JSON also accepts the form "2g". */
  memory_bytes: number;
  /** How many cores' worth of time it may use. Unlimited by default. */
  cpus: number;
  /** How much it may write. Unlimited by default, and at least 128 MiB. */
  disk_bytes: number;
  /** Labels that its runtime must have. */
  runtime_labels: Record<string, string>;
  /** It is removed this long after its creation. The server may have a default, and 0s means never. */
  ttl?: Duration;
  /** It is removed after running this long without a call. The server may have a default, and 0s means never. */
  idle?: Duration;
  /** It is removed when it has not been touched for this long, so that it ends with the program that holds it. */
  lease?: Duration;
  /** Folders of the server's host to show in the box. */
  mounts: Array<Mount>;
  /** Ports of the server's loopback that the box finds on its own. */
  host_ports: Array<number>;
  /** A browser profile that outlives the box. It is made on first use, and one box holds it at a time. */
  profile: string;
  /** It is stopped after running this long without a call, and keeps its files. Any call resumes it. */
  idle_stop?: Duration;
  /** Keeps no trace of it. */
  no_trace: boolean;
}

export interface Takeover {
  id: string;
  /** Whether programs may act as well. */
  shared: boolean;
  started_at: string;
  /** It ends by itself then. */
  expires_at: string;
  /** Since when its link has been open nowhere. Absent while the person is there. */
  away_since?: string;
}

export interface HelpWanted {
  id: string;
  reason: string;
  screen: number;
  asked_at: string;
}

/** A call that waits for a person's consent. */
export interface Approval {
  id: string;
  /** Such as `click`. */
  operation: string;
  /** Its arguments, with typed values masked. */
  arguments: string;
  /** It is refused then. */
  expires_at: string;
}

export interface ScreenLease {
  holder: string;
  screen: number;
}

/** Who has a running box's screens, and what it waits for from a person. */
export interface Custody {
  /** Present while a person has taken over. */
  takeover?: Takeover;
  /** Oldest first. */
  help: Array<HelpWanted>;
  /** Oldest first. */
  approvals: Array<Approval>;
  leases: Array<ScreenLease>;
  /** The screens that are being recorded. */
  recording: Array<number>;
  /** It grows with each change. */
  version: number;
}

export interface BoxInfo {
  id: string;
  name: string;
  state: "unspecified" | "starting" | "ready" | "paused" | "stopped" | "failed";
  runtime: string;
  /** The image's name, which holds the hash of its inputs. */
  image: string;
  created_at: string;
  /** The spec, with defaults filled in. */
  spec: BoxSpec;
  placement: Placement;
  labels: Record<string, string>;
  /** Why the box failed. */
  failure: string;
  /** Protections and limits that its runtime could not give it. */
  warnings: Array<string>;
  /** What its runtime can do for it. */
  capabilities: Array<"unspecified" | "pause" | "memory_limit" | "cpu_limit" | "disk_limit" | "mounts" | "network" | "engine_images" | "memory_checkpoints" | "stop">;
  /** When its `ttl` ends. */
  expires_at?: string;
  /** The warm pool in which it waits to be handed out. */
  pool: string;
  /** The address of its own port. */
  exposed_at: string;
  /** Absent until a person, a lease or a recording has had a part in this run of it. */
  custody?: Custody;
  /** A link for watching it, good for at least 8 hours. Only the answers about one box have it. */
  view_url: string;
  /** What it has got from the checkpoint in its spec. */
  restored: "unspecified" | "files" | "memory";
  /** What its desktop can do. A call that needs anything else is refused. */
  features: Array<"unspecified" | "input" | "any_text" | "clipboard" | "windows" | "window_places" | "browser" | "commands" | "files" | "screens" | "keyboard_layouts" | "exclusive_input">;
  /** Where the agent of an attached desktop listens. */
  address: string;
  /** When it is paused or stopped, because its cloud vendor lets it run no longer at a time. */
  runs_until?: string;
}

export interface ListBoxesResponse {
  boxes: Array<BoxInfo>;
}

export interface RemoveBoxResponse {
  id: string;
}

export interface CreateBoxRequest {
  /** A name to use in place of the id: up to 63 letters, digits, `.`, `_` and `-`. */
  name: string;
  spec?: BoxSpec;
  placement?: Placement;
  labels: Record<string, string>;
}

export interface BoxEvent {
  change: "unspecified" | "existing" | "current" | "created" | "updated" | "removed";
  at?: string;
  box?: BoxInfo;
  /** Why a box was removed. */
  reason: string;
}

export interface Check {
  name: string;
  verdict: "unspecified" | "ok" | "warning" | "failed";
  detail: string;
  hint: string;
}

export interface DoctorResponse {
  checks: Array<Check>;
}

/** The end of a log. */
export interface Log {
  text: string;
  /** How much came before `text` and was left out. */
  omitted_bytes: number;
}

export interface BuildProgress {
  /** What is being done now. */
  step: string;
  /** How much of the whole is done, from 0 to 1. */
  fraction: number;
  /** The image's name. Only the last message has it. */
  image: string;
}

export interface ExportImageResponse {
  /** The next part of a tar archive. */
  archive: Uint8Array;
}

export interface App {
  name: string;
  summary: string;
  /** The Debian packages that it adds. */
  packages: Array<string>;
  /** Whether every box but a minimal one has it. */
  in_base: boolean;
}

export interface ListAppsResponse {
  apps: Array<App>;
}

export interface ImageInfo {
  name: string;
  /** When its packages were fetched. */
  built_at?: string;
  /** Compressed. */
  size_bytes: number;
  /** The version of each Debian package. */
  packages: Record<string, string>;
  /** The runtime whose engine holds it. Without one, it is in the server's cache. */
  runtime: string;
}

export interface ListImagesResponse {
  images: Array<ImageInfo>;
}

export type RemoveImageResponse = Record<string, never>;

export interface HealthResponse {
  /** Always `ok`. */
  status: string;
  version: string;
}

export type ShutdownResponse = Record<string, never>;

export interface KubernetesConfig {
  /** Where pods are made. By default the context's, or the server's own. */
  namespace: string;
  /** The repository from which the cluster pulls box images, each under its name as the tag. */
  images: string;
  /** An image with the agent at `/.deskbox/deskbox-agent`, for every box. By default the agent comes from `images`. */
  agent_image: string;
  /** The names of the Secrets to pull with. */
  pull_secrets: Array<string>;
  /** A RuntimeClass, such as one for Kata Containers or gVisor. */
  runtime_class: string;
  /** The path of `seccomp.json` within each kubelet's `seccomp` folder. Without it Chromium has no sandbox. */
  seccomp_profile: string;
  /** Boxes get no volume. They cannot be stopped, and their files end with their pods. */
  ephemeral: boolean;
  /** By default the cluster's. */
  storage_class: string;
  /** The size of each box's volume: 10 GiB by default. */
  volume_bytes: number;
  /** What a box asks of its node, unless its limit is lower: 1 GiB by default. */
  memory_request_bytes: number;
  /** The same for cores: 0.25 by default. */
  cpu_request: number;
  /** The labels that a box's node must have. */
  node_selector: Record<string, string>;
  /** The keys of the taints that boxes tolerate. */
  tolerate: Array<string>;
  /** How long a box may wait for a node: 2m by default. */
  scheduling_timeout?: Duration;
  /** Boxes get no firewall of their own, and so no NET_ADMIN. Only NetworkPolicies then hold them. */
  policy_only: boolean;
}

export interface CloudConfig {
  /** `e2b`, `daytona`, `vercel` or `modal`. By default the runtime's name. */
  provider: string;
  /** The vendor's key; for Modal, `ID:SECRET`. It is stored encrypted, and never returned. */
  key: string;
  /** What else the provider takes, such as Vercel's `team` and `project`. */
  settings: Record<string, string>;
  /** It gets the boxes that name no runtime, when the others are full. */
  spill: boolean;
  /** How long your plan lets a sandbox run at a time. By default, as on the vendor's smallest plan. */
  lifetime?: Duration;
  /** How long a sandbox runs on without a server: 30m by default. */
  keep_alive?: Duration;
}

export interface RuntimeConfig {
  name: string;
  /** It may be left out when the name is a kind's or a provider's, or `cloud` is given. */
  kind: "unspecified" | "local" | "docker" | "podman" | "microvm" | "kubernetes" | "cloud";
  /** An engine's `unix://PATH` or `tcp://HOST:PORT`, the name of a kubeconfig's context, or a cloud vendor's API. By default, where their own clients look. */
  endpoint: string;
  /** A folder with `ca.pem`, `cert.pem` and `key.pem`, for an engine behind TLS. */
  tls_dir: string;
  /** What a placement's `runtime_labels` are matched against. */
  labels: Record<string, string>;
  /** How many boxes may run on it at once: 256 by default. With 0 it gets no new ones. */
  max_boxes?: number;
  /** The most that its running boxes' memory limits may add up to. Unlimited by default. */
  max_memory_bytes: number;
  /** A microVM's processor is emulated, which needs no KVM and is many times slower. */
  emulate: boolean;
  kubernetes?: KubernetesConfig;
  cloud?: CloudConfig;
}

export interface RuntimeInfo {
  config?: RuntimeConfig;
  /** It gets only boxes that name it, or that no other runtime can run. A cloud gets those only with `spill`. */
  fallback: boolean;
  /** How many boxes take up its capacity. */
  boxes: number;
  capabilities: Array<"unspecified" | "pause" | "memory_limit" | "cpu_limit" | "disk_limit" | "mounts" | "network" | "engine_images" | "memory_checkpoints" | "stop">;
  /** Why it cannot run boxes now. */
  problem: string;
}

export interface ListRuntimesResponse {
  runtimes: Array<RuntimeInfo>;
  /** How many requests wait for room. */
  queued: number;
}

export type Removed = Record<string, never>;

/** A request gets one of its boxes if it has the same spec and placement, apart from the URL and the lifetimes. */
export interface Pool {
  name: string;
  /** How many boxes to keep ready: 1 by default. */
  count: number;
  /** With a `url`, the browser is running too, and only requests that have a `url` are served. */
  spec?: BoxSpec;
  placement?: Placement;
}

export interface PoolInfo {
  pool?: Pool;
  /** How many boxes wait in it. */
  ready: number;
  /** Why its last box did not start. */
  problem: string;
}

export interface ListPoolsResponse {
  pools: Array<PoolInfo>;
}

export interface ProfileInfo {
  name: string;
  /** Compressed. */
  size_bytes: number;
  saved_at?: string;
  /** The id of the box that holds it. */
  holder: string;
}

export interface ListProfilesResponse {
  profiles: Array<ProfileInfo>;
}

export interface TokenInfo {
  name: string;
  scope: "unspecified" | "read" | "operate" | "admin";
  /** The id of the one box that it is for. */
  box: string;
  created_at?: string;
  expires_at?: string;
}

export interface IssuedToken {
  info?: TokenInfo;
  token: string;
}

export interface ListTokensResponse {
  tokens: Array<TokenInfo>;
}

export interface ExposeBoxResponse {
  url: string;
  token: string;
}

/** Pixels from the top left corner. */
export interface Point {
  x: number;
  y: number;
}

/** A rectangle in pixels. JSON also accepts the form "X,Y,WxH". */
export interface Rect {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Window {
  id: number;
  title: string;
  class: string;
  /** 0 when the window does not say. */
  pid: number;
  /** With its title bar and borders. */
  frame: Rect;
  /** What the program itself draws. */
  client: Rect;
  active: boolean;
  minimized: boolean;
  maximized: boolean;
  dialog: boolean;
}

export interface Notice {
  /** `navigated`, `tab_opened`, `tab_closed`, `tab_crashed`, `dialog` or `download`. */
  kind: string;
  /** The tab's id, where there is one. */
  tab: string;
  /** The page's address, the dialog's message, or the download's path or name. */
  subject: string;
  /** All of that in a line. */
  text: string;
}

/** A control or a piece of text, in a web page or in a native window. */
export interface Element {
  /** Such as `@e12`. It is bound to this element, and never given to another. */
  ref: string;
  /** An ARIA role, or `text`, `clickable`, `file` or `frame`. */
  role: string;
  name: string;
  /** A password's is always `********`. */
  value: string;
  /** Such as `focused`, `disabled`, `checked`, `selected`, `expanded` and `hidden`. */
  states: Array<string>;
  /** In the screen's pixels. It lies outside the screen when the element is scrolled away. */
  rect?: Rect;
  /** How many listed elements contain it. */
  depth: number;
  /** Where a link leads. */
  url: string;
  /** The text beside a field that has no name. */
  near: string;
  /** The id that its author gave it. */
  id: string;
}

/** How the elements of a page or a window differ from before. */
export interface ElementChanges {
  appeared: Array<Element>;
  /** Those whose name, value or states are new, as they are now. */
  changed: Array<Element>;
  left: Array<Element>;
  /** How many more there are. */
  omitted: number;
}

/** What changed. Windows are compared with the screen's previous report, so that what happens between calls is not lost. */
export interface Report {
  /** False when the timeout came first. */
  settled: boolean;
  /** What was still going on then. */
  busy: Array<string>;
  elapsed?: Duration;
  /** A rectangle around the pixels that the action changed. Absent when there are none. A caret, and what was already moving, do not count. */
  area?: Rect;
  opened: Array<Window>;
  closed: Array<Window>;
  /** Those whose title, place or state is new. */
  changed: Array<Window>;
  /** The window that has gained the focus. */
  focused?: Window;
  /** All of that in a few lines of text. */
  summary: string;
  /** What has happened in the browser since the previous report. */
  notices: Array<Notice>;
  /** Up to 12, in the active page or window. A native window's are followed once an element of one was asked for. */
  elements?: ElementChanges;
}

export interface Image {
  data: Uint8Array;
  mime_type: string;
  size: Size;
  /** The part of the screen that it shows. */
  source: Rect;
  /** Both of those as `X,Y,WxH@WxH`. An action that is given it takes points in this image's pixels. Empty in the capture of a page, whose `source` is in the page's pixels. */
  transform: string;
  /** The elements that are marked in it. */
  marks: Array<Element>;
}

/** A page that was opened. */
export interface Page {
  /** The address after redirects. */
  url: string;
  title: string;
  loaded: boolean;
  /** Why it has not loaded: it is still loading, shows a dialog, asks for a password or is a download. */
  note: string;
  /** The id of its tab. */
  tab: string;
}

/** What an action did. */
export interface ActionResult {
  /** Where the pointer is now, in the screen's pixels. Of the actions on an element, only the pointer's give it. */
  pointer?: Point;
  /** Present when the action settled. */
  report?: Report;
  screenshot?: Image;
  /** The window that was changed, launched or waited for, as it is now. Absent once it has closed. */
  window?: Window;
  page?: Page;
  /** The element that was acted on or waited for. After a change, it is as it was read back. */
  element?: Element;
  /** A script's value, as JSON. */
  value: unknown;
  /** What was typed may have gone to a password's field, so no event or trace has it. */
  masked?: boolean;
}

export interface Tab {
  /** Such as `t2`. */
  id: string;
  label: string;
  title: string;
  url: string;
  /** Commands go to it, unless they name another. */
  active: boolean;
  /** Empty for the default context. */
  context: string;
  crashed: boolean;
  /** The dialog that it shows, such as `confirm "Sure?"`. */
  dialog: string;
}

export interface ListTabsResponse {
  tabs: Array<Tab>;
}

export interface ConsoleMessage {
  at?: string;
  /** `debug`, `log`, `info`, `warning` or `error`. */
  level: string;
  text: string;
  /** An address and a line. */
  source: string;
}

export interface ConsoleResponse {
  /** Oldest first. */
  messages: Array<ConsoleMessage>;
  /** How many earlier ones the limit left out. */
  omitted: number;
}

export interface PageRequest {
  at?: string;
  method: string;
  url: string;
  /** Such as `document`, `script` or `fetch`. */
  kind: string;
  /** 0 until there is an answer. */
  status: number;
  /** Why it failed. */
  failure: string;
  /** Absent while it is under way. */
  duration?: Duration;
  /** As received, with headers. */
  size_bytes: number;
}

export interface RequestsResponse {
  /** Oldest first. */
  requests: Array<PageRequest>;
  /** How many earlier ones the limit left out. */
  omitted: number;
}

export interface PageDownload {
  url: string;
  /** The name that the page suggested. */
  name: string;
  /** Where it is in the box, once it is done. */
  path: string;
  /** `running`, `done` or `failed`. */
  state: string;
  /** So far. */
  size_bytes: number;
}

export interface DownloadsResponse {
  downloads: Array<PageDownload>;
}

export interface PdfResponse {
  /** Up to 128 MiB. */
  data: Uint8Array;
}

export interface ClipboardContents {
  /** When no type was asked for. Empty when no text is on offer. */
  text: string;
  /** When a type was asked for. */
  data: Uint8Array;
  /** The MIME types on offer. */
  types: Array<string>;
}

export interface ScreenshotResponse {
  /** The screen, or a page's first tile. */
  image: Image;
  /** The tiles below that one. One call gives 16384 pixels of a page, in at most 16 tiles. */
  more_tiles: Array<Image>;
  /** The `first_tile` of the next call, or 0 when the page ends here. */
  next_tile: number;
}

export interface SnapshotResponse {
  /** One element to a line. It ends by saying what was left out. */
  text: string;
  /** The same elements. With `delta`, they are in `changes`. */
  elements: Array<Element>;
  /** How many there are without the limit and the offset. */
  total: number;
  /** The offset of the next part, or 0 when this is the last. */
  next_offset: number;
  /** Why the list is partial, such as a program that does not answer. */
  gaps: Array<string>;
  /** Present with `delta`, unless there was no earlier snapshot to compare with. */
  changes?: ElementChanges;
}

export interface ElementList {
  elements: Array<Element>;
  /** How many there are without the limit. */
  total: number;
  /** Why the list may be partial. */
  gaps: Array<string>;
}

export interface ReadResponse {
  text: string;
  /** How many characters there are in all. */
  total: number;
  /** The offset of the next part, or 0 when this is the last. */
  next_offset: number;
  /** Why the text may be partial. */
  gaps: Array<string>;
}

export interface ListWindowsResponse {
  windows: Array<Window>;
}

/** The one error shape. gRPC carries it in the status details, and HTTP as the body. */
export interface ErrorInfo {
  code: "unspecified" | "invalid_argument" | "not_found" | "already_exists" | "failed_precondition" | "unsupported" | "unauthenticated" | "permission_denied" | "resource_exhausted" | "timeout" | "unavailable" | "internal";
  /** The cause. */
  message: string;
  /** What to do about it. Empty when there is nothing to add. */
  hint: string;
  /** Whether sending the same request again is safe and may succeed. */
  retryable: boolean;
}

export interface StepResult {
  result?: ActionResult;
  error?: ErrorInfo;
  /** An earlier step failed. */
  skipped?: boolean;
}

export interface ActResponse {
  /** Whether every step succeeded. */
  ok: boolean;
  /** One for each step. */
  steps: Array<StepResult>;
  /** What the whole batch changed, and the screen at its end. */
  observation?: ActionResult;
}

/** Where to look for elements. By default it is the active window, and in the browser its page. */
export interface Pin {
  /** A tab's id or label. */
  tab: string;
  /** A window's id. */
  window: number;
  /** The browser's own toolbar and menus, in place of its page. */
  native: boolean;
}

/** How to capture a screen. By default it is whole, at its own size, as PNG, without the pointer. */
export interface Capture {
  /** Only this part of the screen. */
  region?: Rect;
  /** Only the part of the screen that this window covers. */
  window: number;
  /** A factor from 0.01 to 8. */
  scale: number;
  /** The longest edge, in pixels. */
  max_size: number;
  /** The image loses quality, and then size, until it fits. Without a `format` it may become a JPEG. */
  max_bytes: number;
  format: "unspecified" | "png" | "jpeg";
  /** For JPEG, from 1 to 100. 80 by default. */
  quality: number;
  /** Draws the pointer. */
  pointer: boolean;
  /** Draws the references of the active window's controls. */
  marks: boolean;
  /** The most pixels in all. */
  max_pixels: number;
}

/** What an action does once its input is sent. By default it returns at once. */
export interface Observe {
  /** Waits until the desktop has finished reacting, and reports what changed. */
  settle: boolean;
  /** When to stop waiting: 3s by default, and at most 10m. */
  timeout?: Duration;
  /** Then captures the screen. */
  screenshot?: Capture;
  /** The report lists up to 200 changes of elements, and those of a new page too. */
  delta: boolean;
}

export interface ClickRequest {
  /** The box's id or name. */
  box: string;
  /** A point such as `640,400`, a reference such as `@e12`, or a name. */
  target: string;
  /** Left by default. */
  button: "unspecified" | "left" | "middle" | "right" | "back" | "forward";
  /** 2 for a double click. At most 10. */
  count: number;
  /** Keys to hold meanwhile, such as `ctrl+shift`. */
  hold: string;
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: Duration;
  pin?: Pin;
  motion: "unspecified" | "instant" | "smooth" | "human";
  /** Makes `human` motion repeatable. */
  seed?: number;
  /** A screenshot's `transform`, if points are in that image's pixels. */
  transform: string;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
}

export interface MoveRequest {
  /** The box's id or name. */
  box: string;
  /** A point such as `640,400`, a reference such as `@e12`, or a name. */
  target: string;
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: Duration;
  pin?: Pin;
  motion: "unspecified" | "instant" | "smooth" | "human";
  /** Makes `human` motion repeatable. */
  seed?: number;
  /** A screenshot's `transform`, if points are in that image's pixels. */
  transform: string;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
}

export interface DragRequest {
  /** The box's id or name. */
  box: string;
  /** From 2 to 1000 targets, such as `640,400` or `@e12`. */
  path: Array<string>;
  /** Left by default. */
  button: "unspecified" | "left" | "middle" | "right" | "back" | "forward";
  /** Keys to hold meanwhile. */
  hold: string;
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: Duration;
  pin?: Pin;
  motion: "unspecified" | "instant" | "smooth" | "human";
  /** Makes `human` motion repeatable. */
  seed?: number;
  /** A screenshot's `transform`, if points are in that image's pixels. */
  transform: string;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
}

export interface ScrollRequest {
  /** The box's id or name. */
  box: string;
  direction: "unspecified" | "up" | "down" | "left" | "right";
  /** Wheel notches: 3 by default, and at most 1000. */
  notches: number;
  /** A target to move to first. */
  target: string;
  /** Keys to hold meanwhile. */
  hold: string;
  /** A distance in place of `notches`. 120 pixels make a notch. */
  pixels: number;
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: Duration;
  pin?: Pin;
  /** A screenshot's `transform`, if points are in that image's pixels. */
  transform: string;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
}

export interface TypeRequest {
  /** The box's id or name. */
  box: string;
  /** Up to 100,000 characters. A line break presses Enter. */
  text: string;
  /** A pause between characters. */
  delay?: Duration;
  /** Pastes the text, which may then be longer. It replaces the clipboard and the primary selection. */
  paste: boolean;
  /** The name of a stored secret, in place of `text`. */
  secret: string;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
}

export interface KeyRequest {
  /** The box's id or name. */
  box: string;
  /** Keys or chords, such as `Enter` or `ctrl+shift+t`. */
  keys: Array<string>;
  /** Keys to hold through the whole sequence, such as `alt`. */
  hold: string;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
}

export interface HoldRequest {
  /** The box's id or name. */
  box: string;
  /** A key or a chord, or a button such as `button:left`. */
  key: string;
  /** When it is let go by itself: after 10s by default, and 60s at most. */
  duration?: Duration;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
}

export interface ReleaseRequest {
  /** The box's id or name. */
  box: string;
  /** A key, a chord or a button. Everything by default. */
  key: string;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
}

/** Conditions are awaited in this order: duration, class, load, target, js, quiet, still. Without any, it waits for 300ms of stillness. */
export interface WaitRequest {
  /** The box's id or name. */
  box: string;
  /** Lets this much time pass. */
  duration?: Duration;
  /** Waits for a window of this class, in any letter case. */
  class: string;
  /** That window must have the focus. */
  active: boolean;
  /** Waits until no target is shown, or without targets until no window has that class. */
  gone: boolean;
  /** How long the screen must stay unchanged, apart from a caret. */
  still?: Duration;
  /** 10s by default, and at most 10m. */
  timeout?: Duration;
  /** Waits until this element is shown. Whole words of a longer text match too. */
  target: string;
  /** Or until one of these is: up to 20. */
  or: Array<string>;
  pin?: Pin;
  /** That element must be enabled. */
  enabled: boolean;
  /** Waits until the page has loaded. */
  load: boolean;
  /** Waits until this JavaScript expression is truthy. */
  js: string;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
  /** How long the page must go without a request or a change of its content. */
  quiet?: Duration;
}

export interface OpenRequest {
  /** The box's id or name. */
  box: string;
  /** An address, a bare host name, or the absolute path of a file in the box. */
  url: string;
  /** Keeps the current tab's page. */
  new_tab: boolean;
  /** 30s by default, and at most 10m. */
  timeout?: Duration;
  /** A name for the tab, which is then known by it. A tab that has this label is used again. */
  label: string;
  /** The context to open it in, or `default`. By default, that of the tab in front. */
  context: string;
  /** A tab's id or label. The tab in front by default. */
  tab: string;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
}

export interface LaunchRequest {
  /** The box's id or name. */
  box: string;
  /** An app of the catalog, such as `terminal`, `editor` or `files`, or any program. */
  app: string;
  arguments: Array<string>;
  /** 60s by default, and at most 10m. */
  timeout?: Duration;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
}

export interface ChangeWindowRequest {
  /** The box's id or name. */
  box: string;
  /** The window's id. */
  window: number;
  /** Give this, or else `position`, `size` or both. */
  change: "unspecified" | "focus" | "close" | "maximize" | "minimize" | "restore";
  /** Of the frame's top left corner. */
  position?: Point;
  /** Of the frame. */
  size?: Size;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
}

export interface SetClipboardRequest {
  /** The box's id or name. */
  box: string;
  text: string;
  /** In place of `text`. */
  data: Uint8Array;
  /** `text/plain` by default. */
  mime_type: string;
  /** The primary selection, which the middle button pastes. */
  primary: boolean;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
}

export interface ResizeRequest {
  /** The box's id or name. */
  box: string;
  /** Up to 3840x2160, or the box's first size where that is larger. */
  size: Size;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
}

export interface WallpaperRequest {
  /** The box's id or name. */
  box: string;
  /** A PNG or JPEG file, which is scaled to cover the screen. */
  data: Uint8Array;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
}

export interface FillRequest {
  /** The box's id or name. */
  box: string;
  /** A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`. */
  target: string;
  /** Empty clears the field. A date is `2030-12-31`, and a colour `#ff8800`. */
  value: string;
  /** The name of a stored secret, in place of `value`. */
  secret: string;
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: Duration;
  pin?: Pin;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
}

export interface ElementRequest {
  /** The box's id or name. */
  box: string;
  /** A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`. */
  target: string;
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: Duration;
  pin?: Pin;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
}

export interface InvokeRequest {
  /** The box's id or name. */
  box: string;
  /** A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`. */
  target: string;
  /** Its first action by default. An unknown one is refused with those that it has. */
  action: string;
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: Duration;
  pin?: Pin;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
}

export interface SelectRequest {
  /** The box's id or name. */
  box: string;
  /** A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`. */
  target: string;
  /** Their names or values. In a list that takes several, the others stay as they are. */
  options: Array<string>;
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: Duration;
  pin?: Pin;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
}

export interface AttachRequest {
  /** The box's id or name. */
  box: string;
  /** A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`. */
  target: string;
  /** Up to 100 files in the box. */
  paths: Array<string>;
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: Duration;
  pin?: Pin;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
}

export interface HistoryRequest {
  /** The box's id or name. */
  box: string;
  /** 30s by default, and at most 10m. */
  timeout?: Duration;
  /** A tab's id or label. The tab in front by default. */
  tab: string;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
}

export interface TabRequest {
  /** The box's id or name. */
  box: string;
  /** A tab's id or label. Empty stands for the tab in front. */
  tab: string;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
}

export interface EvalRequest {
  /** The box's id or name. */
  box: string;
  /** An expression, or statements that end in one. It may use `await`. */
  script: string;
  /** 30s by default, and at most 10m. */
  timeout?: Duration;
  /** A tab's id or label. The tab in front by default. */
  tab: string;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
}

export interface AnswerDialogRequest {
  /** The box's id or name. */
  box: string;
  /** False dismisses it. */
  accept: boolean;
  /** The answer to a prompt. Its own suggestion by default. */
  text?: string;
  /** A tab's id or label. By default, the tab that shows a dialog. */
  tab: string;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
}

export interface ViewportRequest {
  /** The box's id or name. */
  box: string;
  /** In CSS pixels, up to 8192 each way. A page that is larger than the window is shown smaller. Without it, the page follows the window again. */
  size?: Size;
  /** A tab's id or label. The tab in front by default. */
  tab: string;
  /** From 0 to 7. */
  screen: number;
  observe?: Observe;
}

/** One action, such as {"click": {"target": "640,400"}}, or in short {"click": "640,400"}. Its box, screen and observation are the batch's. */
export interface Step {
  click?: ClickRequest;
  move?: MoveRequest;
  drag?: DragRequest;
  scroll?: ScrollRequest;
  type?: TypeRequest;
  key?: KeyRequest;
  hold?: HoldRequest;
  release?: ReleaseRequest;
  wait?: WaitRequest;
  open?: OpenRequest;
  launch?: LaunchRequest;
  change_window?: ChangeWindowRequest;
  set_clipboard?: SetClipboardRequest;
  resize?: ResizeRequest;
  wallpaper?: WallpaperRequest;
  fill?: FillRequest;
  check?: ElementRequest;
  uncheck?: ElementRequest;
  focus?: ElementRequest;
  highlight?: ElementRequest;
  invoke?: InvokeRequest;
  select?: SelectRequest;
  deselect?: SelectRequest;
  attach?: AttachRequest;
  back?: HistoryRequest;
  forward?: HistoryRequest;
  reload?: HistoryRequest;
  switch_tab?: TabRequest;
  close_tab?: TabRequest;
  eval?: EvalRequest;
  answer_dialog?: AnswerDialogRequest;
  viewport?: ViewportRequest;
}

/** An action and its result, without images, and with long texts cut. */
export interface ActionEvent {
  /** It grows from event to event, also across restarts of the agent. */
  sequence: number;
  started_at?: string;
  duration?: Duration;
  screen: number;
  step?: Step;
  outcome?: StepResult;
}

export interface CheckpointInfo {
  name: string;
  kind: "unspecified" | "files" | "memory";
  saved_at: string;
  /** The id of the box that it was saved from. */
  box: string;
  /** Where its boxes run unless they name another runtime. An imported one has none. */
  runtime: string;
  image: string;
  /** What it adds to its image. */
  size_bytes: number;
  spec: BoxSpec;
  placement: Placement;
  /** A fork has made it, and it goes with the last box that needs it. */
  temporary: boolean;
  /** The ids of the boxes that need it. */
  needed_by: Array<string>;
  /** What it has had to leave out. */
  warnings: Array<string>;
}

export interface ListCheckpointsResponse {
  checkpoints: Array<CheckpointInfo>;
}

export interface ExportPart {
  /** The next part of the file. */
  data: Uint8Array;
}

export interface CdpCallResponse {
  /** A JSON object. */
  result: unknown;
}

export interface UploadResponse {
  /** Where it went. */
  path: string;
  size_bytes: number;
}

export interface DownloadResponse {
  /** The next part of an archive like an upload's. Treat it as untrusted. */
  archive: Uint8Array;
  /** About how long the archive will be, in the first message. */
  expected_bytes: number;
}

export interface FilePart {
  data: Uint8Array;
  /** The whole file's size, in the first message. */
  size_bytes: number;
}

export interface FileInfo {
  path: string;
  kind: "unspecified" | "file" | "folder" | "link" | "other";
  size_bytes: number;
  /** Its permissions, in octal. */
  mode: string;
  modified_at?: string;
}

export interface FileList {
  files: Array<FileInfo>;
  /** There may be more: the limit was reached, or 10s passed. */
  truncated: boolean;
}

export interface GrepMatch {
  path: string;
  line: number;
  /** Cut at 500 characters. */
  text: string;
}

export interface GrepResponse {
  matches: Array<GrepMatch>;
  /** There may be more: the limit was reached, or 10s passed. */
  truncated: boolean;
}

export interface DeclareToolsResponse {
  /** A list. */
  tools: unknown;
  /** The beta features that Anthropic's API needs for them. */
  betas: Array<string>;
  /** The size at which the model sees the screen. */
  size: Size;
}

export interface CallToolResponse {
  /** The result, or for a list the list of results. It is empty once the model has made no call. */
  result: unknown;
  /** The first call that failed. The result tells the model as well, where its vendor has a place for that. */
  error?: ErrorInfo;
  /** What was typed may have gone to a password's field, so no event or trace has it. */
  masked?: boolean;
}

/** Of each stream, the first and last 32 KiB are kept. Bytes that are not UTF-8 become U+FFFD. */
export interface ExecResponse {
  /** The program's status, 128 plus the signal that killed it, or 124 after a timeout. */
  exit_code: number;
  timed_out: boolean;
  stdout: string;
  stderr: string;
  stdout_omitted_bytes: number;
  stderr_omitted_bytes: number;
  /** The limit of the box that it ran into, if it failed. */
  limit?: "unspecified" | "memory" | "processes";
}

export interface Exit {
  /** The program's status, 128 plus the signal that killed it, or 124 after a timeout. */
  exit_code: number;
  timed_out: boolean;
  /** The limit of the box that it ran into, if it failed. */
  limit?: "unspecified" | "memory" | "processes";
}

export interface ExecStreamResponse {
  stdout?: Uint8Array;
  stderr?: Uint8Array;
  /** The last message. */
  exit?: Exit;
}

export interface ProcessInfo {
  pid: number;
  /** Only what was spawned or launched has one. */
  name: string;
  /** Cut at 200 characters. */
  command: string;
  root: boolean;
  running: boolean;
  /** The status of a named process that has ended, or 128 plus the signal that killed it. */
  exit_code?: number;
}

export interface ListProcessesResponse {
  processes: Array<ProcessInfo>;
}

export interface Recording {
  state: "unspecified" | "none" | "recording" | "ended" | "stopped";
  started_at?: string;
  duration?: Duration;
  size_bytes: number;
  has_sound: boolean;
  /** Why it ended by itself. */
  ending: string;
  /** The file that `stop_recording` has made, in the box. */
  path: string;
}

export interface SecretInfo {
  name: string;
  origins: Array<string>;
  apps: Array<string>;
  set_at: string;
}

export interface ListSecretsResponse {
  secrets: Array<SecretInfo>;
}

export interface AskForHelpResponse {
  /** What the person wrote as they handed back. */
  note: string;
  /** What has changed since the call began. */
  observation: ActionResult;
}

export type ReleaseScreenResponse = Record<string, never>;

export interface Cookie {
  name: string;
  value: string;
  /** With a leading dot, it also goes to subdomains. By default it is the address's host. */
  domain: string;
  /** `/` by default. */
  path: string;
  /** Seconds since 1970. 0 ends it with the browser. */
  expires: number;
  http_only: boolean;
  secure: boolean;
  /** `Strict`, `Lax`, `None` or empty. */
  same_site: string;
}

export interface CookieList {
  cookies: Array<Cookie>;
}

/** What a login holds, without its secrets. */
export interface LoginSummary {
  /** Empty unless the server keeps it. */
  name: string;
  origins: Array<string>;
  cookies: number;
  /** Entries of local and session storage, and records of IndexedDB. */
  entries: number;
  saved_at?: string;
}

export interface LoginState {
  /** JSON in Playwright's storage-state format, of up to 30 MiB. */
  state: string;
  summary?: LoginSummary;
}

export interface ContextList {
  contexts: Array<string>;
}

export interface ListLoginsResponse {
  logins: Array<LoginSummary>;
}

export type RemoveLoginResponse = Record<string, never>;

export interface CdpAddressResponse {
  /** For clients that ask `/json/version` for the WebSocket's address. */
  url: string;
  websocket_url: string;
  expires_at?: string;
}

export interface Link {
  url: string;
  expires_at: string;
}

export interface LinkOriginResponse {
  /** Such as `http://127.0.0.1:7070`. */
  origin: string;
}

export interface TraceInfo {
  /** The id of its box. */
  id: string;
  /** The name of its box. */
  name: string;
  labels: Record<string, string>;
  started_at: string;
  /** When its last step ended. */
  updated_at: string;
  /** Whether its box has been removed. */
  ended: boolean;
  pinned: boolean;
  /** The number of its last step. */
  steps: number;
  /** How many of them failed. */
  failures: number;
  /** With its frames, also those that it shares with other traces. */
  size_bytes: number;
  /** Only an admin may read it, because its box needed approval for reading. */
  restricted: boolean;
}

export interface ListTracesResponse {
  traces: Array<TraceInfo>;
  /** How many more there are. */
  omitted: number;
}

export interface TraceStep {
  /** They count from 1. */
  number: number;
  kind: "unspecified" | "call" | "lifecycle" | "custody" | "gap";
  /** The operation, or what has happened. */
  name: string;
  started_at: string;
  duration?: Duration;
  /** The name of the caller's token, if they have one. */
  caller: string;
  /** With long texts cut, sizes in place of bytes, and what is confidential masked. */
  arguments: unknown;
  /** In the same way. */
  result: unknown;
  error?: ErrorInfo;
  /** The ids of the images that it has observed. */
  frames: Array<string>;
  /** Its main argument, in a line. */
  subject: string;
  /** What it has brought about, in a few lines. */
  outcome: string;
  /** The id of the video that a `recorded` step has kept. It ends in `.mp4` or `.gif`. */
  video: string;
}

export interface TraceFrame {
  data: Uint8Array;
  mime_type: string;
}

export interface ReplayedStep {
  /** The id of the new box. */
  box: string;
  /** As it was recorded. */
  step: TraceStep;
  /** How its outcome differs now, or why it cannot be repeated. Empty when it is the same. */
  difference: string;
}
