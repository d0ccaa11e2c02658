import pytest

pytest.register_assert_rewrite("support")


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "ignore::kernscope.TraceWarning")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Each test has a folder, settings and a cache of its own."""
    monkeypatch.chdir(tmp_path)
    for variable in ["XDG_CONFIG_HOME", "XDG_CACHE_HOME", "IPYTHONDIR", "JUPYTER_DATA_DIR"]:
        monkeypatch.setenv(variable, str(tmp_path / variable))
