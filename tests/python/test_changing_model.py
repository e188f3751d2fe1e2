"""A model that another thread changes during a save gives a valid file or a clear error."""

from support import run_python

RACE = """
    import collections, contextlib, queue, random, sys, threading, types, warnings, weakref
    import numpy as np, firkin

    sys.setswitchinterval(1e-6)
    warnings.simplefilter("ignore")
    TABLE = {}

    class Part:
        def look(self):
            return TABLE

    model = types.SimpleNamespace(
        items=[], table={}, seen=set(), recent=collections.deque(maxlen=50), raw=bytearray(),
        ordered=collections.OrderedDict(), weak=weakref.WeakValueDictionary(), part=Part(),
        pending=queue.Queue(), weights=np.zeros(300_000), cells=np.empty(50, object),
    )
    done = False

    def change(draw):
        while not done:
            key, part = f"k{draw.randrange(60)}", Part()
            part.values = [key * 3000, np.ones(draw.randrange(2000)), lambda: key]
            for mapping in (model.table, model.ordered, model.weak, vars(model.part), TABLE):
                if mapping.pop(key, None) is None:
                    mapping[key] = part
            model.items.append(part)
            model.recent.append(key)
            model.seen ^= {key}
            model.raw += b"x" * 999
            model.cells[draw.randrange(50)] = [key]
            model.weights += 1
            model.weights.shape = draw.choice([(300_000,), (300, 1000)])
            model.pending.put(key)
            setattr(Part, key, key)
            with contextlib.suppress(AttributeError):
                delattr(Part, f"k{draw.randrange(60)}")
            if len(model.items) > 40:
                del model.items[:], model.raw[:]
                model.weights, model.pending = np.zeros(300_000), queue.Queue()

    thread = threading.Thread(target=change, args=(random.Random(0),))
    thread.start()
    files = []
    try:
        for _ in range(25):
            try:
                files.append(firkin.dumps(model))
            except firkin.UnsavableError as error:
                assert "another thread" in str(error), error
        alive = thread.is_alive()
    finally:
        done = True
        thread.join()
    for data in files:
        loaded = firkin.loads(data, trust=firkin.audit(data).needs)
        assert loaded.weights.size == 300_000 and vars(loaded).keys() == vars(model).keys()
    print(alive, len(files) > 0)
"""


def test_a_save_under_change_is_valid_or_refused():
    assert run_python(RACE) == "True True\n"
