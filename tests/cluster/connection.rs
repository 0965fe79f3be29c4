//! holdfast reads the cluster that Helm is writing to, as the same user.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::support::api::Api;
use crate::support::proxy::kubeconfig;
use crate::support::release::Release;
use crate::support::{BINARY, Helm, RunExt, provided, script};

crate::on_both_helms!(
    kube_context_points_it_at_the_second_cluster,
    flags_win_over_variables_even_after_an_empty_argument,
    rights_in_the_release_namespace_are_enough,
    helms_variables_alone_reach_the_cluster,
    own_flags_that_contradict_helm_are_refused,
    template_and_first_install_pass_through,
);

fn authority() -> String {
    provided("KUBECONFIG").with_file_name("main/apiserver.crt").display().to_string()
}

fn cluster() -> Value {
    json!({"server": Api::main().server, "certificate-authority": authority()})
}

fn kube_context_points_it_at_the_second_cluster(helm: Helm) {
    let _alone = Api::second_to_oneself();
    // The same release in the default cluster, where nothing holds its first template.
    let decoy = Release::new(helm).installed();
    decoy.upgrade("--set size=b").ok();
    decoy.drain();
    let release = Release::within(helm, Api::second().namespace(&decoy.namespace.name), "pool");
    release.upgrade("--install --set size=a --kube-context second").ok();
    release.roll();

    release.upgrade("--set size=b --kube-context second").ok();
    release.wrapped_upgrade("--set size=b --kube-context second").ok().says("held 1");
    assert_eq!(release.sizes(), ["a", "b"]);
}

fn flags_win_over_variables_even_after_an_empty_argument(helm: Helm) {
    let release = Release::new(helm).installed();
    let mut upgrade = release.helm("upgrade");
    upgrade
        .args(["--description", "", "pool"])
        .arg(&release.chart)
        .words("--set size=b --kube-context main --post-renderer helm-holdfast");
    upgrade.env("HELM_NAMESPACE", "elsewhere").env("HELM_KUBECONTEXT", "second").run().ok();
    assert_eq!(release.sizes(), ["a", "b"]);
}

fn rights_in_the_release_namespace_are_enough(helm: Helm) {
    let release = Release::new(helm).installed();
    let tenant = release.grant(json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]));
    release.upgrade(&format!("--set size=b --kube-as-user {tenant}")).ok();
    assert_eq!(release.sizes(), ["a", "b"]);
}

fn helms_variables_alone_reach_the_cluster(helm: Helm) {
    let mut release = Release::new(helm).installed();
    release.variables = [
        ("HELM_KUBEAPISERVER", Api::main().server.clone()),
        ("HELM_KUBETOKEN", Api::main().token.clone()),
        ("HELM_KUBECAFILE", authority()),
        ("HTTPS_PROXY", "http://127.0.0.1:1".to_owned()),
    ]
    .into();
    release.upgrade("--set size=b").ok();
    assert_eq!(release.sizes(), ["a", "b"]);
}

fn own_flags_that_contradict_helm_are_refused(helm: Helm) {
    let release = Release::new(helm).installed();
    for flag in ["--release=other", "--namespace=other", "--kube-context=second"] {
        release
            .upgrade(&format!("--set size=b --post-renderer-args={flag}"))
            .exits(1)
            .says("contradicts");
    }
    release
        .upgrade("--set size=b --post-renderer-args=--no-such-flag")
        .exits(1)
        .says("--no-such-flag");
    assert_eq!(release.statuses().len(), 1);
    release.upgrade("--set size=b --post-renderer-args=--release=pool --post-renderer-args=--kube-context=main").ok();
}

fn template_and_first_install_pass_through(helm: Helm) {
    let release = Release::new(helm);
    let offline = release.with_variable("KUBECONFIG", "/nonexistent");
    offline
        .on_chart("template", "--post-renderer helm-holdfast")
        .run()
        .ok()
        .says("kind: MachineDeployment");
    release.on_chart("install", "--post-renderer helm-holdfast").run().ok();
    release.roll();
    release
        .on_chart("template", "--set size=b --post-renderer helm-holdfast")
        .run()
        .ok()
        .says("# holdfast: held");
}

#[test]
fn script_between_helm_and_holdfast_cannot_change_the_cluster() {
    let release = Release::new(Helm::V3).installed();
    let between =
        script(&format!("cd /; KUBECONFIG=/nonexistent HELM_NAMESPACE=other {BINARY}; exit"));
    release.on_chart("upgrade", "--set size=b --post-renderer").arg(&*between).run().ok();
    assert_eq!(release.sizes(), ["a", "b"]);
}

#[test]
fn credential_plugin_is_run_and_its_output_stays_secret() {
    let release = Release::new(Helm::V3).installed();
    let (render, version) = (release.render("--set size=b"), "client.authentication.k8s.io/v1");
    let credential = json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": Api::main().token}});
    let signed_in_by = |commands: String| {
        let exec = json!({"apiVersion": version, "command": "sh", "args": ["-c", commands], "interactiveMode": "Never"});
        let config = kubeconfig(cluster(), json!({"exec": exec}));
        release
            .with_variable("KUBECONFIG", config.path().display())
            .post_render(&render, "")
            .never_says(&Api::main().token)
    };
    signed_in_by(format!("echo '{credential}'")).ok().says("# holdfast: held");
    signed_in_by(format!("echo '{credential}'; exit 3")).stops(2, "credential plugin failed");
    signed_in_by(format!("echo '[{credential}'")).stops(2, "no usable credential");
}

#[test]
fn kubeconfig_proxy_carries_the_requests() {
    let release = Release::new(Helm::V3).installed();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut through = cluster();
    through["proxy-url"] = json!(format!("http://{}", listener.local_addr().unwrap()));
    let (tell, asked) = mpsc::channel();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty());
            tell.send(lines.collect::<Vec<_>>().join("\n")).unwrap();
            let server =
                TcpStream::connect(Api::main().server.trim_start_matches("https://")).unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            for (mut from, mut to) in
                [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)]
            {
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    let config = kubeconfig(through, json!({"token": Api::main().token}));
    let proxied = release.with_variable("KUBECONFIG", config.path().display());
    proxied.post_render(&release.render("--set size=b"), "").ok().says("# holdfast: held");
    assert!(asked.try_recv().unwrap().starts_with("CONNECT 127.0.0.1"));
}

#[test]
fn broken_kubeconfig_stops_the_run_without_quoting_it() {
    let release = Release::new(Helm::V3);
    let config = script("users:\n- name: me\n  user: {token: hunter2: ]\n");
    let broken = release.with_variable("KUBECONFIG", config.display());
    let in_pod = broken
        .with_variable("KUBERNETES_SERVICE_HOST", "127.0.0.1")
        .with_variable("KUBERNETES_SERVICE_PORT", 1);
    in_pod.post_render("", "").stops(2, "cannot read the kubeconfig").never_says("hunter2");
}
