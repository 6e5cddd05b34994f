//! E2B, as the generated client in its Python package `e2b` 2.68 describes it.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use async_trait::async_trait;
use deskbox_proto::{Context, Error, Result, boot::LONE_PORT};
use http::{Method, header};
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::{
    Progress,
    cloud::{
        api::{Api, below, if_found, items_at, secure_url, text_at},
        images::{Build, Step, gzip, sha256, show_log},
        vendor::{Ingress, Keeps, Order, Provider, Setting, State, Vendor, one_or_even},
    },
    image::{BUILD_DEADLINE, append},
};

pub const PROVIDER: Provider = Provider {
    name: "e2b",
    title: "E2B",
    endpoint: "https://api.e2b.app",
    endpoint_variable: Some("E2B_API_URL"),
    key_variables: &["E2B_API_KEY"],
    settings: &[Setting {
        name: "sandbox_url",
        variable: Some("E2B_SANDBOX_URL"),
        is_required: false,
    }],
    lifetime: Some(Duration::from_secs(3600)),
    can_extend: true,
    keeps: Keeps::Memory,
    passing_codes: &["idempotency_in_progress"],
    lasting_codes: &["sandbox_create_refused"],
    open: |api| {
        Box::new(E2b {
            api,
            resizing: Default::default(),
        })
    },
};

/// The port of E2B's own daemon in a sandbox.
const ENVD_PORT: u16 = 49983;
/// A template fixes the processors and the MiB of its sandboxes.
const USUAL_SIZE: (u64, u64) = (2, 4096);
const MEMORY_STEP_MIB: u64 = 128;
/// The flag of the last message of a stream in the Connect protocol.
const END_OF_STREAM: u8 = 2;

/// E2B lets root log in without a password, which would be open to the desktop user.
const LOCK_ROOT: &str = "passwd --lock root && mkdir -p /etc/systemd/system && for unit in ssh.service ssh.socket; do ln -sf /dev/null /etc/systemd/system/$unit; done";
/// After a build's last step, E2B lets everybody write to folders that root runs programs from.
const LAUNCH: &str = r#"PATH=/usr/bin; [ -z "$(find /usr/local -maxdepth 0 -perm -o+w)" ] || chmod -R go-w /usr/local /home/user
setsid "$@" </dev/null >/dev/null 2>&1 &"#;

struct E2b {
    api: Api,
    /// A second build of a template cancels the first.
    resizing: tokio::sync::Mutex<()>,
}

impl E2b {
    async fn request(&self, method: Method, path: &[&str]) -> Result<RequestBuilder> {
        Ok(self
            .api
            .request(method, below(&self.api.endpoint, path))?
            .header("x-api-key", self.api.key().await?))
    }

    async fn get(&self, path: &[&str]) -> Result<Value> {
        self.api.json(self.request(Method::GET, path).await?).await
    }

    async fn post(&self, path: &[&str], body: Value) -> Result<Value> {
        self.api
            .json(self.request(Method::POST, path).await?.json(&body))
            .await
    }

    async fn has_template(&self, name: &str) -> Result<bool> {
        Ok(if_found(self.get(&["v2", "templates", name]).await)?
            .is_some_and(|template| template["defaultBuild"].is_object()))
    }

    /// Gives the two steps that copy the file and run the command.
    async fn upload(&self, template: &str, step: &Step) -> Result<[Value; 2]> {
        let hash = sha256(&[step.file.as_bytes(), &step.contents].concat());
        let link = self.get(&["templates", template, "files", &hash]).await?;
        if link["present"] != true {
            let (file, contents) = (step.file, step.contents.clone());
            let archive = crate::blocking(move || {
                let mut archive = tar::Builder::new(Vec::new());
                append(&mut archive, file, 0o644, contents.len() as u64, &*contents)?;
                gzip(&archive.into_inner()?)
            });
            let headers = serde_json::from_value(link["headers"].clone()).unwrap_or_default();
            self.api
                .upload(
                    &text_at(&link, "/url")?,
                    &headers,
                    archive.await.context("cannot pack a file")?,
                )
                .await?;
        }
        Ok([
            json!({"type": "COPY", "args": [step.file, format!("/{}", step.file), "root", ""], "filesHash": hash}),
            json!({"type": "RUN", "args": [step.command, "root"]}),
        ])
    }

