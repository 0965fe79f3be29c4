//! Which lists show every holder of some objects.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::cluster::{Catalog, Cluster, Detail, Listing, Scope, is_denied};
use holdfast_core::manifest::{GroupKind, Object};
use holdfast_core::refs::{CORE_GROUP, Kinds, Role};
use holdfast_core::retention::{Caution, Live};

/// A list of each holder kind in each scope, but for the kinds to `skip`.
pub fn listings<'a>(
    catalog: &'a Catalog,
    kinds: &Kinds,
    scopes: &BTreeSet<Scope>,
    skip: impl Fn(&GroupKind) -> bool,
) -> Vec<Listing<'a>> {
    let holders =
        catalog.iter().filter(|r| r.namespaced && kinds.is_holder(&r.kind) && !skip(&r.kind));
    holders
        .flat_map(|r| scopes.iter().map(move |scope| Listing::new(r, scope, Detail::References)))
        .collect()
}

/// The template kinds that cannot name any of `sought`, so that their bodies need not be read.
///
/// Templates do hold Secrets and data templates. But a machine or bootstrap template is the end of
/// the chain from a pool, and does not name another. That is trusted for bootstrap templates, and
/// for a machine template kind only where the release's `own` ones show it.
pub fn irrelevant_templates(
    catalog: &Catalog,
    kinds: &Kinds,
    sought: &BTreeSet<&GroupKind>,
    own: &[&Object],
) -> BTreeSet<GroupKind> {
    let is_bootstrap =
        |kind: &GroupKind| kind.group.starts_with("bootstrap.") && kinds.is_template(kind);
    let ends_chain = |kind: &GroupKind| {
        is_bootstrap(kind)
            || (Kinds::is_capi_group(&kind.group) && kind.kind.ends_with("MachineTemplate"))
    };
    if !sought.iter().all(|kind| ends_chain(kind)) {
        return BTreeSet::new();
    }
    let own = own.iter().filter(|object| ends_chain(&object.id.kind));
    let names_sought = |object: &&&Object| {
        kinds.references(object).iter().any(|r| sought.iter().any(|kind| r.kind.matches(kind)))
    };
    let shown: BTreeSet<_> = own.clone().map(|object| &object.id.kind).collect();
    let naming: BTreeSet<_> = own.filter(names_sought).map(|object| &object.id.kind).collect();
    (catalog.iter().map(|resource| &resource.kind))
        .filter(|kind| (is_bootstrap(kind) || shown.contains(kind)) && !naming.contains(kind))
        .filter(|kind| !kinds.added_holders().any(|added| added.matches(kind)))
        .cloned()
        .collect()
}

/// A Cluster may use a ClusterClass of another namespace, so a class among `sought` needs them all.
pub async fn far_clusters<'a>(
    cluster: &Cluster,
    catalog: &Catalog,
    kinds: &Kinds,
    mut sought: impl Iterator<Item = &'a GroupKind>,
) -> Result<(Vec<Live>, Caution)> {
    let needed = sought.any(|kind| kinds.role(kind) == Role::ClusterClass);
    let clusters = catalog.get(&GroupKind::new(CORE_GROUP, "Cluster")).filter(|_| needed);
    let listing =
        clusters.map(|clusters| Listing::new(clusters, &Scope::Everywhere, Detail::References));
    match cluster.list(listing.into_iter().collect(), kinds).await {
        Err(error) if is_denied(&error) => Ok((Vec::new(), Caution::ClustersUnseen)),
        clusters => Ok((clusters?, Caution::None)),
    }
}
