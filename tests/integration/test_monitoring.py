"""The example alert rules and dashboard, in a real Prometheus."""

import json
import re
from urllib.parse import urlencode

import yaml
from conftest import ROOT
from outside import Server, shell
from replicas import chat, replicas_of
from servers import Endpoint, eventually, free_port

ALERTS = ROOT / "examples" / "alerts.yaml"
RULES = yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]
FLAGGED, CLEAN = (
    f'cled_answers_total{{model="m",verdict="{one}"}}' for one in ("corrupted", "clean")
)

# For each alert: series that must raise it, and series that must not. A step is a minute.
CASES = {
    "CledReplicaSick": ({"cled_upstream_sick": "0x29 1"}, {"cled_upstream_sick": "1x20 0x10"}),
    "CledPoolEmpty": (
        {'cled_upstream_in_service{upstream="a"}': "0x30"},
        {
            'cled_upstream_in_service{upstream="a"}': "0x30",
            'cled_upstream_in_service{upstream="b"}': "1x30",
        },
    ),
    "CledReplicaDown": ({"cled_upstream_down": "1x30"}, {"cled_upstream_down": "0x25 1x5"}),
    "CledReplicaSuspect": (
        {"cled_upstream_suspect": "1x30"},
        {"cled_upstream_suspect": "0x20 1x10"},
    ),
    "CledProbesFailing": (
        {"cled_probe_failing": "1x30"},
        {"cled_probe_failing": "1x30", "cled_upstream_down": "1x30"},
    ),
    "CledManyAnswersFlagged": (
        {FLAGGED: "0+10x30", CLEAN: "0+90x30"},
        {FLAGGED: "0+10x30", CLEAN: "0+990x30"},
    ),
    "CledAnswersFailVerification": (
        {'cled_verifications_total{verdict="corrupted"}': "0x25 1+1x5"},
        {'cled_verifications_total{verdict="corrupted"}': "0x25 1x5"},
    ),
    "CledRerunsCapped": (
        {'cled_reruns_skipped_total{reason="rate_cap"}': "0x25 1x5"},
        {'cled_reruns_skipped_total{reason="effects"}': "0+1x30"},
    ),
    "CledOverloaded": (
        {'cled_refused_total{code="overloaded"}': "0x25 1x5"},
        {'cled_refused_total{code="overloaded"}': "5x30"},
    ),
    "CledReloadFailed": (
        {'cled_reloads_total{result="failed"}': "0x25 1x5"},
        {'cled_reloads_total{result="ok"}': "0+1x30"},
    ),
}


def test_each_alert_fires_when_it_should(tmp_path):
    assert set(CASES) == {rule["alert"] for rule in RULES}
    tests = [
        {
            "name": f"{alert}, {'firing' if fires else 'silent'}",
            "interval": "1m",
            "input_series": [{"series": name, "values": values} for name, values in series.items()],
            "promql_expr_test": [
                {
                    "expr": f'count(ALERTS{{alertname="{alert}", alertstate="firing"}})',
                    "eval_time": "30m",
                    "exp_samples": [{"labels": "{}", "value": 1}] if fires else [],
                }
            ],
        }
        for alert, both in CASES.items()
        for fires, series in zip((True, False), both, strict=True)
    ]
    (tmp_path / "tests.yaml").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": tests}))
    shell(f"promtool check rules {ALERTS}; promtool test rules tests.yaml", tmp_path)


def test_the_dashboard_and_the_alerts_find_their_series(rig, tmp_path):
    replicas, port = replicas_of(rig, 3), free_port()
    proxy = rig.pool(replicas, every=0.2)
    (tmp_path / "metrics").write_bytes(metrics := proxy.ask("/metrics").raw)
    shell("promtool check metrics < metrics", tmp_path)
    for name in re.findall(r"cled_\w+", " ".join(rule["expr"] for rule in RULES)):
        assert f"\n{name}{{".encode() in metrics

    scrape = {"job_name": "cled", "static_configs": [{"targets": [f"127.0.0.1:{proxy.port}"]}]}
    every = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    (config := tmp_path / "prometheus.yaml").write_text(
        json.dumps({"global": every, "rule_files": [str(ALERTS)], "scrape_configs": [scrape]})
    )
    files = f"--config.file={config}", f"--storage.tsdb.path={tmp_path}/data"
    command = ["prometheus", *files, f"--web.listen-address=127.0.0.1:{port}"]
    rig.running.append(Server(command, port, "/-/ready"))

    def values_of(query):
        chat(proxy, 0, stream=True)
        query = query.replace("$__rate_interval", "1m").replace("$upstream", ".*")
        reply = Endpoint(port).ask("/api/v1/query?" + urlencode({"query": query})).body
        assert reply["status"] == "success", reply
        return {
            one["metric"].get("upstream"): one["value"][1]
            for one in reply["data"]["result"]
            if one["value"][1] != "NaN"
        }

    panels = json.loads((ROOT / "examples" / "dashboard.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    for query in queries:
        eventually(lambda query=query: values_of(query), 90)
    replicas[1].weights = "flipped"
    eventually(lambda: values_of(queries[0]) == {"r0": "0", "r1": "2", "r2": "0"})
    eventually(lambda: values_of('ALERTS{alertname="CledReplicaSick"}') == {"r1": "1"})
