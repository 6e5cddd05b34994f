//! How two listings of a page or a window differ.

use std::collections::{HashMap, HashSet};

use deskbox_proto::v1::ElementChanges;

use crate::{Node, References, Tree};

const ROOM_FOR_REPLACED: usize = 20;

fn looks(node: &Node) -> (&str, &str, &str, &str) {
    (&node.role, &node.name, &node.value, &node.states)
}

/// Up to `most` changes.
pub fn compare(
    before: &Tree,
    after: &Tree,
    references: &References,
    most: usize,
) -> ElementChanges {
    let earlier: HashMap<_, _> = before
        .nodes
        .iter()
        .map(|node| (node.handle.identity(), node))
        .collect();
    let staying: HashSet<_> = after
        .nodes
        .iter()
        .map(|node| node.handle.identity())
        .collect();
    // What a partial listing lacks has not left.
    let mut left: Vec<_> = before
        .nodes
        .iter()
        .filter(|node| after.gaps == before.gaps && !staying.contains(&node.handle.identity()))
        .collect();
    let (mut appeared, mut changed) = (Vec::new(), Vec::new());
    for node in &after.nodes {
        match earlier.get(&node.handle.identity()) {
            None => appeared.push(node),
            // The focus leaving says nothing that its arriving elsewhere does not.
            Some(old) if looks(old) != looks(node) && !only_lost_focus(old, node) => {
                changed.push(node)
            }
            Some(_) => {}
        }
    }
    // Text has no reference, so the same text in a new node is no news. A short list has no room for other such nodes either.
    let key = |node: &Node| {
        (node.role == "text" || most < ROOM_FOR_REPLACED).then(|| format!("{:?}", looks(node)))
    };
    let counted = |nodes: &[&Node]| {
        let mut counts = HashMap::<String, usize>::new();
        for key in nodes.iter().filter_map(|node| key(node)) {
            *counts.entry(key).or_default() += 1;
        }
        counts
    };
    let (new, old) = (counted(&appeared), counted(&left));
    for (nodes, mut others) in [(&mut appeared, old), (&mut left, new)] {
        nodes.retain(|node| {
            key(node)
                .and_then(|key| others.get_mut(&key))
                .filter(|count| **count > 0)
                .map(|count| *count -= 1)
                .is_none()
        });
    }

    let total = appeared.len() + changed.len() + left.len();
    let mut room = most;
    let mut take = |nodes: Vec<&Node>, share: usize| {
        let taken: Vec<_> = nodes
            .into_iter()
            .take(room.min(share))
            .map(|node| references.brief(node))
            .collect();
        room -= taken.len();
        taken
    };
    // Each kind leaves a little room for those after it.
    let reserve = |nodes: &[&Node]| nodes.len().min(most / 4);
    let (for_appeared, for_left) = (reserve(&appeared), reserve(&left));
    let changed = take(changed, most - for_appeared - for_left);
    let appeared = take(appeared, most - changed.len() - for_left);
    let left = take(left, most);
    let omitted = total - appeared.len() - changed.len() - left.len();
    ElementChanges {
        appeared,
        changed,
        left,
        omitted: omitted.try_into().unwrap_or(u32::MAX),
    }
}

fn only_lost_focus(old: &Node, new: &Node) -> bool {
    (&old.role, &old.name, &old.value) == (&new.role, &new.name, &new.value)
        && old
            .states
            .split_whitespace()
            .filter(|state| *state != "focused")
            .eq(new.states.split_whitespace())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::tree;

    #[test]
    fn every_change_is_listed_or_counted() {
        let folder = tempfile::tempdir().unwrap();
        let references = References::new(folder.path().join("claims"));
        let (mut random, all) = (fastrand::Rng::with_seed(2), tree(&["button a"; 40]));
        let all = Tree {
            nodes: all
                .nodes
                .into_iter()
                .map(|node| Node {
                    name: node.handle.local.to_string(),
                    ..node
                })
                .collect(),
            ..all
        };
        for _ in 0..500 {
            let (mut before, mut after, mut expected) = (Tree::default(), Tree::default(), [0; 3]);
            for node in &all.nodes[..random.usize(..40)] {
                let fate = random.usize(..4);
                before.nodes.extend((fate != 0).then(|| node.clone()));
                after.nodes.extend((fate != 2).then(|| Node {
                    value: if fate == 1 { "new" } else { "" }.into(),
                    ..node.clone()
                }));
                expected
                    .get_mut(fate)
                    .into_iter()
                    .for_each(|count| *count += 1);
            }
            let counts = |changes: &ElementChanges| {
                [&changes.appeared, &changes.changed, &changes.left].map(Vec::len)
            };
            assert_eq!(
                counts(&compare(&before, &after, &references, 100)),
                expected
            );
            let (cut, total) = (
                compare(&before, &after, &references, 12),
                expected.iter().sum::<usize>(),
            );
            assert_eq!(counts(&cut).iter().sum::<usize>(), total.min(12));
            assert_eq!(cut.omitted as usize, total.saturating_sub(12));
        }
    }
}
