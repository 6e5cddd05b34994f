//! A program as a source of elements.

use std::{sync::Arc, time::Duration};

use deskbox_elements::{
    Aim, Aiming, Choices, Content, Filling, Holder, Node, Reading, Tree, obstacle, stale,
};
use deskbox_proto::{
    Error, ErrorCode, Result,
    boot::stretched,
    text::shorten,
    v1::{TextFormat, Window},
};
use futures::future::try_join_all;
use tokio::time::timeout;

use super::{
    PATIENCE,
    app::{App, Toolkit},
    no_answer,
    read::{Around, Reader},
};

const LONGEST_CONTENT: i32 = 10_000_000;
const SCROLL_DEADLINE: Duration = Duration::from_secs(15);
/// An action that runs a dialog answers only when that closes.
const ACTION_PATIENCE: Duration = Duration::from_millis(500);
/// A button stays down before it acts, for 250 ms in GTK 4 and 100 ms in Qt, and no signal shows that.
const PUSHED_BUTTON: Duration = Duration::from_millis(300);
const MOST_ACTIONS: i32 = 100;

async fn in_time<T>(patience: Duration, calls: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(patience, calls).await.map_err(|_| no_answer())?
}

fn html_of(node: &Node) -> String {
    let [name, value] = [&node.name, &node.value].map(|text| html_escape::encode_text(text));
    match &*node.role {
        "heading" => format!("<h2>{name}</h2>"),
        _ if value.contains('\n') => format!("<p>{name}</p><pre><code>{value}</code></pre>"),
        _ if name.is_empty() || value.is_empty() => format!("<p>{name}{value}</p>"),
        _ => format!("<p>{name}: {value}</p>"),
    }
}

impl App {
    /// One widget as it is now.
    pub async fn look_at(self: &Arc<Self>, node: u32) -> Result<Node> {
        let place = self.place(node)?;
        let site = self.site(&place).await?;
        let scrolls = !place.is_hidden && !self.scrollers(&place).is_empty();
        let reader = Reader::new(self, &site, true);
        let around = Around {
            parent: place.parent,
            scrolls,
            ..Around::default()
        };
        let widget = reader.exchange(reader.alone(&place.path, around)).await;
        // GTK 4 and Qt answer for a removed object as for an unknown method.
        let widget = widget.or_else(|error| {
            if error.code() == ErrorCode::Unsupported {
                Ok(None)
            } else {
                Err(error)
            }
        })?;
        let widget = widget.ok_or_else(|| stale("it has been removed from its window"))?;

        Ok(self.node(&widget, 0))
    }

    async fn grab_focus(&self, path: &str) -> bool {
        self.object(path).call("Component", "GrabFocus", ()).await == Ok(true)
    }

    async fn set_number(&self, path: &str, value: &str) -> Result<String> {
        let object = self.object(path);
        let (least, most) = object.range().await?;
        let number = value
            .trim()
            .parse()
            .ok()
            .filter(|number| (least..=most).contains(number));
        let refused = || {
            Error::invalid(format!("does not take {:?}", shorten(value, 40)))
                .with_hint(format!("give a number from {least} to {most}"))
        };
        object.set_value(number.ok_or_else(refused)?).await?;
        Ok(object
            .get::<f64>("Value", "CurrentValue")
            .await?
            .to_string())
    }
}

#[async_trait::async_trait]
impl Holder for App {
    fn serial(&self) -> u32 {
        self.serial
    }

    async fn tree(self: Arc<Self>, root: u32, reading: &Reading) -> Result<Tree> {
        if !reading.selector.is_empty() {
            let id = reading.selector.strip_prefix('#').ok_or_else(|| {
                Error::invalid("is a selector, and the window is no web page")
                    .with_hint("native widgets take names, roles and `css:#id`")
            })?;
            let mut tree = self.tree_of(&*self.list(root, false, None).await?);
            tree.nodes
                .retain(|node| node.id == id || node.id.rsplit('.').next() == Some(id));
            return Ok(tree);
        }
        Ok(self.tree_of(&*self.list(root, reading.hidden, None).await?))
    }

