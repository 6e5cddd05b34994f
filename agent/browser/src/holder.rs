//! A document as a source of elements.

use std::{sync::Arc, time::Duration};

use deskbox_elements::{Aim, Aiming, Choices, Content, Filling, Holder, Node, Reading, Tree};
use deskbox_proto::{
    Error, Result,
    v1::{TextFormat, Window},
};
use futures::future::{BoxFuture, join_all};
use serde::Deserialize;
use serde_json::json;
use tokio::time::{Instant, timeout, timeout_at};

use crate::{
    cdp::{items, string},
    document::{Document, TOP},
    placement::{Metrics, Placement},
    rows::Row,
    tab::PAGE_DEADLINE,
};

/// All the frames of a page together get this long, so that a hung advertisement costs little.
const FRAMES_PATIENCE: Duration = Duration::from_secs(2);
const DEEPEST_FRAME: usize = 8;
const MOST_FRAMES: usize = 100;
const CHOOSER_PATIENCE: Duration = Duration::from_secs(2);
/// The role of a frame that a search passes through without matching it.
const PASSAGE: &str = "passage";

#[derive(Deserialize)]
#[serde(untagged)]
enum Part {
    Text(String),
    Frame(u32),
}

/// What `look` in `main.js` gives.
type Look = (Row, Metrics);

#[derive(Deserialize)]
enum Filled {
    /// Nothing was done, because the page does not have the focus.
    Unfocused,
    /// An editor's content is selected.
    Selected,
    Holds(Box<(String, Option<Look>)>),
}

fn frame_gap(error: Option<Error>) -> String {
    error.map_or_else(
        || "a frame does not answer".to_owned(),
        |error| format!("a frame cannot be read: {error}"),
    )
}

impl Document {
    pub fn node(self: &Arc<Self>, row: Row, placement: Option<Placement>) -> Node {
        let Row {
            local,
            depth,
            role,
            name,
            value,
            states,
            url,
            id,
            aliases,
            near,
            rect,
        } = row;
        let rect = rect
            .zip(placement)
            .map(|(rect, placement)| placement.rect(rect));
        Node {
            handle: self.handle(local),
            depth,
            role,
            name,
            value,
            states,
            url,
            id,
            aliases,
            near,
            rect,
        }
    }

    async fn seen(self: &Arc<Self>, (row, metrics): Look) -> Result<Node> {
        Ok(self.node(row, Some(self.placement_by(metrics).await?)))
    }

    /// Editors ignore commands from scripts, and take this as they would take an input method's text.
    async fn replace_selection(&self, value: &str) -> Result<()> {
        let tab = self.tab()?;
        if value.is_empty() {
            for kind in ["keyDown", "keyUp"] {
                let key = json!({"type": kind, "key": "Delete", "code": "Delete", "windowsVirtualKeyCode": 46});
                tab.call("Input.dispatchKeyEvent", key, PAGE_DEADLINE)
                    .await?;
            }
        } else {
            tab.call("Input.insertText", json!({"text": value}), PAGE_DEADLINE)
                .await?;
        }
        self.ask("painted", json!([])).await
    }

    fn nesting(&self) -> usize {
        std::iter::successors(self.parent.as_ref(), |(parent, _)| parent.parent.as_ref()).count()
    }

