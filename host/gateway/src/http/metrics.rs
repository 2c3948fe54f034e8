//! `/metrics`, in Prometheus's text format.

use std::fmt::{Display, Write};

use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use openclaw_core::{CallCounts, Figures, Host};
use openclaw_supervisor::Stage;

pub(super) fn answer(host: &Host) -> Response {
    ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], render(&host.figures())).into_response()
}

fn render(plugins: &[Figures]) -> String {
    let mut page = Page { text: String::new(), plugins };
    page.family("plugin_up", "gauge", "Whether the plugin is running.", |it, line| {
        line.put("", &[], u8::from(it.summary.state == Stage::Running));
    });
    page.family("plugin_state", "gauge", "The plugin's stage and version.", |it, line| {
        line.put("", &[("state", &it.summary.state.to_string()), ("version", &it.summary.version)], 1);
    });
    page.family("plugin_restarts_total", "counter", "Restarts after a failure.", |it, line| {
        line.put("", &[], it.summary.restarts)
    });
    page.family("plugin_memory_bytes", "gauge", "Memory of the plugin's processes.", |it, line| {
        line.put("", &[], it.summary.memory_bytes)
    });
    page.family(
        "plugin_cpu_seconds_total",
        "counter",
        "CPU time since the plugin last started.",
        |it, line| {
            line.put("", &[], it.summary.cpu_seconds);
        },
    );
    page.family("tool_calls_total", "counter", "Tool calls, by outcome.", |it, line| {
        it.calls.outcomes.iter().for_each(|(outcome, count)| line.put("", &[("outcome", outcome)], count));
    });
    page.family("tool_call_duration_seconds", "histogram", "Tool calls, with their hooks.", |it, line| {
        let mut so_far = 0;
        for (bound, count) in CallCounts::BOUNDS.iter().zip(it.calls.buckets) {
            so_far += count;
            line.put("_bucket", &[("le", &bound.to_string())], so_far);
        }
        line.put("_bucket", &[("le", "+Inf")], it.calls.total);
        line.put("_sum", &[], it.calls.total_seconds);
        line.put("_count", &[], it.calls.total);
    });
    page.family("plugin_metric", "summary", "What the plugin has recorded.", |it, line| {
        for (name, series) in &it.metrics {
            line.put("_sum", &[("name", name)], series.sum);
            line.put("_count", &[("name", name)], series.count);
        }
    });
    page.family("plugin_metric_last", "gauge", "The last value that the plugin recorded.", |it, line| {
        it.metrics.iter().for_each(|(name, series)| line.put("", &[("name", name)], series.last));
    });
    page.text
}

struct Page<'a> {
    text: String,
    plugins: &'a [Figures],
}

/// Writes the samples of one family for one plugin.
struct Samples<'a> {
    text: &'a mut String,
    family: &'a str,
    plugin: &'a str,
}

impl Page<'_> {
    fn family(&mut self, family: &str, kind: &str, help: &str, samples: impl Fn(&Figures, &mut Samples<'_>)) {
        self.text += &format!("# HELP openclaw_{family} {help}\n# TYPE openclaw_{family} {kind}\n");
        for figures in self.plugins {
            samples(figures, &mut Samples { text: &mut self.text, family, plugin: &figures.summary.id });
        }
    }
}

impl Samples<'_> {
    fn put(&mut self, suffix: &str, labels: &[(&str, &str)], value: impl Display) {
        let label = |(name, text): &(&str, &str)| {
            format!("{name}=\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
        };
        let labels: Vec<_> = [("plugin", self.plugin)].iter().chain(labels).map(label).collect();
        writeln!(self.text, "openclaw_{}{suffix}{{{}}} {value}", self.family, labels.join(","))
            .expect("it is memory");
    }
}
