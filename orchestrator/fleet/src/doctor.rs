//! Checks of the server's runtimes, and of a running box.

use std::{sync::Arc, time::Duration};

use deskbox_proto::{
    Error, Result,
    check::check,
    transport::Transport,
    units::show_bytes,
    v1::{
        BoxInfo, BoxRequest, Capability, Check, ConfinementResponse, ExecRequest, Feature,
        ListFilesRequest, Network, Verdict, agent_client::AgentClient,
        attachment_client::AttachmentClient, files_client::FilesClient,
        processes_client::ProcessesClient,
    },
};

use crate::Fleet;

/// A box that is not frozen answers far sooner.
const FROZEN_PATIENCE: Duration = Duration::from_millis(300);
const CHECK_DEADLINE: Duration = Duration::from_secs(30);

async fn probe(name: &str, attempt: impl Future<Output = Result<String>>) -> Check {
    let outcome = tokio::time::timeout(CHECK_DEADLINE, attempt).await;
    check(
        name,
        Verdict::Failed,
        outcome.unwrap_or_else(|_| Err(Error::timeout("the box did not answer within 30s"))),
    )
}

fn finding(holds: bool, found: String) -> Result<String> {
    if holds {
        Ok(found)
    } else {
        Err(Error::precondition(found))
    }
}

impl Fleet {
    /// A runtime that cannot run boxes is only a warning while another can.
    pub async fn check(&self) -> Vec<Check> {
        let mut reports = Vec::new();
        for host in self
            .hosts
            .all()
            .into_iter()
            .filter(|host| host.room().boxes > 0)
        {
            if !host.is_fallback() || host.is_cloud() || host.offer().await.is_ok() {
                reports.push((host.config.name.clone(), host.runtime.check().await));
            }
        }
        let is_any_sound = reports.iter().any(|(_, checks)| {
            checks
                .iter()
                .all(|check| check.verdict() != Verdict::Failed)
        });
        let are_several = reports.len() > 1;
        let word = |runtime: &str, mut check: Check| {
            if is_any_sound && check.verdict() == Verdict::Failed {
                check.set_verdict(Verdict::Warning);
            }
            if are_several {
                check.name = format!("{runtime}: {}", check.name);
            }
            check
        };
        reports
            .iter()
            .flat_map(|(runtime, checks)| checks.iter().map(|check| word(runtime, check.clone())))
            .collect()
    }

    pub async fn check_box(self: &Arc<Self>, selector: &str) -> Result<Vec<Check>> {
        let (visit, info) = (self.visit(selector).await?, self.get(selector)?);
        let agent = visit.agent();
        let mut checks = check_desktop(&agent, &info).await;
        if !info.address.is_empty() {
            return Ok(checks);
        }
        // A vendor's limits and firewall are outside what a box can see.
        if !visit.entry().host.is_cloud() {
            match AgentClient::new(agent.clone())
                .confinement(BoxRequest::default())
                .await
            {
                Ok(found) => checks.extend(check_limits(&info, found.get_ref())),
                Err(status) => checks.push(check("limits", Verdict::Failed, Err(status.into()))),
            }
        }
        if info
            .capabilities()
            .any(|capability| capability == Capability::Pause)
        {
            // A caller who leaves must not leave the box paused.
            let (fleet, id) = (self.clone(), info.id.clone());
            checks.push(
                probe(
                    "pause",
                    deskbox_proto::serve::to_the_end(
                        async move { fleet.check_pause(&id, agent).await },
                    ),
                )
                .await,
            );
        }
        checks.extend(info.warnings.iter().map(|warning| {
            check(
                "warning",
                Verdict::Warning,
                Err(Error::unsupported(warning)),
            )
        }));
        Ok(checks)
    }

    async fn check_pause(self: &Arc<Self>, id: &str, agent: Transport) -> Result<String> {
        let mut agent = AgentClient::new(agent);
        self.pause(id).await?;
        let is_frozen = !matches!(
            tokio::time::timeout(FROZEN_PATIENCE, agent.ready(BoxRequest::default())).await,
            Ok(Ok(_))
        );
        self.resume(id).await?;
        agent.ready(BoxRequest::default()).await?;
        finding(
            is_frozen,
            if is_frozen {
                "it froze, and thawed"
            } else {
                "it kept running"
            }
            .to_owned(),
        )
    }
}

