//! Operations on one element: each waits until it can be done, does it once, and reads the result back.

use std::time::Duration;

use deskbox_elements::{Aiming, Filling, Locator, Node, Purpose};
use deskbox_proto::{
    Context, Error, Result,
    text::shorten,
    v1::{Element, TypeRequest},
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
    Fill(String),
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
            Self::Fill(value) if value.len() > LONGEST_VALUE => Err(Error::invalid(format!(
                "a value is at most {LONGEST_VALUE} bytes long"
            ))),
            Self::Choose(options, _) => count("options", options.len(), MOST_OPTIONS),
            Self::Attach(paths) => count("files", paths.len(), MOST_FILES),
            _ => Ok(()),
        }
        .map(|()| self)
    }

    pub fn sets_value(&self) -> bool {
        matches!(self, Self::Fill(_) | Self::Check(_))
    }

    fn purpose(&self) -> Purpose {
        match self {
            Self::Fill(_) => Purpose::Fill,
            Self::Check(_) => Purpose::Check,
            Self::Choose(..) => Purpose::Choose,
            Self::Attach(_) => Purpose::Attach,
            Self::Focus | Self::Highlight | Self::Invoke(_) => Purpose::Point,
        }
    }

    fn check_suits(&self, node: &Node) -> Result<()> {
        let problem = match self {
            _ if node.role == UNREAD => return Ok(()),
            Self::Fill(_) if !node.takes_text() => "takes no text",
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

/// Fields reformat what they are given, as with spaces in a card number, or a comma in a price.
fn is_same_value(held: &str, given: &str) -> bool {
    let essence = |text: &str| {
        text.chars()
            .filter(|character| character.is_alphanumeric())
            .flat_map(char::to_lowercase)
            .collect::<String>()
    };
    let mut rest = held.chars();
    let mut signs = given.chars().filter(|sign| {
        !sign.is_alphanumeric() && !sign.is_whitespace() && !"-(),/".contains(*sign)
    });
    let keeps_signs = signs.all(|sign| rest.any(|kept| kept == sign));
    match (held.trim().parse::<f64>(), given.trim().parse::<f64>()) {
        (Ok(held), Ok(given)) if held.is_finite() => (held - given).abs() <= given.abs() * 1e-12,
        _ => {
            essence(held) == essence(given)
                && keeps_signs
                && (held.is_empty() <= given.trim().is_empty())
        }
    }
}

/// The browser would take a path that it cannot read, and fail only when the form is sent.
async fn readable_files(paths: Vec<String>) -> Result<Vec<String>> {
    let check = |path: &String| {
        let full =
            std::path::Path::new(User::DESKTOP.home).join(path.strip_prefix("~/").unwrap_or(path));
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
    as_user(User::DESKTOP, move || paths.iter().map(check).collect()).await
}

impl Desk {
    /// Fails if a program has taken back, while the desktop settled, what an operation had set.
    pub async fn confirm_kept(&self, set: &Element) -> Result<()> {
        let Ok(now) = self
            .locate_now(&set.r#ref, &Default::default(), Purpose::Point)
            .await
        else {
            return Ok(());
        };
        let was_checked = set
            .states
            .iter()
            .any(|state| state == "checked" || state == "pressed");
        let is_kept = now.is_checked() == was_checked && is_same_value(&now.value, &set.value);
        match is_kept || now.is("hidden") || now.role == "gridcell" {
            true => Ok(()),
            false => Err(Error::precondition(format!(
                "it was set, and its program then made it {}",
                self.references.element(&now)
            ))),
        }
    }

    /// The node once it is as `wanted`, or as it is when the time is up. Nothing if it can no longer be read.
    pub(super) async fn read_back(
        &self,
        node: &Node,
        wanted: impl Fn(&Node) -> bool,
    ) -> Option<Node> {
        let mut tries = self.tries(READ_BACK);
        loop {
            let now = node
                .handle
                .holder
                .clone()
                .describe(node.handle.local)
                .await
                .ok()?;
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
                    Operation::Fill(_) => desk.locate_unread(locator, &search.pin, purpose).await?,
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
                        Err(about(
                            desk.mention(&node),
                            unless_referenced(
                                locator,
                                operation.check_suits(&node).err().unwrap_or(error),
                            ),
                        ))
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
            Operation::Fill(value) => return self.fill(node, value).await,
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

    async fn fill(&mut self, node: &Node, value: &str) -> Result<Option<Node>> {
        self.show(node).await?;
        let (held, after) = match node
            .handle
            .holder
            .clone()
            .fill(node.handle.local, value)
            .await?
        {
            Filling::NeedsKeys { is_cell } => {
                return self
                    .fill_by_keys(&self.desk.read_late(node.clone()).await, value, is_cell)
                    .await;
            }
            Filling::Holds {
                value,
                node: after,
                needs_click,
            } => {
                // Enter, which often comes next, must go to this field.
                if needs_click {
                    self.click(node, "").await?;
                    self.press("ctrl+End").await?;
                }
                (
                    value,
                    after.map(|after| Node {
                        near: node.near.clone(),
                        ..*after
                    }),
                )
            }
        };
        if is_same_value(&held, value) {
            return Ok(after);
        }
        Err(match after.as_ref().unwrap_or(node).is("password") {
            true => Error::precondition("holds another value than it was given"),
            false => Error::precondition(format!(
                "holds {:?} after it was given {:?}",
                shorten(&held, 100),
                shorten(value, 100)
            )),
        }
        .with_hint("its program changed the value; `type` sends keys one by one"))
    }

    async fn fill_by_keys(
        &mut self,
        node: &Node,
        value: &str,
        is_cell: bool,
    ) -> Result<Option<Node>> {
        if value.contains(['\n', '\r', '\t']) {
            return Err(Error::invalid(
                "takes text by keys alone, and a line break or a tab would leave it",
            ));
        }
        self.click(node, "").await?;
        self.desk.screen.windows_after_input().await?;
        if self
            .desk
            .read_back(node, |now| now.is("focused"))
            .await
            .is_none_or(|now| !now.is("focused"))
        {
            return Err(Error::precondition(
                "was clicked, and did not take the focus, so nothing was typed",
            ));
        }
        if !is_cell {
            self.press("ctrl+a").await?;
        }
        if !value.is_empty() {
            self.perform(&TypeRequest {
                text: value.to_owned(),
                ..TypeRequest::default()
            })
            .await?;
        }
        // This also takes away what a program has suggested after the text.
        self.press("Delete").await?;
        if is_cell && !value.is_empty() {
            self.press("Enter").await?;
        }
        // A cell shows the result of a formula, or a date in its own way.
        let is_taken = |now: &Node| {
            is_same_value(&now.value, value)
                || now.is("password")
                || is_cell && now.value != node.value
        };
        match self.desk.read_back(node, is_taken).await {
            Some(now) if !is_taken(&now) && !value.starts_with('=') => {
                Err(Error::precondition(format!(
                    "holds {:?} after the text was typed",
                    shorten(&now.value, 100)
                )))
            }
            now => Ok(now),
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

#[cfg(test)]
mod tests {
    use super::is_same_value;

    #[test]
    fn a_field_may_reformat_a_value_but_not_change_it() {
        for (held, given) in [
            ("4242 4242", "42424242"),
            ("1.50", "1.5"),
            ("ADA", "ada"),
            ("", ""),
            ("(___)", ""),
            ("a\n\nb", "a\r\nb"),
        ] {
            assert!(is_same_value(held, given), "{held}");
        }
        for (held, given) in [
            ("15", "1.5"),
            ("5", "-5"),
            ("Ad", "Ada"),
            ("abc@xcom", "a.b+c@x.com"),
            ("", "!"),
            ("old", ""),
        ] {
            assert!(!is_same_value(held, given), "{held}");
        }
    }
}
