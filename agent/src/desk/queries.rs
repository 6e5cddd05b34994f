//! `find`, `options` and `read`.

use std::time::Duration;

use deskbox_desktop::blocking;
use deskbox_elements::{Fit, Locator, Node, Purpose, Reading, matches};
use deskbox_proto::{
    Context, Error, Result,
    units::{bounded_count, count},
    v1::{ElementList, FindRequest, OptionsRequest, ReadRequest, ReadResponse, TextFormat},
};

use super::{Desk, check_pin, locate::about, snapshot::MOST_ELEMENTS};

const CONVERT_DEADLINE: Duration = Duration::from_secs(60);

fn marked(before: &'static str, after: &'static str) -> impl htmd::element_handler::ElementHandler {
    move |handlers: &dyn htmd::element_handler::Handlers, element: &htmd::Element| {
        Some(
            format!(
                "{before}{}{after}",
                handlers
                    .walk_children(element.node, element.context)
                    .content
            )
            .into(),
        )
    }
}

fn markdown(html: &str) -> Result<String> {
    let options = htmd::options::Options {
        bullet_list_marker: htmd::options::BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Default::default()
    };
    htmd::HtmlToMarkdown::builder()
        .options(options)
        .add_handler(vec!["del", "s", "strike"], marked("~~", "~~"))
        .add_handler(vec!["sup"], marked("<sup>", "</sup>"))
        .build()
        .convert(html)
        .context("cannot write Markdown")
}

impl Desk {
    fn element_list(&self, nodes: &[&Node], limit: u32, gaps: Vec<String>) -> ElementList {
        ElementList {
            elements: nodes
                .iter()
                .take(limit as usize)
                .map(|node| self.references.element(node))
                .collect(),
            total: count(nodes.len()),
            gaps,
        }
    }

    pub async fn find(&self, request: &FindRequest) -> Result<ElementList> {
        let (pin, limit) = (
            check_pin(request.pin.clone())?,
            bounded_count("limit", request.limit, 20, MOST_ELEMENTS)?,
        );
        let locator = request.target.parse()?;
        let reading = Reading {
            rects: true,
            ..Reading::default()
        };
        match &locator {
            Locator::Reference(_) => Ok(self.element_list(
                &[&self.locate(&locator, &pin, Purpose::Point, true).await?],
                limit,
                Vec::new(),
            )),
            Locator::Selector(selector) => {
                let tree = self
                    .listing(
                        &pin,
                        &Reading {
                            selector: selector.clone(),
                            ..reading
                        },
                    )
                    .await
                    .map_err(|error| about(&locator, error))?;
                Ok(self.element_list(
                    &tree.nodes.iter().collect::<Vec<_>>(),
                    limit,
                    tree.gaps.clone(),
                ))
            }
            Locator::Query(query) => {
                let mut list = ElementList::default();
                // What is hidden takes far longer to read, so it is looked at only when nothing that is shown matches.
                for hidden in [false, true] {
                    let tree = self
                        .listing(
                            &pin,
                            &Reading {
                                needle: query.name.clone(),
                                hidden,
                                ..reading.clone()
                            },
                        )
                        .await?;
                    let found = matches(
                        &tree,
                        query,
                        Purpose::Point,
                        if request.exact {
                            Fit::Neighbour
                        } else {
                            Fit::Part
                        },
                    );
                    list = self.element_list(
                        &found
                            .iter()
                            .map(|(position, _)| &tree.nodes[*position])
                            .collect::<Vec<_>>(),
                        limit,
                        tree.gaps.clone(),
                    );
                    if list.total > 0 || !list.gaps.is_empty() {
                        break;
                    }
                }
                Ok(list)
            }
        }
    }

    pub async fn options(&self, request: &OptionsRequest) -> Result<ElementList> {
        let (pin, limit) = (
            check_pin(request.pin.clone())?,
            bounded_count("limit", request.limit, 500, MOST_ELEMENTS)?,
        );
        let list = self
            .locate_now(&request.target, &pin, Purpose::Choose)
            .await?;
        if !list.has_options() {
            return Err(about(
                self.mention(&list),
                Error::invalid("has no options").with_hint(list.advice()),
            ));
        }
        let options = list
            .handle
            .holder
            .clone()
            .choices(list.handle.local)
            .await
            .map_err(|error| about(self.mention(&list), error))?
            .options;
        let gap = (options.is_empty() && list.role == "combobox")
            .then(|| "it may list its options only while it is open; `click` it first".to_owned());
        Ok(self.element_list(
            &options.iter().collect::<Vec<_>>(),
            limit,
            Vec::from_iter(gap),
        ))
    }

    pub async fn read(&self, request: &ReadRequest) -> Result<ReadResponse> {
        let (pin, limit) = (
            check_pin(request.pin.clone())?,
            bounded_count("limit", request.limit, 20_000, 10_000_000)?,
        );
        let root = self.scope(&request.scope, &pin).await.0?;
        let content = root
            .holder
            .content(root.local, request.format())
            .await
            .map_err(|error| about("it", error))?;
        let whole = match request.format() {
            TextFormat::Text | TextFormat::Html => content.text,
            TextFormat::Unspecified | TextFormat::Markdown => {
                blocking(CONVERT_DEADLINE, move || markdown(&content.text)).await?
            }
        };
        let part: String = whole
            .trim_matches('\n')
            .chars()
            .skip(request.offset as usize)
            .take(limit as usize)
            .collect();
        let (total, end) = (
            count(whole.trim_matches('\n').chars().count()),
            request.offset.saturating_add(limit),
        );
        Ok(ReadResponse {
            text: if request.fence {
                deskbox_proto::text::fenced(&part)?
            } else {
                part
            },
            total,
            next_offset: if end < total { end } else { 0 },
            gaps: content.gaps,
        })
    }
}