    async fn describe(self: Arc<Self>, node: u32) -> Result<Node> {
        let alone = in_time(stretched(PATIENCE), self.look_at(node)).await?;
        if !alone.name.is_empty() && alone.role != "combobox"
            || alone.is("hidden")
            || alone.role == "generic"
        {
            return Ok(alone);
        }
        // Its content may name it, or hold its value.
        let whole = self
            .tree_of(&*self.list(node, false, None).await?)
            .nodes
            .into_iter()
            .next();
        Ok(whole
            .filter(|first| first.handle.local == node)
            .unwrap_or(alone))
    }

    async fn content(self: Arc<Self>, root: u32, format: TextFormat) -> Result<Content> {
        let Tree {
            mut nodes, gaps, ..
        } = self.tree_of(&*self.list(root, false, Some(LONGEST_CONTENT)).await?);
        nodes.retain(|node| !(node.is("empty") || node.name.is_empty() && node.value.is_empty()));
        let is_alone = nodes.len() == 1;
        let line = |node: &Node| match (format, &*node.name, &*node.value) {
            (TextFormat::Text, text, "") | (TextFormat::Text, "", text) => text.to_owned(),
            (TextFormat::Text, _, value) if is_alone => value.to_owned(),
            (TextFormat::Text, name, value) => format!("{name}: {value}"),
            _ => html_of(node),
        };
        Ok(Content {
            text: nodes.iter().map(line).collect::<Vec<_>>().join("\n"),
            gaps,
        })
    }

    async fn show(self: Arc<Self>, node: u32, _: &[Window]) -> Result<u32> {
        Ok(self.place(node)?.window)
    }

    async fn aim(self: Arc<Self>, node: u32, aiming: Aiming) -> Result<Aim> {
        in_time(SCROLL_DEADLINE, self.aim_at(node, aiming)).await
    }

    async fn focus(self: Arc<Self>, node: u32) -> Result<bool> {
        let element = in_time(stretched(PATIENCE), self.look_at(node)).await?;
        if let Some(state) = ["hidden", "disabled"]
            .into_iter()
            .find(|state| element.is(state))
        {
            return Err(obstacle(format!("is {state}")));
        }
        let path = self.place(node)?.path;
        in_time(stretched(PATIENCE), async {
            Ok(element.is("focused") || self.grab_focus(&path).await)
        })
        .await
    }

    async fn fill(self: Arc<Self>, node: u32, value: &str) -> Result<Filling> {
        let (path, element) = (
            self.place(node)?.path,
            in_time(stretched(PATIENCE), self.look_at(node)).await?,
        );
        if let Some((_, words)) = [
            ("hidden", "hidden"),
            ("disabled", "disabled"),
            ("readonly", "read-only"),
        ]
        .into_iter()
        .find(|(state, _)| element.is(state))
        {
            return Err(obstacle(format!("is {words}")));
        }
        if !element.takes_text() {
            return Err(Error::invalid("takes no text"));
        }
        if value.contains('\0') {
            return Err(Error::invalid("cannot hold a NUL character"));
        }
        let object = self.object(&path);
        let fill = async {
            if element.role == "gridcell" {
                return Ok(Filling::NeedsKeys { is_cell: true });
            }
            let is_focused = element.is("focused") || self.grab_focus(&path).await;
            let value = match &*element.role {
                "slider" | "spinbutton" if object.range().await.is_ok() => {
                    self.set_number(&path, value).await?
                }
                _ if object.call("EditableText", "SetTextContents", value).await != Ok(true) => {
                    return Ok(Filling::NeedsKeys { is_cell: false });
                }
                // A password reads back as dots.
                _ if element.is("password") => value.to_owned(),
                _ => object.text(LONGEST_CONTENT).await?,
            };
            Ok(Filling::Holds {
                value,
                node: self.look_at(node).await.ok().map(Box::new),
                needs_click: !is_focused && element.role == "textbox",
            })
        };
        self.note_event();
        in_time(SCROLL_DEADLINE, fill).await
    }

