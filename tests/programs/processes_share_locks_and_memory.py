import multiprocessing
from multiprocessing.shared_memory import SharedMemory


def fill(name, lock, results):
    memory = SharedMemory(name)
    memory.buf[:5] = b"child"
    memory.close()
    results.put(lock.acquire(timeout=0.01))


if __name__ == "__main__":
    for method in "fork", "spawn", "forkserver":
        context = multiprocessing.get_context(method)
        memory, lock, results = SharedMemory(create=True, size=5), context.Lock(), context.Queue()
        with lock:
            child = context.Process(target=fill, args=(memory.name, lock, results))
            child.start()
            print(method, results.get(), bytes(memory.buf))
            child.join()
        memory.close()
        memory.unlink()
        with context.Pool(2) as pool:
            print(pool.map(abs, range(-3, 3)))
