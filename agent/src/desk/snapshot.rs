//! A page or a window as text.

use std::{fmt::Write, sync::Arc, time::Duration};

use deskbox_elements::{Handle, Node, Purpose, Reading, Tree, compare, is_stale};
use deskbox_proto::{
    ErrorCode, Result,
    units::{bounded_count, count},
    v1::{Pin, SnapshotRequest, SnapshotResponse},
};

use super::{Desk, Subject, changes::MOST_CHANGES, check_pin};

pub const MOST_ELEMENTS: u32 = 100_000;
const BUDGET_BYTES: usize = 16_000;
const DEEPEST_INDENT: u32 = 12;
const RELOAD_PATIENCE: Duration = Duration::from_secs(3);

fn is_wanted(node: &Node, tree: &Tree, request: &SnapshotRequest) -> bool {
    let is_in_view = || {
        node.rect
            .zip(tree.viewport)
            .is_some_and(|(rect, viewport)| rect.intersection(viewport).is_some())
    };
    (request.depth == 0 || node.depth < request.depth)
        && (!request.controls || node.is_control())
        && (!request.visible || is_in_view())
        && (!node.is("empty") || node.is("focused"))
}

impl Desk {
    /// A scope, or else the page or the window. The latter comes with its heading.
    pub(super) async fn scope(&self, scope: &str, pin: &Pin) -> (Result<Handle>, Option<Subject>) {
        if !scope.is_empty() {
            return (
                self.locate_now(scope, pin, Purpose::Scope)
                    .await
                    .map(|node| node.handle),
                None,
            );
        }
        match self.subject(pin).await {
            Ok(subject) => (self.root(&subject).await, Some(subject)),
            Err(error) => (Err(error.with_retry(false)), None),
        }
    }

    pub async fn snapshot(&self, request: &SnapshotRequest) -> Result<SnapshotResponse> {
        let (pin, limit) = (
            check_pin(request.pin.clone())?,
            bounded_count("limit", request.limit, MOST_ELEMENTS, MOST_ELEMENTS)?,
        );
        let reading = Reading {
            rects: request.visible || !request.text_only,
            brief: !request.links,
            ..Reading::default()
        };
        let mut tries = self.tries(RELOAD_PATIENCE);
        let (heading, root, tree) = loop {
            let (root, subject) = self.scope(&request.scope, &pin).await;
            let read = async { root.clone()?.tree(&reading).await };
            let heading = async {
                if let Some(subject) = &subject {
                    subject.heading().await.ok()
                } else {
                    None
                }
            };
            match (futures::join!(read, heading), &subject) {
                ((Ok(tree), heading), _) => break (heading, root.ok(), tree),
                ((Err(error), _), Some(_)) if is_stale(&error) && tries.again().await => {}
                // A window that tells nothing is still worth its title.
                ((Err(error), heading), Some(Subject::Window(_)))
                    if matches!(error.code(), ErrorCode::Timeout | ErrorCode::Unsupported) =>
                {
                    let reason = error.message.rsplit(": ").next().unwrap_or_default();
                    break (
                        heading,
                        None,
                        Tree {
                            gaps: vec![format!("{reason}; {}", error.hint)],
                            ..Tree::default()
                        },
                    );
                }
                ((Err(error), _), _) => return Err(error),
            }
        };
        let tree = Arc::new(tree);
        let earlier = root.and_then(|root| {
            self.reported.lock().replace(&root, tree.clone());
            self.snapshots.lock().replace(&root, tree.clone())
        });

        let mut response = SnapshotResponse {
            gaps: tree.gaps.clone(),
            ..SnapshotResponse::default()
        };
        let mut lines = Vec::from_iter(heading);
        let mut notes: Vec<_> = tree
            .gaps
            .iter()
            .map(|gap| format!("partial: {gap}"))
            .collect();
        match earlier.filter(|_| request.delta) {
            Some(earlier) => {
                let most = if request.limit == 0 {
                    MOST_CHANGES
                } else {
                    limit as usize
                };
                let changes =
                    response
                        .changes
                        .insert(compare(&earlier, &tree, &self.references, most));
                lines.extend(changes.lines());
                notes.extend(
                    changes
                        .lines()
                        .next()
                        .is_none()
                        .then(|| "nothing has changed since the last snapshot".to_owned()),
                );
                response.total = count(tree.nodes.len());
            }
            None => {
                lines.extend(
                    Some(self.list(&tree, request, limit, &mut response))
                        .filter(|text| !text.is_empty()),
                );
                let (next, total) = (response.next_offset, response.total);
                notes.extend((next > 0).then(|| format!("{} of {total} elements are left; go on with offset {next}, or narrow it with a scope or `find`", total - next)));
                notes.extend(
                    (request.offset >= total && tree.gaps.is_empty())
                        .then(|| format!("there are {total} elements")),
                );
            }
        }
        let text = if request.fence {
            deskbox_proto::text::fenced(&lines.join("\n"))?
        } else {
            lines.join("\n")
        };
        response.text = notes
            .iter()
            .fold(text, |text, note| format!("{text}\n({note})"));
        Ok(response)
    }

    fn list(
        &self,
        tree: &Tree,
        request: &SnapshotRequest,
        limit: u32,
        response: &mut SnapshotResponse,
    ) -> String {
        let wanted: Vec<_> = tree
            .nodes
            .iter()
            .filter(|node| is_wanted(node, tree, request))
            .collect();
        let (mut text, mut position) = (String::new(), request.offset);
        for node in wanted
            .iter()
            .skip(request.offset as usize)
            .take(limit as usize)
        {
            if request.limit == 0 && text.len() >= BUDGET_BYTES {
                break;
            }
            let mut element = self.references.brief(node);
            if !request.links {
                element.url.clear();
            }
            let indent = if request.controls {
                0
            } else {
                node.depth.min(DEEPEST_INDENT) as usize
            };
            let _ = writeln!(text, "{:indent$}{element}", "");
            response
                .elements
                .extend((!request.text_only).then_some(element));
            position += 1;
        }
        response.total = count(wanted.len());
        response.next_offset = if position < response.total {
            position
        } else {
            0
        };
        text.pop();
        text
    }
}
