//! What only a cluster has. The conformance suite has the rest.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::{Duration, Instant},
};

use deskbox_tests::{
    Cluster, Home, Outcome, Release, Site, TestBox, checkout, eventually, on_runtime, shell,
    world::greet_on,
};
use serde_json::json;

fn in_a_cluster(test: impl FnOnce(&Site, &std::sync::Arc<Cluster>) + Send) {
    on_runtime("kubernetes", |site| {
        test(site, site.cluster.as_ref().unwrap())
    });
}

pub fn only_pulled_images_run(home: &Home, cluster: &Cluster) {
    let own = home.start(&["--image", &format!("{}/server:1", cluster.repository)]);
    assert_eq!(
        own.shell("whoami; ls /usr/local/bin/deskbox"),
        "user\n/usr/local/bin/deskbox"
    );
    home.run(&["new", "--image", "localhost:5000/absent"])
        .refused(1, &["cannot pull localhost:5000/absent", "not found"]);
    home.run(&["new", "--image-dir", "/"])
        .refused(1, &["builds no images"]);
}

fn failure_of(desk: &TestBox) -> String {
    desk.json("inspect", &[])["failure"]
        .as_str()
        .unwrap()
        .to_owned()
}

fn release_of(home: &Home) -> &Release {
    home.release.as_ref().unwrap()
}

#[test]
#[ignore = "it needs a cluster"]
fn a_pod_that_is_deleted_or_evicted_fails_its_box_and_keeps_its_files() {
    in_a_cluster(|site, cluster| {
        let home = site.home();
        let (desk, namespace) = (
            home.start(&["--env", "PRICE=$(HOME) $$5"]),
            release_of(&home).box_namespace(),
        );
        assert_eq!(
            desk.shell("echo $PRICE; stat -c '%U %a' ~ ~/.config"),
            "$(HOME) $$5\nuser 700\nuser 700"
        );
        assert!(
            desk.json("inspect", &[])["image"]
                .as_str()
                .unwrap()
                .contains("/boxes@sha256:")
        );
        desk.as_root("echo system > /etc/proof; rm /usr/bin/jq; echo home > ~user/proof")
            .ok();
        let assert_comes_back = || {
            desk.ok("resume", &[]);
            assert_eq!(
                desk.shell("cat /etc/proof proof; type -t jq || true"),
                "system\nhome"
            );
        };

        let pod = format!("deskbox-{}", desk.id);
        cluster
            .kubectl(&["delete", "pod", "-n", &namespace, &pod, "--wait=false"])
            .ok();
        let deleted = Instant::now();
        eventually("its pod was deleted", || failure_of(&desk));
        assert!(deleted.elapsed() < Duration::from_secs(5));
        desk.run("screenshot", &["-"])
            .refused(1, &["its pod was deleted"]);
        assert_comes_back();

        let eviction =
            json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}});
        let path = format!("/api/v1/namespaces/{namespace}/pods/{pod}/eviction");
        Outcome::of(
            cluster
                .tool("kubectl")
                .args(["create", "--raw", &path, "-f", "-"]),
            eviction.to_string().as_bytes(),
        )
        .ok();
        eventually(true, || {
            failure_of(&desk).starts_with("its pod was evicted: ")
        });
        assert_comes_back();

        // A kill leaves no time to keep what is outside the home.
        desk.as_root("echo later | tee /etc/later > ~user/later")
            .ok();
        crate::conformance::kill_init("PRICE.:.$(HOME)");
        eventually("failed", || desk.state());
        assert!(
            desk.run("resume", &[])
                .stderr
                .contains("its last pod was killed")
        );
        assert_eq!(
            desk.shell("cat later; ls /etc/later /etc/proof 2>/dev/null || true"),
            "later\n/etc/proof"
        );

        let fork = &crate::conformance::checkpoints::forks_of(&desk, &[])[0];
        home.kill_server();
        assert_eq!(fork.shell("cat /etc/proof proof"), "system\nhome");
        fork.picture(&[]).assert_painted();
        assert!(fork.ok("trace", &[]).contains("screenshot"));
    });
}

