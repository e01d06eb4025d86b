"""Starts the proxies that bench/proxy.py times beside cled. Each yields its port."""

import json
import secrets
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from corpora import BUILD
from loopback import free_port, listening
from proxy_apis import Api

KEY = f"sk-{secrets.token_hex(32)}"  # LiteLLM does not start without one.


@contextmanager
def nginx(work: Path, port: int, location: str, upstream: str = "") -> Iterator[int]:
    (work / f"{port}.conf").write_text(
        f"daemon off; master_process off; pid {port}.pid; error_log stderr; events {{}} "
        f"http {{ access_log off; keepalive_requests 10000000; {upstream} "
        f"server {{ listen 127.0.0.1:{port}; root {work}; location / {{ {location} }} }} }}"
    )
    with listening(port, "/usr/sbin/nginx", "-p", work, "-c", f"{port}.conf"):
        yield port


@contextmanager
def nginx_before(upstream: int, work: Path) -> Iterator[int]:
    relaying = (
        'proxy_pass http://model; proxy_http_version 1.1; proxy_set_header Connection ""; '
        "proxy_buffering off; proxy_buffer_size 64k; proxy_buffers 4 64k;"
    )
    model = f"upstream model {{ server 127.0.0.1:{upstream}; keepalive 64; }}"
    with nginx(work, free_port(), relaying, model) as port:
        yield port


@contextmanager
def litellm_before(upstream: int, work: Path, api: Api, *, rust: bool) -> Iterator[int]:
    port = free_port()
    base = f"http://127.0.0.1:{upstream}{'/v1' * (api.provider == 'openai')}"
    route = {"model": f"{api.provider}/m", "api_base": base, "api_key": "none"}
    models = [{"model_name": "m", "litellm_params": route}]
    (config := work / f"{port}.yaml").write_text(
        json.dumps({"model_list": models, "general_settings": {"master_key": KEY}})
    )
    settings = (
        "LITELLM_LOCAL_MODEL_COST_MAP=True",
        "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS=True",
        f"LITELLM_RUST_FIRST={str(rust).lower()}",
    )
    flags = "--config", config, "--host", "127.0.0.1", "--port", port
    with listening(port, "env", *settings, BUILD / "litellm/bin/litellm", *flags) as process:
        while process.poll() is None:  # It listens long before it is ready.
            with suppress(OSError):
                urllib.request.urlopen(f"http://127.0.0.1:{port}/health/readiness").close()
                break
            time.sleep(0.5)
        yield port
