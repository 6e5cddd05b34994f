//! The steps that tell of a box's life, and of who has it.

use std::time::SystemTime;

use deskbox_proto::{
    json::{self, short_form},
    v1::{
        Approve, BoxChange, BoxEvent, BoxInfo, BoxState, CreateBoxRequest, Custody, StepKind,
        TraceInfo, TraceStep,
    },
};
use prost::Message;

use super::{
    keeper::{Keeper, Record, Summary},
    masking,
};

pub fn step(kind: StepKind, name: &str, subject: &str) -> TraceStep {
    TraceStep {
        kind: kind.into(),
        name: name.to_owned(),
        subject: subject.to_owned(),
        started_at: Some(SystemTime::now().into()),
        ..TraceStep::default()
    }
}

fn custody_steps(old: &Custody, new: &Custody) -> Vec<TraceStep> {
    let [was, is] =
        [old, new].map(|custody| custody.takeover.as_ref().map(|takeover| &takeover.id));
    let mut told = Vec::new();
    told.extend((was.is_some() && was != is).then(|| ("handback", String::new())));
    told.extend(
        new.help
            .iter()
            .filter(|help| !old.help.contains(help))
            .map(|help| ("help", help.reason.clone())),
    );
    told.extend(
        new.approvals
            .iter()
            .filter(|asked| old.approvals.iter().all(|known| known.id != asked.id))
            .map(|asked| ("approval", asked.operation.clone())),
    );
    told.extend(new.takeover.iter().filter(|_| was != is).map(|takeover| {
        (
            "takeover",
            if takeover.shared {
                "shared"
            } else {
                "exclusive"
            }
            .to_owned(),
        )
    }));
    for (name, these, others) in [("release", old, new), ("lease", new, old)] {
        told.extend(
            these
                .leases
                .iter()
                .filter(|lease| !others.leases.contains(lease))
                .map(|lease| (name, format!("screen {} by {}", lease.screen, lease.holder))),
        );
    }
    told.into_iter()
        .map(|(name, subject)| step(StepKind::Custody, name, &subject))
        .collect()
}

impl Keeper {
    fn summary_of(&mut self, info: &BoxInfo) -> &mut Summary {
        let summary = self
            .traces
            .entry(info.id.clone())
            .or_insert_with(|| Summary {
                info: TraceInfo {
                    id: info.id.clone(),
                    started_at: info.created_at,
                    ..TraceInfo::default()
                },
                state: info.state,
                ..Summary::default()
            });
        (summary.info.name, summary.info.labels) = (info.name.clone(), info.labels.clone());
        summary.info.restricted |= info
            .spec
            .as_ref()
            .is_some_and(|spec| spec.approve().any(|kind| kind == Approve::All));
        self.batch.changed.insert(info.id.clone());
        summary
    }

    pub fn resume(&mut self, info: &BoxInfo) {
        if !self.traces.contains_key(&info.id) {
            self.summary_of(info);
            self.add_gap(&info.id, "its start was not stored");
        }
    }

    pub fn begin(&mut self, info: &BoxInfo, request: &CreateBoxRequest) {
        self.summary_of(info);
        let mut shown = json::to_dynamic(request);
        masking::conceal(&mut shown);
        let origin = request
            .spec
            .as_ref()
            .map(|spec| &spec.checkpoint)
            .filter(|name| !name.is_empty());
        let subject = match info.address.as_str() {
            "" => format!("on {} from {}", info.runtime, origin.unwrap_or(&info.image)),
            address => format!("by attaching {address}"),
        };
        let mut step = TraceStep {
            arguments: masking::shown(json::encode_given(&shown)).to_string(),
            ..step(StepKind::Lifecycle, "created", &subject)
        };
        masking::hide(&self.masks, &mut step);
        let sealed = self.seal(
            &info.id,
            &[
                "create_box".into(),
                bytes::Bytes::new(),
                request.encode_to_vec().into(),
            ],
        );
        self.append(
            &info.id,
            Record {
                step,
                sealed,
                obstacle: String::new(),
            },
            &[],
        );
    }

    pub fn note(&mut self, event: &BoxEvent) {
        // A late word of a box that has gone must not begin its trace anew.
        let is_known = |info: &&BoxInfo| {
            event.change() == BoxChange::Created || self.traces.contains_key(&info.id)
        };
        let Some(info) = event.r#box.as_ref().filter(is_known) else {
            return;
        };
        let (summary, custody) = (
            self.summary_of(info),
            info.custody.clone().unwrap_or_default(),
        );
        let mut steps = custody_steps(&summary.custody, &custody);
        if event.change() == BoxChange::Removed {
            summary.info.ended = true;
            steps.push(step(StepKind::Lifecycle, "removed", &event.reason));
        } else if summary.state != info.state {
            steps.push(step(
                StepKind::Lifecycle,
                &short_form::<BoxState>(info.state().as_str_name()),
                &info.failure,
            ));
        }
        // A call that waits for approval is traced by itself, and masked as this is not.
        let approvals = custody
            .approvals
            .iter()
            .map(|asked| deskbox_proto::v1::Approval {
                id: asked.id.clone(),
                ..Default::default()
            })
            .collect();
        (summary.state, summary.custody) = (
            info.state,
            Custody {
                approvals,
                ..custody
            },
        );
        for mut step in steps {
            step.started_at = event.at;
            masking::hide(&self.masks, &mut step);
            let obstacle = if step.name == "takeover" {
                "a person took over here, and what they did is not kept"
            } else {
                ""
            };
            self.append(
                &info.id,
                Record {
                    step,
                    sealed: Vec::new(),
                    obstacle: obstacle.to_owned(),
                },
                &[],
            );
        }
        if event.change() == BoxChange::Removed {
            self.passwords.remove(&info.id);
        }
    }
}
