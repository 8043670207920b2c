"""Set out the results of experiments: ``print(vs.tables.horizon(result, lang="en"))``."""

from varsim.notes.bias.tables import bias_sources as bias_sources
from varsim.notes.bias.tables import methods as methods
from varsim.notes.cartpole.tables import cartpole_updates as cartpole_updates
from varsim.notes.critics.tables import estimands as estimands
from varsim.notes.framework.exhibits import TABLES as TABLES
from varsim.notes.horizon.tables import batch as batch
from varsim.notes.horizon.tables import horizon as horizon
from varsim.notes.importance.tables import weights as weights
from varsim.notes.remedies.tables import variance_sources as variance_sources
