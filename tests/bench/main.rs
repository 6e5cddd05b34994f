//! Times deskbox beside its peers. Each row is a ratio of two medians from this one run.
//!
//! Arguments pick sections by name. `DESKBOX_PEERS` is the folder that `make bench` installs peers in.

mod branching;
mod cloud;
mod elements;
mod files;
mod fleet;
mod images;
mod interfaces;
mod overheads;
mod peers;
mod pointer;
mod report;
mod scale;
mod screenshots;
mod settling;
mod simulated;
mod startup;
mod typing;
mod viewing;
mod vnc;
mod wayland;

use deskbox_tests::Home;

use interfaces::Interfaces;

type Section = fn(&Home, &mut Interfaces);

const SECTIONS: [(&str, Section); 26] = [
    ("start", startup::start),
    ("idle", startup::idle),
    ("warm", fleet::warm),
    ("crowd", fleet::crowd),
    ("states", fleet::states),
    ("network", fleet::network),
    ("docker", fleet::docker),
    ("simulated", scale::simulated),
    ("cluster", scale::cluster),
    ("cloud", cloud::run),
    ("fork", branching::local),
    ("microvm", branching::microvm),
    ("trace", branching::tracing),
    ("screenshot", screenshots::run),
    ("interfaces", overheads::run),
    ("images", images::run),
    ("click", pointer::run),
    ("settle", settling::run),
    ("type", typing::run),
    ("viewer", viewing::run),
    ("wayland", wayland::run),
    ("files", files::run),
    ("large-page", elements::large_page),
    ("small-page", elements::small_page),
    ("widgets", elements::widgets),
    ("partial", elements::partial),
];

fn main() {
    let chosen: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    let home = Home::default();
    let mut interfaces = Interfaces::start(&home);
    for (name, section) in SECTIONS {
        if chosen.is_empty() || chosen.iter().any(|wanted| wanted == name) {
            section(&home, &mut interfaces);
        }
    }
}
