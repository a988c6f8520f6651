from . import datasets as datasets
from .api.alarm import warn as warn
from .api.firing import fires as fires
from .api.judging import check as check
from .api.judging import explain as explain
from .api.mining import mine as mine
from .api.mining import mine_lagged as mine_lagged
from .api.mining import mine_segments as mine_segments
from .api.page import report as report
from .api.reading import read as read
from .errors import WhenThenError as WhenThenError
from .live.watcher import Watcher as Watcher
from .rules.condition import Condition as Condition
from .rules.rule import Counts as Counts
from .rules.rule import Rule as Rule
from .rules.ruleset import RuleSet as RuleSet
from .rules.text import parse_rule as parse_rule
from .show import charts as charts

__version__: str
