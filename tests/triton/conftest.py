"""Triton exists only for Linux. There `make test` installs it, so that without it these tests fail."""

import sys

collect_ignore_glob = [] if sys.platform == "linux" else ["*.py"]
