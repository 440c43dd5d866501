"""ctxbench: does this way of giving an agent context cost less, without losing what it needs?"""

import os
import sys

from runner.aliases import AliasImporter

# In a wheel, adapters/, conf/ and specs/ lie inside this package. In a clone they lie beside it, and
# `python -m runner` finds the clone first, however ctxbench was installed.
if not os.path.isdir(os.path.join(__path__[0], "conf")):
    __path__.append(os.path.dirname(__path__[0]))

sys.meta_path.append(AliasImporter())
