import pytest

pytest.register_assert_rewrite("results", "harness")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
