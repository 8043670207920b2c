"""The topics' figures and tables, by name."""

from varsim.notes.framework.tables.definition import Table
from varsim.notes.framework.topics import collect
from varsim.plotting.definition import Figure

FIGURES = dict(sorted((each.name, each) for each in collect("figures", Figure)))
TABLES = dict(sorted((each.name, each) for each in collect("tables", Table)))
