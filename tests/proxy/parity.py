"""Every whole reply of the proxy's tests must get the same verdict as a row of a log."""

import json
import re

from conftest import as_lines, cled, parse_lines
from servers import Rig, whole_replies


def disagreements():
    rig, by_proxy, rows = Rig(), [], []
    try:
        server = rig.upstream(None)
        proxy = rig.proxy(server, "--mode", "observe", "--no-probes")
        for path, request, reply, status in list(whole_replies):
            try:
                row = {
                    "id": len(rows),
                    "request": json.loads(request),
                    "response": json.loads(reply),
                }
            except (ValueError, RecursionError):
                continue
            is_a_score = b'"prompt_logprobs"' in request
            if is_a_score or len(request + reply) > 1 << 20 or not isinstance(row["request"], dict):
                continue
            # A model of its own keeps one answer to many prompts from being a fixed output.
            request = json.dumps(row["request"] | {"model": f"m{len(rows)}"}).encode()
            server.scripts = [lambda call, r=reply, s=status: call.whole(r, status=s)]
            verdict = proxy.ask(path, request).headers.get("X-Cled-Verdict")
            if verdict in ("clean", "corrupted"):
                by_proxy.append(verdict)
                rows.append(row)
    finally:
        rig.stop()
    done = cled("check", "--jsonl", "--json", given=as_lines(rows), status=None)
    lines = parse_lines(done.stdout)
    unread = {int(line) - 1 for line in re.findall(r"^cled: -:(\d+):", done.stderr, re.M)}
    flagged = {line["id"] for line in lines if line["verdict"] == "corrupted"}
    print(f"{len(rows)} whole replies, of which {len(flagged)} are flagged as rows")
    return [
        (verdict, json.dumps(row)[:600])
        for verdict, row in zip(by_proxy, rows, strict=True)
        if (verdict == "corrupted") != (row["id"] in flagged) or row["id"] in unread
    ]