    /// `deadline` is for the frames inside.
    fn list<'a>(
        self: Arc<Self>,
        root: u32,
        reading: &'a Reading,
        placement: Option<Placement>,
        deadline: Option<Instant>,
    ) -> BoxFuture<'a, Result<Tree>> {
        Box::pin(async move {
            let (rows, is_cut) = self.rows(root, reading).await?;
            let deadline = deadline.unwrap_or_else(|| Instant::now() + FRAMES_PATIENCE);
            let is_frame = |row: &Row| {
                (row.role == "frame" || row.role == PASSAGE) && !row.states.contains("hidden")
            };
            let read_frame = async |frame: u32| {
                let inner = match placement {
                    Some(outer) => Some(self.frame_placement(frame).await?.within(outer)),
                    None => None,
                };
                self.inside(frame)
                    .await?
                    .list(TOP, reading, inner, Some(deadline))
                    .await
            };
            let most = if self.nesting() < DEEPEST_FRAME {
                MOST_FRAMES
            } else {
                0
            };
            let frames: Vec<_> = rows
                .iter()
                .filter(|row| is_frame(row))
                .take(most)
                .map(|row| timeout_at(deadline, read_frame(row.local)))
                .collect();
            let mut frames = join_all(frames).await.into_iter();

            let mut tree = Tree {
                nodes: Vec::with_capacity(rows.len()),
                ..Tree::default()
            };
            tree.gaps.extend(is_cut.then(|| {
                "the page is too large or too deeply nested to be listed whole".to_owned()
            }));
            for row in rows {
                let (inner, depth) = (is_frame(&row).then(|| frames.next()), row.depth);
                if row.role != PASSAGE {
                    tree.nodes.push(self.node(row, placement));
                }
                match inner {
                    None => {}
                    Some(None) => tree
                        .gaps
                        .push("the page has too many frames to be listed whole".to_owned()),
                    Some(Some(Ok(Ok(inner)))) => {
                        tree.nodes.extend(inner.nodes.into_iter().map(|node| Node {
                            depth: node.depth + depth + 1,
                            ..node
                        }));
                        tree.gaps.extend(inner.gaps);
                    }
                    Some(Some(failed)) => {
                        tree.gaps.push(frame_gap(failed.ok().and_then(Result::err)))
                    }
                }
            }
            tree.gaps.dedup();
            Ok(tree)
        })
    }

    /// Runs an action. One that raises a dialog has been done, although it gives no answer.
    async fn acting<T>(
        &self,
        action: impl Future<Output = Result<T>>,
        interrupted: T,
    ) -> Result<T> {
        let tab = self.tab()?;
        let had_dialog = tab.has_dialog();
        action.await.or_else(|error| {
            if tab.has_dialog() && !had_dialog {
                Ok(interrupted)
            } else {
                Err(error)
            }
        })
    }

    /// Clicks a button that asks for files, and gives the field behind it.
    async fn field_behind(&self, node: u32) -> Result<serde_json::Value> {
        let tab = self.tab()?;
        tab.state.lock().file_chooser = None;
        self.call(
            "Page.setInterceptFileChooserDialog",
            json!({"enabled": true}),
        )
        .await?;
        let asked = async {
            self.ask::<()>("invoke", json!([node, "click"])).await?;
            let no_chooser = |_| {
                Error::precondition("was clicked, and asked for no file")
                    .with_hint("name the file field, or its button")
            };
            timeout(
                CHOOSER_PATIENCE,
                tab.until(|state| state.file_chooser.take()),
            )
            .await
            .map_err(no_chooser)?
        };
        let asked = asked.await;
        self.tell(
            "Page.setInterceptFileChooserDialog",
            json!({"enabled": false}),
        );
        Ok(json!({"backendNodeId": asked?["backendNodeId"]}))
    }
}

#[async_trait::async_trait]
impl Holder for Document {
    fn serial(&self) -> u32 {
        self.serial
    }

    async fn tree(self: Arc<Self>, root: u32, reading: &Reading) -> Result<Tree> {
        let placed = match reading.rects {
            true => Some(self.placement().await?),
            false => None,
        };
        let tree = self
            .list(root, reading, placed.map(|(placement, _)| placement), None)
            .await?;
        Ok(Tree {
            viewport: placed.map(|(_, viewport)| viewport),
            ..tree
        })
    }

    async fn describe(self: Arc<Self>, node: u32) -> Result<Node> {
        self.seen(self.ask("describe", json!([node])).await?).await
    }

