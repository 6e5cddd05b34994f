//! Daytona's API v2, as the generated models in its Python package `daytona` 2.26 describe it.

use std::{collections::BTreeMap, time::Duration};

use async_trait::async_trait;
use deskbox_proto::{Context, Error, ErrorCode, Result, boot::LONE_PORT};
use http::Method;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::{
    Progress,
    cloud::{
        api::{Api, below, if_found, items_at, secure_url, text_at},
        images::{Build, sha256},
        orders::START_PATIENCE,
        vendor::{Ingress, Keeps, Order, Provider, Setting, State, Vendor},
    },
    image::{BUILD_DEADLINE, context},
};

pub const PROVIDER: Provider = Provider {
    name: "daytona",
    title: "Daytona",
    endpoint: "https://api.daytona.com",
    endpoint_variable: Some("DAYTONA_V2_API_URL"),
    key_variables: &["DAYTONA_API_KEY"],
    settings: &[Setting {
        name: "region",
        variable: None,
        is_required: false,
    }],
    lifetime: None,
    can_extend: true,
    keeps: Keeps::Memory,
    passing_codes: &["SANDBOX_TRANSITION_IN_PROGRESS", "IMAGE_NOT_READY"],
    lasting_codes: &["LIMIT_EXCEEDED"],
    open: |api| Box::new(Daytona { api }),
};

const TOKEN_SECONDS: u64 = 300;

struct Daytona {
    api: Api,
}

impl Daytona {
    async fn request(&self, method: Method, path: &[&str]) -> Result<RequestBuilder> {
        Ok(self
            .api
            .request(method, below(&self.api.endpoint, path))?
            .bearer_auth(self.api.key().await?))
    }

    /// A body of `null` is none.
    async fn call(&self, method: Method, path: &[&str], body: Value) -> Result<Value> {
        let request = self.request(method, path).await?;
        self.api
            .json(if body.is_null() {
                request
            } else {
                request.json(&body)
            })
            .await
    }

    fn in_region(&self, mut body: Value) -> Value {
        if let Some(region) = self.api.setting("region") {
            body["region_id"] = region.into();
        }
        body
    }

    async fn submit(&self, build: &Build, progress: &Progress) -> Result<()> {
        let (steps, mut dockerfile) = (build.steps().await?, format!("FROM {}\n", build.base));
        dockerfile.extend(
            steps
                .iter()
                .map(|step| format!("COPY {} /\nRUN {}\n", step.file, step.command)),
        );
        let mut archive = context(
            &dockerfile,
            &steps.each_ref().map(|step| (step.file, &*step.contents)),
        )
        .context("cannot pack the build")?;
        let body = self.in_region(
            json!({"bytes": archive.len(), "sha256": sha256(&archive), "dockerfile": "Dockerfile"}),
        );
        let upload = self.call(Method::POST, &["build-contexts"], body).await?;
        let (id, region) = (text_at(&upload, "/id")?, text_at(&upload, "/region_id")?);
        if upload["state"] != "ready" {
            progress("Uploading the agent to Daytona", 0.05);
            for part in items_at(&upload, "/parts")? {
                let size = part["bytes"]
                    .as_u64()
                    .and_then(|size| usize::try_from(size).ok())
                    .unwrap_or(0)
                    .min(archive.len());
                self.api
                    .upload(
                        &text_at(part, "/url")?,
                        &BTreeMap::new(),
                        archive.split_to(size),
                    )
                    .await?;
            }
            self.call(
                Method::POST,
                &["build-contexts", &id, "complete"],
                json!({"region_id": region}),
            )
            .await?;
        }
        let body = json!({"name": build.name, "context_upload_id": id, "region_id": region, "cpu_arch": "amd64"});
        match self.call(Method::POST, &["images"], body).await {
            // Another server of the account is building the same.
            Err(error) if error.code() == ErrorCode::AlreadyExists => Ok(()),
            submitted => submitted.map(drop),
        }
    }
}

#[async_trait]
impl Vendor for Daytona {
    async fn build(&self, build: &Build, progress: &Progress) -> Result<String> {
        let path = ["images", &build.name];
        match if_found(self.call(Method::GET, &path, Value::Null).await)? {
            None => self.submit(build, progress).await?,
            // One that has failed keeps the name.
            Some(image) if image["status"] == "failed" => {
                self.call(Method::DELETE, &path, Value::Null).await?;
                self.submit(build, progress).await?;
            }
            Some(_) => {}
        }
        let look = || async {
            let image = self.call(Method::GET, &path, Value::Null).await?;
            match image["status"].as_str().unwrap_or_default() {
                "ready" => return Ok(Some(build.name.clone())),
                "failed" => {
                    return Err(Error::precondition(
                        self.api
                            .quote(image["error"].as_str().unwrap_or("Daytona gives no reason"))
                            .await,
                    ));
                }
                "building" => progress("Building at Daytona", 0.5),
                _ => progress("Waiting for a builder at Daytona", 0.1),
            }
            Ok(None)
        };
        self.api.poll("build the image", BUILD_DEADLINE, look).await
    }

