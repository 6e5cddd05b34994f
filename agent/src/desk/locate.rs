//! From a target to one node, waiting for it if need be.

use std::{fmt::Display, time::Duration};

use deskbox_elements::{
    Fit, Locator, Node, Purpose, Query, Reading, Tree, best_matches, is_stale, matches,
};
use deskbox_proto::{
    Error, ErrorCode, Result,
    boot::stretched,
    text::closest,
    units::{LONGEST_WAIT, bounded_duration},
    v1::Pin,
};
use tokio::{
    sync::watch,
    time::{Instant, sleep_until, timeout_at},
};

use super::{Desk, check_pin};

const DEFAULT_PATIENCE: Duration = Duration::from_secs(3);
/// An element can change without a pixel changing, as when it is scrolled away or in another tab.
const UNSEEN_CHANGE: Duration = Duration::from_millis(250);
/// The role of a node of which only the handle is known.
pub const UNREAD: &str = "";
const CANDIDATES_NAMED: usize = 6;
/// Sources say what is wrong with an element in words that follow its name.
const PREDICATES: [&str; 8] = [
    "is", "has", "does", "takes", "cannot", "was", "refused", "holds",
];

/// Where to look for a request's elements, and for how long.
#[derive(Clone)]
pub struct Search {
    pub pin: Pin,
    pub patience: Duration,
}

impl Search {
    pub fn check(pin: &Option<Pin>, timeout: Option<prost_types::Duration>) -> Result<Self> {
        Ok(Self {
            pin: check_pin(pin.clone())?,
            patience: bounded_duration(
                "timeout",
                timeout,
                stretched(DEFAULT_PATIENCE),
                LONGEST_WAIT,
            )?,
        })
    }
}

/// Paces the tries of something that may yet succeed.
pub struct Tries {
    drawn: watch::Receiver<()>,
    deadline: Instant,
    began: Instant,
}

impl Tries {
    /// Waits until another try is worth it. False once there is no time left.
    pub async fn again(&mut self) -> bool {
        let now = Instant::now();
        if now >= self.deadline {
            return false;
        }
        let _ = timeout_at(
            (now + UNSEEN_CHANGE).min(self.deadline),
            self.drawn.changed(),
        )
        .await;
        // Beside an animation, the program keeps at least half of its time.
        sleep_until((now + (now - self.began)).min(self.deadline)).await;
        self.drawn.mark_unchanged();
        self.began = Instant::now();
        true
    }

    pub async fn mends(&mut self, error: &Error) -> bool {
        error.retryable && self.again().await
    }
}

pub fn about(subject: impl Display, mut error: Error) -> Error {
    match PREDICATES.contains(&error.message.split(' ').next().unwrap_or_default()) {
        true => error.message = format!("{subject} {}", error.message),
        false if error.code() == ErrorCode::Timeout => return error.within(subject),
        false => {}
    }
    error
}

/// A node that was replaced under a query can be looked for again.
pub fn unless_referenced(locator: &Locator, error: Error) -> Error {
    let is_replaced = error.code() == ErrorCode::NotFound
        && is_stale(&error)
        && !matches!(locator, Locator::Reference(_));
    let retryable = error.retryable || is_replaced;
    error.with_retry(retryable)
}

/// A closer look at a few rivals shows those that are folded away or behind a dialog. One that is only faded may
/// show under the pointer, and stays a rival.
async fn in_sight(tree: &Tree, rivals: Vec<usize>) -> Vec<usize> {
    if !(2..=CANDIDATES_NAMED).contains(&rivals.len()) {
        return rivals;
    }
    let mut seen = Vec::new();
    for position in &rivals {
        let node = tree.nodes[*position].handle.describe().await;
        seen.extend(
            node.is_ok_and(|node| !node.is("hidden") && !node.is("covered"))
                .then_some(*position),
        );
    }
    if seen.is_empty() { rivals } else { seen }
}

impl Desk {
    pub(super) fn tries(&self, patience: Duration) -> Tries {
        Tries {
            drawn: self.screen.drawn(),
            deadline: Instant::now() + patience,
            began: Instant::now(),
        }
    }

    /// Its reference, role and name.
    pub(super) fn mention(&self, node: &Node) -> String {
        let element = self.references.element(node);
        deskbox_proto::v1::Element {
            value: String::new(),
            states: Vec::new(),
            url: String::new(),
            ..element
        }
        .to_string()
        .trim_end()
        .to_owned()
    }

    /// The active or the pinned page or window. A navigation in mid-read only makes it read again.
    pub(super) async fn listing(&self, pin: &Pin, reading: &Reading) -> Result<Tree> {
        let mut tries = self.tries(stretched(DEFAULT_PATIENCE));
        loop {
            let root = self.root(&self.subject(pin).await?).await;
            match async { root?.tree(reading).await }.await {
                Err(error) if is_stale(&error) && tries.again().await => {}
                tree => return tree,
            }
        }
    }

    fn list_candidates(
        &self,
        tree: &Tree,
        positions: impl ExactSizeIterator<Item = usize>,
    ) -> String {
        let more = positions
            .len()
            .checked_sub(CANDIDATES_NAMED)
            .filter(|more| *more > 0)
            .map(|more| format!("and {more} more"));
        let line = |position: usize| match tree.context_of(position) {
            Some(context) => format!(
                "{} under {:?}",
                self.mention(&tree.nodes[position]),
                deskbox_proto::text::shorten(&context.name, 40)
            ),
            None => self.mention(&tree.nodes[position]),
        };
        positions
            .take(CANDIDATES_NAMED)
            .map(line)
            .chain(more)
            .collect::<Vec<_>>()
            .join("; ")
    }

