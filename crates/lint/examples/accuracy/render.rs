//! What Helm renders, judged without the linter's help.

use serde_json::Value;

use holdfast_core::manifest::{Object, Source};
use holdfast_core::refs::{Kinds, Role};

pub struct Render {
    pub objects: Vec<Object>,
}

impl Render {
    pub fn read(text: &str, namespace: &str) -> Self {
        let source = Source::new("render", text);
        let entries = source.documents().flat_map(|one| one.entries(namespace).unwrap_or_default());
        Self { objects: entries.map(|entry| entry.object).collect() }
    }

    pub fn has_cluster_api(&self) -> bool {
        self.objects.iter().any(|object| Kinds::is_capi_group(&object.id.kind.group))
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Object> {
        self.objects.iter().filter(move |object| Kinds::default().role(&object.id.kind) == role)
    }

    pub fn templates(&self) -> impl Iterator<Item = &Object> {
        self.with_role(Role::Template)
    }

    pub fn dangling(&self) -> usize {
        let kinds = Kinds::default();
        let references = self.objects.iter().flat_map(|object| kinds.references(object));
        references
            .filter(|reference| kinds.is_template(&reference.target().kind))
            .filter(|reference| !self.objects.iter().any(|object| reference.names(&object.id)))
            .count()
    }

    /// The infrastructure of some Cluster is marked `keep`.
    pub fn keeps_infrastructure(&self) -> bool {
        self.with_role(Role::Cluster).any(|cluster| {
            let wanted = &cluster.body["spec"]["infrastructureRef"]["kind"];
            self.objects.iter().any(|object| object.body["kind"] == *wanted && object.is_kept())
        })
    }

    pub fn mentions(&self, kinds: impl Fn(&str) -> bool, text: &str) -> bool {
        let mut own = self.objects.iter().filter(|object| kinds(&object.id.kind.kind));
        own.any(|object| Value::to_string(&object.body).contains(text))
    }
}
