//! `helper-bypass`, and the comments and config that steer it.

use crate::harness::Chart;

const WITH_DEFAULT: &str =
    r#"{{ if .Values.pools }}{{ toYaml .Values.pools }}{{ else }}md0: {}{{ end }}"#;
const RAW_LOOP: &str = "{{- range $name, $pool := .Values.pools }}{{ end }}";
const HELPER_LOOP: &str = r#"{{- range include "pools" . | fromYaml }}{{ end }}"#;

/// A template that makes a Job of each entry, and is not reported itself.
fn jobs(collection: &str) -> String {
    format!(
        "{{{{/* holdfast:ignore helper-bypass */}}}}\n{{{{- range .Values.{collection} }}}}\n---\n\
         apiVersion: batch/v1\nkind: Job\nmetadata: {{name: j}}\n{{{{- end }}}}\n"
    )
}

fn chart(helper: &str, template: &str) -> Chart {
    Chart::testing("helper-bypass")
        .values("pools: {a: {name: a, zone: z, taints: []}}\nother: {b: {}}\nnested: {pools: {}}\n")
        .helpers(&format!("{{{{- define \"pools\" -}}}}\n{helper}\n{{{{- end }}}}\n"))
        .file("templates/jobs.yaml", &(jobs("pools") + &jobs("other")))
        .template(template)
}

#[test]
fn every_way_to_reach_the_values_is_followed() {
    let template = r#"{{- $root := . }}{{ $values := .Values }}{{ $pools := $root.Values.pools }}
{{- range .Values.pools }}{{ end }} @error
{{- range $.Values.pools }}{{ end }} @error
{{- range $k, $v := $root.Values.pools }}{{ end }} @error
{{- range $values.pools }}{{ end }} @error
{{- range $pools }}{{ end }} @error
{{- with .Values }}{{ range .pools }}{{ end }}{{ end }} @error
{{- with .Values.pools }}
{{- range . }}{{ end }} @error
{{- end }}
{{- with $p := .Values.pools }}{{ range $p }}{{ end }}{{ end }} @error
{{- range index .Values "pools" }}{{ end }} @error
{{- range index $ "Values" "pools" }}{{ end }} @error
{{- range get .Values "pools" }}{{ end }} @error
{{- range dig "pools" dict .Values.AsMap }}{{ end }} @error
{{- range .Values | merge (dict) | dig "pools" (dict) }}{{ end }} @error
{{- range ((.Values).pools) }}{{ end }} @error
{{- range .Values.pools | default dict }}{{ end }} @error
{{- range default (dict) .Values.pools }}{{ end }} @error
{{- range keys .Values.pools | sortAlpha }}{{ end }} @error
{{- range .Values.pools | toYaml | fromYaml }}{{ end }} @error
{{- range required "pools" (deepCopy .Values.pools) }}{{ end }} @error
{{- range until (len .Values.pools) }}{{ end }} @error
{{- $key := "pools" }}{{ range index .Values $key }}{{ end }} @error
{{- range .Values.other }}{{ range $.Values.pools }}{{ end }}{{ end }} @error
{{- include "each" (dict "items" .Values.pools) }}
{{- define "each" }}
{{- range .items }}{{ end }} @error
{{- end }}
"#;
    chart(WITH_DEFAULT, template).check(&[]);
}

#[test]
fn what_only_looks_like_the_loop_is_left_alone() {
    let template = r#"{{- /* {{ range .Values.pools }} */}}
{{- $text := "{{ range .Values.pools }}" }}
# range .Values.pools
{{- range include "pools" . | fromYaml }}{{ range .taints }}{{ end }}{{ end }}
{{- $pools := .Values.pools }}{{ $pools = include "pools" . | fromYaml }}{{ range keys $pools }}{{ end }}
{{- range .Values.other }}{{ end }}
{{- range .Values.nested.pools }}{{ end }}
{{- with .Values.nested }}{{ range .pools }}{{ end }}{{ end }}
{{- range .Values.pools.a.taints }}{{ end }}
{{- if .Values.pools }}{{ end }}
{{- $x := .Values.other }}{{ if true }}{{ $x := .Values.pools }}{{ end }}{{ range $x }}{{ end }}
{{- range .Values.pools | default (include "pools" . | fromYaml) }}{{ end }}
{{- $_ := set .Values "pools" (include "pools" . | fromYaml) }}{{ range .Values.pools }}{{ end }}
"#;
    chart(WITH_DEFAULT, template).check(&[]);
}

