//! Which nodes a query means.

use crate::{Node, Query, Tree};

/// How well a name fits, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Name,
    /// Apart from letter case, spacing, and a colon, an asterisk or an ellipsis at its end.
    FoldedName,
    Alias,
    Neighbour,
    /// The query is a run of whole words in it.
    Words,
    Part,
}

/// What a node is wanted for. Among those whose whole name fits, the ones that suit it win.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Point,
    Fill,
    Check,
    Choose,
    Attach,
    /// Reading what it contains.
    Scope,
}

impl Purpose {
    fn misfit(self, node: &Node) -> u8 {
        let suits = match self {
            Self::Point => node.is_control(),
            Self::Fill => node.takes_text(),
            Self::Check => node.is_checkable(),
            Self::Choose => node.has_options(),
            Self::Attach => node.role == "file",
            Self::Scope => {
                !node.is_control() && !matches!(node.role.as_str(), "text" | "heading" | "image")
            }
        };
        match () {
            () if suits => 0,
            () if node.is_control() => 1,
            () => 2,
        }
    }
}

/// A name as people would say it.
pub fn fold(name: &str) -> String {
    let mut folded = String::with_capacity(name.len());
    for word in name.split_whitespace() {
        if !folded.is_empty() {
            folded.push(' ');
        }
        let plain = word.chars().filter(|character| {
            !matches!(character, '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}')
        });
        folded.extend(
            plain
                .map(|character| if character == '’' { '\'' } else { character })
                .flat_map(char::to_lowercase),
        );
    }
    match folded
        .trim_end_matches([':', '：', '*', '…', '.', ' '])
        .len()
    {
        0 => {}
        length => folded.truncate(length),
    }
    folded
}

fn has_words(text: &str, words: &str) -> bool {
    // Scripts from Thai on up to the CJK ones put no spaces between words.
    let joins = |character: Option<char>| {
        character.is_some_and(|character| character.is_alphanumeric() && character < '\u{e00}')
    };
    text.match_indices(words).any(|(start, _)| {
        let runs_in = joins(text[..start].chars().next_back()) && joins(words.chars().next());
        let runs_on =
            joins(text[start + words.len()..].chars().next()) && joins(words.chars().next_back());
        !runs_in && !runs_on
    })
}

fn fit(node: &Node, query: &Query, folded: &str) -> Option<Fit> {
    if !query.role.is_empty() && node.role != query.role {
        return None;
    }
    if query.name.is_empty() || node.name == query.name {
        return Some(Fit::Name);
    }
    let (name, near) = (fold(&node.name), fold(&node.near));
    let aliases = || node.aliases.lines().map(fold);
    let any = |test: &dyn Fn(&str) -> bool| {
        test(&name) || test(&near) || aliases().any(|alias| test(&alias))
    };
    match () {
        () if name == folded => Some(Fit::FoldedName),
        () if aliases().any(|alias| alias == folded) => Some(Fit::Alias),
        () if near == folded => Some(Fit::Neighbour),
        () if node.id == query.name => Some(Fit::Neighbour),
        () if any(&|text| has_words(text, folded)) => Some(Fit::Words),
        () => any(&|text| text.contains(folded)).then_some(Fit::Part),
    }
}

fn rank(node: &Node, fit: Fit, purpose: Purpose) -> impl Ord + use<> {
    // A field that has a name of its own is not called by the text that happens to stand beside it.
    let is_borrowed = fit == Fit::Neighbour && !node.name.is_empty() && purpose == Purpose::Point;
    (
        fit.max(Fit::Neighbour),
        node.is("hidden"),
        if is_borrowed { 3 } else { purpose.misfit(node) },
        fit,
    )
}

/// The positions of the nodes that fit at least as well as `worst`, best first.
pub fn matches(tree: &Tree, query: &Query, purpose: Purpose, worst: Fit) -> Vec<(usize, Fit)> {
    let folded = fold(&query.name);
    let fitting = |(index, node)| {
        Some((
            index,
            fit(node, query, &folded).filter(|fit| *fit <= worst)?,
        ))
    };
    let mut found: Vec<_> = tree.nodes.iter().enumerate().filter_map(fitting).collect();
    found.sort_by_key(|(index, fit)| rank(&tree.nodes[*index], *fit, purpose));
    found
}

