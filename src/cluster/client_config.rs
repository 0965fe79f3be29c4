//! Turns resolved connection settings into kube's configuration. kube's own `Config::infer` falls
//! back from a broken kubeconfig to the pod's cluster, which may be another one.

use std::net::IpAddr;
use std::path::PathBuf;

use anyhow::Result;
use kube::config::{AuthInfo, KubeConfigOptions, Kubeconfig};
use serde_json::json;

use super::Connection;
use super::connection::Origin;
use holdfast_core::problem::Problem;

pub async fn build(
    settings: &Connection,
    origin: &Origin,
    files: &[PathBuf],
) -> Result<kube::Config> {
    let (mut kubeconfig, context) = match origin {
        Origin::Kubeconfig(kubeconfig) => ((**kubeconfig).clone(), settings.kube_context.clone()),
        Origin::Pod => (for_pod()?, None),
        Origin::Flags => (single(&json!({}), &json!({}))?, None),
        Origin::Nowhere => {
            let help =
                "set KUBECONFIG and a current context, or pass --kubeconfig and --kube-context";
            return Err(Problem::failure("no cluster is configured", help).into());
        }
    };
    for cluster in kubeconfig.clusters.iter_mut().filter_map(|named| named.cluster.as_mut()) {
        override_cluster(cluster, settings);
    }
    let own_proxies: Vec<_> = kubeconfig
        .clusters
        .iter()
        .filter_map(|named| named.cluster.as_ref()?.proxy_url.clone())
        .collect();
    let options = KubeConfigOptions { context, ..KubeConfigOptions::default() };
    let mut config =
        kube::Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(|error| {
            let files: Vec<_> = files.iter().map(|file| file.display().to_string()).collect();
            let what = format!("cannot use the kubeconfig {}: {error}", files.join(", "));
            Problem::failure(what, "check the context with `kubectl config get-contexts`")
        })?;
    override_user(&mut config.auth_info, settings);

    let host = config.cluster_url.host().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback()) {
        // Like Helm, use HTTPS_PROXY for no server on this machine.
        let is_own = |proxy: &http::Uri| {
            own_proxies.iter().any(|own| own.parse().is_ok_and(|own: http::Uri| own == *proxy))
        };
        config.proxy_url = config.proxy_url.filter(is_own);
    }
    Ok(config)
}

fn override_cluster(cluster: &mut kube::config::Cluster, settings: &Connection) {
    if let Some(server) = &settings.kube_apiserver {
        let scheme = if server.contains("://") { "" } else { "https://" };
        cluster.server = Some(format!("{scheme}{server}"));
        cluster.tls_server_name = None;
    }
    let insecure = settings.kube_insecure_skip_tls_verify == Some(true);
    if insecure || settings.kube_ca_file.is_some() {
        cluster.insecure_skip_tls_verify = Some(insecure);
        cluster.certificate_authority =
            settings.kube_ca_file.as_ref().map(|file| file.display().to_string());
        cluster.certificate_authority_data = None;
    }
    if let Some(name) = &settings.kube_tls_server_name {
        cluster.tls_server_name = Some(name.clone());
    }
}

fn override_user(user: &mut AuthInfo, settings: &Connection) {
    if let Some(token) = &settings.kube_token {
        user.token = Some(token.as_str().into());
        (user.token_file, user.exec, user.auth_provider) = (None, None, None);
        (user.username, user.password) = (None, None);
    }
    if let Some(name) = &settings.kube_as_user {
        user.impersonate = Some(name.clone());
    }
    if !settings.kube_as_group.is_empty() {
        user.impersonate_groups = Some(settings.kube_as_group.clone());
    }
}

/// The pod's service account as a kubeconfig, so that Helm's flags override it like any other.
fn for_pod() -> Result<Kubeconfig> {
    let pod = kube::Config::incluster().map_err(|error| {
        Problem::failure(
            format!("cannot use the pod's service account: {error}"),
            "mount its token",
        )
    })?;
    let cluster =
        json!({"server": pod.cluster_url.to_string(), "certificate-authority": pod.root_cert_file});
    single(&cluster, &json!({"tokenFile": pod.auth_info.token_file}))
}

fn single(cluster: &serde_json::Value, user: &serde_json::Value) -> Result<Kubeconfig> {
    Ok(serde_json::from_value(json!({
        "current-context": "only",
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": cluster}],
        "users": [{"name": "only", "user": user}],
    }))?)
}