async fn check_desktop(agent: &Transport, info: &BoxInfo) -> Vec<Check> {
    let version = async {
        Ok(format!(
            "version {}",
            AgentClient::new(agent.clone())
                .ready(BoxRequest::default())
                .await?
                .get_ref()
                .agent_version
        ))
    };
    let processes = async {
        let request = ExecRequest {
            argv: ["id", "-u"].map(String::from).into(),
            ..ExecRequest::default()
        };
        let id = ProcessesClient::new(agent.clone())
            .exec(request)
            .await?
            .into_inner()
            .stdout;
        finding(
            id.trim()
                .parse::<u32>()
                .is_ok_and(|id| id > 0 || !info.address.is_empty()),
            format!(
                "they run as user {}",
                deskbox_proto::text::shorten(id.trim(), 20)
            ),
        )
    };
    let files = async {
        Ok(format!(
            "{} in the home folder",
            FilesClient::new(agent.clone())
                .list_files(ListFilesRequest::default())
                .await?
                .get_ref()
                .files
                .len()
        ))
    };
    let mut checks = vec![probe("agent", version).await];
    match AttachmentClient::new(agent.clone())
        .check_desktop(BoxRequest::default())
        .await
    {
        Ok(found) => checks.extend(found.into_inner().checks),
        Err(status) => checks.push(check("desktop", Verdict::Failed, Err(status.into()))),
    }
    let is_off = |feature| !info.address.is_empty() && info.features().all(|has| has != feature);
    let off = |name| {
        check(
            name,
            Verdict::Ok,
            Ok("its owner has not allowed them".to_owned()),
        )
    };
    checks.push(if is_off(Feature::Commands) {
        off("processes")
    } else {
        probe("processes", processes).await
    });
    checks.push(if is_off(Feature::Files) {
        off("files")
    } else {
        probe("files", files).await
    });
    checks
}

/// Compares what the box was promised with what it finds.
fn check_limits(info: &BoxInfo, found: &ConfinementResponse) -> Vec<Check> {
    let (placement, network) = (
        info.placement.clone().unwrap_or_default(),
        info.spec.clone().unwrap_or_default().network(),
    );
    // A cgroup rounds its limit to pages, and a filesystem keeps some room for itself.
    let amount = |found: u64, promised: u64| {
        (promised > 0).then(|| {
            finding(
                (promised / 2..=promised + (1 << 20)).contains(&found),
                format!(
                    "{}, for a limit of {}",
                    show_bytes(found),
                    show_bytes(promised)
                ),
            )
        })
    };
    let cpus = finding(
        (found.cpus - placement.cpus).abs() < 0.01,
        format!("{} cores, for a limit of {}", found.cpus, placement.cpus),
    );
    let absent: Vec<_> = placement
        .mounts
        .iter()
        .map(|mount| mount.target.clone())
        .filter(|target| !found.mount_points.contains(target))
        .collect();
    let mounts = finding(
        absent.is_empty(),
        if absent.is_empty() {
            format!("{} in place", placement.mounts.len())
        } else {
            format!("missing: {}", absent.join(", "))
        },
    );
    let policy = match (found.reaches_reserved, found.may_change_firewall) {
        (true, _) => Err(Error::precondition("a packet left for a reserved address")),
        (_, true) => Err(Error::precondition(
            "its programs could change the firewall",
        )),
        _ => Ok("a reserved address is refused, and no program can change that".to_owned()),
    };
    [
        (
            "memory limit",
            amount(found.memory_bytes, placement.memory_bytes),
        ),
        ("CPU limit", (placement.cpus > 0.0).then_some(cpus)),
        ("disk limit", amount(found.disk_bytes, placement.disk_bytes)),
        ("mounts", (!placement.mounts.is_empty()).then_some(mounts)),
        (
            "network",
            (network != Network::Unrestricted).then_some(policy),
        ),
    ]
    .into_iter()
    .filter_map(|(name, outcome)| Some(check(name, Verdict::Failed, outcome?)))
    .collect()
}
