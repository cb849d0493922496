"""Jobs for the tests of the GPU command's processes. They import nothing that is slow."""

import os
import time
from pathlib import Path


def work(log, name):
    for moment in ("starts", "ends"):
        with Path(log).open("a") as file:
            print(name, moment, file=file)
        time.sleep(0.05)
    return name


def timing(lock, log, name):
    lock()
    return work(log, name)


def misbehave(how):
    assert how != "fails", "it differs"
    if how == "dies":
        os._exit(1)
    if how == "hangs":
        time.sleep(1000)
    raise ModuleNotFoundError(name=how)