    async fn build_template(
        &self,
        name: &str,
        (cpus, memory): (u64, u64),
        mut plan: Value,
        steps: &[Step],
        progress: &Progress,
    ) -> Result<()> {
        let opened = self
            .post(
                &["v3", "templates"],
                json!({"name": name, "cpuCount": cpus, "memoryMB": memory}),
            )
            .await?;
        let (template, build) = (
            text_at(&opened, "/templateID")?,
            text_at(&opened, "/buildID")?,
        );
        let mut planned = Vec::new();
        for step in steps {
            planned.extend(self.upload(&template, step).await?);
        }
        planned.extend(
            steps
                .first()
                .map(|_| json!({"type": "RUN", "args": [LOCK_ROOT, "root"]})),
        );
        plan["steps"] = planned.into();
        self.post(&["v2", "templates", &template, "builds", &build], plan)
            .await?;
        let seen = AtomicUsize::new(0);
        let look = || async {
            let request = self
                .request(
                    Method::GET,
                    &["templates", &template, "builds", &build, "status"],
                )
                .await?;
            let found = self
                .api
                .json(request.query(&[("logsOffset", seen.load(Ordering::Relaxed))]))
                .await?;
            if let lines @ [.., last] = &items_at(&found, "/logEntries")?[..] {
                let count = seen.fetch_add(lines.len(), Ordering::Relaxed) + lines.len();
                show_log(
                    progress,
                    last["message"].as_str().unwrap_or_default(),
                    count,
                );
            }
            match found["status"].as_str() {
                Some("error") => Err(Error::precondition(
                    self.api
                        .quote(
                            found["reason"]["message"]
                                .as_str()
                                .unwrap_or("E2B gives no reason"),
                        )
                        .await,
                )),
                status => Ok((status == Some("ready")).then_some(())),
            }
        };
        self.api
            .poll("build the template", BUILD_DEADLINE, look)
            .await
    }

    /// The template for an order's size, which is made from the image's own.
    async fn sized(&self, order: &Order) -> Result<String> {
        let size = (
            one_or_even(order.cpus.into()),
            order.memory_mib.next_multiple_of(MEMORY_STEP_MIB),
        );
        if size == USUAL_SIZE {
            return Ok(order.image.clone());
        }
        let (name, _resizing) = (
            format!("{}-{}c-{}m", order.image, size.0, size.1),
            self.resizing.lock().await,
        );
        if !self.has_template(&name).await? {
            self.build_template(
                &name,
                size,
                json!({"fromTemplate": order.image}),
                &[],
                &|_, _| {},
            )
            .await?;
        }
        Ok(name)
    }

    async fn way_to(&self, id: &str, port: u16) -> Result<(Ingress, Value)> {
        if self.state(id).await? != State::Running {
            return Err(Error::unavailable("the box's sandbox does not run"));
        }
        // Only this gives its tokens again. It would wake one that is paused, and never shortens its time.
        let sandbox = self
            .post(&["v2", "sandboxes", id, "connect"], json!({"timeout": 1}))
            .await?;
        let host = format!(
            "https://{port}-{id}.{}",
            sandbox["domain"]
                .as_str()
                .filter(|domain| !domain.is_empty())
                .unwrap_or("e2b.app")
        );
        let mut headers = vec![
            ("e2b-sandbox-id", id.to_owned()),
            ("e2b-sandbox-port", port.to_string()),
        ];
        headers.extend(
            sandbox["trafficAccessToken"]
                .as_str()
                .map(|token| ("e2b-traffic-access-token", token.to_owned())),
        );
        Ok((
            Ingress {
                url: self.api.setting("sandbox_url").map_or(host, str::to_owned),
                headers,
            },
            sandbox,
        ))
    }
}

#[async_trait]
impl Vendor for E2b {
    async fn build(&self, build: &Build, progress: &Progress) -> Result<String> {
        if !self.has_template(&build.name).await? {
            self.build_template(
                &build.name,
                USUAL_SIZE,
                json!({"fromImage": build.base}),
                &build.steps().await?,
                progress,
            )
            .await?;
        }
        Ok(build.name.clone())
    }

    async fn create(&self, order: &Order) -> Result<String> {
        let mut network = json!({"allowPublicTraffic": false});
        if let Some(domains) = &order.domains {
            (network["allowOut"], network["denyOut"]) = (json!(domains), json!(["0.0.0.0/0"]));
        }
        let body = json!({
            "templateID": self.sized(order).await?, "timeout": order.timeout.as_secs(), "autoPause": true,
            "metadata": order.labels, "network": network,
        });
        let request = self
            .request(Method::POST, &["v2", "sandboxes"])
            .await?
            .header("idempotency-key", &order.name);
        text_at(&self.api.json(request.json(&body)).await?, "/sandboxID")
    }

