from .assertions import assert_same as assert_same
from .assertions import assert_unbiased as assert_unbiased
from .strategies import baselines as baselines
from .strategies import behaviors as behaviors
from .strategies import cases as cases
from .strategies import critics as critics
from .strategies import policies as policies
from .strategies import problems as problems
