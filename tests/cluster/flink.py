"""A real Flink, on the statements that `manx export flink-sql` prints."""

from pathlib import Path

from harness import run_manx

from bench.harness.java import JavaServer, java


def flink(folder, node):
    folder.mkdir()
    exported = run_manx("export", "flink-sql", "--config", node.folder / "manx.yaml")
    assert exported.returncode == 0, exported.stderr
    (folder / "jobs.sql").write_text(exported.stdout)
    runner = Path(__file__).with_name("RunSql.java")
    options = ["--add-opens=java.base/java.util=ALL-UNNAMED", f"-Djava.io.tmpdir={folder}"]
    command = java("flink", *options, runner, folder / "jobs.sql", folder / "checkpoints", heap="2g")
    return JavaServer(folder, command, "the jobs are running")
