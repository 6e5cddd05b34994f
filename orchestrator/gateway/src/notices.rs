//! Getting a box's questions to a person: through whoever attends, or through the webhook.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Weak},
    time::{Duration, SystemTime},
};

use deskbox_proto::{
    Error, Result,
    guard::random_hex,
    json, root_cause,
    text::shorten,
    units::time_left,
    v1::{
        Approval, BoxChange, BoxInfo, Decision, HelpWanted, ListBoxesRequest,
        custody_change::Change,
    },
};
use futures::StreamExt;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use url::Url;

use crate::{
    caller::Caller,
    links::WATCHING_LIFE,
    tickets::{Right, Ticket, Tickets},
};

const WEBHOOK_DEADLINE: Duration = Duration::from_secs(10);
/// The pause before each try.
const TRIES: [Duration; 3] = [
    Duration::ZERO,
    Duration::from_secs(1),
    Duration::from_secs(4),
];
/// A box can ask as often as it likes, and must not flood the receiver.
const POSTS_AT_ONCE: usize = 64;

pub struct Notices {
    tickets: Tickets,
    webhook: Option<Url>,
    /// The boxes that each person is looking after.
    attendants: Mutex<Vec<Weak<ListBoxesRequest>>>,
    posts: Semaphore,
}

impl Notices {
    pub fn new(tickets: Tickets, webhook: Option<Url>) -> Arc<Self> {
        Arc::new(Self {
            tickets,
            webhook,
            attendants: Mutex::default(),
            posts: Semaphore::new(POSTS_AT_ONCE),
        })
    }

    /// Somebody attends to these boxes for as long as the result lasts.
    pub fn attend(&self, filter: ListBoxesRequest) -> Arc<ListBoxesRequest> {
        let (filter, mut attendants) = (Arc::new(filter), self.attendants.lock());
        attendants.retain(|attendant| attendant.strong_count() > 0);
        attendants.push(Arc::downgrade(&filter));
        filter
    }

    pub async fn run(self: Arc<Self>) {
        self.tickets.fleet.until_leading().await;
        // The ids of each box's open questions.
        let mut known = HashMap::<String, HashSet<String>>::new();
        loop {
            let mut events = self.tickets.fleet.watch(ListBoxesRequest::default());
            while let Some(Ok(event)) = events.next().await {
                let (is_gone, Some(mut info)) = (event.change() == BoxChange::Removed, event.r#box)
                else {
                    continue;
                };
                let (before, custody) = (
                    known.remove(&info.id).unwrap_or_default(),
                    info.custody.take().filter(|_| !is_gone).unwrap_or_default(),
                );
                let ids = custody
                    .help
                    .iter()
                    .map(|wanted| &wanted.id)
                    .chain(custody.approvals.iter().map(|approval| &approval.id));
                ids.for_each(|id| _ = known.entry(info.id.clone()).or_default().insert(id.clone()));
                for wanted in custody
                    .help
                    .into_iter()
                    .filter(|wanted| !before.contains(&wanted.id))
                {
                    tokio::spawn(self.clone().tell_of_help(info.clone(), wanted));
                }
                for approval in custody
                    .approvals
                    .into_iter()
                    .filter(|approval| !before.contains(&approval.id))
                {
                    tokio::spawn(self.clone().tell_of_approval(info.clone(), approval));
                }
            }
        }
    }

    async fn tell_of_help(self: Arc<Self>, info: BoxInfo, wanted: HelpWanted) -> Result<bool> {
        let mut ticket = Ticket::new(Right::Viewer, &info.id, SystemTime::now() + WATCHING_LIFE);
        (ticket.screen, ticket.may_help, ticket.grant) = (wanted.screen, true, random_hex::<6>()?);
        Ok(self
            .post(
                &info,
                ticket,
                "help",
                json::encode_typed(&wanted),
                "asks for help",
            )
            .await)
    }

    async fn tell_of_approval(self: Arc<Self>, info: BoxInfo, approval: Approval) {
        let mut ticket = Ticket::new(
            Right::Viewer,
            &info.id,
            SystemTime::now() + time_left(approval.expires_at).min(WATCHING_LIFE * 3),
        );
        ticket.approval.clone_from(&approval.id);
        let is_told = self
            .post(
                &info,
                ticket,
                "approval",
                json::encode_typed(&approval),
                "waits for approval",
            )
            .await;
        let is_attended = self
            .attendants
            .lock()
            .iter()
            .filter_map(Weak::upgrade)
            .any(|filter| deskbox_fleet::is_wanted(&filter, &info));
        if !is_told && !is_attended {
            let refusal = Decision {
                id: approval.id,
                unasked: true,
                ..Decision::default()
            };
            let _ = self
                .tickets
                .fleet
                .change_custody(&info.id, Change::Decision(refusal))
                .await;
        }
    }

    /// Whether a webhook has taken it. Its `text` has nothing from the box, since chat services read that as markup.
    async fn post(
        &self,
        info: &BoxInfo,
        ticket: Ticket,
        event: &str,
        details: Value,
        news: &str,
    ) -> bool {
        let Some(webhook) = &self.webhook else {
            return false;
        };
        let post = async {
            let _post = self
                .posts
                .try_acquire()
                .map_err(|_| Error::exhausted("too many are under way"))?;
            let url = self.tickets.issue(&Caller::OWNER, ticket, "").await?.url;
            let text = format!(
                "Box {} {news}: {url}",
                if info.name.is_empty() {
                    &info.id
                } else {
                    &info.name
                }
            );
            let body = json!({"event": event, "box": info.id, "name": info.name, event: details, "url": url, "text": text});
            let mut outcome = Ok(());
            for pause in TRIES {
                tokio::time::sleep(pause).await;
                // The address is often a secret, so no error may show it.
                outcome = send(webhook, &body).await.map_err(|error| {
                    Error::unavailable(shorten(&root_cause(&error.without_url()), 200))
                });
                if outcome.is_ok() {
                    break;
                }
            }
            outcome
        };
        post.await
            .inspect_err(|error| {
                tracing::warn!(
                    id = info.id,
                    error = error.message,
                    "the webhook has failed"
                )
            })
            .is_ok()
    }
}

async fn send(webhook: &Url, body: &Value) -> reqwest::Result<()> {
    let client = reqwest::Client::builder()
        .timeout(WEBHOOK_DEADLINE)
        .build()?;
    client
        .post(webhook.clone())
        .json(body)
        .send()
        .await?
        .error_for_status()
        .map(drop)
}
