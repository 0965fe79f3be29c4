//! The kinds and versions that a cluster serves.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;

use super::transport::{Call, Transport};
use super::{Scope, concurrently};
use holdfast_core::manifest::GroupKind;
use holdfast_core::refs::{KindPattern, Kinds};

/// Aggregated discovery answers in one request; servers before 1.27 fall back to the group list.
const ACCEPT: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

#[derive(Clone, Debug)]
pub struct Resource {
    pub kind: GroupKind,
    pub plural: String,
    pub namespaced: bool,
    /// As `apiVersion` gives them, the preferred one first.
    api_versions: Vec<String>,
}

impl Resource {
    pub fn secrets() -> Self {
        Self::new("v1", "Secret", "secrets", true)
    }

    pub fn config_maps() -> Self {
        Self::new("v1", "ConfigMap", "configmaps", true)
    }

    pub(super) fn new(api_version: &str, kind: &str, plural: &str, namespaced: bool) -> Self {
        Self {
            kind: GroupKind::of(api_version, kind),
            plural: plural.to_owned(),
            namespaced,
            api_versions: vec![api_version.to_owned()],
        }
    }

    pub fn preferred(&self) -> &str {
        self.api_versions.first().map_or("", String::as_str)
    }

    pub fn serves(&self, api_version: &str) -> bool {
        self.api_versions.iter().any(|served| served == api_version)
    }

    pub fn scope_in(&self, namespace: &str) -> Scope {
        if self.namespaced { Scope::Namespace(namespace.to_owned()) } else { Scope::Everywhere }
    }

    /// As RBAC rules and kubectl name it.
    pub fn name(&self) -> String {
        GroupKind::new(&self.kind.group, &self.plural).to_string()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Catalog {
    resources: BTreeMap<GroupKind, Resource>,
    /// A kind that it lacks is not served. A snapshot's catalog has only what the file shows.
    pub complete: bool,
}

impl Catalog {
    pub fn get(&self, kind: &GroupKind) -> Option<&Resource> {
        self.resources.get(kind)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Resource> {
        self.resources.values()
    }

    pub(super) fn add(&mut self, resource: Resource) {
        let version = resource.preferred().to_owned();
        let known = self.resources.entry(resource.kind.clone()).or_insert(resource);
        if !known.serves(&version) {
            known.api_versions.push(version);
        }
    }
}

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
        let mut catalog = Catalog { complete: true, ..Catalog::default() };
        catalog.add(Resource::secrets());
        catalog.add(Resource::config_maps());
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
