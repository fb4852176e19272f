"""Request ids, JSON logs, spans, and the dashboard and alerts in deploy/."""

import base64
import json
import re
import threading

import grpc
import promql_parser
import pytest
import yaml
from assemblies import KEEP, create
from google.protobuf.json_format import ParseDict
from grpc_health.v1 import health_pb2, health_pb2_grpc
from harness import ROOT, run_manx, wait_until
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
GRPC = ["--grpc-listen", "127.0.0.1:0"]


def check_health_over_grpc(server, *metadata):
    with grpc.insecure_channel(f"127.0.0.1:{server.grpc_port}") as channel:
        health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), metadata=metadata)


def test_every_reply_has_a_request_id(serve):
    server = serve()

    def id_for(given):
        return server.get("/nothing", given and {"X-Request-Id": given}).headers["X-Request-Id"]

    assert id_for("from-the-proxy/1") == "from-the-proxy/1"
    drawn = [id_for(given) for given in (None, None, 'a" level="forged', "x" * 129)]
    assert (len(set(drawn)), all(re.fullmatch("[0-9a-f]{16}", each) for each in drawn)) == (4, True)


@pytest.mark.parametrize(("logged", "count"), [("all", 1), ("errors", 0)])
def test_json_logs_name_the_request_and_no_secret(serve, logged, count):
    server = serve(f"telemetry: {{log_format: json, log_requests: {logged}}}")
    good = server.get("/health?hush", {"traceparent": f"00-{TRACE}-{PARENT}-00"}).headers["X-Request-Id"]
    bad = server.get("/media/assemblies/hush-hush").headers["X-Request-Id"]
    server.get("/hush")
    server.stop()
    lines = [json.loads(line) for line in server.log.splitlines()]
    assert [line["trace_id"] for line in lines if line.get("request_id") == good] == [TRACE] * count
    (line,) = (line for line in lines if line.get("request_id") == bad)
    assert (line["message"], line["status"], line["level"]) == ("GET /media/assemblies/{id}", 404, "info")
    assert 0 <= line["queue_ms"] <= line["duration_ms"]
    assert "a request for no route" in server.log
    assert "hush" not in server.log


def spans_at(collector):
    """Read by OpenTelemetry's own definitions. OTLP's JSON differs from protobuf's in that ids are hexadecimal."""

    def with_plain_ids(members):
        ids = {key: value for key, value in members.items() if key in ("traceId", "spanId", "parentSpanId")}
        return members | {key: base64.b64encode(bytes.fromhex(value)).decode() for key, value in ids.items()}

    bodies = [json.loads(request.body, object_hook=with_plain_ids) for request in collector.requests]
    exports = [ParseDict(body, ExportTraceServiceRequest()) for body in bodies]
    return [span for export in exports for span in export.resource_spans[0].scope_spans[0].spans]


def test_a_sampled_parent_gets_a_span_with_its_phases(serve, site):
    collector = site(lambda _: 200)
    server = serve(f"telemetry: {{otlp: {{url: '{collector.url}', sample: 0, headers: {{X-Key: k}}}}}}", arguments=GRPC)
    server.get("/metrics", {"traceparent": f"00-{TRACE}-{PARENT}-01", "tracestate": "a=b"})
    check_health_over_grpc(server, ("traceparent", f"01-{TRACE}-{PARENT}-03-more"))
    ignored = [f"00-{TRACE}-{PARENT}-00", f"ff-{TRACE}-{PARENT}-01", f"00-{TRACE.upper()}-{PARENT}-01"]
    ignored += [f"00-{'0' * 32}-{PARENT}-01", f"00-{TRACE}-{'0' * 16}-01", f"00-{TRACE}-{PARENT}-01-more", "00-1"]
    assert {server.get("/health", {"traceparent": each}).status for each in ignored} == {200}
    server.stop()
    assert {(request.path, request.headers["X-Key"]) for request in collector.requests} == {("/v1/traces", "k")}
    root, read, queue, call = spans_at(collector)
    assert [span.name for span in (root, read, queue, call)] == [
        "GET /metrics",
        "read",
        "queue",
        "grpc.health.v1.Health/Check",
    ]
    assert {span.trace_id.hex() for span in (root, read, queue, call)} == {TRACE}
    assert (root.parent_span_id.hex(), root.kind, root.trace_state, queue.parent_span_id) == (
        PARENT,
        2,
        "a=b",
        root.span_id,
    )
    assert root.start_time_unix_nano <= queue.start_time_unix_nano < queue.end_time_unix_nano <= root.end_time_unix_nano
    assert {each.key: each.value for each in root.attributes}["http.response.status_code"].int_value == 200


