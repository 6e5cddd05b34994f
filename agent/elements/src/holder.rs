//! What a source of elements must supply.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use deskbox_proto::{
    Error, Result,
    v1::{Point, TextFormat, Window},
};

use crate::{Node, Tree};

/// One node, for as long as it lives.
#[derive(Clone)]
pub struct Handle {
    pub holder: Arc<dyn Holder>,
    /// The holder's own number for it.
    pub local: u32,
}

/// A holder's serial, and its number for a node.
pub type Identity = (u32, u32);

impl Handle {
    /// The node and all that it contains, with its fields labelled.
    pub async fn tree(&self, reading: &Reading) -> Result<Tree> {
        self.holder
            .clone()
            .tree(self.local, reading)
            .await
            .map(Tree::with_labels)
    }

    pub async fn describe(&self) -> Result<Node> {
        self.holder.clone().describe(self.local).await
    }

    pub fn identity(&self) -> Identity {
        (self.holder.serial(), self.local)
    }
}

/// A number for a new holder.
pub fn new_serial() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// What a listing needs besides roles, names, values and states.
#[derive(Clone, Default)]
pub struct Reading {
    pub rects: bool,
    /// Also what is not shown, such as the items of a closed menu.
    pub hidden: bool,
    /// Leaves out the controls that the pointer cannot reach, where the source can tell.
    pub reachable: bool,
    /// Addresses and aliases are not needed. They are half of a large page.
    pub brief: bool,
    /// A name that is being looked for. Text that equals it becomes a node, even in mid-sentence.
    pub needle: String,
    /// Only the nodes that match this CSS selector.
    pub selector: String,
}

#[derive(Clone, Copy)]
pub struct Aiming {
    pub must_be_enabled: bool,
    pub may_scroll: bool,
}

/// Where the pointer reaches a node.
pub struct Aim {
    pub point: Point,
    /// The node as it is now.
    pub node: Node,
    /// The point is a guess, which the source can correct once the pointer has been there.
    pub is_guess: bool,
}

pub enum Filling {
    Holds {
        /// What was read back, whole and even if it is a password.
        value: String,
        /// The node as it is now, unless it has gone.
        node: Option<Box<Node>>,
        /// It does not have the focus, and only a click can give it that.
        needs_click: bool,
    },
    /// The node takes text from the keyboard alone. A cell also needs a click before, and Enter after.
    NeedsKeys { is_cell: bool },
}

#[derive(Default)]
pub struct Choices {
    /// Some drop-downs have none until they are opened.
    pub options: Vec<Node>,
    pub takes_several: bool,
}

pub struct Content {
    /// Plain text if that was asked for, and otherwise HTML.
    pub text: String,
    pub gaps: Vec<String>,
}

/// A frame's document, or a native program.
///
/// Methods try once. What may pass by itself is an [`obstacle`], and the caller tries again.
#[async_trait::async_trait]
pub trait Holder: Send + Sync {
    fn serial(&self) -> u32;
    /// A node and all that it contains.
    async fn tree(self: Arc<Self>, root: u32, reading: &Reading) -> Result<Tree>;
    async fn describe(self: Arc<Self>, node: u32) -> Result<Node>;
    async fn content(self: Arc<Self>, root: u32, format: TextFormat) -> Result<Content>;
    /// A document's origin. A native program has none.
    async fn origin(self: Arc<Self>) -> Result<Option<String>> {
        Ok(None)
    }
    /// Brings a node's tab to the front of its window, and says which window that is.
    async fn show(self: Arc<Self>, node: u32, windows: &[Window]) -> Result<u32>;
    async fn aim(self: Arc<Self>, node: u32, aiming: Aiming) -> Result<Aim>;
    /// False when only a click can give it the focus.
    async fn focus(self: Arc<Self>, node: u32) -> Result<bool>;
    /// Refuses a node that takes no text before it changes anything.
    async fn fill(self: Arc<Self>, node: u32, value: &str) -> Result<Filling>;
    async fn invoke(self: Arc<Self>, node: u32, action: &str) -> Result<()>;
    async fn choices(self: Arc<Self>, node: u32) -> Result<Choices>;
    /// False when the option has to be clicked.
    async fn choose(self: Arc<Self>, node: u32, option: u32, selected: bool) -> Result<bool>;
    async fn attach(self: Arc<Self>, node: u32, paths: &[String]) -> Result<()>;
}

/// Why an element cannot take an action just now, such as "is disabled".
pub fn obstacle(reason: impl Into<String>) -> Error {
    Error::precondition(reason).with_retry(true)
}

const STALE: &str = "is stale";

pub fn is_stale(error: &Error) -> bool {
    error.message.contains(STALE)
}

pub fn stale(cause: &str) -> Error {
    Error::not_found(format!("{STALE}: {cause}")).with_hint("take a new snapshot")
}
