"""Ways to run `bisect` that its tests share."""

import json

import pytest


@pytest.fixture(autouse=True)
def _work_in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def faulty(command):
    return command("stepwell-faulty")


@pytest.fixture(scope="session")
def verdict(stepwell):
    """Returns the JSON object, which must be consistent with itself and with the exit status."""

    def verdict(*arguments, tool=stepwell, **options):
        done = tool("bisect", *arguments, "--json", status=None, **options)
        assert done.stdout, done.stderr
        report = json.loads(done.stdout)
        assert report["executed"] + report["skipped"] == report["snapshots"]
        assert (report["culprit"] is not None) == (report["verdict"] == "culprit")
        assert (done.returncode == 0) == (report["verdict"] == "agree")
        return report

    return verdict
