//! The one space of references, such as `@e12`.

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    sync::{Arc, Weak},
};

use deskbox_proto::{Error, Result, v1::Element};
use parking_lot::Mutex;

use crate::{Handle, Holder, Identity, Node, stale};

/// Beyond this many, the oldest go stale.
const KEPT: usize = 200_000;
/// Numbers are claimed in a file, this many at a time, so that a restarted server uses none again.
const CLAIM: u64 = 1000;

pub struct References {
    claims_file: PathBuf,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    numbers: HashMap<Identity, u64>,
    nodes: BTreeMap<u64, (Identity, Weak<dyn Holder>)>,
    last: u64,
    claimed: u64,
}

impl References {
    pub fn new(claims_file: PathBuf) -> Self {
        let claimed = std::fs::read_to_string(&claims_file)
            .ok()
            .and_then(|text| text.parse().ok())
            .unwrap_or(0);
        Self {
            claims_file,
            table: Mutex::new(Table {
                last: claimed,
                claimed,
                ..Table::default()
            }),
        }
    }

    /// A node gets its number when it is first shown, which keeps the numbers short.
    pub fn number(&self, handle: &Handle) -> u64 {
        let (table, identity) = (&mut *self.table.lock(), handle.identity());
        if let Some(number) = table.numbers.get(&identity) {
            return *number;
        }
        table.last += 1;
        if table.last > table.claimed {
            table.claimed += CLAIM;
            // It is in memory, where only an exhausted box could fail to write it.
            let _ = std::fs::write(&self.claims_file, table.claimed.to_string());
            table.forget_the_gone();
        }
        table.numbers.insert(identity, table.last);
        table
            .nodes
            .insert(table.last, (identity, Arc::downgrade(&handle.holder)));
        table.last
    }

    pub fn element(&self, node: &Node) -> Element {
        node.to_element(format!("@e{}", self.number(&node.handle)))
    }

    /// For lists, where a reference on each piece of text would cost more than it gives.
    pub fn brief(&self, node: &Node) -> Element {
        match node.role == "text" {
            true => node.to_element(String::new()),
            false => self.element(node),
        }
    }

    pub fn handle(&self, number: u64) -> Result<Handle> {
        let table = self.table.lock();
        if !(1..=table.last).contains(&number) {
            return Err(Error::not_found("has not been given to any element")
                .with_hint("a snapshot gives references"));
        }
        let found = table.nodes.get(&number).and_then(|((_, local), holder)| {
            Some(Handle {
                holder: holder.upgrade()?,
                local: *local,
            })
        });
        found.ok_or_else(|| stale("its page or its window has gone"))
    }
}

impl Table {
    /// Old ones go from the front only, so that this takes no longer than adding them did.
    fn forget_the_gone(&mut self) {
        while let Some((_, (_, holder))) = self.nodes.first_key_value()
            && (holder.strong_count() == 0 || self.nodes.len() > KEPT)
            && let Some((_, (identity, _))) = self.nodes.pop_first()
        {
            self.numbers.remove(&identity);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::tree;

    #[test]
    fn no_number_is_used_again_even_by_a_later_server() {
        let folder = tempfile::tempdir().unwrap();
        let open = || References::new(folder.path().join("claims"));
        let (first, page) = (open(), tree(&["button a"; 1500]));
        let numbers: Vec<_> = page
            .nodes
            .iter()
            .map(|node| first.number(&node.handle))
            .collect();
        assert_eq!(first.number(&page.nodes[7].handle), numbers[7]);
        assert_eq!(first.handle(numbers[7]).unwrap().local, 7);

        let second = open();
        assert!(second.number(&page.nodes[0].handle) > numbers[1499]);
        assert!(
            second
                .handle(numbers[0])
                .err()
                .unwrap()
                .message
                .contains("stale")
        );
        drop(page);
        assert!(
            first
                .handle(numbers[7])
                .err()
                .unwrap()
                .message
                .contains("stale")
        );
    }
}
