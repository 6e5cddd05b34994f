//! Trees for unit tests.

use std::sync::Arc;

use deskbox_proto::{
    Result,
    v1::{TextFormat, Window},
};

use crate::{
    Aim, Aiming, Choices, Content, Filling, Handle, Holder, Node, Reading, Tree, new_serial,
};

/// Each line is a role and a name, after a space for each level of depth.
pub fn tree(lines: &[&str]) -> Tree {
    let holder = Arc::new(Inert(new_serial()));
    let node = |(line, local): (&&str, u32)| {
        let (role, name) = line.trim_start().split_once(' ').unwrap();
        Node {
            depth: (line.len() - line.trim_start().len()).try_into().unwrap(),
            name: name.to_owned(),
            ..Node::new(
                Handle {
                    holder: holder.clone(),
                    local,
                },
                role,
            )
        }
    };
    Tree {
        nodes: lines.iter().zip(0..).map(node).collect(),
        ..Tree::default()
    }
    .with_labels()
}

struct Inert(u32);

#[async_trait::async_trait]
impl Holder for Inert {
    fn serial(&self) -> u32 {
        self.0
    }
    async fn tree(self: Arc<Self>, _: u32, _: &Reading) -> Result<Tree> {
        unreachable!()
    }
    async fn describe(self: Arc<Self>, _: u32) -> Result<Node> {
        unreachable!()
    }
    async fn content(self: Arc<Self>, _: u32, _: TextFormat) -> Result<Content> {
        unreachable!()
    }
    async fn show(self: Arc<Self>, _: u32, _: &[Window]) -> Result<u32> {
        unreachable!()
    }
    async fn aim(self: Arc<Self>, _: u32, _: Aiming) -> Result<Aim> {
        unreachable!()
    }
    async fn focus(self: Arc<Self>, _: u32) -> Result<bool> {
        unreachable!()
    }
    async fn fill(self: Arc<Self>, _: u32, _: &str) -> Result<Filling> {
        unreachable!()
    }
    async fn invoke(self: Arc<Self>, _: u32, _: &str) -> Result<()> {
        unreachable!()
    }
    async fn choices(self: Arc<Self>, _: u32) -> Result<Choices> {
        unreachable!()
    }
    async fn choose(self: Arc<Self>, _: u32, _: u32, _: bool) -> Result<bool> {
        unreachable!()
    }
    async fn attach(self: Arc<Self>, _: u32, _: &[String]) -> Result<()> {
        unreachable!()
    }
}
