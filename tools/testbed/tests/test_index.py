import subprocess

from testbed.index import PackageIndex


def test_a_stocked_package_installs_with_all_it_needs_and_nothing_else_does(tmp_path):
    with PackageIndex() as index:
        index.stock("pytest", "pluggy")

        def install(name):
            command = ["uv", "pip", "install", "--target", tmp_path / "site", name]
            return subprocess.run(command, cwd=tmp_path, env=index.environment, capture_output=True, text=True)

        assert install("pytest").returncode == 0
        assert "was not found" in install("psycopg").stderr
    assert (tmp_path / "site/pluggy/__init__.py").is_file()
    assert not index.folder.exists()