#[test]
fn every_way_to_supply_a_default_makes_an_error() {
    for helper in [
        r#"{{ .Values.pools | default (dict "md0" dict) | toYaml }}"#,
        r#"{{ toJson (coalesce .Values.pools .Values.other) | trimSuffix " " }}"#,
        r#"{{ with .Values.pools }}{{ toYaml . }}{{ else }}md0: {}{{ end }}"#,
        r#"{{ if empty .Values.pools }}{{ toYaml .Values.other }}{{ else }}{{ toYaml .Values.pools }}{{ end }}"#,
        r#"{{ $p := .Values.pools }}{{ if not $p }}{{ $p = dict "md0" dict }}{{ end }}{{ toYaml $p }}"#,
        r#"{{ $p := deepCopy .Values.pools }}{{ if not $p }}{{ $_ := set $p "md0" dict }}{{ end }}{{ toYaml $p }}"#,
        r#"{{ mergeOverwrite (dict "md0" dict) .Values.pools | toYaml }}"#,
        r#"{{ ternary .Values.pools (dict "md0" dict) (gt (len .Values.pools) 0) | toYaml }}"#,
        r#"{{ default (fromYaml "md0: {}") .Values.pools | toYaml }}"#,
        "{{ range $k, $v := .Values.pools }}\n{{ $k }}: {{ toJson $v }}\n{{ else }}\nmd0: {}\n{{ end }}",
        "items:\n{{ .Values.pools | default (list 1) | toYaml }}",
    ] {
        chart(helper, &format!("{RAW_LOOP} @error\n{{{{- range .Values.other }}}}{{{{ end }}}}\n"))
            .check(&[]);
    }
}

#[test]
fn reshaping_is_only_a_warning() {
    for helper in [
        r#"{{ $o := dict }}{{ range $k, $v := .Values.pools }}{{ $_ := set $o $k (merge $v (dict "a" 1)) }}{{ end }}{{ toYaml $o }}"#,
        r#"{{ $o := list }}{{ range $k, $v := .Values.pools }}{{ $o = append $o (dict "name" $k) }}{{ end }}{{ toJson $o }}"#,
        "{{ range $k, $v := .Values.pools }}\n{{ $k }}:\n  zone: {{ $v.zone }}\n{{ end }}",
        "{{ range $k, $v := .Values.pools }}\n- name: {{ $k }}\n{{ end }}",
        r#"{{ omit .Values.pools "old" | toYaml }}"#,
        // These give some items a text of their own, which is no default for the collection.
        r#"{{ $o := list }}{{ range .Values.pools }}{{ if .gpu }}{{ $o = append $o "gpu" }}{{ else }}{{ $o = append $o . }}{{ end }}{{ end }}{{ toYaml $o }}"#,
        r#"{{ $o := dict }}{{ range $k, $v := .Values.pools }}{{ $_ := set $o $k $v }}{{ if $v.gpu }}{{ $o = merge $o (fromYaml "gpu: {}") }}{{ end }}{{ end }}{{ toYaml $o }}"#,
        r#"{{ $o := dict }}{{ range $k, $v := .Values.pools }}{{ $_ := set $o $k ($v | default (dict "zone" "z")) }}{{ end }}{{ toYaml $o }}"#,
    ] {
        chart(helper, &format!("{RAW_LOOP} @warning\n")).check(&[]);
        chart(helper, &format!("{HELPER_LOOP}\n{RAW_LOOP} @warning\n")).check(&[]);
    }
}

