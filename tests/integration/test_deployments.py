"""The example deployments, and the page."""

import itertools
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import openai
import pytest
import yaml
from conftest import ROOT
from engines import refuses
from outside import TOOLS, Server, example_with_ports
from replicas import Replica, chat, replicas_of, served_by
from selenium import webdriver
from servers import Endpoint, Proxy, eventually, free_port
from wires import BAD, CHAT, GOOD, answer_of, says


def test_litellm_asks_another_deployment_after_a_flag_and_blocks_only_if_told_to(rig, tmp_path):
    faulty, healthy, port = rig.upstream(says(BAD)), rig.upstream(says(GOOD)), free_port()
    rig.running.append(checker := Proxy("--check-only"))
    ports = {8000: faulty.server_port, 8001: healthy.server_port}
    config = example_with_ports("litellm.yaml", tmp_path, ports)
    settings = yaml.safe_load(config.read_text())
    for name, more in {"silent": {}, "blocking": {"level": "strict"}}.items():
        route = {"guardrail": "generic_guardrail_api", "mode": "post_call", "api_base": checker.url}
        route["additional_provider_specific_params"] = more
        settings["guardrails"].append({"guardrail_name": name, "litellm_params": route})
    config.write_text(yaml.safe_dump(settings))
    command = [TOOLS / "litellm", "--config", config, "--host", "127.0.0.1", "--port", port]
    litellm = Server(command, port, "/health/liveliness", LITELLM_LOCAL_MODEL_COST_MAP="True")
    rig.running.append(litellm)
    for stream in (False, True):
        faulty.seen.clear()
        while len(faulty.seen) < 3:
            assert answer_of(CHAT, litellm, stream) == GOOD

    labels = json.dumps([{"label": "negative"}] * 300)
    for again in (says(labels), says(""), refuses(400)):
        for stream in (False, True):
            faulty.scripts = healthy.scripts = [says(labels), again]
            assert answer_of(CHAT, litellm, stream) == labels
    faulty.scripts = healthy.scripts = [says(BAD)]
    assert answer_of(CHAT, litellm, False, extra_body={"guardrails": ["silent"]}) == BAD
    with pytest.raises(openai.APIError, match="looks corrupted"):
        answer_of(CHAT, litellm, False, extra_body={"guardrails": ["blocking"]})


def test_nginx_spreads_over_two_instances_and_survives_one(rig, tmp_path):
    faulty, healthy, port = rig.upstream(says(BAD)), rig.upstream(says(GOOD)), free_port()
    one, other = (rig.proxy(faulty, "--fallback", healthy.url) for _ in range(2))
    config = example_with_ports(
        "nginx.conf", tmp_path, {8080: port, 8485: one.port, 8486: other.port}
    )
    rig.running.append(
        nginx := Server(["/usr/sbin/nginx", "-p", tmp_path, "-c", config], port, "/healthz")
    )

    def answers():
        with ThreadPoolExecutor(4) as pool:
            return set(pool.map(lambda stream: answer_of(CHAT, nginx, stream), [False, True] * 6))

    assert answers() == {GOOD}
    assert one.count("requests_total") > 0 and other.count("requests_total") > 0
    one.stop()
    assert answers() == {GOOD}


@pytest.mark.parametrize("name", ["kubernetes.yaml", "kubernetes-sidecar.yaml"])
def test_cled_takes_the_arguments_of_the_kubernetes_examples(rig, name):
    deployment, service = yaml.safe_load_all((ROOT / "examples" / name).read_text())
    container = deployment["spec"]["template"]["spec"]["containers"][0]
    assert "vllm" not in (service["metadata"]["name"], urlsplit(container["args"][2]).hostname)
    local = {"0.0.0.0": "127.0.0.1", "9484": "0", container["args"][2]: Replica(rig).url}
    rig.running.append(proxy := Proxy(*(local.get(one, one) for one in container["args"][1:])))
    eventually(lambda: proxy.ask(container["readinessProbe"]["httpGet"]["path"]).status == 200)


def test_cled_takes_the_example_configuration(rig, tmp_path):
    text = (ROOT / "examples" / "cled.yaml").read_text()
    (file := tmp_path / "cled.yaml").write_text(
        re.sub(r'http://[^"]*', lambda _: Replica(rig).url, text)
    )
    proxy = rig.serve("--config", file)
    assert chat(proxy, 0, model="llama-70b").headers["X-Cled-Replica"].startswith("gpu")
    assert chat(proxy, 0, model="other").headers["X-Cled-Replica"] == "cpu-1"


