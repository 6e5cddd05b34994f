//! Waiting for elements.

use std::time::Duration;

use deskbox_elements::{Fit, Locator, Node, Purpose, Reading, Tree, matches};
use deskbox_proto::{
    Error, ErrorCode, Result,
    v1::{Element, Pin, WaitRequest},
};

use super::{Desk, locate::about};

const MOST_LOOKS: usize = 50;
const MOST_ALTERNATIVES: usize = 20;

pub struct ElementWait {
    targets: Vec<Locator>,
    gone: bool,
    enabled: bool,
}

impl ElementWait {
    pub fn check(request: &WaitRequest) -> Result<Option<Self>> {
        let written = Some(&request.target)
            .filter(|target| !target.is_empty())
            .into_iter()
            .chain(&request.or);
        let targets = written
            .map(|target| target.parse())
            .collect::<Result<Vec<_>>>()?;
        match () {
            () if request.or.len() > MOST_ALTERNATIVES => Err(Error::invalid(format!(
                "`or` takes at most {MOST_ALTERNATIVES} targets"
            ))),
            () if request.enabled && (targets.is_empty() || request.gone) => Err(Error::invalid(
                "`enabled` needs a target, and excludes `gone`",
            )),
            () => Ok((!targets.is_empty()).then_some(Self {
                targets,
                gone: request.gone,
                enabled: request.enabled,
            })),
        }
    }
}

impl Desk {
    /// What is shown of a target, best first. All queries share one listing.
    async fn shown(
        &self,
        locator: &Locator,
        pin: &Pin,
        listing: &mut Option<Tree>,
    ) -> Result<Vec<Node>> {
        let mut nodes = match locator {
            Locator::Reference(_) => vec![self.locate(locator, pin, Purpose::Point, true).await?],
            Locator::Selector(selector) => {
                self.listing(
                    pin,
                    &Reading {
                        selector: selector.clone(),
                        ..Reading::default()
                    },
                )
                .await?
                .nodes
            }
            Locator::Query(query) => {
                let tree = match listing {
                    Some(tree) => tree,
                    None => listing.insert(self.listing(pin, &Reading::default()).await?),
                };
                let found = matches(tree, query, Purpose::Point, Fit::Words);
                let has_whole_name = found.first().is_some_and(|(_, fit)| *fit < Fit::Words);
                found
                    .iter()
                    .filter(|(_, fit)| !has_whole_name || *fit < Fit::Words)
                    .map(|(position, _)| tree.nodes[*position].clone())
                    .collect()
            }
        };
        let is_shown = |node: &Node| !node.is("hidden") && !node.is("faded");
        nodes.retain(is_shown);
        // A listing does not see all the ways of hiding, and has no rectangles.
        let mut shown = Vec::new();
        for node in nodes.into_iter().take(MOST_LOOKS) {
            let now = self
                .read_back(&node, |_| true)
                .await
                .unwrap_or_else(|| node.clone());
            shown.extend(is_shown(&now).then_some(Node {
                name: node.name,
                ..now
            }));
        }
        Ok(shown)
    }

    /// The element that was waited for, or else what stands in the way, as an error that may pass.
    async fn look_for(&self, wait: &ElementWait, pin: &Pin) -> Result<Option<Element>> {
        let not_yet = |message: String| Error::timeout(message).with_retry(true);
        let (mut listing, mut obstacle) = (None, None);
        for locator in &wait.targets {
            let nodes = match self.shown(locator, pin, &mut listing).await {
                Err(error)
                    if error.code() == ErrorCode::NotFound
                        && wait.gone
                        && !error.message.contains("has not been given") =>
                {
                    Vec::new()
                }
                // A window may be yet to open, or to answer.
                Err(error)
                    if error.retryable
                        || matches!(error.code(), ErrorCode::Timeout | ErrorCode::Unsupported) =>
                {
                    return Err(not_yet(error.message));
                }
                nodes => nodes.map_err(|error| about(locator, error))?,
            };
            // A label is never disabled, so it does not speak for the control of the same name.
            let rivals = || {
                nodes
                    .iter()
                    .filter(|node| node.is_control() == nodes[0].is_control())
            };
            match (
                nodes.first(),
                rivals().find(|node| !wait.enabled || !node.is("disabled")),
            ) {
                (Some(node), _) if wait.gone => {
                    return Err(not_yet(format!("{} is still shown", self.mention(node))));
                }
                (_, Some(node)) => return Ok(Some(self.references.element(node))),
                (Some(node), None) => {
                    obstacle = Some(format!("{} is still disabled", self.mention(node)))
                }
                (None, None) => {}
            }
        }
        let names = || {
            wait.targets
                .iter()
                .map(ToString::to_string)
                .collect::<Vec<_>>()
                .join(" or ")
        };
        match listing
            .iter()
            .flat_map(|tree| &tree.gaps)
            .find(|gap| gap.contains("answer"))
        {
            Some(gap) => Err(not_yet(gap.clone())),
            None if wait.gone => Ok(None),
            None => Err(not_yet(obstacle.unwrap_or_else(|| {
                format!("nothing that is shown matches {}", names())
            }))),
        }
    }

    pub async fn await_elements(
        &self,
        wait: &ElementWait,
        pin: &Pin,
        patience: Duration,
    ) -> Result<Option<Element>> {
        let mut tries = self.tries(patience);
        loop {
            match self.look_for(wait, pin).await {
                Err(error) if tries.mends(&error).await => {}
                Err(error) if error.retryable => {
                    return Err(error.with_retry(false).within("the time to wait is up"));
                }
                outcome => return outcome,
            }
        }
    }
}
