//! Lists and reads objects on an API server.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result};
use http::StatusCode;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::discovery::{Discovery, base_path};
use super::transport::{Call, Transport, status_of};
use super::{Catalog, Detail, Listing, Resource, Scope, concurrently};
use holdfast_core::manifest::{Object, ObjectId};
use holdfast_core::refs::{KindPattern, Kinds};
use holdfast_core::retention::{Live, WireObject};

const PAGE_SIZE: &str = "500";
/// Up to this many objects of a kind are read one by one, and more as one list.
const SINGLE_READS: usize = 4;
const METADATA_ONLY: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

pub struct Api {
    pub(super) transport: Transport,
    discovery: Mutex<Option<Discovery>>,
}

#[derive(Deserialize)]
#[serde(bound = "T: DeserializeOwned")]
struct Page<T> {
    #[serde(default)]
    metadata: PageMetadata,
    /// Go writes an empty list as `null`. An answer without the field is no list at all.
    #[serde(deserialize_with = "Option::deserialize")]
    items: Option<Vec<T>>,
}

#[derive(Default, Deserialize)]
struct PageMetadata {
    #[serde(default, rename = "continue")]
    next: String,
}

impl Api {
    pub fn new(config: kube::Config, timeout: Duration) -> Result<Self> {
        Ok(Self { transport: Transport::new(config, timeout)?, discovery: Mutex::default() })
    }

    /// For watches, Events and a Lease.
    pub fn client(&self) -> kube::Client {
        self.transport.lasting_client()
    }

    pub(super) async fn discover(&self, wanted: &[&KindPattern]) -> Result<Catalog> {
        let mut known = self.discovery.lock().await;
        let discovery = match known.take() {
            Some(discovery) => known.insert(discovery),
            None => known.insert(Discovery::start(&self.transport).await?),
        };
        discovery.complete(&self.transport, wanted).await?;
        Ok(discovery.catalog.clone())
    }

    /// Makes the next look ask again which kinds are served.
    pub async fn forget_kinds(&self) {
        *self.discovery.lock().await = None;
    }

    pub(super) async fn list(&self, listing: &Listing<'_>, kinds: &Kinds) -> Result<Vec<Live>> {
        let live = |wire: WireObject| Some(Live::new(&listing.resource.kind, wire, kinds));
        self.pages(listing, listing.resource.preferred(), live).await
    }

    pub(super) async fn objects(
        &self,
        resource: &Resource,
        version: &str,
        namespace: &str,
        names: &BTreeSet<&str>,
    ) -> Result<Vec<Object>> {
        // Listing Secrets or ConfigMaps whole would read other people's.
        if names.len() <= SINGLE_READS || resource.kind.group.is_empty() {
            let read = names.iter().map(async |name| {
                let (namespace, kind) = (namespace.to_owned(), resource.kind.clone());
                self.get(resource, version, &ObjectId { namespace, kind, name: (*name).to_owned() })
                    .await
            });
            return Ok(concurrently(read).await?.into_iter().flatten().collect());
        }
        let listing = Listing::new(resource, &resource.scope_in(namespace), Detail::References);
        let wanted = |mut body: Value| {
            names.get(body["metadata"]["name"].as_str()?)?;
            // The items of a built-in kind's list leave their type to the list.
            body["apiVersion"] = json!(version);
            body["kind"] = json!(resource.kind.kind);
            Object::new(body, namespace)
        };
        self.pages(&listing, version, wanted).await
    }

    pub(super) async fn get(
        &self,
        resource: &Resource,
        version: &str,
        id: &ObjectId,
    ) -> Result<Option<Object>> {
        match self.transport.json(&call_on("get", resource, version, id)).await {
            Err(error) if status_of(&error) == Some(StatusCode::NOT_FOUND) => Ok(None),
            body => Object::new(body?, &id.namespace)
                .map(Some)
                .with_context(|| format!("the answer for {id} is no object")),
        }
    }

    async fn pages<W: DeserializeOwned, T>(
        &self,
        listing: &Listing<'_>,
        version: &str,
        keep: impl Fn(W) -> Option<T>,
    ) -> Result<Vec<T>> {
        let (mut found, mut next, mut restarts) = (Vec::new(), String::new(), 0);
        loop {
            match self.transport.json::<Page<W>>(&list_call(listing, version, &next)).await {
                Ok(page) => {
                    found.extend(page.items.into_iter().flatten().filter_map(&keep));
                    if page.metadata.next.is_empty() {
                        return Ok(found);
                    }
                    anyhow::ensure!(
                        page.metadata.next != next,
                        "the list of {} does not advance",
                        listing.resource.name()
                    );
                    next = page.metadata.next;
                }
                // An expired page token: the pages so far and the rest are not one list.
                Err(error) if status_of(&error) == Some(StatusCode::GONE) && restarts < 2 => {
                    (found, next, restarts) = (Vec::new(), String::new(), restarts + 1);
                }
                Err(error) => return Err(error),
            }
        }
    }
}

pub enum Selector<'a> {
    Labels(&'a str),
    Fields(&'a str),
}

impl Selector<'_> {
    /// For a kind that Helm keeps its records in, all but those.
    pub fn without_records(resource: &Resource) -> Option<Self> {
        match (resource.kind.group.as_str(), resource.kind.kind.as_str()) {
            ("", "Secret") => Some(Self::Fields("type!=helm.sh/release.v1")),
            ("", "ConfigMap") => Some(Self::Labels("owner!=helm")),
            _ => None,
        }
    }
}

fn list_call(listing: &Listing, version: &str, next: &str) -> Call {
    let Listing { resource, scope, .. } = listing;
    let mut query = form_urlencoded::Serializer::new(String::new());
    query.append_pair("limit", PAGE_SIZE);
    match listing.selector.map(Selector::Labels).or(Selector::without_records(resource)) {
        Some(Selector::Labels(labels)) => query.append_pair("labelSelector", labels),
        Some(Selector::Fields(fields)) => query.append_pair("fieldSelector", fields),
        None => &mut query,
    };
    if !next.is_empty() {
        query.append_pair("continue", next);
    }
    let path = format!("{}?{}", collection_path(resource, version, scope), query.finish());
    let call = Call::get(path, "list", format!("{} {scope}", resource.name()));
    match listing.detail {
        Detail::Metadata => call.accepting(METADATA_ONLY),
        Detail::References => call,
    }
}

pub(super) fn call_on(
    verb: &'static str,
    resource: &Resource,
    version: &str,
    id: &ObjectId,
) -> Call {
    let scope = resource.scope_in(&id.namespace);
    let path = format!("{}/{}", collection_path(resource, version, &scope), segment(&id.name));
    Call::get(path, verb, format!("{} {:?} {scope}", resource.name(), id.name))
}

pub(super) fn collection_path(resource: &Resource, version: &str, scope: &Scope) -> String {
    let (base, plural) = (base_path(version), &resource.plural);
    match scope {
        Scope::Namespace(namespace) => format!("{base}/namespaces/{}/{plural}", segment(namespace)),
        Scope::Everywhere => format!("{base}/{plural}"),
    }
}

fn segment(name: &str) -> String {
    form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>().replace('+', "%20")
}
