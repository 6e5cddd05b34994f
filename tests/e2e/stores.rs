//! Tests that were written for SQLite and local files, again on PostgreSQL and S3.

use deskbox_tests::{
    Home, is_full_run,
    stores::{on_shared_stores, with_stores},
};

#[test]
fn a_lone_server_does_the_same_on_shared_stores() {
    on_shared_stores(
        false,
        &[
            crate::traces::traces_expire_by_age_and_size_unless_pinned,
            crate::traces::no_secret_is_in_a_trace_or_its_exports,
            crate::site_data::a_login_moves_between_boxes_by_file_and_by_name,
            crate::checkpoints::an_import_is_whole_or_nothing_and_gives_no_way_to_the_host,
            crate::recording::a_video_outlives_its_box,
        ],
    );
}

#[test]
fn so_does_a_replica_that_does_not_lead() {
    let [always, in_full]: [&[fn()]; 2] = [
        &[
            crate::traces::a_trace_has_all_that_happened_and_outlives_its_box,
            crate::traces::a_replay_stops_at_the_first_difference,
            crate::secrets::a_secret_reaches_its_field_and_no_result,
            crate::lifetimes::a_repeated_request_gives_the_same_box,
            crate::approvals::denial_timeout_and_nobody_to_ask_all_refuse,
        ],
        &[
            crate::traces::no_secret_is_in_a_trace_or_its_exports,
            crate::recording::a_video_outlives_its_box,
            crate::checkpoints::forks_come_all_or_none_and_keep_secrets_masked,
            crate::lifetimes::a_leased_box_ends_with_its_holder,
            crate::takeover::programs_may_only_read_until_the_handback,
        ],
    ];
    on_shared_stores(
        true,
        &[always, if is_full_run() { in_full } else { &[] }].concat(),
    );
}

#[test]
fn a_store_that_is_of_no_use_is_named_and_its_password_is_not() {
    with_stores(|stores| {
        let variables = stores.tenant();
        let serve_with = |name: &'static str, from: &str, to: &str, words: &[&str]| {
            let mut home = Home::default();
            home.variables.clone_from(&variables);
            let old = deskbox_tests::stores::value_of(&variables, name);
            home.variables.push((
                name,
                if from.is_empty() {
                    to.to_owned()
                } else {
                    old.replace(from, to)
                },
            ));
            let outcome = home.run(&["serve"]);
            outcome.refused(1, words);
            assert!(!outcome.stderr.contains("a-secret"), "{outcome:?}");
        };
        serve_with(
            "DESKBOX_DATABASE",
            "not-a",
            "wrong-a",
            &["password authentication failed"],
        );
        serve_with("DESKBOX_DATABASE", "tenant", "absent", &["does not exist"]);
        serve_with(
            "DESKBOX_DATABASE",
            "postgres:",
            "mysql:",
            &["is not postgres://"],
        );
        serve_with("DESKBOX_OBJECTS", "s3:", "gs:", &["is not s3://"]);
        serve_with(
            "AWS_SECRET_ACCESS_KEY",
            "not-a",
            "wrong-a",
            &["s3://bucket", "AWS_SECRET_ACCESS_KEY"],
        );
        serve_with("DESKBOX_ADVERTISE", "", "127.0.0.1:0", &["DESKBOX_KEY"]);
    });
}