def test_haproxy_takes_out_a_server_whose_sidecar_finds_it_sick(rig, tmp_path):
    replicas, port = replicas_of(rig, 3), free_port()
    sidecars = [
        rig.proxy(f"{one.url},name=r{i}", "--probe-every", 0.1) for i, one in enumerate(replicas)
    ]
    ports = {8080: port} | {8485 + i: one.port for i, one in enumerate(sidecars)}
    config = example_with_ports("haproxy.cfg", tmp_path, ports)
    rig.running.append(Server(["/usr/sbin/haproxy", "-f", config], port, "/healthz"))
    balancer = Endpoint(port)
    eventually(lambda: served_by(balancer) == {"r0", "r1", "r2"})
    eventually(lambda: b"cled_probe_distance{" in sidecars[1].ask("/metrics").raw)
    replicas[1].weights = "flipped"
    eventually(lambda: served_by(balancer) == {"r0", "r2"})
    replicas[1].repair()
    eventually(lambda: served_by(balancer) == {"r0", "r1", "r2"}, 60)


@pytest.mark.parametrize("probes_choose", [True, False])
def test_cled_names_the_sick_replica_behind_nginx(rig, tmp_path, probes_choose):
    replicas, port = replicas_of(rig, 3), free_port()
    ports = {8080: port} | {8001 + i: one.port for i, one in enumerate(replicas)}
    config = example_with_ports("nginx-replicas.conf", tmp_path, ports)
    if not probes_choose:
        config.write_text(config.read_text().replace("$destination;", "replicas;"))
    rig.running.append(
        nginx := Server(["/usr/sbin/nginx", "-p", tmp_path, "-c", config], port, "/v1/models")
    )
    proxy = rig.proxy(nginx, "--replica-header", "X-Replica", "--probe-every", 0.5)
    names = [f"127.0.0.1:{one.port}" for one in replicas]
    eventually(lambda: served_by(proxy) == set(names))

    # Probes take turns at nginx too, so no fixed number of requests is sure to meet the fault.
    # Nor may they see it, or they could take the replica out first.
    replicas[0].spoils = lambda prompt, request: prompt.startswith("Question")
    numbers = itertools.count()
    eventually(lambda: chat(proxy, next(numbers)).headers["X-Cled-Outcome"] == "corrected")
    assert proxy.count("flags_total", upstream=names[0]) == proxy.count("flags_total")
    replicas[0].repair()

    replicas[0].weights = "flipped"
    eventually(lambda: proxy.states()[names[0]] == "sick", 60)
    eventually(lambda: served_by(proxy) == set(names[1:]))
    assert (proxy.count("upstream_sick"), proxy.ask("/readyz").status) == (1, 200)
    chat(proxy, 0, {"X-Cled-Replica": names[1]})
    assert not any(
        seen.headers["X-Cled-Replica"] for one in replicas for seen in one.posts(probes=False)
    )


@pytest.fixture
def browser():
    options = webdriver.ChromeOptions()
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=900,700"):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as chrome:
        yield chrome


def test_the_page_marks_the_bad_span_and_counts_live(rig, browser):
    proxy = rig.proxy(rig.upstream(says(BAD), says(GOOD)))
    browser.get(proxy.url)

    def text_of(selector):
        return browser.execute_script(
            "return document.querySelector(arguments[0])?.textContent", selector
        )

    def paste(text, verdict):
        browser.execute_script("document.getElementById('text').value = arguments[0]", text)
        browser.find_element("tag name", "button").click()
        eventually(lambda: text_of("#verdict").startswith(verdict))

    paste(GOOD, "clean")
    garbled = "<b id=bold>é 語</b> " + GOOD + " and" * 40
    paste(garbled, "corrupted")
    assert text_of("#marked") == garbled and text_of("#bold") is None
    assert " and" * 30 in text_of("mark") and "harbour" not in text_of("mark")

    proxy.ask(CHAT.path, CHAT.request())
    eventually(lambda: text_of("#counts td:nth-child(4)") == "1")
    assert browser.get_log("browser") == []


def test_the_page_shows_each_replicas_state_and_why(rig, browser):
    proxy = rig.pool([Replica(rig), Replica(rig, "flipped"), Replica(rig)], "--admin-port", 0)
    browser.get(proxy.listening["admin_url"])
    eventually(lambda: "sick" in browser.find_element("id", "counts").text)
    shown = browser.find_element("id", "counts").text
    assert re.search(
        r"r1 .* sick\nWhy: its probes differ from its peers by [\d.]+ nats. It is taken out.\nr2",
        shown,
    )
