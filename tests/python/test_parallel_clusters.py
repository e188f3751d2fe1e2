"""A local Dask cluster, Ray instance and IPython kernel, which speak only to this machine."""

import os
import pathlib
import re
import tempfile
import textwrap

import pytest
from jupyter_client import KernelManager

from docs_support import example
from parallel_support import PRELUDE, run_script

pytestmark = pytest.mark.heavy


def test_dask_carries_wrapped_objects_past_its_scheduler_and_back(tmp_path):
    body = """
        import dask
        from distributed import Client, LocalCluster
        from firkin.parallel import wrap

        trainer = make_trainer()
        cluster = LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        )
        with cluster, Client(cluster) as client:
            one, other = client.scheduler_info()["workers"]
            first = client.submit(wrap(make_step(1)), wrap(trainer), workers=[one])
            check(first.result(100), trainer, [2])
            second = client.submit(wrap(make_step(2)), first, workers=[other])
            check(second.result(100), trainer, [2, 4])

            # An ordinary function gets the object itself.
            named = client.submit(lambda model: type(model).__name__, wrap(trainer))
            assert named.result(100) == "Trainer"

            step = dask.delayed(wrap(make_step(3)))
            check(step(step(wrap(trainer))).compute(), trainer, [6, 6])
            scattered = client.scatter(wrap(trainer))
            check(client.submit(wrap(make_step(4)), scattered).result(100), trainer, [8])
            assert client.gather(client.map(wrap(lambda x: trainer.scale(x)), [1, 2])) == [2, 4]

            train = make_step(5)
            exec(sys.argv[1])
            check(trained, trainer, [10])
            store, train = firkin.Store("models"), str
            assert eval(sys.argv[2]).result(100) == 1 and store.get("sweep") == "7"
        """
    shown = re.sub(".*# Ray", "", example("parallel", 1)), example("store", 3)
    run_script(tmp_path, body, *shown, env={"DASK_TEMPORARY_DIRECTORY": str(tmp_path)})


def test_ray_carries_wrapped_objects_to_tasks_and_actors_and_back(tmp_path):
    body = """
        import ray
        from firkin.parallel import wrap

        trainer = make_trainer()
        ray.init(
            address="local",
            num_cpus=1,
            num_gpus=0,
            resources={"TPU": 0},
            object_store_memory=100 << 20,
            include_dashboard=False,
            _node_ip_address="127.0.0.1",
            _temp_dir=os.environ["HOME"],
        )
        try:
            step = ray.remote(wrap(make_step(1)))
            first = step.remote(wrap(trainer))
            check(ray.get(first, timeout=150), trainer, [2])
            check(ray.get(step.remote(first), timeout=100), trainer, [2, 2])

            @ray.remote(num_cpus=0)
            class Keeper:
                def run(self, step, model):
                    return step(model)

            result = Keeper.remote().run.remote(wrap(make_step(2)), ray.put(wrap(trainer)))
            check(ray.get(result, timeout=150), trainer, [4])

            train = make_step(5)
            exec(sys.argv[1])
            check(trained, trainer, [10])
        finally:
            ray.shutdown()
        """
    # A short path, since Ray's sockets go under it.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # Without this file Ray asks the clouds' metadata services where it is running, even when
        # usage statistics are off. So does its search for TPUs, unless it is told there are none.
        pathlib.Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        offline = {
            "HOME": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this means loopback only.
        }
        shown = re.sub(".*# Dask", "", example("parallel", 1))
        run_script(tmp_path, body, shown, env=offline, timeout=400)


def test_a_notebook_reaches_spawned_workers_and_saves_its_own_streams(tmp_path):
    cell = """
        import logging, multiprocessing, sys, tqdm.auto

        trainer = make_trainer()
        trainer.handler, trainer.bar = logging.StreamHandler(sys.stdout), tqdm.auto.tqdm(total=3)
        trainer.bar.update()

        def step(trainer):
            assert trainer.handler.stream is sys.stdout
            trainer.bar.update()
            return make_step(1)(trainer)

        with firkin.parallel.enable(), multiprocessing.get_context("spawn").Pool(1) as pool:
            result = pool.apply_async(step, (trainer,)).get(100)
        check(result, trainer, [2])
        assert (result.handler.stream, result.bar.n) == (sys.stdout, 2)
        assert type(sys.stdout).__name__ == "OutStream"
        """
    kernel = KernelManager(transport="ipc", ip=str(tmp_path / "kernel"))
    kernel.start_kernel(cwd=tmp_path, env={**os.environ, "IPYTHONDIR": str(tmp_path)})
    client = kernel.client()
    try:
        client.start_channels()
        client.wait_for_ready(120)
        for code in (PRELUDE, textwrap.dedent(cell)):
            reply = client.execute_interactive(code, timeout=200)["content"]
            assert reply["status"] == "ok", "\n".join(reply["traceback"])
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