#[test]
#[ignore = "it needs a cluster"]
fn a_box_that_cannot_start_says_why_and_leaves_nothing() {
    in_a_cluster(|site, cluster| {
        let home = cluster.install(
            site.shared("").as_ref(),
            &["--set", "boxes.schedulingTimeout=20s"],
        );
        let namespace = release_of(&home).box_namespace();
        home.run(&["new", "--minimal"])
            .refused(1, &["cannot pull", "/boxes:minimal-", "image export"]);
        cluster.kubectl(&["cordon", "node"]).ok();
        home.run(&["new"])
            .refused(1, &["no node took the box within 20s", "unschedulable"]);
        cluster.kubectl(&["uncordon", "node"]).ok();
        shell(&format!("rm {}/*", cluster.path("kubelet/seccomp/deskbox")));
        home.run(&["new"])
            .refused(1, &["lacks the seccomp profile", "kubeletFolder"]);
        assert!(home.run(&["doctor"]).ok().contains("would admit"));
        cluster
            .kubectl(&["create", "quota", "none", "-n", &namespace, "--hard=pods=0"])
            .ok();
        eventually(true, || {
            cluster
                .kubectl(&["get", "quota", "-n", &namespace])
                .ok()
                .contains("/0")
        });
        home.run(&["new"]).refused(1, &["exceeded quota"]);
        assert_eq!((home.boxes(), site.containers()), (vec![], vec![]));

        let mut rekey = cluster.tool("helm");
        rekey.args([
            "upgrade",
            &release_of(&home).name,
            "-n",
            &release_of(&home).name,
            "--reuse-values",
            "--set",
            &format!("key={}", "k".repeat(32)),
        ]);
        Outcome::of(rekey.arg(checkout().join("deploy/chart")), b"")
            .refused(1, &["A key cannot be changed"]);

        let account = format!("--as=system:serviceaccount:{0}:{0}", release_of(&home).name);
        for (namespace, deed) in [
            (&*namespace, "get secrets"),
            (&namespace, "create pods --subresource=exec"),
            ("default", "create pods"),
            ("default", "list nodes"),
        ] {
            let question = [
                &["auth", "can-i", &account, "-n", namespace][..],
                &Vec::from_iter(deed.split(' ')),
            ]
            .concat();
            assert_eq!(cluster.kubectl(&question).text(), "no", "{deed}");
        }
    });
}

#[test]
#[ignore = "it needs a cluster"]
fn an_upgrade_replaces_every_replica_and_fails_no_call() {
    in_a_cluster(|site, _| {
        let home = site.home();
        let (desk, release, is_over) = (home.start(&[]), release_of(&home), AtomicBool::default());
        let (old, token) = (
            release.replicas(),
            [
                "get",
                "secret",
                &release.name,
                "-o",
                "jsonpath={.data.DESKBOX_KEY}",
            ],
        );
        let key = release.kubectl(&token).ok();
        let calls = std::thread::scope(|scope| {
            let caller = scope.spawn(|| {
                let call = |_: &usize| {
                    (
                        desk.shell("echo x >> log"),
                        desk.ok("touch", &["--label", "seen=1"]),
                        !is_over.load(Relaxed),
                    )
                        .2
                };
                (0..).take_while(call).count() + 1
            });
            release.upgrade(&[
                "--set=ingress.enabled=true,ingress.host=desk.test,ingress.tlsSecret=desk",
                "--set=boxes.volumes=false,boxes.firewall=false,seccomp.install=false,boxes.tolerate={desks},boxes.nodeSelector.kubernetes\\.io/os=linux",
            ]);
            eventually(false, || {
                release
                    .replicas()
                    .iter()
                    .any(|replica| old.contains(replica))
            });
            is_over.store(true, Relaxed);
            caller.join().unwrap()
        });
        assert_eq!(desk.ok("trace", &[]).matches("echo x").count(), calls);
        assert_eq!(
            (desk.shell("wc -l < log"), release.kubectl(&token).ok()),
            (calls.to_string(), key)
        );
        // It keeps the settings that it was made with.
        desk.ok("stop", &[]);
        desk.ok("rm", &[]);

        release
            .cluster
            .kubectl(&[
                "label",
                "--overwrite",
                "namespace",
                &release.box_namespace(),
                "pod-security.kubernetes.io/enforce=baseline",
            ])
            .ok();
        let plain = home.start_online(&[]);
        let info = plain.json("inspect", &[]);
        assert!(
            info["warnings"][0]
                .as_str()
                .unwrap()
                .contains("without its own sandbox")
                && info["view_url"]
                    .as_str()
                    .unwrap()
                    .starts_with("https://desk.test/"),
            "{info}"
        );
        plain.run("stop", &[]).refused(1, &["ephemeral"]);
        home.run(&["new", "--allow-domain", "site.test"])
            .refused(1, &["policy_only"]);
        plain.shell("echo kept > proof");
        assert_eq!(
            crate::conformance::checkpoints::forks_of(&plain, &[])[0].shell("cat proof"),
            "kept"
        );
    });
}