def test_a_share_of_other_requests_is_sampled_and_retried(serve, site):
    answers = [503]
    collector = site(lambda _: answers.pop() if answers else 200)
    server = serve(f"telemetry: {{otlp: {{url: '{collector.url}/own/path', sample: 0.25}}}}")
    assert run_manx("load", f"{server.url}/health", "--rate", "4000", "--duration", "500ms").returncode == 0
    server.stop()
    assert collector.requests[0].body == collector.requests[1].body
    assert collector.requests[0].path == "/own/path"
    assert 400 < len({span.trace_id for span in spans_at(collector) if span.name == "GET /health"}) < 600


def test_a_collector_that_hangs_costs_spans_and_no_request(serve, site):
    release = threading.Event()
    server = serve(f"telemetry: {{otlp: {{url: '{site(lambda _: release.wait(60) and 200).url}', sample: 1}}}}")

    def overflows():
        assert (
            run_manx(
                "load", f"{server.url}/health", *("--rate=10000", "--duration=1s", "--require=errors=0")
            ).returncode
            == 0
        )
        return server.metric('manx_telemetry_dropped_total{to="otlp"}')

    wait_until(overflows)
    assert server.metric('manx_telemetry_queued{to="otlp"}') <= 2 * 16_384
    server.stop()
    release.set()


@pytest.mark.parametrize(
    "section", ["{log_format: xml}", "{otlp: {sample: 1}}", "{otlp: {url: 'http://a', sample: 2}}"]
)
def test_a_wrong_section_is_refused(tmp_path, section):
    (tmp_path / "manx.yaml").write_text(f"telemetry: {section}")
    done = run_manx("check", "--config", tmp_path / "manx.yaml")
    assert (done.returncode, "telemetry." in done.stderr) == (1, True)


def test_every_series_and_label_that_deploy_names_exists(serve, site):
    config = "streams: {s: {fields: {k: int}}}\n"
    config += "views: {v: {stream: s, key: [k], features: {n: {agg: count, windows: [1h]}}}}"
    server = serve(config + "\nmedia: {allow_hosts: [127.0.0.1], notify_attempts: 1}", arguments=GRPC)
    server.post("/events/s", {"k": 1}).ok()
    server.post("/experiments/ofrep/v1/evaluate/flags/a", {"context": {}})
    server.post("/search/a/_doc", {"a": 1})
    server.get("/search/a/_search").ok()
    check_health_over_grpc(server)
    create(server, {"steps": KEEP, "notify_url": site(lambda _: 500).url}, ("a", b"x")).ok()
    text = wait_until(lambda: "manx_media_notifications_total" in (text := server.get("/metrics").text) and text)
    # Prometheus adds these.
    own = {"job": "manx", "instance": "any"}
    series = [("up", own)]
    series += [
        (each.name, each.labels | own) for family in text_string_to_metric_families(text) for each in family.samples
    ]

    panels = json.loads((ROOT / "deploy/grafana-dashboard.json").read_text())["panels"]
    queries = [target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]]
    queries += [rule["expr"] for rule in yaml.safe_load((ROOT / "deploy/alerts.yml").read_text())["groups"][0]["rules"]]

    def labels_of(node):
        """Checks the node, and gives the labels that its series have."""
        if isinstance(node, promql_parser.MatrixSelector):
            return labels_of(node.vector_selector)
        if isinstance(node, promql_parser.VectorSelector):
            exact = {each.name: each.value for each in node.matchers.matchers if each.op == promql_parser.MatchOp.Equal}
            found = [labels for name, labels in series if name == node.name and exact.items() <= labels.items()]
            assert found and {each.name for each in node.matchers.matchers} <= set(found[0]), node.prettify()
            return set(found[0])
        children = [getattr(node, name) for name in ("expr", "lhs", "rhs") if hasattr(node, name)] + list(
            getattr(node, "args", [])
        )
        labels = set().union(*map(labels_of, children))
        if isinstance(node, promql_parser.AggregateExpr) and node.modifier:
            assert set(node.modifier.labels) <= labels, node.prettify()
        return labels

    assert all(labels_of(promql_parser.parse(query)) for query in queries)