    async fn create(&self, order: &Order) -> Result<String> {
        // Daytona's core has two threads.
        let cores = f64::from(order.cpus) / 2.0;
        let mut body = self.in_region(json!({
            "name": order.name, "idempotency_key": order.name, "image": order.image, "labels": order.labels, "persistent": true,
            "cpu_arch": "amd64", "cpu": cores, "cores_max": cores, "memory_mib": order.memory_mib, "memory_max_mib": order.memory_mib,
            "create_timeout_seconds": START_PATIENCE.as_secs(),
            "lifecycle_policy": {"timeout_seconds": order.timeout.as_secs(), "on_timeout": "pause", "idle_expiry_seconds": -1, "wake_on_request": false},
        }));
        match &order.domains {
            None => {}
            Some(domains) if domains.is_empty() => {
                body["network_policy"] = json!({"block_all": true})
            }
            // Daytona would otherwise end TLS itself, with an authority that the browser does not know.
            Some(domains) => {
                body["network_policy"] =
                    json!({"allow_domains": domains, "passthrough_domains": domains})
            }
        }
        text_at(&self.call(Method::POST, &["sandboxes"], body).await?, "/id")
    }

    async fn find(
        &self,
        (label, value): (&str, &str),
        cursor: Option<&str>,
    ) -> Result<(Vec<String>, Option<String>)> {
        let request = self
            .request(Method::GET, &["sandboxes", "search"])
            .await?
            .query(&[("labels", json!({label: value}).to_string())]);
        let page = match self.api.json(request.query(&[("cursor", cursor)])).await {
            // A deployment without search has a plain list, which knows no labels.
            Err(error) if matches!(error.code(), ErrorCode::Unsupported | ErrorCode::NotFound) => {
                self.api
                    .json(
                        self.request(Method::GET, &["sandboxes"])
                            .await?
                            .query(&[("cursor", cursor)]),
                    )
                    .await
            }
            page => page,
        }?;
        let is_wanted = |sandbox: &&Value| {
            sandbox["labels"][label] == value
                && sandbox["status"] != "deleted"
                && sandbox["status"] != "deleting"
        };
        let ids = items_at(&page, "/sandboxes")?
            .iter()
            .filter(is_wanted)
            .map(|sandbox| text_at(sandbox, "/id"));
        Ok((
            ids.collect::<Result<_>>()?,
            page["next_cursor"].as_str().map(str::to_owned),
        ))
    }

    async fn state(&self, id: &str) -> Result<State> {
        let sandbox = self
            .call(Method::GET, &["sandboxes", id], Value::Null)
            .await?;
        Ok(match sandbox["status"].as_str().unwrap_or_default() {
            _ if sandbox["start_pending"] == true => State::Changing,
            "running" => State::Running,
            "paused" => State::Paused,
            "stopped" => State::Stopped,
            status @ ("deleting" | "deleted" | "failed" | "lost") => {
                State::Gone(sandbox["error"].as_str().unwrap_or(status).to_owned())
            }
            _ => State::Changing,
        })
    }

    async fn launch(&self, id: &str, command: &[String]) -> Result<()> {
        let sandbox = self
            .call(Method::GET, &["sandboxes", id], Value::Null)
            .await?;
        // The toolbox is in the sandbox, where the account's key must not go.
        let token = self
            .call(
                Method::POST,
                &["sandboxes", id, "access-token"],
                json!({"operations": ["toolbox:exec"], "ports": [], "ttl_seconds": TOKEN_SECONDS}),
            )
            .await?;
        let toolbox = text_at(&sandbox, "/toolbox_proxy_url")?;
        let url = match ["{sandboxId}", "{sandbox_id}"]
            .into_iter()
            .find(|gap| toolbox.contains(gap))
        {
            Some(gap) => below(&secure_url(&toolbox.replace(gap, id))?, &["processes"]),
            None => below(&secure_url(&toolbox)?, &[id, "processes"]),
        };
        let request = self
            .api
            .request(Method::POST, url)?
            .bearer_auth(text_at(&token, "/access_token")?);
        self.api
            .send(request.json(&json!({"argv": command, "user": "root", "cwd": "/"})))
            .await?;
        self.call(
            Method::PUT,
            &["sandboxes", id, "ports", &LONE_PORT.to_string()],
            json!({"public": false}),
        )
        .await
        .map(drop)
    }

    async fn reach(&self, id: &str) -> Result<Ingress> {
        let preview = self
            .call(
                Method::POST,
                &[
                    "sandboxes",
                    id,
                    "ports",
                    &LONE_PORT.to_string(),
                    "preview-url",
                ],
                Value::Null,
            )
            .await?;
        Ok(Ingress {
            url: text_at(&preview, "/url")?,
            headers: vec![
                ("x-daytona-preview-token", text_at(&preview, "/token")?),
                ("x-daytona-skip-preview-warning", "true".to_owned()),
            ],
        })
    }

    async fn extend(&self, id: &str, time: Duration) -> Result<()> {
        let policy = json!({"timeout_seconds": time.as_secs(), "on_timeout": "pause"});
        self.call(
            Method::PATCH,
            &["sandboxes", id, "lifecycle-policy"],
            policy,
        )
        .await
        .map(drop)
    }

    async fn rest(&self, id: &str, keep: Keeps) -> Result<()> {
        self.call(
            Method::POST,
            &[
                "sandboxes",
                id,
                if keep == Keeps::Memory {
                    "pause"
                } else {
                    "stop"
                },
            ],
            Value::Null,
        )
        .await
        .map(drop)
    }

    async fn wake(&self, id: &str, from: &State, _: Duration) -> Result<()> {
        let body = json!({"queue_timeout_seconds": START_PATIENCE.as_secs()});
        self.call(
            Method::POST,
            &[
                "sandboxes",
                id,
                if *from == State::Paused {
                    "resume"
                } else {
                    "start"
                },
            ],
            body,
        )
        .await
        .map(drop)
    }

    async fn remove(&self, id: &str) -> Result<()> {
        self.call(Method::DELETE, &["sandboxes", id], Value::Null)
            .await
            .map(drop)
    }
}