#[test]
#[ignore = "it needs a cluster"]
fn a_server_outside_the_cluster_goes_through_its_api_server() {
    in_a_cluster(|site, cluster| {
        let (mut home, port) = (Home::default(), greet_on("127.0.0.1:0").0.to_string());
        home.variables
            .push(("KUBECONFIG", cluster.path("kubeconfig")));
        let add = |flags: &[&str]| {
            home.run(
                &[
                    &[
                        "runtime",
                        "add",
                        "kubernetes",
                        "--kubernetes",
                        &format!("images={}/boxes", cluster.repository),
                    ],
                    flags,
                ]
                .concat(),
            )
        };
        add(&["--endpoint", "tset"]).refused(1, &["no context \"tset\""]);
        add(&["--kubernetes", "volumes=1"]).refused(1, &["volumes"]);
        let mut helm = cluster.tool("helm");
        let values = format!(
            "--set=server=false,image={0}/server:1,boxes.images={0}/boxes,seccomp.kubeletFolder={1}",
            cluster.repository,
            cluster.path("kubelet")
        );
        let notes = Outcome::of(
            helm.args(["install", "desks", "--wait", &values])
                .arg(checkout().join("deploy/chart")),
            b"",
        )
        .ok();
        let advised: Vec<_> = notes
            .split_whitespace()
            .filter(|word| word.starts_with("namespace=") || word.starts_with("seccomp_profile="))
            .map(|word| format!("--kubernetes={word}"))
            .collect();
        let class = json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "other"}, "handler": "runc"});
        Outcome::of(
            cluster.tool("kubectl").args(["create", "-f", "-"]),
            class.to_string().as_bytes(),
        )
        .ok();
        add(&[
            &advised[0],
            &advised[1],
            "--kubernetes=runtime_class=other",
            "--kubernetes=volume=1Gi",
        ])
        .ok();

        let desk = home.start(&["--runtime", "kubernetes", "--host-port", &port]);
        assert_eq!(desk.json("inspect", &[])["warnings"], json!([]));
        assert_eq!(
            cluster
                .kubectl(&[
                    "get",
                    "pods",
                    "-Al",
                    "deskbox/box",
                    "-o",
                    "jsonpath={.items[0].spec.runtimeClassName}"
                ])
                .ok(),
            "other"
        );
        assert_eq!(
            desk.json("open", &[&format!("localhost:{port}")])["page"]["title"],
            "hello"
        );
        let sum = desk.shell("head -c 20M /dev/urandom > large; cksum large");
        desk.ok("checkpoint save", &["saved"]);
        desk.shell("rm large");
        home.kill_server();
        desk.ok("reset", &[]);
        assert_eq!(desk.shell("cksum large"), sum);
        home.run(&["new", "--from", "saved", "--runtime", "local"])
            .refused(1, &["runs only on Kubernetes"]);
        desk.ok("rm", &[]);
        assert!(site.containers().is_empty());
    });
}
