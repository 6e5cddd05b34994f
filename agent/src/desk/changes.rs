//! The elements' part of a change report.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use deskbox_elements::{Handle, Identity, Reading, Tree, compare};
use deskbox_proto::{
    boot::stretched,
    v1::{ElementChanges, Pin},
};
use tokio::time::timeout;

use super::{Desk, Subject};

/// A report goes without elements rather than wait longer for them.
const PATIENCE: Duration = Duration::from_millis(600);
const LISTINGS_KEPT: usize = 4;
const USUAL_CHANGES: usize = 12;
pub const MOST_CHANGES: usize = 200;

/// The last listings of a few pages, windows or scopes.
#[derive(Default)]
pub struct Recent(VecDeque<(Identity, Arc<Tree>)>);

impl Recent {
    fn get(&self, root: &Handle) -> Option<Arc<Tree>> {
        self.0
            .iter()
            .find(|(identity, _)| *identity == root.identity())
            .map(|(_, tree)| tree.clone())
    }

    /// A listing, which thereby becomes the latest.
    fn recall(&mut self, root: &Handle) -> Option<Arc<Tree>> {
        let tree = self.get(root)?;
        self.replace(root, tree)
    }

    pub fn replace(&mut self, root: &Handle, tree: Arc<Tree>) -> Option<Arc<Tree>> {
        let earlier = self.get(root);
        self.0.retain(|(identity, _)| *identity != root.identity());
        self.0.truncate(LISTINGS_KEPT - 1);
        self.0.push_front((root.identity(), tree));
        earlier
    }
}

/// The active page or window, as it was last reported.
#[derive(Clone, Default)]
pub struct Watch(Option<(Handle, Arc<Tree>)>);

impl Desk {
    /// Reading widgets makes their programs announce every change, so it waits until one is asked for.
    async fn watched_root(&self, is_asked: bool) -> Option<Handle> {
        let follows_widgets = is_asked || self.widgets.is_in_use();
        if !follows_widgets && self.browser.running().is_none() {
            return None;
        }
        match self.subject(&Pin::default()).await.ok()? {
            Subject::Window(_) if !follows_widgets => None,
            subject => self.root(&subject).await.ok(),
        }
    }

    async fn read_for_report(&self, root: &Handle) -> Option<Arc<Tree>> {
        let reading = Reading {
            brief: true,
            ..Reading::default()
        };
        let tree = Arc::new(root.tree(&reading).await.ok()?);
        self.reported.lock().replace(root, tree.clone());
        Some(tree)
    }

    pub async fn watch(&self, in_full: bool) -> Watch {
        let look = async {
            let root = self.watched_root(in_full).await?;
            let known = self.reported.lock().recall(&root);
            let tree = if let Some(known) = known {
                known
            } else {
                // The mark stays if the read is cut off, so that later actions do not pay for it again.
                if self.too_slow.lock().replace(root.identity()) == Some(root.identity())
                    && !in_full
                {
                    return None;
                }
                let tree = self.read_for_report(&root).await;
                self.too_slow.lock().take();
                tree?
            };
            Some((root, tree))
        };
        Watch(timeout(stretched(PATIENCE), look).await.ok().flatten())
    }

    /// Another page or window is all new, which is listed only `in_full`.
    pub async fn changes(&self, Watch(before): &Watch, in_full: bool) -> Option<ElementChanges> {
        if before.is_none() && !in_full {
            return None;
        }
        let look = async {
            let root = self.watched_root(in_full).await?;
            let before = before
                .as_ref()
                .filter(|(earlier, _)| earlier.identity() == root.identity())
                .map(|(_, tree)| tree.clone());
            let before = before.or_else(|| in_full.then(Arc::default))?;
            let after = self.read_for_report(&root).await?;
            Some(compare(
                &before,
                &after,
                &self.references,
                if in_full { MOST_CHANGES } else { USUAL_CHANGES },
            ))
        };
        timeout(
            if in_full {
                stretched(PATIENCE) * 5
            } else {
                stretched(PATIENCE)
            },
            look,
        )
        .await
        .ok()
        .flatten()
        .filter(|changes| *changes != ElementChanges::default())
    }
}
