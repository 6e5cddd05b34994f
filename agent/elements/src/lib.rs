//! The vocabulary that web pages and native widgets share.
//!
//! A source lists nodes and acts on one at a time, behind [`Holder`]. Naming, matching, references
//! and comparing are written once, here.

mod changes;
mod holder;
mod matching;
mod node;
mod references;
mod target;
#[cfg(test)]
mod testing;

pub use changes::compare;
pub use holder::{
    Aim, Aiming, Choices, Content, Filling, Handle, Holder, Identity, Reading, is_stale,
    new_serial, obstacle, stale,
};
pub use matching::{Fit, Purpose, best_matches, fold, matches};
pub use node::{Node, PASSWORD_MASK, Tree};
pub use references::References;
pub use target::{Locator, Query, Target};
