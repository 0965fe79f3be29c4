//! Asks an API server which kinds and versions it serves.

use anyhow::Result;
use serde::Deserialize;

use super::transport::{Call, Transport};
use super::{Catalog, Resource, concurrently};
use holdfast_core::manifest::GroupKind;
use holdfast_core::refs::{KindPattern, Kinds};

/// Aggregated discovery answers in one request; servers before 1.27 fall back to the group list.
const ACCEPT: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

/// What discovery has told so far.
pub(super) struct Discovery {
    pub catalog: Catalog,
    /// API versions whose resources are still to be asked for.
    unread: Vec<String>,
}

impl Discovery {
    pub async fn start(transport: &Transport) -> Result<Self> {
        let call = Call::get("/apis".to_owned(), "get", "the API groups".to_owned());
        let root: Root = transport.json(&call.accepting(ACCEPT)).await?;
        let mut catalog = Catalog::of_server();
        let mut unread = vec!["v1".to_owned()];
        for group in root.groups {
            let name =
                group.name.or(group.metadata.map(|metadata| metadata.name)).unwrap_or_default();
            for version in group.versions {
                let api_version = format!("{name}/{}", version.version);
                if version.freshness.as_deref() != Some("Current") {
                    unread.push(api_version);
                    continue;
                }
                for listed in version.resources {
                    let Some(response) = listed.response_kind else { continue };
                    if listed.verbs.iter().any(|verb| verb == "list") {
                        let namespaced = listed.scope == "Namespaced";
                        catalog.add(Resource::new(
                            &api_version,
                            &response.kind,
                            &listed.resource,
                            namespaced,
                        ));
                    }
                }
            }
        }
        Ok(Self { catalog, unread })
    }

    /// Asks only the groups that matter, so that a broken API elsewhere stops nothing.
    pub async fn complete(&mut self, transport: &Transport, wanted: &[&KindPattern]) -> Result<()> {
        let unknown = |catalog: &Catalog, pattern: &KindPattern| {
            !catalog.iter().any(|resource| pattern.matches(&resource.kind))
        };
        let in_core = wanted.iter().any(|pattern| {
            pattern.group.as_deref().is_none_or(str::is_empty) && unknown(&self.catalog, pattern)
        });
        self.read(transport, |group| match group {
            "" => in_core,
            _ => {
                Kinds::is_capi_group(group)
                    || wanted.iter().any(|p| p.group.as_deref() == Some(group))
            }
        })
        .await?;
        if wanted.iter().any(|pattern| pattern.group.is_none() && unknown(&self.catalog, pattern)) {
            self.read(transport, |_| true).await?;
        }
        Ok(())
    }

    async fn read(&mut self, transport: &Transport, group: impl Fn(&str) -> bool) -> Result<()> {
        let is_wanted = |version: &&String| group(&GroupKind::of(version, "").group);
        let versions: Vec<_> = self.unread.iter().filter(is_wanted).cloned().collect();
        let lists = concurrently(versions.iter().map(async |version| {
            let call = Call::get(base_path(version), "get", format!("the resources of {version}"));
            transport.json::<ResourceList>(&call).await
        }));
        for (version, list) in versions.iter().zip(lists.await?) {
            for listed in list.resources {
                if !listed.name.contains('/') && listed.verbs.iter().any(|verb| verb == "list") {
                    self.catalog.add(Resource::new(
                        version,
                        &listed.kind,
                        &listed.name,
                        listed.namespaced,
                    ));
                }
            }
        }
        self.unread.retain(|version| !versions.contains(version));
        Ok(())
    }
}

pub(super) fn base_path(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

/// An APIGroupDiscoveryList, or an APIGroupList.
#[derive(Deserialize)]
struct Root {
    #[serde(alias = "items")]
    groups: Vec<Group>,
}

#[derive(Deserialize)]
struct Group {
    name: Option<String>,
    metadata: Option<GroupMetadata>,
    #[serde(default)]
    versions: Vec<Version>,
}

#[derive(Deserialize)]
struct GroupMetadata {
    name: String,
}

#[derive(Deserialize)]
struct Version {
    version: String,
    freshness: Option<String>,
    #[serde(default)]
    resources: Vec<AggregatedResource>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AggregatedResource {
    resource: String,
    response_kind: Option<ResponseKind>,
    scope: String,
    #[serde(default, deserialize_with = "verbs")]
    verbs: Vec<String>,
}

#[derive(Deserialize)]
struct ResponseKind {
    kind: String,
}

#[derive(Deserialize)]
struct ResourceList {
    resources: Vec<ListedResource>,
}

#[derive(Deserialize)]
struct ListedResource {
    name: String,
    kind: String,
    namespaced: bool,
    #[serde(default, deserialize_with = "verbs")]
    verbs: Vec<String>,
}

/// Go writes an empty list as `null`.
fn verbs<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}
