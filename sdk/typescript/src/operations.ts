// Generated from the .proto files by `make generate`. Do not edit.

import { type Body, Caller, type CallOptions, everyStepDone, inBase64, type OnceOptions } from "./calls.js";
import type * as types from "./types.js";

export interface CreateBoxOptions extends OnceOptions {
  /** A name to use in place of the id: up to 63 letters, digits, `.`, `_` and `-`. */
  name?: string;
  spec?: types.BoxSpecParam;
  placement?: types.PlacementParam;
  labels?: Record<string, string>;
}

export interface AttachBoxOptions extends CallOptions {
  /** The agent's own, which a Unix socket does not need. It is stored encrypted. */
  token?: string;
  /** A name to use in place of the id. */
  name?: string;
  labels?: Record<string, string>;
  /** Keeps no trace of it. */
  no_trace?: boolean;
}

export interface ListBoxesOptions extends CallOptions {
  /** Only boxes with all of these labels, each as `KEY` or `KEY=VALUE`. */
  labels?: string | readonly string[];
  /** Also the boxes that wait in warm pools. */
  pooled?: boolean;
  /** For an admin's `watch_boxes`: a person is there to `decide`, so calls that need approval wait for them. */
  attend?: boolean;
  /** Only the box with this id. */
  id?: string;
}

export interface RemoveBoxOptions extends CallOptions {
  /** Removes it even if its browser profile cannot be saved. */
  force?: boolean;
}

export interface PlanBoxOptions extends CallOptions {
  /** A name to use in place of the id: up to 63 letters, digits, `.`, `_` and `-`. */
  name?: string;
  spec?: types.BoxSpecParam;
  placement?: types.PlacementParam;
  labels?: Record<string, string>;
}

export interface TouchBoxOptions extends CallOptions {
  /** A new lifetime, counted from now. 0s takes it away. */
  ttl?: types.Duration;
  /** A new idle time. 0s takes it away. */
  idle?: types.Duration;
  /** Labels to set. An empty value takes one away. */
  labels?: Record<string, string>;
}

export interface PruneBoxesOptions extends CallOptions {
  /** Only boxes with all of these labels, each as `KEY` or `KEY=VALUE`. */
  labels?: string | readonly string[];
  /** Only boxes that were created longer ago than this. */
  older_than?: types.Duration;
  /** Lists them, and removes nothing. */
  dry_run?: boolean;
}

export interface WatchBoxesOptions extends CallOptions {
  /** Only boxes with all of these labels, each as `KEY` or `KEY=VALUE`. */
  labels?: string | readonly string[];
  /** Also the boxes that wait in warm pools. */
  pooled?: boolean;
  /** For an admin's `watch_boxes`: a person is there to `decide`, so calls that need approval wait for them. */
  attend?: boolean;
  /** Only the box with this id. */
  id?: string;
}

export interface BuildImageOptions extends CallOptions {
  spec?: types.BoxSpecParam;
  /** Decides the runtime, as it does for a box. */
  placement?: types.PlacementParam;
  /** Builds it again with today's packages. Running boxes keep the old ones. */
  refresh?: boolean;
}

export interface ExportImageOptions extends CallOptions {
  spec?: types.BoxSpecParam;
  /** The name that it gets when it is loaded: `deskbox:latest` by default. */
  tag?: string;
}

export interface AddRuntimeOptions extends CallOptions {
  name?: string;
  /** It may be left out when the name is a kind's or a provider's, or `cloud` is given. */
  kind?: "local" | "docker" | "podman" | "microvm" | "kubernetes" | "cloud";
  /** An engine's `unix://PATH` or `tcp://HOST:PORT`, the name of a kubeconfig's context, or a cloud vendor's API. By default, where their own clients look. */
  endpoint?: string;
  /** A folder with `ca.pem`, `cert.pem` and `key.pem`, for an engine behind TLS. */
  tls_dir?: string;
  /** What a placement's `runtime_labels` are matched against. */
  labels?: Record<string, string>;
  /** How many boxes may run on it at once: 256 by default. With 0 it gets no new ones. */
  max_boxes?: number;
  /** The most that its running boxes' memory limits may add up to. Unlimited by default. */
  max_memory_bytes?: number | string;
  /** A microVM's processor is emulated, which needs no KVM and is many times slower. */
  emulate?: boolean;
  kubernetes?: types.KubernetesConfigParam;
  cloud?: types.CloudConfigParam;
}

export interface SetPoolOptions extends CallOptions {
  name?: string;
  /** How many boxes to keep ready: 1 by default. */
  count?: number;
  /** With a `url`, the browser is running too, and only requests that have a `url` are served. */
  spec?: types.BoxSpecParam;
  placement?: types.PlacementParam;
}

export interface CreateTokenOptions extends CallOptions {
  scope?: "read" | "operate" | "admin";
  /** Limits it to one box, with which it ends. */
  box?: string;
  /** It lasts until it is revoked by default. */
  ttl?: types.Duration;
}

export interface ExposeBoxOptions extends CallOptions {
  /** A free one by default. */
  port?: number;
  /** The server's IP address to listen at: 127.0.0.1 by default. */
  address?: string;
}

