//! Brings the real pointer and keyboard to elements.

use deskbox_desktop::{Action, Turn};
use deskbox_elements::{Aim, Aiming, Node, Purpose, obstacle};
use deskbox_proto::{
    Result,
    text::shorten,
    v1::{
        ChangeWindowRequest, ClickRequest, Element, KeyRequest, MoveRequest, Rect, Window,
        WindowChange,
    },
};

use super::{
    Desk, Search,
    locate::{about, unless_referenced},
};

pub const TO_CLICK: Aiming = Aiming {
    must_be_enabled: true,
    may_scroll: true,
};

/// A desk, during a turn at its input.
pub struct Hand<'a> {
    pub desk: &'a Desk,
    pub turn: &'a mut Turn,
}

impl Hand<'_> {
    /// Brings a node's tab and window to the front, and gives the windows that are still over it.
    pub(super) async fn show(&mut self, node: &Node) -> Result<Vec<Window>> {
        let mut windows = self.desk.screen.windows_after_input().await?;
        let id = node
            .handle
            .holder
            .clone()
            .show(node.handle.local, &windows)
            .await?;
        if windows
            .iter()
            .any(|window| window.id == id && !window.active)
        {
            let focus = ChangeWindowRequest {
                window: id,
                change: WindowChange::Focus.into(),
                ..ChangeWindowRequest::default()
            };
            self.turn.change_window(focus).await?;
            windows = self.desk.screen.windows().await?;
        }
        let own = windows
            .iter()
            .position(|window| window.id == id)
            .ok_or_else(|| deskbox_elements::stale("its window has closed"))?;
        // The window manager gives the focus to a window's modal dialog in its place.
        if let Some(dialog) = windows
            .iter()
            .find(|other| other.active && other.dialog && other.id != id)
        {
            return Err(obstacle(format!(
                "is behind the dialog {:?}",
                shorten(&dialog.title, 60)
            ))
            .with_hint("answer that first"));
        }
        windows.truncate(own);
        Ok(windows)
    }

    pub(super) async fn aim(&mut self, node: &Node, aiming: Aiming) -> Result<Aim> {
        let over = self.show(node).await?;
        let screen = Rect::from(self.desk.screen.size());
        let mut aim = node
            .handle
            .holder
            .clone()
            .aim(node.handle.local, aiming)
            .await?;
        if aim.is_guess && screen.contains(aim.point) {
            self.perform(&MoveRequest {
                target: aim.point.to_string(),
                ..MoveRequest::default()
            })
            .await?;
            aim = node
                .handle
                .holder
                .clone()
                .aim(node.handle.local, aiming)
                .await?;
        }
        match over.iter().find(|window| {
            !window.minimized && window.frame.is_some_and(|frame| frame.contains(aim.point))
        }) {
            Some(cover) => Err(obstacle(format!(
                "is covered by window {} {:?}",
                cover.id,
                shorten(&cover.title, 60)
            ))),
            None if !screen.contains(aim.point) => {
                Err(obstacle("is outside the screen").with_hint("move or maximize its window"))
            }
            None => Ok(aim),
        }
    }

    pub(super) async fn perform(
        &mut self,
        request: impl TryInto<Action, Error = deskbox_proto::Error>,
    ) -> Result<()> {
        self.turn.perform(request.try_into()?).await.map(drop)
    }

    pub(super) async fn click(&mut self, node: &Node, hold: &str) -> Result<()> {
        let target = self.aim(node, TO_CLICK).await?.point.to_string();
        self.perform(&ClickRequest {
            target,
            hold: hold.to_owned(),
            ..ClickRequest::default()
        })
        .await
    }

    pub(super) async fn press(&mut self, chord: &str) -> Result<()> {
        self.perform(&KeyRequest {
            keys: vec![chord.to_owned()],
            ..KeyRequest::default()
        })
        .await
    }

    /// Gives each of an action's elements its point, and returns the first of them.
    pub async fn place(&mut self, action: &mut Action, search: &Search) -> Result<Option<Element>> {
        let (desk, aiming) = (
            self.desk,
            Aiming {
                must_be_enabled: action.is_click(),
                may_scroll: true,
            },
        );
        let mut found = Vec::new();
        for (position, locator) in action.elements().to_vec() {
            let mut tries = desk.tries(search.patience);
            let (node, point) = loop {
                let attempt = async {
                    let node = desk
                        .locate_unread(&locator, &search.pin, Purpose::Point)
                        .await?;
                    match self.aim(&node, aiming).await {
                        Ok(aim) => Ok((
                            Node {
                                near: node.near,
                                name: if node.name.is_empty() {
                                    aim.node.name.clone()
                                } else {
                                    node.name
                                },
                                ..aim.node
                            },
                            aim.point,
                        )),
                        Err(error) => Err(about(
                            desk.mention(&desk.read_late(node).await),
                            unless_referenced(&locator, error),
                        )),
                    }
                };
                match attempt.await {
                    Ok(aimed) => break aimed,
                    Err(error) if tries.mends(&error).await => {}
                    Err(error) => {
                        return Err(desk
                            .explain(&locator, &search.pin, Purpose::Point, error)
                            .await);
                    }
                }
            };
            action.place(position, point);
            found.push((position, node));
        }
        // Scrolling to a later one may have moved the earlier ones.
        for (position, node) in found.iter().rev().skip(1) {
            let unmoved = self
                .aim(
                    node,
                    Aiming {
                        may_scroll: false,
                        ..aiming
                    },
                )
                .await;
            let hint =
                "a drag needs both ends on the screen; otherwise use `move`, `hold` and `release`";
            action.place(
                *position,
                unmoved
                    .map_err(|error| {
                        about(desk.mention(node), error.with_retry(false).with_hint(hint))
                    })?
                    .point,
            );
        }
        Ok(found.first().map(|(_, node)| desk.references.element(node)))
    }
}
