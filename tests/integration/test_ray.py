"""On a real local cluster of two nodes, beside its head."""

import gzip

import pyarrow
import pyarrow.fs
import pyarrow.parquet
import pytest
import ray
from conftest import BUILD, as_lines, labelled_records, parse_lines
from conftest import cled as program
from labs import TINY, lab, results_of, write_inputs
from log_layouts import FORMS, rows_in
from ray.cluster_utils import Cluster
from servers import eventually

import cled
import cled.ray
from cled.ray._parts import Part, split


@pytest.fixture(scope="module")
def cluster():
    small = {"object_store_memory": 200 << 20}
    nodes = Cluster(
        initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False, **small}
    )
    for _ in range(2):
        nodes.add_node(num_cpus=1, **small)
    ray.init(address=nodes.address)
    yield nodes
    ray.shutdown()
    nodes.shutdown()


def test_a_scan_gives_the_programs_verdicts(cluster, tmp_path):
    records = [one | {"id": f"r{i}", "tokens": 30} for i, one in enumerate(labelled_records(300))]
    records[0]["text"] += "\ud83d é"
    windows = "\ufeff" + as_lines(records[:100]).replace("\n", "\r\n\r\n").rstrip()
    (tmp_path / "a.JSONL").write_text(windows)
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(as_lines(records[100:200]).encode()))
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records[200:]), tmp_path / "c.parquet")
    (tmp_path / "README").write_text("Not records.")

    printed = program("check", "--jsonl", "--json", given=as_lines(records), status=1).stdout
    assert {
        row["id"]: (row["corrupted"], row["reasons"]) for row in cled.ray.scan(tmp_path).take_all()
    } == {
        line["id"]: (line["verdict"] == "corrupted", line["reasons"])
        for line in parse_lines(printed)
    }
    with pytest.raises(Exception, match=r"a\.JSONL:1: the record has no field"):
        cled.ray.scan(tmp_path / "a.JSONL", text_field="answer").take_all()


def test_large_files_are_split_and_logs_are_recognised(cluster, tmp_path):
    rows = [row | {"id": f"r{i}"} for i, row in enumerate(rows_in("litellm") * 30)]
    for name in ("log.ndjson", "array.json"):
        (tmp_path / name).write_bytes(FORMS[name](rows))
    table = pyarrow.Table.from_pylist(rows).drop_columns("model_parameters")
    pyarrow.parquet.write_table(table, tmp_path / "t.parquet", row_group_size=20)
    (tmp_path / "info.json").write_text('{"rows": 270}')

    columns = ["file", "row", "id", "channel", "replica", "time", "corrupted"]
    whole = sorted([getattr(one, name) for name in columns] for one in cled.scan(tmp_path))
    found = cled.ray.scan(tmp_path, part_bytes=100_000).materialize()
    assert sorted([row[name] for name in columns] for row in found.take_all()) == whole
    assert len(whole) == 3 * 30 * 12
    for file in ("log.ndjson", "array.json", "t.parquet"):
        size = (tmp_path / file).stat().st_size
        part = Part(pyarrow.fs.LocalFileSystem(), str(tmp_path / file), size, listed=False)
        assert len(split([part], size // 3)) >= 3
    with pytest.raises(cled.Error, match="no field answer"):
        cled.ray.scan(tmp_path, text_field="answer")


def test_a_mistake_in_the_arguments_is_reported(cluster, tmp_path):
    inputs = write_inputs(tmp_path / "inputs.jsonl", 2)
    with pytest.raises(cled.Error, match="--faults or --relevant"):
        cled.ray.inject(
            TINY, inputs, tmp_path / "out", shards=2, retries=0, program=BUILD / "cled-lab"
        )


def test_a_campaign_that_loses_a_node_equals_one_process(cluster, tmp_path):
    inputs = write_inputs(tmp_path / "inputs.jsonl", 8)
    arguments = [*TINY, "--faults", 1200, "--bits", "26-31"]
    lab("inject", *arguments, "--inputs", inputs, "--out", tmp_path / "one")

    # Holds each shard at a gate, so that the node certainly dies with one in hand.
    (gated := tmp_path / "gated-lab").write_text(
        f'#!/bin/sh\necho "$1" >>{tmp_path}/started\n'
        f'while [ ! -e {tmp_path}/open ]; do sleep 0.05; done\nexec {BUILD}/cled-lab "$@"\n'
    )
    gated.chmod(0o755)
    (started := tmp_path / "started").touch()

    def kill_a_node(stage, done, total):
        if done == 0:
            eventually(lambda: started.read_text().count("inject") == 2, seconds=90)
            cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)
            (tmp_path / "open").touch()

    cled.ray.inject(
        arguments, inputs, tmp_path / "many", shards=4, program=gated, progress=kill_a_node
    )
    assert started.read_text().count("inject") > 4
    assert results_of(tmp_path / "many") == results_of(tmp_path / "one")
    assert not list(tmp_path.glob("many.*"))
