//! Which boxes a model may use, make and remove.

use std::time::Duration;

use deskbox_fleet::{stops_itself, way_to_the_host};
use deskbox_proto::{
    Error, ErrorCode, Result,
    json::short_form,
    transport::Transport,
    units::to_wire,
    v1::{
        BoxInfo, BoxRequest, BoxState, BuildImageRequest, CreateBoxRequest, ListBoxesRequest,
        RemoveBoxRequest, fleet_client::FleetClient,
    },
};
use prost::Message;
use prost_reflect::{DynamicMessage, Value};
use rmcp::{RoleServer, model::ProgressNotificationParam, service::RequestContext};

/// It marks a box that a model made, or that its owner has given to models.
const LABEL: &str = "mcp";
/// Models seldom remove their boxes.
const IDLE_STOP: Duration = Duration::from_secs(3600);

pub struct Boxes<'a> {
    fleet: FleetClient<Transport>,
    only: Option<&'a str>,
}

fn is_given_to_models(info: &BoxInfo) -> bool {
    info.labels.contains_key(LABEL)
}

fn check_may_use(info: &BoxInfo) -> Result<()> {
    let way = way_to_the_host(info.spec.as_ref(), info.placement.as_ref())
        .map(|way| format!("has {way}"));
    let reason =
        way.or_else(|| (!info.address.is_empty()).then(|| "is somebody's own desktop".to_owned()));
    match reason.filter(|_| !is_given_to_models(info)) {
        Some(reason) => Err(not_given(info, &reason)),
        None => Ok(()),
    }
}

fn not_given(info: &BoxInfo, reason: &str) -> Error {
    Error::denied(format!(
        "box {} {reason}, and was not given to models",
        info.id
    ))
    .with_hint(format!(
        "only the user can give it, with `deskbox touch {} --label {LABEL}=yes`",
        info.id
    ))
}

/// A box's record also holds its environment, which is no business of a model's.
fn describe(info: &BoxInfo) -> String {
    let name = if info.name.is_empty() {
        String::new()
    } else {
        format!(" ({})", info.name)
    };
    let size = info
        .spec
        .as_ref()
        .and_then(|spec| spec.size)
        .unwrap_or_default();
    let owned = if info.address.is_empty() {
        ""
    } else {
        "; it is a person's own desktop, where nothing can be reset"
    };
    format!(
        "box {}{name} is {}, with a {size} screen{owned}",
        info.id,
        short_form::<BoxState>(info.state().as_str_name())
    )
}

impl<'a> Boxes<'a> {
    pub async fn is_only_an_attached_one(&mut self) -> bool {
        let Some(only) = self.only else { return false };
        self.fleet
            .get_box(BoxRequest {
                r#box: only.to_owned(),
            })
            .await
            .is_ok_and(|info| !info.get_ref().address.is_empty())
    }

    pub fn new(transport: &Transport, only: Option<&'a str>) -> Self {
        Self {
            fleet: FleetClient::new(transport.clone()),
            only,
        }
    }

