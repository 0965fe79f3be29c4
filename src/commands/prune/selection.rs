//! Which kinds `--kind` means, and which of them may be pruned at all.

use anyhow::Result;

use crate::cluster::Cluster;
use crate::commands::opened::Opened;
use holdfast_core::problem::{Problem, closest};
use holdfast_core::refs::{KindPattern, Kinds, Role};
use holdfast_core::retention::survey::Coverage;
use holdfast_core::retention::{Nameable, Resource};

impl Opened {
    /// What `--kind` lets `prune` or the guard delete.
    pub async fn coverage(&self, names: &[String]) -> Result<Coverage> {
        Ok(match names {
            [] => Coverage::Templates,
            _ => Coverage::Kinds(resolve(&self.reader.cluster, &self.kinds, names).await?),
        })
    }
}

/// Takes each name as kubectl does: the kind or its plural, in any case, with or without its group.
async fn resolve(cluster: &Cluster, kinds: &Kinds, names: &[String]) -> Result<Vec<KindPattern>> {
    let catalog = cluster.catalog(kinds, &[]).await?;
    let nameable = Nameable::new(kinds, std::iter::empty());
    let may_go = |r: &&Resource| {
        r.namespaced && nameable.might_contain(&r.kind) && kinds.role(&r.kind) != Role::ControlPlane
    };
    let mut patterns = Vec::new();
    for name in names {
        let is_meant = |r: &&Resource| {
            [&r.kind.kind, &r.plural, &r.kind.to_string(), &r.name()]
                .iter()
                .any(|known| known.eq_ignore_ascii_case(name))
        };
        let meant: Vec<_> = catalog.iter().filter(is_meant).filter(may_go).collect();
        if meant.is_empty() {
            let known = catalog
                .iter()
                .filter(|r| nameable.contains(&r.kind))
                .filter(may_go)
                .map(|resource| resource.kind.kind.as_str());
            let (what, help) = match (catalog.iter().any(|r| is_meant(&r)), closest(name, known)) {
                (true, _) => (
                    format!("prune never deletes a {name}"),
                    "name a template, or another kind that holders reference; template-kinds in the config adds more".to_owned(),
                ),
                (false, meant) => (
                    format!("the cluster serves no kind {name:?}"),
                    meant.map_or("see `kubectl api-resources`".to_owned(), |kind| format!("did you mean {kind}?")),
                ),
            };
            return Err(Problem::failure(what, help).into());
        }
        patterns.extend(meant.into_iter().map(|resource| KindPattern::exactly(&resource.kind)));
    }
    Ok(patterns)
}
