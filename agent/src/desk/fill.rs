//! Filling a field, and telling whether it has kept the value.

use deskbox_elements::{Filling, Node, Purpose};
use deskbox_proto::{
    Error, Result,
    text::shorten,
    v1::{Element, TypeRequest},
};

use super::{Desk, Hand};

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
}

impl Hand<'_> {
    pub(super) async fn fill(&mut self, node: &Node, value: &str) -> Result<Option<Node>> {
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
