//! Choosing options, by a source's own means or else as a person would.

use std::time::Duration;

use deskbox_elements::{Choices, Node, fold, obstacle};
use deskbox_proto::{Error, Result, text::shorten};

use super::Hand;

const OPTIONS_NAMED: usize = 12;
const CHOICE_PATIENCE: Duration = Duration::from_millis(1500);

fn pick<'a>(options: &'a [Node], wanted: &str) -> Result<&'a Node> {
    let folded = fold(wanted);
    let by = |fits: &dyn Fn(&Node) -> bool| options.iter().find(|option| fits(option));
    let found =
        by(&|option| option.name == wanted).or_else(|| by(&|option| fold(&option.name) == folded));
    found
        .or_else(|| by(&|option| option.aliases.lines().any(|value| value == wanted)))
        .ok_or_else(|| {
            let names: Vec<_> = options
                .iter()
                .take(OPTIONS_NAMED)
                .map(|option| format!("{:?}", shorten(&option.name, 40)))
                .collect();
            let more = if options.len() > OPTIONS_NAMED {
                ", and more that `options` lists"
            } else {
                ""
            };
            let hint = if names.is_empty() {
                "it shows none".to_owned()
            } else {
                format!("it has {}{more}", names.join(", "))
            };
            obstacle(format!("has no option {:?}", shorten(wanted, 80))).with_hint(hint)
        })
}

fn is_chosen(option: &Node) -> bool {
    option.is("selected") || option.is_checked()
}

async fn choices(list: &Node) -> Result<Choices> {
    list.handle.holder.clone().choices(list.handle.local).await
}

impl Hand<'_> {
    pub(super) async fn choose(
        &mut self,
        list: &Node,
        wanted: &[String],
        selected: bool,
        patience: Duration,
    ) -> Result<()> {
        self.show(list).await?;
        if list.is("disabled") {
            return Err(obstacle("is disabled"));
        }
        let known = choices(list).await?;
        if !known.takes_several && (wanted.len() > 1 || !selected) {
            return Err(Error::invalid("takes exactly one option")
                .with_hint("`select` the one that it should have"));
        }
        // Nothing is chosen unless all can be.
        if wanted.len() > 1 {
            wanted
                .iter()
                .try_for_each(|name| pick(&known.options, name).map(drop))?;
        }
        for name in wanted {
            let (mut tries, mut has_opened) = (self.desk.tries(patience), false);
            let option = loop {
                match self.choose_one(list, name, selected, &mut has_opened).await {
                    Ok(option) => break option,
                    Err(error) if tries.mends(&error).await => {}
                    Err(error) => {
                        if has_opened {
                            self.press("Escape").await?;
                        }
                        return Err(error.with_retry(false));
                    }
                }
            };
            self.confirm(list, &option, selected).await?;
        }
        Ok(())
    }

    async fn choose_one(
        &mut self,
        list: &Node,
        name: &str,
        selected: bool,
        has_opened: &mut bool,
    ) -> Result<Node> {
        let Choices {
            options,
            takes_several,
        } = choices(list).await?;
        let may_open = list.role == "combobox" && !*has_opened;
        if !(options.is_empty() && may_open) {
            let option = pick(&options, name)?.clone();
            if is_chosen(&option) == selected {
                if *has_opened {
                    self.press("Escape").await?;
                }
                return Ok(option);
            }
            if option.is("disabled") {
                return Err(obstacle(format!(
                    "has the option {:?} disabled",
                    option.name
                )));
            }
            if list
                .handle
                .holder
                .clone()
                .choose(list.handle.local, option.handle.local, selected)
                .await?
            {
                return Ok(option);
            }
            if !(option.is("hidden") && may_open) {
                return self
                    .click(&option, if takes_several { "ctrl" } else { "" })
                    .await
                    .map(|()| option);
            }
        }
        self.click(list, "").await?;
        *has_opened = true;
        Err(obstacle("does not open"))
    }

    /// A list that has closed or gone can say no more.
    async fn confirm(&self, list: &Node, option: &Node, selected: bool) -> Result<()> {
        let mut tries = self.desk.tries(CHOICE_PATIENCE);
        loop {
            let Ok(now) = choices(list).await else {
                return Ok(());
            };
            if pick(&now.options, &option.name).map_or(true, |now| is_chosen(now) == selected) {
                return Ok(());
            }
            if !tries.again().await {
                let shows_it = self
                    .desk
                    .read_back(list, |_| true)
                    .await
                    .is_some_and(|list| selected && list.value == option.name);
                return shows_it.then_some(()).ok_or_else(|| {
                    Error::precondition(format!(
                        "does not show that {:?} was {}",
                        option.name,
                        if selected { "chosen" } else { "cleared" }
                    ))
                });
            }
        }
    }
}
