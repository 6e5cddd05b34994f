//! Vercel Sandbox, as the client in its npm package `@vercel/sandbox` 5.3 describes it.
//!
//! A sandbox is known by its name, and runs in one session after another.

use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use deskbox_proto::{Error, ErrorCode, Result, boot::LONE_PORT};
use http::Method;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::{
    Progress,
    cloud::{
        api::{Api, below, if_found, items_at, secure_url, text_at},
        images::Build,
        vendor::{Ingress, Keeps, Order, Provider, Setting, State, Vendor, one_or_even},
    },
    image::Destination,
};

pub const PROVIDER: Provider = Provider {
    name: "vercel",
    title: "Vercel",
    endpoint: "https://api.vercel.com",
    endpoint_variable: None,
    key_variables: &["VERCEL_TOKEN"],
    settings: &[
        Setting {
            name: "team",
            variable: Some("VERCEL_TEAM_ID"),
            is_required: true,
        },
        Setting {
            name: "project",
            variable: Some("VERCEL_PROJECT_ID"),
            is_required: true,
        },
        Setting {
            name: "registry",
            variable: Some("VERCEL_VCR_REGISTRY"),
            is_required: false,
        },
    ],
    lifetime: Some(Duration::from_secs(45 * 60)),
    can_extend: true,
    keeps: Keeps::Files,
    passing_codes: &[
        "image_not_ready",
        "sandbox_stopping",
        "sandbox_snapshotting",
    ],
    lasting_codes: &[],
    open: |api| Box::new(Vercel { api }),
};

const REPOSITORY: &str = "deskbox";
const MIB_PER_CPU: u64 = 2048;

struct Vercel {
    api: Api,
}

impl Vercel {
    fn setting(&self, name: &str) -> &str {
        self.api.setting(name).unwrap_or_default()
    }

    async fn request(&self, method: Method, path: &[&str]) -> Result<RequestBuilder> {
        let request = self.api.request(method, below(&self.api.endpoint, path))?;
        Ok(request
            .bearer_auth(self.api.key().await?)
            .query(&[("teamId", self.setting("team"))]))
    }

    async fn named(&self, method: Method, name: &str, flag: (&str, bool)) -> Result<Value> {
        let request = self.request(method, &["v2", "sandboxes", name]).await?;
        self.api
            .json(
                request
                    .query(&[("projectId", self.setting("project"))])
                    .query(&[flag]),
            )
            .await
    }

    async fn get(&self, name: &str) -> Result<Value> {
        self.named(Method::GET, name, ("resume", false)).await
    }

    async fn tell_session(&self, sandbox: &Value, action: &str, body: Value) -> Result<()> {
        let request = self
            .request(
                Method::POST,
                &[
                    "v2",
                    "sandboxes",
                    "sessions",
                    &text_at(sandbox, "/session/id")?,
                    action,
                ],
            )
            .await?;
        self.api
            .send(if body.is_null() {
                request
            } else {
                request.json(&body)
            })
            .await
            .map(drop)
    }

    /// The registry knows the team and the project by their names.
    async fn destination(&self, tag: &str) -> Result<Destination> {
        let team = self
            .api
            .json(
                self.request(Method::GET, &["v2", "teams", self.setting("team")])
                    .await?,
            )
            .await?;
        let project = self
            .api
            .json(
                self.request(Method::GET, &["v9", "projects", self.setting("project")])
                    .await?,
            )
            .await?;
        let registry = self.api.setting("registry").unwrap_or("vcr.vercel.com");
        Destination::new(
            &secure_url(&if registry.contains("://") {
                registry.to_owned()
            } else {
                format!("https://{registry}")
            })?,
            format!(
                "{}/{}/{REPOSITORY}",
                text_at(&team, "/slug")?,
                text_at(&project, "/name")?
            ),
            tag,
            (self.setting("team").to_owned(), self.api.key().await?),
        )
    }
}

#[async_trait]
impl Vendor for Vercel {
    /// Vercel builds nothing, so the image is built here and pushed to the project's registry.
    async fn build(&self, build: &Build, progress: &Progress) -> Result<String> {
        let to = self.destination(&build.name).await?;
        let push = async {
            if to.exists().await? {
                Ok(())
            } else {
                build.push(&to, progress).await
            }
        };
        match push.await {
            Ok(()) => Ok(format!("{REPOSITORY}:{}", build.name)),
            Err(error) => Err(Error {
                message: self.api.quote(&error.message).await,
                ..error
            }),
        }
    }