    async fn named_in(&self, request: &DynamicMessage) -> Result<BoxInfo> {
        let given = request
            .get_field_by_name("box")
            .and_then(|name| Some(name.as_str()?.to_owned()))
            .filter(|name| !name.is_empty());
        let missing = || {
            Error::invalid("`box` is missing")
                .with_hint("`create_box` starts one, and `list_boxes` lists those that exist")
        };
        let r#box = self
            .only
            .or(given.as_deref())
            .ok_or_else(missing)?
            .to_owned();
        let info = self
            .fleet
            .clone()
            .get_box(BoxRequest { r#box })
            .await?
            .into_inner();
        match given.filter(|given| {
            self.only.is_some() && !info.id.starts_with(given) && info.name != *given
        }) {
            Some(_) => Err(
                Error::denied(format!("these tools are only for box {}", info.id))
                    .with_hint("leave `box` out"),
            ),
            None => Ok(info),
        }
    }

    /// Points a request at its box by id, so that what was checked is what is used. Returns what the model must know of that box.
    pub async fn admit(&self, request: &mut DynamicMessage) -> Result<Option<String>> {
        let info = match self.named_in(request).await {
            // A box that runs alone has no fleet, and takes any name.
            Err(error) if error.code() == ErrorCode::Unsupported && self.only.is_some() => {
                return Ok(None);
            }
            info => info?,
        };
        if self.only.is_none() {
            check_may_use(&info)?;
        }
        request.set_field_by_name("box", Value::String(info.id.clone()));

        let why = match info.state() {
            BoxState::Stopped if stops_itself(&info) => "had been stopped".to_owned(),
            BoxState::Failed if stops_itself(&info) => format!("had failed ({})", info.failure),
            _ => return Ok(None),
        };
        self.fleet
            .clone()
            .resume_box(BoxRequest { r#box: info.id })
            .await?;
        Ok(Some(format!(
            "The box {why}, and was started again. Its files are kept, but its windows, tabs and references are gone."
        )))
    }

    /// Gives the box's id, and what the model is told of it.
    pub async fn create(
        &self,
        template: &CreateBoxRequest,
        asked: &DynamicMessage,
        context: &RequestContext<RoleServer>,
    ) -> Result<(String, String)> {
        let mut request = template.clone();
        request
            .merge(&asked.encode_to_vec()[..])
            .expect("it was just encoded");
        // Of two values for a variable, the owner's holds.
        request
            .spec
            .get_or_insert_default()
            .env
            .extend(template.spec.iter().flat_map(|spec| spec.env.clone()));
        request
            .labels
            .entry(LABEL.to_owned())
            .or_insert_with(|| "made".to_owned());
        request
            .placement
            .get_or_insert_default()
            .idle_stop
            .get_or_insert(to_wire(IDLE_STOP));
        // A first build takes minutes, and a host waits longer for a call that reports progress.
        let image = BuildImageRequest {
            spec: request.spec.clone(),
            placement: request.placement.clone(),
            refresh: false,
        };
        let (mut steps, mut reported) = (
            self.fleet.clone().build_image(image).await?.into_inner(),
            0.0,
        );
        while let Some(step) = steps.message().await? {
            if let Some(token) = context
                .meta
                .get_progress_token()
                .filter(|_| step.image.is_empty() && step.fraction > reported)
            {
                reported = step.fraction;
                let progress = ProgressNotificationParam::new(token, step.fraction)
                    .with_total(1.0)
                    .with_message(step.step);
                let _ = context.peer.notify_progress(progress).await;
            }
        }
        let info = self.fleet.clone().create_box(request).await?.into_inner();
        let ports = info
            .placement
            .iter()
            .flat_map(|placement| &placement.host_ports)
            .map(|port| format!("Its localhost:{port} is the user's own."));
        let mounts = info
            .placement
            .iter()
            .flat_map(|placement| &placement.mounts)
            .map(|mount| format!("{} is a folder of the user's.", mount.target));
        let lines: Vec<_> = [describe(&info)]
            .into_iter()
            .chain(ports)
            .chain(mounts)
            .chain(info.warnings.iter().cloned())
            .collect();
        Ok((info.id, lines.join("\n")))
    }

    pub async fn list(&self) -> Result<String> {
        let all = self
            .fleet
            .clone()
            .list_boxes(ListBoxesRequest::default())
            .await?
            .into_inner()
            .boxes;
        let lines: Vec<_> = all
            .iter()
            .filter(|info| check_may_use(info).is_ok())
            .map(describe)
            .collect();
        Ok(if lines.is_empty() {
            "There are no boxes.".to_owned()
        } else {
            lines.join("\n")
        })
    }

    pub async fn remove(&self, request: &DynamicMessage) -> Result<String> {
        let info = self.named_in(request).await?;
        if !is_given_to_models(&info) {
            return Err(not_given(&info, "is the user's to remove"));
        }
        self.fleet
            .clone()
            .remove_box(RemoveBoxRequest {
                r#box: info.id.clone(),
                force: false,
            })
            .await?;
        Ok(format!("box {} has been removed", info.id))
    }
}
