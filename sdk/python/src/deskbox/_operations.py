"""A method for each operation. Generated from the .proto files by `make generate`. Do not edit."""

from collections.abc import AsyncGenerator, Generator, Mapping, Sequence
from datetime import timedelta
from typing import Any

from . import params, types
from ._async_calls import AsyncCaller
from ._calls import Caller
from ._wire import AsyncBody, Body, Call, every_step_done, in_base64, settled


class ClientOperations(Caller):
    def create_box(self, *, name: str | None = None, spec: params.BoxSpecParam | None = None, placement: params.PlacementParam | None = None, labels: Mapping[str, str] | None = None, request_id: str | None = None) -> types.BoxInfo:
        """Starts a box, and returns once its desktop is painted.

        Args:
            name: A name to use in place of the id: up to 63 letters, digits, `.`, `_` and `-`.
        """
        return self._call(Call("POST", "/v1/boxes", {"name": name, "spec": spec, "placement": placement, "labels": labels}, request_id), types.BoxInfo)

    def attach_box(self, address: str, *, token: str | None = None, name: str | None = None, labels: Mapping[str, str] | None = None, no_trace: bool | None = None) -> types.BoxInfo:
        """Makes a box of a desktop that exists already, by the address of its agent. Removing that box only detaches.

        Args:
            address: `HOST:PORT`, `https://HOST:PORT`, or `unix:PATH` on the server's host.
            token: The agent's own, which a Unix socket does not need. It is stored encrypted.
            name: A name to use in place of the id.
            no_trace: Keeps no trace of it.
        """
        return self._call(Call("POST", "/v1/attach", {"address": address, "token": token, "name": name, "labels": labels, "no_trace": no_trace}), types.BoxInfo)

    def list_boxes(self, *, labels: Sequence[str] | None = None, pooled: bool | None = None, attend: bool | None = None, id: str | None = None) -> types.ListBoxesResponse:
        """Lists every box, oldest first.

        Args:
            labels: Only boxes with all of these labels, each as `KEY` or `KEY=VALUE`.
            pooled: Also the boxes that wait in warm pools.
            attend: For an admin's `watch_boxes`: a person is there to `decide`, so calls that need approval wait for them.
            id: Only the box with this id.
        """
        return self._call(Call("GET", "/v1/boxes", {"labels": labels, "pooled": pooled, "attend": attend, "id": id}), types.ListBoxesResponse)

    def plan_box(self, *, name: str | None = None, spec: params.BoxSpecParam | None = None, placement: params.PlacementParam | None = None, labels: Mapping[str, str] | None = None) -> types.CreateBoxRequest:
        """Checks a request as far as that needs no box, and returns it with its defaults filled in.

        Args:
            name: A name to use in place of the id: up to 63 letters, digits, `.`, `_` and `-`.
        """
        return self._call(Call("POST", "/v1/plan", {"name": name, "spec": spec, "placement": placement, "labels": labels}), types.CreateBoxRequest)

    def prune_boxes(self, *, labels: Sequence[str] | None = None, older_than: str | timedelta | None = None, dry_run: bool | None = None) -> types.ListBoxesResponse:
        """Removes the boxes that are stopped or failed.

        Args:
            labels: Only boxes with all of these labels, each as `KEY` or `KEY=VALUE`.
            older_than: Only boxes that were created longer ago than this.
            dry_run: Lists them, and removes nothing.
        """
        return self._call(Call("POST", "/v1/prune", {"labels": labels, "older_than": older_than, "dry_run": dry_run}), types.ListBoxesResponse)

    def watch_boxes(self, *, labels: Sequence[str] | None = None, pooled: bool | None = None, attend: bool | None = None, id: str | None = None) -> Generator[types.BoxEvent, None, None]:
        """Reports each box as it is now, and then every change.

        Args:
            labels: Only boxes with all of these labels, each as `KEY` or `KEY=VALUE`.
            pooled: Also the boxes that wait in warm pools.
            attend: For an admin's `watch_boxes`: a person is there to `decide`, so calls that need approval wait for them.
            id: Only the box with this id.
        """
        return self._stream(Call("GET", "/v1/events", {"labels": labels, "pooled": pooled, "attend": attend, "id": id}), types.BoxEvent)

    def build_image(self, *, spec: params.BoxSpecParam | None = None, placement: params.PlacementParam | None = None, refresh: bool | None = None) -> Generator[types.BuildProgress, None, None]:
        """Builds the image that a spec needs unless it exists, and reports progress. Creating a box does the same silently.

        Args:
            placement: Decides the runtime, as it does for a box.
            refresh: Builds it again with today's packages. Running boxes keep the old ones.
        """
        return self._stream(Call("POST", "/v1/images", {"spec": spec, "placement": placement, "refresh": refresh}), types.BuildProgress)

    def export_image(self, *, spec: params.BoxSpecParam | None = None, tag: str | None = None) -> Generator[types.ExportImageResponse, None, None]:
        """Returns an image with the agent in it, for `docker load`. Its containers are boxes that run alone.

        Args:
            tag: The name that it gets when it is loaded: `deskbox:latest` by default.
        """
        return self._stream(Call("POST", "/v1/images/export", {"spec": spec, "tag": tag}), types.ExportImageResponse)

    def list_apps(self) -> types.ListAppsResponse:
        """Lists the app catalog."""
        return self._call(Call("GET", "/v1/apps", {}), types.ListAppsResponse)

    def list_images(self) -> types.ListImagesResponse:
        """Lists the images that have been built."""
        return self._call(Call("GET", "/v1/images", {}), types.ListImagesResponse)

    def remove_image(self, image: str) -> types.RemoveImageResponse:
        """Forgets an image, and deletes the layers that no other image and no box uses.

        Args:
            image: The image's name.
        """
        return self._call(Call("DELETE", "/v1/images/{image}", {"image": image}), types.RemoveImageResponse)

    def health(self) -> types.HealthResponse:
        """Answers when the server is up."""
        return self._call(Call("GET", "/v1/health", {}), types.HealthResponse)

    def doctor(self) -> types.DoctorResponse:
        """Checks that the server's host can run boxes."""
        return self._call(Call("GET", "/v1/doctor", {}), types.DoctorResponse)

    def shutdown(self) -> types.ShutdownResponse:
        """Stops the server. Boxes keep running, and the next server adopts them."""
        return self._call(Call("POST", "/v1/shutdown", {}), types.ShutdownResponse)

    def list_runtimes(self) -> types.ListRuntimesResponse:
        """Lists the runtimes, and asks each what it can do."""
        return self._call(Call("GET", "/v1/runtimes", {}), types.ListRuntimesResponse)

    def add_runtime(self, *, name: str | None = None, kind: params.RuntimeKind | None = None, endpoint: str | None = None, tls_dir: str | None = None, labels: Mapping[str, str] | None = None, max_boxes: int | None = None, max_memory_bytes: int | str | None = None, emulate: bool | None = None, kubernetes: params.KubernetesConfigParam | None = None, cloud: params.CloudConfigParam | None = None) -> types.RuntimeInfo:
        """Adds a runtime, once it has answered. A cloud that is added again takes the new key and settings.

        Args:
            kind: It may be left out when the name is a kind's or a provider's, or `cloud` is given.
            endpoint: An engine's `unix://PATH` or `tcp://HOST:PORT`, the name of a kubeconfig's context, or a cloud vendor's API. By default, where their own clients look.
            tls_dir: A folder with `ca.pem`, `cert.pem` and `key.pem`, for an engine behind TLS.
            labels: What a placement's `runtime_labels` are matched against.
            max_boxes: How many boxes may run on it at once: 256 by default. With 0 it gets no new ones.
            max_memory_bytes: The most that its running boxes' memory limits may add up to. Unlimited by default.
            emulate: A microVM's processor is emulated, which needs no KVM and is many times slower.
        """
        return self._call(Call("POST", "/v1/runtimes", {"name": name, "kind": kind, "endpoint": endpoint, "tls_dir": tls_dir, "labels": labels, "max_boxes": max_boxes, "max_memory_bytes": max_memory_bytes, "emulate": emulate, "kubernetes": kubernetes, "cloud": cloud}), types.RuntimeInfo)

    def remove_runtime(self, name: str) -> types.Removed:
        """Forgets an added runtime that has no boxes."""
        return self._call(Call("DELETE", "/v1/runtimes/{name}", {"name": name}), types.Removed)

    def list_pools(self) -> types.ListPoolsResponse:
        """Lists the warm pools."""
        return self._call(Call("GET", "/v1/pools", {}), types.ListPoolsResponse)

    def set_pool(self, *, name: str | None = None, count: int | None = None, spec: params.BoxSpecParam | None = None, placement: params.PlacementParam | None = None) -> types.PoolInfo:
        """Makes or replaces a warm pool. It fills in the background.

        Args:
            count: How many boxes to keep ready: 1 by default.
            spec: With a `url`, the browser is running too, and only requests that have a `url` are served.
        """
        return self._call(Call("POST", "/v1/pools", {"name": name, "count": count, "spec": spec, "placement": placement}), types.PoolInfo)

    def remove_pool(self, name: str) -> types.Removed:
        """Removes a warm pool, and the boxes that wait in it."""
        return self._call(Call("DELETE", "/v1/pools/{name}", {"name": name}), types.Removed)

    def list_profiles(self) -> types.ListProfilesResponse:
        """Lists the browser profiles."""
        return self._call(Call("GET", "/v1/profiles", {}), types.ListProfilesResponse)

    def remove_profile(self, name: str) -> types.Removed:
        """Deletes a browser profile that no box holds."""
        return self._call(Call("DELETE", "/v1/profiles/{name}", {"name": name}), types.Removed)

    def create_token(self, name: str, *, scope: params.TokenScope | None = None, box: str | None = None, ttl: str | timedelta | None = None) -> types.IssuedToken:
        """Makes a token. Only this answer has its secret.

        Args:
            box: Limits it to one box, with which it ends.
            ttl: It lasts until it is revoked by default.
        """
        return self._call(Call("POST", "/v1/tokens", {"name": name, "scope": scope, "box": box, "ttl": ttl}), types.IssuedToken)

    def list_tokens(self) -> types.ListTokensResponse:
        """Lists the tokens that were made."""
        return self._call(Call("GET", "/v1/tokens", {}), types.ListTokensResponse)

    def revoke_token(self, name: str) -> types.Removed:
        """Ends a token, and the calls and tickets that it has open."""
        return self._call(Call("DELETE", "/v1/tokens/{name}", {"name": name}), types.Removed)

    def list_checkpoints(self) -> types.ListCheckpointsResponse:
        """Lists the checkpoints, oldest first."""
        return self._call(Call("GET", "/v1/checkpoints", {}), types.ListCheckpointsResponse)

    def remove_checkpoint(self, name: str) -> types.Removed:
        """Deletes a checkpoint that no box and no pool needs."""
        return self._call(Call("DELETE", "/v1/checkpoints/{name}", {"name": name}), types.Removed)

    def export_checkpoint(self, name: str) -> Generator[bytes, None, None]:
        """Returns a checkpoint with its image, as an archive for another server."""
        return self._chunks(Call("GET", "/v1/checkpoints/{name}/archive", {"name": name}))

    def import_checkpoint(self, body: Body, *, name: str | None = None) -> types.CheckpointInfo:
        """Adds an exported checkpoint. Nothing appears unless all of it arrives.

        Args:
            name: By default, the one that it was exported under.
        """
        return self._call(Call("PUT", "/v1/checkpoints", {"name": name}, body=body), types.CheckpointInfo)

    def set_secret(self, name: str, value: str, *, origins: Sequence[str] | None = None, apps: Sequence[str] | None = None) -> types.SecretInfo:
        """Stores a secret, encrypted, in place of any with its name.

        Args:
            value: Up to 4096 bytes.
            origins: The pages that may get it, such as `https://example.com`, or `https://*.example.com` for its subdomains.
            apps: The native programs that may get it, by the class of their windows.
        """
        return self._call(Call("POST", "/v1/secrets", {"name": name, "value": value, "origins": origins, "apps": apps}), types.SecretInfo)

    def list_secrets(self) -> types.ListSecretsResponse:
        """Lists the secrets, without their values."""
        return self._call(Call("GET", "/v1/secrets", {}), types.ListSecretsResponse)

    def remove_secret(self, name: str) -> types.Removed:
        """Deletes a secret."""
        return self._call(Call("DELETE", "/v1/secrets/{name}", {"name": name}), types.Removed)

    def save_login(self, name: str, box: str, origins: Sequence[str], *, session_storage: bool | None = None, indexed_db: bool | None = None, context: str | None = None, screen: int | None = None) -> types.LoginSummary:
        """Stores some origins' cookies and storage from a box under a name, in place of what had that name.

        Args:
            box: The box's id or name.
            origins: Up to 50, such as `https://example.com`.
            session_storage: Also takes session storage, from the tabs that show those origins.
            indexed_db: Also takes IndexedDB.
            context: A context's name, or `default`. By default, that of the tab in front.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/logins/{name}", {"name": name, "box": box, "origins": origins, "session_storage": session_storage, "indexed_db": indexed_db, "context": context, "screen": screen}), types.LoginSummary)

    def load_login(self, name: str, box: str, *, context: str | None = None, screen: int | None = None) -> types.LoginSummary:
        """Adds a stored login to a box's browser.

        Args:
            box: The box's id or name.
            context: A context's name, or `default`. By default, that of the tab in front.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/logins/{name}/load", {"name": name, "box": box, "context": context, "screen": screen}), types.LoginSummary)

    def list_logins(self) -> types.ListLoginsResponse:
        """Lists the stored logins."""
        return self._call(Call("GET", "/v1/logins", {}), types.ListLoginsResponse)

    def remove_login(self, name: str) -> types.RemoveLoginResponse:
        """Deletes a stored login."""
        return self._call(Call("DELETE", "/v1/logins/{name}", {"name": name}), types.RemoveLoginResponse)

    def dashboard(self, *, ttl: str | timedelta | None = None) -> types.Link:
        """Gives a link to the dashboard, which acts with the caller's own rights.

        Args:
            ttl: 8h by default, and at most 24h.
        """
        return self._call(Call("POST", "/v1/dashboard", {"ttl": ttl}), types.Link)

    def link_origin(self) -> types.LinkOriginResponse:
        """Says where the caller's links lead, for the policy of a page that embeds them."""
        return self._call(Call("GET", "/v1/link_origin", {}), types.LinkOriginResponse)

    def list_traces(self, *, labels: Sequence[str] | None = None, limit: int | None = None) -> types.ListTracesResponse:
        """Lists the traces, the latest first.

        Args:
            labels: Only those of boxes with all of these labels, each as `KEY` or `KEY=VALUE`.
            limit: 100 by default, and at most 10,000.
        """
        return self._call(Call("GET", "/v1/traces", {"labels": labels, "limit": limit}), types.ListTracesResponse)

    def read_trace(self, trace: str, *, after: int | None = None, follow: bool | None = None) -> Generator[types.TraceStep, None, None]:
        """Sends a trace's steps, in the order in which they ended.

        Args:
            trace: Its box's id or name.
            after: Leaves out the steps up to this number.
            follow: Goes on with each new step, until the box is removed.
        """
        return self._stream(Call("GET", "/v1/traces/{trace}", {"trace": trace, "after": after, "follow": follow}), types.TraceStep)

    def get_trace_frame(self, trace: str, frame: str) -> types.TraceFrame:
        """Returns an image that a step has observed.

        Args:
            trace: Its box's id or name.
        """
        return self._call(Call("GET", "/v1/traces/{trace}/frames/{frame}", {"trace": trace, "frame": frame}), types.TraceFrame)

    def get_trace_video(self, trace: str, video: str) -> Generator[bytes, None, None]:
        """Returns the video of a `recorded` step.

        Args:
            trace: Its box's id or name.
        """
        return self._chunks(Call("GET", "/v1/traces/{trace}/video", {"trace": trace, "video": video}))

    def export_trace(self, trace: str, *, format: params.TraceFormat | None = None) -> Generator[bytes, None, None]:
        """Returns a trace with its images, as one file.

        Args:
            trace: Its box's id or name.
            format: JSON Lines by default.
        """
        return self._chunks(Call("GET", "/v1/traces/{trace}/export", {"trace": trace, "format": format}))

    def pin_trace(self, trace: str, *, unpin: bool | None = None) -> types.TraceInfo:
        """Keeps a trace whatever its age and size, or lets it expire again.

        Args:
            trace: Its box's id or name.
        """
        return self._call(Call("POST", "/v1/traces/{trace}/pin", {"trace": trace, "unpin": unpin}), types.TraceInfo)

    def remove_trace(self, trace: str) -> types.Removed:
        """Deletes a trace that is not pinned. A box that still exists begins a new one.

        Args:
            trace: Its box's id, a unique prefix of that, or its name, which means the latest box of that name.
        """
        return self._call(Call("DELETE", "/v1/traces/{trace}", {"trace": trace}), types.Removed)

    def replay_trace(self, trace: str, *, until: int | None = None, keep_going: bool | None = None, keep: bool | None = None) -> Generator[types.ReplayedStep, None, None]:
        """Makes a trace's calls again on a new box, and stops at the first whose outcome differs.

        Args:
            trace: Its box's id or name.
            until: Stops after the step of this number.
            keep_going: Carries on after a difference.
            keep: Keeps the new box even if nothing has differed. It is always kept after a difference, and with `until`.
        """
        return self._stream(Call("POST", "/v1/traces/{trace}/replay", {"trace": trace, "until": until, "keep_going": keep_going, "keep": keep}), types.ReplayedStep)