    fn only(&self, locator: &Locator, tree: &Tree, found: &[usize]) -> Result<Option<Node>> {
        match found {
            [] => Ok(None),
            [only] => Ok(Some(tree.nodes[*only].clone())),
            several => Err(Error::invalid(format!(
                "{locator} matches {} elements: {}",
                several.len(),
                self.list_candidates(tree, several.iter().copied())
            ))
            .with_hint("name one by its reference")),
        }
    }

    async fn query(&self, query: &Query, pin: &Pin, hidden: bool) -> Result<Tree> {
        self.listing(
            pin,
            &Reading {
                needle: query.name.clone(),
                hidden,
                ..Reading::default()
            },
        )
        .await
    }

    /// Tries once. `takes_hidden` is for actions that need no pointer.
    pub(super) async fn locate(
        &self,
        locator: &Locator,
        pin: &Pin,
        purpose: Purpose,
        takes_hidden: bool,
    ) -> Result<Node> {
        let found = match locator {
            Locator::Reference(number) => {
                let describe = async {
                    let handle = self.references.handle(*number)?;
                    self.screen.windows_after_input().await?;
                    handle.describe().await
                };
                Some(describe.await.map_err(|error| about(locator, error))?)
            }
            Locator::Selector(selector) => {
                let tree = self
                    .listing(
                        pin,
                        &Reading {
                            selector: selector.clone(),
                            ..Reading::default()
                        },
                    )
                    .await
                    .map_err(|error| about(locator, error))?;
                let has_shown = tree.nodes.iter().any(|node| !node.is("hidden"));
                let found: Vec<_> = (0..tree.nodes.len())
                    .filter(|position| !has_shown || !tree.nodes[*position].is("hidden"))
                    .collect();
                self.only(locator, &tree, &found)?
            }
            Locator::Query(query) => {
                let mut tree = self.query(query, pin, false).await?;
                if takes_hidden && best_matches(&tree, query, purpose).is_empty() {
                    tree = self.query(query, pin, true).await?;
                }
                self.only(
                    locator,
                    &tree,
                    &in_sight(&tree, best_matches(&tree, query, purpose)).await,
                )?
            }
        };
        found.ok_or_else(|| Error::not_found(format!("nothing matches {locator}")).with_retry(true))
    }

    /// For a step that reads its node anyway. A reference then gives only a handle, which saves an exchange.
    pub(super) async fn locate_unread(
        &self,
        locator: &Locator,
        pin: &Pin,
        purpose: Purpose,
    ) -> Result<Node> {
        match locator {
            Locator::Reference(number) => Ok(Node::new(
                self.references
                    .handle(*number)
                    .map_err(|error| about(locator, error))?,
                UNREAD,
            )),
            _ => self.locate(locator, pin, purpose, false).await,
        }
    }

    /// Reads a node that has not been read, for the sake of a message.
    pub(super) async fn read_late(&self, node: Node) -> Node {
        match node.role == UNREAD {
            true => node.handle.describe().await.unwrap_or(node),
            false => node,
        }
    }

    /// Adds to a last failure what is known about a target that matches nothing.
    pub(super) async fn explain(
        &self,
        locator: &Locator,
        pin: &Pin,
        purpose: Purpose,
        error: Error,
    ) -> Error {
        let error = error.with_retry(false);
        let Locator::Query(query) = locator else {
            return error;
        };
        if !error.message.starts_with("nothing matches") {
            return error;
        }
        let (Ok(tree), Ok(subject)) = (self.query(query, pin, true).await, self.subject(pin).await)
        else {
            return error;
        };
        if let [position, ..] = best_matches(&tree, query, purpose)[..] {
            let hint = "open the menu, the tab or the section that holds it, or use `invoke`, which needs no pointer";
            return Error::precondition(format!(
                "{} is hidden",
                self.list_candidates(&tree, [position].into_iter())
            ))
            .with_hint(hint);
        }
        let any_role = Query {
            role: String::new(),
            name: query.name.clone(),
        };
        let mut near: Vec<_> = matches(&tree, &any_role, purpose, Fit::Part)
            .into_iter()
            .map(|(position, _)| position)
            .filter(|_| !query.name.is_empty())
            .collect();
        if near.is_empty() {
            let name = closest(
                &query.name,
                tree.nodes
                    .iter()
                    .filter(|node| node.is_control())
                    .map(|node| node.name.as_str()),
            );
            near.extend(
                tree.nodes
                    .iter()
                    .position(|node| node.is_control() && Some(node.name.as_str()) == name),
            );
        }
        let hint = match (near.is_empty(), tree.gaps.first()) {
            (false, _) => format!(
                "the nearest are: {}",
                self.list_candidates(&tree, near.into_iter())
            ),
            (true, Some(gap)) => gap.clone(),
            (true, None) => "`snapshot` lists what is there".to_owned(),
        };
        Error::not_found(format!(
            "{} in {}",
            error.message,
            subject.heading().await.unwrap_or_default()
        ))
        .with_hint(hint)
    }

    /// For a read, which waits for nothing.
    pub(super) async fn locate_now(
        &self,
        target: &str,
        pin: &Pin,
        purpose: Purpose,
    ) -> Result<Node> {
        let locator = target.parse()?;
        match self.locate(&locator, pin, purpose, false).await {
            Err(error) => Err(self.explain(&locator, pin, purpose, error).await),
            found => found,
        }
    }
}