#[test]
fn helpers_that_do_not_return_a_changed_collection_do_not_count() {
    for helper in [
        r#"{{ range .Values.pools }}{{ if .gpu }}true{{ end }}{{ end }}"#,
        r#"{{ if .Values.pools }}true{{ else }}false{{ end }}"#,
        r#"{{ $any := false }}{{ range .Values.pools }}{{ $any = true }}{{ end }}{{ $any }}"#,
        r#"{{ index .Values.pools "a" | default (dict "zone" "z") | toYaml }}"#,
        r#"{{ range $k, $v := .Values.pools }}{{ if eq $k "a" }}{{ toYaml $v }}{{ end }}{{ end }}"#,
        r#"{{ $f := dict }}{{ range .Values.pools }}{{ $f = . }}{{ end }}{{ toYaml $f }}"#,
        r#"{{ keys .Values.pools | first | default "md0" }}"#,
        r#"{{ len .Values.pools }}"#,
        r#"{{ toYaml .Values.pools | sha256sum }}"#,
        r#"{{ .Values.pools | default dict | toYaml }}"#,
        r#"{{ if .Values.pools }}{{ toYaml .Values.pools }}{{ else }}{}{{ end }}"#,
        r#"{{ $z := list }}{{ range .Values.pools }}{{ $z = append $z .zone }}{{ end }}{{ toYaml $z }}"#,
    ] {
        chart(helper, &format!("{HELPER_LOOP}\n{RAW_LOOP}\n")).check(&[]);
    }
}

#[test]
fn helper_that_gathers_from_several_collections_is_the_source_of_none() {
    chart("{{ concat (keys .Values.pools) (keys .Values.other) | toYaml }}", RAW_LOOP).check(&[]);
}

#[test]
fn entries_added_on_the_way_into_a_manifest_are_no_default() {
    let template = format!("{{{{ $_ := include `pools` . | nindent 2 }}}}\n{RAW_LOOP}\n");
    chart("{{ merge (dict `app` 1) .Values.pools | toYaml }}", &template).check(&[]);
    chart(
        "{{ range $k, $_ := .Values.pools }}\n{{ $k }}: a\n{{ else }}\nb: c\n{{ end }}",
        &template,
    )
    .check(&[]);
}

#[test]
fn helper_that_builds_on_one_item_of_its_callers_loop_does_not_count() {
    let template = "{{ range $name, $_ := .Values.pools }}{{ $_ := include `pools` $name | fromYaml }}{{ end }}";
    chart("{{ dict (toString .) 1 `b` 2 | toYaml }}", template).check(&[]);
}

#[test]
fn list_written_straight_into_a_manifest_is_no_source() {
    let helper = "{{ range .Values.pools }}\n- name: {{ .name }}\n{{ end }}";
    chart(helper, &format!("{{{{ $_ := include `pools` . | nindent 2 }}}}\n{RAW_LOOP}")).check(&[]);
}

#[test]
fn only_a_collection_whose_entries_become_objects_counts() {
    let with = |entry: &str, mark: &str| {
        let objects =
            format!("{{{{- range include `pools` . | fromYaml }}}}\n{entry}\n{{{{- end }}}}\n");
        let head = "apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\nspec:\n  list:\n";
        chart(WITH_DEFAULT, &format!("{RAW_LOOP}{mark}\n"))
            .file("templates/jobs.yaml", &format!("{head}{objects}"))
            .check(&[]);
    };
    with("  - setting: a", "");
    with("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}", "");
    with(
        "---\napiVersion: cluster.x-k8s.io/v1beta1\nkind: MachinePool\nmetadata: {name: p}",
        " @error",
    );
    with(
        "---\napiVersion: {{ default `a.io` .group }}/{{ default `v1` .version }}\nkind: MachinePool\nmetadata: {name: p}",
        " @error",
    );
    with("  - class: worker", " @error");
}

#[test]
fn loop_that_has_the_helpers_default_or_only_checks_is_fine() {
    let loops = [
        r#"{{ range .Values.pools | default (dict "md0" dict) }}{{ end }}"#,
        r#"{{ range .Values.pools | default (dict "md1" dict) }}{{ end }} @error"#,
        r#"{{ $p := .Values.pools }}{{ if not $p }}{{ $p = dict "md0" dict }}{{ end }}{{ range $p }}{{ end }}"#,
        "{{ range .Values.pools }}{{ else }}md0: {}{{ end }}",
        "{{ if .Values.pools }}{{ range .Values.pools }}{{ end }}{{ else }}md0: {}{{ end }}",
        "{{ if empty .Values.pools }}md0: {}{{ end }}{{ range .Values.pools }}{{ end }}",
        "{{ if not .Values.pools }}{{ else }}{{ range .Values.pools }}{{ end }}{{ end }} @error",
        "{{ range .Values.pools }}{{ if not .zone }}{{ fail `zone` }}{{ end }}{{ end }}",
    ];
    let each =
        |chart: Chart, (n, text)| chart.file(&format!("templates/{n}.yaml"), &format!("{text}\n"));
    loops.into_iter().enumerate().fold(chart(WITH_DEFAULT, ""), each).check(&[]);
    let template = "{{ range .Values.pools | default .Values.other }}{{ end }}\n\
                    {{ range .Values.pools | default .Values.nested }}{{ end }} @error\n";
    chart("{{ .Values.pools | default .Values.other | toYaml }}", template).check(&[]);
}