class BoxOperations(Caller):
    def inspect(self) -> types.BoxInfo:
        """Describes one box."""
        return self._call(Call("GET", "/v1/boxes/{box}", {}), types.BoxInfo)

    def remove(self, *, force: bool | None = None) -> types.RemoveBoxResponse:
        """Ends a box and deletes its files.

        Args:
            force: Removes it even if its browser profile cannot be saved.
        """
        return self._call(Call("DELETE", "/v1/boxes/{box}", {"force": force}), types.RemoveBoxResponse)

    def pause(self) -> types.BoxInfo:
        """Freezes every program of a box. It keeps its memory."""
        return self._call(Call("POST", "/v1/boxes/{box}/pause", {}), types.BoxInfo)

    def stop(self) -> types.BoxInfo:
        """Ends every program of a box, and keeps its files."""
        return self._call(Call("POST", "/v1/boxes/{box}/stop", {}), types.BoxInfo)

    def resume(self) -> types.BoxInfo:
        """Thaws a paused box, or starts a stopped or failed one from its files."""
        return self._call(Call("POST", "/v1/boxes/{box}/resume", {}), types.BoxInfo)

    def touch(self, *, ttl: str | timedelta | None = None, idle: str | timedelta | None = None, labels: Mapping[str, str] | None = None) -> types.BoxInfo:
        """Restarts a box's idle time and its lease, and can change its lifetimes and labels.

        Args:
            ttl: A new lifetime, counted from now. 0s takes it away.
            idle: A new idle time. 0s takes it away.
            labels: Labels to set. An empty value takes one away.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/touch", {"ttl": ttl, "idle": idle, "labels": labels}), types.BoxInfo)

    def doctor(self) -> types.DoctorResponse:
        """Tries a running box's desktop, and each capability that it claims. It pauses the box for a moment."""
        return self._call(Call("POST", "/v1/boxes/{box}/doctor", {}), types.DoctorResponse)

    def get_console(self) -> types.Log:
        """Returns the end of what a box's init has printed. It works on a failed box too."""
        return self._call(Call("GET", "/v1/boxes/{box}/console", {}), types.Log)

    def expose(self, *, port: int | None = None, address: str | None = None) -> types.ExposeBoxResponse:
        """Gives a box a port of its own, and a token for that box alone. It replaces an earlier port and its token.

        Args:
            port: A free one by default.
            address: The server's IP address to listen at: 127.0.0.1 by default.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/expose", {"port": port, "address": address}), types.ExposeBoxResponse)

    def unexpose(self) -> types.Removed:
        """Closes a box's own port, and ends its token."""
        return self._call(Call("DELETE", "/v1/boxes/{box}/expose", {}), types.Removed)

    def open(self, url: str, *, new_tab: bool | None = None, timeout: str | timedelta | None = None, label: str | None = None, context: str | None = None, tab: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Shows a page in the browser, and returns once it has loaded and is painted.

        Args:
            url: An address, a bare host name, or the absolute path of a file in the box.
            new_tab: Keeps the current tab's page.
            timeout: 30s by default, and at most 10m.
            label: A name for the tab, which is then known by it. A tab that has this label is used again.
            context: The context to open it in, or `default`. By default, that of the tab in front.
            tab: A tab's id or label. The tab in front by default.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/open", {"url": url, "new_tab": new_tab, "timeout": timeout, "label": label, "context": context, "tab": tab, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def back(self, *, timeout: str | timedelta | None = None, tab: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Goes to the previous page of a tab's history.

        Args:
            timeout: 30s by default, and at most 10m.
            tab: A tab's id or label. The tab in front by default.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/back", {"timeout": timeout, "tab": tab, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def forward(self, *, timeout: str | timedelta | None = None, tab: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Goes to the next page of a tab's history.

        Args:
            timeout: 30s by default, and at most 10m.
            tab: A tab's id or label. The tab in front by default.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/forward", {"timeout": timeout, "tab": tab, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def reload(self, *, timeout: str | timedelta | None = None, tab: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Loads a tab's page again.

        Args:
            timeout: 30s by default, and at most 10m.
            tab: A tab's id or label. The tab in front by default.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/reload", {"timeout": timeout, "tab": tab, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def list_tabs(self, *, screen: int | None = None) -> types.ListTabsResponse:
        """Lists the tabs, oldest first.

        Args:
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/list_tabs", {"screen": screen}), types.ListTabsResponse)

    def switch_tab(self, tab: str, *, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Brings a tab to the front.

        Args:
            tab: A tab's id or label. Empty stands for the tab in front.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/switch_tab", {"tab": tab, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def close_tab(self, tab: str, *, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Closes a tab, without asking its page.

        Args:
            tab: A tab's id or label. Empty stands for the tab in front.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/close_tab", {"tab": tab, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def eval(self, script: str, *, timeout: str | timedelta | None = None, tab: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Runs JavaScript in a page, and returns its value. A promise is awaited.

        Args:
            script: An expression, or statements that end in one. It may use `await`.
            timeout: 30s by default, and at most 10m.
            tab: A tab's id or label. The tab in front by default.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/eval", {"script": script, "timeout": timeout, "tab": tab, "screen": screen, "observe": observe}, request_id), types.ActionResult)

    def answer_dialog(self, accept: bool, *, text: str | None = None, tab: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Accepts or dismisses a page's alert, confirm, prompt or beforeunload dialog.

        Args:
            accept: False dismisses it.
            text: The answer to a prompt. Its own suggestion by default.
            tab: A tab's id or label. By default, the tab that shows a dialog.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/answer_dialog", {"accept": accept, "text": text, "tab": tab, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def viewport(self, *, size: params.SizeParam | str | None = None, tab: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Lays a tab's page out for another size.

        Args:
            size: In CSS pixels, up to 8192 each way. A page that is larger than the window is shown smaller. Without it, the page follows the window again.
            tab: A tab's id or label. The tab in front by default.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/viewport", {"size": size, "tab": tab, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def console(self, *, errors: bool | None = None, filter: str | None = None, limit: int | None = None, tab: str | None = None, screen: int | None = None) -> types.ConsoleResponse:
        """Returns a tab's latest console messages and uncaught errors.

        Args:
            errors: Only errors, or only requests that failed or got a status from 400 up.
            filter: Only those that contain this text, in any letter case.
            limit: 100 by default, and at most the 1000 that a tab keeps.
            tab: A tab's id or label. The tab in front by default.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/console", {"errors": errors, "filter": filter, "limit": limit, "tab": tab, "screen": screen}), types.ConsoleResponse)

    def requests(self, *, errors: bool | None = None, filter: str | None = None, limit: int | None = None, tab: str | None = None, screen: int | None = None) -> types.RequestsResponse:
        """Returns a tab's latest requests.

        Args:
            errors: Only errors, or only requests that failed or got a status from 400 up.
            filter: Only those that contain this text, in any letter case.
            limit: 100 by default, and at most the 1000 that a tab keeps.
            tab: A tab's id or label. The tab in front by default.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/requests", {"errors": errors, "filter": filter, "limit": limit, "tab": tab, "screen": screen}), types.RequestsResponse)

    def downloads(self, *, wait: str | timedelta | None = None, screen: int | None = None) -> types.DownloadsResponse:
        """Lists the downloads, oldest first.

        Args:
            wait: First waits for up to this long, until none is under way.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/downloads", {"wait": wait, "screen": screen}), types.DownloadsResponse)

    def pdf(self, *, paper: str | None = None, landscape: bool | None = None, tab: str | None = None, screen: int | None = None) -> types.PdfResponse:
        """Prints a tab's page.

        Args:
            paper: `a3`, `a4`, `a5`, `letter` or `legal`. By default it is the page's own size, or else A4.
            tab: A tab's id or label. The tab in front by default.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/pdf", {"paper": paper, "landscape": landscape, "tab": tab, "screen": screen}), types.PdfResponse)

    def get_clipboard(self, *, mime_type: str | None = None, primary: bool | None = None, types_only: bool | None = None, screen: int | None = None) -> types.ClipboardContents:
        """Reads the clipboard.

        Args:
            mime_type: Such as `image/png`. Text by default.
            primary: The primary selection, which the middle button pastes.
            types_only: Reads only the list of types.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/get_clipboard", {"mime_type": mime_type, "primary": primary, "types_only": types_only, "screen": screen}), types.ClipboardContents)

    def set_clipboard(self, *, text: str | None = None, data: bytes | None = None, mime_type: str | None = None, primary: bool | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Replaces the clipboard.

        Args:
            data: In place of `text`.
            mime_type: `text/plain` by default.
            primary: The primary selection, which the middle button pastes.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/set_clipboard", {"text": text, "data": in_base64(data), "mime_type": mime_type, "primary": primary, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def screenshot(self, *, capture: params.CaptureParam | None = None, tab: str | None = None, full: bool | None = None, tile_height: int | None = None, first_tile: int | None = None, screen: int | None = None) -> types.ScreenshotResponse:
        """Captures the screen, or a page.

        Args:
            tab: Captures the page of the tab with this id or label, also behind others.
            full: Captures the whole page, of that tab or the one in front.
            tile_height: Cuts a whole page into tiles this high: from 200 to 16384, which is the default.
            first_tile: Skips this many tiles.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/screenshot", {"capture": capture, "tab": tab, "full": full, "tile_height": tile_height, "first_tile": first_tile, "screen": screen}), types.ScreenshotResponse)

    def frames(self, *, capture: params.CaptureParam | None = None, max_rate: int | None = None, screen: int | None = None) -> Generator[types.ScreenshotResponse, None, None]:
        """Sends the screen now, and again each time that it has changed. A slow reader skips frames.

        Args:
            max_rate: Frames a second at most: 30 by default, and up to 120.
            screen: From 0 to 7.
        """
        return self._stream(Call("POST", "/v1/boxes/{box}/frames", {"capture": capture, "max_rate": max_rate, "screen": screen}), types.ScreenshotResponse)

    def click(self, target: str, *, button: params.Button | None = None, count: int | None = None, hold: str | None = None, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, motion: params.Motion | None = None, seed: int | None = None, transform: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Moves the pointer to a target and clicks.

        Args:
            target: A point such as `640,400`, a reference such as `@e12`, or a name.
            button: Left by default.
            count: 2 for a double click. At most 10.
            hold: Keys to hold meanwhile, such as `ctrl+shift`.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            seed: Makes `human` motion repeatable.
            transform: A screenshot's `transform`, if points are in that image's pixels.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/click", {"target": target, "button": button, "count": count, "hold": hold, "timeout": timeout, "pin": pin, "motion": motion, "seed": seed, "transform": transform, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def move(self, target: str, *, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, motion: params.Motion | None = None, seed: int | None = None, transform: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Moves the pointer to a target.

        Args:
            target: A point such as `640,400`, a reference such as `@e12`, or a name.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            seed: Makes `human` motion repeatable.
            transform: A screenshot's `transform`, if points are in that image's pixels.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/move", {"target": target, "timeout": timeout, "pin": pin, "motion": motion, "seed": seed, "transform": transform, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def drag(self, path: Sequence[str], *, button: params.Button | None = None, hold: str | None = None, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, motion: params.Motion | None = None, seed: int | None = None, transform: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Presses a button at the first target, and lets go at the last.

        Args:
            path: From 2 to 1000 targets, such as `640,400` or `@e12`.
            button: Left by default.
            hold: Keys to hold meanwhile.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            seed: Makes `human` motion repeatable.
            transform: A screenshot's `transform`, if points are in that image's pixels.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/drag", {"path": path, "button": button, "hold": hold, "timeout": timeout, "pin": pin, "motion": motion, "seed": seed, "transform": transform, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def scroll(self, direction: params.Direction, *, notches: int | None = None, target: str | None = None, hold: str | None = None, pixels: int | None = None, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, transform: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Turns the wheel.

        Args:
            notches: Wheel notches: 3 by default, and at most 1000.
            target: A target to move to first.
            hold: Keys to hold meanwhile.
            pixels: A distance in place of `notches`. 120 pixels make a notch.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            transform: A screenshot's `transform`, if points are in that image's pixels.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/scroll", {"direction": direction, "notches": notches, "target": target, "hold": hold, "pixels": pixels, "timeout": timeout, "pin": pin, "transform": transform, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def pointer(self, *, screen: int | None = None) -> types.Point:
        """Says where the pointer is.

        Args:
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/pointer", {"screen": screen}), types.Point)

    def screen_size(self, *, screen: int | None = None) -> types.Size:
        """Says how large a screen is.

        Args:
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/screen_size", {"screen": screen}), types.Size)

    def type(self, text: str | None = None, *, delay: str | timedelta | None = None, paste: bool | None = None, secret: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Types any Unicode text into whatever has the focus.

        Args:
            text: Up to 100,000 characters. A line break presses Enter.
            delay: A pause between characters.
            paste: Pastes the text, which may then be longer. It replaces the clipboard and the primary selection.
            secret: The name of a stored secret, in place of `text`.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/type", {"text": text, "delay": delay, "paste": paste, "secret": secret, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def key(self, keys: Sequence[str], *, hold: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Presses keys or chords, one after another.

        Args:
            keys: Keys or chords, such as `Enter` or `ctrl+shift+t`.
            hold: Keys to hold through the whole sequence, such as `alt`.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/key", {"keys": keys, "hold": hold, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def hold(self, key: str, *, duration: str | timedelta | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Puts a key or a button down, until it is released, its time is up or a batch ends.

        Args:
            key: A key or a chord, or a button such as `button:left`.
            duration: When it is let go by itself: after 10s by default, and 60s at most.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/hold", {"key": key, "duration": duration, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def release(self, *, key: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Lets go of what is held.

        Args:
            key: A key, a chord or a button. Everything by default.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/release", {"key": key, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def wait(self, *, duration: str | timedelta | None = None, class_: str | None = None, active: bool | None = None, gone: bool | None = None, still: str | timedelta | None = None, timeout: str | timedelta | None = None, target: str | None = None, or_: Sequence[str] | None = None, pin: params.PinParam | None = None, enabled: bool | None = None, load: bool | None = None, js: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, quiet: str | timedelta | None = None) -> types.ActionResult:
        """Waits for an element, a page, a window, a still screen or a time.

        Args:
            duration: Lets this much time pass.
            class_: Waits for a window of this class, in any letter case.
            active: That window must have the focus.
            gone: Waits until no target is shown, or without targets until no window has that class.
            still: How long the screen must stay unchanged, apart from a caret.
            timeout: 10s by default, and at most 10m.
            target: Waits until this element is shown. Whole words of a longer text match too.
            or_: Or until one of these is: up to 20.
            enabled: That element must be enabled.
            load: Waits until the page has loaded.
            js: Waits until this JavaScript expression is truthy.
            screen: From 0 to 7.
            quiet: How long the page must go without a request or a change of its content.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/wait", {"duration": duration, "class": class_, "active": active, "gone": gone, "still": still, "timeout": timeout, "target": target, "or": or_, "pin": pin, "enabled": enabled, "load": load, "js": js, "screen": screen, "observe": observe, "quiet": quiet}), types.ActionResult)

    def resize(self, size: params.SizeParam | str, *, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Changes the size of a running screen.

        Args:
            size: Up to 3840x2160, or the box's first size where that is larger.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/resize", {"size": size, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def wallpaper(self, data: bytes, *, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Sets a screen's background.

        Args:
            data: A PNG or JPEG file, which is scaled to cover the screen.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/wallpaper", {"data": in_base64(data), "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def snapshot(self, *, scope: str | None = None, delta: bool | None = None, limit: int | None = None, offset: int | None = None, depth: int | None = None, controls: bool | None = None, visible: bool | None = None, links: bool | None = None, pin: params.PinParam | None = None, fence: bool | None = None, text_only: bool | None = None, screen: int | None = None) -> types.SnapshotResponse:
        """Lists the controls and the text of a page or a window in reading order, with references.

        Args:
            scope: A target. Only it and what it contains are listed.
            delta: Only what has changed since the last snapshot.
            limit: The most elements to list, up to 100,000. By default, as many as fit in 16 KB.
            offset: Skips this many, to get the next part.
            depth: The most levels of nesting.
            controls: Leaves out what cannot be operated.
            visible: Leaves out what is scrolled away.
            links: Adds the addresses of links.
            fence: Puts the text between markers with a nonce, which the page cannot forge.
            text_only: Leaves `elements` empty, which is faster.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/snapshot", {"scope": scope, "delta": delta, "limit": limit, "offset": offset, "depth": depth, "controls": controls, "visible": visible, "links": links, "pin": pin, "fence": fence, "text_only": text_only, "screen": screen}), types.SnapshotResponse)

    def find(self, target: str, *, exact: bool | None = None, limit: int | None = None, pin: params.PinParam | None = None, screen: int | None = None) -> types.ElementList:
        """Lists the elements that match a target, best first.

        Args:
            target: A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`.
            exact: The whole name must match.
            limit: 20 by default, and at most 100,000.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/find", {"target": target, "exact": exact, "limit": limit, "pin": pin, "screen": screen}), types.ElementList)

    def read(self, *, scope: str | None = None, format: params.TextFormat | None = None, limit: int | None = None, offset: int | None = None, pin: params.PinParam | None = None, fence: bool | None = None, screen: int | None = None) -> types.ReadResponse:
        """Returns the content of a page, a window or an element.

        Args:
            scope: A target. Only it and what it contains are read.
            format: Markdown by default.
            limit: The most characters: 20,000 by default, and up to 10,000,000.
            offset: Skips this many characters, to get the next part.
            fence: Puts the text between markers with a nonce, which the page cannot forge.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/read", {"scope": scope, "format": format, "limit": limit, "offset": offset, "pin": pin, "fence": fence, "screen": screen}), types.ReadResponse)

    def fill(self, target: str, value: str | None = None, *, secret: str | None = None, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Replaces a field's text, or sets a date, a colour or a slider.

        Args:
            target: A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`.
            value: Empty clears the field. A date is `2030-12-31`, and a colour `#ff8800`.
            secret: The name of a stored secret, in place of `value`.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/fill", {"target": target, "value": value, "secret": secret, "timeout": timeout, "pin": pin, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def check(self, target: str, *, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Ticks a checkbox, a switch or a radio button, unless it is ticked.

        Args:
            target: A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/check", {"target": target, "timeout": timeout, "pin": pin, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def uncheck(self, target: str, *, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Clears a checkbox or a switch, unless it is clear.

        Args:
            target: A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/uncheck", {"target": target, "timeout": timeout, "pin": pin, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def focus(self, target: str, *, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Gives an element the keyboard focus.

        Args:
            target: A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/focus", {"target": target, "timeout": timeout, "pin": pin, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def highlight(self, target: str, *, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Scrolls an element into view, and draws a frame around it for two seconds.

        Args:
            target: A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/highlight", {"target": target, "timeout": timeout, "pin": pin, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def invoke(self, target: str, *, action: str | None = None, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Runs an element's own action, without the pointer. The element may be hidden or covered.

        Args:
            target: A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`.
            action: Its first action by default. An unknown one is refused with those that it has.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/invoke", {"target": target, "action": action, "timeout": timeout, "pin": pin, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def options(self, target: str, *, limit: int | None = None, pin: params.PinParam | None = None, screen: int | None = None) -> types.ElementList:
        """Lists the options of a drop-down, a list, a group of radio buttons or a row of tabs.

        Args:
            target: A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`.
            limit: 500 by default, and at most 100,000.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/options", {"target": target, "limit": limit, "pin": pin, "screen": screen}), types.ElementList)

    def select(self, target: str, options: Sequence[str], *, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Chooses options in a drop-down or a list.

        Args:
            target: A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`.
            options: Their names or values. In a list that takes several, the others stay as they are.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/select", {"target": target, "options": options, "timeout": timeout, "pin": pin, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def deselect(self, target: str, options: Sequence[str], *, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Clears options in a list that takes several.

        Args:
            target: A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`.
            options: Their names or values. In a list that takes several, the others stay as they are.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/deselect", {"target": target, "options": options, "timeout": timeout, "pin": pin, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def attach(self, target: str, paths: Sequence[str], *, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Gives files of the box to a page's file field, or to a button that asks for files.

        Args:
            target: A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`.
            paths: Up to 100 files in the box.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/attach", {"target": target, "paths": paths, "timeout": timeout, "pin": pin, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def list_windows(self, *, screen: int | None = None) -> types.ListWindowsResponse:
        """Lists the windows, front first.

        Args:
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/list_windows", {"screen": screen}), types.ListWindowsResponse)

    def active_window(self, *, screen: int | None = None) -> types.Window:
        """Describes the window that has the focus.

        Args:
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/active_window", {"screen": screen}), types.Window)

    def change_window(self, window: int, *, change: params.WindowChange | None = None, position: params.PointParam | str | None = None, size: params.SizeParam | str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Focuses, closes, moves or resizes a window, and returns it as it really is then.

        Args:
            window: The window's id.
            change: Give this, or else `position`, `size` or both.
            position: Of the frame's top left corner.
            size: Of the frame.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/change_window", {"window": window, "change": change, "position": position, "size": size, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def launch(self, app: str, *, arguments: Sequence[str] | None = None, timeout: str | timedelta | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Starts an app, and returns once its window has drawn.

        Args:
            app: An app of the catalog, such as `terminal`, `editor` or `files`, or any program.
            timeout: 60s by default, and at most 10m.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/launch", {"app": app, "arguments": arguments, "timeout": timeout, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    def act(self, steps: Sequence[params.StepParam], *, keep_going: bool | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActResponse:
        """Runs actions in order, with nobody else's input between them. Nothing runs unless all are valid.

        Args:
            steps: Up to 1000 actions, one to an item.
            keep_going: Carries on after a step fails.
            screen: From 0 to 7.
            observe: With `settle`, each step settles before the next.
        """
        return every_step_done(self._call(Call("POST", "/v1/boxes/{box}/act", {"steps": steps, "keep_going": keep_going, "screen": screen, "observe": settled(observe)}, request_id), types.ActResponse), keep_going)

    def events(self, *, after: int | None = None, no_follow: bool | None = None, last: int | None = None) -> Generator[types.ActionEvent, None, None]:
        """Sends the last 1000 actions with their results, and then each new one.

        Args:
            after: Leaves out the events up to this sequence number.
            no_follow: Ends with the last event so far.
            last: Leaves out all but this many of the events so far.
        """
        return self._stream(Call("POST", "/v1/boxes/{box}/events", {"after": after, "no_follow": no_follow, "last": last}), types.ActionEvent)

    def save_checkpoint(self, name: str) -> types.CheckpointInfo:
        """Saves a box as it is now. The box stands still meanwhile, and then carries on.

        Args:
            name: Up to 63 letters, digits, `.`, `_` and `-`. It must be free.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/checkpoint", {"name": name}), types.CheckpointInfo)

    def fork(self, *, count: int | None = None, labels: Mapping[str, str] | None = None, ttl: str | timedelta | None = None, request_id: str | None = None) -> types.ListBoxesResponse:
        """Starts copies of a box as it is now: all of them, or none.

        Args:
            count: 1 by default, and at most 256.
            labels: Labels for the copies, beside those of the box.
            ttl: Their time to live, in place of the box's own. 0s means never.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/fork", {"count": count, "labels": labels, "ttl": ttl}, request_id), types.ListBoxesResponse)

    def reset(self, *, checkpoint: str | None = None) -> types.BoxInfo:
        """Takes a box back to a checkpoint, under the same id. What it has done since is lost.

        Args:
            checkpoint: By default, the one that the box was last saved as or started from.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/reset", {"checkpoint": checkpoint}), types.BoxInfo)

    def cdp_call(self, method: str, *, params: Any | None = None, browser: bool | None = None, timeout: str | timedelta | None = None, tab: str | None = None, screen: int | None = None, request_id: str | None = None) -> types.CdpCallResponse:
        """Calls one method of the protocol.

        Args:
            method: Such as `Page.getLayoutMetrics`.
            params: A JSON object.
            browser: Sends it to the browser itself, and not to a tab.
            timeout: 30s by default, and at most 10m.
            tab: A tab's id or label. The tab in front by default.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/cdp_call", {"method": method, "params": params, "browser": browser, "timeout": timeout, "tab": tab, "screen": screen}, request_id), types.CdpCallResponse)

    def upload(self, path: str, body: Body, *, name: str | None = None, root: bool | None = None, request_id: str | None = None) -> types.UploadResponse:
        """Copies a file or a folder into the box. Nothing appears unless all of it arrives.

        Args:
            path: Where it goes. If this is a folder or ends in `/`, it goes inside, under `name`.
            root: Acts as the box's root, and not as the desktop user.
        """
        return self._call(Call("PUT", "/v1/boxes/{box}/archive", {"path": path, "name": name, "root": root}, request_id, body=body), types.UploadResponse)

    def download(self, path: str, *, root: bool | None = None) -> Generator[bytes, None, None]:
        """Copies a file or a folder out of the box.

        Args:
            root: Acts as the box's root, and not as the desktop user.
        """
        return self._chunks(Call("GET", "/v1/boxes/{box}/archive", {"path": path, "root": root}))

    def read_file(self, path: str, *, offset: int | None = None, limit: int | None = None, root: bool | None = None) -> Generator[bytes, None, None]:
        """Returns a file's contents.

        Args:
            offset: Skips this many bytes.
            limit: The most bytes to return. By default all of them, or over MCP 32,000.
            root: Acts as the box's root, and not as the desktop user.
        """
        return self._chunks(Call("GET", "/v1/boxes/{box}/file", {"path": path, "offset": offset, "limit": limit, "root": root}))

    def write_file(self, path: str, body: Body, *, root: bool | None = None, request_id: str | None = None) -> types.UploadResponse:
        """Makes or replaces a file, and the folders above it. Nothing changes unless all of it arrives.

        Args:
            path: A link is followed, and a file that is replaced keeps its owner and its mode.
            root: Acts as the box's root, and not as the desktop user.
        """
        return self._call(Call("PUT", "/v1/boxes/{box}/file", {"path": path, "root": root}, request_id, body=body), types.UploadResponse)

    def list_files(self, *, path: str | None = None, limit: int | None = None, root: bool | None = None) -> types.FileList:
        """Lists a folder, by name.

        Args:
            limit: How many to return: 200 by default, and at most 10,000.
            root: Acts as the box's root, and not as the desktop user.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/list_files", {"path": path, "limit": limit, "root": root}), types.FileList)

    def glob(self, pattern: str, *, path: str | None = None, limit: int | None = None, root: bool | None = None) -> types.FileList:
        """Finds files by a pattern for their paths.

        Args:
            pattern: Such as `**/*.txt`. `*` stays within a name, and `**` crosses folders.
            path: The folder in which a relative pattern starts.
            limit: How many to return: 200 by default, and at most 10,000.
            root: Acts as the box's root, and not as the desktop user.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/glob", {"pattern": pattern, "path": path, "limit": limit, "root": root}), types.FileList)

    def grep(self, pattern: str, *, path: str | None = None, glob: str | None = None, ignore_case: bool | None = None, limit: int | None = None, root: bool | None = None) -> types.GrepResponse:
        """Finds lines in text files.

        Args:
            pattern: A regular expression.
            path: A file, or a folder to search through.
            glob: Only files whose names match this, such as `*.py`.
            limit: How many to return: 200 by default, and at most 10,000.
            root: Acts as the box's root, and not as the desktop user.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/grep", {"pattern": pattern, "path": path, "glob": glob, "ignore_case": ignore_case, "limit": limit, "root": root}), types.GrepResponse)

    def declare_tools(self, dialect: params.Dialect, *, max_size: int | None = None, screen: int | None = None) -> types.DeclareToolsResponse:
        """Returns the `tools` to send to a vendor's model for this box.

        Args:
            max_size: The longest edge of the model's screenshots, in place of the vendor's limit. Give each call the same.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/declare_tools", {"dialect": dialect, "max_size": max_size, "screen": screen}), types.DeclareToolsResponse)

    def call_tool(self, call: Any, *, max_size: int | None = None, confirmed: bool | None = None, screen: int | None = None, request_id: str | None = None) -> types.CallToolResponse:
        """Carries out tool calls as a model emitted them, and returns the results that its vendor expects.

        Args:
            call: One call, or the list of a turn's blocks, items or parts. Those that are not calls are passed over.
            max_size: The longest edge of the model's screenshots, in place of the vendor's limit.
            confirmed: A person has approved the calls that the vendor flagged. Without it, a turn that has one is refused whole.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/call_tool", {"call": call, "max_size": max_size, "confirmed": confirmed, "screen": screen}, request_id), types.CallToolResponse)

    def exec(self, argv: Sequence[str], *, env: Mapping[str, str] | None = None, cwd: str | None = None, root: bool | None = None, timeout: str | timedelta | None = None, stdin: str | None = None, screen: int | None = None, request_id: str | None = None) -> types.ExecResponse:
        """Runs a program to its end, and returns its output as text.

        Args:
            argv: The program and its arguments. For a shell, use ["sh", "-c", "..."].
            cwd: The working directory. The user's home by default.
            root: Runs it as the box's root in place of the desktop user.
            timeout: When its whole process group is killed: 2m by default, and never for 0s.
            stdin: Its standard input.
            screen: The screen that its windows open on, from 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/exec", {"argv": argv, "env": env, "cwd": cwd, "root": root, "timeout": timeout, "stdin": stdin, "screen": screen}, request_id), types.ExecResponse)

    def exec_stream(self, start: params.ExecParam | str | Sequence[str], *, stdin: bytes | None = None, terminal: params.SizeParam | str | None = None, request_id: str | None = None) -> Generator[types.ExecStreamResponse, None, None]:
        """Runs a program with streamed input and output, as exact bytes. The end of the request stream ends its input, and cancelling the call kills it.

        Args:
            start: What to run, in the first message. Its own `box` is not read.
            terminal: Columns and rows. In the first message it gives the program a terminal, and later it resizes that.
        """
        return self._stream(Call("POST", "/v1/boxes/{box}/exec_stream", {"start": start, "stdin": in_base64(stdin), "terminal": terminal}, request_id), types.ExecStreamResponse)

    def spawn(self, start: params.ExecParam | str | Sequence[str], *, name: str | None = None, request_id: str | None = None) -> types.ProcessInfo:
        """Starts a program in the background. Its output goes to the log of its name.

        Args:
            start: It has no input, and no timeout unless one is given.
            name: Up to 63 letters, digits, `.`, `_` and `-`. By default, the program's own, numbered if that is taken.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/spawn", {"start": start, "name": name}, request_id), types.ProcessInfo)

    def list_processes(self) -> types.ListProcessesResponse:
        """Lists the running processes, and the named ones that have ended."""
        return self._call(Call("POST", "/v1/boxes/{box}/list_processes", {}), types.ListProcessesResponse)

    def kill(self, process: str, *, signal: str | None = None, request_id: str | None = None) -> types.ProcessInfo:
        """Signals a process, or a named one's whole group, and waits up to 5s for its end.

        Args:
            process: A name or a process id.
            signal: Such as `INT` or `KILL`. By default TERM, and KILL if it still runs after 3s.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/kill", {"process": process, "signal": signal}, request_id), types.ProcessInfo)

    def logs(self, name: str) -> types.Log:
        """Returns the end of what a named process, or one of the desktop's programs, has printed.

        Args:
            name: Such as `display`, `window-manager` or `browser`.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/logs", {"name": name}), types.Log)

    def start_recording(self, *, max_rate: int | None = None, mute: bool | None = None, limit: str | timedelta | None = None, screen: int | None = None, request_id: str | None = None) -> types.Recording:
        """Starts to record a screen, in place of its last recording.

        Args:
            max_rate: Frames a second at most: 15 by default, and up to 60.
            mute: Leaves out the sound, which a box with `audio` otherwise records.
            limit: It ends by itself after this long: 12h by default, and at most 24h.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/start_recording", {"max_rate": max_rate, "mute": mute, "limit": limit, "screen": screen}, request_id), types.Recording)

    def get_recording(self, *, screen: int | None = None) -> types.Recording:
        """Describes a screen's recording.

        Args:
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/get_recording", {"screen": screen}), types.Recording)

    def stop_recording(self, *, format: params.VideoFormat | None = None, screen: int | None = None, request_id: str | None = None) -> types.Recording:
        """Ends a screen's recording, and makes a file of it in the box. Calling it again can make the other kind.

        Args:
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/stop_recording", {"format": format, "screen": screen}, request_id), types.Recording)

    def ask_for_help(self, reason: str, *, timeout: str | timedelta | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.AskForHelpResponse:
        """Asks a person to step in, as for a login. Returns when they hand back, with what changed.

        Args:
            reason: What the person should do, in up to 2000 characters.
            timeout: 10m by default, and at most 24h.
            screen: From 0 to 7.
            observe: It always settles.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/ask_for_help", {"reason": reason, "timeout": timeout, "screen": screen, "observe": settled(observe)}, request_id), types.AskForHelpResponse)

    def lease_screen(self, *, ttl: str | timedelta | None = None, timeout: str | timedelta | None = None, screen: int | None = None, request_id: str | None = None) -> types.ScreenLease:
        """Keeps other programs' actions off a screen. Leasing it again, or acting on it, renews the lease.

        Args:
            ttl: It ends after this long without an action of its holder's: 1m by default, and at most 24h.
            timeout: How long to wait for another's lease to end: not at all by default, and at most 10m.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/lease_screen", {"ttl": ttl, "timeout": timeout, "screen": screen}, request_id), types.ScreenLease)

    def release_screen(self, *, force: bool | None = None, screen: int | None = None, request_id: str | None = None) -> types.ReleaseScreenResponse:
        """Ends the caller's lease of a screen.

        Args:
            force: Ends it whoever holds it.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/release_screen", {"force": force, "screen": screen}, request_id), types.ReleaseScreenResponse)

    def get_cookies(self, *, url: str | None = None, name: str | None = None, context: str | None = None, screen: int | None = None) -> types.CookieList:
        """Lists cookies.

        Args:
            url: Only those for this address's host.
            name: Only those of this name.
            context: A context's name, or `default`. By default, that of the tab in front.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/get_cookies", {"url": url, "name": name, "context": context, "screen": screen}), types.CookieList)

    def set_cookies(self, *, cookies: Sequence[params.CookieParam | str] | None = None, url: str | None = None, curl: str | None = None, context: str | None = None, screen: int | None = None, request_id: str | None = None) -> types.CookieList:
        """Sets cookies, and returns them as the browser has stored them.

        Args:
            url: The address that cookies without a domain are for. By default, the page in front.
            curl: A command from a browser's "copy as cURL", whose cookies are set for its address. It is not run.
            context: A context's name, or `default`. By default, that of the tab in front.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/set_cookies", {"cookies": cookies, "url": url, "curl": curl, "context": context, "screen": screen}, request_id), types.CookieList)

    def clear_cookies(self, *, url: str | None = None, name: str | None = None, context: str | None = None, screen: int | None = None, request_id: str | None = None) -> types.CookieList:
        """Deletes cookies, and returns them without their values.

        Args:
            url: Only those for this address's host.
            name: Only those of this name.
            context: A context's name, or `default`. By default, that of the tab in front.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/clear_cookies", {"url": url, "name": name, "context": context, "screen": screen}, request_id), types.CookieList)

    def export_login(self, origins: Sequence[str], *, session_storage: bool | None = None, indexed_db: bool | None = None, context: str | None = None, screen: int | None = None) -> types.LoginState:
        """Returns some origins' cookies and storage.

        Args:
            origins: Up to 50, such as `https://example.com`.
            session_storage: Also takes session storage, from the tabs that show those origins.
            indexed_db: Also takes IndexedDB.
            context: A context's name, or `default`. By default, that of the tab in front.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/export_login", {"origins": origins, "session_storage": session_storage, "indexed_db": indexed_db, "context": context, "screen": screen}), types.LoginState)

    def import_login(self, state: str, *, context: str | None = None, screen: int | None = None, request_id: str | None = None) -> types.LoginSummary:
        """Adds cookies and storage to the browser.

        Args:
            state: JSON in Playwright's storage-state format.
            context: A context's name, or `default`. By default, that of the tab in front.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/import_login", {"state": state, "context": context, "screen": screen}, request_id), types.LoginSummary)

    def create_context(self, name: str, *, screen: int | None = None, request_id: str | None = None) -> types.ContextList:
        """Makes an isolated context, which shares no cookies or storage and keeps none on disk.

        Args:
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/create_context", {"name": name, "screen": screen}, request_id), types.ContextList)

    def list_contexts(self, *, screen: int | None = None) -> types.ContextList:
        """Lists the isolated contexts.

        Args:
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/list_contexts", {"screen": screen}), types.ContextList)

    def remove_context(self, name: str, *, screen: int | None = None, request_id: str | None = None) -> types.ContextList:
        """Closes an isolated context's tabs, and forgets its data.

        Args:
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/remove_context", {"name": name, "screen": screen}, request_id), types.ContextList)

    def cdp_address(self, *, ttl: str | timedelta | None = None, screen: int | None = None) -> types.CdpAddressResponse:
        """Gives an address at which Playwright and other DevTools clients can drive a box's browser.

        Args:
            ttl: 1h by default, and at most 24h. Connections end when it does.
            screen: From 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/cdp", {"ttl": ttl, "screen": screen}), types.CdpAddressResponse)

    def view(self, *, ttl: str | timedelta | None = None, password: str | None = None, may_help: bool | None = None, embed: bool | None = None, screen: int | None = None) -> types.Link:
        """Lets a person watch the live screen.

        Args:
            ttl: 8h by default, and at most 24h. Connections end when it does.
            password: The page asks for it.
            may_help: The link can also take over, while a program is asking for help.
            embed: Other sites may show it in a frame, and connect to it.
            screen: The one that it shows first, from 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/view", {"ttl": ttl, "password": password, "may_help": may_help, "embed": embed, "screen": screen}), types.Link)

    def takeover(self, *, ttl: str | timedelta | None = None, password: str | None = None, shared: bool | None = None, embed: bool | None = None, screen: int | None = None) -> types.Link:
        """Hands a box to a person, and gives the link that controls it. Programs may only read until it is handed back.

        Args:
            ttl: 1h by default, and at most 24h. The takeover ends when its link does.
            password: The page asks for it.
            shared: Programs may act as well.
            embed: Other sites may show it in a frame, and connect to it.
            screen: The one that it shows first, from 0 to 7.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/takeover", {"ttl": ttl, "password": password, "shared": shared, "embed": embed, "screen": screen}), types.Link)

    def handback(self, *, note: str | None = None, if_gone: bool | None = None) -> types.Custody:
        """Ends a takeover, and answers the requests for help.

        Args:
            note: For the program that asked for help, in up to 2000 characters.
            if_gone: Refuses while the person's page is open. Only an admin's token can do otherwise.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/handback", {"note": note, "if_gone": if_gone}), types.Custody)

    def decide(self, id: str, *, allow: bool | None = None, note: str | None = None) -> types.Custody:
        """Allows or denies a call that waits for approval.

        Args:
            id: The approval's.
            note: For the program whose call is denied, in up to 2000 characters.
        """
        return self._call(Call("POST", "/v1/boxes/{box}/decide", {"id": id, "allow": allow, "note": note}), types.Custody)


class AsyncClientOperations(AsyncCaller):
    async def create_box(self, *, name: str | None = None, spec: params.BoxSpecParam | None = None, placement: params.PlacementParam | None = None, labels: Mapping[str, str] | None = None, request_id: str | None = None) -> types.BoxInfo:
        """Starts a box, and returns once its desktop is painted.

        Args:
            name: A name to use in place of the id: up to 63 letters, digits, `.`, `_` and `-`.
        """
        return await self._call(Call("POST", "/v1/boxes", {"name": name, "spec": spec, "placement": placement, "labels": labels}, request_id), types.BoxInfo)

    async def attach_box(self, address: str, *, token: str | None = None, name: str | None = None, labels: Mapping[str, str] | None = None, no_trace: bool | None = None) -> types.BoxInfo:
        """Makes a box of a desktop that exists already, by the address of its agent. Removing that box only detaches.

        Args:
            address: `HOST:PORT`, `https://HOST:PORT`, or `unix:PATH` on the server's host.
            token: The agent's own, which a Unix socket does not need. It is stored encrypted.
            name: A name to use in place of the id.
            no_trace: Keeps no trace of it.
        """
        return await self._call(Call("POST", "/v1/attach", {"address": address, "token": token, "name": name, "labels": labels, "no_trace": no_trace}), types.BoxInfo)

    async def list_boxes(self, *, labels: Sequence[str] | None = None, pooled: bool | None = None, attend: bool | None = None, id: str | None = None) -> types.ListBoxesResponse:
        """Lists every box, oldest first.

        Args:
            labels: Only boxes with all of these labels, each as `KEY` or `KEY=VALUE`.
            pooled: Also the boxes that wait in warm pools.
            attend: For an admin's `watch_boxes`: a person is there to `decide`, so calls that need approval wait for them.
            id: Only the box with this id.
        """
        return await self._call(Call("GET", "/v1/boxes", {"labels": labels, "pooled": pooled, "attend": attend, "id": id}), types.ListBoxesResponse)

    async def plan_box(self, *, name: str | None = None, spec: params.BoxSpecParam | None = None, placement: params.PlacementParam | None = None, labels: Mapping[str, str] | None = None) -> types.CreateBoxRequest:
        """Checks a request as far as that needs no box, and returns it with its defaults filled in.

        Args:
            name: A name to use in place of the id: up to 63 letters, digits, `.`, `_` and `-`.
        """
        return await self._call(Call("POST", "/v1/plan", {"name": name, "spec": spec, "placement": placement, "labels": labels}), types.CreateBoxRequest)

    async def prune_boxes(self, *, labels: Sequence[str] | None = None, older_than: str | timedelta | None = None, dry_run: bool | None = None) -> types.ListBoxesResponse:
        """Removes the boxes that are stopped or failed.

        Args:
            labels: Only boxes with all of these labels, each as `KEY` or `KEY=VALUE`.
            older_than: Only boxes that were created longer ago than this.
            dry_run: Lists them, and removes nothing.
        """
        return await self._call(Call("POST", "/v1/prune", {"labels": labels, "older_than": older_than, "dry_run": dry_run}), types.ListBoxesResponse)

    def watch_boxes(self, *, labels: Sequence[str] | None = None, pooled: bool | None = None, attend: bool | None = None, id: str | None = None) -> AsyncGenerator[types.BoxEvent, None]:
        """Reports each box as it is now, and then every change.

        Args:
            labels: Only boxes with all of these labels, each as `KEY` or `KEY=VALUE`.
            pooled: Also the boxes that wait in warm pools.
            attend: For an admin's `watch_boxes`: a person is there to `decide`, so calls that need approval wait for them.
            id: Only the box with this id.
        """
        return self._stream(Call("GET", "/v1/events", {"labels": labels, "pooled": pooled, "attend": attend, "id": id}), types.BoxEvent)

    def build_image(self, *, spec: params.BoxSpecParam | None = None, placement: params.PlacementParam | None = None, refresh: bool | None = None) -> AsyncGenerator[types.BuildProgress, None]:
        """Builds the image that a spec needs unless it exists, and reports progress. Creating a box does the same silently.

        Args:
            placement: Decides the runtime, as it does for a box.
            refresh: Builds it again with today's packages. Running boxes keep the old ones.
        """
        return self._stream(Call("POST", "/v1/images", {"spec": spec, "placement": placement, "refresh": refresh}), types.BuildProgress)

    def export_image(self, *, spec: params.BoxSpecParam | None = None, tag: str | None = None) -> AsyncGenerator[types.ExportImageResponse, None]:
        """Returns an image with the agent in it, for `docker load`. Its containers are boxes that run alone.

        Args:
            tag: The name that it gets when it is loaded: `deskbox:latest` by default.
        """
        return self._stream(Call("POST", "/v1/images/export", {"spec": spec, "tag": tag}), types.ExportImageResponse)

    async def list_apps(self) -> types.ListAppsResponse:
        """Lists the app catalog."""
        return await self._call(Call("GET", "/v1/apps", {}), types.ListAppsResponse)

    async def list_images(self) -> types.ListImagesResponse:
        """Lists the images that have been built."""
        return await self._call(Call("GET", "/v1/images", {}), types.ListImagesResponse)

    async def remove_image(self, image: str) -> types.RemoveImageResponse:
        """Forgets an image, and deletes the layers that no other image and no box uses.

        Args:
            image: The image's name.
        """
        return await self._call(Call("DELETE", "/v1/images/{image}", {"image": image}), types.RemoveImageResponse)

    async def health(self) -> types.HealthResponse:
        """Answers when the server is up."""
        return await self._call(Call("GET", "/v1/health", {}), types.HealthResponse)

    async def doctor(self) -> types.DoctorResponse:
        """Checks that the server's host can run boxes."""
        return await self._call(Call("GET", "/v1/doctor", {}), types.DoctorResponse)

    async def shutdown(self) -> types.ShutdownResponse:
        """Stops the server. Boxes keep running, and the next server adopts them."""
        return await self._call(Call("POST", "/v1/shutdown", {}), types.ShutdownResponse)

    async def list_runtimes(self) -> types.ListRuntimesResponse:
        """Lists the runtimes, and asks each what it can do."""
        return await self._call(Call("GET", "/v1/runtimes", {}), types.ListRuntimesResponse)

    async def add_runtime(self, *, name: str | None = None, kind: params.RuntimeKind | None = None, endpoint: str | None = None, tls_dir: str | None = None, labels: Mapping[str, str] | None = None, max_boxes: int | None = None, max_memory_bytes: int | str | None = None, emulate: bool | None = None, kubernetes: params.KubernetesConfigParam | None = None, cloud: params.CloudConfigParam | None = None) -> types.RuntimeInfo:
        """Adds a runtime, once it has answered. A cloud that is added again takes the new key and settings.

        Args:
            kind: It may be left out when the name is a kind's or a provider's, or `cloud` is given.
            endpoint: An engine's `unix://PATH` or `tcp://HOST:PORT`, the name of a kubeconfig's context, or a cloud vendor's API. By default, where their own clients look.
            tls_dir: A folder with `ca.pem`, `cert.pem` and `key.pem`, for an engine behind TLS.
            labels: What a placement's `runtime_labels` are matched against.
            max_boxes: How many boxes may run on it at once: 256 by default. With 0 it gets no new ones.
            max_memory_bytes: The most that its running boxes' memory limits may add up to. Unlimited by default.
            emulate: A microVM's processor is emulated, which needs no KVM and is many times slower.
        """
        return await self._call(Call("POST", "/v1/runtimes", {"name": name, "kind": kind, "endpoint": endpoint, "tls_dir": tls_dir, "labels": labels, "max_boxes": max_boxes, "max_memory_bytes": max_memory_bytes, "emulate": emulate, "kubernetes": kubernetes, "cloud": cloud}), types.RuntimeInfo)

    async def remove_runtime(self, name: str) -> types.Removed:
        """Forgets an added runtime that has no boxes."""
        return await self._call(Call("DELETE", "/v1/runtimes/{name}", {"name": name}), types.Removed)

    async def list_pools(self) -> types.ListPoolsResponse:
        """Lists the warm pools."""
        return await self._call(Call("GET", "/v1/pools", {}), types.ListPoolsResponse)

    async def set_pool(self, *, name: str | None = None, count: int | None = None, spec: params.BoxSpecParam | None = None, placement: params.PlacementParam | None = None) -> types.PoolInfo:
        """Makes or replaces a warm pool. It fills in the background.

        Args:
            count: How many boxes to keep ready: 1 by default.
            spec: With a `url`, the browser is running too, and only requests that have a `url` are served.
        """
        return await self._call(Call("POST", "/v1/pools", {"name": name, "count": count, "spec": spec, "placement": placement}), types.PoolInfo)

    async def remove_pool(self, name: str) -> types.Removed:
        """Removes a warm pool, and the boxes that wait in it."""
        return await self._call(Call("DELETE", "/v1/pools/{name}", {"name": name}), types.Removed)

    async def list_profiles(self) -> types.ListProfilesResponse:
        """Lists the browser profiles."""
        return await self._call(Call("GET", "/v1/profiles", {}), types.ListProfilesResponse)

    async def remove_profile(self, name: str) -> types.Removed:
        """Deletes a browser profile that no box holds."""
        return await self._call(Call("DELETE", "/v1/profiles/{name}", {"name": name}), types.Removed)

    async def create_token(self, name: str, *, scope: params.TokenScope | None = None, box: str | None = None, ttl: str | timedelta | None = None) -> types.IssuedToken:
        """Makes a token. Only this answer has its secret.

        Args:
            box: Limits it to one box, with which it ends.
            ttl: It lasts until it is revoked by default.
        """
        return await self._call(Call("POST", "/v1/tokens", {"name": name, "scope": scope, "box": box, "ttl": ttl}), types.IssuedToken)

    async def list_tokens(self) -> types.ListTokensResponse:
        """Lists the tokens that were made."""
        return await self._call(Call("GET", "/v1/tokens", {}), types.ListTokensResponse)

    async def revoke_token(self, name: str) -> types.Removed:
        """Ends a token, and the calls and tickets that it has open."""
        return await self._call(Call("DELETE", "/v1/tokens/{name}", {"name": name}), types.Removed)

    async def list_checkpoints(self) -> types.ListCheckpointsResponse:
        """Lists the checkpoints, oldest first."""
        return await self._call(Call("GET", "/v1/checkpoints", {}), types.ListCheckpointsResponse)

    async def remove_checkpoint(self, name: str) -> types.Removed:
        """Deletes a checkpoint that no box and no pool needs."""
        return await self._call(Call("DELETE", "/v1/checkpoints/{name}", {"name": name}), types.Removed)

    def export_checkpoint(self, name: str) -> AsyncGenerator[bytes, None]:
        """Returns a checkpoint with its image, as an archive for another server."""
        return self._chunks(Call("GET", "/v1/checkpoints/{name}/archive", {"name": name}))

    async def import_checkpoint(self, body: AsyncBody, *, name: str | None = None) -> types.CheckpointInfo:
        """Adds an exported checkpoint. Nothing appears unless all of it arrives.

        Args:
            name: By default, the one that it was exported under.
        """
        return await self._call(Call("PUT", "/v1/checkpoints", {"name": name}, body=body), types.CheckpointInfo)

    async def set_secret(self, name: str, value: str, *, origins: Sequence[str] | None = None, apps: Sequence[str] | None = None) -> types.SecretInfo:
        """Stores a secret, encrypted, in place of any with its name.

        Args:
            value: Up to 4096 bytes.
            origins: The pages that may get it, such as `https://example.com`, or `https://*.example.com` for its subdomains.
            apps: The native programs that may get it, by the class of their windows.
        """
        return await self._call(Call("POST", "/v1/secrets", {"name": name, "value": value, "origins": origins, "apps": apps}), types.SecretInfo)

    async def list_secrets(self) -> types.ListSecretsResponse:
        """Lists the secrets, without their values."""
        return await self._call(Call("GET", "/v1/secrets", {}), types.ListSecretsResponse)

    async def remove_secret(self, name: str) -> types.Removed:
        """Deletes a secret."""
        return await self._call(Call("DELETE", "/v1/secrets/{name}", {"name": name}), types.Removed)

    async def save_login(self, name: str, box: str, origins: Sequence[str], *, session_storage: bool | None = None, indexed_db: bool | None = None, context: str | None = None, screen: int | None = None) -> types.LoginSummary:
        """Stores some origins' cookies and storage from a box under a name, in place of what had that name.

        Args:
            box: The box's id or name.
            origins: Up to 50, such as `https://example.com`.
            session_storage: Also takes session storage, from the tabs that show those origins.
            indexed_db: Also takes IndexedDB.
            context: A context's name, or `default`. By default, that of the tab in front.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/logins/{name}", {"name": name, "box": box, "origins": origins, "session_storage": session_storage, "indexed_db": indexed_db, "context": context, "screen": screen}), types.LoginSummary)

    async def load_login(self, name: str, box: str, *, context: str | None = None, screen: int | None = None) -> types.LoginSummary:
        """Adds a stored login to a box's browser.

        Args:
            box: The box's id or name.
            context: A context's name, or `default`. By default, that of the tab in front.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/logins/{name}/load", {"name": name, "box": box, "context": context, "screen": screen}), types.LoginSummary)

    async def list_logins(self) -> types.ListLoginsResponse:
        """Lists the stored logins."""
        return await self._call(Call("GET", "/v1/logins", {}), types.ListLoginsResponse)

    async def remove_login(self, name: str) -> types.RemoveLoginResponse:
        """Deletes a stored login."""
        return await self._call(Call("DELETE", "/v1/logins/{name}", {"name": name}), types.RemoveLoginResponse)

    async def dashboard(self, *, ttl: str | timedelta | None = None) -> types.Link:
        """Gives a link to the dashboard, which acts with the caller's own rights.

        Args:
            ttl: 8h by default, and at most 24h.
        """
        return await self._call(Call("POST", "/v1/dashboard", {"ttl": ttl}), types.Link)

    async def link_origin(self) -> types.LinkOriginResponse:
        """Says where the caller's links lead, for the policy of a page that embeds them."""
        return await self._call(Call("GET", "/v1/link_origin", {}), types.LinkOriginResponse)

    async def list_traces(self, *, labels: Sequence[str] | None = None, limit: int | None = None) -> types.ListTracesResponse:
        """Lists the traces, the latest first.

        Args:
            labels: Only those of boxes with all of these labels, each as `KEY` or `KEY=VALUE`.
            limit: 100 by default, and at most 10,000.
        """
        return await self._call(Call("GET", "/v1/traces", {"labels": labels, "limit": limit}), types.ListTracesResponse)

    def read_trace(self, trace: str, *, after: int | None = None, follow: bool | None = None) -> AsyncGenerator[types.TraceStep, None]:
        """Sends a trace's steps, in the order in which they ended.

        Args:
            trace: Its box's id or name.
            after: Leaves out the steps up to this number.
            follow: Goes on with each new step, until the box is removed.
        """
        return self._stream(Call("GET", "/v1/traces/{trace}", {"trace": trace, "after": after, "follow": follow}), types.TraceStep)

    async def get_trace_frame(self, trace: str, frame: str) -> types.TraceFrame:
        """Returns an image that a step has observed.

        Args:
            trace: Its box's id or name.
        """
        return await self._call(Call("GET", "/v1/traces/{trace}/frames/{frame}", {"trace": trace, "frame": frame}), types.TraceFrame)

    def get_trace_video(self, trace: str, video: str) -> AsyncGenerator[bytes, None]:
        """Returns the video of a `recorded` step.

        Args:
            trace: Its box's id or name.
        """
        return self._chunks(Call("GET", "/v1/traces/{trace}/video", {"trace": trace, "video": video}))

    def export_trace(self, trace: str, *, format: params.TraceFormat | None = None) -> AsyncGenerator[bytes, None]:
        """Returns a trace with its images, as one file.

        Args:
            trace: Its box's id or name.
            format: JSON Lines by default.
        """
        return self._chunks(Call("GET", "/v1/traces/{trace}/export", {"trace": trace, "format": format}))

    async def pin_trace(self, trace: str, *, unpin: bool | None = None) -> types.TraceInfo:
        """Keeps a trace whatever its age and size, or lets it expire again.

        Args:
            trace: Its box's id or name.
        """
        return await self._call(Call("POST", "/v1/traces/{trace}/pin", {"trace": trace, "unpin": unpin}), types.TraceInfo)

    async def remove_trace(self, trace: str) -> types.Removed:
        """Deletes a trace that is not pinned. A box that still exists begins a new one.

        Args:
            trace: Its box's id, a unique prefix of that, or its name, which means the latest box of that name.
        """
        return await self._call(Call("DELETE", "/v1/traces/{trace}", {"trace": trace}), types.Removed)

    def replay_trace(self, trace: str, *, until: int | None = None, keep_going: bool | None = None, keep: bool | None = None) -> AsyncGenerator[types.ReplayedStep, None]:
        """Makes a trace's calls again on a new box, and stops at the first whose outcome differs.

        Args:
            trace: Its box's id or name.
            until: Stops after the step of this number.
            keep_going: Carries on after a difference.
            keep: Keeps the new box even if nothing has differed. It is always kept after a difference, and with `until`.
        """
        return self._stream(Call("POST", "/v1/traces/{trace}/replay", {"trace": trace, "until": until, "keep_going": keep_going, "keep": keep}), types.ReplayedStep)


class AsyncBoxOperations(AsyncCaller):
    async def inspect(self) -> types.BoxInfo:
        """Describes one box."""
        return await self._call(Call("GET", "/v1/boxes/{box}", {}), types.BoxInfo)

    async def remove(self, *, force: bool | None = None) -> types.RemoveBoxResponse:
        """Ends a box and deletes its files.

        Args:
            force: Removes it even if its browser profile cannot be saved.
        """
        return await self._call(Call("DELETE", "/v1/boxes/{box}", {"force": force}), types.RemoveBoxResponse)

    async def pause(self) -> types.BoxInfo:
        """Freezes every program of a box. It keeps its memory."""
        return await self._call(Call("POST", "/v1/boxes/{box}/pause", {}), types.BoxInfo)

    async def stop(self) -> types.BoxInfo:
        """Ends every program of a box, and keeps its files."""
        return await self._call(Call("POST", "/v1/boxes/{box}/stop", {}), types.BoxInfo)

    async def resume(self) -> types.BoxInfo:
        """Thaws a paused box, or starts a stopped or failed one from its files."""
        return await self._call(Call("POST", "/v1/boxes/{box}/resume", {}), types.BoxInfo)

    async def touch(self, *, ttl: str | timedelta | None = None, idle: str | timedelta | None = None, labels: Mapping[str, str] | None = None) -> types.BoxInfo:
        """Restarts a box's idle time and its lease, and can change its lifetimes and labels.

        Args:
            ttl: A new lifetime, counted from now. 0s takes it away.
            idle: A new idle time. 0s takes it away.
            labels: Labels to set. An empty value takes one away.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/touch", {"ttl": ttl, "idle": idle, "labels": labels}), types.BoxInfo)

    async def doctor(self) -> types.DoctorResponse:
        """Tries a running box's desktop, and each capability that it claims. It pauses the box for a moment."""
        return await self._call(Call("POST", "/v1/boxes/{box}/doctor", {}), types.DoctorResponse)

    async def get_console(self) -> types.Log:
        """Returns the end of what a box's init has printed. It works on a failed box too."""
        return await self._call(Call("GET", "/v1/boxes/{box}/console", {}), types.Log)

    async def expose(self, *, port: int | None = None, address: str | None = None) -> types.ExposeBoxResponse:
        """Gives a box a port of its own, and a token for that box alone. It replaces an earlier port and its token.

        Args:
            port: A free one by default.
            address: The server's IP address to listen at: 127.0.0.1 by default.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/expose", {"port": port, "address": address}), types.ExposeBoxResponse)

    async def unexpose(self) -> types.Removed:
        """Closes a box's own port, and ends its token."""
        return await self._call(Call("DELETE", "/v1/boxes/{box}/expose", {}), types.Removed)

    async def open(self, url: str, *, new_tab: bool | None = None, timeout: str | timedelta | None = None, label: str | None = None, context: str | None = None, tab: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Shows a page in the browser, and returns once it has loaded and is painted.

        Args:
            url: An address, a bare host name, or the absolute path of a file in the box.
            new_tab: Keeps the current tab's page.
            timeout: 30s by default, and at most 10m.
            label: A name for the tab, which is then known by it. A tab that has this label is used again.
            context: The context to open it in, or `default`. By default, that of the tab in front.
            tab: A tab's id or label. The tab in front by default.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/open", {"url": url, "new_tab": new_tab, "timeout": timeout, "label": label, "context": context, "tab": tab, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def back(self, *, timeout: str | timedelta | None = None, tab: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Goes to the previous page of a tab's history.

        Args:
            timeout: 30s by default, and at most 10m.
            tab: A tab's id or label. The tab in front by default.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/back", {"timeout": timeout, "tab": tab, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def forward(self, *, timeout: str | timedelta | None = None, tab: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Goes to the next page of a tab's history.

        Args:
            timeout: 30s by default, and at most 10m.
            tab: A tab's id or label. The tab in front by default.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/forward", {"timeout": timeout, "tab": tab, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def reload(self, *, timeout: str | timedelta | None = None, tab: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Loads a tab's page again.

        Args:
            timeout: 30s by default, and at most 10m.
            tab: A tab's id or label. The tab in front by default.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/reload", {"timeout": timeout, "tab": tab, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def list_tabs(self, *, screen: int | None = None) -> types.ListTabsResponse:
        """Lists the tabs, oldest first.

        Args:
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/list_tabs", {"screen": screen}), types.ListTabsResponse)

    async def switch_tab(self, tab: str, *, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Brings a tab to the front.

        Args:
            tab: A tab's id or label. Empty stands for the tab in front.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/switch_tab", {"tab": tab, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def close_tab(self, tab: str, *, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Closes a tab, without asking its page.

        Args:
            tab: A tab's id or label. Empty stands for the tab in front.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/close_tab", {"tab": tab, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def eval(self, script: str, *, timeout: str | timedelta | None = None, tab: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Runs JavaScript in a page, and returns its value. A promise is awaited.

        Args:
            script: An expression, or statements that end in one. It may use `await`.
            timeout: 30s by default, and at most 10m.
            tab: A tab's id or label. The tab in front by default.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/eval", {"script": script, "timeout": timeout, "tab": tab, "screen": screen, "observe": observe}, request_id), types.ActionResult)

    async def answer_dialog(self, accept: bool, *, text: str | None = None, tab: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Accepts or dismisses a page's alert, confirm, prompt or beforeunload dialog.

        Args:
            accept: False dismisses it.
            text: The answer to a prompt. Its own suggestion by default.
            tab: A tab's id or label. By default, the tab that shows a dialog.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/answer_dialog", {"accept": accept, "text": text, "tab": tab, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def viewport(self, *, size: params.SizeParam | str | None = None, tab: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Lays a tab's page out for another size.

        Args:
            size: In CSS pixels, up to 8192 each way. A page that is larger than the window is shown smaller. Without it, the page follows the window again.
            tab: A tab's id or label. The tab in front by default.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/viewport", {"size": size, "tab": tab, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def console(self, *, errors: bool | None = None, filter: str | None = None, limit: int | None = None, tab: str | None = None, screen: int | None = None) -> types.ConsoleResponse:
        """Returns a tab's latest console messages and uncaught errors.

        Args:
            errors: Only errors, or only requests that failed or got a status from 400 up.
            filter: Only those that contain this text, in any letter case.
            limit: 100 by default, and at most the 1000 that a tab keeps.
            tab: A tab's id or label. The tab in front by default.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/console", {"errors": errors, "filter": filter, "limit": limit, "tab": tab, "screen": screen}), types.ConsoleResponse)

    async def requests(self, *, errors: bool | None = None, filter: str | None = None, limit: int | None = None, tab: str | None = None, screen: int | None = None) -> types.RequestsResponse:
        """Returns a tab's latest requests.

        Args:
            errors: Only errors, or only requests that failed or got a status from 400 up.
            filter: Only those that contain this text, in any letter case.
            limit: 100 by default, and at most the 1000 that a tab keeps.
            tab: A tab's id or label. The tab in front by default.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/requests", {"errors": errors, "filter": filter, "limit": limit, "tab": tab, "screen": screen}), types.RequestsResponse)

    async def downloads(self, *, wait: str | timedelta | None = None, screen: int | None = None) -> types.DownloadsResponse:
        """Lists the downloads, oldest first.

        Args:
            wait: First waits for up to this long, until none is under way.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/downloads", {"wait": wait, "screen": screen}), types.DownloadsResponse)

    async def pdf(self, *, paper: str | None = None, landscape: bool | None = None, tab: str | None = None, screen: int | None = None) -> types.PdfResponse:
        """Prints a tab's page.

        Args:
            paper: `a3`, `a4`, `a5`, `letter` or `legal`. By default it is the page's own size, or else A4.
            tab: A tab's id or label. The tab in front by default.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/pdf", {"paper": paper, "landscape": landscape, "tab": tab, "screen": screen}), types.PdfResponse)

    async def get_clipboard(self, *, mime_type: str | None = None, primary: bool | None = None, types_only: bool | None = None, screen: int | None = None) -> types.ClipboardContents:
        """Reads the clipboard.

        Args:
            mime_type: Such as `image/png`. Text by default.
            primary: The primary selection, which the middle button pastes.
            types_only: Reads only the list of types.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/get_clipboard", {"mime_type": mime_type, "primary": primary, "types_only": types_only, "screen": screen}), types.ClipboardContents)

    async def set_clipboard(self, *, text: str | None = None, data: bytes | None = None, mime_type: str | None = None, primary: bool | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Replaces the clipboard.

        Args:
            data: In place of `text`.
            mime_type: `text/plain` by default.
            primary: The primary selection, which the middle button pastes.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/set_clipboard", {"text": text, "data": in_base64(data), "mime_type": mime_type, "primary": primary, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def screenshot(self, *, capture: params.CaptureParam | None = None, tab: str | None = None, full: bool | None = None, tile_height: int | None = None, first_tile: int | None = None, screen: int | None = None) -> types.ScreenshotResponse:
        """Captures the screen, or a page.

        Args:
            tab: Captures the page of the tab with this id or label, also behind others.
            full: Captures the whole page, of that tab or the one in front.
            tile_height: Cuts a whole page into tiles this high: from 200 to 16384, which is the default.
            first_tile: Skips this many tiles.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/screenshot", {"capture": capture, "tab": tab, "full": full, "tile_height": tile_height, "first_tile": first_tile, "screen": screen}), types.ScreenshotResponse)

    def frames(self, *, capture: params.CaptureParam | None = None, max_rate: int | None = None, screen: int | None = None) -> AsyncGenerator[types.ScreenshotResponse, None]:
        """Sends the screen now, and again each time that it has changed. A slow reader skips frames.

        Args:
            max_rate: Frames a second at most: 30 by default, and up to 120.
            screen: From 0 to 7.
        """
        return self._stream(Call("POST", "/v1/boxes/{box}/frames", {"capture": capture, "max_rate": max_rate, "screen": screen}), types.ScreenshotResponse)

    async def click(self, target: str, *, button: params.Button | None = None, count: int | None = None, hold: str | None = None, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, motion: params.Motion | None = None, seed: int | None = None, transform: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Moves the pointer to a target and clicks.

        Args:
            target: A point such as `640,400`, a reference such as `@e12`, or a name.
            button: Left by default.
            count: 2 for a double click. At most 10.
            hold: Keys to hold meanwhile, such as `ctrl+shift`.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            seed: Makes `human` motion repeatable.
            transform: A screenshot's `transform`, if points are in that image's pixels.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/click", {"target": target, "button": button, "count": count, "hold": hold, "timeout": timeout, "pin": pin, "motion": motion, "seed": seed, "transform": transform, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def move(self, target: str, *, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, motion: params.Motion | None = None, seed: int | None = None, transform: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Moves the pointer to a target.

        Args:
            target: A point such as `640,400`, a reference such as `@e12`, or a name.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            seed: Makes `human` motion repeatable.
            transform: A screenshot's `transform`, if points are in that image's pixels.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/move", {"target": target, "timeout": timeout, "pin": pin, "motion": motion, "seed": seed, "transform": transform, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def drag(self, path: Sequence[str], *, button: params.Button | None = None, hold: str | None = None, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, motion: params.Motion | None = None, seed: int | None = None, transform: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Presses a button at the first target, and lets go at the last.

        Args:
            path: From 2 to 1000 targets, such as `640,400` or `@e12`.
            button: Left by default.
            hold: Keys to hold meanwhile.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            seed: Makes `human` motion repeatable.
            transform: A screenshot's `transform`, if points are in that image's pixels.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/drag", {"path": path, "button": button, "hold": hold, "timeout": timeout, "pin": pin, "motion": motion, "seed": seed, "transform": transform, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def scroll(self, direction: params.Direction, *, notches: int | None = None, target: str | None = None, hold: str | None = None, pixels: int | None = None, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, transform: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Turns the wheel.

        Args:
            notches: Wheel notches: 3 by default, and at most 1000.
            target: A target to move to first.
            hold: Keys to hold meanwhile.
            pixels: A distance in place of `notches`. 120 pixels make a notch.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            transform: A screenshot's `transform`, if points are in that image's pixels.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/scroll", {"direction": direction, "notches": notches, "target": target, "hold": hold, "pixels": pixels, "timeout": timeout, "pin": pin, "transform": transform, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def pointer(self, *, screen: int | None = None) -> types.Point:
        """Says where the pointer is.

        Args:
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/pointer", {"screen": screen}), types.Point)

    async def screen_size(self, *, screen: int | None = None) -> types.Size:
        """Says how large a screen is.

        Args:
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/screen_size", {"screen": screen}), types.Size)

    async def type(self, text: str | None = None, *, delay: str | timedelta | None = None, paste: bool | None = None, secret: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Types any Unicode text into whatever has the focus.

        Args:
            text: Up to 100,000 characters. A line break presses Enter.
            delay: A pause between characters.
            paste: Pastes the text, which may then be longer. It replaces the clipboard and the primary selection.
            secret: The name of a stored secret, in place of `text`.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/type", {"text": text, "delay": delay, "paste": paste, "secret": secret, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def key(self, keys: Sequence[str], *, hold: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Presses keys or chords, one after another.

        Args:
            keys: Keys or chords, such as `Enter` or `ctrl+shift+t`.
            hold: Keys to hold through the whole sequence, such as `alt`.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/key", {"keys": keys, "hold": hold, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def hold(self, key: str, *, duration: str | timedelta | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Puts a key or a button down, until it is released, its time is up or a batch ends.

        Args:
            key: A key or a chord, or a button such as `button:left`.
            duration: When it is let go by itself: after 10s by default, and 60s at most.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/hold", {"key": key, "duration": duration, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def release(self, *, key: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Lets go of what is held.

        Args:
            key: A key, a chord or a button. Everything by default.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/release", {"key": key, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def wait(self, *, duration: str | timedelta | None = None, class_: str | None = None, active: bool | None = None, gone: bool | None = None, still: str | timedelta | None = None, timeout: str | timedelta | None = None, target: str | None = None, or_: Sequence[str] | None = None, pin: params.PinParam | None = None, enabled: bool | None = None, load: bool | None = None, js: str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, quiet: str | timedelta | None = None) -> types.ActionResult:
        """Waits for an element, a page, a window, a still screen or a time.

        Args:
            duration: Lets this much time pass.
            class_: Waits for a window of this class, in any letter case.
            active: That window must have the focus.
            gone: Waits until no target is shown, or without targets until no window has that class.
            still: How long the screen must stay unchanged, apart from a caret.
            timeout: 10s by default, and at most 10m.
            target: Waits until this element is shown. Whole words of a longer text match too.
            or_: Or until one of these is: up to 20.
            enabled: That element must be enabled.
            load: Waits until the page has loaded.
            js: Waits until this JavaScript expression is truthy.
            screen: From 0 to 7.
            quiet: How long the page must go without a request or a change of its content.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/wait", {"duration": duration, "class": class_, "active": active, "gone": gone, "still": still, "timeout": timeout, "target": target, "or": or_, "pin": pin, "enabled": enabled, "load": load, "js": js, "screen": screen, "observe": observe, "quiet": quiet}), types.ActionResult)

    async def resize(self, size: params.SizeParam | str, *, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Changes the size of a running screen.

        Args:
            size: Up to 3840x2160, or the box's first size where that is larger.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/resize", {"size": size, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def wallpaper(self, data: bytes, *, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Sets a screen's background.

        Args:
            data: A PNG or JPEG file, which is scaled to cover the screen.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/wallpaper", {"data": in_base64(data), "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def snapshot(self, *, scope: str | None = None, delta: bool | None = None, limit: int | None = None, offset: int | None = None, depth: int | None = None, controls: bool | None = None, visible: bool | None = None, links: bool | None = None, pin: params.PinParam | None = None, fence: bool | None = None, text_only: bool | None = None, screen: int | None = None) -> types.SnapshotResponse:
        """Lists the controls and the text of a page or a window in reading order, with references.

        Args:
            scope: A target. Only it and what it contains are listed.
            delta: Only what has changed since the last snapshot.
            limit: The most elements to list, up to 100,000. By default, as many as fit in 16 KB.
            offset: Skips this many, to get the next part.
            depth: The most levels of nesting.
            controls: Leaves out what cannot be operated.
            visible: Leaves out what is scrolled away.
            links: Adds the addresses of links.
            fence: Puts the text between markers with a nonce, which the page cannot forge.
            text_only: Leaves `elements` empty, which is faster.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/snapshot", {"scope": scope, "delta": delta, "limit": limit, "offset": offset, "depth": depth, "controls": controls, "visible": visible, "links": links, "pin": pin, "fence": fence, "text_only": text_only, "screen": screen}), types.SnapshotResponse)

    async def find(self, target: str, *, exact: bool | None = None, limit: int | None = None, pin: params.PinParam | None = None, screen: int | None = None) -> types.ElementList:
        """Lists the elements that match a target, best first.

        Args:
            target: A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`.
            exact: The whole name must match.
            limit: 20 by default, and at most 100,000.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/find", {"target": target, "exact": exact, "limit": limit, "pin": pin, "screen": screen}), types.ElementList)

    async def read(self, *, scope: str | None = None, format: params.TextFormat | None = None, limit: int | None = None, offset: int | None = None, pin: params.PinParam | None = None, fence: bool | None = None, screen: int | None = None) -> types.ReadResponse:
        """Returns the content of a page, a window or an element.

        Args:
            scope: A target. Only it and what it contains are read.
            format: Markdown by default.
            limit: The most characters: 20,000 by default, and up to 10,000,000.
            offset: Skips this many characters, to get the next part.
            fence: Puts the text between markers with a nonce, which the page cannot forge.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/read", {"scope": scope, "format": format, "limit": limit, "offset": offset, "pin": pin, "fence": fence, "screen": screen}), types.ReadResponse)

    async def fill(self, target: str, value: str | None = None, *, secret: str | None = None, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Replaces a field's text, or sets a date, a colour or a slider.

        Args:
            target: A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`.
            value: Empty clears the field. A date is `2030-12-31`, and a colour `#ff8800`.
            secret: The name of a stored secret, in place of `value`.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/fill", {"target": target, "value": value, "secret": secret, "timeout": timeout, "pin": pin, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def check(self, target: str, *, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Ticks a checkbox, a switch or a radio button, unless it is ticked.

        Args:
            target: A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/check", {"target": target, "timeout": timeout, "pin": pin, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def uncheck(self, target: str, *, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Clears a checkbox or a switch, unless it is clear.

        Args:
            target: A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/uncheck", {"target": target, "timeout": timeout, "pin": pin, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def focus(self, target: str, *, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Gives an element the keyboard focus.

        Args:
            target: A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/focus", {"target": target, "timeout": timeout, "pin": pin, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def highlight(self, target: str, *, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Scrolls an element into view, and draws a frame around it for two seconds.

        Args:
            target: A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/highlight", {"target": target, "timeout": timeout, "pin": pin, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def invoke(self, target: str, *, action: str | None = None, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Runs an element's own action, without the pointer. The element may be hidden or covered.

        Args:
            target: A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`.
            action: Its first action by default. An unknown one is refused with those that it has.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/invoke", {"target": target, "action": action, "timeout": timeout, "pin": pin, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def options(self, target: str, *, limit: int | None = None, pin: params.PinParam | None = None, screen: int | None = None) -> types.ElementList:
        """Lists the options of a drop-down, a list, a group of radio buttons or a row of tabs.

        Args:
            target: A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`.
            limit: 500 by default, and at most 100,000.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/options", {"target": target, "limit": limit, "pin": pin, "screen": screen}), types.ElementList)

    async def select(self, target: str, options: Sequence[str], *, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Chooses options in a drop-down or a list.

        Args:
            target: A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`.
            options: Their names or values. In a list that takes several, the others stay as they are.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/select", {"target": target, "options": options, "timeout": timeout, "pin": pin, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def deselect(self, target: str, options: Sequence[str], *, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Clears options in a list that takes several.

        Args:
            target: A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`.
            options: Their names or values. In a list that takes several, the others stay as they are.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/deselect", {"target": target, "options": options, "timeout": timeout, "pin": pin, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def attach(self, target: str, paths: Sequence[str], *, timeout: str | timedelta | None = None, pin: params.PinParam | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Gives files of the box to a page's file field, or to a button that asks for files.

        Args:
            target: A reference such as `@e12`, a name, `role:button[name="Save"]` or `css:#id`.
            paths: Up to 100 files in the box.
            timeout: How long to wait for the element: 3s by default, and at most 10m.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/attach", {"target": target, "paths": paths, "timeout": timeout, "pin": pin, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def list_windows(self, *, screen: int | None = None) -> types.ListWindowsResponse:
        """Lists the windows, front first.

        Args:
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/list_windows", {"screen": screen}), types.ListWindowsResponse)

    async def active_window(self, *, screen: int | None = None) -> types.Window:
        """Describes the window that has the focus.

        Args:
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/active_window", {"screen": screen}), types.Window)

    async def change_window(self, window: int, *, change: params.WindowChange | None = None, position: params.PointParam | str | None = None, size: params.SizeParam | str | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Focuses, closes, moves or resizes a window, and returns it as it really is then.

        Args:
            window: The window's id.
            change: Give this, or else `position`, `size` or both.
            position: Of the frame's top left corner.
            size: Of the frame.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/change_window", {"window": window, "change": change, "position": position, "size": size, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def launch(self, app: str, *, arguments: Sequence[str] | None = None, timeout: str | timedelta | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActionResult:
        """Starts an app, and returns once its window has drawn.

        Args:
            app: An app of the catalog, such as `terminal`, `editor` or `files`, or any program.
            timeout: 60s by default, and at most 10m.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/launch", {"app": app, "arguments": arguments, "timeout": timeout, "screen": screen, "observe": settled(observe)}, request_id), types.ActionResult)

    async def act(self, steps: Sequence[params.StepParam], *, keep_going: bool | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.ActResponse:
        """Runs actions in order, with nobody else's input between them. Nothing runs unless all are valid.

        Args:
            steps: Up to 1000 actions, one to an item.
            keep_going: Carries on after a step fails.
            screen: From 0 to 7.
            observe: With `settle`, each step settles before the next.
        """
        return every_step_done(await self._call(Call("POST", "/v1/boxes/{box}/act", {"steps": steps, "keep_going": keep_going, "screen": screen, "observe": settled(observe)}, request_id), types.ActResponse), keep_going)

    def events(self, *, after: int | None = None, no_follow: bool | None = None, last: int | None = None) -> AsyncGenerator[types.ActionEvent, None]:
        """Sends the last 1000 actions with their results, and then each new one.

        Args:
            after: Leaves out the events up to this sequence number.
            no_follow: Ends with the last event so far.
            last: Leaves out all but this many of the events so far.
        """
        return self._stream(Call("POST", "/v1/boxes/{box}/events", {"after": after, "no_follow": no_follow, "last": last}), types.ActionEvent)

    async def save_checkpoint(self, name: str) -> types.CheckpointInfo:
        """Saves a box as it is now. The box stands still meanwhile, and then carries on.

        Args:
            name: Up to 63 letters, digits, `.`, `_` and `-`. It must be free.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/checkpoint", {"name": name}), types.CheckpointInfo)

    async def fork(self, *, count: int | None = None, labels: Mapping[str, str] | None = None, ttl: str | timedelta | None = None, request_id: str | None = None) -> types.ListBoxesResponse:
        """Starts copies of a box as it is now: all of them, or none.

        Args:
            count: 1 by default, and at most 256.
            labels: Labels for the copies, beside those of the box.
            ttl: Their time to live, in place of the box's own. 0s means never.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/fork", {"count": count, "labels": labels, "ttl": ttl}, request_id), types.ListBoxesResponse)

    async def reset(self, *, checkpoint: str | None = None) -> types.BoxInfo:
        """Takes a box back to a checkpoint, under the same id. What it has done since is lost.

        Args:
            checkpoint: By default, the one that the box was last saved as or started from.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/reset", {"checkpoint": checkpoint}), types.BoxInfo)

    async def cdp_call(self, method: str, *, params: Any | None = None, browser: bool | None = None, timeout: str | timedelta | None = None, tab: str | None = None, screen: int | None = None, request_id: str | None = None) -> types.CdpCallResponse:
        """Calls one method of the protocol.

        Args:
            method: Such as `Page.getLayoutMetrics`.
            params: A JSON object.
            browser: Sends it to the browser itself, and not to a tab.
            timeout: 30s by default, and at most 10m.
            tab: A tab's id or label. The tab in front by default.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/cdp_call", {"method": method, "params": params, "browser": browser, "timeout": timeout, "tab": tab, "screen": screen}, request_id), types.CdpCallResponse)

    async def upload(self, path: str, body: AsyncBody, *, name: str | None = None, root: bool | None = None, request_id: str | None = None) -> types.UploadResponse:
        """Copies a file or a folder into the box. Nothing appears unless all of it arrives.

        Args:
            path: Where it goes. If this is a folder or ends in `/`, it goes inside, under `name`.
            root: Acts as the box's root, and not as the desktop user.
        """
        return await self._call(Call("PUT", "/v1/boxes/{box}/archive", {"path": path, "name": name, "root": root}, request_id, body=body), types.UploadResponse)

    def download(self, path: str, *, root: bool | None = None) -> AsyncGenerator[bytes, None]:
        """Copies a file or a folder out of the box.

        Args:
            root: Acts as the box's root, and not as the desktop user.
        """
        return self._chunks(Call("GET", "/v1/boxes/{box}/archive", {"path": path, "root": root}))

    def read_file(self, path: str, *, offset: int | None = None, limit: int | None = None, root: bool | None = None) -> AsyncGenerator[bytes, None]:
        """Returns a file's contents.

        Args:
            offset: Skips this many bytes.
            limit: The most bytes to return. By default all of them, or over MCP 32,000.
            root: Acts as the box's root, and not as the desktop user.
        """
        return self._chunks(Call("GET", "/v1/boxes/{box}/file", {"path": path, "offset": offset, "limit": limit, "root": root}))

    async def write_file(self, path: str, body: AsyncBody, *, root: bool | None = None, request_id: str | None = None) -> types.UploadResponse:
        """Makes or replaces a file, and the folders above it. Nothing changes unless all of it arrives.

        Args:
            path: A link is followed, and a file that is replaced keeps its owner and its mode.
            root: Acts as the box's root, and not as the desktop user.
        """
        return await self._call(Call("PUT", "/v1/boxes/{box}/file", {"path": path, "root": root}, request_id, body=body), types.UploadResponse)

    async def list_files(self, *, path: str | None = None, limit: int | None = None, root: bool | None = None) -> types.FileList:
        """Lists a folder, by name.

        Args:
            limit: How many to return: 200 by default, and at most 10,000.
            root: Acts as the box's root, and not as the desktop user.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/list_files", {"path": path, "limit": limit, "root": root}), types.FileList)

    async def glob(self, pattern: str, *, path: str | None = None, limit: int | None = None, root: bool | None = None) -> types.FileList:
        """Finds files by a pattern for their paths.

        Args:
            pattern: Such as `**/*.txt`. `*` stays within a name, and `**` crosses folders.
            path: The folder in which a relative pattern starts.
            limit: How many to return: 200 by default, and at most 10,000.
            root: Acts as the box's root, and not as the desktop user.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/glob", {"pattern": pattern, "path": path, "limit": limit, "root": root}), types.FileList)

    async def grep(self, pattern: str, *, path: str | None = None, glob: str | None = None, ignore_case: bool | None = None, limit: int | None = None, root: bool | None = None) -> types.GrepResponse:
        """Finds lines in text files.

        Args:
            pattern: A regular expression.
            path: A file, or a folder to search through.
            glob: Only files whose names match this, such as `*.py`.
            limit: How many to return: 200 by default, and at most 10,000.
            root: Acts as the box's root, and not as the desktop user.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/grep", {"pattern": pattern, "path": path, "glob": glob, "ignore_case": ignore_case, "limit": limit, "root": root}), types.GrepResponse)

    async def declare_tools(self, dialect: params.Dialect, *, max_size: int | None = None, screen: int | None = None) -> types.DeclareToolsResponse:
        """Returns the `tools` to send to a vendor's model for this box.

        Args:
            max_size: The longest edge of the model's screenshots, in place of the vendor's limit. Give each call the same.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/declare_tools", {"dialect": dialect, "max_size": max_size, "screen": screen}), types.DeclareToolsResponse)

    async def call_tool(self, call: Any, *, max_size: int | None = None, confirmed: bool | None = None, screen: int | None = None, request_id: str | None = None) -> types.CallToolResponse:
        """Carries out tool calls as a model emitted them, and returns the results that its vendor expects.

        Args:
            call: One call, or the list of a turn's blocks, items or parts. Those that are not calls are passed over.
            max_size: The longest edge of the model's screenshots, in place of the vendor's limit.
            confirmed: A person has approved the calls that the vendor flagged. Without it, a turn that has one is refused whole.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/call_tool", {"call": call, "max_size": max_size, "confirmed": confirmed, "screen": screen}, request_id), types.CallToolResponse)

    async def exec(self, argv: Sequence[str], *, env: Mapping[str, str] | None = None, cwd: str | None = None, root: bool | None = None, timeout: str | timedelta | None = None, stdin: str | None = None, screen: int | None = None, request_id: str | None = None) -> types.ExecResponse:
        """Runs a program to its end, and returns its output as text.

        Args:
            argv: The program and its arguments. For a shell, use ["sh", "-c", "..."].
            cwd: The working directory. The user's home by default.
            root: Runs it as the box's root in place of the desktop user.
            timeout: When its whole process group is killed: 2m by default, and never for 0s.
            stdin: Its standard input.
            screen: The screen that its windows open on, from 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/exec", {"argv": argv, "env": env, "cwd": cwd, "root": root, "timeout": timeout, "stdin": stdin, "screen": screen}, request_id), types.ExecResponse)

    def exec_stream(self, start: params.ExecParam | str | Sequence[str], *, stdin: bytes | None = None, terminal: params.SizeParam | str | None = None, request_id: str | None = None) -> AsyncGenerator[types.ExecStreamResponse, None]:
        """Runs a program with streamed input and output, as exact bytes. The end of the request stream ends its input, and cancelling the call kills it.

        Args:
            start: What to run, in the first message. Its own `box` is not read.
            terminal: Columns and rows. In the first message it gives the program a terminal, and later it resizes that.
        """
        return self._stream(Call("POST", "/v1/boxes/{box}/exec_stream", {"start": start, "stdin": in_base64(stdin), "terminal": terminal}, request_id), types.ExecStreamResponse)

    async def spawn(self, start: params.ExecParam | str | Sequence[str], *, name: str | None = None, request_id: str | None = None) -> types.ProcessInfo:
        """Starts a program in the background. Its output goes to the log of its name.

        Args:
            start: It has no input, and no timeout unless one is given.
            name: Up to 63 letters, digits, `.`, `_` and `-`. By default, the program's own, numbered if that is taken.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/spawn", {"start": start, "name": name}, request_id), types.ProcessInfo)

    async def list_processes(self) -> types.ListProcessesResponse:
        """Lists the running processes, and the named ones that have ended."""
        return await self._call(Call("POST", "/v1/boxes/{box}/list_processes", {}), types.ListProcessesResponse)

    async def kill(self, process: str, *, signal: str | None = None, request_id: str | None = None) -> types.ProcessInfo:
        """Signals a process, or a named one's whole group, and waits up to 5s for its end.

        Args:
            process: A name or a process id.
            signal: Such as `INT` or `KILL`. By default TERM, and KILL if it still runs after 3s.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/kill", {"process": process, "signal": signal}, request_id), types.ProcessInfo)

    async def logs(self, name: str) -> types.Log:
        """Returns the end of what a named process, or one of the desktop's programs, has printed.

        Args:
            name: Such as `display`, `window-manager` or `browser`.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/logs", {"name": name}), types.Log)

    async def start_recording(self, *, max_rate: int | None = None, mute: bool | None = None, limit: str | timedelta | None = None, screen: int | None = None, request_id: str | None = None) -> types.Recording:
        """Starts to record a screen, in place of its last recording.

        Args:
            max_rate: Frames a second at most: 15 by default, and up to 60.
            mute: Leaves out the sound, which a box with `audio` otherwise records.
            limit: It ends by itself after this long: 12h by default, and at most 24h.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/start_recording", {"max_rate": max_rate, "mute": mute, "limit": limit, "screen": screen}, request_id), types.Recording)

    async def get_recording(self, *, screen: int | None = None) -> types.Recording:
        """Describes a screen's recording.

        Args:
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/get_recording", {"screen": screen}), types.Recording)

    async def stop_recording(self, *, format: params.VideoFormat | None = None, screen: int | None = None, request_id: str | None = None) -> types.Recording:
        """Ends a screen's recording, and makes a file of it in the box. Calling it again can make the other kind.

        Args:
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/stop_recording", {"format": format, "screen": screen}, request_id), types.Recording)

    async def ask_for_help(self, reason: str, *, timeout: str | timedelta | None = None, screen: int | None = None, observe: params.ObserveParam | None = None, request_id: str | None = None) -> types.AskForHelpResponse:
        """Asks a person to step in, as for a login. Returns when they hand back, with what changed.

        Args:
            reason: What the person should do, in up to 2000 characters.
            timeout: 10m by default, and at most 24h.
            screen: From 0 to 7.
            observe: It always settles.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/ask_for_help", {"reason": reason, "timeout": timeout, "screen": screen, "observe": settled(observe)}, request_id), types.AskForHelpResponse)

    async def lease_screen(self, *, ttl: str | timedelta | None = None, timeout: str | timedelta | None = None, screen: int | None = None, request_id: str | None = None) -> types.ScreenLease:
        """Keeps other programs' actions off a screen. Leasing it again, or acting on it, renews the lease.

        Args:
            ttl: It ends after this long without an action of its holder's: 1m by default, and at most 24h.
            timeout: How long to wait for another's lease to end: not at all by default, and at most 10m.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/lease_screen", {"ttl": ttl, "timeout": timeout, "screen": screen}, request_id), types.ScreenLease)

    async def release_screen(self, *, force: bool | None = None, screen: int | None = None, request_id: str | None = None) -> types.ReleaseScreenResponse:
        """Ends the caller's lease of a screen.

        Args:
            force: Ends it whoever holds it.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/release_screen", {"force": force, "screen": screen}, request_id), types.ReleaseScreenResponse)

    async def get_cookies(self, *, url: str | None = None, name: str | None = None, context: str | None = None, screen: int | None = None) -> types.CookieList:
        """Lists cookies.

        Args:
            url: Only those for this address's host.
            name: Only those of this name.
            context: A context's name, or `default`. By default, that of the tab in front.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/get_cookies", {"url": url, "name": name, "context": context, "screen": screen}), types.CookieList)

    async def set_cookies(self, *, cookies: Sequence[params.CookieParam | str] | None = None, url: str | None = None, curl: str | None = None, context: str | None = None, screen: int | None = None, request_id: str | None = None) -> types.CookieList:
        """Sets cookies, and returns them as the browser has stored them.

        Args:
            url: The address that cookies without a domain are for. By default, the page in front.
            curl: A command from a browser's "copy as cURL", whose cookies are set for its address. It is not run.
            context: A context's name, or `default`. By default, that of the tab in front.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/set_cookies", {"cookies": cookies, "url": url, "curl": curl, "context": context, "screen": screen}, request_id), types.CookieList)

    async def clear_cookies(self, *, url: str | None = None, name: str | None = None, context: str | None = None, screen: int | None = None, request_id: str | None = None) -> types.CookieList:
        """Deletes cookies, and returns them without their values.

        Args:
            url: Only those for this address's host.
            name: Only those of this name.
            context: A context's name, or `default`. By default, that of the tab in front.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/clear_cookies", {"url": url, "name": name, "context": context, "screen": screen}, request_id), types.CookieList)

    async def export_login(self, origins: Sequence[str], *, session_storage: bool | None = None, indexed_db: bool | None = None, context: str | None = None, screen: int | None = None) -> types.LoginState:
        """Returns some origins' cookies and storage.

        Args:
            origins: Up to 50, such as `https://example.com`.
            session_storage: Also takes session storage, from the tabs that show those origins.
            indexed_db: Also takes IndexedDB.
            context: A context's name, or `default`. By default, that of the tab in front.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/export_login", {"origins": origins, "session_storage": session_storage, "indexed_db": indexed_db, "context": context, "screen": screen}), types.LoginState)

    async def import_login(self, state: str, *, context: str | None = None, screen: int | None = None, request_id: str | None = None) -> types.LoginSummary:
        """Adds cookies and storage to the browser.

        Args:
            state: JSON in Playwright's storage-state format.
            context: A context's name, or `default`. By default, that of the tab in front.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/import_login", {"state": state, "context": context, "screen": screen}, request_id), types.LoginSummary)

    async def create_context(self, name: str, *, screen: int | None = None, request_id: str | None = None) -> types.ContextList:
        """Makes an isolated context, which shares no cookies or storage and keeps none on disk.

        Args:
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/create_context", {"name": name, "screen": screen}, request_id), types.ContextList)

    async def list_contexts(self, *, screen: int | None = None) -> types.ContextList:
        """Lists the isolated contexts.

        Args:
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/list_contexts", {"screen": screen}), types.ContextList)

    async def remove_context(self, name: str, *, screen: int | None = None, request_id: str | None = None) -> types.ContextList:
        """Closes an isolated context's tabs, and forgets its data.

        Args:
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/remove_context", {"name": name, "screen": screen}, request_id), types.ContextList)

    async def cdp_address(self, *, ttl: str | timedelta | None = None, screen: int | None = None) -> types.CdpAddressResponse:
        """Gives an address at which Playwright and other DevTools clients can drive a box's browser.

        Args:
            ttl: 1h by default, and at most 24h. Connections end when it does.
            screen: From 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/cdp", {"ttl": ttl, "screen": screen}), types.CdpAddressResponse)

    async def view(self, *, ttl: str | timedelta | None = None, password: str | None = None, may_help: bool | None = None, embed: bool | None = None, screen: int | None = None) -> types.Link:
        """Lets a person watch the live screen.

        Args:
            ttl: 8h by default, and at most 24h. Connections end when it does.
            password: The page asks for it.
            may_help: The link can also take over, while a program is asking for help.
            embed: Other sites may show it in a frame, and connect to it.
            screen: The one that it shows first, from 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/view", {"ttl": ttl, "password": password, "may_help": may_help, "embed": embed, "screen": screen}), types.Link)

    async def takeover(self, *, ttl: str | timedelta | None = None, password: str | None = None, shared: bool | None = None, embed: bool | None = None, screen: int | None = None) -> types.Link:
        """Hands a box to a person, and gives the link that controls it. Programs may only read until it is handed back.

        Args:
            ttl: 1h by default, and at most 24h. The takeover ends when its link does.
            password: The page asks for it.
            shared: Programs may act as well.
            embed: Other sites may show it in a frame, and connect to it.
            screen: The one that it shows first, from 0 to 7.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/takeover", {"ttl": ttl, "password": password, "shared": shared, "embed": embed, "screen": screen}), types.Link)

    async def handback(self, *, note: str | None = None, if_gone: bool | None = None) -> types.Custody:
        """Ends a takeover, and answers the requests for help.

        Args:
            note: For the program that asked for help, in up to 2000 characters.
            if_gone: Refuses while the person's page is open. Only an admin's token can do otherwise.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/handback", {"note": note, "if_gone": if_gone}), types.Custody)

    async def decide(self, id: str, *, allow: bool | None = None, note: str | None = None) -> types.Custody:
        """Allows or denies a call that waits for approval.

        Args:
            id: The approval's.
            note: For the program whose call is denied, in up to 2000 characters.
        """
        return await self._call(Call("POST", "/v1/boxes/{box}/decide", {"id": id, "allow": allow, "note": note}), types.Custody)