    async fn content(self: Arc<Self>, root: u32, format: TextFormat) -> Result<Content> {
        // Listing finds the closed shadow roots.
        self.rows(
            root,
            &Reading {
                brief: true,
                ..Reading::default()
            },
        )
        .await?;
        let (parts, is_cut): (Vec<Part>, bool) = self
            .ask("content", json!([root, format != TextFormat::Text]))
            .await?;
        let read = async |part: Part| match part {
            Part::Text(text) => Ok(Content {
                text,
                gaps: Vec::new(),
            }),
            Part::Frame(_) if self.nesting() >= DEEPEST_FRAME => {
                Err("frames are nested too deeply to be read".to_owned())
            }
            Part::Frame(frame) => match timeout(FRAMES_PATIENCE, async {
                self.inside(frame).await?.content(TOP, format).await
            })
            .await
            {
                Ok(Ok(content)) => Ok(content),
                failed => Err(frame_gap(failed.ok().and_then(Result::err))),
            },
        };
        let mut whole = Content {
            text: String::new(),
            gaps: Vec::from_iter(
                is_cut.then(|| "the page is too large to be read whole".to_owned()),
            ),
        };
        for part in join_all(parts.into_iter().map(read).collect::<Vec<_>>()).await {
            let part = part.unwrap_or_else(|gap| Content {
                text: String::new(),
                gaps: vec![gap],
            });
            whole.text += &part.text;
            whole.gaps.extend(part.gaps);
        }
        whole.gaps.dedup();
        Ok(whole)
    }

    async fn origin(self: Arc<Self>) -> Result<Option<String>> {
        self.ask("origin", json!([])).await
    }

    async fn show(self: Arc<Self>, _: u32, windows: &[Window]) -> Result<u32> {
        self.tab()?.show(windows).await
    }

    async fn aim(self: Arc<Self>, node: u32, aiming: Aiming) -> Result<Aim> {
        self.aim_at(node, aiming).await
    }

    async fn focus(self: Arc<Self>, node: u32) -> Result<bool> {
        // Keys would otherwise go on to the address bar.
        if !self.ask::<bool>("hasFocus", json!([])).await? {
            self.tab()?.bring_to_front().await?;
        }
        self.acting(self.ask("focus", json!([node])), ())
            .await
            .map(|()| true)
    }

    async fn fill(self: Arc<Self>, node: u32, value: &str) -> Result<Filling> {
        let fill = async {
            let mut filled = self.ask("fill", json!([node, value, true])).await?;
            if matches!(filled, Filled::Unfocused) {
                self.tab()?.bring_to_front().await?;
                filled = self.ask("fill", json!([node, value, false])).await?;
            }
            match filled {
                Filled::Holds(held) => Ok(*held),
                _ => {
                    self.replace_selection(value).await?;
                    self.ask("held", json!([node])).await
                }
            }
        };
        let (value, look) = self.acting(fill, (value.to_owned(), None)).await?;
        let node = match look {
            Some(look) => self.seen(look).await.ok().map(Box::new),
            None => None,
        };
        Ok(Filling::Holds {
            value,
            node,
            needs_click: false,
        })
    }

    async fn invoke(self: Arc<Self>, node: u32, action: &str) -> Result<()> {
        self.acting(self.ask("invoke", json!([node, action])), ())
            .await
    }

    async fn choices(self: Arc<Self>, node: u32) -> Result<Choices> {
        let (rows, list): (Vec<Row>, _) = futures::try_join!(
            self.ask("options", json!([node])),
            self.clone().describe(node)
        )?;
        let (placement, _) = self.placement().await?;
        let options = rows
            .into_iter()
            .map(|row| Node {
                depth: 0,
                ..self.node(row, Some(placement))
            })
            .collect();
        Ok(Choices {
            options,
            takes_several: list.is("multiple"),
        })
    }

    async fn choose(self: Arc<Self>, node: u32, option: u32, selected: bool) -> Result<bool> {
        self.acting(self.ask("choose", json!([node, option, selected])), true)
            .await
    }

    async fn attach(self: Arc<Self>, node: u32, paths: &[String]) -> Result<()> {
        let element = self.clone().describe(node).await?;
        if element.is("disabled") {
            return Err(deskbox_elements::obstacle("is disabled"));
        }
        let mut field = match element.role == "file" {
            true => json!({"objectId": self.object("field", node).await?}),
            false => self.field_behind(node).await?,
        };
        let described = self.call("DOM.describeNode", field.clone()).await?;
        let takes_several = items(&described["node"]["attributes"])
            .iter()
            .step_by(2)
            .any(|name| string(name) == "multiple");
        if paths.len() > 1 && !takes_several {
            return Err(Error::invalid(format!(
                "takes one file, and was given {}",
                paths.len()
            )));
        }
        field["files"] = paths.into();
        self.acting(
            async { self.call("DOM.setFileInputFiles", field).await.map(drop) },
            (),
        )
        .await
    }
}
