//! Operations on one element: each waits until it can be done, does it once, and reads the result back.

use std::time::Duration;

use deskbox_elements::{Aiming, Locator, Node, Purpose};
use deskbox_proto::{
    Context, Error, Result,
    text::shorten,
    v1::{Element, SetSecretRequest},
};

use super::{
    Desk, Hand, Search,
    locate::{UNREAD, about, unless_referenced},
};
use crate::{files::as_user, session::User};

/// How long a program may take to show what it was given.
const READ_BACK: Duration = Duration::from_millis(1500);
const HIGHLIGHT: Duration = Duration::from_secs(2);
const LONGEST_VALUE: usize = 1_000_000;
const MOST_FILES: usize = 100;
const MOST_OPTIONS: usize = 1000;

pub enum Operation {
    /// A value, and the secret that it is.
    Fill(String, Option<SetSecretRequest>),
    Check(bool),
    Focus,
    Highlight,
    Invoke(String),
    Choose(Vec<String>, bool),
    Attach(Vec<String>),
}

impl Operation {
    pub fn check(self) -> Result<Self> {
        let count = |what: &str, given: usize, most: usize| {
            (1..=most)
                .contains(&given)
                .then_some(())
                .ok_or_else(|| Error::invalid(format!("give from 1 to {most} {what}")))
        };
        match &self {
            Self::Fill(value, _) if value.len() > LONGEST_VALUE => Err(Error::invalid(format!(
                "a value is at most {LONGEST_VALUE} bytes long"
            ))),
            Self::Choose(options, _) => count("options", options.len(), MOST_OPTIONS),
            Self::Attach(paths) => count("files", paths.len(), MOST_FILES),
            _ => Ok(()),
        }
        .map(|()| self)
    }

    pub fn sets_value(&self) -> bool {
        matches!(self, Self::Fill(..) | Self::Check(_))
    }

    fn purpose(&self) -> Purpose {
        match self {
            Self::Fill(..) => Purpose::Fill,
            Self::Check(_) => Purpose::Check,
            Self::Choose(..) => Purpose::Choose,
            Self::Attach(_) => Purpose::Attach,
            Self::Focus | Self::Highlight | Self::Invoke(_) => Purpose::Point,
        }
    }

    fn check_suits(&self, node: &Node) -> Result<()> {
        let problem = match self {
            _ if node.role == UNREAD => return Ok(()),
            Self::Fill(..) if !node.takes_text() => "takes no text",
            Self::Check(_) if !node.is_checkable() => "cannot be ticked",
            Self::Check(false) if node.role.ends_with("radio") && node.is_checked() => {
                return Err(Error::invalid("cannot be cleared by itself")
                    .with_hint("`check` another of its group"));
            }
            Self::Choose(..) if !node.has_options() => "has no options",
            Self::Attach(_) if node.role != "file" && node.is_field() => "takes no files",
            _ => return Ok(()),
        };
        Err(Error::invalid(problem).with_hint(node.advice()))
    }
}

/// The browser would take a path that it cannot read, and fail only when the form is sent.
async fn readable_files(paths: Vec<String>) -> Result<Vec<String>> {
    let check = |path: &String| {
        let full = User::desktop().resolve(path);
        let doing = format!("cannot read {}", shorten(path, 200));
        match full.metadata().context(&doing)?.is_file() {
            true => std::fs::File::open(&full)
                .context(&doing)
                .map(|_| full.to_string_lossy().into_owned()),
            false => Err(Error::invalid(format!(
                "{} is not a file",
                shorten(path, 200)
            ))),
        }
    };
    as_user(User::desktop(), move || paths.iter().map(check).collect()).await
}

impl Desk {
    /// The node once it is as `wanted`, or as it is when the time is up. Nothing if it can no longer be read.
    pub(super) async fn read_back(
        &self,
        node: &Node,
        wanted: impl Fn(&Node) -> bool,
    ) -> Option<Node> {
        let mut tries = self.tries(READ_BACK);
        loop {
            let now = node.handle.describe().await.ok()?;
            if wanted(&now) || !tries.again().await {
                return Some(Node {
                    near: node.near.clone(),
                    ..now
                });
            }
        }
    }
}