    async fn find(
        &self,
        (label, value): (&str, &str),
        cursor: Option<&str>,
    ) -> Result<(Vec<String>, Option<String>)> {
        // Our labels have nothing in them that E2B would want quoted.
        let query = [
            ("metadata", Some(&*format!("{label}={value}"))),
            ("state", Some("running,paused")),
            ("nextToken", cursor),
        ]
        .map(|(name, value)| (name, value.map(str::to_owned)));
        let response = self
            .api
            .send(
                self.request(Method::GET, &["v2", "sandboxes"])
                    .await?
                    .query(&query),
            )
            .await?;
        let next = response
            .headers()
            .get("x-next-token")
            .and_then(|next| next.to_str().ok())
            .map(str::to_owned);
        let page = self.api.read(response).await?;
        Ok((
            items_at(&page, "")?
                .iter()
                .map(|sandbox| text_at(sandbox, "/sandboxID"))
                .collect::<Result<_>>()?,
            next,
        ))
    }

    async fn state(&self, id: &str) -> Result<State> {
        let sandbox = self.get(&["sandboxes", id]).await?;
        Ok(
            match (sandbox["state"].as_str(), sandbox["pauseMode"].as_str()) {
                (Some("running"), _) => State::Running,
                (Some("paused"), Some("filesystem")) => State::Stopped,
                // Its memory cannot be brought back.
                (Some("paused"), Some(_)) if sandbox["envdUnresponsiveAtPause"] == true => {
                    State::Stopped
                }
                (Some("paused"), Some(_)) => State::Paused,
                _ => State::Changing,
            },
        )
    }

    /// A template's start command has run before the sandbox exists, so the daemon in there is asked.
    async fn launch(&self, id: &str, command: &[String]) -> Result<()> {
        let (ingress, sandbox) = self.way_to(id, ENVD_PORT).await?;
        let detach = ["-c", LAUNCH, "sh"].map(String::from);
        let arguments = [&detach, command].concat();
        let message =
            json!({"process": {"cmd": "/bin/sh", "args": arguments, "cwd": "/"}, "stdin": false})
                .to_string();
        let request = self.api.request(
            Method::POST,
            below(&secure_url(&ingress.url)?, &["process.Process", "Start"]),
        )?;
        let request = ingress
            .headers
            .iter()
            .fold(request, |request, (name, value)| {
                request.header(*name, value)
            });
        let request = request
            .basic_auth("root", None::<&str>)
            .header("x-access-token", text_at(&sandbox, "/envdAccessToken")?)
            .header(header::CONTENT_TYPE, "application/connect+json")
            .header("connect-protocol-version", "1")
            .body(
                [
                    &[0][..],
                    &deskbox_proto::units::count(message.len()).to_be_bytes(),
                    message.as_bytes(),
                ]
                .concat(),
            );
        let mut stream = &self
            .api
            .send(request)
            .await?
            .bytes()
            .await
            .unwrap_or_default()[..];
        while let Some((&[flags, length @ ..], rest)) = stream.split_first_chunk::<5>()
            && let Some((message, rest)) =
                rest.split_at_checked(u32::from_be_bytes(length) as usize)
        {
            let message: Value = serde_json::from_slice(message).unwrap_or_default();
            match message["error"]["message"].as_str() {
                Some(problem) => {
                    return Err(Error::precondition(self.api.quote(problem).await)
                        .within("E2B did not start the agent"));
                }
                None if flags == END_OF_STREAM => return Ok(()),
                None => stream = rest,
            }
        }
        Err(Error::unavailable("E2B's answer to starting the agent was cut off").with_retry(true))
    }

    async fn reach(&self, id: &str) -> Result<Ingress> {
        Ok(self.way_to(id, LONE_PORT).await?.0)
    }

    async fn extend(&self, id: &str, time: Duration) -> Result<()> {
        self.post(
            &["sandboxes", id, "timeout"],
            json!({"timeout": time.as_secs()}),
        )
        .await
        .map(drop)
    }

    async fn rest(&self, id: &str, keep: Keeps) -> Result<()> {
        self.post(
            &["sandboxes", id, "pause"],
            json!({"memory": keep == Keeps::Memory}),
        )
        .await
        .map(drop)
    }

    async fn wake(&self, id: &str, _: &State, time: Duration) -> Result<()> {
        let has_memory = self.get(&["sandboxes", id]).await?["envdUnresponsiveAtPause"] != true;
        self.post(
            &["v2", "sandboxes", id, "connect"],
            json!({"timeout": time.as_secs(), "memory": has_memory}),
        )
        .await
        .map(drop)
    }

    async fn remove(&self, id: &str) -> Result<()> {
        self.api
            .send(self.request(Method::DELETE, &["sandboxes", id]).await?)
            .await
            .map(drop)
    }
}
