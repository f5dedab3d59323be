import pytest
import torch


@pytest.fixture(autouse=True)
def one_torch_thread():
    """On a busy machine, torch's threads spend far longer waiting for each other than small models take to run."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