#[test]
fn loop_in_another_helper_counts_unless_that_one_only_answers() {
    let template = r#"{{- define "any" }}{{ range .Values.pools }}{{ if .gpu }}true{{ end }}{{ end }}{{ end }}
{{- define "jobs" }}{{ range .Values.pools }}kind: Job{{ end }}{{ end }} @error
"#;
    chart(WITH_DEFAULT, template).check(&[]);
}

#[test]
fn subcharts_have_their_own_values_and_libraries_their_users() {
    chart("", &format!("{RAW_LOOP}\n{{{{- range .Values.other }}}}{{{{ end }}}} @error\n"))
        .file("charts/lib/Chart.yaml", "{apiVersion: v2, name: lib, version: 1.0.0, type: library}")
        .file(
            "charts/lib/templates/_a.tpl",
            r#"{{ define "lib" }}{{ .Values.other | default (list 1) | toYaml }}{{ end }}"#,
        )
        .file("charts/sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}")
        .file(
            "charts/sub/templates/_a.tpl",
            &format!("{{{{ define \"sub\" }}}}{WITH_DEFAULT}{{{{ end }}}}"),
        )
        .file("charts/sub/templates/jobs.yaml", &jobs("pools"))
        .file("charts/sub/templates/a.yaml", &format!("\n{RAW_LOOP} @error\n"))
        .check(&[]);
}

#[test]
fn it_needs_no_successful_render() {
    let run = chart(WITH_DEFAULT, &format!("{{{{ fail \"no\" }}}}\n{RAW_LOOP}\n")).lint(&[]);
    assert_eq!(run.only("helper-bypass")["line"], 2);
    assert_eq!(run.only("render-failed")["line"], 1);
}

#[test]
fn comment_silences_one_place_and_one_rule() {
    let template = format!(
        "{{{{/* holdfast:ignore helper-bypass */}}}}\n{RAW_LOOP}\n{RAW_LOOP} @error\n\
         {RAW_LOOP} {{{{- /* holdfast:ignore render-failed, helper-bypass it is meant */}}}}\n{RAW_LOOP} @error\n\
         {{{{/* holdfast:ignore stale-template-name */}}}}\n{RAW_LOOP} @error\n\
         {{{{/* holdfast:ignore helper-bypas */}}}}\n{RAW_LOOP} @error\n"
    );
    assert!(
        chart(WITH_DEFAULT, &template)
            .check(&[])
            .skipped()
            .contains("did you mean `helper-bypass`")
    );
}

#[test]
fn config_sets_severities_and_helpers() {
    let with = |helper, mark: &str, config: &str| {
        chart(helper, &format!("{RAW_LOOP}{mark}\n"))
            .file(".holdfast.yaml", &format!("lint: {config}"))
    };
    let lowered = with(WITH_DEFAULT, " @warning", "{severities: {helper-bypass: warning}}");
    assert_eq!((lowered.check(&[]).code, lowered.check(&["--strict"]).code), (0, 1));
    with(WITH_DEFAULT, "", "{severities: {helper-bypass: off}}").check(&[]);
    with(WITH_DEFAULT, "", "{ignored-helpers: [pools]}").check(&[]);
    with("opaque", " @error", "{helpers: {pools: pools}}").check(&[]);
    with("", "", "{severities: {helper-bypas: off}}")
        .lint(&[])
        .could_not_run("did you mean `helper-bypass`");
    with("", "", "{severity: {}}").lint(&[]).could_not_run("did you mean `severities`");
}
