"""Each worker of the private cluster imports this as it starts. Nothing else may.

Ray would import pyarrow and pydantic in every worker, in case one of their objects is sent. Our
calls carry none, and each actor is spared over 10 MB.
"""

from ray.util import serialization_addons

serialization_addons.apply = lambda _context: None