impl Hand<'_> {
    pub async fn operate(
        &mut self,
        locator: &Locator,
        search: &Search,
        mut operation: Operation,
    ) -> Result<Element> {
        if let Operation::Attach(paths) = operation {
            operation = Operation::Attach(readable_files(paths).await?);
        }
        let (desk, purpose) = (self.desk, operation.purpose());
        let takes_hidden = matches!(operation, Operation::Invoke(_) | Operation::Attach(_));
        let mut tries = desk.tries(search.patience);
        loop {
            let attempt = async {
                let node = match operation {
                    Operation::Fill(..) => {
                        desk.locate_unread(locator, &search.pin, purpose).await?
                    }
                    _ => {
                        desk.locate(locator, &search.pin, purpose, takes_hidden)
                            .await?
                    }
                };
                match async {
                    operation
                        .check_suits(&node)
                        .map(|()| self.apply(&node, &operation, search))?
                        .await
                }
                .await
                {
                    Ok(after) => Ok(desk.references.element(&after.unwrap_or(node))),
                    Err(error) => {
                        let node = desk.read_late(node).await;
                        let error = match operation {
                            // It may have run just as its page went, and must not run again on the next.
                            Operation::Invoke(_) => error,
                            _ => unless_referenced(
                                locator,
                                operation.check_suits(&node).err().unwrap_or(error),
                            ),
                        };
                        Err(about(desk.mention(&node), error))
                    }
                }
            };
            match attempt.await {
                Ok(element) => return Ok(element),
                Err(error) if tries.mends(&error).await => {}
                Err(error) => return Err(desk.explain(locator, &search.pin, purpose, error).await),
            }
        }
    }

    /// Gives the node as it is afterwards, unless it has gone.
    async fn apply(
        &mut self,
        node: &Node,
        operation: &Operation,
        search: &Search,
    ) -> Result<Option<Node>> {
        let (holder, local) = (node.handle.holder.clone(), node.handle.local);
        match operation {
            Operation::Fill(value, None) => return self.fill(node, value).await,
            Operation::Fill(_, Some(secret)) => return self.fill_secret(node, secret).await,
            Operation::Check(wanted) => return self.set_checked(node, *wanted).await,
            Operation::Choose(options, selected) => {
                self.choose(node, options, *selected, search.patience)
                    .await?
            }
            Operation::Focus => self.focus(node).await?,
            Operation::Invoke(action) => holder.invoke(local, action).await?,
            Operation::Attach(paths) => holder.attach(local, paths).await?,
            Operation::Highlight => {
                let aim = self
                    .aim(
                        node,
                        Aiming {
                            must_be_enabled: false,
                            may_scroll: true,
                        },
                    )
                    .await?;
                let shown = aim
                    .node
                    .rect
                    .and_then(|rect| rect.intersection(self.desk.screen.size().into()))
                    .unwrap_or_default();
                self.desk.screen.outline(shown, HIGHLIGHT).await?;
            }
        }
        Ok(self.desk.read_back(node, |_| true).await)
    }

    async fn focus(&mut self, node: &Node) -> Result<()> {
        self.show(node).await?;
        match node.handle.holder.clone().focus(node.handle.local).await? {
            true => Ok(()),
            false if node.takes_text() && node.role != "slider" => self.click(node, "").await,
            // A click would do more than was asked.
            false => Err(Error::unsupported("cannot be given the focus directly")
                .with_hint("use `click`, or `key Tab`")),
        }
    }

    async fn set_checked(&mut self, node: &Node, wanted: bool) -> Result<Option<Node>> {
        let is_right = |now: &Node| now.is_checked() == wanted && !now.is("mixed");
        let mut now = node.clone();
        // A box that is partly ticked can need two clicks.
        for _ in 0..if node.is("mixed") { 2 } else { 1 } {
            if is_right(&now) {
                break;
            }
            self.click(node, "").await?;
            let before = (now.is_checked(), now.is("mixed"));
            match self
                .desk
                .read_back(node, |now| (now.is_checked(), now.is("mixed")) != before)
                .await
            {
                Some(after) => now = after,
                None => return Ok(None),
            }
        }
        match is_right(&now) {
            true => Ok(Some(now)),
            false => Err(Error::precondition(format!(
                "was clicked, and is still {}",
                if wanted { "clear" } else { "ticked" }
            ))),
        }
    }
}
