//! kube's client, on connections that send each request at once.

use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use kube::client::ConfigExt;
use tower::{BoxError, ServiceBuilder};
use tower_http::decompression::DecompressionLayer;

/// kube's own stack leaves Nagle's algorithm on, which holds the first request of every connection
/// back for 40 ms. Only a connection through a proxy is left to it.
pub fn build(mut config: kube::Config) -> kube::Result<kube::Client> {
    if config.proxy_url.is_some() {
        // Its retry skips 500 and knows no time limit; the transport's loop does both.
        config.default_retry = false;
        return config.try_into();
    }
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let credentials = config.auth_layer()?;
    let tls = config.rustls_https_connector_with_connector(tcp)?;
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .layer(DecompressionLayer::new().gzip(!config.disable_compression))
        .option_layer(credentials)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(Client::builder(TokioExecutor::new()).build(tls));
    Ok(kube::Client::new(service, config.default_namespace))
}