/// The equally good matches that differ in what acting on them would do. More than one is ambiguous.
pub fn best_matches(tree: &Tree, query: &Query, purpose: Purpose) -> Vec<usize> {
    let found = matches(tree, query, purpose, Fit::Neighbour);
    let rank_of = |(index, fit): &(usize, Fit)| rank(&tree.nodes[*index], *fit, purpose);
    let best: Vec<_> = found
        .iter()
        .take_while(|each| rank_of(each) == rank_of(&found[0]))
        .map(|(index, _)| *index)
        .collect();
    let mut distinct: Vec<usize> = Vec::new();
    for index in best {
        match distinct.last_mut() {
            Some(outer) if !query.name.is_empty() && tree.contains(*outer, index) => {
                if purpose != Purpose::Scope {
                    *outer = index;
                }
            }
            Some(other)
                if !query.name.is_empty()
                    && leads_to_same_page(&tree.nodes[*other], &tree.nodes[index]) => {}
            _ => distinct.push(index),
        }
    }
    // A group or a row goes by the name of the one control in it that suits.
    if let [outer] = &mut distinct[..]
        && purpose.misfit(&tree.nodes[*outer]) == 2
        && !matches!(purpose, Purpose::Point | Purpose::Scope)
    {
        let inside = (*outer + 1..tree.nodes.len())
            .take_while(|inner| tree.nodes[*inner].depth > tree.nodes[*outer].depth);
        if let [only] = inside
            .filter(|inner| purpose.misfit(&tree.nodes[*inner]) == 0)
            .collect::<Vec<_>>()[..]
        {
            *outer = only;
        }
    }
    distinct
}

/// A link to `#` or to a script does whatever its handler does.
fn leads_to_same_page(one: &Node, other: &Node) -> bool {
    one.url == other.url
        && one.url.contains('/')
        && !one.url.contains('#')
        && !one.url.starts_with("javascript:")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::tree;

    fn best(lines: &[&str], name: &str, purpose: Purpose) -> Vec<usize> {
        let query = Query {
            role: String::new(),
            name: name.into(),
        };
        best_matches(&tree(lines), &query, purpose)
    }

    #[test]
    fn a_whole_name_is_needed_and_the_control_wins() {
        let page = [
            "heading Save",
            "button Save As…",
            "button Don’t save",
            "button save",
        ];
        assert_eq!(best(&page, "Save", Purpose::Point), [3]);
        assert_eq!(best(&page, "save as...", Purpose::Point), [1]);
        assert_eq!(best(&page, "Don't  Save", Purpose::Point), [2]);
        assert_eq!(best(&page[1..3], "Save", Purpose::Point), [0; 0]);
        assert_eq!(
            best(&["button Save", "button Save"], "Save", Purpose::Point),
            [0, 1]
        );
        assert_eq!(
            best(&["link Save", " button Save"], "Save", Purpose::Point),
            [1]
        );
    }

    #[test]
    fn a_field_goes_by_the_text_beside_it() {
        let page = [
            "text Email:",
            "textbox ",
            "checkbox ",
            "text Agree",
            "button Email",
        ];
        assert_eq!(best(&page, "email", Purpose::Fill), [1]);
        assert_eq!(best(&page, "Email", Purpose::Point), [4]);
        assert_eq!(best(&page, "Agree", Purpose::Check), [2]);
    }

    #[test]
    fn whole_words_rank_above_parts() {
        let page = tree(&["text Unsaved", "text All saved.", "text 已保存文件"]);
        let find = |name: &str| {
            matches(
                &page,
                &Query {
                    role: String::new(),
                    name: name.into(),
                },
                Purpose::Point,
                Fit::Part,
            )
        };
        assert_eq!(find("saved"), [(1, Fit::Words), (0, Fit::Part)]);
        assert_eq!(find("保存"), [(2, Fit::Words)]);
    }
}