    async fn create(&self, order: &Order) -> Result<String> {
        let policy = match &order.domains {
            None => json!({"mode": "allow-all"}),
            Some(domains) if domains.is_empty() => json!({"mode": "deny-all"}),
            Some(domains) => {
                json!({"allow": Value::from_iter(domains.iter().map(|name| (name, json!([]))))})
            }
        };
        let body = json!({
            "projectId": self.setting("project"), "name": order.name, "image": order.image, "tags": order.labels, "ports": [LONE_PORT],
            "timeout": order.timeout.as_secs() * 1000, "networkPolicy": policy,
            "resources": {"vcpus": one_or_even(order.memory_mib.div_ceil(MIB_PER_CPU).max(order.cpus.into()))},
            "persistent": true, "snapshotExpiration": 0, "keepLastSnapshots": {"count": 1, "deleteEvicted": true},
        });
        match self
            .api
            .json(
                self.request(Method::POST, &["v3", "sandboxes"])
                    .await?
                    .json(&body),
            )
            .await
        {
            // A name that an earlier try has taken is refused like any bad request.
            Err(error) if error.code() == ErrorCode::FailedPrecondition && !error.retryable => {
                if_found(self.get(&order.name).await)?.ok_or(error)
            }
            made => made,
        }
        .and_then(|made| text_at(&made, "/sandbox/name"))
    }

    async fn find(
        &self,
        (label, value): (&str, &str),
        cursor: Option<&str>,
    ) -> Result<(Vec<String>, Option<String>)> {
        let request = self.request(Method::GET, &["v2", "sandboxes"]).await?;
        let page = self
            .api
            .json(request.query(&[
                ("project", Some(self.setting("project"))),
                ("tags", Some(&format!("{label}:{value}"))),
                ("cursor", cursor),
            ]))
            .await?;
        let names = items_at(&page, "/sandboxes")?
            .iter()
            .filter(|sandbox| sandbox["tags"][label] == value)
            .map(|sandbox| text_at(sandbox, "/name"));
        Ok((
            names.collect::<Result<_>>()?,
            page["pagination"]["next"].as_str().map(str::to_owned),
        ))
    }

    async fn state(&self, id: &str) -> Result<State> {
        let found = self.get(id).await?;
        let snapshot = &found["sandbox"]["currentSnapshotId"];
        Ok(
            match found["session"]["status"].as_str().unwrap_or_default() {
                "running" => State::Running,
                "stopped" => State::Stopped,
                "failed" | "aborted"
                    if snapshot.is_string()
                        && *snapshot == found["session"]["sourceSnapshotId"] =>
                {
                    State::Reverted
                }
                "failed" | "aborted" if snapshot.is_string() => State::Stopped,
                status @ ("failed" | "aborted") => State::Gone(format!("its session has {status}")),
                _ => State::Changing,
            },
        )
    }

    async fn launch(&self, id: &str, command: &[String]) -> Result<()> {
        // The image starts as root, and has no `sudo`.
        let body = json!({"command": command[0], "args": command[1..], "cwd": "/", "env": {}, "sudo": false});
        self.tell_session(&self.get(id).await?, "cmd", body).await
    }

    async fn reach(&self, id: &str) -> Result<Ingress> {
        let found = self.get(id).await?;
        let route = items_at(&found, "/routes")?
            .iter()
            .find(|route| route["port"] == LONE_PORT);
        Ok(Ingress {
            url: text_at(
                route.ok_or_else(|| Error::unavailable("the box's sandbox has no route"))?,
                "/url",
            )?,
            headers: Vec::new(),
        })
    }

    /// Vercel adds to a session's time, so only what is missing is asked for.
    async fn extend(&self, id: &str, time: Duration) -> Result<()> {
        let found = self.get(id).await?;
        let milliseconds = |name: &str| found["session"][name].as_u64().map(Duration::from_millis);
        let began = SystemTime::UNIX_EPOCH
            + milliseconds("startedAt")
                .or(milliseconds("createdAt"))
                .unwrap_or_default();
        match (SystemTime::now() + time)
            .duration_since(began + milliseconds("timeout").unwrap_or_default())
            .unwrap_or_default()
            .as_secs()
        {
            0 => Ok(()),
            missing => {
                self.tell_session(
                    &found,
                    "extend-timeout",
                    json!({"duration": missing * 1000}),
                )
                .await
            }
        }
    }

    async fn rest(&self, id: &str, _: Keeps) -> Result<()> {
        self.tell_session(&self.get(id).await?, "stop", Value::Null)
            .await
    }

    async fn wake(&self, id: &str, _: &State, _: Duration) -> Result<()> {
        self.named(Method::GET, id, ("resume", true))
            .await
            .map(drop)
    }

    async fn remove(&self, id: &str) -> Result<()> {
        self.named(Method::DELETE, id, ("deleteOrphanSnapshots", true))
            .await
            .map(drop)
    }
}
