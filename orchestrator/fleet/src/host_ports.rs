//! Ports of the server's loopback, which a box finds on its own.

use std::time::Duration;

use deskbox_proto::{
    Result,
    tunnel::{BoxListener, Tunnels},
};

use crate::entry::Entry;

/// A box whose agent restarts, or that is paused, has nothing to wait on.
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

fn ports(entry: &Entry) -> impl Iterator<Item = u16> + use<> {
    entry
        .placement()
        .host_ports
        .into_iter()
        .filter_map(|port| port.try_into().ok())
}

/// Returns once the box listens on each.
pub async fn open(entry: &Entry) -> Result<()> {
    for port in ports(entry) {
        keep_open(
            entry,
            port,
            Some(
                Tunnels::new(entry.agent.clone(), entry.id.clone())
                    .listen(port)
                    .await?,
            ),
        );
    }
    Ok(())
}

pub fn reopen(entry: &Entry) {
    ports(entry).for_each(|port| keep_open(entry, port, None));
}

fn keep_open(entry: &Entry, port: u16, mut listener: Option<BoxListener>) {
    let tunnels = Tunnels::new(entry.agent.clone(), entry.id.clone());
    tokio::spawn(
        entry
            .run
            .lock()
            .clone()
            .run_until_cancelled_owned(async move {
                let mut pause = FIRST_PAUSE;
                loop {
                    if let Some(listener) = listener {
                        listener.forward("localhost", port, |_| {}).await;
                        pause = FIRST_PAUSE;
                    }
                    tokio::time::sleep(pause).await;
                    pause = (pause * 2).min(LONGEST_PAUSE);
                    listener = tunnels.clone().listen(port).await.ok();
                }
            }),
    );
}
