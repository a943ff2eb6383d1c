from support.fake_gpu import fake_gpu  # noqa: F401
