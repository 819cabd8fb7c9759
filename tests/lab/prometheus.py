"""A real Prometheus in the guest, and its answers to the dashboard's queries and the alerts."""

import json
import shlex
from collections.abc import Mapping
from typing import Any

from harness import ROOT, Step

DASHBOARD = json.loads((ROOT / "scripts/fleet/dashboard.json").read_text())
ADDRESS, EXPORTER = "127.0.0.1:9090", "127.0.0.1:9100"


def panel_queries(time_range: str) -> dict[str, str]:
    return {f"{panel['title']} {target['refId']}":
            target["expr"].replace("$__rate_interval", "1m").replace("$__range", time_range)
            .replace("$job", ".*").replace("$instance", EXPORTER)
            for panel in DASHBOARD["panels"] for target in panel.get("targets", [])}


def start(**target_labels: str) -> str:
    """A script that starts it. The labels are those that service discovery would give."""
    settings = json.dumps({
        "global": {"scrape_interval": "15s", "evaluation_interval": "30s"},
        "rule_files": [str(ROOT / "scripts/fleet/alerts.yml")],
        "scrape_configs": [{"job_name": "pwrstat", "honor_labels": True, "static_configs": [
            {"targets": [EXPORTER], "labels": target_labels}]}]})
    return f"""
        echo {shlex.quote(settings)} >/tmp/prometheus.yml
        GOMAXPROCS=1 $in_network taskset -c 0 prometheus --web.listen-address={ADDRESS} \\
            --config.file=/tmp/prometheus.yml --storage.tsdb.path=/tmp/data 2>/tmp/server.log &
        until grep -q 'ready to receive' /tmp/server.log; do kill -0 $! && sleep 2 || exit; done
    """


def ask(moment: str, queries: Mapping[str, str]) -> str:
    """A script that keeps the answers, and the state of the alerts. It starts only one program."""
    requests = [f"url = http://{ADDRESS}/api/v1/rules\noutput = {moment}.rules"]
    requests += [f"url = http://{ADDRESS}/api/v1/query\noutput = {json.dumps(f'{moment}.{name}')}\n"
                 f"data-urlencode = {json.dumps('query=' + query)}"
                 for name, query in queries.items()]
    text = shlex.quote("\nnext\n".join(requests))
    return f"\n(cd $OUT && echo {text} | $in_network curl -sS -K -)\n"


def data(step: Step, name: str) -> Any:
    answer = json.loads(step.files[name])
    assert answer["status"] == "success", answer
    return answer["data"]


def values(step: Step, name: str) -> dict[str, float]:
    """By the values of each series's labels, with slashes between them."""
    return {"/".join(row["metric"].values()): float(row["value"][1])
            for row in data(step, name)["result"]}


def alerts(step: Step, moment: str) -> dict[str, str]:
    [group] = data(step, f"{moment}.rules")["groups"]
    assert all(rule["health"] == "ok" for rule in group["rules"])
    return {rule["name"]: rule["state"] for rule in group["rules"]}