    async fn invoke(self: Arc<Self>, node: u32, action: &str) -> Result<()> {
        let path = self.place(node)?.path;
        let object = self.object(&path);
        let names = async {
            if self.look_at(node).await?.is("disabled") {
                return Err(obstacle("is disabled"));
            }
            let count = object
                .get::<i32>("Action", "NActions")
                .await
                .unwrap_or(0)
                .min(MOST_ACTIONS);
            try_join_all(
                (0..count)
                    .map(|index| object.call::<String>("Action", "GetName", index))
                    .collect::<Vec<_>>(),
            )
            .await
        };
        let names = in_time(stretched(PATIENCE), names).await?;
        let Some((index, _)) = (0i32..)
            .zip(&names)
            .find(|(_, name)| action.is_empty() || name.eq_ignore_ascii_case(action))
        else {
            return Err(match names.is_empty() {
                true => Error::precondition("has no action of its own").with_hint("use `click`"),
                false => Error::invalid(format!("has no action {:?}", shorten(action, 40)))
                    .with_hint(format!("it has: {}", names.join(", "))),
            });
        };
        self.note_event();
        match timeout(ACTION_PATIENCE, object.call("Action", "DoAction", index)).await {
            Ok(Ok(false)) => Err(Error::precondition("refused its action")),
            _ if self.toolkit != Toolkit::Gtk3 => {
                tokio::time::sleep(PUSHED_BUTTON).await;
                Ok(())
            }
            _ => Ok(()),
        }
    }

    async fn choices(self: Arc<Self>, node: u32) -> Result<Choices> {
        let Tree { nodes, .. } = self.tree_of(&*self.list(node, true, None).await?);
        let Some((list, inside)) = nodes.split_first() else {
            return Ok(Choices::default());
        };
        let kinds: &[&str] = if list.role == "tablist" {
            &["tab"]
        } else {
            &["option", "menuitem", "radio", "treeitem", "gridcell"]
        };
        let option = |node: &Node| {
            let is_chosen = if list.role == "combobox" {
                node.name == list.value
            } else {
                node.is("selected")
            };
            let states = [
                ("selected", is_chosen),
                ("disabled", node.is("disabled")),
                ("hidden", node.is("hidden")),
            ];
            let states = states
                .iter()
                .filter_map(|(word, holds)| holds.then_some(*word))
                .collect::<Vec<_>>()
                .join(" ");
            Node {
                depth: 0,
                states,
                role: if node.role == "menuitem" {
                    "option".to_owned()
                } else {
                    node.role.clone()
                },
                ..node.clone()
            }
        };
        let options = inside
            .iter()
            .filter(|node| kinds.contains(&&*node.role) && !node.name.is_empty())
            .map(option)
            .collect();
        Ok(Choices {
            options,
            takes_several: list.is("multiple"),
        })
    }

    async fn choose(self: Arc<Self>, node: u32, option: u32, selected: bool) -> Result<bool> {
        let (list, item) = (self.place(node)?, self.place(option)?);
        let choose = async {
            let role = self.look_at(node).await?.role;
            // Other drop-downs take a selection in their list without making it their value.
            let is_direct = if role == "combobox" {
                self.toolkit == Toolkit::Gtk3
            } else {
                item.parent == Some(node) && role != "grid"
            };
            let index: i32 = self
                .object(&item.path)
                .call("Accessible", "GetIndexInParent", ())
                .await?;
            let method = if selected {
                "SelectChild"
            } else {
                "DeselectChild"
            };
            Ok(is_direct
                && self
                    .object(&list.path)
                    .call("Selection", method, index)
                    .await
                    == Ok(true))
        };
        self.note_event();
        in_time(stretched(PATIENCE), choose).await
    }

    async fn attach(self: Arc<Self>, _: u32, _: &[String]) -> Result<()> {
        Err(
            Error::unsupported("is a native widget, and only a page's field takes files")
                .with_hint("`cp` the file into the box, and choose it in the program's dialog"),
        )
    }
}
