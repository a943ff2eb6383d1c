from concurrent.futures import ThreadPoolExecutor
from multiprocessing import Pipe

from facesieve.engine.backends.tensorrt import shared


def test_sharing_an_area_leaves_a_waiting_reply_whole():
    worker, consumer = Pipe()
    with ThreadPoolExecutor() as pool, worker, consumer:
        consumer.send_bytes(b"reply")
        received = pool.submit(lambda: consumer.recv_bytes() and shared.receive(consumer, 4096))
        shared.share([worker], shared.Area(0, 4096))[:6] = b"pixels"
        assert received.result()[:6] == b"pixels"
        assert worker.recv_bytes() == b"reply"
