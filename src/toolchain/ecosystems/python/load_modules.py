"""Imports each module that the arguments name."""

import importlib
import os
import sys
import traceback

# Django lets some modules be imported only by a site that it has set up, which the site's own tests do.
NEEDS_A_SITE = ("ImproperlyConfigured", "AppRegistryNotReady")

names, sys.argv = sys.argv[1:], sys.argv[:1]
for name in names:
    try:
        importlib.import_module(name)
    except BaseException as error:
        if type(error).__name__ not in NEEDS_A_SITE:
            traceback.print_exc()
            print(f"{name.replace('.', '/')}.py cannot be imported", flush=True)
            os._exit(1)
# A module may have started a thread.
os._exit(0)
