"""The example deployments, and the page."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
import yaml
from conftest import ROOT
from outside import TOOLS, Server, example_with_ports
from selenium import webdriver
from servers import Proxy, eventually, free_port
from wires import BAD, CHAT, GOOD, answer_of, says


def test_litellm_blocks_a_corrupted_answer_and_outlives_cled(rig, tmp_path):
    upstream, port = rig.upstream(says(GOOD)), free_port()
    rig.running.append(checker := Proxy("--check-only"))
    config = example_with_ports(
        "litellm.yaml", tmp_path, {8000: upstream.server_port, 8484: checker.port}
    )
    command = [TOOLS / "litellm", "--config", config, "--host", "127.0.0.1", "--port", port]
    litellm = Server(command, port, "/health/liveliness", LITELLM_LOCAL_MODEL_COST_MAP="True")
    rig.running.append(litellm)
    assert answer_of(CHAT, litellm, False) == answer_of(CHAT, litellm, True) == GOOD
    upstream.scripts = [says(BAD)]
    for stream in (False, True):
        with pytest.raises(openai.APIError, match="looks corrupted"):
            answer_of(CHAT, litellm, stream)
    checker.stop()
    assert answer_of(CHAT, litellm, False) == BAD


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


def test_cled_takes_the_arguments_of_the_kubernetes_example(rig):
    deployment = next(yaml.safe_load_all((ROOT / "examples" / "kubernetes.yaml").read_text()))
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    arguments = [one.replace("0.0.0.0", "127.0.0.1") for one in container["args"][1:]]
    rig.running.append(proxy := Proxy(*arguments))
    assert proxy.ask(container["readinessProbe"]["httpGet"]["path"]).status == 200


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
