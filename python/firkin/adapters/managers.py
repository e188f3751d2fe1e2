"""multiprocessing's managers, whose data lives in another process."""

from multiprocessing import managers

from firkin.adapters._runtime import Refusal

ADAPTERS = (
    Refusal(
        "managers.manager",
        "a manager is a running process. Leave it out, and start a new one after loading",
        managers.BaseManager,
    ),
    Refusal(
        "managers.proxy",
        "its data lives in a manager's process, and ends with it. Keep a copy instead, such as "
        "dict(proxy) or list(proxy)",
        managers.BaseProxy,
    ),
)
