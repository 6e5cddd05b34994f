//! Named background processes. Init keeps them, so their logs and statuses outlive the server.

use std::{path::Path, sync::Arc};

use deskbox_proto::{Error, Result, text};
use rustix::process::{Signal, kill_process_group};
use tokio::sync::watch;

use super::Init;
use crate::{
    control::Job,
    invocation::{Invocation, TIMEOUT_STATUS, exit_code},
    logs,
    session::User,
};

const MAX_JOBS: usize = 256;
const DESKTOP_NAMES: [&str; 5] = ["display", "bus", "server", "browser", "recorder"];

/// Oldest first.
#[derive(Default)]
pub struct Jobs(watch::Sender<Vec<Job>>);

impl Jobs {
    pub fn list(&self) -> Vec<Job> {
        self.0.borrow().clone()
    }

    pub async fn ended(&self, pid: u32) -> Result<Job> {
        let find = |jobs: &Vec<Job>| jobs.iter().rfind(|job| job.pid == pid).cloned();
        let mut changes = self.0.subscribe();
        let jobs = changes
            .wait_for(|jobs| find(jobs).is_none_or(|job| job.exit_code.is_some()))
            .await;
        jobs.ok()
            .and_then(|jobs| find(&jobs))
            .ok_or_else(|| Error::not_found(format!("there is no job with the id {pid}")))
    }
}

fn is_taken(init: &Init, name: &str) -> bool {
    let stem = name
        .rsplit_once('-')
        .filter(|(_, screen)| screen.parse::<u8>().is_ok())
        .map_or(name, |(stem, _)| stem);
    DESKTOP_NAMES.contains(&stem)
        || init.programs.contains_key(stem)
        || init
            .jobs
            .0
            .borrow()
            .iter()
            .any(|job| job.name == name && job.exit_code.is_none())
}

fn choose_name(init: &Init, wanted: String, invocation: &Invocation) -> Result<String> {
    if wanted.is_empty() {
        let program = invocation
            .argv
            .first()
            .and_then(|program| Path::new(program).file_name()?.to_str())
            .unwrap_or_default();
        let stem =
            if program.len() < 50 && text::check_name(program, "").is_ok() && !program.is_empty() {
                program
            } else {
                "job"
            };
        let mut names = [stem.to_owned()]
            .into_iter()
            .chain((2..).map(|number| format!("{stem}.{number}")));
        return Ok(names.find(|name| !is_taken(init, name)).unwrap_or_default());
    }
    text::check_name(&wanted, "a process's")?;
    match wanted.parse::<u32>() {
        Ok(_) => Err(Error::invalid(format!(
            "the name {wanted:?} would read as a process id"
        ))),
        _ if is_taken(init, &wanted) => Err(Error::taken(format!(
            "a process named {wanted:?} is running"
        ))
        .with_hint("choose another name, or kill it first")),
        _ => Ok(wanted),
    }
}

pub fn spawn(init: &Arc<Init>, name: String, invocation: &Invocation) -> Result<Job> {
    let name = choose_name(init, name, invocation)?;
    if init
        .jobs
        .0
        .borrow()
        .iter()
        .filter(|job| job.exit_code.is_none())
        .count()
        >= MAX_JOBS
    {
        return Err(Error::exhausted(format!(
            "a box has at most {MAX_JOBS} named processes"
        )));
    }
    let mut command = invocation.command(&init.session)?;
    logs::remove(&name);
    let child = logs::attach(&mut command, &name, User::chosen(invocation.root))
        .and_then(|()| init.reaper.spawn(command));
    let child = child
        .map_err(|error| invocation.explain(error))
        .inspect_err(|_| logs::remove(&name))?;
    let (leader, pid) = (child.pid, child.pid.as_raw_pid().unsigned_abs());
    let job = Job {
        name,
        pid,
        command: text::shorten(&invocation.argv.join(" "), 200),
        root: invocation.root,
        exit_code: None,
    };
    init.jobs.0.send_modify(|jobs| {
        jobs.retain(|earlier| earlier.name != job.name);
        if let Some(oldest) = jobs
            .iter()
            .position(|earlier| earlier.exit_code.is_some())
            .filter(|_| jobs.len() >= MAX_JOBS)
        {
            logs::remove(&jobs.remove(oldest).name);
        }
        jobs.push(job.clone());
    });

    let (init, expiry) = (init.clone(), invocation.expiry());
    tokio::spawn(async move {
        let code = tokio::select! {
            status = child.ended() => exit_code(status),
            () = expiry => {
                let _ = kill_process_group(leader, Signal::KILL);
                TIMEOUT_STATUS
            }
        };
        init.jobs.0.send_modify(|jobs| {
            jobs.iter_mut()
                .filter(|job| job.pid == pid && job.exit_code.is_none())
                .for_each(|job| job.exit_code = Some(code))
        });
    });
    Ok(job)
}
