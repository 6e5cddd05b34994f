//! What every runtime must do. `make test` runs it on `local`, `make test-engines` on Docker and Podman,
//! `make test-microvm` on a microVM, `make test-kubernetes` through the chart, and
//! `make test-clouds` through each vendor's stand-in.

pub mod checkpoints;
mod crashes;
mod desktop;
mod lifecycle;
mod network;
mod own_images;
mod runaways;
mod sharing;

pub use lifecycle::kill_init;
pub use network::assert_default_policy;

macro_rules! suite {
    ($($file:ident::$case:ident),* $(,)?) => {
        suite!(@on local, [], $($file::$case),*);
        suite!(@on docker, [ignore = "it needs Docker"], $($file::$case),*);
        suite!(@on podman, [ignore = "it needs Podman"], $($file::$case),*);
        suite!(@on microvm, [ignore = "it needs QEMU"], $($file::$case),*);
        suite!(@on kubernetes, [ignore = "it needs a cluster"], $($file::$case),*);
        suite!(@on e2b, [ignore = "it needs a stand-in"], $($file::$case),*);
        suite!(@on daytona, [ignore = "it needs a stand-in"], $($file::$case),*);
        suite!(@on vercel, [ignore = "it needs a stand-in"], $($file::$case),*);
        suite!(@on modal, [ignore = "it needs a stand-in"], $($file::$case),*);
        suite!(@on rootless, [ignore = "`nested` runs it in a microVM"], $($file::$case),*);
    };
    (@on $runtime:ident, $marks:tt, $($file:ident::$case:ident),*) => {
        mod $runtime {
            $(suite!(@case $runtime, $marks, $file::$case);)*
        }
    };
    (@case $runtime:ident, [$($mark:meta)?], $file:ident::$case:ident) => {
        #[test]
        $(#[$mark])?
        fn $case() {
            deskbox_tests::on_runtime(stringify!($runtime), super::$file::$case);
        }
    };
}

suite! {
    desktop::a_desktop_takes_input_and_carries_bytes,
    desktop::a_box_is_as_its_spec_says,
    desktop::a_person_takes_over_while_it_is_recorded,
    desktop::an_outside_client_drives_its_browser,
    desktop::root_reaches_neither_the_agent_nor_the_firewall,
    lifecycle::a_box_pauses_stops_fails_and_resumes,
    lifecycle::a_profile_outlives_its_boxes,
    lifecycle::many_clients_at_once_get_one_server_and_a_box_each,
    crashes::a_killed_server_loses_no_box_and_leaks_nothing,
    checkpoints::forks_keep_files_deletions_and_logins,
    checkpoints::a_checkpoint_outlives_its_box_and_its_server,
    checkpoints::a_killed_server_leaves_no_frozen_box_and_no_broken_checkpoint,
    network::a_box_reaches_the_internet_and_nothing_nearer,
    network::the_other_network_modes_are_all_and_nothing,
    network::a_domain_list_holds_for_every_program,
    network::a_proxy_and_an_authority_serve_every_program,
    sharing::mounted_files_keep_their_owner,
    sharing::no_mount_can_be_led_over_the_agent,
    sharing::ports_lead_both_ways,
    own_images::an_image_of_ones_own_runs_or_is_refused_by_name,
    runaways::a_runaway_box_harms_only_itself,
    runaways::a_disk_limit_holds_or_is_refused,
}