export interface OpenOptions extends OnceOptions {
  /** Keeps the current tab's page. */
  new_tab?: boolean;
  /** 30s by default, and at most 10m. */
  timeout?: types.Duration;
  /** A name for the tab, which is then known by it. A tab that has this label is used again. */
  label?: string;
  /** The context to open it in, or `default`. By default, that of the tab in front. */
  context?: string;
  /** A tab's id or label. The tab in front by default. */
  tab?: string;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface BackOptions extends OnceOptions {
  /** 30s by default, and at most 10m. */
  timeout?: types.Duration;
  /** A tab's id or label. The tab in front by default. */
  tab?: string;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface ForwardOptions extends OnceOptions {
  /** 30s by default, and at most 10m. */
  timeout?: types.Duration;
  /** A tab's id or label. The tab in front by default. */
  tab?: string;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface ReloadOptions extends OnceOptions {
  /** 30s by default, and at most 10m. */
  timeout?: types.Duration;
  /** A tab's id or label. The tab in front by default. */
  tab?: string;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface ListTabsOptions extends CallOptions {
  /** From 0 to 7. */
  screen?: number;
}

export interface SwitchTabOptions extends OnceOptions {
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface CloseTabOptions extends OnceOptions {
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface EvalOptions extends OnceOptions {
  /** 30s by default, and at most 10m. */
  timeout?: types.Duration;
  /** A tab's id or label. The tab in front by default. */
  tab?: string;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface AnswerDialogOptions extends OnceOptions {
  /** The answer to a prompt. Its own suggestion by default. */
  text?: string;
  /** A tab's id or label. By default, the tab that shows a dialog. */
  tab?: string;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface ViewportOptions extends OnceOptions {
  /** In CSS pixels, up to 8192 each way. A page that is larger than the window is shown smaller. Without it, the page follows the window again. */
  size?: types.SizeParam | string;
  /** A tab's id or label. The tab in front by default. */
  tab?: string;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface ConsoleOptions extends CallOptions {
  /** Only errors, or only requests that failed or got a status from 400 up. */
  errors?: boolean;
  /** Only those that contain this text, in any letter case. */
  filter?: string;
  /** 100 by default, and at most the 1000 that a tab keeps. */
  limit?: number;
  /** A tab's id or label. The tab in front by default. */
  tab?: string;
  /** From 0 to 7. */
  screen?: number;
}

export interface RequestsOptions extends CallOptions {
  /** Only errors, or only requests that failed or got a status from 400 up. */
  errors?: boolean;
  /** Only those that contain this text, in any letter case. */
  filter?: string;
  /** 100 by default, and at most the 1000 that a tab keeps. */
  limit?: number;
  /** A tab's id or label. The tab in front by default. */
  tab?: string;
  /** From 0 to 7. */
  screen?: number;
}

export interface DownloadsOptions extends CallOptions {
  /** First waits for up to this long, until none is under way. */
  wait?: types.Duration;
  /** From 0 to 7. */
  screen?: number;
}

export interface PdfOptions extends CallOptions {
  /** `a3`, `a4`, `a5`, `letter` or `legal`. By default it is the page's own size, or else A4. */
  paper?: string;
  landscape?: boolean;
  /** A tab's id or label. The tab in front by default. */
  tab?: string;
  /** From 0 to 7. */
  screen?: number;
}

export interface GetClipboardOptions extends CallOptions {
  /** Such as `image/png`. Text by default. */
  mime_type?: string;
  /** The primary selection, which the middle button pastes. */
  primary?: boolean;
  /** Reads only the list of types. */
  types_only?: boolean;
  /** From 0 to 7. */
  screen?: number;
}

export interface SetClipboardOptions extends OnceOptions {
  text?: string;
  /** In place of `text`. */
  data?: Uint8Array;
  /** `text/plain` by default. */
  mime_type?: string;
  /** The primary selection, which the middle button pastes. */
  primary?: boolean;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface ScreenshotOptions extends CallOptions {
  capture?: types.CaptureParam;
  /** Captures the page of the tab with this id or label, also behind others. */
  tab?: string;
  /** Captures the whole page, of that tab or the one in front. */
  full?: boolean;
  /** Cuts a whole page into tiles this high: from 200 to 16384, which is the default. */
  tile_height?: number;
  /** Skips this many tiles. */
  first_tile?: number;
  /** From 0 to 7. */
  screen?: number;
}

export interface FramesOptions extends CallOptions {
  capture?: types.CaptureParam;
  /** Frames a second at most: 30 by default, and up to 120. */
  max_rate?: number;
  /** From 0 to 7. */
  screen?: number;
}

export interface ClickOptions extends OnceOptions {
  /** Left by default. */
  button?: "left" | "middle" | "right" | "back" | "forward";
  /** 2 for a double click. At most 10. */
  count?: number;
  /** Keys to hold meanwhile, such as `ctrl+shift`. */
  hold?: string;
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: types.Duration;
  pin?: types.PinParam;
  motion?: "instant" | "smooth" | "human";
  /** Makes `human` motion repeatable. */
  seed?: number;
  /** A screenshot's `transform`, if points are in that image's pixels. */
  transform?: string;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface MoveOptions extends OnceOptions {
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: types.Duration;
  pin?: types.PinParam;
  motion?: "instant" | "smooth" | "human";
  /** Makes `human` motion repeatable. */
  seed?: number;
  /** A screenshot's `transform`, if points are in that image's pixels. */
  transform?: string;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface DragOptions extends OnceOptions {
  /** Left by default. */
  button?: "left" | "middle" | "right" | "back" | "forward";
  /** Keys to hold meanwhile. */
  hold?: string;
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: types.Duration;
  pin?: types.PinParam;
  motion?: "instant" | "smooth" | "human";
  /** Makes `human` motion repeatable. */
  seed?: number;
  /** A screenshot's `transform`, if points are in that image's pixels. */
  transform?: string;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface ScrollOptions extends OnceOptions {
  /** Wheel notches: 3 by default, and at most 1000. */
  notches?: number;
  /** A target to move to first. */
  target?: string;
  /** Keys to hold meanwhile. */
  hold?: string;
  /** A distance in place of `notches`. 120 pixels make a notch. */
  pixels?: number;
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: types.Duration;
  pin?: types.PinParam;
  /** A screenshot's `transform`, if points are in that image's pixels. */
  transform?: string;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface PointerOptions extends CallOptions {
  /** From 0 to 7. */
  screen?: number;
}

export interface ScreenSizeOptions extends CallOptions {
  /** From 0 to 7. */
  screen?: number;
}

export interface TypeOptions extends OnceOptions {
  /** A pause between characters. */
  delay?: types.Duration;
  /** Pastes the text, which may then be longer. It replaces the clipboard and the primary selection. */
  paste?: boolean;
  /** The name of a stored secret, in place of `text`. */
  secret?: string;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface KeyOptions extends OnceOptions {
  /** Keys to hold through the whole sequence, such as `alt`. */
  hold?: string;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface HoldOptions extends OnceOptions {
  /** When it is let go by itself: after 10s by default, and 60s at most. */
  duration?: types.Duration;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface ReleaseOptions extends OnceOptions {
  /** A key, a chord or a button. Everything by default. */
  key?: string;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface WaitOptions extends CallOptions {
  /** Lets this much time pass. */
  duration?: types.Duration;
  /** Waits for a window of this class, in any letter case. */
  class?: string;
  /** That window must have the focus. */
  active?: boolean;
  /** Waits until no target is shown, or without targets until no window has that class. */
  gone?: boolean;
  /** How long the screen must stay unchanged, apart from a caret. */
  still?: types.Duration;
  /** 10s by default, and at most 10m. */
  timeout?: types.Duration;
  /** Waits until this element is shown. Whole words of a longer text match too. */
  target?: string;
  /** Or until one of these is: up to 20. */
  or?: string | readonly string[];
  pin?: types.PinParam;
  /** That element must be enabled. */
  enabled?: boolean;
  /** Waits until the page has loaded. */
  load?: boolean;
  /** Waits until this JavaScript expression is truthy. */
  js?: string;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
  /** How long the page must go without a request or a change of its content. */
  quiet?: types.Duration;
}

export interface ResizeOptions extends OnceOptions {
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface WallpaperOptions extends OnceOptions {
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface SnapshotOptions extends CallOptions {
  /** A target. Only it and what it contains are listed. */
  scope?: string;
  /** Only what has changed since the last snapshot. */
  delta?: boolean;
  /** The most elements to list, up to 100,000. By default, as many as fit in 16 KB. */
  limit?: number;
  /** Skips this many, to get the next part. */
  offset?: number;
  /** The most levels of nesting. */
  depth?: number;
  /** Leaves out what cannot be operated. */
  controls?: boolean;
  /** Leaves out what is scrolled away. */
  visible?: boolean;
  /** Adds the addresses of links. */
  links?: boolean;
  pin?: types.PinParam;
  /** Puts the text between markers with a nonce, which the page cannot forge. */
  fence?: boolean;
  /** Leaves `elements` empty, which is faster. */
  text_only?: boolean;
  /** From 0 to 7. */
  screen?: number;
}

export interface FindOptions extends CallOptions {
  /** The whole name must match. */
  exact?: boolean;
  /** 20 by default, and at most 100,000. */
  limit?: number;
  pin?: types.PinParam;
  /** From 0 to 7. */
  screen?: number;
}

export interface ReadOptions extends CallOptions {
  /** A target. Only it and what it contains are read. */
  scope?: string;
  /** Markdown by default. */
  format?: "markdown" | "text" | "html";
  /** The most characters: 20,000 by default, and up to 10,000,000. */
  limit?: number;
  /** Skips this many characters, to get the next part. */
  offset?: number;
  pin?: types.PinParam;
  /** Puts the text between markers with a nonce, which the page cannot forge. */
  fence?: boolean;
  /** From 0 to 7. */
  screen?: number;
}

export interface FillOptions extends OnceOptions {
  /** The name of a stored secret, in place of `value`. */
  secret?: string;
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: types.Duration;
  pin?: types.PinParam;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface CheckOptions extends OnceOptions {
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: types.Duration;
  pin?: types.PinParam;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface UncheckOptions extends OnceOptions {
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: types.Duration;
  pin?: types.PinParam;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface FocusOptions extends OnceOptions {
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: types.Duration;
  pin?: types.PinParam;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface HighlightOptions extends OnceOptions {
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: types.Duration;
  pin?: types.PinParam;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface InvokeOptions extends OnceOptions {
  /** Its first action by default. An unknown one is refused with those that it has. */
  action?: string;
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: types.Duration;
  pin?: types.PinParam;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface OptionsOptions extends CallOptions {
  /** 500 by default, and at most 100,000. */
  limit?: number;
  pin?: types.PinParam;
  /** From 0 to 7. */
  screen?: number;
}

export interface SelectOptions extends OnceOptions {
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: types.Duration;
  pin?: types.PinParam;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface DeselectOptions extends OnceOptions {
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: types.Duration;
  pin?: types.PinParam;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface AttachOptions extends OnceOptions {
  /** How long to wait for the element: 3s by default, and at most 10m. */
  timeout?: types.Duration;
  pin?: types.PinParam;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface ListWindowsOptions extends CallOptions {
  /** From 0 to 7. */
  screen?: number;
}

export interface ActiveWindowOptions extends CallOptions {
  /** From 0 to 7. */
  screen?: number;
}

export interface ChangeWindowOptions extends OnceOptions {
  /** Give this, or else `position`, `size` or both. */
  change?: "focus" | "close" | "maximize" | "minimize" | "restore";
  /** Of the frame's top left corner. */
  position?: types.PointParam | string;
  /** Of the frame. */
  size?: types.SizeParam | string;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface LaunchOptions extends OnceOptions {
  arguments?: string | readonly string[];
  /** 60s by default, and at most 10m. */
  timeout?: types.Duration;
  /** From 0 to 7. */
  screen?: number;
  observe?: types.ObserveParam;
}

export interface ActOptions extends OnceOptions {
  /** Carries on after a step fails. */
  keep_going?: boolean;
  /** From 0 to 7. */
  screen?: number;
  /** With `settle`, each step settles before the next. */
  observe?: types.ObserveParam;
}

export interface EventsOptions extends CallOptions {
  /** Leaves out the events up to this sequence number. */
  after?: number;
  /** Ends with the last event so far. */
  no_follow?: boolean;
  /** Leaves out all but this many of the events so far. */
  last?: number;
}

export interface ForkBoxOptions extends OnceOptions {
  /** 1 by default, and at most 256. */
  count?: number;
  /** Labels for the copies, beside those of the box. */
  labels?: Record<string, string>;
  /** Their time to live, in place of the box's own. 0s means never. */
  ttl?: types.Duration;
}

export interface ResetBoxOptions extends CallOptions {
  /** By default, the one that the box was last saved as or started from. */
  checkpoint?: string;
}

export interface ImportCheckpointOptions extends CallOptions {
  /** By default, the one that it was exported under. */
  name?: string;
}

export interface CdpCallOptions extends OnceOptions {
  /** A JSON object. */
  params?: unknown;
  /** Sends it to the browser itself, and not to a tab. */
  browser?: boolean;
  /** 30s by default, and at most 10m. */
  timeout?: types.Duration;
  /** A tab's id or label. The tab in front by default. */
  tab?: string;
  /** From 0 to 7. */
  screen?: number;
}

export interface UploadOptions extends OnceOptions {
  name?: string;
  /** Acts as the box's root, and not as the desktop user. */
  root?: boolean;
}

export interface DownloadOptions extends CallOptions {
  /** Acts as the box's root, and not as the desktop user. */
  root?: boolean;
}

export interface ReadFileOptions extends CallOptions {
  /** Skips this many bytes. */
  offset?: number;
  /** The most bytes to return. By default all of them, or over MCP 32,000. */
  limit?: number;
  /** Acts as the box's root, and not as the desktop user. */
  root?: boolean;
}

export interface WriteFileOptions extends OnceOptions {
  /** Acts as the box's root, and not as the desktop user. */
  root?: boolean;
}

export interface ListFilesOptions extends CallOptions {
  path?: string;
  /** How many to return: 200 by default, and at most 10,000. */
  limit?: number;
  /** Acts as the box's root, and not as the desktop user. */
  root?: boolean;
}

export interface GlobOptions extends CallOptions {
  /** The folder in which a relative pattern starts. */
  path?: string;
  /** How many to return: 200 by default, and at most 10,000. */
  limit?: number;
  /** Acts as the box's root, and not as the desktop user. */
  root?: boolean;
}

export interface GrepOptions extends CallOptions {
  /** A file, or a folder to search through. */
  path?: string;
  /** Only files whose names match this, such as `*.py`. */
  glob?: string;
  ignore_case?: boolean;
  /** How many to return: 200 by default, and at most 10,000. */
  limit?: number;
  /** Acts as the box's root, and not as the desktop user. */
  root?: boolean;
}

export interface DeclareToolsOptions extends CallOptions {
  /** The longest edge of the model's screenshots, in place of the vendor's limit. Give each call the same. */
  max_size?: number;
  /** From 0 to 7. */
  screen?: number;
}

export interface CallToolOptions extends OnceOptions {
  /** The longest edge of the model's screenshots, in place of the vendor's limit. */
  max_size?: number;
  /** A person has approved the calls that the vendor flagged. Without it, a turn that has one is refused whole. */
  confirmed?: boolean;
  /** From 0 to 7. */
  screen?: number;
}

export interface ExecOptions extends OnceOptions {
  env?: Record<string, string>;
  /** The working directory. The user's home by default. */
  cwd?: string;
  /** Runs it as the box's root in place of the desktop user. */
  root?: boolean;
  /** When its whole process group is killed: 2m by default, and never for 0s. */
  timeout?: types.Duration;
  /** Its standard input. */
  stdin?: string;
  /** The screen that its windows open on, from 0 to 7. */
  screen?: number;
}

export interface ExecStreamOptions extends OnceOptions {
  stdin?: Uint8Array;
  /** Columns and rows. In the first message it gives the program a terminal, and later it resizes that. */
  terminal?: types.SizeParam | string;
}

export interface SpawnOptions extends OnceOptions {
  /** Up to 63 letters, digits, `.`, `_` and `-`. By default, the program's own, numbered if that is taken. */
  name?: string;
}

export interface KillOptions extends Omit<OnceOptions, "signal"> {
  /** Such as `INT` or `KILL`. By default TERM, and KILL if it still runs after 3s. */
  signal?: string;
}

export interface StartRecordingOptions extends OnceOptions {
  /** Frames a second at most: 15 by default, and up to 60. */
  max_rate?: number;
  /** Leaves out the sound, which a box with `audio` otherwise records. */
  mute?: boolean;
  /** It ends by itself after this long: 12h by default, and at most 24h. */
  limit?: types.Duration;
  /** From 0 to 7. */
  screen?: number;
}

export interface GetRecordingOptions extends CallOptions {
  /** From 0 to 7. */
  screen?: number;
}

export interface StopRecordingOptions extends OnceOptions {
  format?: "mp4" | "gif";
  /** From 0 to 7. */
  screen?: number;
}

export interface SetSecretOptions extends CallOptions {
  /** The pages that may get it, such as `https://example.com`, or `https://*.example.com` for its subdomains. */
  origins?: string | readonly string[];
  /** The native programs that may get it, by the class of their windows. */
  apps?: string | readonly string[];
}

export interface AskForHelpOptions extends OnceOptions {
  /** 10m by default, and at most 24h. */
  timeout?: types.Duration;
  /** From 0 to 7. */
  screen?: number;
  /** It always settles. */
  observe?: types.ObserveParam;
}

export interface LeaseScreenOptions extends OnceOptions {
  /** It ends after this long without an action of its holder's: 1m by default, and at most 24h. */
  ttl?: types.Duration;
  /** How long to wait for another's lease to end: not at all by default, and at most 10m. */
  timeout?: types.Duration;
  /** From 0 to 7. */
  screen?: number;
}

export interface ReleaseScreenOptions extends OnceOptions {
  /** Ends it whoever holds it. */
  force?: boolean;
  /** From 0 to 7. */
  screen?: number;
}

export interface GetCookiesOptions extends CallOptions {
  /** Only those for this address's host. */
  url?: string;
  /** Only those of this name. */
  name?: string;
  /** A context's name, or `default`. By default, that of the tab in front. */
  context?: string;
  /** From 0 to 7. */
  screen?: number;
}

export interface SetCookiesOptions extends OnceOptions {
  cookies?: ReadonlyArray<types.CookieParam | string>;
  /** The address that cookies without a domain are for. By default, the page in front. */
  url?: string;
  /** A command from a browser's "copy as cURL", whose cookies are set for its address. It is not run. */
  curl?: string;
  /** A context's name, or `default`. By default, that of the tab in front. */
  context?: string;
  /** From 0 to 7. */
  screen?: number;
}

export interface ClearCookiesOptions extends OnceOptions {
  /** Only those for this address's host. */
  url?: string;
  /** Only those of this name. */
  name?: string;
  /** A context's name, or `default`. By default, that of the tab in front. */
  context?: string;
  /** From 0 to 7. */
  screen?: number;
}

export interface ExportLoginOptions extends CallOptions {
  /** Also takes session storage, from the tabs that show those origins. */
  session_storage?: boolean;
  /** Also takes IndexedDB. */
  indexed_db?: boolean;
  /** A context's name, or `default`. By default, that of the tab in front. */
  context?: string;
  /** From 0 to 7. */
  screen?: number;
}

export interface ImportLoginOptions extends OnceOptions {
  /** A context's name, or `default`. By default, that of the tab in front. */
  context?: string;
  /** From 0 to 7. */
  screen?: number;
}

export interface CreateContextOptions extends OnceOptions {
  /** From 0 to 7. */
  screen?: number;
}

export interface ListContextsOptions extends CallOptions {
  /** From 0 to 7. */
  screen?: number;
}

export interface RemoveContextOptions extends OnceOptions {
  /** From 0 to 7. */
  screen?: number;
}

export interface SaveLoginOptions extends CallOptions {
  /** Also takes session storage, from the tabs that show those origins. */
  session_storage?: boolean;
  /** Also takes IndexedDB. */
  indexed_db?: boolean;
  /** A context's name, or `default`. By default, that of the tab in front. */
  context?: string;
  /** From 0 to 7. */
  screen?: number;
}

export interface LoadLoginOptions extends CallOptions {
  /** A context's name, or `default`. By default, that of the tab in front. */
  context?: string;
  /** From 0 to 7. */
  screen?: number;
}

export interface CdpAddressOptions extends CallOptions {
  /** 1h by default, and at most 24h. Connections end when it does. */
  ttl?: types.Duration;
  /** From 0 to 7. */
  screen?: number;
}

export interface ViewOptions extends CallOptions {
  /** 8h by default, and at most 24h. Connections end when it does. */
  ttl?: types.Duration;
  /** The page asks for it. */
  password?: string;
  /** The link can also take over, while a program is asking for help. */
  may_help?: boolean;
  /** Other sites may show it in a frame, and connect to it. */
  embed?: boolean;
  /** The one that it shows first, from 0 to 7. */
  screen?: number;
}

export interface DashboardOptions extends CallOptions {
  /** 8h by default, and at most 24h. */
  ttl?: types.Duration;
}

export interface TakeoverOptions extends CallOptions {
  /** 1h by default, and at most 24h. The takeover ends when its link does. */
  ttl?: types.Duration;
  /** The page asks for it. */
  password?: string;
  /** Programs may act as well. */
  shared?: boolean;
  /** Other sites may show it in a frame, and connect to it. */
  embed?: boolean;
  /** The one that it shows first, from 0 to 7. */
  screen?: number;
}

export interface HandbackOptions extends CallOptions {
  /** For the program that asked for help, in up to 2000 characters. */
  note?: string;
  /** Refuses while the person's page is open. Only an admin's token can do otherwise. */
  if_gone?: boolean;
}

export interface DecideOptions extends CallOptions {
  allow?: boolean;
  /** For the program whose call is denied, in up to 2000 characters. */
  note?: string;
}

export interface ListTracesOptions extends CallOptions {
  /** Only those of boxes with all of these labels, each as `KEY` or `KEY=VALUE`. */
  labels?: string | readonly string[];
  /** 100 by default, and at most 10,000. */
  limit?: number;
}

export interface ReadTraceOptions extends CallOptions {
  /** Leaves out the steps up to this number. */
  after?: number;
  /** Goes on with each new step, until the box is removed. */
  follow?: boolean;
}

export interface ExportTraceOptions extends CallOptions {
  /** JSON Lines by default. */
  format?: "jsonl" | "html";
}

export interface PinTraceOptions extends CallOptions {
  unpin?: boolean;
}

export interface ReplayTraceOptions extends CallOptions {
  /** Stops after the step of this number. */
  until?: number;
  /** Carries on after a difference. */
  keep_going?: boolean;
  /** Keeps the new box even if nothing has differed. It is always kept after a difference, and with `until`. */
  keep?: boolean;
}

export class ClientOperations extends Caller {
  /** Starts a box, and returns once its desktop is painted. */
  createBox(more: CreateBoxOptions = {}): Promise<types.BoxInfo> {
    return this.call({ method: "POST", path: "/v1/boxes", fields: { ...more } }, ["spec.files.data"]);
  }

  /** Makes a box of a desktop that exists already, by the address of its agent. Removing that box only detaches. */
  attachBox(address: string, more: AttachBoxOptions = {}): Promise<types.BoxInfo> {
    return this.call({ method: "POST", path: "/v1/attach", fields: { ...more, address } }, ["spec.files.data"]);
  }

  /** Lists every box, oldest first. */
  listBoxes(more: ListBoxesOptions = {}): Promise<types.ListBoxesResponse> {
    return this.call({ method: "GET", path: "/v1/boxes", fields: { ...more } }, ["boxes.spec.files.data"]);
  }

  /** Checks a request as far as that needs no box, and returns it with its defaults filled in. */
  planBox(more: PlanBoxOptions = {}): Promise<types.CreateBoxRequest> {
    return this.call({ method: "POST", path: "/v1/plan", fields: { ...more } }, ["spec.files.data"]);
  }

  /** Removes the boxes that are stopped or failed. */
  pruneBoxes(more: PruneBoxesOptions = {}): Promise<types.ListBoxesResponse> {
    return this.call({ method: "POST", path: "/v1/prune", fields: { ...more } }, ["boxes.spec.files.data"]);
  }

  /** Reports each box as it is now, and then every change. */
  watchBoxes(more: WatchBoxesOptions = {}): AsyncGenerator<types.BoxEvent> {
    return this.stream({ method: "GET", path: "/v1/events", fields: { ...more } }, ["box.spec.files.data"]);
  }

  /** Builds the image that a spec needs unless it exists, and reports progress. Creating a box does the same silently. */
  buildImage(more: BuildImageOptions = {}): AsyncGenerator<types.BuildProgress> {
    return this.stream({ method: "POST", path: "/v1/images", fields: { ...more } }, []);
  }

  /** Returns an image with the agent in it, for `docker load`. Its containers are boxes that run alone. */
  exportImage(more: ExportImageOptions = {}): AsyncGenerator<types.ExportImageResponse> {
    return this.stream({ method: "POST", path: "/v1/images/export", fields: { ...more } }, ["archive"]);
  }

  /** Lists the app catalog. */
  listApps(more: CallOptions = {}): Promise<types.ListAppsResponse> {
    return this.call({ method: "GET", path: "/v1/apps", fields: { ...more } }, []);
  }

  /** Lists the images that have been built. */
  listImages(more: CallOptions = {}): Promise<types.ListImagesResponse> {
    return this.call({ method: "GET", path: "/v1/images", fields: { ...more } }, []);
  }

  /** Forgets an image, and deletes the layers that no other image and no box uses. */
  removeImage(image: string, more: CallOptions = {}): Promise<types.RemoveImageResponse> {
    return this.call({ method: "DELETE", path: "/v1/images/{image}", fields: { ...more, image } }, []);
  }

  /** Answers when the server is up. */
  health(more: CallOptions = {}): Promise<types.HealthResponse> {
    return this.call({ method: "GET", path: "/v1/health", fields: { ...more } }, []);
  }

  /** Checks that the server's host can run boxes. */
  doctor(more: CallOptions = {}): Promise<types.DoctorResponse> {
    return this.call({ method: "GET", path: "/v1/doctor", fields: { ...more } }, []);
  }

  /** Stops the server. Boxes keep running, and the next server adopts them. */
  shutdown(more: CallOptions = {}): Promise<types.ShutdownResponse> {
    return this.call({ method: "POST", path: "/v1/shutdown", fields: { ...more } }, []);
  }

  /** Lists the runtimes, and asks each what it can do. */
  listRuntimes(more: CallOptions = {}): Promise<types.ListRuntimesResponse> {
    return this.call({ method: "GET", path: "/v1/runtimes", fields: { ...more } }, []);
  }

  /** Adds a runtime, once it has answered. A cloud that is added again takes the new key and settings. */
  addRuntime(more: AddRuntimeOptions = {}): Promise<types.RuntimeInfo> {
    return this.call({ method: "POST", path: "/v1/runtimes", fields: { ...more } }, []);
  }

  /** Forgets an added runtime that has no boxes. */
  removeRuntime(name: string, more: CallOptions = {}): Promise<types.Removed> {
    return this.call({ method: "DELETE", path: "/v1/runtimes/{name}", fields: { ...more, name } }, []);
  }

  /** Lists the warm pools. */
  listPools(more: CallOptions = {}): Promise<types.ListPoolsResponse> {
    return this.call({ method: "GET", path: "/v1/pools", fields: { ...more } }, ["pools.pool.spec.files.data"]);
  }

  /** Makes or replaces a warm pool. It fills in the background. */
  setPool(more: SetPoolOptions = {}): Promise<types.PoolInfo> {
    return this.call({ method: "POST", path: "/v1/pools", fields: { ...more } }, ["pool.spec.files.data"]);
  }

  /** Removes a warm pool, and the boxes that wait in it. */
  removePool(name: string, more: CallOptions = {}): Promise<types.Removed> {
    return this.call({ method: "DELETE", path: "/v1/pools/{name}", fields: { ...more, name } }, []);
  }

  /** Lists the browser profiles. */
  listProfiles(more: CallOptions = {}): Promise<types.ListProfilesResponse> {
    return this.call({ method: "GET", path: "/v1/profiles", fields: { ...more } }, []);
  }

  /** Deletes a browser profile that no box holds. */
  removeProfile(name: string, more: CallOptions = {}): Promise<types.Removed> {
    return this.call({ method: "DELETE", path: "/v1/profiles/{name}", fields: { ...more, name } }, []);
  }

  /** Makes a token. Only this answer has its secret. */
  createToken(name: string, more: CreateTokenOptions = {}): Promise<types.IssuedToken> {
    return this.call({ method: "POST", path: "/v1/tokens", fields: { ...more, name } }, []);
  }

  /** Lists the tokens that were made. */
  listTokens(more: CallOptions = {}): Promise<types.ListTokensResponse> {
    return this.call({ method: "GET", path: "/v1/tokens", fields: { ...more } }, []);
  }

  /** Ends a token, and the calls and tickets that it has open. */
  revokeToken(name: string, more: CallOptions = {}): Promise<types.Removed> {
    return this.call({ method: "DELETE", path: "/v1/tokens/{name}", fields: { ...more, name } }, []);
  }

  /** Lists the checkpoints, oldest first. */
  listCheckpoints(more: CallOptions = {}): Promise<types.ListCheckpointsResponse> {
    return this.call({ method: "GET", path: "/v1/checkpoints", fields: { ...more } }, ["checkpoints.spec.files.data"]);
  }

  /** Deletes a checkpoint that no box and no pool needs. */
  removeCheckpoint(name: string, more: CallOptions = {}): Promise<types.Removed> {
    return this.call({ method: "DELETE", path: "/v1/checkpoints/{name}", fields: { ...more, name } }, []);
  }

  /** Returns a checkpoint with its image, as an archive for another server. */
  exportCheckpoint(name: string, more: CallOptions = {}): AsyncGenerator<Uint8Array> {
    return this.chunks({ method: "GET", path: "/v1/checkpoints/{name}/archive", fields: { ...more, name } });
  }

  /** Adds an exported checkpoint. Nothing appears unless all of it arrives. */
  importCheckpoint(body: Body, more: ImportCheckpointOptions = {}): Promise<types.CheckpointInfo> {
    return this.call({ method: "PUT", path: "/v1/checkpoints", fields: { ...more }, body }, ["spec.files.data"]);
  }

  /** Stores a secret, encrypted, in place of any with its name. */
  setSecret(name: string, value: string, more: SetSecretOptions = {}): Promise<types.SecretInfo> {
    return this.call({ method: "POST", path: "/v1/secrets", fields: { ...more, name, value } }, []);
  }

  /** Lists the secrets, without their values. */
  listSecrets(more: CallOptions = {}): Promise<types.ListSecretsResponse> {
    return this.call({ method: "GET", path: "/v1/secrets", fields: { ...more } }, []);
  }

  /** Deletes a secret. */
  removeSecret(name: string, more: CallOptions = {}): Promise<types.Removed> {
    return this.call({ method: "DELETE", path: "/v1/secrets/{name}", fields: { ...more, name } }, []);
  }

  /** Stores some origins' cookies and storage from a box under a name, in place of what had that name. */
  saveLogin(name: string, box: string, origins: string | readonly string[], more: SaveLoginOptions = {}): Promise<types.LoginSummary> {
    return this.call({ method: "POST", path: "/v1/logins/{name}", fields: { ...more, name, box, origins } }, []);
  }

  /** Adds a stored login to a box's browser. */
  loadLogin(name: string, box: string, more: LoadLoginOptions = {}): Promise<types.LoginSummary> {
    return this.call({ method: "POST", path: "/v1/logins/{name}/load", fields: { ...more, name, box } }, []);
  }

  /** Lists the stored logins. */
  listLogins(more: CallOptions = {}): Promise<types.ListLoginsResponse> {
    return this.call({ method: "GET", path: "/v1/logins", fields: { ...more } }, []);
  }

  /** Deletes a stored login. */
  removeLogin(name: string, more: CallOptions = {}): Promise<types.RemoveLoginResponse> {
    return this.call({ method: "DELETE", path: "/v1/logins/{name}", fields: { ...more, name } }, []);
  }

  /** Gives a link to the dashboard, which acts with the caller's own rights. */
  dashboard(more: DashboardOptions = {}): Promise<types.Link> {
    return this.call({ method: "POST", path: "/v1/dashboard", fields: { ...more } }, []);
  }

  /** Says where the caller's links lead, for the policy of a page that embeds them. */
  linkOrigin(more: CallOptions = {}): Promise<types.LinkOriginResponse> {
    return this.call({ method: "GET", path: "/v1/link_origin", fields: { ...more } }, []);
  }

  /** Lists the traces, the latest first. */
  listTraces(more: ListTracesOptions = {}): Promise<types.ListTracesResponse> {
    return this.call({ method: "GET", path: "/v1/traces", fields: { ...more } }, []);
  }

  /** Sends a trace's steps, in the order in which they ended. */
  readTrace(trace: string, more: ReadTraceOptions = {}): AsyncGenerator<types.TraceStep> {
    return this.stream({ method: "GET", path: "/v1/traces/{trace}", fields: { ...more, trace } }, []);
  }

  /** Returns an image that a step has observed. */
  getTraceFrame(trace: string, frame: string, more: CallOptions = {}): Promise<types.TraceFrame> {
    return this.call({ method: "GET", path: "/v1/traces/{trace}/frames/{frame}", fields: { ...more, trace, frame } }, ["data"]);
  }

  /** Returns the video of a `recorded` step. */
  getTraceVideo(trace: string, video: string, more: CallOptions = {}): AsyncGenerator<Uint8Array> {
    return this.chunks({ method: "GET", path: "/v1/traces/{trace}/video", fields: { ...more, trace, video } });
  }

  /** Returns a trace with its images, as one file. */
  exportTrace(trace: string, more: ExportTraceOptions = {}): AsyncGenerator<Uint8Array> {
    return this.chunks({ method: "GET", path: "/v1/traces/{trace}/export", fields: { ...more, trace } });
  }

  /** Keeps a trace whatever its age and size, or lets it expire again. */
  pinTrace(trace: string, more: PinTraceOptions = {}): Promise<types.TraceInfo> {
    return this.call({ method: "POST", path: "/v1/traces/{trace}/pin", fields: { ...more, trace } }, []);
  }

  /** Deletes a trace that is not pinned. A box that still exists begins a new one. */
  removeTrace(trace: string, more: CallOptions = {}): Promise<types.Removed> {
    return this.call({ method: "DELETE", path: "/v1/traces/{trace}", fields: { ...more, trace } }, []);
  }

  /** Makes a trace's calls again on a new box, and stops at the first whose outcome differs. */
  replayTrace(trace: string, more: ReplayTraceOptions = {}): AsyncGenerator<types.ReplayedStep> {
    return this.stream({ method: "POST", path: "/v1/traces/{trace}/replay", fields: { ...more, trace } }, []);
  }
}

export class BoxOperations extends Caller {
  /** Describes one box. */
  inspect(more: CallOptions = {}): Promise<types.BoxInfo> {
    return this.call({ method: "GET", path: "/v1/boxes/{box}", fields: { ...more } }, ["spec.files.data"]);
  }

  /** Ends a box and deletes its files. */
  remove(more: RemoveBoxOptions = {}): Promise<types.RemoveBoxResponse> {
    return this.call({ method: "DELETE", path: "/v1/boxes/{box}", fields: { ...more } }, []);
  }

  /** Freezes every program of a box. It keeps its memory. */
  pause(more: CallOptions = {}): Promise<types.BoxInfo> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/pause", fields: { ...more } }, ["spec.files.data"]);
  }

  /** Ends every program of a box, and keeps its files. */
  stop(more: CallOptions = {}): Promise<types.BoxInfo> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/stop", fields: { ...more } }, ["spec.files.data"]);
  }

  /** Thaws a paused box, or starts a stopped or failed one from its files. */
  resume(more: CallOptions = {}): Promise<types.BoxInfo> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/resume", fields: { ...more } }, ["spec.files.data"]);
  }

  /** Restarts a box's idle time and its lease, and can change its lifetimes and labels. */
  touch(more: TouchBoxOptions = {}): Promise<types.BoxInfo> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/touch", fields: { ...more } }, ["spec.files.data"]);
  }

  /** Tries a running box's desktop, and each capability that it claims. It pauses the box for a moment. */
  doctor(more: CallOptions = {}): Promise<types.DoctorResponse> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/doctor", fields: { ...more } }, []);
  }

  /** Returns the end of what a box's init has printed. It works on a failed box too. */
  getConsole(more: CallOptions = {}): Promise<types.Log> {
    return this.call({ method: "GET", path: "/v1/boxes/{box}/console", fields: { ...more } }, []);
  }

  /** Gives a box a port of its own, and a token for that box alone. It replaces an earlier port and its token. */
  expose(more: ExposeBoxOptions = {}): Promise<types.ExposeBoxResponse> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/expose", fields: { ...more } }, []);
  }

  /** Closes a box's own port, and ends its token. */
  unexpose(more: CallOptions = {}): Promise<types.Removed> {
    return this.call({ method: "DELETE", path: "/v1/boxes/{box}/expose", fields: { ...more } }, []);
  }

  /** Shows a page in the browser, and returns once it has loaded and is painted. */
  open(url: string, more: OpenOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/open", fields: { ...more, url, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Goes to the previous page of a tab's history. */
  back(more: BackOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/back", fields: { ...more, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Goes to the next page of a tab's history. */
  forward(more: ForwardOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/forward", fields: { ...more, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Loads a tab's page again. */
  reload(more: ReloadOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/reload", fields: { ...more, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Lists the tabs, oldest first. */
  listTabs(more: ListTabsOptions = {}): Promise<types.ListTabsResponse> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/list_tabs", fields: { ...more } }, []);
  }

  /** Brings a tab to the front. */
  switchTab(tab: string, more: SwitchTabOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/switch_tab", fields: { ...more, tab, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Closes a tab, without asking its page. */
  closeTab(tab: string, more: CloseTabOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/close_tab", fields: { ...more, tab, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Runs JavaScript in a page, and returns its value. A promise is awaited. */
  eval(script: string, more: EvalOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/eval", fields: { ...more, script } }, ["screenshot.data"]);
  }

  /** Accepts or dismisses a page's alert, confirm, prompt or beforeunload dialog. */
  answerDialog(accept: boolean, more: AnswerDialogOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/answer_dialog", fields: { ...more, accept, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Lays a tab's page out for another size. */
  viewport(more: ViewportOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/viewport", fields: { ...more, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Returns a tab's latest console messages and uncaught errors. */
  console(more: ConsoleOptions = {}): Promise<types.ConsoleResponse> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/console", fields: { ...more } }, []);
  }

  /** Returns a tab's latest requests. */
  requests(more: RequestsOptions = {}): Promise<types.RequestsResponse> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/requests", fields: { ...more } }, []);
  }

  /** Lists the downloads, oldest first. */
  downloads(more: DownloadsOptions = {}): Promise<types.DownloadsResponse> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/downloads", fields: { ...more } }, []);
  }

  /** Prints a tab's page. */
  pdf(more: PdfOptions = {}): Promise<types.PdfResponse> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/pdf", fields: { ...more } }, ["data"]);
  }

  /** Reads the clipboard. */
  getClipboard(more: GetClipboardOptions = {}): Promise<types.ClipboardContents> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/get_clipboard", fields: { ...more } }, ["data"]);
  }

  /** Replaces the clipboard. */
  setClipboard(more: SetClipboardOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/set_clipboard", fields: { ...more, data: inBase64(more.data), observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Captures the screen, or a page. */
  screenshot(more: ScreenshotOptions = {}): Promise<types.ScreenshotResponse> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/screenshot", fields: { ...more } }, ["image.data", "more_tiles.data"]);
  }

  /** Sends the screen now, and again each time that it has changed. A slow reader skips frames. */
  frames(more: FramesOptions = {}): AsyncGenerator<types.ScreenshotResponse> {
    return this.stream({ method: "POST", path: "/v1/boxes/{box}/frames", fields: { ...more } }, ["image.data", "more_tiles.data"]);
  }

  /** Moves the pointer to a target and clicks. */
  click(target: string, more: ClickOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/click", fields: { ...more, target, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Moves the pointer to a target. */
  move(target: string, more: MoveOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/move", fields: { ...more, target, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Presses a button at the first target, and lets go at the last. */
  drag(path: string | readonly string[], more: DragOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/drag", fields: { ...more, path, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Turns the wheel. */
  scroll(direction: "up" | "down" | "left" | "right", more: ScrollOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/scroll", fields: { ...more, direction, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Says where the pointer is. */
  pointer(more: PointerOptions = {}): Promise<types.Point> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/pointer", fields: { ...more } }, []);
  }

  /** Says how large a screen is. */
  screenSize(more: ScreenSizeOptions = {}): Promise<types.Size> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/screen_size", fields: { ...more } }, []);
  }

  /** Types any Unicode text into whatever has the focus. */
  type(text: string, more: TypeOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/type", fields: { ...more, text, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Presses keys or chords, one after another. */
  key(keys: string | readonly string[], more: KeyOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/key", fields: { ...more, keys, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Puts a key or a button down, until it is released, its time is up or a batch ends. */
  hold(key: string, more: HoldOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/hold", fields: { ...more, key, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Lets go of what is held. */
  release(more: ReleaseOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/release", fields: { ...more, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Waits for an element, a page, a window, a still screen or a time. */
  wait(more: WaitOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/wait", fields: { ...more } }, ["screenshot.data"]);
  }

  /** Changes the size of a running screen. */
  resize(size: types.SizeParam | string, more: ResizeOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/resize", fields: { ...more, size, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Sets a screen's background. */
  wallpaper(data: Uint8Array, more: WallpaperOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/wallpaper", fields: { ...more, data: inBase64(data), observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Lists the controls and the text of a page or a window in reading order, with references. */
  snapshot(more: SnapshotOptions = {}): Promise<types.SnapshotResponse> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/snapshot", fields: { ...more } }, []);
  }

  /** Lists the elements that match a target, best first. */
  find(target: string, more: FindOptions = {}): Promise<types.ElementList> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/find", fields: { ...more, target } }, []);
  }

  /** Returns the content of a page, a window or an element. */
  read(more: ReadOptions = {}): Promise<types.ReadResponse> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/read", fields: { ...more } }, []);
  }

  /** Replaces a field's text, or sets a date, a colour or a slider. */
  fill(target: string, value: string, more: FillOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/fill", fields: { ...more, target, value, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Ticks a checkbox, a switch or a radio button, unless it is ticked. */
  check(target: string, more: CheckOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/check", fields: { ...more, target, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Clears a checkbox or a switch, unless it is clear. */
  uncheck(target: string, more: UncheckOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/uncheck", fields: { ...more, target, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Gives an element the keyboard focus. */
  focus(target: string, more: FocusOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/focus", fields: { ...more, target, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Scrolls an element into view, and draws a frame around it for two seconds. */
  highlight(target: string, more: HighlightOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/highlight", fields: { ...more, target, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Runs an element's own action, without the pointer. The element may be hidden or covered. */
  invoke(target: string, more: InvokeOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/invoke", fields: { ...more, target, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Lists the options of a drop-down, a list, a group of radio buttons or a row of tabs. */
  options(target: string, more: OptionsOptions = {}): Promise<types.ElementList> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/options", fields: { ...more, target } }, []);
  }

  /** Chooses options in a drop-down or a list. */
  select(target: string, options: string | readonly string[], more: SelectOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/select", fields: { ...more, target, options, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Clears options in a list that takes several. */
  deselect(target: string, options: string | readonly string[], more: DeselectOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/deselect", fields: { ...more, target, options, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Gives files of the box to a page's file field, or to a button that asks for files. */
  attach(target: string, paths: string | readonly string[], more: AttachOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/attach", fields: { ...more, target, paths, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Lists the windows, front first. */
  listWindows(more: ListWindowsOptions = {}): Promise<types.ListWindowsResponse> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/list_windows", fields: { ...more } }, []);
  }

  /** Describes the window that has the focus. */
  activeWindow(more: ActiveWindowOptions = {}): Promise<types.Window> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/active_window", fields: { ...more } }, []);
  }

  /** Focuses, closes, moves or resizes a window, and returns it as it really is then. */
  changeWindow(window: number, more: ChangeWindowOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/change_window", fields: { ...more, window, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Starts an app, and returns once its window has drawn. */
  launch(app: string, more: LaunchOptions = {}): Promise<types.ActionResult> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/launch", fields: { ...more, app, observe: { settle: true, ...more.observe } } }, ["screenshot.data"]);
  }

  /** Runs actions in order, with nobody else's input between them. Nothing runs unless all are valid. */
  act(steps: ReadonlyArray<types.StepParam>, more: ActOptions = {}): Promise<types.ActResponse> {
    return this.call<types.ActResponse>({ method: "POST", path: "/v1/boxes/{box}/act", fields: { ...more, steps, observe: { settle: true, ...more.observe } } }, ["steps.result.screenshot.data", "observation.screenshot.data"]).then(everyStepDone(more.keep_going));
  }

  /** Sends the last 1000 actions with their results, and then each new one. */
  events(more: EventsOptions = {}): AsyncGenerator<types.ActionEvent> {
    return this.stream({ method: "POST", path: "/v1/boxes/{box}/events", fields: { ...more } }, ["step.set_clipboard.data", "step.wallpaper.data", "outcome.result.screenshot.data"]);
  }

  /** Saves a box as it is now. The box stands still meanwhile, and then carries on. */
  saveCheckpoint(name: string, more: CallOptions = {}): Promise<types.CheckpointInfo> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/checkpoint", fields: { ...more, name } }, ["spec.files.data"]);
  }

  /** Starts copies of a box as it is now: all of them, or none. */
  fork(more: ForkBoxOptions = {}): Promise<types.ListBoxesResponse> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/fork", fields: { ...more } }, ["boxes.spec.files.data"]);
  }

  /** Takes a box back to a checkpoint, under the same id. What it has done since is lost. */
  reset(more: ResetBoxOptions = {}): Promise<types.BoxInfo> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/reset", fields: { ...more } }, ["spec.files.data"]);
  }

  /** Calls one method of the protocol. */
  cdpCall(method: string, more: CdpCallOptions = {}): Promise<types.CdpCallResponse> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/cdp_call", fields: { ...more, method } }, []);
  }

  /** Copies a file or a folder into the box. Nothing appears unless all of it arrives. */
  upload(path: string, body: Body, more: UploadOptions = {}): Promise<types.UploadResponse> {
    return this.call({ method: "PUT", path: "/v1/boxes/{box}/archive", fields: { ...more, path }, body }, []);
  }

  /** Copies a file or a folder out of the box. */
  download(path: string, more: DownloadOptions = {}): AsyncGenerator<Uint8Array> {
    return this.chunks({ method: "GET", path: "/v1/boxes/{box}/archive", fields: { ...more, path } });
  }

  /** Returns a file's contents. */
  readFile(path: string, more: ReadFileOptions = {}): AsyncGenerator<Uint8Array> {
    return this.chunks({ method: "GET", path: "/v1/boxes/{box}/file", fields: { ...more, path } });
  }

  /** Makes or replaces a file, and the folders above it. Nothing changes unless all of it arrives. */
  writeFile(path: string, body: Body, more: WriteFileOptions = {}): Promise<types.UploadResponse> {
    return this.call({ method: "PUT", path: "/v1/boxes/{box}/file", fields: { ...more, path }, body }, []);
  }

  /** Lists a folder, by name. */
  listFiles(more: ListFilesOptions = {}): Promise<types.FileList> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/list_files", fields: { ...more } }, []);
  }

  /** Finds files by a pattern for their paths. */
  glob(pattern: string, more: GlobOptions = {}): Promise<types.FileList> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/glob", fields: { ...more, pattern } }, []);
  }

  /** Finds lines in text files. */
  grep(pattern: string, more: GrepOptions = {}): Promise<types.GrepResponse> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/grep", fields: { ...more, pattern } }, []);
  }

  /** Returns the `tools` to send to a vendor's model for this box. */
  declareTools(dialect: "anthropic" | "anthropic_20251124" | "anthropic_20250124" | "anthropic_20241022" | "openai" | "openai_preview" | "gemini" | "gemini_browser", more: DeclareToolsOptions = {}): Promise<types.DeclareToolsResponse> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/declare_tools", fields: { ...more, dialect } }, []);
  }

  /** Carries out tool calls as a model emitted them, and returns the results that its vendor expects. */
  callTool(call: unknown, more: CallToolOptions = {}): Promise<types.CallToolResponse> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/call_tool", fields: { ...more, call } }, []);
  }

  /** Runs a program to its end, and returns its output as text. */
  exec(argv: string | readonly string[], more: ExecOptions = {}): Promise<types.ExecResponse> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/exec", fields: { ...more, argv } }, []);
  }

  /** Runs a program with streamed input and output, as exact bytes. The end of the request stream ends its input, and cancelling the call kills it. */
  execStream(start: types.ExecParam | string | readonly string[], more: ExecStreamOptions = {}): AsyncGenerator<types.ExecStreamResponse> {
    return this.stream({ method: "POST", path: "/v1/boxes/{box}/exec_stream", fields: { ...more, start, stdin: inBase64(more.stdin) } }, ["stdout", "stderr"]);
  }

  /** Starts a program in the background. Its output goes to the log of its name. */
  spawn(start: types.ExecParam | string | readonly string[], more: SpawnOptions = {}): Promise<types.ProcessInfo> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/spawn", fields: { ...more, start } }, []);
  }

  /** Lists the running processes, and the named ones that have ended. */
  listProcesses(more: CallOptions = {}): Promise<types.ListProcessesResponse> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/list_processes", fields: { ...more } }, []);
  }

  /** Signals a process, or a named one's whole group, and waits up to 5s for its end. */
  kill(process: string, more: KillOptions = {}): Promise<types.ProcessInfo> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/kill", fields: { ...more, process } }, []);
  }

  /** Returns the end of what a named process, or one of the desktop's programs, has printed. */
  logs(name: string, more: CallOptions = {}): Promise<types.Log> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/logs", fields: { ...more, name } }, []);
  }

  /** Starts to record a screen, in place of its last recording. */
  startRecording(more: StartRecordingOptions = {}): Promise<types.Recording> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/start_recording", fields: { ...more } }, []);
  }

  /** Describes a screen's recording. */
  getRecording(more: GetRecordingOptions = {}): Promise<types.Recording> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/get_recording", fields: { ...more } }, []);
  }

  /** Ends a screen's recording, and makes a file of it in the box. Calling it again can make the other kind. */
  stopRecording(more: StopRecordingOptions = {}): Promise<types.Recording> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/stop_recording", fields: { ...more } }, []);
  }

  /** Asks a person to step in, as for a login. Returns when they hand back, with what changed. */
  askForHelp(reason: string, more: AskForHelpOptions = {}): Promise<types.AskForHelpResponse> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/ask_for_help", fields: { ...more, reason, observe: { settle: true, ...more.observe } } }, ["observation.screenshot.data"]);
  }

  /** Keeps other programs' actions off a screen. Leasing it again, or acting on it, renews the lease. */
  leaseScreen(more: LeaseScreenOptions = {}): Promise<types.ScreenLease> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/lease_screen", fields: { ...more } }, []);
  }

  /** Ends the caller's lease of a screen. */
  releaseScreen(more: ReleaseScreenOptions = {}): Promise<types.ReleaseScreenResponse> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/release_screen", fields: { ...more } }, []);
  }

  /** Lists cookies. */
  getCookies(more: GetCookiesOptions = {}): Promise<types.CookieList> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/get_cookies", fields: { ...more } }, []);
  }

  /** Sets cookies, and returns them as the browser has stored them. */
  setCookies(more: SetCookiesOptions = {}): Promise<types.CookieList> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/set_cookies", fields: { ...more } }, []);
  }

  /** Deletes cookies, and returns them without their values. */
  clearCookies(more: ClearCookiesOptions = {}): Promise<types.CookieList> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/clear_cookies", fields: { ...more } }, []);
  }

  /** Returns some origins' cookies and storage. */
  exportLogin(origins: string | readonly string[], more: ExportLoginOptions = {}): Promise<types.LoginState> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/export_login", fields: { ...more, origins } }, []);
  }

  /** Adds cookies and storage to the browser. */
  importLogin(state: string, more: ImportLoginOptions = {}): Promise<types.LoginSummary> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/import_login", fields: { ...more, state } }, []);
  }

  /** Makes an isolated context, which shares no cookies or storage and keeps none on disk. */
  createContext(name: string, more: CreateContextOptions = {}): Promise<types.ContextList> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/create_context", fields: { ...more, name } }, []);
  }

  /** Lists the isolated contexts. */
  listContexts(more: ListContextsOptions = {}): Promise<types.ContextList> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/list_contexts", fields: { ...more } }, []);
  }

  /** Closes an isolated context's tabs, and forgets its data. */
  removeContext(name: string, more: RemoveContextOptions = {}): Promise<types.ContextList> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/remove_context", fields: { ...more, name } }, []);
  }

  /** Gives an address at which Playwright and other DevTools clients can drive a box's browser. */
  cdpAddress(more: CdpAddressOptions = {}): Promise<types.CdpAddressResponse> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/cdp", fields: { ...more } }, []);
  }

  /** Lets a person watch the live screen. */
  view(more: ViewOptions = {}): Promise<types.Link> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/view", fields: { ...more } }, []);
  }

  /** Hands a box to a person, and gives the link that controls it. Programs may only read until it is handed back. */
  takeover(more: TakeoverOptions = {}): Promise<types.Link> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/takeover", fields: { ...more } }, []);
  }

  /** Ends a takeover, and answers the requests for help. */
  handback(more: HandbackOptions = {}): Promise<types.Custody> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/handback", fields: { ...more } }, []);
  }

  /** Allows or denies a call that waits for approval. */
  decide(id: string, more: DecideOptions = {}): Promise<types.Custody> {
    return this.call({ method: "POST", path: "/v1/boxes/{box}/decide", fields: { ...more, id } }, []);
  }
}
