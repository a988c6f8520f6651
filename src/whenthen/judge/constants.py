"""Every constant of the short list and its verdicts, with its reason.

None of them buys the 5%: that rests on the test in `chance`, on rows that the search did not see.
"""

# The verdict
RISK = 0.05  # That any rule of a run is confirmed falsely.
LEAST_ROWS = 40  # Fewer leave too few on either side of the split.
LEAST_EPISODES = 5  # Fewer firings cannot reach the risk, even if every one of them is right.
LEAST_ODDS = 1.3  # A rule whose odds are less than this many times the expected is not listed.
SMALL_GAIN = 0.05  # Nor is one that gains less confidence than this, beside far better ones.
LONG_BATCHES = 30  # The usual number for the method of batch means (Schmeiser 1982).
COINCIDENCE = 2.0  # Two series may be lively at once this many times as often as is measured.
MOST_CHECKED = 300  # Rules that `check` tests: each costs a regression on all the rows.

# The baseline
LAST_CHANGES = 3  # With the last value, these make an autoregression of order four.
AVERAGES = (4, 16, 64, 256)  # Spans in steps. Their mixes mimic any slowly fading memory.
OUTLIER = 6.0  # Standard deviations at which values are clipped, so that none rules a fit.
HUBER = 2.0  # Likewise for residuals in the screen, where a few spikes would drown the rest.
RIDGE = 1e-5  # Just above the rounding error of sums in single precision.
CYCLES_AVERAGED = 4  # Enough to steady a day's profile, and few enough to follow the season.
LINE_HEIGHT = 25.0  # Noise reaches this many times a periodogram's median once in 2^25 tries.
SCHEDULED = 1 / 3  # A series keeps a schedule if this share of its switches recur a cycle later.
RESTING = 0.05  # A value that begins this share of a column's runs is a state, and not a stall.

# What is searched
SEARCHED_ROWS = (10_000, 100_000)  # More add little to a rule of LEAST_ODDS, unless it is rare.
SEARCHED_CELLS = (
    5_000_000  # Within those limits, the rows times the columns, which memory grows with.
)
STRETCHES = 20  # A long log is sampled in this many unbroken stretches.
RARE = 100  # A value that a sample would hold fewer times than this gets stretches of its own.
BLOCKS = (8, 128)  # Both halves have to lie all through the log; more blocks only cut more pairs.
BLOCK_LAGS = 4  # A block is this many of the longest lag, so that most pairs lie within one.
TOGETHER = 0.95  # The correlation of two columns that a reader would take for one.
COMPARABLE = 0.75  # From this correlation on, two columns hide their difference from the screen.
PEERS = 0.6  # From this one on, what several columns share is a third or more of each.
SPANS = (4, 16)  # Windows are first tried at about these many steps, and then lengthened or cut.
PERIOD_PAIRS = 250_000  # With more pairs of columns, the screen leaves out parts of the log.

# How rules are chosen
CANDIDATES = 6  # Columns that one round of the screen offers for each target.
ROUNDS = 2  # A strong link can hide a weak one until it has been taken out.
FAINT = 0.008  # A link that explains this share of the variance gives about LEAST_ODDS.
SLIVER = 8  # A link is indirect if others tell all but one part in this many of what it does.
HUNCHES = 12  # Faint links that get a try: a second condition or a period may make them plain.
STRATA = 8  # Classes of the forecast. Five remove 90% of its bias (Cochran 1968).
CUTS = 48  # The search places a bound to within 1% of the rows, and more finely in the tails.
SLOW = 0.75  # If its past explains this share of a target, THEN is about its change.
COMMONEST = 0.6  # THEN holds in at most this share of rows: the news is in the rarer side.
EARNS = 1.3  # Whatever makes a rule harder to read must multiply its score by this.
PLAINER = 1.15  # And so must a delay of a condition's own, by less: it costs few words.
SWITCH = 0.95  # A number is a switch if being on or off explains this share of its variance.
DIFFERENCE = 2.5  # For `a minus b`. Two columns that merely add up reach 2 at most.
SPARE = 4.0  # A rule is reworded only as far as leaves it this many standard errors.
HORIZONS = (3, 6, 12, 24)  # Steps over which a slow target's change is tried.
MATTERS = 0.3  # A change counts in full from this share of its column's standard deviation.
WARNING_STEPS = 12  # How far ahead a target condition's onset is sought, by default.
EACH = 3  # Rules listed for one target while others wait; also at lag 0, and unconfirmed.
