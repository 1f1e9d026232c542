import shutil
import socket

import pytest

from testbed.s3 import Moto, SeaweedFS

needs_weed = pytest.mark.skipif(not shutil.which("weed"), reason="install seaweedfs from conda-forge")


@pytest.mark.parametrize("service", [Moto, pytest.param(SeaweedFS, marks=needs_weed)])
def test_a_service_keeps_an_object_and_is_gone_afterwards(service):
    with service() as server:
        bucket = server.create_bucket()
        server.client.put_object(Bucket=bucket, Key="kept", Body=b"7")
        assert server.client.get_object(Bucket=bucket, Key="kept")["Body"].read() == b"7"
        assert server.environment["AWS_ENDPOINT_URL"] == server.url
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", server.port))


def test_a_missing_program_names_the_remedy(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(RuntimeError, match="conda-forge"), SeaweedFS():
        pass
